//! Who may call: the bearer key, and which web pages.

use std::time::Duration;

use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, HOST, ORIGIN};
use axum::http::{HeaderName, Method, StatusCode};
use axum::middleware::Next;
use axum::response::Response;
use subtle::ConstantTimeEq;
use tower_http::cors::{AllowHeaders, AllowMethods, AllowOrigin, CorsLayer};

use super::App;
use super::error::ApiError;
use crate::config::ServerSettings;

pub async fn require_key(State(app): State<App>, request: Request, next: Next) -> Result<Response, ApiError> {
    if let Some(key) = &app.settings.api_key {
        let refuse = |detail| ApiError::new(StatusCode::UNAUTHORIZED, "unauthorized", detail);
        let given = header(&request, AUTHORIZATION).and_then(|value| value.split_once(' '));
        let (_, given) = given
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
            .ok_or_else(|| refuse("Authorization header required"))?;
        if !bool::from(given.trim().as_bytes().ct_eq(key.expose().as_bytes())) {
            return Err(refuse("Invalid API key"));
        }
    }
    Ok(next.run(request).await)
}

/// Refuses other sites' pages outright. CORS alone would hide the reply from them but still let a write through.
pub async fn check_origin(
    State(app): State<App>,
    request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    if let Some(origin) = header(&request, ORIGIN) {
        let is_own = origin.split_once("://").map(|(_, host)| host) == header(&request, HOST);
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

/// Only origins that [`check_origin`] let through get here.
pub fn cors(settings: &ServerSettings) -> CorsLayer {
    let layer = CorsLayer::new()
        .allow_methods(AllowMethods::mirror_request())
        .allow_headers(AllowHeaders::mirror_request())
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
