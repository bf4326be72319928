//! Telling quickly that a version of an entity has nothing to erase, which most versions of most entities have not.
//!
//! Only what differs from the entity's last clean version is read closely. In any doubt, the version is not clean.

use std::collections::HashMap;

use super::survey::Survey;
use crate::base::ids::MemoryPath;
use crate::document::file::EntityFile;

/// The last clean version of each entity.
#[derive(Default)]
pub struct CleanVersions(HashMap<MemoryPath, Version>);

#[derive(Default)]
struct Version {
    file: String,
    facts: Vec<String>,
    events: String,
}

impl CleanVersions {
    /// If the version is clean, gives the lines of its file that the last clean one did not have.
    pub fn check(&mut self, survey: &Survey, path: &MemoryPath, file: &str, events: &str) -> Option<String> {
        let last = self.0.entry(path.clone()).or_default();
        let new_events = events.strip_prefix(&last.events).filter(|_| last.events.ends_with('\n'));
        if !new_events.unwrap_or(events).lines().all(|line| survey.leaves_event(line)) {
            return None;
        }
        match new_events {
            Some(new) => last.events.push_str(new),
            None => events.clone_into(&mut last.events),
        }
        if file == last.file {
            return Some(String::new());
        }
        let [old_lines, lines] = [&last.file, file].map(|text| Vec::from_iter(text.split_inclusive('\n')));
        let new_lines = unlike_part(&old_lines, &lines);
        if new_lines.iter().any(|line| survey.blank(line) != *line) {
            return None;
        }
        let mut parsed = EntityFile::parse(file);
        let status = parsed.status().map(|status| format!("status: {status}"));
        let facts: Vec<String> = parsed.body.lines().map(|line| line.text.to_owned()).chain(status).collect();
        if !unlike_part(&last.facts, &facts).iter().all(|fact| survey.leaves_fact(fact)) {
            return None;
        }
        let has_dropped = std::cell::Cell::new(false);
        parsed.drop_phrases(&survey.view.ontology.type_of(path).fields, &|phrase| {
            has_dropped.set(has_dropped.get() || survey.drops(path, phrase, false));
            false
        });
        if has_dropped.get() {
            return None;
        }
        let new_lines = new_lines.concat();
        (last.file, last.facts) = (file.to_owned(), facts);
        Some(new_lines)
    }
}

/// `new` without the items at either end that `old` has there too.
fn unlike_part<'a, T: PartialEq>(old: &[T], new: &'a [T]) -> &'a [T] {
    let start = old.iter().zip(new).take_while(|(a, b)| a == b).count();
    let end = old[start..].iter().rev().zip(new[start..].iter().rev()).take_while(|(a, b)| a == b).count();
    &new[start..new.len() - end]
}
