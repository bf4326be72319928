//! Users, tokens and usage, for whoever holds the admin key.

use axum::extract::State;
use axum::http::HeaderMap;
use chrono::{DateTime, NaiveDate, Utc};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::input::{Body, Params, PathParams, User, UserPath, input};
use super::reply::{Paging, Reply, Success, success};
use super::{App, access};
use crate::base::threads::blocking;
use crate::memory::CheckState;
use crate::model::{Limits, UsageFilter, UsageRecord};
use crate::services::accounts::Grant;
use crate::{Error, Usage, UserId};

input! {
    #[derive(ToSchema)]
    pub struct TokenRequest {
        /// The one user whose memory it opens. They need not exist yet.
        user_id: UserId,
        /// The default is false.
        read_only: Option<bool>,
        /// The shared memories that it may name in `retrieve`.
        reads: Option<Vec<UserId>>,
        /// From this moment on it no longer works. The default is never.
        expires_at: Option<DateTime<Utc>>,
    }
}

input! {
    #[derive(PartialEq, IntoParams, ToSchema)]
    #[into_params(parameter_in = Query)]
    pub struct TokenChoice {
        /// Only the token with this id.
        id: Option<String>,
        /// Only this user's tokens.
        user_id: Option<UserId>,
    }
}

input! {
    #[derive(IntoParams)]
    #[into_params(parameter_in = Path)]
    pub struct TokenPath {
        /// From the reply that issued the token.
        id: String,
    }
}

input! {
    #[derive(IntoParams)]
    #[into_params(parameter_in = Query)]
    pub struct UsageQuery {
        /// Only this user's.
        user_id: Option<UserId>,
        /// The first day, in UTC.
        from: Option<NaiveDate>,
        /// The last day.
        to: Option<NaiveDate>,
    }
}

impl TokenChoice {
    fn matches(&self, grant: &Grant) -> bool {
        self.id.as_ref().is_none_or(|id| *id == grant.id)
            && self.user_id.as_ref().is_none_or(|user| *user == grant.user_id)
    }
}

#[derive(Serialize, ToSchema)]
pub struct UserList {
    users: Vec<UserId>,
    /// Of all pages.
    count: usize,
    note: &'static str,
    next_cursor: Option<String>,
    timestamp: String,
}

/// Lists the users. It gives all of them unless `limit` is set
#[utoipa::path(
    get, path = "/server/users", tag = "server", params(Paging),
    responses((status = OK, description = "One page", body = inline(Success<UserList>))),
)]
pub async fn users(State(app): State<App>, Params(paging): Params<Paging>) -> Reply<UserList> {
    let users = app.memory.users().await?;
    let count = users.len();
    let (users, next_cursor) = paging.or_all().page(users, UserId::as_str)?;
    let note = "Lists every user in the store";
    success(UserList { users, count, note, next_cursor, timestamp: app.timestamp() })
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Issued {
    #[serde(flatten)]
    pub grant: Grant,
    /// It is shown this once.
    pub token: String,
}

/// Issues a key for one user
#[utoipa::path(
    post, path = "/server/tokens", tag = "server", request_body = TokenRequest,
    responses((status = OK, description = "The token", body = inline(Success<Issued>))),
)]
pub async fn issue_token(State(app): State<App>, Body(request): Body<TokenRequest>) -> Reply<Issued> {
    // Anyone could otherwise make one now, and keep it for when a key is set.
    if app.settings.api_key.is_none() {
        return Err(Error::Conflict(
            "Tokens need API_KEY to be in force; until then every route is open".into(),
        )
        .into());
    }
    let TokenRequest { user_id, read_only, reads, expires_at } = request;
    if expires_at.is_some_and(|expiry| expiry <= app.memory.now()) {
        return Err(Error::invalid("expires_at", "has passed already").into());
    }
    let (read_only, reads) = (read_only == Some(true), reads.unwrap_or_default());
    let grant = Grant { read_only, reads, expires_at, ..Grant::new(user_id, app.memory.now()) };
    let (grant, token) =
        blocking(move || app.memory.tokens.issue(&grant).map(|token| (grant, token))).await?;
    success(Issued { grant, token })
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct TokenList {
    pub tokens: Vec<Grant>,
    next_cursor: Option<String>,
}

/// Lists tokens, without their secrets
#[utoipa::path(
    get, path = "/server/tokens", tag = "server", params(TokenChoice, Paging),
    responses((status = OK, description = "One page", body = inline(Success<TokenList>))),
)]
pub async fn tokens(
    State(app): State<App>,
    Params(choice): Params<TokenChoice>,
    Params(paging): Params<Paging>,
) -> Reply<TokenList> {
    let all = blocking(move || app.memory.tokens.list()).await?;
    let chosen = all.into_iter().filter(|grant| choice.matches(grant)).collect();
    let (tokens, next_cursor) = paging.page(chosen, |grant| &grant.id)?;
    success(TokenList { tokens, next_cursor })
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Revoked {
    /// The ids of the tokens.
    pub revoked: Vec<String>,
}

/// Revokes a token, or all of a user's. The choice is in the query or the body
#[utoipa::path(
    delete, path = "/server/tokens", tag = "server", params(TokenChoice), request_body = Option<TokenChoice>,
    responses((status = OK, description = "They no longer work", body = inline(Success<Revoked>))),
)]
pub async fn revoke_tokens(
    State(app): State<App>,
    Params(query): Params<TokenChoice>,
    Body(body): Body<Option<TokenChoice>>,
) -> Reply<Revoked> {
    let mut given =
        body.into_iter().chain([query]).filter(|choice| choice.id.is_some() || choice.user_id.is_some());
    let choice = given.next().ok_or_else(|| Error::invalid("id", "or user_id is required"))?;
    if given.next().is_some_and(|other| other != choice) {
        return Err(
            Error::invalid("id", "and user_id must be in the query or in the body, not in both").into()
        );
    }
    revoke(app, choice).await
}

/// Revokes a token
#[utoipa::path(
    delete, path = "/server/tokens/{id}", tag = "server", params(TokenPath),
    responses((status = OK, description = "They no longer work", body = inline(Success<Revoked>))),
)]
pub async fn revoke_token(State(app): State<App>, PathParams(path): PathParams<TokenPath>) -> Reply<Revoked> {
    revoke(app, TokenChoice { id: Some(path.id), user_id: None }).await
}

async fn revoke(app: App, choice: TokenChoice) -> Reply<Revoked> {
    let id = choice.id.clone();
    let revoked = blocking(move || app.memory.tokens.revoke(|grant| choice.matches(grant))).await?;
    match id.filter(|_| revoked.is_empty()) {
        Some(id) => Err(Error::not_found("Token", id).into()),
        None => success(Revoked { revoked }),
    }
}

#[derive(Serialize, ToSchema)]
pub struct UsageReport {
    usage: Vec<UsageRecord>,
    /// Of all pages.
    total: Usage,
    limits: Limits,
    next_cursor: Option<String>,
}

/// Lists model calls and tokens by day, user and step, newest day first
#[utoipa::path(
    get, path = "/server/usage", tag = "server", params(UsageQuery, Paging),
    responses((status = OK, description = "One page", body = inline(Success<UsageReport>))),
)]
pub async fn usage(
    State(app): State<App>,
    Params(query): Params<UsageQuery>,
    Params(paging): Params<Paging>,
) -> Reply<UsageReport> {
    let (spending, filter) = (
        app.memory.models.spending.clone(),
        UsageFilter { user: query.user_id, from: query.from, to: query.to },
    );
    let records = blocking(move || spending.list(&filter)).await?;
    let total = records.iter().map(|record| record.usage).sum();
    let keyed = records
        .into_iter()
        .map(|record| (format!("{}/{}/{}", record.day, record.user_id, record.step), record));
    let (page, next_cursor) = paging.page(keyed.collect(), |(key, _)| key)?;
    let usage = page.into_iter().map(|(_, record)| record).collect();
    success(UsageReport { usage, total, limits: app.memory.models.spending.limits, next_cursor })
}

input! {
    #[derive(IntoParams)]
    #[into_params(parameter_in = Query)]
    pub struct DaysQuery {
        /// The first day, in UTC.
        from: Option<NaiveDate>,
        /// The last day.
        to: Option<NaiveDate>,
    }
}

/// Lists the user's own model calls and tokens by day and step, newest day first
#[utoipa::path(
    get, path = "/memory/{user_id}/usage", tag = "users", params(UserPath, DaysQuery, Paging),
    responses((status = OK, description = "One page", body = inline(Success<UsageReport>))),
)]
pub async fn own_usage(
    app: State<App>,
    User(user): User,
    Params(DaysQuery { from, to }): Params<DaysQuery>,
    paging: Params<Paging>,
) -> Reply<UsageReport> {
    usage(app, Params(UsageQuery { user_id: Some(user), from, to }), paging).await
}

#[derive(Serialize, ToSchema)]
pub struct Caller {
    /// Whether the server asks for a key at all.
    needs_key: bool,
    /// What the caller's token allows. It is null for the admin.
    token: Option<Grant>,
}

/// Says whose key the request has, and what it may do
#[utoipa::path(
    get, path = "/whoami", tag = "service",
    responses((status = OK, description = "The caller", body = inline(Success<Caller>))),
)]
pub async fn whoami(State(app): State<App>, headers: HeaderMap) -> Reply<Caller> {
    success(Caller {
        needs_key: app.settings.api_key.is_some(),
        token: access::identify(&app, &headers).await?,
    })
}

/// Packs the store's loose objects now, as it does by itself when there are many
#[utoipa::path(
    post, path = "/server/repack", tag = "server",
    responses((status = OK, description = "What it did", body = inline(Success<crate::Repacked>))),
)]
pub async fn repack(State(app): State<App>) -> Reply<crate::Repacked> {
    success(app.memory.repack().await?)
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Diagnosis {
    pub healthy: bool,
    pub checks: Vec<crate::memory::Check>,
}

/// Reads every user's memory, tries the models on samples and backs up, and says how each went
#[utoipa::path(
    post, path = "/server/doctor", tag = "server",
    responses((status = OK, description = "Also when a check fails", body = inline(Success<Diagnosis>))),
)]
pub async fn doctor(State(app): State<App>) -> Reply<Diagnosis> {
    let checks = app.memory.check_up().await;
    success(Diagnosis { healthy: checks.iter().all(|check| check.state != CheckState::Failed), checks })
}
