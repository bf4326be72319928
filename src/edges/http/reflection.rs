//! Snapshots, drift, repair and reflection.

use axum::Json;
use axum::extract::State;
use axum::response::Response;
use chrono::{DateTime, Utc};
use serde::Serialize;
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};

use super::App;
use super::error::{ApiError, Fault};
use super::input::{Body, Input, Params, Parsed, PathParams, User, UserPath, input, scalar};
use super::jobs::{JobReply, Submission, Waiting};
use super::reply::{Paging, Reply, Success, success};
use crate::{
    DriftReport, Error, Reflected, Reflection, Repaired, Snapshot, SnapshotId, SnapshotPair, SnapshotRef,
    StoredSnapshot,
};

input! {
    #[derive(IntoParams)]
    #[into_params(parameter_in = Path)]
    pub struct SnapshotPath {
        /// To read, it may also be a commit or `current`.
        snapshot_id: SnapshotId,
    }
}

input! {
    #[derive(ToSchema)]
    #[schema(example = json!({"old": "monday", "new": "current"}))]
    pub struct DriftRequest {
        /// A stored snapshot's id, a commit, `current`, or a whole snapshot.
        #[schema(value_type = Value)]
        old: SnapshotRef,
        /// The same.
        #[schema(value_type = Value)]
        new: SnapshotRef,
        /// The time against which entries age. The default is the present.
        now: Option<DateTime<Utc>>,
    }
}

input! {
    #[derive(ToSchema)]
    pub struct RepairRequest {
        /// As for `drift`.
        #[schema(value_type = Value)]
        old: SnapshotRef,
        #[schema(value_type = Value)]
        new: SnapshotRef,
        /// The id to store the result under.
        repaired_id: SnapshotId,
        now: Option<DateTime<Utc>>,
        /// Gets the job as a POST when it ends.
        callback_url: Option<String>,
    }
}

input! {
    #[derive(Default, ToSchema)]
    #[schema(example = json!({"dry_run": true}))]
    pub struct ReflectRequest {
        /// A commit or a date. The default is whatever no earlier reflection has dealt with.
        since: Option<String>,
        /// Changes nothing.
        dry_run: Option<bool>,
        /// The time against which facts age. The default is the present.
        now: Option<DateTime<Utc>>,
        /// The ids of findings to repair as they were shown. With this or `reject`, no new ones are looked for.
        accept: Option<Vec<String>>,
        /// The ids of findings that are mistaken. They do not come back.
        reject: Option<Vec<String>>,
        /// Gets the job as a POST when it ends.
        callback_url: Option<String>,
    }
}

impl Input for Snapshot {
    fn read(value: &Value) -> Parsed<Self> {
        Self::new(value.clone()).map_err(|error| match error {
            Error::InvalidSnapshot(flaws) => flaws.iter().map(Fault::from).collect(),
            other => vec![Fault::new("value_error", other.to_string(), &Value::Null)],
        })
    }
}

impl Input for SnapshotRef {
    fn read(value: &Value) -> Parsed<Self> {
        if scalar(value).is_some() {
            SnapshotId::read(value).map(Self::Named)
        } else {
            Snapshot::read(value).map(Self::Whole)
        }
    }
}

/// Stores a snapshot, and creates the user if need be
#[utoipa::path(
    put, path = "/memory/{user_id}/snapshots/{snapshot_id}", operation_id = "put_snapshot", tag = "reflection",
    params(UserPath, SnapshotPath), request_body = Snapshot,
    responses((status = OK, description = "It is stored", body = inline(Success<StoredSnapshot>))),
)]
pub async fn put(
    State(app): State<App>,
    User(user): User,
    PathParams(path): PathParams<SnapshotPath>,
    Body(snapshot): Body<Snapshot>,
) -> Reply<StoredSnapshot> {
    success(app.memory.put_snapshot(&user, &path.snapshot_id, snapshot).await?)
}

/// Gives a stored snapshot, or the facts of a commit as one
#[utoipa::path(
    get, path = "/memory/{user_id}/snapshots/{snapshot_id}", operation_id = "get_snapshot", tag = "reflection",
    params(UserPath, SnapshotPath), responses((status = OK, description = "The snapshot itself", body = Snapshot)),
)]
pub async fn show(
    State(app): State<App>,
    User(user): User,
    PathParams(path): PathParams<SnapshotPath>,
) -> Result<Json<Snapshot>, ApiError> {
    Ok(Json(app.memory.snapshot(&user, &path.snapshot_id).await?))
}

#[derive(Serialize, ToSchema)]
pub struct SnapshotName {
    snapshot_id: String,
}

#[derive(Serialize, ToSchema)]
pub struct SnapshotList {
    snapshots: Vec<SnapshotName>,
    /// Says if Redis could not be asked.
    warnings: Vec<String>,
    next_cursor: Option<String>,
}

/// Deletes a stored snapshot. History keeps it
#[utoipa::path(
    delete, path = "/memory/{user_id}/snapshots/{snapshot_id}", operation_id = "delete_snapshot", tag = "reflection",
    params(UserPath, SnapshotPath), responses((status = OK, description = "It is gone", body = inline(Success<SnapshotName>))),
)]
pub async fn delete(
    State(app): State<App>,
    User(user): User,
    PathParams(path): PathParams<SnapshotPath>,
) -> Reply<SnapshotName> {
    app.memory.delete_snapshot(&user, &path.snapshot_id).await?;
    success(SnapshotName { snapshot_id: path.snapshot_id.to_string() })
}

/// Lists the stored snapshots
#[utoipa::path(
    get, path = "/memory/{user_id}/snapshots", operation_id = "list_snapshots", tag = "reflection", params(UserPath, Paging),
    responses((status = OK, description = "One page", body = inline(Success<SnapshotList>))),
)]
pub async fn list(
    State(app): State<App>,
    User(user): User,
    Params(paging): Params<Paging>,
) -> Reply<SnapshotList> {
    let (ids, warnings) = app.memory.snapshots.list(&user).await?;
    let (ids, next_cursor) = paging.page(ids, String::as_str)?;
    let snapshots = ids.into_iter().map(|snapshot_id| SnapshotName { snapshot_id }).collect();
    success(SnapshotList { snapshots, warnings, next_cursor })
}

/// Compares two snapshots, and says which entries have drifted
#[utoipa::path(
    post, path = "/memory/{user_id}/drift", tag = "reflection", params(UserPath), request_body = DriftRequest,
    responses((status = OK, description = "How they differ", body = inline(Success<DriftReport>))),
)]
pub async fn drift(
    State(app): State<App>,
    User(user): User,
    Body(DriftRequest { old, new, now }): Body<DriftRequest>,
) -> Reply<DriftReport> {
    success(app.memory.drift(&user, SnapshotPair { old, new, now }).await?)
}

/// Stores a repaired copy of the later snapshot
#[utoipa::path(
    post, path = "/memory/{user_id}/repair", tag = "reflection", params(UserPath, Waiting), request_body = RepairRequest,
    responses((status = OK, description = "The repaired snapshot", body = inline(Success<JobReply<Repaired>>))),
)]
pub async fn repair(
    submission: Submission,
    Body(request): Body<RepairRequest>,
) -> Result<Response, ApiError> {
    let RepairRequest { old, new, repaired_id, now, callback_url } = request;
    let submitter = submission.submitter(callback_url.as_deref())?;
    submission.reply(submitter.repair(SnapshotPair { old, new, now }, repaired_id).await?).await
}

/// Checks the live memory, and repairs it in one commit
#[utoipa::path(
    post, path = "/memory/{user_id}/reflect", tag = "reflection", params(UserPath, Waiting), request_body = Option<ReflectRequest>,
    responses((status = OK, description = "What it found and did", body = inline(Success<JobReply<Reflected>>))),
)]
pub async fn reflect(
    submission: Submission,
    Body(request): Body<Option<ReflectRequest>>,
) -> Result<Response, ApiError> {
    let ReflectRequest { since, dry_run, now, accept, reject, callback_url } = request.unwrap_or_default();
    let submitter = submission.submitter(callback_url.as_deref())?;
    let reflection = Reflection { since, dry_run: dry_run == Some(true), now, accept, reject };
    submission.reply(submitter.reflect(reflection).await?).await
}
