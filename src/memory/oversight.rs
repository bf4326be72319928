//! Jobs and pending sessions across all users, for the operator.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::jobs::Job;
use super::{Memory, Reprocessed};
use crate::base::error::{Error, Result};
use crate::base::ids::{UserId, digest};
use crate::services::jobs::JobSummary;

#[derive(Serialize, utoipa::ToSchema)]
pub struct ListedJob {
    /// Null once the user is deleted.
    pub user_id: Option<UserId>,
    #[serde(flatten)]
    pub job: JobSummary,
}

/// The job that distils one user's pending sessions.
#[derive(Serialize, Deserialize, utoipa::ToSchema)]
pub struct Reprocessing {
    pub user_id: UserId,
    /// How many are pending.
    pub sessions: usize,
    /// Null if the queue had no room for it.
    pub job_id: Option<String>,
}

impl Memory {
    /// Newest first.
    pub(crate) async fn all_jobs(&self) -> Result<Vec<ListedJob>> {
        let users = self.users().await?.into_iter();
        let owners: HashMap<String, UserId> = users
            .flat_map(|user| [(digest(user.as_str()), user.clone()), (user.to_string(), user)])
            .collect();
        let jobs = self.jobs.clone().list().await?.into_iter();
        Ok(jobs.map(|job| ListedJob { user_id: owners.get(&job.owner).cloned(), job }).collect())
    }

    /// Queues a job for each user who has pending sessions, also those that were given up.
    pub(crate) async fn reprocess_all(&self) -> Result<Vec<Reprocessing>> {
        if !self.models.is_set() {
            return Err(Error::Conflict("No model is set, so nothing can be distilled".into()));
        }
        self.census.recount_all(&self.catalog).await?;
        let mut users = self.census.users();
        users.sort_by(|(a, _), (b, _)| a.cmp(b));
        let mut queued = Vec::new();
        for (user_id, count) in users {
            let job_id = match self
                .submitter(&user_id, None)
                .submit::<Reprocessed>(Job::Reprocess { by_operator: true })
                .await
            {
                Ok(ticket) => Some(ticket.id().to_owned()),
                Err(Error::QueueFull(_)) => None,
                Err(error) => return Err(error),
            };
            queued.push(Reprocessing { user_id, sessions: count.sessions.pending, job_id });
        }
        Ok(queued)
    }
}
