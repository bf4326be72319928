//! Consolidating, on request and on a timer.

use std::sync::{Arc, Weak};
use std::time::Duration;

use futures_util::{FutureExt, StreamExt};
use serde::{Deserialize, Serialize};

use super::jobs::{Job, Submitter};
use super::{Memory, NewSession};
use crate::agents::consolidator::{Consolidation, ConsolidationReport, Consolidator};
use crate::agents::writer::Report;
use crate::base::error::{Error, Result};
use crate::base::ids::UserId;
use crate::base::threads::blocking;
use crate::services::jobs::{Jobs, Ticket};
use crate::store::Heads;

/// Few, so that the timer never crowds out sessions.
const USERS_AT_ONCE: usize = 2;

/// The result of a job that consolidates.
#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct Consolidated {
    /// The session that was distilled first, if there was one.
    #[serde(flatten)]
    pub session: Option<Report>,
    /// What the consolidation did.
    pub consolidate: ConsolidationReport,
}

impl Memory {
    /// Queues a job that tidies the memory. No fact or evidence is lost, and running it again changes nothing.
    pub async fn consolidate(
        &self,
        user: &UserId,
        consolidation: Consolidation,
    ) -> Result<Ticket<Consolidated>> {
        self.submitter(user, None).consolidate(consolidation).await
    }

    /// As [`Self::process_and_commit`], and then [`Self::consolidate`], in one job.
    pub async fn process_commit_and_consolidate(
        &self,
        user: &UserId,
        session: NewSession,
        consolidation: Consolidation,
    ) -> Result<Ticket<Consolidated>> {
        self.submitter(user, None).process_commit_and_consolidate(session, consolidation).await
    }
}

impl Submitter<'_> {
    pub async fn consolidate(self, consolidation: Consolidation) -> Result<Ticket<Consolidated>> {
        if !self.memory.is_onboarded(self.user).await? {
            return Err(Error::UnknownUser(self.user.clone()));
        }
        self.submit(Job::Consolidate { session: None, consolidation }).await
    }

    pub async fn process_commit_and_consolidate(
        self,
        session: NewSession,
        consolidation: Consolidation,
    ) -> Result<Ticket<Consolidated>> {
        let job = move |id| Job::Consolidate { session: Some(id), consolidation: consolidation.clone() };
        self.take_in(session, job).await
    }
}

/// Consolidates the users who have changed, again and again, until the memory is dropped.
pub(super) async fn keep_tidy(
    jobs: Weak<Jobs>,
    consolidator: Weak<Consolidator>,
    interval: Duration,
) -> Option<()> {
    // In a cluster, it may be another node that runs the job, and notes that it has.
    let mut done_elsewhere = Heads::new();
    loop {
        tokio::time::sleep(interval).await;
        let looking = consolidator.upgrade()?;
        let is_clustered = looking.catalog.store.cluster_id().is_some();
        match blocking(move || due(&looking)).await {
            Ok(mut users) => {
                done_elsewhere.retain(|user, head| users.get(user) == Some(head));
                users.retain(|user, _| !done_elsewhere.contains_key(user));
                let runs = users.into_iter().map(|(user, head)| {
                    run(jobs.clone(), user.clone())
                        .map(move |done| done.filter(|_| is_clustered).map(|()| (user, head)))
                });
                let done: Vec<_> = futures_util::stream::iter(Vec::from_iter(runs))
                    .buffer_unordered(USERS_AT_ONCE)
                    .collect()
                    .await;
                done_elsewhere.extend(done.into_iter().flatten());
            }
            Err(error) => tracing::warn!(%error, "the users to consolidate could not be listed"),
        }
    }
}

/// Those with staged sessions are left alone, since a consolidation would commit them.
fn due(consolidator: &Arc<Consolidator>) -> Result<Heads> {
    let store = &consolidator.catalog.store;
    let mut users = Heads::new();
    for (user, head) in
        store.heads()?.into_iter().filter(|(user, head)| consolidator.has_changed(user, *head))
    {
        let branch = store.branch(&user)?;
        let tip = branch.tip().ok().flatten().filter(|tip| tip.staged().next().is_none());
        if tip.is_some_and(|tip| matches!(branch.read(&tip, &user.profile_path()), Ok(Some(_)))) {
            users.insert(user, head);
        }
    }
    Ok(users)
}

/// `None` unless all went well. The job logs its own failure.
async fn run(jobs: Weak<Jobs>, user: UserId) -> Option<()> {
    let job = Job::Consolidate { session: None, consolidation: Consolidation::default() };
    let ticket = {
        let jobs = jobs.upgrade().filter(|jobs| jobs.is_open())?;
        jobs.submit(jobs.reserve(&user).ok()?, job.into(), None).await.ok()?
    };
    ticket.wait().await.ok().filter(|done: &Consolidated| done.consolidate.is_complete()).map(drop)
}
