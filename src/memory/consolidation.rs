//! Consolidating, on request and on a timer.

use std::sync::{Arc, Weak};
use std::time::Duration;

use futures_util::StreamExt;
use serde::{Deserialize, Serialize};

use super::{Memory, NewSession};
use crate::consolidator::{Consolidation, ConsolidationReport, Consolidator};
use crate::error::{Error, Result, blocking};
use crate::ids::UserId;
use crate::jobs::{Job, Jobs, Ticket};
use crate::writer::Report;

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
        if !self.is_onboarded(user).await? {
            return Err(Error::UnknownUser(user.clone()));
        }
        self.submit(user, Job::Consolidate { session: None, consolidation }).await
    }

    /// As [`Self::process_and_commit`], and then [`Self::consolidate`], in one job.
    pub async fn process_commit_and_consolidate(
        &self,
        user: &UserId,
        session: NewSession,
        consolidation: Consolidation,
    ) -> Result<Ticket<Consolidated>> {
        let job = Job::Consolidate { session: Some(session.id.clone()), consolidation };
        self.take_in(user, session, job).await
    }
}

/// Consolidates the users who have changed, again and again, until the memory is dropped.
pub(super) async fn keep_tidy(
    jobs: Weak<Jobs>,
    consolidator: Weak<Consolidator>,
    interval: Duration,
) -> Option<()> {
    loop {
        tokio::time::sleep(interval).await;
        let looking = consolidator.upgrade()?;
        match blocking(move || due(&looking)).await {
            Ok(users) => {
                futures_util::stream::iter(users)
                    .for_each_concurrent(USERS_AT_ONCE, async |user| drop(run(&jobs, user).await))
                    .await
            }
            Err(error) => tracing::warn!(%error, "the users to consolidate could not be listed"),
        }
    }
}

/// Those with staged sessions are left alone, since a consolidation would commit them.
fn due(consolidator: &Arc<Consolidator>) -> Result<Vec<UserId>> {
    let (store, mut users) = (&consolidator.catalog.store, Vec::new());
    for (user, _) in store.heads()?.into_iter().filter(|(user, head)| consolidator.has_changed(user, *head)) {
        let branch = store.branch(&user)?;
        let tip = branch.tip().ok().flatten().filter(|tip| tip.staged().next().is_none());
        if tip.is_some_and(|tip| matches!(branch.read(&tip, &user.profile_path()), Ok(Some(_)))) {
            users.push(user);
        }
    }
    Ok(users)
}

/// The job logs its own failure.
async fn run(jobs: &Weak<Jobs>, user: UserId) -> Option<Consolidated> {
    let job = Job::Consolidate { session: None, consolidation: Consolidation::default() };
    let ticket = {
        let jobs = jobs.upgrade().filter(|jobs| jobs.is_open())?;
        jobs.submit(jobs.reserve(&user).ok()?, job, None).await.ok()?
    };
    ticket.wait().await.ok()
}
