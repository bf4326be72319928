//! What an edit does to an entity: the rules that keep the Markdown current and the ledger complete.

use serde::{Deserialize, Serialize};

use super::body::Place;
use super::entity::{Entity, STATUS_SECTION};
use super::ledger::{EventKind, FORMER_NAME_SECTION, Fact, Provenance, Reason, TOPIC_SECTION, fact_key};
use super::tasks::Task;
use crate::base::ids::FactId;

/// One change to one fact. It is plain data, so that it can be applied again to a newer state.
#[derive(Clone, Debug)]
pub struct Edit {
    /// The id of the fact that it makes, if it makes one.
    pub id: FactId,
    pub action: Action,
    pub provenance: Provenance,
    /// It was meant to change a line that could not be found.
    pub unplaced: bool,
    /// Why the fact that it replaces or deletes is no longer current, if that is known.
    pub reason: Option<Reason>,
    /// Its quote does not bear it out, and the model insisted. Like hearsay, it displaces nothing that a person said.
    pub is_contested: bool,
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
    /// Withdraws a fact, whether it is current or past.
    Withdraw {
        target: FactId,
    },
    /// Withdraws the talk that names a topic.
    WithdrawTopic {
        text: String,
    },
    /// Records a name that the entity no longer goes by.
    RetireName {
        text: String,
    },
    /// Keeps an unsupported proposal on record and out of the Markdown.
    Reject {
        text: String,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum EditOutcome {
    Added(FactId),
    Replaced {
        old: FactId,
        new: FactId,
    },
    Removed(FactId),
    /// The fact was there, or had been.
    Known(FactId),
    /// A session that was said later had settled the matter; this went straight into the past.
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
    pub(crate) fn count(&mut self, outcome: &EditOutcome) {
        match outcome {
            EditOutcome::Added(_) => self.added += 1,
            EditOutcome::Replaced { .. } => self.replaced += 1,
            EditOutcome::Removed(_) => self.removed += 1,
            EditOutcome::Unsupported => self.unsupported += 1,
            EditOutcome::Known(_) | EditOutcome::Outdated(_) | EditOutcome::Refused => {}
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
    pub fn new(action: Action, provenance: Provenance) -> Self {
        Self { id: FactId::random(), action, provenance, unplaced: false, reason: None, is_contested: false }
    }

    pub fn because(self, reason: Reason) -> Self {
        Self { reason: Some(reason), ..self }
    }

    /// The fact that it is meant to withdraw.
    pub fn withdraws(&self) -> Option<&FactId> {
        match &self.action {
            Action::Withdraw { target } => Some(target),
            Action::WithdrawTopic { .. } => Some(&self.id),
            Action::Replace { target, .. } | Action::Delete { target } => {
                Some(target).filter(|_| self.reason == Some(Reason::Withdrawn))
            }
            Action::Add { .. } | Action::RetireName { .. } | Action::Reject { .. } => None,
        }
    }
}

impl Entity {
    pub fn apply(&mut self, edit: &Edit) -> Result<EditOutcome, Stale> {
        let current = |id| self.ledger.get(id).filter(|fact| fact.is_current()).cloned().ok_or(Stale);
        Ok(match &edit.action {
            Action::Add { text, place } => self.add(edit, text, place),
            Action::Replace { target, text } => self.replace(edit, &current(target)?, text),
            Action::Delete { target } => self.delete(edit, &current(target)?),
            Action::Withdraw { target } => {
                self.withdraw(edit, &self.ledger.get(target).ok_or(Stale)?.clone())
            }
            Action::WithdrawTopic { text } => self.note(edit, text, TOPIC_SECTION, Reason::Withdrawn),
            Action::RetireName { text } => self.note(edit, text, FORMER_NAME_SECTION, Reason::Reworded),
            Action::Reject { text }
                if self.ledger.facts().iter().any(|fact| makes_rejection_moot(edit, text, fact)) =>
            {
                EditOutcome::Refused
            }
            Action::Reject { text } => {
                self.ledger.record(&edit.id, EventKind::Reject { text: text.clone() }, &edit.provenance);
                EditOutcome::Unsupported
            }
        })
    }

    fn add(&mut self, edit: &Edit, text: &str, place: &Place) -> EditOutcome {
        if let Some(known) = self.already_known(edit, text) {
            return self.confirm(edit, &known);
        }
        // A status or a task has one line, so news of it replaces that line.
        let is_status = matches!(place, Place::Section(section) if section == STATUS_SECTION);
        let rival = if is_status { self.status_fact() } else { self.same_task(edit, text) };
        match rival.cloned() {
            Some(rival) => self.replace(edit, &rival, text),
            None if is_status && !edit.provenance.source.is_vouched() => self.insert(edit, text, &Place::End),
            None => self.insert(edit, text, place),
        }
    }

    fn replace(&mut self, edit: &Edit, old: &Fact, text: &str) -> EditOutcome {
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
        let status = status_of(text).filter(|_| edit.provenance.source.is_vouched());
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
                self.file.body.replace(&old.id, new.clone(), text, edit.provenance.source);
                self.assert(edit, text, &old.section);
            }
        }
        self.ledger.record(
            &old.id,
            EventKind::Replace { by: new.clone(), reason: edit.reason },
            &edit.provenance,
        );
        EditOutcome::Replaced { old: old.id.clone(), new }
    }

    fn delete(&mut self, edit: &Edit, old: &Fact) -> EditOutcome {
        if is_overruled(edit, old) || is_late(edit, old) {
            return EditOutcome::Refused;
        }
        self.take_out(old);
        self.ledger.record(&old.id, EventKind::Retract { reason: edit.reason }, &edit.provenance);
        EditOutcome::Removed(old.id.clone())
    }

    fn withdraw(&mut self, edit: &Edit, fact: &Fact) -> EditOutcome {
        if fact.is_current() {
            return self.delete(&edit.clone().because(Reason::Withdrawn), fact);
        }
        if fact.is_settled_after(&edit.provenance) {
            return EditOutcome::Refused;
        }
        self.ledger.record(
            &fact.id,
            EventKind::Retract { reason: Some(Reason::Withdrawn) },
            &edit.provenance,
        );
        EditOutcome::Known(fact.id.clone())
    }

    /// Keeps words as a fact that ended at once, so that undo and erasure reach them as they do any other.
    fn note(&mut self, edit: &Edit, text: &str, section: &str, reason: Reason) -> EditOutcome {
        let is_this = |fact: &Fact| fact.section == section && fact.provenance(None).op == edit.provenance.op;
        if self.ledger.with_key(&fact_key(text)).any(is_this) {
            return EditOutcome::Refused;
        }
        self.assert(edit, text, section);
        self.ledger.record(&edit.id, EventKind::Retract { reason: Some(reason) }, &edit.provenance);
        EditOutcome::Known(edit.id.clone())
    }

    /// The same fact, if it is current, or if saying it again must not bring it back.
    fn already_known(&self, edit: &Edit, text: &str) -> Option<Fact> {
        let key = fact_key(text);
        let same = || self.ledger.with_key(&key).filter(|fact| !fact.rejected);
        let is_weak = edit.provenance.source.is_hearsay() || edit.is_contested;
        // A fact that moves in is current, though it may have moved out of here before.
        let moves_in = edit.reason == Some(Reason::Reworded) && matches!(edit.action, Action::Add { .. });
        let stays_past = |fact: &&Fact| !moves_in && (is_weak || ended_later(edit, fact));
        same().find(|fact| fact.is_current()).or_else(|| same().find(stays_past)).cloned()
    }

    fn same_task(&self, edit: &Edit, text: &str) -> Option<&Fact> {
        // One operation that lists a title twice with one status means two tasks.
        let is_sibling = |fact: &&Fact| {
            fact.provenance(None).op == edit.provenance.op
                && Task::parse(&fact.text).status == Task::parse(text).status
        };
        let lines = || self.ledger.lines_of_task(text).filter(|fact| !is_sibling(fact));
        lines().find(|fact| fact.is_current()).or_else(|| lines().find(|fact| ended_later(edit, fact)))
    }

    fn confirm(&mut self, edit: &Edit, fact: &Fact) -> EditOutcome {
        let provenance = &edit.provenance;
        let vouches = |other: &Provenance| other.source.is_vouched();
        let repeats = |other: &Provenance| {
            vouches(other) && other.session == provenance.session && other.date == provenance.date
        };
        let expiry = fact.expiry_under(&provenance.metadata);
        // Another agent's filter finds the fact only by that agent's own telling.
        let has_new_terms = fact.own_tellings().all(|other| other.metadata != provenance.metadata)
            || (provenance.expires_at.is_some() && provenance.expires_at != expiry)
            || expiry.is_some_and(|expiry| {
                provenance.expires_at.is_none() && provenance.time.best_known() >= Some(expiry)
            });
        if has_new_terms || (vouches(provenance) && !fact.provenances().any(repeats)) {
            if vouches(provenance) && !vouches(fact.provenance(None)) {
                self.file.body.replace(&fact.id, fact.id.clone(), &fact.text, provenance.source);
            }
            self.ledger.record(&fact.id, EventKind::Confirm, provenance);
            self.show_doubt(&fact.id);
        }
        EditOutcome::Known(fact.id.clone())
    }

    /// Fits a fact that was said earlier between the values that came before and after it.
    fn record_in_the_past(&mut self, edit: &Edit, newer: &Fact, text: &str) -> EditOutcome {
        let said = &edit.provenance;
        let (last, versions) = (self.ledger.latest(newer, None), self.ledger.versions(newer));
        let values = || versions.iter();
        let previous = values()
            .filter(|fact| fact.end.is_some() && fact.provenances().any(|own| !own.is_after(said)))
            .max_by_key(|fact| fact.since());
        let previous = previous.map(|fact| fact.id.clone());
        let tellings = values().flat_map(|fact| fact.provenances().map(|told| (told, &fact.id)));
        let later = tellings.filter(|(told, _)| told.is_firm() && told.is_after(said));
        let (ending, date, time) =
            match later.min_by_key(|(told, id)| (told.date, told.time.best_known(), *id)) {
                Some((told, next)) => {
                    (EventKind::Replace { by: next.clone(), reason: None }, told.date, told.time)
                }
                None => {
                    let end = last.end.as_ref().or(newer.end.as_ref());
                    let time = end.map(|end| end.cause.time).unwrap_or_default();
                    (EventKind::Retract { reason: last.reason() }, end.and_then(|end| end.date), time)
                }
            };
        self.assert(edit, text, &newer.section);
        self.ledger.record(
            &edit.id,
            ending,
            &Provenance { date, time, quotes: Vec::new(), ..edit.provenance.clone() },
        );
        if let Some(previous) = previous {
            self.ledger.record(
                &previous,
                EventKind::Replace { by: edit.id.clone(), reason: None },
                &edit.provenance,
            );
        }
        EditOutcome::Outdated(edit.id.clone())
    }

    fn insert(&mut self, edit: &Edit, text: &str, place: &Place) -> EditOutcome {
        let section = match place {
            Place::Section(section) if section == STATUS_SECTION => {
                self.file.set_status(status_of(text));
                section.clone()
            }
            _ => self.file.body.insert(place, edit.id.clone(), text, edit.provenance.source).to_owned(),
        };
        self.exists = true;
        self.assert(edit, text, &section);
        EditOutcome::Added(edit.id.clone())
    }

    fn assert(&mut self, edit: &Edit, text: &str, section: &str) {
        let assert =
            EventKind::Assert { text: text.to_owned(), section: section.to_owned(), unplaced: edit.unplaced };
        self.ledger.record(&edit.id, assert, &edit.provenance);
    }

    pub fn take_out(&mut self, fact: &Fact) {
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

/// Neither hearsay nor a contested edit displaces what a person said.
fn is_overruled(edit: &Edit, fact: &Fact) -> bool {
    let source = fact.provenance(None).source;
    (edit.provenance.source.is_hearsay() && !source.is_hearsay())
        || (edit.is_contested && source.is_vouched())
}

/// Whether the fact is this proposal, and is current or was already rejected by this operation.
fn makes_rejection_moot(edit: &Edit, text: &str, fact: &Fact) -> bool {
    fact.text == text
        && (fact.is_current() || (fact.rejected && fact.provenance(None).op == edit.provenance.op))
}

fn is_late(edit: &Edit, fact: &Fact) -> bool {
    fact.is_settled_after(&edit.provenance) || ended_later(edit, fact)
}

fn ended_later(edit: &Edit, fact: &Fact) -> bool {
    fact.end.as_ref().is_some_and(|end| end.is_after(&edit.provenance))
}
