//! The routes that need no key.

use axum::Json;
use axum::extract::State;
use serde_json::{Value, json};

use super::App;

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
    responses((status = OK, description = "How it is set up", body = Value)),
)]
pub async fn health(State(app): State<App>) -> Json<Value> {
    Json(json!({
        "status": "healthy",
        "timestamp": app.timestamp(),
        "version": VERSION,
        "architecture": "git_native_agent",
        "active_contexts": app.memory.loaded_users(),
        "storage_backend": "local",
        "backup_backend": "none",
        "executor_type": "InlineExecutor",
        "ontology": app.memory.ontology_name(),
        "model_configured": app.memory.model_name().is_some(),
    }))
}
