//! The fact ledger: an entity's events, one JSON line each, and the facts that they add up to.

mod fact;
mod narrowing;
mod provenance;

use std::collections::{HashMap, HashSet};
use std::mem::replace;

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

pub use self::fact::{
    Citation, DOUBTS, DriftType, End, FORMER_NAME_SECTION, Fact, FactStatus, Reason, Review, TOPIC_SECTION,
};
pub use self::provenance::{Heard, Provenance, Quote, Source};
use super::lookup::Lookups;
use crate::base::dates::is_too_far_ahead;
use crate::base::ids::FactId;
use crate::base::text;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum EventKind {
    Assert {
        text: String,
        /// The heading above it, so that an undo can put it back.
        #[serde(default, skip_serializing_if = "String::is_empty")]
        section: String,
        /// It was meant to change a line that could not be found.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        unplaced: bool,
    },
    Confirm,
    /// The same fact was asserted in a file that has been merged into this one. Its id names `into` from now on.
    Merge {
        into: FactId,
    },
    Replace {
        by: FactId,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        reason: Option<Reason>,
    },
    Retract {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        reason: Option<Reason>,
    },
    /// It went because another fact says the same.
    Duplicate,
    /// With none, the last one is lifted.
    Review {
        review: Option<Review>,
    },
    Reject {
        text: String,
    },
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Event {
    pub fact: FactId,
    #[serde(flatten)]
    pub kind: EventKind,
    #[serde(flatten)]
    pub provenance: Provenance,
}

/// Whether a caller retracted the fact on their own word, in no session and later than stating it.
fn is_outright(fact: &Fact, retraction: &Provenance) -> bool {
    retraction.source == Source::User && retraction.session.is_none() && retraction.op != fact.first.op
}

/// Equal for facts that differ only in case, spacing, emphasis, links or a closing full stop.
pub fn fact_key(fact: &str) -> String {
    let plain = text::unlink(fact).to_lowercase().replace("**", "");
    text::one_line(plain.trim_end_matches(['.', '。', ' ']))
}

#[derive(Clone, Debug, Default)]
pub struct Ledger {
    /// Lines that cannot be read stay here, so that nothing is lost on the next write.
    text: String,
    facts: Vec<Fact>,
    positions: HashMap<FactId, usize>,
    operations: HashSet<String>,
    last_date: Option<NaiveDate>,
    has_withdrawals: bool,
    has_removals_by_hand: bool,
    /// The text and section that the events give to each fact that is now shown otherwise.
    recorded_spellings: HashMap<usize, (String, String)>,
    /// Its facts are no longer just what its events add up to.
    is_altered: bool,
    pub(super) lookups: Lookups,
}

impl Ledger {
    pub fn parse(source: &str) -> Self {
        let mut ledger = Self::default();
        ledger.receive(source);
        ledger
    }

    /// The same as [`Self::parse`]. If the source goes on from this ledger, only its new lines are read.
    pub fn parse_later(&self, source: &str) -> Self {
        let Some(new_lines) = source.strip_prefix(&self.text).filter(|_| !self.is_altered) else {
            return Self::parse(source);
        };
        let mut ledger = self.clone();
        for (at, spelling) in ledger.recorded_spellings.drain() {
            (ledger.facts[at].text, ledger.facts[at].section) = spelling;
            ledger.lookups = Lookups::default();
        }
        ledger.receive(new_lines);
        ledger
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Every fact there has been, in the order of recording.
    pub fn facts(&self) -> &[Fact] {
        &self.facts
    }

    pub fn position(&self, id: &FactId) -> Option<usize> {
        self.positions.get(id).copied()
    }

    pub fn get(&self, id: &FactId) -> Option<&Fact> {
        self.position(id).map(|at| &self.facts[at])
    }

    /// The ids that a merge made other names of a fact, each with the fact's own.
    pub fn merged(&self) -> impl Iterator<Item = (&FactId, &FactId)> {
        self.positions.iter().map(|(id, at)| (id, &self.facts[*at].id)).filter(|(id, own)| id != own)
    }

    /// How many operations have touched the entity, and the date of the latest.
    pub fn activity(&self) -> (usize, Option<NaiveDate>) {
        (self.operations.len(), self.last_date)
    }

    /// Whether any fact has ever been withdrawn.
    pub fn has_withdrawals(&self) -> bool {
        self.has_withdrawals
    }

    /// Whether a person has ever taken a line out of the file.
    pub fn has_removals_by_hand(&self) -> bool {
        self.has_removals_by_hand
    }

    pub fn record(&mut self, fact: &FactId, kind: EventKind, provenance: &Provenance) {
        let event = Event { fact: fact.clone(), kind, provenance: provenance.clone() };
        self.push_line(&serde_json::json!(event).to_string());
        self.fold(event);
    }

    /// Adds events. A line that cannot be read is kept.
    pub fn receive(&mut self, events: &str) {
        for line in events.lines() {
            self.push_line(line);
            if let Ok(event) = serde_json::from_str(line) {
                self.fold(event);
            }
        }
    }

    /// A date far ahead of the day on which the ledger was written is a mistake. It is still shown, but like a
    /// starting point it holds against no other.
    pub fn distrust_dates_ahead_of(&mut self, written: NaiveDate) {
        let is_mistake = |date: Option<NaiveDate>| date.is_some_and(|date| is_too_far_ahead(date, written));
        if !is_mistake(self.last_date) {
            return;
        }
        self.is_altered = true;
        for fact in &mut self.facts {
            for provenance in std::iter::once(&mut fact.first).chain(&mut fact.confirmations) {
                provenance.baseline |= is_mistake(provenance.date);
            }
            if let Some(end) = &mut fact.end {
                end.is_misdated = is_mistake(end.date);
            }
        }
    }

    /// Shows a fact as the Markdown now has it, which may be with new links or under another heading.
    pub fn respell(&mut self, id: &FactId, text: &str, section: &str) {
        let Some(at) = self.position(id) else { return };
        let fact = &mut self.facts[at];
        if fact.text != text || fact.section != section {
            let before = (replace(&mut fact.text, text.into()), replace(&mut fact.section, section.into()));
            self.recorded_spellings.entry(at).or_insert(before);
            self.lookups = Lookups::default();
        }
    }

    fn push_line(&mut self, line: &str) {
        self.text.push_str(line);
        self.text.push('\n');
    }

    fn fold(&mut self, Event { fact: id, kind, provenance }: Event) {
        if !matches!(kind, EventKind::Reject { .. } | EventKind::Review { .. }) {
            self.operations.insert(provenance.op.clone());
            self.last_date = self.last_date.max(provenance.date);
        }
        self.lookups.drop_successions();
        let known = self.position(&id).map(|at| &mut self.facts[at]);
        match (kind, known) {
            (EventKind::Assert { text, section, .. }, None) => {
                self.begin(id, text, section, false, provenance)
            }
            (EventKind::Reject { text }, None) => self.begin(id, text, String::new(), true, provenance),
            (EventKind::Merge { into }, None) => {
                if let Some(at) = self.position(&into) {
                    self.positions.insert(id, at);
                    self.facts[at].confirmations.push(provenance);
                }
            }
            (EventKind::Confirm, Some(fact)) => {
                fact.review.take_if(|_| {
                    fact.confirmations
                        .iter()
                        .chain([&fact.first])
                        .all(|earlier| earlier.date <= provenance.date)
                });
                fact.earlier_labels.retain(|labels| *labels != provenance.metadata);
                fact.confirmations.push(provenance);
            }
            (EventKind::Review { review }, Some(fact)) => {
                let by_a_person = review.iter().filter(|_| provenance.source == Source::Manual);
                fact.dismissed.extend(by_a_person.map(|review| (review.drift, review.against.clone())));
                fact.review = review;
            }
            (EventKind::Duplicate, Some(fact)) => {
                fact.is_duplicate = true;
                fact.finish(End::new(None, None, &provenance));
            }
            (EventKind::Replace { by, reason }, _) => {
                self.end_fact(&id, End::new(Some(by), reason, &provenance))
            }
            (EventKind::Retract { reason: None }, Some(fact)) if is_outright(fact, &provenance) => {
                self.end_fact(&id, End { is_withdrawal: true, ..End::new(None, None, &provenance) });
            }
            (EventKind::Retract { reason }, _) => self.end_fact(&id, End::new(None, reason, &provenance)),
            _ => {}
        }
    }

    fn end_fact(&mut self, id: &FactId, end: End) {
        let Some(at) = self.position(id) else { return };
        self.has_withdrawals |= end.is_withdrawal;
        self.has_removals_by_hand |= end.by.is_none() && end.cause.source == Source::Manual;
        let rewording = end.by.as_ref().filter(|_| end.reason == Some(Reason::Reworded));
        if let Some(successor) = rewording.and_then(|by| self.position(by)).filter(|new| *new != at) {
            let old = self.facts[at].clone();
            self.facts[successor].inherit(&old, &end.cause);
        }
        self.facts[at].finish(end);
    }

    fn begin(&mut self, id: FactId, text: String, section: String, rejected: bool, first: Provenance) {
        self.positions.insert(id.clone(), self.facts.len());
        let key = fact_key(&text);
        let fact = Fact {
            id,
            text,
            key,
            section,
            rejected,
            first,
            confirmations: Vec::new(),
            earlier_labels: Vec::new(),
            end: None,
            review: None,
            dismissed: Vec::new(),
            is_duplicate: false,
            is_expired: false,
        };
        self.lookups.add(self.facts.len(), &fact);
        self.facts.push(fact);
    }
}
