//! A ledger as one reader may see it. What is made here is only ever read, and has no text to store.

use std::collections::{HashMap, HashSet};

use chrono::{DateTime, NaiveDate, Utc};

use super::{End, Fact, Ledger, Provenance, Reason, Source};
use crate::base::ids::FactId;
use crate::document::body::ALWAYS_LOAD;
use crate::document::entity::{STATUS_SECTION, is_open_items};
use crate::document::metadata::Filters;

impl Ledger {
    /// The facts that the filters let through, each with only those of its tellings.
    pub fn filtered(&self, filters: &Filters) -> Self {
        let told: Vec<Fact> = self.facts.iter().filter_map(|fact| fact.as_told_within(filters)).collect();
        let visible: HashSet<FactId> = told.iter().map(|fact| fact.id.clone()).collect();
        let is_visible = |id: &FactId| self.get(id).is_some_and(|fact| visible.contains(&fact.id));
        let mut narrowed = Self { is_altered: true, ..Self::default() };
        // A heading is the words of whoever first used it.
        let mut is_own_heading: HashMap<&str, bool> = HashMap::new();
        for fact in &self.facts {
            is_own_heading.entry(&fact.section).or_insert_with(|| filters.matches(&fact.first.metadata));
        }
        for mut fact in told {
            if !is_own_heading[fact.section.as_str()] {
                fact.section = fact.meaning_of_heading();
            }
            fact.review.take_if(|review| review.against.as_ref().is_some_and(|other| !is_visible(other)));
            // Where it lives on in words that are another's, it lives on here in these.
            let is_said_again =
                self.with_key(&fact.key).any(|twin| twin.is_current() && visible.contains(&twin.id));
            for _ in self.facts.iter().take_while(|_| !is_said_again) {
                let rewording = fact.end.as_ref().filter(|end| end.reason == Some(Reason::Reworded));
                let unseen = rewording
                    .and_then(|end| self.get(end.by.as_ref()?))
                    .filter(|new| !visible.contains(&new.id));
                let Some(new) = unseen else { break };
                fact.end.clone_from(&new.end);
            }
            if let Some(end) = &mut fact.end {
                let has_successor = end.by.as_ref().is_some_and(is_visible);
                let is_nobodys = end.cause.metadata.is_empty() && end.cause.session.is_none();
                // It no longer holds, and even the day on which it ended is another's to know.
                if !has_successor && !is_nobodys && !filters.matches(&end.cause.metadata) {
                    continue;
                }
                end.by.take_if(|_| !has_successor);
            }
            narrowed.operations.extend(fact.provenances().map(|told| told.op.clone()));
            narrowed.last_date =
                narrowed.last_date.max(fact.provenances().filter_map(|told| told.date).max());
            narrowed.positions.insert(fact.id.clone(), narrowed.facts.len());
            narrowed.facts.push(fact);
        }
        let merged = self.merged().filter_map(|(id, own)| Some((id.clone(), narrowed.position(own)?)));
        narrowed.positions.extend(merged.collect::<Vec<_>>());
        let positions = &narrowed.positions;
        for end in narrowed.facts.iter_mut().filter_map(|fact| fact.end.as_mut()) {
            end.by.take_if(|by| !positions.contains_key(by));
        }
        narrowed
    }

    /// Ends the facts whose time is up, and gives those that were current. `day_of` gives the user's day.
    pub fn expire(&mut self, now: DateTime<Utc>, day_of: impl Fn(DateTime<Utc>) -> NaiveDate) -> Vec<Fact> {
        let mut ended = Vec::new();
        for fact in &mut self.facts {
            let Some(expiry) = fact.expires_at().filter(|expiry| *expiry <= now) else { continue };
            fact.is_expired = true;
            if fact.is_current() {
                let cause = Provenance::new("expiry", Some(day_of(expiry)), Source::User);
                fact.end = Some(End::new(None, Some(Reason::Ended), &cause));
                ended.push(fact.clone());
            }
        }
        self.is_altered = true;
        self.lookups.drop_successions();
        ended
    }
}

impl Fact {
    /// Only as much of it as decides how the fact is treated.
    fn meaning_of_heading(&self) -> String {
        let is_ours = is_open_items(&self.section)
            || self.is_topic()
            || self.is_former_name()
            || self.section == STATUS_SECTION;
        if is_ours {
            self.section.clone()
        } else if self.is_always_loaded() || self.is_standing_instruction() {
            format!("Essentials {ALWAYS_LOAD}")
        } else {
            String::new()
        }
    }

    fn as_told_within(&self, filters: &Filters) -> Option<Self> {
        self.own_tellings().find(|told| filters.matches(&told.metadata))?;
        let mut tellings = self.provenances().filter(|told| filters.matches(&told.metadata)).cloned();
        Some(Self { first: tellings.next()?, confirmations: tellings.collect(), ..self.clone() })
    }
}
