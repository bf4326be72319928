//! Reading a new text of an entity as a revision of the old: which line moved, and which took the place of which.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::edit::Changes;
use super::entity::{Entity, STATUS_SECTION};
use super::ledger::{EventKind, Provenance};
use crate::base::ids::{FactId, MemoryPath};
use crate::base::text;

/// The lines of one section between two that stayed: the section, and the line above them.
type Gap = (String, Option<FactId>);
type Lines = Vec<(FactId, String)>;

/// Before these files take their new text, moves the events of each line that leaves one of them for another.
///
/// A file that goes, and whose lines start a new one, was renamed, and the rest of its ledger goes along too.
pub fn follow_moves(entities: &mut BTreeMap<MemoryPath, Entity>, files: &[(MemoryPath, Option<String>)]) {
    let (mut leaving, mut arriving) = (HashMap::new(), Vec::new());
    for (path, text) in files {
        let old = entities.entry(path.clone()).or_insert_with(|| Entity::open(path.clone(), None, ""));
        let new = Entity::open(path.clone(), text.as_deref(), "");
        let lines = |entity: &Entity, other: &Entity| {
            let kept: HashSet<&String> = other.current().map(|fact| &fact.key).collect();
            let own =
                entity.current().filter(|fact| fact.section != STATUS_SECTION && !kept.contains(&fact.key));
            own.map(|fact| (fact.key.clone(), fact.id.clone())).collect::<Vec<_>>()
        };
        leaving.extend(lines(old, &new).into_iter().map(|(key, id)| (key, (path, text.is_none(), id))));
        let is_new = old.current().next().is_none();
        arriving.extend(lines(&new, old).into_iter().map(|(key, _)| (key, path, is_new)));
    }
    let mut moves: BTreeMap<_, Vec<FactId>> = BTreeMap::new();
    for (key, to, is_new) in arriving {
        if let Some((from, is_gone, id)) = leaving.remove(&key) {
            moves.entry((from, is_gone && is_new, to)).or_default().push(id);
        }
    }
    for (at, ((from, is_renamed, to), facts)) in moves.iter().enumerate() {
        let is_last = moves.keys().nth(at + 1).is_none_or(|(next, ..)| next != from);
        let Some(ledger) = entities.get_mut(*from).map(|entity| &mut entity.ledger) else { continue };
        let events = if *is_renamed && is_last {
            std::mem::take(ledger).text().to_owned()
        } else {
            ledger.take(facts)
        };
        entities.entry((*to).clone()).and_modify(|entity| entity.ledger.receive(&events));
    }
}

impl Entity {
    /// As [`Self::rewrite`], but a line that stands where another went replaces it.
    pub fn revise(&mut self, file: Option<&str>, provenance: &Provenance) -> Changes {
        let (before, known) = (self.clone(), self.ledger.facts().len());
        let gone: HashSet<FactId> = self.take_lines(file, |_| provenance.clone()).into_iter().collect();
        let new: HashSet<FactId> = self.ledger.facts()[known..].iter().map(|fact| fact.id.clone()).collect();
        let mut came = self.gaps(&new);
        let mut changes = Changes { added: new.len(), ..Changes::default() };
        for (gap, went) in before.gaps(&gone) {
            let came = came.remove(&gap).unwrap_or_default();
            for (at, (id, old)) in went.iter().enumerate() {
                let successor = if went.len() == came.len() { came.get(at) } else { closest(old, &came) };
                let ending = match successor {
                    Some((by, _)) => {
                        (changes.replaced, changes.added) =
                            (changes.replaced + 1, changes.added.saturating_sub(1));
                        EventKind::Replace { by: by.clone(), reason: None }
                    }
                    None => {
                        changes.removed += 1;
                        EventKind::Retract { reason: None }
                    }
                };
                self.ledger.record(id, ending, provenance);
            }
        }
        changes
    }

    /// For the lines of `before` that are `gone`, the new lines that stand exactly where they stood.
    pub fn lines_in_place_of(&self, before: &Self, gone: &[FactId]) -> HashMap<FactId, FactId> {
        let typed = self.ledger.facts()[before.ledger.facts().len()..].iter().map(|fact| fact.id.clone());
        let mut came = self.gaps(&typed.collect());
        let mut successors = HashMap::new();
        for (gap, went) in before.gaps(&gone.iter().cloned().collect()) {
            if let Some(came) = came.remove(&gap).filter(|came| came.len() == went.len()) {
                successors.extend(went.into_iter().zip(came).map(|(old, new)| (old.0, new.0)));
            }
        }
        successors
    }

    fn gaps(&self, changed: &HashSet<FactId>) -> BTreeMap<Gap, Lines> {
        let (mut gaps, mut above) = (BTreeMap::<Gap, Lines>::new(), ("", None));
        for fact in self.in_order() {
            if fact.section != above.0 {
                above = (&fact.section, None);
            }
            if changed.contains(&fact.id) {
                let gap = (fact.section_title(), above.1.clone());
                gaps.entry(gap).or_default().push((fact.id.clone(), text::fold(&fact.key)));
            } else {
                above.1 = Some(fact.id.clone());
            }
        }
        gaps
    }
}

/// The line that shares the most words with the old one, if that is at least a third of them.
fn closest<'a>(old: &str, lines: &'a Lines) -> Option<&'a (FactId, String)> {
    let words: HashSet<&str> = old.split(' ').collect();
    let shared =
        |line: &(FactId, String)| line.1.split(' ').collect::<HashSet<_>>().intersection(&words).count();
    lines.iter().rev().max_by_key(|line| shared(line)).filter(|line| 3 * shared(line) >= words.len())
}

#[cfg(test)]
mod tests {
    use super::super::ledger::Source;
    use super::*;

    #[test]
    fn a_line_in_the_place_of_another_replaces_it() {
        let old = "## A\n- Eats everything\n- Sings\n- Lives in Bath\n## B\n- Has a cat\n";
        let new = "## A\n- Vegetarian\n- Sings\n- Rows\n- Lives in Ely\n## B\n## C\n- Knits\n";
        let mut entity = Entity::open(MemoryPath::known("a.md"), Some(old), "");
        let changes = entity.revise(Some(new), &Provenance::new("1", None, Source::Imported));
        let ended = entity.ledger.facts().iter().filter_map(|fact| {
            let by = fact.end.as_ref()?.by.as_ref().map(|by| entity.ledger.get(by).unwrap().text.as_str());
            Some((fact.text.as_str(), by))
        });
        assert_eq!(
            ended.collect::<Vec<_>>(),
            [
                ("Eats everything", Some("Vegetarian")),
                ("Lives in Bath", Some("Lives in Ely")),
                ("Has a cat", None)
            ]
        );
        assert_eq!((changes.added, changes.replaced, changes.removed), (2, 2, 1));
    }
}
