//! A user's profile, timeline and state, in the shapes that DiffMem's clients expect.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde_json::{Value, json};
use utoipa::IntoParams;

use super::App;
use super::error::ApiError;
use super::input::{Params, User, UserPath, input};
use super::reply::{Reply, success};
use crate::agents::retrieval::context::RECENT_DAYS;
use crate::memory::unless_unknown;

const NOT_ONBOARDED: &str = "User has not been onboarded";

input! {
    #[derive(IntoParams)]
    #[into_params(parameter_in = Query)]
    pub struct Window {
        /// The default is 30.
        days_back: Option<usize>,
    }
}

/// Gives the whole profile
#[utoipa::path(
    get, path = "/memory/{user_id}/user-entity", tag = "users", params(UserPath),
    responses((status = OK, description = "`{entity: {source, type, content, tokens}}`", body = Value)),
)]
pub async fn user_entity(State(app): State<App>, User(user): User) -> Reply<Value> {
    success(json!({"entity": app.memory.profile(&user).await?, "metadata": app.metadata(&user)}))
}

/// Gives the newest timeline entries of each recent month
#[utoipa::path(
    get, path = "/memory/{user_id}/recent-timeline", tag = "users", params(UserPath, Window),
    responses((status = OK, description = "`{timeline: [{source, type, content, date, tokens}]}`", body = Value)),
)]
pub async fn recent_timeline(
    State(app): State<App>,
    User(user): User,
    Params(window): Params<Window>,
) -> Reply<Value> {
    let days = window.days_back.map_or(RECENT_DAYS, |days| days as u64);
    let mut metadata = app.metadata(&user);
    metadata["days_back"] = days.into();
    success(json!({"timeline": app.memory.recent_timeline(&user, days).await?, "metadata": metadata}))
}

/// Names the last commit that changed the profile
#[utoipa::path(
    get, path = "/memory/{user_id}/entity-version", tag = "users", params(UserPath),
    responses((status = OK, description = "`{commit_hash, committed_at, entity_path}`", body = Value)),
)]
pub async fn entity_version(State(app): State<App>, User(user): User) -> Result<Json<Value>, ApiError> {
    let path = user.profile_path().to_string();
    let none = || {
        ApiError::new(StatusCode::NOT_FOUND, "not_found", format!("No commits found for entity file: {path}"))
    };
    let (commit, time) = app.memory.profile_version(&user).await?.ok_or_else(none)?;
    let time = time.with_timezone(&chrono::Local).format("%Y-%m-%dT%H:%M:%S").to_string();
    Ok(Json(json!({"commit_hash": commit, "committed_at": time, "entity_path": path})))
}

/// Counts what the memory holds
#[utoipa::path(
    get, path = "/memory/{user_id}/status", tag = "users", params(UserPath),
    responses((status = OK, description = "`{repo_status}`, also for an unknown user", body = Value)),
)]
pub async fn status(State(app): State<App>, User(user): User) -> Reply<Value> {
    let path = app.memory.worktree(&user).to_string_lossy().into_owned();
    let status = match unless_unknown(app.memory.overview(&user).await)? {
        Some(overview) => json!({
            "repo_path": path,
            "user_id": user,
            "user_path": path,
            "onboarded": true,
            "memory_files_count": overview.entities,
            "has_timeline": overview.has_timeline,
            "has_master_index": overview.has_index,
            "pending_sessions": overview.pending_sessions,
        }),
        None => json!({"repo_path": path, "user_id": user, "onboarded": false, "error": NOT_ONBOARDED}),
    };
    success(json!({"repo_status": status, "metadata": app.metadata(&user)}))
}

/// Says what is wrong with the memory, if anything
#[utoipa::path(
    get, path = "/memory/{user_id}/validate", tag = "users", params(UserPath),
    responses((status = OK, description = "`{validation: {valid, onboarded, issues, warnings, conformance}}`", body = Value)),
)]
pub async fn validate(State(app): State<App>, User(user): User) -> Reply<Value> {
    let mut issues = unless_unknown(app.memory.edits_left_alone(&user).await)?.unwrap_or_default();
    let overview = unless_unknown(app.memory.overview(&user).await)?;
    issues.extend(overview.is_none().then(|| NOT_ONBOARDED.to_owned()));
    let mut warnings = Vec::new();
    if let Some(overview) = &overview {
        issues.extend(overview.unread_files.iter().cloned());
        warnings.extend((!overview.has_index).then_some("There is no index.md; the next write makes it"));
        warnings.extend((!overview.has_timeline).then_some("There is no timeline yet"));
        warnings.extend(overview.conformance.first().map(
            |_| "Some files' frontmatter is broken, or does not give their folder's type; see conformance",
        ));
    }
    let validation = json!({
        "valid": issues.is_empty(),
        "onboarded": overview.is_some(),
        "issues": issues,
        "warnings": warnings,
        "conformance": overview.map(|overview| overview.conformance).unwrap_or_default(),
        "user_id": user,
        "repo_path": app.memory.worktree(&user).to_string_lossy(),
    });
    success(json!({"validation": validation, "metadata": app.metadata(&user)}))
}

/// Creates the user with an empty profile, unless they have one
#[utoipa::path(
    put, path = "/memory/{user_id}", operation_id = "create_user", tag = "users", params(UserPath),
    responses((status = OK, description = "`{created}`", body = Value)),
)]
pub async fn create(State(app): State<App>, User(user): User) -> Reply<Value> {
    success(json!({"created": app.memory.create_user(&user).await?}))
}
