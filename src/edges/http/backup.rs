//! Backing up on request, and how the backup stands.

use std::time::Duration;

use axum::extract::State;
use axum::http::StatusCode;
use serde::Serialize;
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::App;
use super::error::ApiError;
use super::input::{Params, User, UserPath};
use super::reply::{Paging, Reply, Success, success};
use crate::services::backup::{BackupHealth, UserBackup};
use crate::{Error, UserId};

/// Long enough to wait for a turn at the push rate, and then for a slow remote.
const SYNC_WAIT: Duration = Duration::from_secs(120);

impl App {
    pub fn backup_backend(&self) -> &'static str {
        if self.memory.backup.is_some() { "github" } else { "none" }
    }

    /// Adds to the reply whether there was anywhere to back up to.
    async fn back_up(
        &self,
        user: Option<&UserId>,
        reply: impl AsyncFnOnce() -> Result<Value, Error>,
    ) -> Reply<Value> {
        let late = |_| {
            ApiError::new(
                StatusCode::GATEWAY_TIMEOUT,
                "still_running",
                "The backup is still running; see /server/backup",
            )
        };
        tokio::time::timeout(SYNC_WAIT, self.memory.back_up(user)).await.map_err(late)??;
        let mut reply = reply().await?;
        reply["backup_backend"] = self.backup_backend().into();
        if self.memory.backup.is_none() {
            reply["warning"] = "No backup is set up, so edits were committed and nothing was pushed".into();
        }
        success(reply)
    }
}

/// Commits hand edits, takes in the remote's commits and pushes ours, for all users
#[utoipa::path(
    post, path = "/server/sync", tag = "server",
    responses((status = OK, description = "`{message, synced_users}`; 502 if anyone is not backed up", body = Value)),
)]
pub async fn sync(State(app): State<App>) -> Reply<Value> {
    app.back_up(None, async || {
        let users = app.memory.users().await?;
        let message = format!("Backed up {} active users", users.len());
        Ok(json!({"message": message, "synced_users": users, "timestamp": app.timestamp()}))
    })
    .await
}

/// Commits the user's hand edits and pushes them. The server backs up its own commits without it
#[utoipa::path(
    post, path = "/memory/{user_id}/webhook/post-commit", tag = "users", params(UserPath),
    responses((status = OK, description = "502 if the user is not backed up", body = Value)),
)]
pub async fn post_commit(State(app): State<App>, User(user): User) -> Reply<Value> {
    if !app.memory.is_onboarded(&user).await? {
        return Err(Error::UnknownUser(user).into());
    }
    app.back_up(Some(&user), async || {
        Ok(json!({"message": "Post-commit backup completed", "metadata": app.metadata(&user)}))
    })
    .await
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
