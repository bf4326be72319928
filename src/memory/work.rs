//! What each kind of job does.

use std::sync::Arc;

use serde::Serialize;
use serde_json::json;

use super::auto_snapshots::Taken;
use super::erasure::Erasing;
use super::sessions::{Committed, Reprocessed, changes, not_onboarded};
use super::snapshots::Snapshots;
use super::{BackupErasure, Consolidated, Erased, Forgotten, Repaired};
use crate::agents::consolidator::Consolidator;
use crate::agents::reflection::Reflected;
use crate::agents::writer::{Report, Writer};
use crate::base::error::{Error, Result};
use crate::base::ids::{SessionId, UserId};
use crate::config::ThreadSettings;
use crate::document::edit::Changes;
use crate::model::Usage;
use crate::services::jobs::{Done, Intake, Job, Scrub};
use crate::state::{Draft, SessionState, Staging, Written};

const PENDING: &str = "Archived and searchable, but pending until a model distils it";
const DEFERRED: &str =
    "Archived and searchable, but pending until tomorrow: the daily token limit is reached";

/// The result of a job.
pub trait Outcome {
    /// What it means, in words.
    fn message(&self) -> &'static str;
}

impl Outcome for Report {
    fn message(&self) -> &'static str {
        match self.state {
            SessionState::Pending if self.deferred => DEFERRED,
            SessionState::Pending => PENDING,
            SessionState::Staged => "Session processed and staged for commit",
            SessionState::Distilled => "Session processed and committed",
            SessionState::Undone => "Nothing was changed: this session was undone",
            SessionState::Forgotten => "Nothing was changed: this session was forgotten",
        }
    }
}

impl Outcome for Committed {
    fn message(&self) -> &'static str {
        if self.state == Some(SessionState::Pending) { PENDING } else { "Session committed" }
    }
}

impl Outcome for Reprocessed {
    fn message(&self) -> &'static str {
        self.sessions
            .iter()
            .find(|report| report.state == SessionState::Pending)
            .map_or("Job completed", Report::message)
    }
}

impl Outcome for Consolidated {
    fn message(&self) -> &'static str {
        match self.session.as_ref().filter(|report| report.state != SessionState::Distilled) {
            Some(report) => report.message(),
            None if self.consolidate.status == "ok" => "Job completed",
            None => "Job completed in part: the model failed to answer some questions",
        }
    }
}

impl Outcome for Repaired {
    fn message(&self) -> &'static str {
        completed(&self.warnings)
    }
}

impl Outcome for Reflected {
    fn message(&self) -> &'static str {
        completed(&self.warnings)
    }
}

impl Outcome for Taken {
    fn message(&self) -> &'static str {
        completed(&self.warnings)
    }
}

impl Outcome for Forgotten {
    fn message(&self) -> &'static str {
        match (&self.found.preview, self.found.matches) {
            (Some(_), _) => "Nothing was changed: this is what would go",
            (None, 0) if self.erased.backup != BackupErasure::Pending => "The memory holds nothing of it",
            _ => self.erased.message(),
        }
    }
}

impl Outcome for Erased {
    fn message(&self) -> &'static str {
        match self.backup {
            BackupErasure::Pending => "Erased here, but not yet from the backup; the server keeps trying",
            _ => "Erased",
        }
    }
}

fn completed(warnings: &[String]) -> &'static str {
    if warnings.is_empty() { "Job completed" } else { "Job completed, with warnings" }
}

/// Those who do the work.
#[derive(Clone)]
pub struct Staff {
    pub writer: Arc<Writer>,
    pub consolidator: Arc<Consolidator>,
    pub snapshots: Arc<Snapshots>,
    pub erasing: Erasing,
    pub threads: ThreadSettings,
}

pub async fn run(
    Staff { writer, consolidator, snapshots, erasing, threads }: Staff,
    user: UserId,
    job: Job,
    is_resumed: bool,
) -> Result<Done> {
    let intake = job.intake().cloned().unwrap_or_default();
    let job = job.without_intake().clone();
    let distilled = |report: Report, later: Job| {
        let deferred = report.deferred.then_some(later);
        done(&with_intake(report, &intake), deferred)
    };
    Ok(match job.clone() {
        Job::Onboard { session } => {
            // The profile may be this job's own work.
            if !is_resumed {
                not_onboarded(&*writer.catalog.view(&user).await?)?;
            }
            distilled(
                writer.distil(&user, &session, Staging::AsNeeded).await?,
                Job::ProcessAndCommit { session },
            )
        }
        Job::Process { session } => distilled(writer.distil(&user, &session, Staging::Stage).await?, job),
        Job::ProcessAndCommit { session } => {
            distilled(writer.distil(&user, &session, Staging::PublishUpTo(session.clone())).await?, job)
        }
        Job::Commit { session } => {
            let committed = commit(&writer, &user, session.clone()).await?;
            let is_held_back =
                committed.state == Some(SessionState::Pending) && !writer.models.spending.allows(&user);
            done(&committed, is_held_back.then_some(Job::ProcessAndCommit { session }))
        }
        Job::Consolidate { session: id, consolidation } => {
            let mut session = None;
            if let Some(id) = &id {
                let report = writer.distil(&user, id, Staging::PublishUpTo(id.clone())).await?;
                session = Some(with_intake(report, &intake));
            }
            let deferred = session.as_ref().is_some_and(|report| report.deferred).then_some(job);
            done(
                &Consolidated { session, consolidate: consolidator.run(&user, consolidation).await? },
                deferred,
            )
        }
        Job::Repair { pair, repaired_id } => {
            let repaired = snapshots.repair(&user, *pair, &repaired_id).await?;
            done(&Repaired { secrets_masked: intake.secrets_masked, ..repaired }, None)
        }
        Job::Reflect { reflection } => done(&snapshots.reflector.reflect(&user, reflection).await?, None),
        Job::Snapshot { id, spoken } => done(&snapshots.take(&user, id, spoken, &threads).await?, None),
        Job::Forget { forget } => {
            let (forgotten, survey) = erasing.forget(&user, forget).await?;
            let scrub = survey.map(|survey| Scrub::Words(Box::new(move |job| survey.is_in(job))));
            Done { scrub, ..done(&forgotten, None) }
        }
        Job::Delete { earlier } => {
            let erased = erasing.delete(&user, is_resumed.then_some(earlier)).await?;
            Done { scrub: Some(Scrub::User), ..done(&erased, None) }
        }
        Job::AfterIntake { .. } => return Err(Error::Internal("a job has two intakes".into())),
        Job::Erased => return Err(Error::Internal("a job that was erased cannot run".into())),
        Job::Reprocess => {
            let result = reprocess(&writer, &user).await?;
            done(&result, result.sessions.iter().any(|report| report.deferred).then_some(job))
        }
    })
}

/// With no model, or none needed, the transcript's commit is the only one that the request made.
fn with_intake(report: Report, intake: &Intake) -> Report {
    Report {
        commit: report.commit.or(intake.commit.clone()),
        secrets_masked: intake.secrets_masked,
        ..report
    }
}

fn done(outcome: &(impl Serialize + Outcome), deferred: Option<Job>) -> Done {
    let mut result = json!(outcome);
    result["message"] = outcome.message().into();
    Done { result, deferred, scrub: None }
}

async fn commit(writer: &Writer, user: &UserId, session_id: SessionId) -> Result<Committed> {
    let staging = Staging::PublishUpTo(session_id.clone());
    let publish = move |draft: &mut Draft| {
        draft.staging = staging.clone();
        Ok(())
    };
    let Written { view, commit, .. } = writer.catalog.write_naming_commit(user, publish).await?;
    let state = view.sessions.get(&session_id).map(|session| view.state(session));
    let changes = changes(&view, &session_id);
    Ok(Committed { session_id, state, commit, changes, usage: Usage::default() })
}

async fn reprocess(writer: &Writer, user: &UserId) -> Result<Reprocessed> {
    let sessions = writer.reprocess(user).await?;
    let mut changes = Changes::default();
    sessions.iter().for_each(|report| changes.add(report.changes));
    let usage = sessions.iter().map(|report| report.usage).sum();
    let pending = sessions.iter().any(|report| report.state == SessionState::Pending);
    let state = if pending { SessionState::Pending } else { SessionState::Distilled };
    let commit = sessions.iter().rev().find_map(|report| report.commit.clone());
    Ok(Reprocessed { sessions, state, commit, changes, usage })
}
