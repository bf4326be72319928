//! Distilling the sessions that were left pending, and keeping why one failed.

use std::sync::Arc;

use super::retries::Outlook;
use super::{Report, Writer};
use crate::base::dates::is_too_far_ahead;
use crate::base::error::{Error, Result};
use crate::base::ids::{SessionId, UserId};
use crate::document::session::{Failure, Session, Strikes};
use crate::model::{Blame, Fault, Metered};
use crate::state::{IndexedSession, Staging, View};
use crate::store::Operation;

/// Reprocessing stops after this many failures in a row, since the model is then probably down.
const FAILURES_IN_A_ROW: usize = 3;
/// Few, so that the user's next request does not wait behind their whole past.
const SESSIONS_IN_A_TURN: usize = 4;

/// One try at a session.
pub struct Attempt {
    pub staging: Staging,
    /// The caller wanted its edits staged, now or when it failed.
    pub stages: bool,
    /// With nobody asking. A session that is asked for starts afresh, with no strikes.
    pub is_retry: bool,
}

impl Attempt {
    pub fn asked(staging: Staging) -> Self {
        Self { stages: matches!(staging, Staging::Stage), staging, is_retry: false }
    }

    /// The server commits nothing that the user has staged, or wanted staged.
    fn by_server(view: &View, session: &Session) -> Self {
        let stages = view.failure(&session.record).is_some_and(|failure| failure.stages);
        let has_staged = view.git_state.as_ref().is_some_and(|state| state.staged().next().is_some());
        let staging = if stages || has_staged { Staging::Stage } else { Staging::AsNeeded };
        Self { staging, stages, is_retry: true }
    }
}

/// A failed attempt at a session.
pub struct Setback {
    pub error: Error,
    /// If the failure was the session's own, so that others would have succeeded.
    pub strike: Option<Strikes>,
}

impl From<Error> for Setback {
    fn from(error: Error) -> Self {
        Self { error, strike: None }
    }
}

impl Writer {
    /// Distils every pending session, oldest first. One that fails does not hold back the others.
    ///
    /// The operator's request leaves alone what the user has staged or discarded.
    pub async fn reprocess(&self, user: &UserId, by_operator: bool) -> Result<Vec<Report>> {
        let view = self.catalog.view(user).await?;
        let mut pending = self.pending(&view);
        pending.retain(|session| !(by_operator && session.record.was_discarded()));
        let mut reports = Vec::new();
        let mut failures = Vec::new();
        let mut in_a_row = 0;
        for session in &pending {
            let id = session.id();
            let attempt = match by_operator {
                true => Attempt {
                    is_retry: false,
                    ..Attempt::by_server(&*self.catalog.view(user).await?, session)
                },
                false => Attempt::asked(Staging::AsNeeded),
            };
            match self.attempt(user, id, &attempt).await {
                Ok(report) => {
                    in_a_row = 0;
                    reports.push(report);
                }
                Err(Setback { error: Error::Model(why), strike }) => {
                    in_a_row += usize::from(strike.is_none());
                    failures.push(format!("session {id}: {why}"));
                }
                Err(setback) => return Err(setback.error),
            }
            if in_a_row == FAILURES_IN_A_ROW {
                break;
            }
        }
        if failures.is_empty() {
            return Ok(reports);
        }
        let (done, all) = (reports.len(), pending.len());
        Err(Error::Model(format!("{done} of {all} sessions were distilled; {}", failures.join("; "))))
    }

    /// Distils the oldest few sessions that are due, up to the first that fails.
    pub async fn catch_up(&self, user: &UserId) -> Result<Vec<Report>> {
        let (view, now) = (self.catalog.view(user).await?, self.catalog.now());
        let mut due = self.pending(&view);
        due.retain(
            |session| matches!(self.retries.outlook(&view, session), Outlook::DueAt(time) if time <= now),
        );
        let mut reports = Vec::new();
        for session in due.into_iter().take(SESSIONS_IN_A_TURN) {
            reports.push(self.retry(user, session).await.map_err(|setback| setback.error)?);
        }
        Ok(reports)
    }

    /// Distils the sessions before this one that an outage has left. If it still lasts, this one fails with them.
    pub(super) async fn clear_the_way(&self, user: &UserId, id: &SessionId, attempt: &Attempt) -> Result<()> {
        let view = self.catalog.view(user).await?;
        let pending = self.pending(&view);
        let earlier = &pending[..pending.iter().position(|session| session.id() == id).unwrap_or_default()];
        for session in earlier.iter().filter(|session| self.retries.keeps_its_place(&view, session)) {
            let outcome = self.retry(user, session).await;
            if let Err(Setback { error: error @ Error::Model(_), strike: None }) = outcome {
                // The provider's words may repeat the other session's, and would outlast its erasure here.
                let note =
                    self.models.outage().map(|outage| format!(" ({})", outage.cause)).unwrap_or_default();
                let note = format!("the model failed on an earlier session{note}, which this one waits for");
                self.note_failure(user, id, note, None, attempt).await;
                return Err(error);
            }
        }
        Ok(())
    }

    async fn retry(&self, user: &UserId, session: &Session) -> Result<Report, Setback> {
        let attempt = Attempt::by_server(&*self.catalog.view(user).await?, session);
        let is_due_again =
            |strikes: &Strikes| strikes.retry_at.is_some_and(|time| time <= self.catalog.now());
        match self.attempt(user, session.id(), &attempt).await {
            Err(Setback { strike: Some(strikes), .. }) if is_due_again(&strikes) => {
                self.attempt(user, session.id(), &attempt).await
            }
            outcome => outcome,
        }
    }

    /// Finds whose fault the error was, and keeps it with the session.
    pub(super) async fn set_back(
        &self,
        model: Option<&Metered>,
        view: &View,
        session: &IndexedSession,
        attempt: &Attempt,
        error: Error,
    ) -> Setback {
        let fault = model.and_then(Metered::fault).filter(|_| matches!(error, Error::Model(_)));
        let strike = self.retries.strike(view, session, self.catalog.now());
        let strike = match (fault.map(|fault| fault.blame), model) {
            (Some(Blame::Request), _) => Some(Strikes { retry_at: None, ..strike }),
            _ if !attempt.is_retry => None,
            (Some(Blame::Provider), _) => None,
            (Some(Blame::Unclear), Some(model)) => model.probe().await.then_some(strike),
            _ => Some(strike),
        };
        // A long outage must not add a commit for each try.
        let is_same = |(failure, fault): (&Failure, Fault)| failure.error.ends_with(fault.cure);
        if strike.is_some()
            || !attempt.is_retry
            || !view.failure(&session.record).zip(fault).is_some_and(is_same)
        {
            let earlier = self.retries.strikes(view, session).filter(|_| attempt.is_retry).cloned();
            self.note_failure(
                &view.user,
                session.id(),
                error.to_string(),
                strike.clone().or(earlier),
                attempt,
            )
            .await;
        }
        Setback { error, strike }
    }

    async fn note_failure(
        &self,
        user: &UserId,
        id: &SessionId,
        error: String,
        strikes: Option<Strikes>,
        attempt: &Attempt,
    ) {
        let (id, stages) = (id.clone(), attempt.stages);
        let noted = self.catalog.write(user, move |draft| {
            let mut record = draft.session(&id)?.record.clone();
            let after_line = draft.distilled_lines(&id);
            record.failure =
                Some(Failure { after_line, error: error.clone(), strikes: strikes.clone(), stages });
            record.discarded_at = None;
            draft.describe(Operation::Failure, format!("Could not distil {id}"));
            draft.belongs_to(&record);
            draft.put_record(&record);
            Ok(())
        });
        if let Err(cause) = noted.await {
            tracing::warn!(%user, %cause, "a session's failure could not be recorded");
        }
    }

    /// Oldest first.
    fn pending<'a>(&self, view: &'a View) -> Vec<&'a Arc<IndexedSession>> {
        let mut pending: Vec<_> = view.pending_sessions().collect();
        let today = self.catalog.today(view);
        // A session with a date far ahead must not have the last word.
        pending.sort_by_cached_key(|session| {
            let record = &session.record;
            (!record.is_baseline(), !is_too_far_ahead(record.date, today), record.date, record.place_in_day())
        });
        pending
    }
}
