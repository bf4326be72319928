//! Onboarding, in the shapes that DiffMem's clients expect.

use axum::extract::State;
use chrono::NaiveDate;
use serde::Serialize;
use utoipa::ToSchema;

use super::App;
use super::error::ApiError;
use super::input::{Body, User, UserPath, input};
use super::reply::{Reply, Success, success};
use crate::document::{index, timeline};
use crate::{Changes, Error, NewUser, Report, SessionId, SessionState, Usage, UserId};

input! {
    #[derive(ToSchema)]
    pub struct OnboardRequest {
        /// What is known about the user, in prose.
        #[schema(example = "Ada is a cartographer. She lives in Bath.")]
        user_info: Option<String>,
        /// A profile in Markdown, kept as it is. It takes the place of `user_info`.
        #[schema(example = json!(null))]
        template: Option<String>,
        /// The default is `onboard-YYYYMMDD-HHMMSS`.
        session_id: Option<SessionId>,
        /// When it was true. With none, a session of any date may change it.
        session_date: Option<NaiveDate>,
    }
}

#[derive(Serialize, ToSchema)]
pub struct Onboarded {
    message: String,
    result: OnboardResult,
    /// Of the onboarding session. With no model it stays pending.
    state: SessionState,
    commit: Option<String>,
    changes: Changes,
    secrets_masked: usize,
    usage: Usage,
    metadata: Timestamp,
}

#[derive(Serialize, ToSchema)]
struct OnboardResult {
    success: bool,
    user_id: UserId,
    session_id: SessionId,
    template_used: bool,
    entities_created: usize,
    files_created: FilesCreated,
    timestamp: String,
}

#[derive(Serialize, ToSchema)]
struct FilesCreated {
    user_file: String,
    /// Their names.
    entities: Vec<String>,
    timeline: String,
    master_index: &'static str,
}

#[derive(Serialize, ToSchema)]
struct Timestamp {
    timestamp: String,
}

/// Creates a user from a description
#[utoipa::path(
    post, path = "/memory/{user_id}/onboard", tag = "users", params(UserPath),
    request_body = OnboardRequest,
    responses((status = OK, description = "The user exists", body = inline(Success<Onboarded>))),
)]
pub async fn onboard(
    State(app): State<App>,
    User(user): User,
    Body(request): Body<OnboardRequest>,
) -> Reply<Onboarded> {
    let OnboardRequest { user_info, template, session_id, session_date: date } = request;
    let template_used = template.as_ref().is_some_and(|template| !template.trim().is_empty());
    let new = NewUser { user_info: user_info.unwrap_or_default(), template, session_id, date };
    let report =
        app.memory.onboard(&user, new).await.map_err(|error| ApiError::during("Onboarding", error))?;
    let Report { session_id, state, commit, changes, secrets_masked, usage, created, .. } = report;
    let today = app.memory.overview(&user).await?.settings.day_at(app.memory.now());
    let month = timeline::path(date.unwrap_or(today));
    let user_file = app.memory.worktree(&user).join(user.profile_path().as_str());
    let message = format!("User {user} successfully onboarded");
    let result = OnboardResult {
        success: true,
        user_id: user,
        session_id,
        template_used,
        entities_created: created.len(),
        files_created: FilesCreated {
            user_file: user_file.to_string_lossy().into_owned(),
            entities: created,
            timeline: month.file_name().to_owned(),
            master_index: index::INDEX_FILE,
        },
        timestamp: app.timestamp(),
    };
    let metadata = Timestamp { timestamp: app.timestamp() };
    success(Onboarded { message, result, state, commit, changes, secrets_masked, usage, metadata })
}

#[derive(Serialize, ToSchema)]
pub struct OnboardStatus {
    user_id: UserId,
    onboarded: bool,
    message: String,
    timestamp: String,
    /// Why the memory could not be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

/// Says whether the user has a profile
#[utoipa::path(
    get, path = "/memory/{user_id}/onboard-status", tag = "users", params(UserPath),
    responses((status = OK, description = "Also for an unknown user", body = inline(Success<OnboardStatus>))),
)]
pub async fn onboard_status(State(app): State<App>, User(user): User) -> Reply<OnboardStatus> {
    let (onboarded, error) = match app.memory.is_onboarded(&user).await {
        Ok(onboarded) => (onboarded, None),
        Err(down @ Error::Cluster(_)) => return Err(down.into()),
        Err(error) => (false, Some(error.to_string())),
    };
    let message = format!("User {user} is {}onboarded", if onboarded { "" } else { "not " });
    success(OnboardStatus { user_id: user, onboarded, message, timestamp: app.timestamp(), error })
}
