//! Keeping the server going: backups on request, readiness, chores and stopping.

use std::collections::BTreeSet;
use std::sync::{Arc, Weak};
use std::time::Duration;

use tokio::sync::broadcast::Receiver;
use tokio::sync::broadcast::error::RecvError;

use super::Memory;
use crate::base::error::{Error, Result};
use crate::base::ids::UserId;
use crate::base::threads::{blocking, yielding};
use crate::model::Spending;
use crate::services::jobs::Jobs;
use crate::state::Catalog;
use crate::store::Repacked;

/// Together they stay under the ten seconds that Docker allows after SIGTERM.
const JOB_PATIENCE: Duration = Duration::from_secs(4);
const BACKUP_PATIENCE: Duration = Duration::from_secs(4);
const CHORES_EVERY: Duration = Duration::from_secs(2);
/// Between two looks at the store while nothing is committed, and after a failure.
const QUIET_SPELL: Duration = Duration::from_secs(600);
const LEFT_TO_ITS_JOB: Duration = Duration::from_secs(30);
/// So that a burst of writes makes one volume.
const SHELVE_AFTER: Duration = Duration::from_millis(500);

impl Memory {
    /// Commits edits in the worktree of this user, or of all, and pushes to the backup if there is one. For all users
    /// it also fetches.
    ///
    /// It fails unless the backup then has all of their commits on their own branches.
    pub async fn back_up(&self, user: Option<&UserId>) -> Result<()> {
        let catalog = self.catalog.clone();
        match user {
            Some(user) => self.look_for_hand_edits(user).await?,
            None => blocking(move || catalog.look_for_all_hand_edits()).await?,
        }
        match &self.backup {
            Some(backup) => backup.sync(user).await,
            None => Ok(()),
        }
    }

    pub(super) async fn look_for_hand_edits(&self, user: &UserId) -> Result<()> {
        let catalog = self.catalog.clone();
        let user = user.clone();
        blocking(move || catalog.look_for_hand_edits(&user)).await
    }

    /// Packs the loose objects of all users, beside their reads and writes. It runs by itself when there are many.
    pub async fn repack(&self) -> Result<Repacked> {
        let catalog = self.catalog.clone();
        blocking(move || catalog.store.repack()).await
    }

    /// Gives the jobs a few seconds, parks the rest until the memory is next opened, and pushes to the backup.
    ///
    /// It takes at most eight seconds. Nothing is lost without it.
    pub async fn close(&self) {
        if let Err(error) = self.close_and_back_up().await {
            tracing::warn!(%error, "the last commits may not be backed up until the next start");
        }
    }

    pub(crate) async fn close_and_back_up(&self) -> Result<()> {
        self.background.iter().for_each(tokio::task::AbortHandle::abort);
        self.jobs.close(JOB_PATIENCE).await;
        self.models.spending.flush().await;
        self.threads.log_timings();
        match &self.backup {
            Some(backup) => backup.close(BACKUP_PATIENCE).await,
            None => Ok(()),
        }
    }

    /// Has the embedder get ready, and take up whatever any user has waiting. A command that ends at once does not.
    pub(crate) fn index_everyone(&self) {
        let _ = self.catalog.changes.send(None);
    }

    /// Fails while a write would.
    pub(crate) async fn check_ready(&self) -> Result<()> {
        if !self.jobs.is_open() {
            return Err(Error::Conflict("the server is stopping".into()));
        }
        let catalog = self.catalog.clone();
        blocking(move || catalog.store.check_writable()).await
    }
}

/// Expires old jobs, and submits the work that was put off for a token limit or an idle thread, until the memory is dropped.
pub(super) async fn do_chores(jobs: Weak<Jobs>, spending: Weak<Spending>) {
    while let Some((jobs, spending)) = jobs.upgrade().zip(spending.upgrade()) {
        tidy(jobs, spending).await;
        tokio::time::sleep(CHORES_EVERY).await;
    }
}

/// Finishes a sweep that is owed, and packs after `limit` loose objects, until the memory is dropped.
pub(super) async fn keep_packed(catalog: Weak<Catalog>, limit: Option<usize>) -> Option<()> {
    let mut commits = catalog.upgrade()?.commits.subscribe();
    loop {
        tokio::time::sleep(CHORES_EVERY).await;
        let catalog = catalog.upgrade()?;
        let tidied = yielding(move || {
            // A sweep that an erasure has only just asked for is left to it, which first sees to the backup.
            if catalog.store.has_owed_sweep_for(LEFT_TO_ITS_JOB) {
                catalog.store.sweep()?;
            }
            let is_due = limit.map_or(Ok(false), |limit| catalog.store.needs_repacking(limit))?;
            let repacked = is_due.then(|| catalog.store.repack()).transpose()?;
            repacked.inspect(|done| tracing::info!(objects = done.objects, packs = done.packs, "repacked"));
            Ok(catalog.store.has_owed_sweep_for(Duration::ZERO))
        });
        match tidied.await {
            Ok(true) => {}
            Ok(false) => tokio::time::timeout(QUIET_SPELL, commits.changed()).await.unwrap_or(Ok(())).ok()?,
            Err(error) => {
                tracing::warn!(%error, "the store could not be repacked or swept");
                tokio::time::sleep(QUIET_SPELL).await;
            }
        }
    }
}

/// Puts the sessions of large memories into volumes, one volume for each in turn, until the memory is dropped.
pub(super) async fn keep_shelved(catalog: Weak<Catalog>, mut unshelved: Receiver<UserId>) -> Option<()> {
    let mut due = BTreeSet::new();
    loop {
        if due.is_empty() {
            match unshelved.recv().await {
                Err(RecvError::Closed) => return None,
                user => due.extend(user),
            }
            tokio::time::sleep(SHELVE_AFTER).await;
        }
        while !unshelved.is_empty() {
            due.extend(unshelved.try_recv());
        }
        for user in std::mem::take(&mut due) {
            let (catalog, whose) = (catalog.upgrade()?, user.clone());
            match yielding(move || catalog.shelve(&whose)).await {
                Ok(has_written) => due.extend(has_written.then_some(user)),
                Err(error) => tracing::warn!(%user, %error, "a volume could not be written"),
            }
        }
    }
}

async fn tidy(jobs: Arc<Jobs>, spending: Arc<Spending>) {
    if let Err(error) = jobs.tidy(Box::new(move |user| spending.allows(user))).await {
        tracing::warn!(%error, "the job records could not be tidied");
    }
}
