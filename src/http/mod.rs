//! The HTTP edge: thin handlers over [`Memory`]. One registration gives both the router and the OpenAPI document.

mod access;
mod error;
mod facts;
mod input;
mod messages;
mod recall;
mod reply;
mod service;
mod sessions;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::DefaultBodyLimit;
use axum::http::StatusCode;
use axum::{Router, middleware};
use futures_util::FutureExt;
use tokio::net::TcpListener;
use tower_http::catch_panic::CatchPanicLayer;
use utoipa::OpenApi;
use utoipa::openapi::security::{HttpAuthScheme, HttpBuilder, SecurityScheme};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use utoipa_swagger_ui::SwaggerUi;

use self::error::ApiError;
use crate::config::{Config, ServerSettings};
use crate::error::{Error, Result};
use crate::memory::Memory;

/// Requests in flight get this long after a stop signal. Their jobs resume at the next start.
const DRAIN_TIME: Duration = Duration::from_secs(8);

#[derive(OpenApi)]
#[openapi(info(title = "diffmem"), security((), ("bearer" = [])), components(schemas(error::ErrorBody, crate::UserId)))]
struct Api;

#[derive(Clone)]
struct App {
    memory: Memory,
    settings: Arc<ServerSettings>,
}

/// The HTTP server, bound to its address.
#[derive(Debug)]
pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
    router: Router,
}

impl Server {
    /// Binds `HOST` and `PORT`. Port 0 takes any free port.
    pub async fn bind(memory: Memory, config: &Config) -> Result<Self> {
        let ServerSettings { host, port, api_key, .. } = &config.server;
        let listener = TcpListener::bind((host.trim_matches(['[', ']']), *port)).await.map_err(|cause| {
            use std::io::ErrorKind::{AddrInUse, PermissionDenied};
            let variable =
                if [AddrInUse, PermissionDenied].contains(&cause.kind()) { "PORT" } else { "HOST" };
            Error::setting(variable, format!("cannot listen on {host}:{port}: {cause}"))
        })?;
        let address = listener.local_addr()?;
        if api_key.is_none() && !address.ip().is_loopback() {
            tracing::warn!("no API_KEY is in force, so anyone who can reach {address} can read every memory");
        }
        Ok(Self {
            listener,
            address,
            router: router(App { memory, settings: Arc::new(config.server.clone()) }),
        })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Serves until `stop` completes, and then lets requests in flight finish for a few seconds.
    pub async fn run(self, stop: impl Future<Output = ()> + Send + 'static) -> Result<()> {
        let stop = stop.shared();
        let listener =
            axum::serve::ListenerExt::tap_io(self.listener, |stream| drop(stream.set_nodelay(true)));
        tokio::select! {
            served = axum::serve(listener, self.router).with_graceful_shutdown(stop.clone()) => Ok(served?),
            () = stop.then(|()| tokio::time::sleep(DRAIN_TIME)) => Ok(()),
        }
    }
}

fn router(app: App) -> Router {
    let guarded = OpenApiRouter::new()
        .routes(routes!(sessions::onboard))
        .routes(routes!(sessions::onboard_status))
        .routes(routes!(sessions::process_and_commit))
        .routes(routes!(sessions::process_session))
        .routes(routes!(sessions::commit_session))
        .routes(routes!(sessions::discard_staged))
        .routes(routes!(sessions::list))
        .routes(routes!(sessions::show))
        .routes(routes!(sessions::retry))
        .routes(routes!(sessions::reprocess))
        .routes(routes!(sessions::job))
        .routes(routes!(recall::retrieve))
        .routes(routes!(recall::context))
        .routes(routes!(recall::run_command))
        .routes(routes!(facts::list, facts::add))
        .routes(routes!(facts::retract))
        .route_layer(middleware::from_fn_with_state(app.clone(), access::require_key));
    let open = OpenApiRouter::with_openapi(Api::openapi())
        .routes(routes!(service::root))
        .routes(routes!(service::health));
    let (router, mut api) = open.merge(guarded).split_for_parts();
    let bearer = SecurityScheme::Http(HttpBuilder::new().scheme(HttpAuthScheme::Bearer).build());
    api.components.get_or_insert_default().add_security_scheme("bearer", bearer);
    error::document(&mut api);
    // Swagger UI would otherwise send the document's address to an outside validator.
    let docs = SwaggerUi::new("/docs")
        .url("/openapi.json", api)
        .config(utoipa_swagger_ui::Config::default().validator_url("none"));
    router
        .merge(docs)
        .fallback(async || ApiError::new(StatusCode::NOT_FOUND, "not_found", "Not Found"))
        .method_not_allowed_fallback(async || {
            ApiError::new(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", "Method Not Allowed")
        })
        .layer(DefaultBodyLimit::max(app.settings.max_body_bytes))
        .layer(CatchPanicLayer::custom(error::after_panic))
        .layer(access::cors(&app.settings))
        .layer(middleware::from_fn_with_state(app.clone(), access::check_origin))
        .with_state(app)
}
