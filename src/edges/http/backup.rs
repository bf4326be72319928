//! Backing up on request, and how the backup stands.

use std::time::Duration;

use axum::extract::State;
use axum::http::StatusCode;
use serde::Serialize;
use utoipa::ToSchema;

use super::App;
use super::error::ApiError;
use super::input::{Params, User, UserPath};
use super::reply::{Metadata, Paging, Reply, Success, success};
use crate::services::backup::{BackupHealth, UserBackup};
use crate::{Error, UserId};

/// Long enough to wait for a turn at the push rate, and then for a slow remote.
const SYNC_WAIT: Duration = Duration::from_secs(120);

impl App {
    pub fn backup_backend(&self) -> &'static str {
        if self.memory.backup.is_some() { "github" } else { "none" }
    }

    async fn back_up(&self, user: Option<&UserId>) -> Result<Destination, ApiError> {
        let late = |_| {
            ApiError::new(
                StatusCode::GATEWAY_TIMEOUT,
                "still_running",
                "The backup is still running; see /server/backup",
            )
        };
        tokio::time::timeout(SYNC_WAIT, self.memory.back_up(user)).await.map_err(late)??;
        let warning = "No backup is set up, so edits were committed and nothing was pushed";
        Ok(Destination {
            backup_backend: self.backup_backend(),
            warning: self.memory.backup.is_none().then_some(warning),
        })
    }
}

#[derive(Serialize, ToSchema)]
pub struct Destination {
    /// `none` or `github`.
    backup_backend: &'static str,
    /// Says if there was nowhere to back up to.
    #[serde(skip_serializing_if = "Option::is_none")]
    warning: Option<&'static str>,
}

#[derive(Serialize, ToSchema)]
pub struct Synced {
    message: String,
    synced_users: Vec<UserId>,
    timestamp: String,
    #[serde(flatten)]
    destination: Destination,
}

#[derive(Serialize, ToSchema)]
pub struct UserSynced {
    message: &'static str,
    metadata: Metadata,
    #[serde(flatten)]
    destination: Destination,
}

/// Commits hand edits, takes in the remote's commits and pushes ours, for all users
#[utoipa::path(
    post, path = "/server/sync", tag = "server",
    responses((status = OK, description = "502 if anyone is not backed up", body = inline(Success<Synced>))),
)]
pub async fn sync(State(app): State<App>) -> Reply<Synced> {
    let destination = app.back_up(None).await?;
    let synced_users = app.memory.users().await?;
    let message = format!("Backed up {} active users", synced_users.len());
    success(Synced { message, synced_users, timestamp: app.timestamp(), destination })
}

/// Commits the user's hand edits and pushes them. The server backs up its own commits without it
#[utoipa::path(
    post, path = "/memory/{user_id}/webhook/post-commit", tag = "users", params(UserPath),
    responses((status = OK, description = "502 if the user is not backed up", body = inline(Success<UserSynced>))),
)]
pub async fn post_commit(State(app): State<App>, User(user): User) -> Reply<UserSynced> {
    if !app.memory.is_onboarded(&user).await? {
        return Err(Error::UnknownUser(user).into());
    }
    let destination = app.back_up(Some(&user)).await?;
    success(UserSynced {
        message: "Post-commit backup completed",
        metadata: app.metadata(&user),
        destination,
    })
}

#[derive(Serialize, ToSchema)]
pub struct BackupReport {
    /// `none` or `github`.
    backend: &'static str,
    remote: Option<String>,
    #[serde(flatten)]
    health: Option<BackupHealth>,
    users: Vec<UserBackup>,
    next_cursor: Option<String>,
}

/// Says how far each user is backed up, and what went wrong last
#[utoipa::path(
    get, path = "/server/backup", tag = "server", params(Paging),
    responses((status = OK, description = "One page of users", body = inline(Success<BackupReport>))),
)]
pub async fn report(State(app): State<App>, Params(paging): Params<Paging>) -> Reply<BackupReport> {
    let (backup, mut users) = (app.memory.backup.as_ref(), Vec::new());
    if let Some(backup) = backup {
        users = backup.users().await?;
    }
    let (users, next_cursor) = paging.page(users, |user| user.user_id.as_str())?;
    let (remote, health) = backup.map(|backup| (backup.remote.url.clone(), backup.health())).unzip();
    success(BackupReport { backend: app.backup_backend(), remote, health, users, next_cursor })
}
