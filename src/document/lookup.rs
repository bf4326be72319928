//! Finding a ledger's facts without going through all of them. Each table is made on first use.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::OnceLock;

use chrono::NaiveDate;

use super::entity::is_open_items;
use super::ledger::{Fact, FactStatus, Ledger, Reason};
use super::tasks::Task;

/// Its lists are in the order of recording, and name a fact by its position.
type Table<Key, Entry = usize> = HashMap<Key, Vec<Entry>>;

#[derive(Clone, Debug, Default)]
pub(super) struct Lookups {
    by_key: OnceLock<Table<String>>,
    by_title: OnceLock<Table<String, (usize, Task)>>,
    /// For each fact, the last of those that took its place.
    latest: OnceLock<Vec<usize>>,
    by_latest: OnceLock<Table<usize>>,
}

impl Lookups {
    pub fn add(&mut self, at: usize, fact: &Fact) {
        if let Some(table) = self.by_key.get_mut() {
            enter(table, [(fact.key.clone(), at)]);
        }
        if let Some(table) = self.by_title.get_mut() {
            enter(table, as_task((at, fact)));
        }
    }

    pub fn drop_successions(&mut self) {
        (self.latest, self.by_latest) = Default::default();
    }
}

impl Ledger {
    /// Every fact, past or present, with this [`Fact::key`]. The newest comes first.
    pub fn with_key(&self, key: &str) -> impl Iterator<Item = &Fact> {
        let keys = || table(self.facts().iter().map(|fact| fact.key.clone()).zip(0..));
        let found = self.lookups.by_key.get_or_init(keys).get(key);
        found.into_iter().flatten().rev().map(|at| &self.facts()[*at])
    }

    /// Every line, past or present, that is about the same task as this text. The newest comes first.
    pub fn lines_of_task(&self, text: &str) -> impl Iterator<Item = &Fact> {
        let titles = || table(self.facts().iter().enumerate().filter_map(as_task));
        Task::is_task(text).then(|| Task::parse(text)).into_iter().flat_map(move |task| {
            let namesakes = self.lookups.by_title.get_or_init(titles).get(&task.key);
            let same = namesakes.into_iter().flatten().rev().filter(move |(_, other)| task.is_same_as(other));
            same.map(|(at, _)| &self.facts()[*at])
        })
    }

    /// The fact itself, or the last of those that took its place by that day.
    pub fn latest<'a>(&'a self, fact: &'a Fact, as_of: Option<NaiveDate>) -> &'a Fact {
        if as_of.is_none() {
            return self.successor(fact, None).map_or(fact, |at| &self.facts()[self.latest_of_each()[at]]);
        }
        let next = |fact: &&'a Fact| self.successor(fact, as_of).map(|at| &self.facts()[at]);
        std::iter::successors(Some(fact), next).take(self.facts().len()).last().unwrap_or(fact)
    }

    /// The fact itself, or the last of those that say the same in other words.
    pub fn last_wording<'a>(&'a self, fact: &'a Fact) -> &'a Fact {
        let next = |fact: &&'a Fact| {
            let rewording = self.successor(fact, None).filter(|_| fact.reason() == Some(Reason::Reworded));
            rewording.map(|at| &self.facts()[at])
        };
        std::iter::successors(Some(fact), next).take(self.facts().len()).last().unwrap_or(fact)
    }

    /// The facts that lead to the same latest one as this does, in the order of recording.
    pub fn versions(&self, fact: &Fact) -> Vec<&Fact> {
        let latest = self.latest_of_each();
        let groups = self.lookups.by_latest.get_or_init(|| table(latest.iter().copied().zip(0..)));
        let group = self.position(&fact.id).and_then(|at| groups.get(&latest[at]));
        group.into_iter().flatten().map(|at| &self.facts()[*at]).collect()
    }

    fn successor(&self, fact: &Fact, as_of: Option<NaiveDate>) -> Option<usize> {
        let by = fact.end.as_ref()?.by.as_ref()?;
        self.position(by).filter(|_| fact.status(as_of) == Some(FactStatus::Superseded))
    }

    fn latest_of_each(&self) -> &[usize] {
        self.lookups.latest.get_or_init(|| {
            let next = |(at, fact)| self.successor(fact, None).unwrap_or(at);
            let mut reached: Vec<usize> = self.facts().iter().enumerate().map(next).collect();
            // Each round doubles the stride, so it ends even if a ledger's replacements go in a circle.
            for _ in 0..reached.len().next_power_of_two().ilog2() {
                reached = reached.iter().map(|at| reached[*at]).collect();
            }
            reached
        })
    }
}

fn as_task((at, fact): (usize, &Fact)) -> Option<(String, (usize, Task))> {
    let task = is_open_items(&fact.section).then(|| Task::parse(&fact.text))?;
    Some((task.key.clone(), (at, task)))
}

fn table<Key: Hash + Eq, Entry>(entries: impl Iterator<Item = (Key, Entry)>) -> Table<Key, Entry> {
    let mut table = Table::new();
    enter(&mut table, entries);
    table
}

fn enter<Key: Hash + Eq, Entry>(
    table: &mut Table<Key, Entry>,
    entries: impl IntoIterator<Item = (Key, Entry)>,
) {
    entries.into_iter().for_each(|(key, entry)| table.entry(key).or_default().push(entry));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::ids::FactId;
    use crate::document::ledger::{EventKind, Provenance, Source};

    fn record(ledger: &mut Ledger, id: &FactId, kind: EventKind) {
        ledger.record(id, kind, &Provenance::new("op", None, Source::User));
    }

    fn say(ledger: &mut Ledger, text: &str, section: &str) -> FactId {
        let id = FactId::random();
        record(
            ledger,
            &id,
            EventKind::Assert { text: text.into(), section: section.into(), unplaced: false },
        );
        id
    }

    fn texts<'a>(facts: impl IntoIterator<Item = &'a Fact>) -> Vec<&'a str> {
        facts.into_iter().map(|fact| fact.text.as_str()).collect()
    }

    #[test]
    fn tables_that_are_in_use_follow_new_facts_and_moved_lines() {
        let (mut ledger, done) = (Ledger::default(), "**[done]** Call Jo");
        let first = say(&mut ledger, "**[open]** call jo", "Notes");
        assert_eq!(ledger.with_key("rows").chain(ledger.lines_of_task(done)).count(), 0);
        for text in ["Rows", "rows.", "**[blocked]** Call Jo", "**[open]** Call Joan"] {
            say(&mut ledger, text, "Open Items");
        }
        assert_eq!(texts(ledger.with_key("rows")), ["rows.", "Rows"]);
        assert_eq!(texts(ledger.lines_of_task(done)), ["**[blocked]** Call Jo"]);
        ledger.respell(&first, "**[open]** call jo", "Open Items");
        assert_eq!(texts(ledger.lines_of_task(done)), ["**[blocked]** Call Jo", "**[open]** call jo"]);
    }

    #[test]
    fn a_chain_of_any_length_leads_to_its_last_fact_and_a_circle_ends() {
        let mut ledger = Ledger::default();
        let mut chain = vec![say(&mut ledger, "0", "")];
        for number in 1..20 {
            chain.push(say(&mut ledger, &number.to_string(), ""));
            record(
                &mut ledger,
                &chain[number - 1],
                EventKind::Replace { by: chain[number].clone(), reason: None },
            );
            assert_eq!(ledger.latest(&ledger.facts()[0], None).id, chain[number]);
            assert_eq!(texts(ledger.versions(&ledger.facts()[1])), texts(ledger.facts()));
        }
        let apart = say(&mut ledger, "apart", "");
        record(&mut ledger, &chain[19], EventKind::Replace { by: chain[0].clone(), reason: None });
        assert!(chain.contains(&ledger.latest(&ledger.facts()[0], None).id));
        assert_eq!(texts(ledger.versions(ledger.get(&apart).unwrap())), ["apart"]);
    }
}
