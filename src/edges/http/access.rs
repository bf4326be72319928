//! Who may call: the admin key and users' tokens, and from which web pages and under which names.

use std::time::Duration;

use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, ETAG, HOST, ORIGIN, REFERER, RETRY_AFTER, USER_AGENT};
use axum::http::{HeaderMap, HeaderName, Method, StatusCode};
use axum::middleware::Next;
use axum::response::Response;
use subtle::ConstantTimeEq;
use tower_http::cors::{AllowHeaders, AllowMethods, AllowOrigin, CorsLayer, ExposeHeaders};

use super::App;
use super::error::ApiError;
use super::input::User;
use super::observe::REQUEST_ID;
use super::owner_address::KEY_START;
use super::proxy::WARNING;
use crate::base::hosts::{ip_of, split_port};
use crate::base::ids::UserId;
use crate::config::ServerSettings;
use crate::services::accounts::Grant;

/// What a group of routes asks of its caller. The admin key passes everywhere.
#[derive(Clone, Copy, PartialEq)]
pub enum Right {
    Read,
    Write,
    Administer,
}

/// A request that a user's token made carries that token's [`Grant`] from here on.
pub async fn require(
    State((app, right)): State<(App, Right)>,
    mut request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    if let Some(grant) = identify(&app, request.headers()).await? {
        if right == Right::Administer {
            return Err(forbidden("This route needs the admin key"));
        }
        let User(user) = axum::RequestExt::extract_parts_with_state(&mut request, &app).await?;
        check_grant(&grant, &user, right)?;
        request.extensions_mut().insert(grant);
    }
    Ok(next.run(request).await)
}

pub fn check_grant(grant: &Grant, user: &UserId, right: Right) -> Result<(), ApiError> {
    if *user != grant.user_id {
        Err(forbidden("This token is for another user"))
    } else if right == Right::Write && grant.read_only {
        Err(forbidden("This token is read-only"))
    } else {
        Ok(())
    }
}

/// Refuses a shared memory that the token was not given.
pub fn check_reads(grant: Option<&Grant>, shared: &[UserId]) -> Result<(), ApiError> {
    let is_closed = |name: &&UserId| grant.is_some_and(|it| it.user_id != **name && !it.reads.contains(name));
    let refusal = |name| Err(forbidden(&format!("This token does not have {name} in its reads")));
    shared.iter().find(is_closed).map_or(Ok(()), refusal)
}

fn forbidden(detail: &str) -> ApiError {
    ApiError::new(StatusCode::FORBIDDEN, "forbidden", detail)
}

/// Whether the caller is a command on the same data folder.
pub fn is_owner(app: &App, headers: &HeaderMap) -> bool {
    has_key(headers, &app.owner_address.key)
}

fn has_key(headers: &HeaderMap, key: &str) -> bool {
    given_key(headers).is_some_and(|given| given.as_bytes().ct_eq(key.as_bytes()).into())
}

fn given_key(headers: &HeaderMap) -> Option<&str> {
    let (scheme, key) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| key.trim())
}

/// `None` for the admin, which is anyone while no key is in force.
pub async fn identify(app: &App, headers: &HeaderMap) -> Result<Option<Grant>, ApiError> {
    let refuse = |detail| ApiError::new(StatusCode::UNAUTHORIZED, "unauthorized", detail);
    let given = given_key(headers);
    match (&app.settings.api_key, given) {
        _ if is_owner(app, headers) => Ok(None),
        (Some(key), _) if has_key(headers, key.expose()) => Ok(None),
        (None, _) if app.wanted.is_none() && !given.is_some_and(|key| key.starts_with(KEY_START)) => Ok(None),
        (_, None) => Err(refuse("Authorization header required")),
        (_, Some(token)) => match app.memory.tokens.grant(token).await? {
            Some(grant) if grant.expires_at.is_some_and(|expiry| expiry <= app.memory.now()) => {
                Err(refuse("This token has expired"))
            }
            grant => grant.map(Some).ok_or_else(|| refuse("Invalid API key")),
        },
    }
}

/// Refuses other sites' pages outright. CORS alone would hide the reply from them but still let a write through.
pub async fn check_site(State(app): State<App>, request: Request, next: Next) -> Result<Response, ApiError> {
    let host = header(&request, HOST).or(request.uri().authority().map(|authority| authority.as_str()));
    if host.is_some_and(|host| !is_our_name(&app, host, &request)) {
        return Err(ApiError::new(
            StatusCode::FORBIDDEN,
            "host_not_allowed",
            "Disallowed host; list it in ALLOWED_HOSTS",
        ));
    }
    if let Some(origin) = header(&request, ORIGIN) {
        let is_own = origin.split_once("://").map(|(_, host)| host) == host;
        let is_listed = app
            .settings
            .allowed_origins
            .iter()
            .any(|listed| listed == "*" || listed.eq_ignore_ascii_case(origin));
        if !is_own && !is_listed {
            let status = if request.method() == Method::OPTIONS {
                StatusCode::BAD_REQUEST
            } else {
                StatusCode::FORBIDDEN
            };
            return Err(ApiError::new(
                status,
                "origin_not_allowed",
                "Disallowed CORS origin; list it in ALLOWED_ORIGINS",
            ));
        }
    }
    Ok(next.run(request).await)
}

/// A site can point its own name at this machine, and its pages then pass for ours. A key stops them; so does this.
fn is_our_name(app: &App, host: &str, request: &Request) -> bool {
    let (name, port) = split_port(host);
    let no_site_owns_it = ip_of(&name).is_some()
        || !name.contains('.')
        || name.ends_with(".localhost")
        || name.ends_with(".internal");
    let is_browser = [ORIGIN, REFERER].iter().any(|name| request.headers().contains_key(name))
        || header(request, USER_AGENT).is_some_and(|agent| agent.starts_with("Mozilla/"));
    no_site_owns_it
        || match &app.settings.allowed_hosts {
            Some(listed) => listed.holds(&name, port),
            None => app.settings.api_key.is_some() || !(app.is_local || is_browser),
        }
}

/// Only origins that [`check_site`] let through get here.
pub fn cors(settings: &ServerSettings) -> CorsLayer {
    let layer = CorsLayer::new()
        .allow_methods(AllowMethods::mirror_request())
        .allow_headers(AllowHeaders::mirror_request())
        .expose_headers(ExposeHeaders::list([REQUEST_ID, RETRY_AFTER, ETAG, WARNING]))
        .max_age(Duration::from_secs(600));
    if settings.allowed_origins.iter().any(|listed| listed == "*") {
        layer.allow_origin(AllowOrigin::any())
    } else {
        layer.allow_origin(AllowOrigin::mirror_request()).allow_credentials(true)
    }
}

fn header(request: &Request, name: HeaderName) -> Option<&str> {
    request.headers().get(name).map(|value| value.to_str().unwrap_or_default())
}
