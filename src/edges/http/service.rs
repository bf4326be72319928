//! The routes that need no key.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde_json::{Value, json};

use super::App;
use super::error::ApiError;
use crate::services::backup::BackupHealth;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Says what this server is
#[utoipa::path(
    get, path = "/", tag = "service", security(()),
    responses((status = OK, description = "Its name and version", body = Value)),
)]
pub async fn root() -> Json<Value> {
    let description = env!("CARGO_PKG_DESCRIPTION");
    Json(
        json!({"service": "DiffMem Server", "version": VERSION, "description": description, "docs": "/docs", "health": "/health"}),
    )
}

/// Answers whenever the server runs, whatever the model is doing
#[utoipa::path(
    get, path = "/health", tag = "service", security(()),
    responses((status = OK, description = "How it is set up; `degraded` while the backup or the cluster fails", body = Value)),
)]
pub async fn health(State(app): State<App>) -> Json<Value> {
    let backup = app.memory.backup.as_ref().map(|backup| backup.health());
    let is_failing = backup.as_ref().is_some_and(BackupHealth::is_failing);
    // The cause may name the remote or a path, and this route needs no key.
    let cause = is_failing.then(|| "the backup failed; see /server/backup".to_owned());
    Json(json!({
        "status": if is_failing || app.memory.jobs.is_troubled() { "degraded" } else { "healthy" },
        "timestamp": app.timestamp(),
        "version": VERSION,
        "architecture": "git_native_agent",
        "active_contexts": app.memory.loaded_users(),
        "storage_backend": "local",
        "backup_backend": app.backup_backend(),
        "backup": backup.map(|health| BackupHealth { last_error: cause, ..health }),
        "executor_type": app.memory.jobs.name(),
        "ontology": app.memory.ontology_name(),
        "model_configured": app.memory.model_name().is_some(),
    }))
}

/// Fails while the store cannot be written, or the server is stopping
#[utoipa::path(
    get, path = "/ready", tag = "service", security(()),
    responses((status = OK, description = "Writes can be taken", body = Value)),
)]
pub async fn ready(State(app): State<App>) -> Result<Json<Value>, ApiError> {
    let not_ready =
        |error| ApiError::new(StatusCode::SERVICE_UNAVAILABLE, "not_ready", format!("Not ready: {error}"));
    app.memory.check_ready().await.map_err(not_ready)?;
    Ok(Json(json!({"status": "ready"})))
}
