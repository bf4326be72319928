//! Asking to forget something or to delete a user, and the answers.

use serde::{Deserialize, Serialize};

use super::Memory;
use super::jobs::{Job, Submitter};
use crate::agents::eraser::{Forget, Found};
use crate::base::error::{Error, Result};
use crate::base::ids::{UserId, random_id};
use crate::base::threads::blocking;
use crate::services::jobs::Ticket;

/// The result of forgetting.
#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct Forgotten {
    /// What went, or would.
    #[serde(flatten)]
    pub found: Found,
    /// How far it has come outside this server.
    #[serde(flatten)]
    pub erased: Erased,
}

/// How far an erasure has come.
#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct Erased {
    /// Whether the backup's branch has followed.
    pub backup: BackupErasure,
    /// Why it has not, and what else had to go.
    pub warnings: Vec<String>,
}

/// What became of the backup's copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum BackupErasure {
    /// There is no backup.
    None,
    /// It was a dry run.
    Untouched,
    /// The user's branch holds the new history.
    Replaced,
    /// The user's branch is gone, or empty if the remote would not delete it.
    Deleted,
    /// It still holds what was erased. The server keeps trying, and takes none of it back in.
    Pending,
}

impl Memory {
    /// Queues a job that erases a text or a session from all of the user's history, and from every copy that this
    /// server keeps. It cannot be undone, and commit ids change.
    pub async fn forget(&self, user: &UserId, forget: Forget) -> Result<Ticket<Forgotten>> {
        self.submitter(user, None).forget(forget).await
    }

    /// Queues a job that erases the user: their history, worktree, backup branch, Redis keys, jobs and tokens.
    pub async fn delete_user(&self, user: &UserId) -> Result<Ticket<Erased>> {
        self.submitter(user, None).delete_user().await
    }
}

impl Submitter<'_> {
    pub async fn forget(self, mut forget: Forget) -> Result<Ticket<Forgotten>> {
        forget.check(&*self.memory.catalog.view(self.user).await?)?;
        forget.op = Some(random_id());
        self.submit(Job::Forget { forget }).await
    }

    pub async fn delete_user(self) -> Result<Ticket<Erased>> {
        let catalog = self.memory.catalog.clone();
        let whose = self.user.clone();
        let (exists, earlier) =
            blocking(move || Ok((catalog.has(&whose)?, catalog.store.deleted_at(&whose)?))).await?;
        if !exists {
            return Err(Error::UnknownUser(self.user.clone()));
        }
        self.submit(Job::Delete { earlier }).await
    }
}
