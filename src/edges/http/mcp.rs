//! MCP over Streamable HTTP. Its tools call the routes in this process, with the caller's own key.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::http::header::AUTHORIZATION;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Router};
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};

use super::error::ApiError;
use super::input::User;
use super::{App, InProcess, access};
use crate::UserId;
use crate::edges::mcp::Tools;

/// For the user that the path names. A token's right to them was checked on the way here.
pub async fn for_path(
    State(app): State<App>,
    Extension(routes): Extension<Router>,
    User(user): User,
    request: Request,
) -> Result<Response, ApiError> {
    serve(&app, routes, user, request).await
}

/// For the user whose token it is.
pub async fn for_token(
    State(app): State<App>,
    Extension(routes): Extension<Router>,
    request: Request,
) -> Result<Response, ApiError> {
    let nobody =
        || ApiError::new(StatusCode::NOT_FOUND, "not_found", "Use /mcp/{user_id}, or send a user's token");
    let user = access::identify(&app, request.headers()).await?.ok_or_else(nobody)?.user_id;
    serve(&app, routes, user, request).await
}

async fn serve(app: &App, routes: Router, user: UserId, request: Request) -> Result<Response, ApiError> {
    let read_only = access::identify(app, request.headers()).await?.is_some_and(|grant| grant.read_only);
    let api = Arc::new(InProcess { routes, authorization: request.headers().get(AUTHORIZATION).cloned() });
    // No session is kept, so a restart goes unnoticed. Hosts and origins are checked as for every route.
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(app.settings.max_body_bytes)
        .disable_allowed_hosts();
    let tools = move || Ok(Tools { api: api.clone(), user: user.clone(), read_only });
    Ok(StreamableHttpService::new(tools, Arc::new(NeverSessionManager::default()), config)
        .handle(request)
        .await
        .into_response())
}
