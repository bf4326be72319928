//! A user's profile, timeline and state, in the shapes that DiffMem's clients expect.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::Serialize;
use utoipa::{IntoParams, ToSchema};

use super::App;
use super::error::ApiError;
use super::input::{Body, Clearable, Params, User, UserPath, input};
use super::reply::{Metadata, Reply, Success, success};
use crate::agents::retrieval::context::RECENT_DAYS;
use crate::memory::unless_unknown;
use crate::{Excerpt, SettingsChange, UpdatedSettings, UserId, UserSettings, Violation};

const NOT_ONBOARDED: &str = "User has not been onboarded";

input! {
    #[derive(IntoParams)]
    #[into_params(parameter_in = Query)]
    pub struct Window {
        /// The default is 30.
        days_back: Option<usize>,
    }
}

#[derive(Serialize, ToSchema)]
pub struct UserEntity {
    entity: Excerpt,
    metadata: Metadata,
}

/// Gives the whole profile
#[utoipa::path(
    get, path = "/memory/{user_id}/user-entity", tag = "users", params(UserPath),
    responses((status = OK, description = "The profile", body = inline(Success<UserEntity>))),
)]
pub async fn user_entity(State(app): State<App>, User(user): User) -> Reply<UserEntity> {
    success(UserEntity { entity: app.memory.profile(&user).await?, metadata: app.metadata(&user) })
}

#[derive(Serialize, ToSchema)]
pub struct RecentTimeline {
    timeline: Vec<Excerpt>,
    metadata: TimelineMetadata,
}

#[derive(Serialize, ToSchema)]
struct TimelineMetadata {
    #[serde(flatten)]
    usual: Metadata,
    days_back: u64,
}

/// Gives the newest timeline entries of each recent month
#[utoipa::path(
    get, path = "/memory/{user_id}/recent-timeline", tag = "users", params(UserPath, Window),
    responses((status = OK, description = "Newest month first", body = inline(Success<RecentTimeline>))),
)]
pub async fn recent_timeline(
    State(app): State<App>,
    User(user): User,
    Params(window): Params<Window>,
) -> Reply<RecentTimeline> {
    let days = window.days_back.map_or(RECENT_DAYS, |days| days as u64);
    let metadata = TimelineMetadata { usual: app.metadata(&user), days_back: days };
    success(RecentTimeline { timeline: app.memory.recent_timeline(&user, days).await?, metadata })
}

#[derive(Serialize, ToSchema)]
pub struct EntityVersion {
    commit_hash: String,
    /// In the server's local time.
    committed_at: String,
    entity_path: String,
}

/// Names the last commit that changed the profile
#[utoipa::path(
    get, path = "/memory/{user_id}/entity-version", tag = "users", params(UserPath),
    responses((status = OK, description = "The commit", body = EntityVersion)),
)]
pub async fn entity_version(
    State(app): State<App>,
    User(user): User,
) -> Result<Json<EntityVersion>, ApiError> {
    let path = user.profile_path().to_string();
    let none = || {
        ApiError::new(StatusCode::NOT_FOUND, "not_found", format!("No commits found for entity file: {path}"))
    };
    let (commit, time) = app.memory.profile_version(&user).await?.ok_or_else(none)?;
    let time = time.with_timezone(&chrono::Local).format("%Y-%m-%dT%H:%M:%S").to_string();
    Ok(Json(EntityVersion { commit_hash: commit, committed_at: time, entity_path: path }))
}

#[derive(Serialize, ToSchema)]
pub struct Status {
    repo_status: RepoStatus,
    metadata: Metadata,
}

#[derive(Serialize, ToSchema)]
struct RepoStatus {
    repo_path: String,
    user_id: UserId,
    onboarded: bool,
    #[serde(flatten)]
    contents: Contents,
}

#[derive(Serialize, ToSchema)]
#[serde(untagged)]
enum Contents {
    Known {
        user_path: String,
        memory_files_count: usize,
        has_timeline: bool,
        has_master_index: bool,
        pending_sessions: usize,
        /// How many texts wait for the embedder.
        unindexed: usize,
        #[serde(flatten)]
        settings: UserSettings,
    },
    Unknown {
        error: &'static str,
    },
}

/// Counts what the memory holds
#[utoipa::path(
    get, path = "/memory/{user_id}/status", tag = "users", params(UserPath),
    responses((status = OK, description = "Also for an unknown user", body = inline(Success<Status>))),
)]
pub async fn status(State(app): State<App>, User(user): User) -> Reply<Status> {
    let path = app.memory.worktree(&user).to_string_lossy().into_owned();
    let overview = unless_unknown(app.memory.overview(&user).await)?;
    let contents = match &overview {
        Some(overview) => Contents::Known {
            user_path: path.clone(),
            memory_files_count: overview.entities,
            has_timeline: overview.has_timeline,
            has_master_index: overview.has_index,
            pending_sessions: overview.pending_sessions,
            unindexed: app.memory.unindexed(&user).await?,
            settings: overview.settings.clone(),
        },
        None => Contents::Unknown { error: NOT_ONBOARDED },
    };
    let repo_status =
        RepoStatus { repo_path: path, user_id: user.clone(), onboarded: overview.is_some(), contents };
    success(Status { repo_status, metadata: app.metadata(&user) })
}

#[derive(Serialize, ToSchema)]
pub struct Validated {
    validation: Validation,
    metadata: Metadata,
}

#[derive(Serialize, ToSchema)]
struct Validation {
    /// There are no issues.
    valid: bool,
    onboarded: bool,
    issues: Vec<String>,
    warnings: Vec<&'static str>,
    conformance: Vec<Violation>,
    user_id: UserId,
    repo_path: String,
}

/// Says what is wrong with the memory, if anything
#[utoipa::path(
    get, path = "/memory/{user_id}/validate", tag = "users", params(UserPath),
    responses((status = OK, description = "Also for an unknown user", body = inline(Success<Validated>))),
)]
pub async fn validate(State(app): State<App>, User(user): User) -> Reply<Validated> {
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
    let validation = Validation {
        valid: issues.is_empty(),
        onboarded: overview.is_some(),
        issues,
        warnings,
        conformance: overview.map(|overview| overview.conformance).unwrap_or_default(),
        user_id: user.clone(),
        repo_path: app.memory.worktree(&user).to_string_lossy().into_owned(),
    };
    success(Validated { validation, metadata: app.metadata(&user) })
}

#[derive(Serialize, ToSchema)]
pub struct Created {
    /// False if they had a profile already.
    created: bool,
}

/// Creates the user with an empty profile, unless they have one
#[utoipa::path(
    put, path = "/memory/{user_id}", operation_id = "create_user", tag = "users", params(UserPath),
    responses((status = OK, description = "The user exists", body = inline(Success<Created>))),
)]
pub async fn create(State(app): State<App>, User(user): User) -> Reply<Created> {
    success(Created { created: app.memory.create_user(&user).await? })
}

input! {
    #[derive(ToSchema)]
    #[schema(example = json!({"timezone": "Europe/Lisbon"}))]
    pub struct SettingsRequest {
        /// An IANA name. Null goes back to the server's.
        #[schema(value_type = Option<String>)]
        timezone: Clearable<String>,
        /// The language to write facts in. Null goes back to the server's.
        #[schema(value_type = Option<String>)]
        language: Clearable<String>,
    }
}

/// Sets the user's time zone or language
#[utoipa::path(
    patch, path = "/memory/{user_id}", tag = "users", params(UserPath), request_body = SettingsRequest,
    responses((status = OK, description = "The settings as they now stand", body = inline(Success<UpdatedSettings>))),
)]
pub async fn update_settings(
    State(app): State<App>,
    User(user): User,
    Body(request): Body<SettingsRequest>,
) -> Reply<UpdatedSettings> {
    let change = SettingsChange { timezone: request.timezone.0, language: request.language.0 };
    success(app.memory.update_settings(&user, change).await?)
}
