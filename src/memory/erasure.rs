//! Forgetting and deleting, in every place that holds a user's words. Each step can run again after a crash.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Memory;
use super::snapshots::Snapshots;
use crate::agents::eraser::{self, Forget, Found, Survey};
use crate::base::error::{Error, Result};
use crate::base::ids::UserId;
use crate::base::threads::blocking;
use crate::model::Spending;
use crate::services::accounts::Tokens;
use crate::services::backup::Backup;
use crate::services::jobs::{Job, Ticket};

const BLIND: &str =
    "the backup could not be merged first, so any commits that only it has are dropped with its branch";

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

#[derive(Clone)]
pub struct Erasing {
    pub snapshots: Arc<Snapshots>,
    pub backup: Option<Arc<Backup>>,
    pub tokens: Arc<Tokens>,
    pub spending: Arc<Spending>,
}

impl Memory {
    /// Queues a job that erases a text or a session from all of the user's history, and from every copy that this
    /// server keeps. It cannot be undone, and commit ids change.
    pub async fn forget(&self, user: &UserId, forget: Forget) -> Result<Ticket<Forgotten>> {
        forget.check(&*self.catalog.view(user).await?)?;
        self.submit(user, Job::Forget { forget }).await
    }

    /// Queues a job that erases the user: their history, worktree, backup branch, Redis keys, jobs and tokens.
    pub async fn delete_user(&self, user: &UserId) -> Result<Ticket<Erased>> {
        let (catalog, whose) = (self.catalog.clone(), user.clone());
        let (exists, earlier) =
            blocking(move || Ok((catalog.has(&whose)?, catalog.store.deleted_at(&whose)?))).await?;
        if !exists {
            return Err(Error::UnknownUser(user.clone()));
        }
        self.submit(user, Job::Delete { earlier }).await
    }
}

impl Erasing {
    /// Also gives what was erased, for the job records.
    pub async fn forget(&self, user: &UserId, asked: Forget) -> Result<(Forgotten, Option<Survey>)> {
        let (catalog, mut survey) = (self.snapshots.catalog.clone(), None);
        let is_blind = match &self.backup {
            Some(backup) => !backup.catch_up(user).await,
            None => false,
        };
        if !asked.dry_run {
            self.backup.as_ref().map(|backup| backup.check_restored()).transpose()?;
            let (wanted, reader) = (asked.clone(), catalog.clone());
            let found =
                catalog.read(user, None, move |view| Survey::new(&reader, view.clone(), &wanted)).await?;
            // Redis goes first: once git has forgotten, nothing says what to look for there.
            if let Some(mirror) = &self.snapshots.mirror {
                mirror
                    .erase(
                        user,
                        |name| found.is_in(name),
                        |json| found.snapshot(json),
                        |words| found.condemns(words),
                    )
                    .await?;
            }
            survey = Some(found);
        }
        let (whose, dry_run) = (user.clone(), asked.dry_run);
        let (found, refs) = blocking(move || eraser::forget(&catalog, &whose, &asked, is_blind)).await?;
        let mut erased = if dry_run {
            let backup = self.backup.as_ref().map_or(BackupErasure::None, |_| BackupErasure::Untouched);
            Erased { backup, warnings: Vec::new() }
        } else {
            self.finish(user, refs, BackupErasure::Replaced).await?
        };
        erased.warnings.extend(is_blind.then(|| BLIND.to_owned()));
        Ok((Forgotten { found, erased }, survey))
    }

    /// A run that was cut short gives the tombstone from before it. Someone may have the id again by now.
    pub async fn delete(&self, user: &UserId, earlier: Option<u64>) -> Result<Erased> {
        let (catalog, whose) = (self.snapshots.catalog.clone(), user.clone());
        if blocking(move || earlier.map_or(Ok(false), |earlier| catalog.was_removed_since(&whose, earlier)))
            .await?
        {
            return self.finish(user, 0, BackupErasure::Deleted).await;
        }
        if let Some(mirror) = &self.snapshots.mirror {
            mirror.erase(user, |_| true, |_| None, |_| true).await?;
        }
        let (this, whose) = (self.clone(), user.clone());
        let refs = blocking(move || {
            this.tokens.revoke(|grant| grant.user_id == whose)?;
            this.spending.anonymise(&whose)?;
            this.snapshots.catalog.remove_user(&whose)
        });
        self.finish(user, refs.await?, BackupErasure::Deleted).await
    }

    async fn finish(&self, user: &UserId, refs: usize, done: BackupErasure) -> Result<Erased> {
        let removed =
            (refs > 0).then(|| format!("{refs} other git refs led into the old history, and were removed"));
        let mut erased = Erased { backup: BackupErasure::None, warnings: Vec::from_iter(removed) };
        if let Some(backup) = &self.backup {
            let trouble = backup.follow_erasure(user).await.err();
            erased.backup = if trouble.is_some() { BackupErasure::Pending } else { done };
            erased.warnings.extend(trouble.map(|error| error.to_string()));
            erased.warnings.extend(backup.pruning_advice());
        }
        let (snapshots, user) = (self.snapshots.clone(), user.clone());
        blocking(move || drop_traces(&snapshots, &user).and_then(|()| snapshots.catalog.store.sweep()))
            .await?;
        Ok(erased)
    }
}

/// In a cluster, clears this node's own files and caches of what another node has erased.
pub fn follow_erasures(snapshots: &Arc<Snapshots>, spending: Arc<Spending>) {
    let weak = Arc::downgrade(snapshots);
    snapshots.catalog.store.on_erasure_elsewhere(Box::new(move |user, is_deleted| {
        if is_deleted {
            spending.anonymise(user)?;
        }
        drop_traces(&*weak.upgrade().ok_or(Error::Parked)?, user)
    }));
}

fn drop_traces(snapshots: &Snapshots, user: &UserId) -> Result<()> {
    snapshots.reflector.models.clear_caches();
    snapshots.catalog.drop_traces(user)
}
