//! Reading a new text of an entity as a revision of the old: which line took the place of which.

use std::collections::{BTreeMap, HashSet};

use super::edit::Changes;
use super::entity::Entity;
use super::ledger::{Happening, Witness};
use crate::ids::FactId;
use crate::text;

/// The lines of one section between two that stayed: the section, and the line above them.
type Gap = (String, Option<FactId>);
type Lines = Vec<(FactId, String)>;

impl Entity {
    /// As [`Self::rewrite`], but a line that stands where another went replaces it.
    pub fn revise(&mut self, file: Option<&str>, witness: &Witness) -> Changes {
        let (before, known) = (self.clone(), self.ledger.facts().len());
        let gone: HashSet<FactId> = self.take_lines(file, |_| witness.clone()).into_iter().collect();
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
                        Happening::Replace { by: by.clone() }
                    }
                    None => {
                        changes.removed += 1;
                        Happening::Retract
                    }
                };
                self.ledger.record(id, ending, witness);
            }
        }
        changes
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
    use crate::ids::MemoryPath;

    #[test]
    fn a_line_in_the_place_of_another_replaces_it() {
        let old = "## A\n- Eats everything\n- Sings\n- Lives in Bath\n## B\n- Has a cat\n";
        let new = "## A\n- Vegetarian\n- Sings\n- Rows\n- Lives in Ely\n## B\n## C\n- Knits\n";
        let mut entity = Entity::open(MemoryPath::known("a.md"), Some(old), "");
        let changes = entity.revise(Some(new), &Witness::new("1", None, Source::Imported));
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
