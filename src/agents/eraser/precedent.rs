//! Treating a version of an entity as the one before it was treated, so that a long history is not read closely at every commit.
//!
//! Most commits change a few lines that have nothing to do with what is erased, and that change is simply made to the last
//! result too. In any doubt there is no answer here, and the version is read whole.

use std::cell::Cell;
use std::collections::HashSet;

use similar::{Algorithm, DiffOp, capture_diff_slices};

use super::survey::Survey;
use crate::base::ids::{FactId, MemoryPath};
use crate::document::file::EntityFile;
use crate::document::ledger::{Event, EventKind};

/// One version of an entity, and what became of it. The default is that of an entity with no lines yet.
#[derive(Default)]
pub struct Precedent {
    pub old: Version,
    pub new: Version,
    /// Those of the new file.
    facts: Vec<String>,
    /// The facts that are named by the events which were changed, left out or added.
    touched: HashSet<FactId>,
}

#[derive(Default)]
pub struct Version {
    pub file: String,
    pub events: String,
}

impl Precedent {
    pub fn new(old: Version, new: Version) -> Self {
        let [old_lines, new_lines] =
            [&old, &new].map(|version| HashSet::<&str>::from_iter(version.events.lines()));
        let touched = old_lines.symmetric_difference(&new_lines).flat_map(|line| facts_named(line)).collect();
        Self { facts: facts_of(&EntityFile::parse(&new.file)), touched, old, new }
    }

    /// Moves on to the next version, and gives the lines that its file has gained. If it cannot, nothing changes.
    pub fn follow(&mut self, survey: &Survey, path: &MemoryPath, file: &str, events: &str) -> Option<String> {
        let is_whole = self.old.events.is_empty() || self.old.events.ends_with('\n');
        let added_events = events.strip_prefix(&self.old.events).filter(|_| is_whole)?;
        let is_apart =
            |line: &str| self.touched.is_empty() || facts_named(line).all(|id| !self.touched.contains(&id));
        if !added_events.lines().all(|line| survey.leaves_event(line) && is_apart(line)) {
            return None;
        }
        let mut added_lines = String::new();
        if file != self.old.file {
            let new_file;
            (new_file, added_lines) = self.with_change(file)?;
            if lines(&added_lines).into_iter().any(|line| survey.blank(line) != line) {
                return None;
            }
            self.facts = self.facts_if_sound(survey, path, &new_file)?;
            (self.old.file, self.new.file) = (file.to_owned(), new_file);
        }
        self.old.events.push_str(added_events);
        self.new.events.push_str(added_events);
        Some(added_lines)
    }

    /// The new file with the change that leads from the old one to `next`, and the lines that this brings.
    ///
    /// `None` if the change is at or beside a line that the erasure changed.
    fn with_change(&self, next: &str) -> Option<(String, String)> {
        let (old, next_lines) = (lines(&self.old.file), lines(next));
        let (start, end) = like_ends(&old, &next_lines);
        let added = next_lines[start..next_lines.len() - end].concat();
        if self.old.file == self.new.file {
            return Some((next.to_owned(), added));
        }
        let (new, changed) = (lines(&self.new.file), start..old.len() - end);
        let place = capture_diff_slices(Algorithm::Myers, &old, &new).into_iter().find_map(|stretch| {
            let DiffOp::Equal { old_index, new_index, len } = stretch else { return None };
            let ends_both = old_index + len == old.len() && new_index + len == new.len();
            (old_index < changed.start && (changed.end < old_index + len || ends_both))
                .then(|| new_index + changed.start - old_index)
        })?;
        let file = [new[..place].concat(), added.clone(), new[place + changed.len()..].concat()].concat();
        Some((file, added))
    }

    /// The file's facts, unless it has a fact, a phrase or an empty section that may have to go.
    fn facts_if_sound(&self, survey: &Survey, path: &MemoryPath, file: &str) -> Option<Vec<String>> {
        let mut parsed = EntityFile::parse(file);
        let facts = facts_of(&parsed);
        let (start, end) = like_ends(&self.facts, &facts);
        let is_sound = Cell::new(facts[start..facts.len() - end].iter().all(|fact| survey.leaves_fact(fact)));
        // It only notes that something would go.
        let note = |goes: bool| {
            is_sound.set(is_sound.get() && !goes);
            false
        };
        let has_changed = self.old.file != self.new.file || !self.touched.is_empty();
        parsed.drop_phrases(&survey.view.ontology.type_of(path).fields, &|it| {
            note(survey.drops(path, it, has_changed))
        });
        parsed.body.drop_empty_sections(&|title| note(has_changed && survey.paraphrases(title)));
        is_sound.get().then_some(facts)
    }
}

fn lines(text: &str) -> Vec<&str> {
    text.split_inclusive('\n').collect()
}

fn facts_of(file: &EntityFile) -> Vec<String> {
    let status = file.status().map(|status| format!("status: {status}"));
    file.body.lines().map(|line| line.text.to_owned()).chain(status).collect()
}

fn facts_named(event: &str) -> impl Iterator<Item = FactId> + use<> {
    serde_json::from_str(event).into_iter().flat_map(|Event { fact, kind, .. }| {
        let other = match kind {
            EventKind::Replace { by, .. } => Some(by),
            EventKind::Merge { into } => Some(into),
            EventKind::Review { review } => review.and_then(|review| review.against),
            EventKind::Assert { .. }
            | EventKind::Confirm
            | EventKind::Retract { .. }
            | EventKind::Duplicate
            | EventKind::Reject { .. } => None,
        };
        [fact].into_iter().chain(other)
    })
}

/// How many items the two have in common at their start, and then at their end.
fn like_ends<T: PartialEq>(old: &[T], new: &[T]) -> (usize, usize) {
    let start = old.iter().zip(new).take_while(|(a, b)| a == b).count();
    (start, old[start..].iter().rev().zip(new[start..].iter().rev()).take_while(|(a, b)| a == b).count())
}
