//! Forgetting and deleting, in every place that holds a user's words. Each step can run again after a crash.

use crate::agents::eraser::{self, Forget, Survey};
use crate::base::error::Result;
use crate::base::ids::UserId;
use crate::base::threads::blocking;
use crate::memory::wiring::Services;
use crate::memory::{BackupErasure, Erased, Forgotten};

const BACKUP_UNMERGED: &str =
    "the backup could not be merged first, so any commits that only it has are dropped with its branch";

impl Services {
    /// Also gives what was erased, for the job records.
    pub async fn forget(&self, user: &UserId, asked: Forget) -> Result<(Forgotten, Option<Survey>)> {
        let catalog = self.catalog.clone();
        let mut survey = None;
        let is_backup_unmerged = match &self.backup {
            Some(backup) => !backup.catch_up(user).await,
            None => false,
        };
        if !asked.dry_run {
            self.backup.as_ref().map(|backup| backup.check_restored()).transpose()?;
            let wanted = asked.clone();
            let reader = catalog.clone();
            let found =
                catalog.read(user, None, move |view| Survey::new(&reader, view.clone(), &wanted)).await?;
            // Redis goes first: once git has forgotten, nothing says what to look for there.
            if let Some(redis) = &self.snapshots.redis {
                redis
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
        let whose = user.clone();
        let dry_run = asked.dry_run;
        let (found, refs) =
            blocking(move || eraser::forget(&catalog, &whose, &asked, is_backup_unmerged)).await?;
        let mut erased = if dry_run {
            let backup = self.backup.as_ref().map_or(BackupErasure::None, |_| BackupErasure::Untouched);
            Erased { backup, warnings: Vec::new() }
        } else {
            self.propagate_erasure(user, refs, BackupErasure::Replaced).await?
        };
        erased.warnings.extend(is_backup_unmerged.then(|| BACKUP_UNMERGED.to_owned()));
        Ok((Forgotten { found, erased }, survey))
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
            Ok(view) => catalog.prune_indexes(&view),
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
            catalog.drop_traces(&user)?;
            catalog.store.sweep()
        });
        swept.await?;
        Ok(erased)
    }
}
