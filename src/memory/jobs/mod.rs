//! The kinds of job, and how one is submitted. A job that a release has stored must stay readable.

mod erasing;
mod messages;
mod runner;

use serde::{Deserialize, Serialize};

pub use self::messages::JobResult;
use super::{Memory, SnapshotPair};
use crate::agents::consolidator::Consolidation;
use crate::agents::eraser::Forget;
use crate::agents::reflection::Reflection;
use crate::base::error::Result;
use crate::base::ids::{SessionId, SnapshotId, UserId};
use crate::services::jobs::{Callback, Payload, Ticket};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Job {
    Onboard {
        session: SessionId,
    },
    Process {
        session: SessionId,
    },
    Commit {
        session: SessionId,
    },
    ProcessAndCommit {
        session: SessionId,
    },
    Reprocess {
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        by_operator: bool,
    },
    /// The server's own, for the oldest few pending sessions that are due.
    CatchUp,
    /// After distilling and committing the session, if there is one.
    Consolidate {
        session: Option<SessionId>,
        consolidation: Consolidation,
    },
    Repair {
        pair: Box<SnapshotPair>,
        repaired_id: SnapshotId,
    },
    Reflect {
        reflection: Reflection,
    },
    /// An automatic one, of the turns up to the user's `spoken`th message.
    Snapshot {
        id: SnapshotId,
        spoken: usize,
    },
    Forget {
        forget: Forget,
    },
    Delete {
        /// The user's tombstone when it was asked for.
        #[serde(default)]
        earlier: u64,
    },
}

impl From<Job> for Payload {
    fn from(job: Job) -> Self {
        Self::new(&job)
    }
}

/// Submits a job for one user. It has a method for each of [`Memory`]'s that gives a [`Ticket`].
pub struct Submitter<'a> {
    pub(super) memory: &'a Memory,
    pub(super) user: &'a UserId,
    /// Gets the job when it ends.
    pub(super) callback: Option<Callback>,
}

impl Memory {
    pub(crate) fn submitter<'a>(&'a self, user: &'a UserId, callback: Option<Callback>) -> Submitter<'a> {
        Submitter { memory: self, user, callback }
    }
}

impl Submitter<'_> {
    pub(super) async fn submit<T: 'static>(self, job: impl Into<Payload>) -> Result<Ticket<T>> {
        let jobs = &self.memory.jobs;
        jobs.submit(jobs.reserve(self.user)?, job.into(), self.callback).await
    }
}
