//! All users' jobs and pending sessions, for whoever holds the admin key.

use axum::extract::State;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::App;
use super::input::{Params, input};
use super::reply::{Paging, Reply, Success, refuse, success};
use crate::UserId;
use crate::memory::{ListedJob, PendingSessions, Reprocessing};

const STATUSES: [&str; 4] = ["queued", "running", "completed", "failed"];

input! {
    #[derive(IntoParams)]
    #[into_params(parameter_in = Query)]
    pub struct JobQuery {
        /// Only those that are `queued`, `running`, `completed` or `failed`.
        status: Option<String>,
        /// Only this user's.
        user_id: Option<UserId>,
    }
}

#[derive(Serialize, ToSchema)]
pub struct JobList {
    /// Of all pages, whatever `status` asks for.
    counts: JobsByStatus,
    /// Of all users.
    sessions: PendingSessions,
    jobs: Vec<ListedJob>,
    next_cursor: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct JobsByStatus {
    queued: usize,
    running: usize,
    completed: usize,
    failed: usize,
}

/// Lists the jobs of the last seven days, newest first, without their results
#[utoipa::path(
    get, path = "/server/jobs", tag = "server", params(JobQuery, Paging),
    responses((status = OK, description = "One page", body = inline(Success<JobList>))),
)]
pub async fn jobs(
    State(app): State<App>,
    Params(JobQuery { status, user_id }): Params<JobQuery>,
    Params(paging): Params<Paging>,
) -> Reply<JobList> {
    if status.as_deref().is_some_and(|status| !STATUSES.contains(&status)) {
        return Err(refuse("status", &format!("status must be one of {}", STATUSES.join(", "))));
    }
    let mut jobs = app.memory.all_jobs().await?;
    jobs.retain(|listed| user_id.is_none() || listed.user_id == user_id);
    let [queued, running, completed, failed] =
        STATUSES.map(|status| jobs.iter().filter(|listed| listed.job.record.status == status).count());
    jobs.retain(|listed| status.as_deref().is_none_or(|status| listed.job.record.status == status));
    let (jobs, next_cursor) = paging.page(jobs, |listed| &listed.job.record.job_id)?;
    let counts = JobsByStatus { queued, running, completed, failed };
    success(JobList { counts, sessions: app.memory.census.total(), jobs, next_cursor })
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ReprocessingAll {
    /// One for each user who has pending sessions.
    pub jobs: Vec<Reprocessing>,
}

/// Queues a job for each user that distils their pending sessions, also those that were given up
#[utoipa::path(
    post, path = "/server/reprocess", operation_id = "reprocess_all", tag = "server",
    responses((status = OK, description = "The jobs, which it does not wait for", body = inline(Success<ReprocessingAll>))),
)]
pub async fn reprocess(State(app): State<App>) -> Reply<ReprocessingAll> {
    success(ReprocessingAll { jobs: app.memory.reprocess_all().await? })
}
