//! The routes that need no key.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::Serialize;
use utoipa::ToSchema;

use super::App;
use super::error::ApiError;
use crate::base::dates::stamp;
use crate::model::{EmbedderHealth, EmbedderState};
use crate::services::backup::BackupHealth;

const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(Serialize, ToSchema)]
pub struct Service {
    service: &'static str,
    version: &'static str,
    description: &'static str,
    docs: &'static str,
    health: &'static str,
}

#[derive(Serialize, ToSchema)]
pub struct Health {
    /// `healthy` or `degraded`.
    status: &'static str,
    timestamp: String,
    version: &'static str,
    architecture: &'static str,
    /// How many users' memories are in the cache.
    active_contexts: u64,
    storage_backend: &'static str,
    backup_backend: &'static str,
    backup: Option<BackupHealth>,
    executor_type: &'static str,
    ontology: String,
    model_configured: bool,
    model: ModelHealth,
    embedder: EmbedderHealth,
}

#[derive(Serialize, ToSchema)]
pub struct ModelHealth {
    /// `off`, `ok`, or `failing` from a call that the provider failed until one that it answers.
    state: &'static str,
    failing_since: Option<String>,
    /// Such as `HTTP 503` or `timeout`.
    cause: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Ready {
    /// Always `ready`.
    status: &'static str,
}

/// Says what this server is
#[utoipa::path(
    get, path = "/", tag = "service", security(()),
    responses((status = OK, description = "Its name and version", body = Service)),
)]
pub async fn root() -> Json<Service> {
    let description = env!("CARGO_PKG_DESCRIPTION");
    Json(Service {
        service: "DiffMem Server",
        version: VERSION,
        description,
        docs: "/docs",
        health: "/health",
    })
}

/// Answers whenever the server runs, whatever the model is doing
#[utoipa::path(
    get, path = "/health", tag = "service", security(()),
    responses((status = OK, description = "How it is set up; `degraded` while the model, the backup, the embedder or the cluster fails", body = Health)),
)]
pub async fn health(State(app): State<App>) -> Json<Health> {
    let backup = app.memory.backup.as_ref().map(|backup| backup.health());
    let is_failing = backup.as_ref().is_some_and(BackupHealth::is_failing);
    // The cause may name the remote or a path, and this route needs no key.
    let cause = is_failing.then(|| "the backup failed; see /server/backup".to_owned());
    let embedder = app.memory.models.embedder_health();
    let outage = app.memory.models.outage();
    let model = ModelHealth {
        state: match &outage {
            Some(_) => "failing",
            None if app.memory.models.is_set() => "ok",
            None => "off",
        },
        failing_since: outage.as_ref().map(|outage| stamp(outage.since)),
        cause: outage.map(|outage| outage.cause),
    };
    let is_degraded = is_failing
        || model.cause.is_some()
        || app.memory.jobs.is_troubled()
        || embedder.state == EmbedderState::Failed;
    Json(Health {
        status: if is_degraded { "degraded" } else { "healthy" },
        timestamp: app.timestamp(),
        version: VERSION,
        architecture: "git_native_agent",
        active_contexts: app.memory.loaded_users(),
        storage_backend: "local",
        backup_backend: app.backup_backend(),
        backup: backup.map(|health| BackupHealth { last_error: cause, ..health }),
        executor_type: app.memory.jobs.name(),
        ontology: app.memory.ontology_name().to_owned(),
        model_configured: app.memory.model_name().is_some(),
        model,
        embedder,
    })
}

/// Fails while the store cannot be written, or the server is stopping
#[utoipa::path(
    get, path = "/ready", tag = "service", security(()),
    responses((status = OK, description = "Writes can be taken", body = Ready)),
)]
pub async fn ready(State(app): State<App>) -> Result<Json<Ready>, ApiError> {
    let not_ready =
        |error| ApiError::new(StatusCode::SERVICE_UNAVAILABLE, "not_ready", format!("Not ready: {error}"));
    app.memory.check_ready().await.map_err(not_ready)?;
    Ok(Json(Ready { status: "ready" }))
}
