//! What becomes of a file that two histories of one user have both changed.

use std::collections::HashSet;

use crate::base::ids::{FactId, MemoryPath};
use crate::document::entity::Entity;
use crate::document::layout::FileKind;
use crate::document::timeline;
use crate::state::View;

/// A file that both sides changed. It is empty where it is missing.
#[derive(Clone, Copy)]
pub struct Versions<'a> {
    pub common: &'a str,
    pub ours: &'a str,
    pub theirs: &'a str,
}

/// What to do where both sides changed the same line.
#[derive(Clone, Copy, PartialEq)]
pub enum OnConflict {
    /// Leave it to a person, and go on serving our side.
    Stop,
    /// Keep both versions of the line, since one side would otherwise be lost or hidden.
    KeepBoth,
}

/// The text that holds both sides' changes, or `None` if that needs a person.
pub fn settle(view: &View, on_conflict: OnConflict, path: &MemoryPath, file: Versions) -> Option<String> {
    let is_markdown = path.as_str().ends_with(".md");
    let may_keep_both = on_conflict == OnConflict::KeepBoth || (is_markdown && !both_changed_a_line(file));
    match view.kind_of(path) {
        FileKind::Index => Some(file.ours.to_owned()),
        FileKind::Ledger(_) => Some(united_lines(file)),
        _ if !may_keep_both => None,
        FileKind::Guide | FileKind::Followups => Some(file.theirs.to_owned()),
        FileKind::Timeline => Some(united_timeline(path, file)),
        FileKind::Entity => Some(united_entity(path, file)),
        _ if path.as_str().ends_with(".json") => Some(file.ours.to_owned()),
        _ => Some(united_lines(file)),
    }
}

/// A line of JSON is an entity's generated description, which each write may change.
fn both_changed_a_line(file: Versions) -> bool {
    let kept: HashSet<&str> = file.ours.lines().chain(file.theirs.lines()).collect();
    file.common.lines().any(|line| !kept.contains(line) && !line.starts_with('{'))
}

/// Their lines without those that we removed, and then the lines that we added.
fn united_lines(file: Versions) -> String {
    let [in_common, in_ours, in_theirs] =
        [file.common, file.ours, file.theirs].map(|text| text.lines().collect::<HashSet<_>>());
    let kept = file.theirs.lines().filter(|line| in_ours.contains(line) || !in_common.contains(line));
    let added = file.ours.lines().filter(|line| !in_theirs.contains(line) && !in_common.contains(line));
    kept.chain(added).flat_map(|line| [line, "\n"]).collect()
}

fn united_timeline(path: &MemoryPath, file: Versions) -> String {
    let entries = |text| timeline::parse(path, text).into_iter().map(|entry| entry.text);
    let known: HashSet<String> = entries(file.common).chain(entries(file.theirs)).collect();
    let mut text = file.theirs.trim_end().to_owned();
    for entry in entries(file.ours).filter(|entry| !known.contains(entry)) {
        text.push_str("\n\n");
        text.push_str(&entry);
    }
    format!("{}\n", text.trim_start())
}

/// A fact that one side removed does not come back from the other.
fn united_entity(path: &MemoryPath, file: Versions) -> String {
    let [common, mut ours, mut theirs] =
        [file.common, file.ours, file.theirs].map(|text| Entity::open(path.clone(), Some(text), ""));
    let [in_common, in_ours, in_theirs] = [&common, &ours, &theirs]
        .map(|entity| entity.current().map(|fact| fact.key.clone()).collect::<HashSet<_>>());
    let was_removed =
        |key: &String| in_common.contains(key) && !(in_ours.contains(key) && in_theirs.contains(key));
    for entity in [&mut ours, &mut theirs] {
        let removed: Vec<FactId> =
            entity.current().filter(|fact| was_removed(&fact.key)).map(|fact| fact.id.clone()).collect();
        for fact in &removed {
            entity.file.body.remove(fact);
        }
    }
    theirs.absorb(ours);
    theirs.file.render()
}
