//! Consolidating and reflecting by themselves, for the users who have changed.

use std::fs;
use std::path::Path;
use std::sync::{Arc, Weak};
use std::time::Duration;

use futures_util::{FutureExt, StreamExt};

use super::Consolidated;
use super::jobs::Job;
use crate::agents::consolidator::Consolidation;
use crate::agents::reflection::{Reflected, Reflection};
use crate::base::error::Result;
use crate::base::ids::UserId;
use crate::base::threads::blocking;
use crate::model::Models;
use crate::services::jobs::Jobs;
use crate::state::{Catalog, VerdictCache};
use crate::store::Heads;

/// Few, so that a timer never crowds out sessions.
const USERS_AT_ONCE: usize = 2;
/// A round that is overdue waits so long, so that a command which ends at once starts none.
const AFTER_START: Duration = Duration::from_secs(600);

#[derive(Clone, Copy, Debug)]
pub enum Chore {
    Consolidate,
    Reflect,
}

pub struct Timer {
    pub chore: Chore,
    pub interval: Duration,
    pub jobs: Weak<Jobs>,
    pub catalog: Weak<Catalog>,
    pub models: Weak<Models>,
}

impl Chore {
    fn folder(self) -> &'static str {
        match self {
            Self::Consolidate => VerdictCache::CONSOLIDATOR,
            Self::Reflect => VerdictCache::REFLECTION,
        }
    }
}

impl Timer {
    /// Runs until the memory is dropped.
    pub async fn run(self) -> Option<()> {
        // The file's age says when the last round was, so that restarts do not put the next one off.
        let stamp = self.catalog.upgrade()?.store.folder().join(format!("{}.last", self.chore.folder()));
        let mut wait = self.interval.saturating_sub(age(&stamp)).max(AFTER_START.min(self.interval));
        // In a cluster, it may be another node that runs the job, and notes that it has.
        let mut done_elsewhere = Heads::new();
        loop {
            tokio::time::sleep(std::mem::replace(&mut wait, self.interval)).await;
            let (catalog, chore) = (self.catalog.upgrade()?, self.chore);
            let is_clustered = catalog.store.cluster_id().is_some();
            match blocking(move || due(&catalog, chore)).await {
                Ok(mut users) => {
                    done_elsewhere.retain(|user, head| users.get(user) == Some(head));
                    users.retain(|user, _| !done_elsewhere.contains_key(user));
                    let runs = users.into_iter().map(|(user, head)| {
                        self.run_for(user.clone())
                            .map(move |done| done.filter(|_| is_clustered).map(|()| (user, head)))
                    });
                    let runs =
                        futures_util::stream::iter(Vec::from_iter(runs)).buffer_unordered(USERS_AT_ONCE);
                    done_elsewhere.extend(runs.collect::<Vec<_>>().await.into_iter().flatten());
                }
                Err(error) => {
                    tracing::warn!(%error, ?chore, "the users who have changed could not be listed")
                }
            }
            touch(&stamp);
        }
    }

    /// `None` unless all went well. The job logs its own failure.
    async fn run_for(&self, user: UserId) -> Option<()> {
        match self.chore {
            Chore::Consolidate => {
                let job = Job::Consolidate { session: None, consolidation: Consolidation::default() };
                self.done::<Consolidated>(&user, job)
                    .await
                    .filter(|done| done.consolidate.is_complete())
                    .map(drop)
            }
            Chore::Reflect => {
                self.models.upgrade().filter(|models| models.spending.allows(&user))?;
                let job = Job::Reflect { reflection: Reflection::default() };
                self.done::<Reflected>(&user, job).await.filter(|done| done.warnings.is_empty()).map(drop)
            }
        }
    }

    async fn done<T: serde::de::DeserializeOwned + 'static>(&self, user: &UserId, job: Job) -> Option<T> {
        let ticket = {
            let jobs = self.jobs.upgrade().filter(|jobs| jobs.is_open())?;
            jobs.submit(jobs.reserve(user).ok()?, job.into(), None).await.ok()?
        };
        ticket.wait().await.ok()
    }
}

/// Those with staged sessions are left alone, since the chore would commit them.
fn due(catalog: &Arc<Catalog>, chore: Chore) -> Result<Heads> {
    let mut users = Heads::new();
    for (user, head) in catalog.store.heads()? {
        if VerdictCache::read(catalog, &user, chore.folder()).finished_at == Some(head.id()) {
            continue;
        }
        let branch = catalog.store.branch(&user)?;
        let tip = branch.tip().ok().flatten().filter(|tip| tip.staged().next().is_none());
        if tip.is_some_and(|tip| matches!(branch.read(&tip, &user.profile_path()), Ok(Some(_)))) {
            users.insert(user, head);
        }
    }
    Ok(users)
}

fn age(stamp: &Path) -> Duration {
    let modified = fs::metadata(stamp).and_then(|file| file.modified()).inspect_err(|_| touch(stamp));
    modified.ok().and_then(|time| time.elapsed().ok()).unwrap_or_default()
}

fn touch(stamp: &Path) {
    if let Err(error) = fs::write(stamp, "") {
        tracing::warn!(%error, "the time of a round could not be kept");
    }
}
