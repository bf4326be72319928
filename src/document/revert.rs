//! Taking one earlier change out of a text that has changed again since. It never conflicts: what came later stays.

use std::collections::{BTreeMap, HashSet};
use std::hash::Hash;
use std::time::{Duration, Instant};

use serde_json::Value;
use similar::{Algorithm, DiffOp, capture_diff_slices_deadline};

use super::body::{Block, Kind, Place};
use super::edit::status_of;
use super::entity::{Entity, STATUS_SECTION};
use super::ledger::{EventKind, Fact, Ledger, fact_key};
use crate::base::ids::FactId;

/// After this, the comparison of two huge texts gets coarser.
const DIFF_TIME: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Stays,
    /// The change added it.
    Goes,
    /// The change removed it.
    Returns,
}

/// The items of `now` and the ones that return among them. Items with one key are the same item.
fn fates<'a, T, K: Ord + Hash>(
    [before, after, now]: [&'a [T]; 3],
    key: impl Fn(&'a T) -> K,
) -> Vec<(&'a T, Fate)> {
    let [old_keys, new_keys, now_keys] =
        [before, after, now].map(|items| Vec::from_iter(items.iter().map(&key)));
    let diff = |a, b| capture_diff_slices_deadline(Algorithm::Myers, a, b, Some(Instant::now() + DIFF_TIME));
    let is_equal = |op: &DiffOp| matches!(op, DiffOp::Equal { .. });
    let kept = diff(&new_keys, &now_keys).into_iter().filter(is_equal);
    let places: BTreeMap<usize, usize> = kept.flat_map(|op| op.old_range().zip(op.new_range())).collect();
    let mut fates: Vec<_> = now.iter().map(|item| (item, Fate::Stays)).collect();
    for op in diff(&old_keys, &new_keys).into_iter().rev().filter(|op| !is_equal(op)) {
        places.range(op.new_range()).for_each(|(_, at)| fates[*at].1 = Fate::Goes);
        let at = places.range(..op.new_range().start).next_back().map_or(0, |(_, at)| at + 1);
        fates.splice(at..at, before[op.old_range()].iter().map(|item| (item, Fate::Returns)));
    }
    fates
}

/// `now`, without the change from `before` to `after`.
pub fn revert_lines<'a>(before: &[&'a str], after: &[&'a str], now: &[&'a str]) -> Vec<&'a str> {
    let fates = fates([before, after, now], |line| line.trim_end()).into_iter();
    fates.filter(|(_, fate)| *fate != Fate::Goes).map(|(line, _)| *line).collect()
}

/// The same for the value of a key, which may be absent.
pub(super) fn revert_value(
    before: Option<&Value>,
    after: Option<&Value>,
    now: Option<&Value>,
) -> Option<Value> {
    let holds =
        |list: Option<&Value>, item| list.and_then(Value::as_array).is_some_and(|list| list.contains(item));
    match now {
        _ if now == after => before.cloned(),
        Some(Value::Array(items)) => {
            Some(items.iter().filter(|item| holds(before, item) || !holds(after, item)).cloned().collect())
        }
        _ => now.cloned(),
    }
}

impl Entity {
    /// Takes a ledger that has lost events, and marks the lines as that has them. [`Self::follow_ledger`] does the rest.
    pub fn replace_ledger(&mut self, mut ledger: Ledger) {
        let was_current = |fact: &&Fact| self.ledger.get(&fact.id).is_some_and(Fact::is_current);
        let (standing, revived): (Vec<&Fact>, Vec<&Fact>) =
            ledger.facts().iter().filter(|fact| fact.is_current()).partition(was_current);
        // What was said anew in the meantime must not now be there twice.
        let endings = revived.iter().filter_map(|fact| {
            let is_status = |fact: &Fact| fact.section == STATUS_SECTION;
            let rival =
                standing.iter().find(|it| it.key == fact.key || (is_status(it) && is_status(fact)))?;
            let by = rival.id.clone();
            let ending = if rival.key == fact.key {
                EventKind::Duplicate
            } else {
                EventKind::Replace { by, reason: None }
            };
            Some((fact.id.clone(), ending, rival.provenance(None).clone()))
        });
        for (id, ending, provenance) in endings.collect::<Vec<_>>() {
            ledger.record(&id, ending, &provenance);
        }
        let old = std::mem::replace(&mut self.ledger, ledger);
        for was in old.facts().iter().filter(|fact| fact.is_current()) {
            let Some(fact) = self.ledger.get(&was.id) else { continue };
            let (source, doubt) = (fact.provenance(None).source, fact.doubt());
            let is_remarked = source.mark() != was.provenance(None).source.mark();
            if is_remarked {
                self.file.body.replace(&was.id, was.id.clone(), &was.text, source);
            }
            if is_remarked || doubt != was.doubt() {
                self.show_doubt(&was.id);
            }
        }
    }

    /// Takes a change out of the file's keys, headings and order. The ledger must already say which facts stay.
    pub fn revert_file(&mut self, before: &Self, after: &Self) {
        // A title that has changed again since stays as it is.
        let mut before = before.clone();
        if before.name() != after.name() && self.name() != after.name() {
            before.file.rename(&before.name(), &after.name());
        }
        self.file.revert_keys(&before.file, &after.file);
        let sides = [&before.file.body, &after.file.body, &self.file.body].map(|body| body.blocks.as_slice());
        let mut fates = fates(sides, |block| block.fact().ok_or(block.raw.trim_end()));
        // A heading that was renamed gets its old name back, over whatever stands under it by now.
        for at in 1..fates.len() {
            let is_heading =
                |at: usize, fate| matches!(fates[at].0.kind, Kind::Heading { .. }) && fates[at].1 == fate;
            if is_heading(at - 1, Fate::Returns) && is_heading(at, Fate::Goes) {
                fates.swap(at - 1, at);
            }
        }
        let returning: HashSet<&FactId> = fates
            .iter()
            .filter(|(_, fate)| *fate == Fate::Returns)
            .filter_map(|(block, _)| block.fact())
            .collect();
        let is_current = |id| self.ledger.get(id).is_some_and(Fact::is_current);
        // The level above which a heading has to stay, for the sake of later lines under it.
        let (mut needed, mut needs_gap) = (0, false);
        for (block, fate) in fates.iter_mut().rev() {
            let is_spared = match block.kind {
                Kind::Fact { .. } => block.fact().is_some_and(|id| is_current(id) && !returning.contains(id)),
                Kind::Heading { level, .. } => level < needed,
                _ => needs_gap && block.kind == Kind::Blank,
            };
            needs_gap =
                *fate == Fate::Goes && is_spared && block.fact().is_none() && block.kind != Kind::Blank;
            if *fate == Fate::Goes && is_spared {
                *fate = Fate::Stays;
            }
            match (&block.kind, block.fact()) {
                (Kind::Heading { level, .. }, _) if *fate != Fate::Goes => needed = needed.min(*level),
                (_, Some(id)) if is_current(id) && before.file.body.position(id).is_none() => {
                    needed = usize::MAX
                }
                _ => {}
            }
        }
        let line = |entity: &Self, id: &FactId| {
            entity.file.body.position(id).map(|at| entity.file.body.blocks[at].clone())
        };
        let kept = fates.into_iter().filter(|(_, fate)| *fate != Fate::Goes).map(|(block, _)| {
            // Links that the change made, or marks that it set.
            let is_untouched = |id: &&FactId| line(after, id).is_some_and(|then| then.raw == block.raw);
            block
                .fact()
                .filter(is_untouched)
                .and_then(|id| line(&before, id))
                .unwrap_or_else(|| block.clone())
        });
        self.file.body.blocks = kept.collect();
    }

    /// Gives the file a line for each current fact, and no others.
    pub fn follow_ledger(&mut self) {
        let (ledger, mut shown) = (&self.ledger, HashSet::new());
        let is_wanted = |id: &FactId| ledger.get(id).is_some_and(|fact| fact.is_current() && fact.id == *id);
        self.file
            .body
            .blocks
            .retain(|block| block.fact().is_none_or(|id| is_wanted(id) && shown.insert(id.clone())));
        self.keep_lines_apart();
        let mut missing: Vec<Fact> =
            self.current().filter(|fact| !shown.contains(&fact.id)).cloned().collect();
        let status = self.file.status().map(|status| fact_key(&format!("status: {status}")));
        match missing.iter().position(|fact| Some(&fact.key) == status.as_ref()) {
            Some(at) => drop(missing.remove(at)),
            None if status.is_some() => self.file.set_status(None),
            None => {}
        }
        for fact in missing {
            let place = match fact.section.as_str() {
                STATUS_SECTION if self.file.status().is_none() => {
                    self.file.set_status(status_of(&fact.text));
                    continue;
                }
                "" | STATUS_SECTION => Place::End,
                section => Place::Section(section.to_owned()),
            };
            self.file.body.insert(&place, fact.id.clone(), &fact.text, fact.provenance(None).source);
            self.show_doubt(&fact.id);
        }
    }

    /// Two paragraphs with nothing between them would be read as one fact.
    fn keep_lines_apart(&mut self) {
        let body = &mut self.file.body;
        for at in (1..body.blocks.len()).rev() {
            let [above, below]: [&Block; 2] = [&body.blocks[at - 1], &body.blocks[at]];
            let is_apart =
                |block: &Block| block.fact().is_none() || block.raw.trim_start().starts_with("```");
            let starts_anew = below.is_bullet() || below.raw.starts_with(['|', '*']);
            let runs_on = !is_apart(above)
                && !is_apart(below)
                && !starts_anew
                && (!above.is_bullet() || below.is_nested());
            body.splice(at, Vec::from_iter(runs_on.then(|| body.blank())));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn later_changes_to_neighbouring_lines_stay() {
        let lines = |text: &'static str| text.split(' ').collect::<Vec<_>>();
        for (before, after, now, reverted) in [
            ("a b c", "a x c", "a x y c", "a b y c"),
            ("a b c", "a c", "z c", "b z c"),
            ("a", "a x", "a x y", "a y"),
            ("a b", "a b x", "b", "b"),
        ] {
            assert_eq!(revert_lines(&lines(before), &lines(after), &lines(now)), lines(reverted));
        }
    }
}
