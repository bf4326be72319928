//! The HTTP edge: thin handlers over [`Memory`]. One registration gives both the router and the OpenAPI document.

mod access;
mod admin;
mod backup;
mod connections;
mod consolidation;
mod error;
mod facts;
mod files;
mod history;
mod in_process;
mod input;
mod insight;
mod jobs;
mod labels;
mod mcp;
mod messages;
mod observe;
mod onboarding;
mod oversight;
mod owner_address;
mod proxy;
mod recall;
mod reflection;
mod reply;
mod service;
mod sessions;
mod tasks;
mod turns;
mod ui;
mod unknown;
mod users;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::DefaultBodyLimit;
use axum::http::header::CACHE_CONTROL;
use axum::http::{HeaderValue, Method, StatusCode, Uri};
use axum::response::Redirect;
use axum::routing::{any, get, post};
use axum::{Extension, Router, middleware};
use futures_util::FutureExt;
use tokio::net::TcpListener;
use tokio::sync::Notify;
use tower_http::catch_panic::CatchPanicLayer;
use tower_http::set_header::SetResponseHeaderLayer;
use utoipa::OpenApi;
use utoipa::openapi::security::{HttpAuthScheme, HttpBuilder, SecurityScheme};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use utoipa_swagger_ui::SwaggerUi;

use self::access::Right;
pub use self::admin::{Diagnosis, Issued, Revoked, TokenList};
use self::error::ApiError;
pub use self::facts::FactList;
pub use self::files::Imported;
pub use self::history::CommitList;
pub use self::in_process::InProcess;
use self::observe::Traffic;
pub use self::oversight::ReprocessingAll;
pub use self::owner_address::OwnerAddress;
use self::owner_address::Published;
use self::unknown::refusing_unknown;
use crate::base::error::{Error, Result};
use crate::config::{Config, ServerSettings};
use crate::memory::Memory;

/// Requests in flight get this long after a stop signal.
const DRAIN_TIME: Duration = Duration::from_secs(8);
/// A body that holds snapshots, a bundle or a chat's pictures may be this many times the usual size.
const SNAPSHOT_BODIES: usize = 8;

#[derive(OpenApi)]
#[openapi(info(title = "diffmem"), security((), ("bearer" = [])), components(schemas(error::ErrorBody, jobs::Queued, crate::UserId, crate::SnapshotId)))]
struct Api;

#[derive(Clone)]
struct App {
    memory: Memory,
    settings: Arc<ServerSettings>,
    traffic: Traffic,
    /// It listens on loopback only.
    is_local: bool,
    owner_address: Arc<OwnerAddress>,
    /// For a command's private server: signals that `diffmem serve` wants the folder.
    wanted: Option<Arc<Notify>>,
}

/// The HTTP server, bound to its address.
pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
    app: App,
    _published: Option<Published>,
}

impl std::fmt::Debug for Server {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Server").field("address", &self.address).finish_non_exhaustive()
    }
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
        memory.index_everyone();
        Self::new(listener, memory, config, None)
    }

    /// On a free port of loopback, for other commands on the same folder. It always asks for a key.
    pub(crate) async fn bind_privately(memory: Memory, config: &Config) -> Result<Self> {
        Self::new(TcpListener::bind("127.0.0.1:0").await?, memory, config, Some(Arc::default()))
    }

    fn new(
        listener: TcpListener,
        memory: Memory,
        config: &Config,
        wanted: Option<Arc<Notify>>,
    ) -> Result<Self> {
        let address = listener.local_addr()?;
        let settings = Arc::new(config.server.clone());
        let owner_address = Arc::new(OwnerAddress::new(address));
        let is_local = address.ip().is_loopback();
        let _published = match owner_address.publish(memory.repository()) {
            Err(error @ Error::DiskFull(_)) => {
                tracing::warn!(%error, "commands on the data folder will not find this server until it restarts");
                None
            }
            published => Some(published?),
        };
        Ok(Self {
            listener,
            address,
            app: App { memory, settings, traffic: Traffic::new()?, is_local, owner_address, wanted },
            _published,
        })
    }

    pub(crate) fn owner_address(&self) -> OwnerAddress {
        OwnerAddress::clone(&self.app.owner_address)
    }

    pub(crate) fn wanted(&self) -> Arc<Notify> {
        self.app.wanted.clone().unwrap_or_default()
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Serves until `stop` completes, and then lets requests in flight finish for a few seconds.
    pub async fn run(self, stop: impl Future<Output = ()> + Send + 'static) -> Result<()> {
        let stop = stop.shared();
        let settings = self.app.settings.clone();
        tokio::select! {
            () = connections::serve(self.listener, router(self.app), &settings, stop.clone()) => Ok(()),
            () = stop.then(|()| tokio::time::sleep(DRAIN_TIME)) => Ok(()),
        }
    }
}

fn router(app: App) -> Router {
    let needing = |right| middleware::from_fn_with_state((app.clone(), right), access::require);
    let roomy = || DefaultBodyLimit::max(app.settings.max_body_bytes.saturating_mul(SNAPSHOT_BODIES));
    let reading = OpenApiRouter::new()
        .routes(routes!(reflection::drift))
        .route_layer(roomy())
        .routes(routes!(reflection::list))
        .routes(routes!(reflection::show))
        .routes(routes!(turns::preferences))
        .routes(routes!(turns::thread))
        .routes(routes!(recall::retrieve))
        .routes(routes!(recall::context))
        .routes(routes!(recall::run_command))
        .routes(routes!(facts::list))
        .routes(routes!(insight::explain))
        .routes(routes!(insight::outline))
        .routes(routes!(insight::graph))
        .routes(routes!(insight::search))
        .routes(routes!(admin::own_usage))
        .routes(routes!(files::export_markdown))
        .routes(routes!(tasks::list))
        .routes(routes!(files::list))
        .routes(routes!(files::show))
        .routes(routes!(files::export))
        .routes(routes!(history::history))
        .routes(routes!(history::diff))
        .routes(routes!(sessions::list))
        .routes(routes!(sessions::show))
        .routes(routes!(onboarding::onboard_status))
        .routes(routes!(jobs::show))
        .routes(routes!(users::user_entity))
        .routes(routes!(users::recent_timeline))
        .routes(routes!(users::entity_version))
        .routes(routes!(users::status))
        .routes(routes!(users::validate));
    let writing = OpenApiRouter::new()
        .routes(routes!(reflection::put, reflection::delete))
        .routes(routes!(reflection::repair))
        .routes(routes!(files::import))
        .route_layer(roomy())
        .routes(routes!(reflection::reflect))
        .routes(routes!(turns::add))
        .routes(routes!(onboarding::onboard))
        .routes(routes!(sessions::process_and_commit))
        .routes(routes!(sessions::process_session))
        .routes(routes!(sessions::archive))
        .routes(routes!(sessions::commit_session))
        .routes(routes!(sessions::discard_staged))
        .routes(routes!(sessions::retry))
        .routes(routes!(sessions::reprocess))
        .routes(routes!(consolidation::consolidate))
        .routes(routes!(consolidation::process_commit_and_consolidate))
        .routes(routes!(facts::add))
        .routes(routes!(facts::retract))
        .routes(routes!(tasks::update))
        .routes(routes!(files::put, files::rename, files::delete))
        .routes(routes!(history::undo))
        .routes(routes!(history::forget))
        .routes(routes!(users::create, users::update_settings, history::delete_user))
        .routes(routes!(backup::post_commit));
    let administering = OpenApiRouter::new()
        .routes(routes!(admin::users))
        .routes(routes!(admin::tokens, admin::issue_token, admin::revoke_tokens))
        .routes(routes!(admin::revoke_token))
        .routes(routes!(admin::usage))
        .routes(routes!(admin::repack))
        .routes(routes!(oversight::jobs))
        .routes(routes!(oversight::reprocess))
        .routes(routes!(admin::doctor))
        .route("/server/hand-over", post(owner_address::hand_over))
        .routes(routes!(backup::report))
        .routes(routes!(backup::sync))
        .routes(routes!(observe::metrics));
    let open = OpenApiRouter::with_openapi(Api::openapi())
        .routes(routes!(service::root))
        .routes(routes!(service::health))
        .routes(routes!(admin::whoami))
        .routes(routes!(service::ready));
    // The last layer runs first, so a wrong key is refused before a wrong name.
    let guarded = |routes, right| refusing_unknown(routes, &app).route_layer(needing(right));
    let (router, mut api) = refusing_unknown(open, &app)
        .merge(guarded(reading, Right::Read))
        .merge(guarded(writing, Right::Write))
        .merge(guarded(administering, Right::Administer))
        .split_for_parts();
    let bearer = SecurityScheme::Http(HttpBuilder::new().scheme(HttpAuthScheme::Bearer).build());
    api.components.get_or_insert_default().add_security_scheme("bearer", bearer);
    // The star is the router's word for a part that may hold slashes.
    api.paths.paths =
        api.paths.paths.into_iter().map(|(path, item)| (path.replace("{*", "{"), item)).collect();
    error::document(&mut api);
    jobs::document(&mut api);
    // Swagger UI would otherwise send the document's address to an outside validator.
    let docs = SwaggerUi::new("/docs")
        .url("/openapi.json", api)
        .config(utoipa_swagger_ui::Config::default().validator_url("none"));
    let limit = DefaultBodyLimit::max(app.settings.max_body_bytes);
    let mcp = Router::new()
        .route("/mcp/{user_id}", any(mcp::for_path))
        .route_layer(needing(Right::Read))
        .route("/mcp", any(mcp::for_token))
        .route_layer(middleware::from_fn(unknown::refuse_any_query))
        .layer(Extension::<Router>(router.clone().layer(limit).with_state(app.clone())));
    router
        .merge(mcp)
        .merge(proxy::routes().layer(roomy()))
        .merge(ui::routes())
        .merge(docs)
        .route("/redoc", get(async || Redirect::temporary("/docs/")))
        .fallback(unmatched)
        .method_not_allowed_fallback(async || {
            ApiError::new(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", "Method Not Allowed")
        })
        .layer(limit)
        .layer(CatchPanicLayer::custom(error::after_panic))
        // No erasure reaches what a browser or a proxy has kept.
        .layer(SetResponseHeaderLayer::if_not_present(CACHE_CONTROL, HeaderValue::from_static("no-store")))
        .layer(access::cors(&app.settings))
        .layer(middleware::from_fn_with_state(app.clone(), access::check_site))
        .layer(middleware::from_fn_with_state(app.clone(), observe::track))
        .with_state(app)
}

fn operations(
    api: &mut utoipa::openapi::OpenApi,
) -> impl Iterator<Item = &mut utoipa::openapi::path::Operation> {
    let paths = api.paths.paths.values_mut();
    paths
        .flat_map(|path| [&mut path.get, &mut path.put, &mut path.post, &mut path.patch, &mut path.delete])
        .flatten()
}

/// A path with a slash at its end is sent on to the same path without it.
async fn unmatched(method: Method, uri: Uri) -> Result<Redirect, ApiError> {
    let path = uri.path().trim_end_matches('/');
    // A browser would read `//name` or `/\name` as another site.
    let is_ours = path.get(1..).is_some_and(|rest| rest.starts_with(char::is_alphanumeric));
    // A script's `DELETE /memory/ada/$UNSET` must not be led to delete the user.
    let is_deleting_user = method == Method::DELETE && path.matches('/').count() == 2;
    if path == uri.path() || !is_ours || is_deleting_user {
        return Err(ApiError::new(StatusCode::NOT_FOUND, "not_found", "Not Found"));
    }
    Ok(Redirect::temporary(&uri.query().map_or_else(|| path.to_owned(), |query| format!("{path}?{query}"))))
}
