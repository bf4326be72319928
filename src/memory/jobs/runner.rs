//! What each kind of job does.

use std::sync::Arc;

use serde::Serialize;
use serde_json::json;

use super::{Job, JobResult};
use crate::agents::writer::{Report, Writer};
use crate::base::error::Result;
use crate::base::ids::{SessionId, UserId};
use crate::document::edit::Changes;
use crate::memory::sessions::{changes, not_onboarded};
use crate::memory::wiring::Services;
use crate::memory::{Committed, Consolidated, Repaired, Reprocessed};
use crate::model::Usage;
use crate::services::jobs::{Done, Intake, Later, Payload, QueueHold, Runner, Scrub};
use crate::state::{Draft, SessionState, Staging, Written};

impl Runner for Services {
    fn run(
        self: Arc<Self>,
        user: UserId,
        payload: Payload,
        is_resumed: bool,
        hold: QueueHold,
    ) -> Later<Done> {
        Box::pin(async move {
            let job = payload.work()?;
            let done = self.work(&user, job, payload.intake.unwrap_or_default(), is_resumed, &hold).await;
            // So that a crash after the reply cannot reset a daily limit.
            self.models.spending.flush().await;
            done
        })
    }

    fn runs_alone(&self, payload: &Payload) -> bool {
        matches!(payload.work(), Ok(Job::Delete { .. }))
    }

    fn is_secret(&self, payload: &Payload) -> bool {
        matches!(payload.work(), Ok(Job::Forget { .. }))
    }
}

impl Services {
    async fn work(
        &self,
        user: &UserId,
        job: Job,
        intake: Intake,
        is_resumed: bool,
        hold: &QueueHold,
    ) -> Result<Done> {
        let distil = async |session: &SessionId, staging: Staging| {
            self.writer.distil(user, session, staging).await.map(|report| with_intake(report, &intake))
        };
        Ok(match job.clone() {
            Job::Onboard { session } => {
                // The profile may be this job's own work.
                if !is_resumed {
                    not_onboarded(&*self.catalog.view(user).await?)?;
                }
                let report = distil(&session, Staging::AsNeeded).await?;
                done(&report, report.deferred.then_some(Job::ProcessAndCommit { session }))
            }
            Job::Process { session } => {
                let report = distil(&session, Staging::Stage).await?;
                done(&report, report.deferred.then_some(job))
            }
            Job::ProcessAndCommit { session } => {
                let report = distil(&session, Staging::PublishUpTo(session.clone())).await?;
                done(&report, report.deferred.then_some(job))
            }
            Job::Commit { session } => {
                let committed = commit(&self.writer, user, session.clone()).await?;
                let is_pending = committed.state == Some(SessionState::Pending);
                let view = self.catalog.view(user).await?;
                let failure = view.sessions.get(&session).and_then(|session| view.failure(&session.record));
                // By itself, it would only be staged.
                let waits_to_be_staged =
                    self.writer.retries.is_on && failure.is_some_and(|failure| failure.stages);
                let is_held_back = is_pending && (waits_to_be_staged || !self.models.spending.allows(user));
                done(&committed, is_held_back.then_some(Job::ProcessAndCommit { session }))
            }
            Job::Reprocess { by_operator } => {
                let result = summed(self.writer.reprocess(user, by_operator).await?);
                done(&result, result.sessions.iter().any(|report| report.deferred).then_some(job))
            }
            Job::CatchUp => done(&summed(self.writer.catch_up(user).await?), None),
            Job::Consolidate { session, consolidation } => {
                let session = match session {
                    Some(id) => Some(distil(&id, Staging::PublishUpTo(id.clone())).await?),
                    None => None,
                };
                let deferred = session.as_ref().is_some_and(|report| report.deferred).then_some(job);
                let consolidate = self.consolidator.run(user, consolidation).await?;
                done(&Consolidated { session, consolidate }, deferred)
            }
            Job::Repair { pair, repaired_id } => {
                let repaired = self.snapshots.repair(user, *pair, &repaired_id).await?;
                done(&Repaired { secrets_masked: intake.secrets_masked, ..repaired }, None)
            }
            Job::Reflect { reflection } => done(&self.reflector.reflect(user, reflection).await?, None),
            Job::Snapshot { id, spoken } => {
                done(&self.snapshots.take(user, id, spoken, &self.threads.settings).await?, None)
            }
            Job::Forget { forget } => {
                let (forgotten, scrub) = self.forget(user, forget, hold).await?;
                Done { scrub, ..done(&forgotten, None) }
            }
            Job::Delete { earlier } => {
                let erased = self.delete(user, is_resumed.then_some(earlier)).await?;
                Done { scrub: Some(Scrub::User), ..done(&erased, None) }
            }
        })
    }
}

/// With no model, or none needed, the transcript's commit is the only one that the request made.
fn with_intake(report: Report, intake: &Intake) -> Report {
    Report {
        commit: report.commit.or(intake.commit.clone()),
        secrets_masked: intake.secrets_masked,
        ..report
    }
}

/// `deferred` is what a daily token limit has left for later.
fn done(outcome: &(impl Serialize + JobResult), deferred: Option<Job>) -> Done {
    let mut result = json!(outcome);
    result["message"] = outcome.message().into();
    Done { result, deferred: deferred.map(Payload::from), scrub: None }
}

async fn commit(writer: &Writer, user: &UserId, session_id: SessionId) -> Result<Committed> {
    let staging = Staging::PublishUpTo(session_id.clone());
    let publish = move |draft: &mut Draft| {
        draft.staging = staging.clone();
        Ok(())
    };
    let Written { view, commit, .. } = writer.catalog.write_naming_commit(user, publish).await?;
    let state = view.sessions.get(&session_id).map(|session| view.state(&session.record));
    let changes = changes(&view, &session_id);
    Ok(Committed { session_id, state, commit, changes, usage: Usage::default() })
}

fn summed(sessions: Vec<Report>) -> Reprocessed {
    let mut changes = Changes::default();
    sessions.iter().for_each(|report| changes.add(report.changes));
    let usage = sessions.iter().map(|report| report.usage).sum();
    let pending = sessions.iter().any(|report| report.state == SessionState::Pending);
    let state = if pending { SessionState::Pending } else { SessionState::Distilled };
    let commit = sessions.iter().rev().find_map(|report| report.commit.clone());
    Reprocessed { sessions, state, commit, changes, usage }
}
