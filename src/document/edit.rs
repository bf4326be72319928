//! What an edit does to an entity: the rules that keep the Markdown current and the ledger complete.

use serde::{Deserialize, Serialize};

use super::body::Place;
use super::entity::{Entity, STATUS_SECTION};
use super::ledger::{Fact, Happening, Reason, Source, Witness, fact_key};
use super::tasks::Task;
use crate::base::ids::FactId;

/// One change to one fact. It is plain data, so that it can be applied again to a newer state.
#[derive(Clone, Debug)]
pub struct Edit {
    /// The id of the fact that it makes, if it makes one.
    pub id: FactId,
    pub action: Action,
    pub witness: Witness,
    /// It was meant to change a line that could not be found.
    pub unplaced: bool,
    /// Why the fact that it replaces or deletes is no longer current, if that is known.
    pub reason: Option<Reason>,
}

#[derive(Clone, Debug)]
pub enum Action {
    Add {
        text: String,
        place: Place,
    },
    Replace {
        target: FactId,
        text: String,
    },
    Delete {
        target: FactId,
    },
    /// Keeps an unsupported proposal on record and out of the Markdown.
    Reject {
        text: String,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    Added(FactId),
    Replaced {
        old: FactId,
        new: FactId,
    },
    Removed(FactId),
    /// The fact was there, or had been.
    Known(FactId),
    /// A later-dated session had settled the matter; this went straight into the past.
    Outdated(FactId),
    Unsupported,
    Refused,
}

/// The edit's target is no longer a current fact.
#[derive(Debug)]
pub struct Stale;

/// How many facts a write touched.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct Changes {
    /// New facts.
    pub added: usize,
    /// Facts that another took the place of.
    pub replaced: usize,
    /// Facts that were taken back.
    pub removed: usize,
    /// Facts that were withdrawn, and are no longer recalled in any form.
    #[serde(default)]
    pub withdrawn: usize,
    /// Proposals that were kept out because their quote is not in the transcript.
    pub unsupported: usize,
    /// Edits whose target was not found. Their new text was appended.
    pub unplaced: usize,
}

impl Changes {
    pub(crate) fn count(&mut self, outcome: &Outcome) {
        match outcome {
            Outcome::Added(_) => self.added += 1,
            Outcome::Replaced { .. } => self.replaced += 1,
            Outcome::Removed(_) => self.removed += 1,
            Outcome::Unsupported => self.unsupported += 1,
            Outcome::Known(_) | Outcome::Outdated(_) | Outcome::Refused => {}
        }
    }

    pub(crate) fn add(&mut self, other: Self) {
        self.added += other.added;
        self.replaced += other.replaced;
        self.removed += other.removed;
        self.withdrawn += other.withdrawn;
        self.unsupported += other.unsupported;
        self.unplaced += other.unplaced;
    }
}

impl Edit {
    pub fn new(action: Action, witness: Witness) -> Self {
        Self { id: FactId::random(), action, witness, unplaced: false, reason: None }
    }

    pub fn because(self, reason: Reason) -> Self {
        Self { reason: Some(reason), ..self }
    }
}

impl Entity {
    pub fn apply(&mut self, edit: &Edit) -> Result<Outcome, Stale> {
        let current = |id| self.ledger.get(id).filter(|fact| fact.is_current()).cloned().ok_or(Stale);
        Ok(match &edit.action {
            Action::Add { text, place } => self.add(edit, text, place),
            Action::Replace { target, text } => self.replace(edit, &current(target)?, text),
            Action::Delete { target } => self.delete(edit, &current(target)?),
            Action::Reject { text }
                if self.ledger.facts().iter().any(|fact| makes_rejection_moot(edit, text, fact)) =>
            {
                Outcome::Refused
            }
            Action::Reject { text } => {
                self.ledger.record(&edit.id, Happening::Reject { text: text.clone() }, &edit.witness);
                Outcome::Unsupported
            }
        })
    }

    fn add(&mut self, edit: &Edit, text: &str, place: &Place) -> Outcome {
        if let Some(known) = self.already_known(edit, text) {
            return self.confirm(edit, &known);
        }
        // A status or a task has one line, so news of it replaces that line.
        let is_status = matches!(place, Place::Section(section) if section == STATUS_SECTION);
        let rival = if is_status { self.status_fact() } else { self.same_task(edit, text) };
        match rival.cloned() {
            Some(rival) => self.replace(edit, &rival, text),
            None if is_status && !edit.witness.source.is_vouched() => self.insert(edit, text, &Place::End),
            None => self.insert(edit, text, place),
        }
    }

    fn replace(&mut self, edit: &Edit, old: &Fact, text: &str) -> Outcome {
        let key = fact_key(text);
        if key == old.key {
            return self.confirm(edit, old);
        }
        let overruled = is_overruled(edit, old);
        if overruled || is_late(edit, old) {
            return match self.already_known(edit, text) {
                Some(known) => self.confirm(edit, &known),
                None if overruled => self.insert(edit, text, &Place::End),
                None => self.record_in_the_past(edit, old, text),
            };
        }
        let twin = self.ledger.with_key(&key).filter(|fact| fact.is_current()).last().cloned();
        let status = status_of(text).filter(|_| edit.witness.source.is_vouched());
        let new = twin.as_ref().map_or(&edit.id, |twin| &twin.id).clone();
        match (&twin, old.section == STATUS_SECTION) {
            (Some(twin), _) => {
                self.take_out(old);
                self.confirm(edit, twin);
            }
            (None, true) => {
                self.file.set_status(status);
                let place = status.map_or(Place::End, |_| Place::Section(STATUS_SECTION.to_owned()));
                self.insert(edit, text, &place);
            }
            (None, false) => {
                self.file.body.replace(&old.id, new.clone(), text, edit.witness.source);
                self.assert(edit, text, &old.section);
            }
        }
        self.ledger.record(
            &old.id,
            Happening::Replace { by: new.clone(), reason: edit.reason },
            &edit.witness,
        );
        Outcome::Replaced { old: old.id.clone(), new }
    }

    fn delete(&mut self, edit: &Edit, old: &Fact) -> Outcome {
        if is_overruled(edit, old) || is_late(edit, old) {
            return Outcome::Refused;
        }
        self.take_out(old);
        self.ledger.record(&old.id, Happening::Retract { reason: edit.reason }, &edit.witness);
        Outcome::Removed(old.id.clone())
    }

    /// The same fact, if it is current, or if saying it again must not bring it back.
    fn already_known(&self, edit: &Edit, text: &str) -> Option<Fact> {
        let key = fact_key(text);
        let same = || self.ledger.with_key(&key).filter(|fact| !fact.rejected);
        let stays_past = |fact: &&Fact| edit.witness.source.is_hearsay() || ended_later(edit, fact);
        same().find(|fact| fact.is_current()).or_else(|| same().find(stays_past)).cloned()
    }

    fn same_task(&self, edit: &Edit, text: &str) -> Option<&Fact> {
        // One operation that lists a title twice with one status means two tasks.
        let is_sibling = |fact: &&Fact| {
            fact.witness(None).op == edit.witness.op
                && Task::parse(&fact.text).status == Task::parse(text).status
        };
        let lines = || self.ledger.lines_of_task(text).filter(|fact| !is_sibling(fact));
        lines().find(|fact| fact.is_current()).or_else(|| lines().find(|fact| ended_later(edit, fact)))
    }

    fn confirm(&mut self, edit: &Edit, fact: &Fact) -> Outcome {
        let witness = &edit.witness;
        let vouches = |other: &Witness| other.source.is_vouched();
        let repeats = |other: &Witness| {
            vouches(other) && other.session == witness.session && other.date == witness.date
        };
        if vouches(witness) && !fact.witnesses().any(repeats) {
            if !vouches(fact.witness(None)) {
                self.file.body.replace(&fact.id, fact.id.clone(), &fact.text, witness.source);
            }
            self.ledger.record(&fact.id, Happening::Confirm, witness);
            self.show_doubt(&fact.id);
        }
        Outcome::Known(fact.id.clone())
    }

    /// Fits a fact from an earlier-dated session between the values that came before and after it.
    fn record_in_the_past(&mut self, edit: &Edit, newer: &Fact, text: &str) -> Outcome {
        let date = edit.witness.date;
        let (last, versions) = (self.ledger.latest(newer, None), self.ledger.versions(newer));
        let values = || versions.iter();
        let previous = values()
            .filter(|fact| fact.end.is_some() && fact.since() <= date)
            .max_by_key(|fact| fact.since());
        let previous = previous.map(|fact| fact.id.clone());
        let said =
            values().flat_map(|fact| fact.witnesses().filter(|w| w.is_firm()).map(|w| (w.date, &fact.id)));
        let (ending, ended) = match said.filter(|(said, _)| *said > date).min() {
            Some((said, next)) => (Happening::Replace { by: next.clone(), reason: None }, said),
            None => (
                Happening::Retract { reason: last.reason() },
                last.end.as_ref().or(newer.end.as_ref()).and_then(|end| end.date),
            ),
        };
        self.assert(edit, text, &newer.section);
        self.ledger.record(
            &edit.id,
            ending,
            &Witness { date: ended, quotes: Vec::new(), ..edit.witness.clone() },
        );
        if let Some(previous) = previous {
            self.ledger.record(
                &previous,
                Happening::Replace { by: edit.id.clone(), reason: None },
                &edit.witness,
            );
        }
        Outcome::Outdated(edit.id.clone())
    }

    fn insert(&mut self, edit: &Edit, text: &str, place: &Place) -> Outcome {
        let section = match place {
            Place::Section(section) if section == STATUS_SECTION => {
                self.file.set_status(status_of(text));
                section.clone()
            }
            _ => self.file.body.insert(place, edit.id.clone(), text, edit.witness.source).to_owned(),
        };
        self.exists = true;
        self.assert(edit, text, &section);
        Outcome::Added(edit.id.clone())
    }

    fn assert(&mut self, edit: &Edit, text: &str, section: &str) {
        let assert =
            Happening::Assert { text: text.to_owned(), section: section.to_owned(), unplaced: edit.unplaced };
        self.ledger.record(&edit.id, assert, &edit.witness);
    }

    pub(super) fn take_out(&mut self, fact: &Fact) {
        if fact.section == STATUS_SECTION {
            self.file.set_status(None);
        } else {
            self.file.body.remove(&fact.id);
        }
    }
}

/// The value in `status: value`.
pub fn status_of(text: &str) -> Option<&str> {
    let (key, value) = text.split_once(':')?;
    (key.eq_ignore_ascii_case("status") && !value.trim().is_empty()).then(|| value.trim())
}

/// Hearsay never displaces what a person said.
fn is_overruled(edit: &Edit, fact: &Fact) -> bool {
    edit.witness.source.is_hearsay() && !Source::is_hearsay(fact.witness(None).source)
}

/// Whether the fact is this proposal, and is current or was already rejected by this operation.
fn makes_rejection_moot(edit: &Edit, text: &str, fact: &Fact) -> bool {
    fact.text == text && (fact.is_current() || (fact.rejected && fact.witness(None).op == edit.witness.op))
}

fn is_late(edit: &Edit, fact: &Fact) -> bool {
    fact.settled() > edit.witness.date || ended_later(edit, fact)
}

fn ended_later(edit: &Edit, fact: &Fact) -> bool {
    fact.end.as_ref().is_some_and(|end| end.is_after(edit.witness.date))
}
