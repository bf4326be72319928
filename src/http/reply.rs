//! What successful replies share: the status, the metadata, paging and the two forms of a job's reply.

use std::time::Duration;

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use utoipa::{IntoParams, ToSchema};

use super::App;
use super::error::ApiError;
use super::input::input;
use crate::error::Error;
use crate::ids::UserId;
use crate::jobs::{Ticket, stamp};

const SYNC_WAIT: Duration = Duration::from_secs(900);
const PAGE_SIZE: usize = 1000;
const PATH_PART: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'@');

pub type Reply<T> = Result<Json<Success<T>>, ApiError>;

#[derive(Serialize, ToSchema)]
pub struct Success<T> {
    /// Always `success`.
    status: &'static str,
    #[serde(flatten)]
    body: T,
}

pub fn success<T>(body: T) -> Reply<T> {
    Ok(Json(Success { status: "success", body }))
}

impl App {
    /// Local time with no offset, as existing clients expect.
    pub fn timestamp(&self) -> String {
        self.memory.now().with_timezone(&chrono::Local).format("%Y-%m-%dT%H:%M:%S%.6f").to_string()
    }

    pub fn metadata(&self, user: &UserId) -> Value {
        json!({"user_id": user, "timestamp": self.timestamp()})
    }
}

input! {
    #[derive(IntoParams)]
    #[into_params(parameter_in = Query)]
    pub struct Paging {
        /// The most items to return. The default is 1000.
        limit: Option<usize>,
        /// The `next_cursor` of the page before.
        cursor: Option<String>,
    }
}

impl Paging {
    /// One page and the cursor of the next. A cursor is an item's key, so additions do not shift the pages.
    pub fn page<T>(
        &self,
        items: Vec<T>,
        key: impl Fn(&T) -> &str,
    ) -> Result<(Vec<T>, Option<String>), ApiError> {
        let refuse = |field: &str, message: &str| {
            ApiError::invalid([super::error::Fault::new("value_error", message, &Value::Null)
                .within(field)
                .within("query")])
        };
        let limit = Some(self.limit.unwrap_or(PAGE_SIZE))
            .filter(|limit| *limit > 0)
            .ok_or_else(|| refuse("limit", "limit must be at least 1"))?;
        let cursor = |item: &T| crate::ids::digest(key(item));
        let start = self
            .cursor
            .as_ref()
            .map_or(Some(0), |wanted| items.iter().position(|item| cursor(item) == *wanted));
        let start = start
            .ok_or_else(|| refuse("cursor", "cursor names no item of this list; start again without one"))?;
        let next = items.get(start.saturating_add(limit)).map(cursor);
        Ok((items.into_iter().skip(start).take(limit).collect(), next))
    }
}

input! {
    #[derive(IntoParams)]
    #[into_params(parameter_in = Query)]
    pub struct Waiting {
        /// With `false`, the reply is `{status: "queued", job_id, …}` at once. The default is to wait for the result.
        sync: Option<bool>,
    }
}

impl Waiting {
    /// The job's result, or where to poll for it. `message` says what the result means.
    pub async fn reply<T: Serialize + DeserializeOwned>(
        &self,
        app: &App,
        user: &UserId,
        ticket: Ticket<T>,
        message: impl FnOnce(&T) -> &'static str,
    ) -> Result<Response, ApiError> {
        let id = ticket.id().to_owned();
        let poll_url = format!("/memory/{}/jobs/{id}", utf8_percent_encode(user.as_str(), PATH_PART));
        if self.sync == Some(false) {
            let metadata = json!({"user_id": user, "poll_url": poll_url});
            let submitted_at = stamp(ticket.submitted_at());
            return Ok(Json(
                json!({"status": "queued", "job_id": id, "submitted_at": submitted_at, "metadata": metadata}),
            )
            .into_response());
        }
        let result = tokio::time::timeout(SYNC_WAIT, ticket.wait()).await.map_err(|_| {
            ApiError::new(
                StatusCode::GATEWAY_TIMEOUT,
                "still_running",
                format!("Job {id} is still running; poll {poll_url}"),
            )
        })?;
        let result = result.map_err(|error: Error| ApiError::during(&format!("Job {id}"), error))?;
        let mut metadata = app.metadata(user);
        metadata["job_id"] = id.into();
        Ok(success(JobReply { message: message(&result), result, metadata }).into_response())
    }
}

#[derive(Serialize, ToSchema)]
pub struct JobReply<T> {
    message: &'static str,
    #[serde(flatten)]
    result: T,
    /// `{user_id, timestamp, job_id}`
    metadata: Value,
}
