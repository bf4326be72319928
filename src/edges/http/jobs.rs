//! What the job routes share: `sync`, `callback_url`, the two forms of their reply, and polling.

use std::time::Duration;

use axum::Json;
use axum::extract::{FromRequestParts, State};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde::de::DeserializeOwned;
use utoipa::openapi::{OneOfBuilder, OpenApi, Ref, RefOr};
use utoipa::{IntoParams, ToSchema};

use super::App;
use super::error::ApiError;
use super::input::{Params, PathParams, User, UserPath, input};
use super::reply::{Metadata, Reply, Success, success};
use crate::base::dates::stamp;
use crate::base::hosts::HostList;
use crate::memory::{JobResult, Submitter};
use crate::services::accounts::Grant;
use crate::services::jobs::Callback;
use crate::{Error, JobRecord, Ticket, UserId};

const SYNC_WAIT: Duration = Duration::from_secs(900);
const PATH_PART: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'@');

input! {
    #[derive(IntoParams)]
    #[into_params(parameter_in = Query)]
    pub struct Waiting {
        /// With `false`, the reply is `{status: "queued", job_id, …}` at once. The default is to wait for the result.
        sync: Option<bool>,
    }
}

input! {
    #[derive(ToSchema)]
    pub struct JobRequest {
        /// Gets the job as a POST when it ends.
        callback_url: Option<String>,
    }
}

input! {
    #[derive(IntoParams)]
    #[into_params(parameter_in = Path)]
    pub struct JobPath {
        /// From the reply that accepted the job.
        job_id: String,
    }
}

/// A request for a job, but for its body.
pub struct Submission {
    app: App,
    user: UserId,
    waits: bool,
    by_token: bool,
}

impl FromRequestParts<App> for Submission {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, ApiError> {
        let User(user) = User::from_request_parts(parts, app).await?;
        let Params(Waiting { sync }) = Params::from_request_parts(parts, app).await?;
        Ok(Self {
            app: app.clone(),
            user,
            waits: sync != Some(false),
            by_token: parts.extensions.get::<Grant>().is_some(),
        })
    }
}

impl Submission {
    pub fn submitter(&self, callback_url: Option<&str>) -> Result<Submitter<'_>, Error> {
        let no_hosts = HostList::default();
        let allowed = self.app.settings.callback_hosts.as_ref().or(self.by_token.then_some(&no_hosts));
        let url = callback_url.filter(|url| !url.trim().is_empty());
        let callback = url.map(|url| Callback::new(url, allowed)).transpose();
        let callback = callback.map_err(|why| Error::invalid("callback_url", why))?;
        Ok(self.app.memory.submitter(&self.user, callback))
    }

    /// The same, for a route whose body may be left out.
    pub fn submitter_for(&self, request: Option<JobRequest>) -> Result<Submitter<'_>, Error> {
        self.submitter(request.and_then(|request| request.callback_url).as_deref())
    }

    /// The job's result, or where to poll for it.
    pub async fn reply<T: Serialize + DeserializeOwned + JobResult>(
        &self,
        ticket: Ticket<T>,
    ) -> Result<Response, ApiError> {
        let id = ticket.id().to_owned();
        let poll_url = format!("/memory/{}/jobs/{id}", utf8_percent_encode(self.user.as_str(), PATH_PART));
        if !self.waits {
            let queued = Queued {
                status: "queued",
                job_id: id,
                submitted_at: stamp(ticket.submitted_at()),
                secrets_masked: ticket.secrets_masked(),
                metadata: QueuedMetadata { user_id: self.user.clone(), poll_url },
            };
            return Ok(Json(queued).into_response());
        }
        let result = match tokio::time::timeout(SYNC_WAIT, ticket.wait()).await {
            Ok(Ok(result)) => result,
            Ok(Err(error @ (Error::Parked | Error::Cluster(_)))) => {
                let detail = format!("Job {id} is not finished: {error}; poll {poll_url}");
                return Err(ApiError::new(StatusCode::SERVICE_UNAVAILABLE, error.code(), detail));
            }
            Ok(Err(error)) => return Err(ApiError::during(&format!("Job {id}"), error)),
            Err(_) => {
                let detail = format!("Job {id} is still running; poll {poll_url}");
                return Err(ApiError::new(StatusCode::GATEWAY_TIMEOUT, "still_running", detail));
            }
        };
        let metadata = JobMetadata { usual: self.app.metadata(&self.user), job_id: id };
        Ok(success(JobReply { message: result.message(), result, metadata }).into_response())
    }
}

#[derive(Serialize, ToSchema)]
pub struct JobReply<T> {
    message: &'static str,
    #[serde(flatten)]
    result: T,
    metadata: JobMetadata,
}

#[derive(Serialize, ToSchema)]
pub struct JobMetadata {
    #[serde(flatten)]
    usual: Metadata,
    job_id: String,
}

/// The reply of a job route with `sync=false`.
#[derive(Serialize, ToSchema)]
pub struct Queued {
    /// Always `queued`.
    status: &'static str,
    job_id: String,
    submitted_at: String,
    /// How many credentials were masked, if the request held text to store.
    #[serde(skip_serializing_if = "Option::is_none")]
    secrets_masked: Option<usize>,
    metadata: QueuedMetadata,
}

#[derive(Serialize, ToSchema)]
pub struct QueuedMetadata {
    user_id: UserId,
    poll_url: String,
}

/// Adds [`Queued`] to the OpenAPI document, as the other form of the reply of each route that takes `sync`.
pub fn document(api: &mut OpenApi) {
    for operation in super::operations(api) {
        let takes_sync = operation
            .parameters
            .iter()
            .flatten()
            .any(|it| matches!(it, RefOr::T(parameter) if parameter.name == "sync"));
        let Some(RefOr::T(reply)) = operation.responses.responses.get_mut("200").filter(|_| takes_sync)
        else {
            continue;
        };
        if let Some(RefOr::T(content)) = reply.content.get_mut("application/json") {
            let either =
                |finished| OneOfBuilder::new().item(finished).item(Ref::from_schema_name("Queued")).into();
            content.schema = content.schema.take().map(either);
        }
    }
}

#[derive(Serialize, ToSchema)]
pub struct OneJob {
    job: JobRecord,
    metadata: Metadata,
}

/// Shows one of the user's jobs
#[utoipa::path(
    get, path = "/memory/{user_id}/jobs/{job_id}", operation_id = "get_job", tag = "sessions",
    params(UserPath, JobPath),
    responses((status = OK, description = "The job", body = inline(Success<OneJob>))),
)]
pub async fn show(
    State(app): State<App>,
    User(user): User,
    PathParams(path): PathParams<JobPath>,
) -> Reply<OneJob> {
    success(OneJob { job: app.memory.job(&user, &path.job_id).await?, metadata: app.metadata(&user) })
}
