//! Forgetting and deleting, in every place that holds a user's words. Each step can run again after a crash.

use std::sync::Arc;

use tokio::sync::{mpsc, oneshot};

use crate::agents::eraser::{self, Erasure, Forget, Survey};
use crate::base::error::{Error, Result};
use crate::base::ids::UserId;
use crate::base::threads::{blocking, yielding};
use crate::memory::wiring::Services;
use crate::memory::{BackupErasure, Erased, Forgotten};
use crate::services::jobs::{QueueHold, Scrub};
use crate::state::VerdictCache;

const BACKUP_UNMERGED: &str =
    "the backup could not be merged first, so any commits that only it has are dropped with its branch";

impl Services {
    /// Also gives what has to go from the job records. The user's later jobs run beside it, except during the swap.
    pub async fn forget(
        &self,
        user: &UserId,
        asked: Forget,
        hold: &QueueHold,
    ) -> Result<(Forgotten, Option<Scrub>)> {
        hold.release();
        let _alone = self.erasures.of(user).lock_owned().await;
        let forgotten = self.forget_everywhere(user, asked, hold).await;
        // So that its end is recorded before the next erasure scrubs the records.
        hold.resume().await;
        forgotten
    }

    async fn forget_everywhere(
        &self,
        user: &UserId,
        asked: Forget,
        hold: &QueueHold,
    ) -> Result<(Forgotten, Option<Scrub>)> {
        let is_backup_unmerged = match &self.backup {
            Some(backup) => !backup.catch_up(user).await,
            None => false,
        };
        if !asked.dry_run {
            self.backup.as_ref().map(|backup| backup.check_restored()).transpose()?;
        }
        let dry_run = asked.dry_run;
        let Erasure { found, refs, survey } =
            self.forget_in_git(user, asked, is_backup_unmerged, hold).await?;
        let erased_at = self.catalog.now();
        hold.release();
        let scrub = Scrub::Words { erased_at, holds: Box::new(move |job| survey.is_in(job)) };
        let mut erased = if dry_run {
            let backup = self.backup.as_ref().map_or(BackupErasure::None, |_| BackupErasure::Untouched);
            Erased { backup, warnings: Vec::new() }
        } else {
            self.propagate_erasure(user, refs, BackupErasure::Replaced).await?
        };
        erased.warnings.extend(is_backup_unmerged.then(|| BACKUP_UNMERGED.to_owned()));
        Ok((Forgotten { found, erased }, (!dry_run).then_some(scrub)))
    }

    async fn forget_in_git(
        &self,
        user: &UserId,
        asked: Forget,
        is_blind: bool,
        hold: &QueueHold,
    ) -> Result<Erasure> {
        let (catalog, whose) = (self.catalog.clone(), user.clone());
        let (ask, mut asking) = mpsc::unbounded_channel();
        let before_swap = move |survey: &Arc<Survey>| {
            let (answer, answered) = oneshot::channel();
            let _ = ask.send((survey.clone(), answer));
            answered.blocking_recv().unwrap_or(Err(Error::Parked))
        };
        let erasure = yielding(move || eraser::forget(&catalog, &whose, &asked, is_blind, &before_swap));
        let preparation = async {
            while let Some((survey, answer)) = asking.recv().await {
                // A job that read the old history must not write to the new one.
                hold.resume().await;
                // Redis goes first: once git has forgotten, nothing says what to look for there.
                let _ = answer.send(self.forget_in_redis(user, &survey).await);
            }
        };
        tokio::join!(erasure, preparation).0
    }

    async fn forget_in_redis(&self, user: &UserId, found: &Survey) -> Result<()> {
        let Some(redis) = &self.snapshots.redis else { return Ok(()) };
        redis
            .erase(user, |name| found.is_in(name), |json| found.snapshot(json), |words| found.condemns(words))
            .await
    }

    /// A run that was cut short gives the tombstone from before it. Someone may have the id again by now.
    pub async fn delete(&self, user: &UserId, earlier: Option<u64>) -> Result<Erased> {
        let catalog = self.catalog.clone();
        let whose = user.clone();
        let is_deleted_already = match earlier {
            Some(earlier) => blocking(move || catalog.was_removed_since(&whose, earlier)).await?,
            None => false,
        };
        if is_deleted_already {
            return self.propagate_erasure(user, 0, BackupErasure::Deleted).await;
        }
        if let Some(redis) = &self.snapshots.redis {
            redis.erase(user, |_| true, |_| None, |_| true).await?;
        }
        let tokens = self.tokens.clone();
        let models = self.models.clone();
        let catalog = self.catalog.clone();
        let whose = user.clone();
        let refs = blocking(move || {
            tokens.revoke(|grant| grant.user_id == whose)?;
            models.spending.anonymise(&whose)?;
            catalog.remove_user(&whose)
        });
        self.propagate_erasure(user, refs.await?, BackupErasure::Deleted).await
    }

    async fn erase_indexes(&self, user: &UserId) -> Result<()> {
        let view = self.catalog.view(user).await;
        let catalog = self.catalog.clone();
        let user = user.clone();
        blocking(move || match view {
            Ok(view) => catalog.purge_indexes(&view),
            Err(_) => catalog.remove_indexes(&user),
        })
        .await
    }

    /// Takes the erasure to the backup, the caches and the disk. `refs` is how many other git refs it has removed.
    async fn propagate_erasure(&self, user: &UserId, refs: usize, done: BackupErasure) -> Result<Erased> {
        let removed =
            (refs > 0).then(|| format!("{refs} other git refs led into the old history, and were removed"));
        let mut erased = Erased { backup: BackupErasure::None, warnings: Vec::from_iter(removed) };
        if let Some(backup) = &self.backup {
            let trouble = backup.follow_erasure(user).await.err();
            erased.backup = if trouble.is_some() { BackupErasure::Pending } else { done };
            erased.warnings.extend(trouble.map(|error| error.to_string()));
            erased.warnings.extend(backup.pruning_advice());
        }
        self.models.clear_caches();
        self.erase_indexes(user).await?;
        let catalog = self.catalog.clone();
        let user = user.clone();
        let swept = blocking(move || {
            VerdictCache::remove_all(&catalog, &user)?;
            catalog.store.sweep()
        });
        swept.await?;
        Ok(erased)
    }
}
