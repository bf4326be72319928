//! Sessions that two histories of one user have both written under one id.
//!
//! Git cannot merge these, since facts point at a transcript's line numbers. So their copy keeps the id and its lines,
//! and our turns either follow them or become a session of their own.

use std::sync::Arc;

use super::appending::Appended;
use crate::base::error::Result;
use crate::base::ids::{SessionId, digest};
use crate::document::entity::Entity;
use crate::document::ledger::Provenance;
use crate::document::session::{Outcome, Session};
use crate::state::{Draft, View, json_file};
use crate::store::Branch;

pub struct Clashes<'a> {
    ours: &'a View,
    theirs: &'a View,
    have_common_start: bool,
    clashes: Vec<Clash<'a>>,
}

struct Clash<'a> {
    ours: &'a Session,
    theirs: &'a Session,
    remedy: Remedy,
}

enum Remedy {
    Rename(SessionId),
    Append(Box<Appended>),
}

impl<'a> Clashes<'a> {
    /// The three views must have been made from one another, so that they share the sessions that are unchanged.
    pub fn find(common: Option<&View>, ours: &'a View, theirs: &'a View) -> Result<Self> {
        let mut clashes = Vec::new();
        for (id, our_copy) in ours.sessions.iter() {
            let Some(their_copy) = theirs.sessions.get(id) else { continue };
            let before = common.and_then(|common| common.sessions.get(id));
            if before.is_some_and(|before| Arc::ptr_eq(before, our_copy) || Arc::ptr_eq(before, their_copy)) {
                continue;
            }
            let appended = Appended::new(their_copy, our_copy);
            let records = [&our_copy.record, &their_copy.record];
            // A thread numbers its sessions, so two that began apart share nothing but the number.
            let began_apart = before.is_none() && records.iter().any(|record| record.thread.is_some());
            let is_withdrawn = records.iter().any(|record| record.withdrawn.is_some());
            let adds_turns = appended.session.transcript != their_copy.transcript;
            let remedy = if adds_turns && (began_apart || is_withdrawn) {
                Remedy::Rename(free_id(id, ours, theirs)?)
            } else {
                Remedy::Append(Box::new(appended))
            };
            clashes.push(Clash { ours: our_copy, theirs: their_copy, remedy });
        }
        Ok(Self { ours, theirs, have_common_start: common.is_some(), clashes })
    }

    pub fn is_empty(&self) -> bool {
        self.clashes.is_empty()
    }

    /// Changes our side before the merge, so that it has their files under each id that clashes.
    pub fn make_way(&self, branch: &Branch, draft: &mut Draft) -> Result<()> {
        // Sessions of a memory that was begun again came after all of the earlier one's.
        let arrivals_before = if self.have_common_start { 0 } else { self.theirs.next_arrival() };
        if arrivals_before > 0 {
            for session in self.ours.sessions.values() {
                let mut record = session.record.clone();
                record.arrival += arrivals_before;
                draft.put_record(&record);
            }
        }
        for Clash { ours, theirs, remedy } in &self.clashes {
            draft.put_file(ours.record.transcript_path(), None);
            for path in [theirs.record.path(), theirs.record.transcript_path(), Outcome::path(theirs.id())] {
                let text = self.theirs.read(branch, &path)?;
                draft.put_file(path, text.map(String::into_bytes));
            }
            let Remedy::Rename(id) = remedy else { continue };
            let mut renamed = Session::clone(ours);
            renamed.record.session_id = id.clone();
            renamed.record.arrival += arrivals_before;
            draft.put_session(&renamed);
            if let Some(outcome) = self.ours.outcomes.get(ours.id()) {
                put_outcome(draft, &Outcome { session_id: id.clone(), ..Outcome::clone(outcome) });
            }
        }
        self.repoint_ledgers(draft);
        self.repoint_timeline(draft);
        Ok(())
    }

    /// Adds our turns to their sessions, after the merge.
    pub fn append(&self, draft: &mut Draft) {
        for clash in &self.clashes {
            let Remedy::Append(appended) = &clash.remedy else { continue };
            let joined = &appended.session;
            if joined.record.is_forgotten() {
                continue;
            }
            draft.put_session(joined);
            let Some(ours) = self.ours.outcomes.get(joined.id()) else { continue };
            let theirs = self.theirs.outcomes.get(joined.id());
            let mut outcome = Outcome::clone(theirs.unwrap_or(ours));
            let new_operations: Vec<String> =
                ours.operations.iter().filter(|op| !outcome.operations.contains(op)).cloned().collect();
            outcome.operations.extend(new_operations);
            outcome.lines = self.theirs.distilled_lines(joined.id());
            // Lines count as distilled only up to the first that is not.
            if outcome.lines >= clash.theirs.record.line_count()
                && ours.lines >= clash.ours.record.line_count()
            {
                outcome.lines = joined.record.line_count();
            }
            put_outcome(draft, &outcome);
        }
    }

    fn repoint_ledgers(&self, draft: &mut Draft) {
        if self.is_empty() {
            return;
        }
        for entity in self.ours.entities.values() {
            let ledger = entity.saved_ledger();
            let events = ledger.mapped(|mut event| {
                self.repoint(&mut event.provenance);
                Some(event)
            });
            if events != ledger.text() {
                draft.put_file(Entity::ledger_path(&entity.path), Some(events.into()));
            }
        }
    }

    fn repoint(&self, provenance: &mut Provenance) {
        let clash = self.clashes.iter().find(|clash| provenance.session.as_ref() == Some(clash.ours.id()));
        match clash.map(|clash| &clash.remedy) {
            Some(Remedy::Rename(id)) => provenance.session = Some(id.clone()),
            Some(Remedy::Append(appended)) => {
                for quote in &mut provenance.quotes {
                    quote.lines = quote.lines.map(|lines| lines.map(|line| appended.place_of(line)));
                }
            }
            None => {}
        }
    }

    fn repoint_timeline(&self, draft: &mut Draft) {
        for (path, month) in &self.ours.timeline {
            let mut text = month.text.clone();
            for clash in &self.clashes {
                if let Remedy::Rename(id) = &clash.remedy {
                    text =
                        text.replace(&format!("(Session: {})", clash.ours.id()), &format!("(Session: {id})"));
                }
            }
            if text != month.text {
                draft.put_file(path.clone(), Some(text.into()));
            }
        }
    }
}

fn put_outcome(draft: &mut Draft, outcome: &Outcome) {
    draft.put_file(Outcome::path(&outcome.session_id), Some(json_file(outcome).into()));
}

fn free_id(taken: &SessionId, ours: &View, theirs: &View) -> Result<SessionId> {
    let stem = if taken.as_str().len() > 180 { digest(taken.as_str()) } else { taken.to_string() };
    let mut number = 2;
    loop {
        let id = SessionId::new(format!("{stem}.{number}"))?;
        if !ours.sessions.contains_key(&id) && !theirs.sessions.contains_key(&id) {
            return Ok(id);
        }
        number += 1;
    }
}
