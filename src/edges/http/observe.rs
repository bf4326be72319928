//! Request ids, the request log and Prometheus metrics. No label names a user.

use std::time::Instant;

use axum::extract::{MatchedPath, Request, State};
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderName, HeaderValue};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use prometheus::{HistogramOpts, HistogramVec, IntCounterVec, IntGauge, Opts, Registry, TextEncoder};
use tracing::Instrument;

use super::App;
use super::error::ApiError;
use crate::base::error::Error;
use crate::memory::Memory;

pub const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");
const MAX_ID_BYTES: usize = 128;
/// From a recall to a session on a slow model.
const SECONDS: [f64; 12] = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1.0, 5.0, 15.0, 60.0, 300.0];
const METHODS: [&str; 7] = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"];
/// Monitors call these all day.
const QUIET_ROUTES: [&str; 3] = ["/health", "/ready", "/metrics"];

#[derive(Clone)]
pub struct Traffic {
    requests: IntCounterVec,
    durations: HistogramVec,
}

impl Traffic {
    pub fn new() -> Result<Self, Error> {
        let requests = Opts::new("diffmem_http_requests_total", "Requests answered");
        let durations = HistogramOpts::new("diffmem_http_request_duration_seconds", "Time to answer");
        Ok(Self {
            requests: IntCounterVec::new(requests, &["method", "route", "status"])?,
            durations: HistogramVec::new(durations.buckets(SECONDS.into()), &["route"])?,
        })
    }
}

/// The route is logged as its pattern: a path or query may hold a name from the memory.
pub async fn track(State(app): State<App>, request: Request, next: Next) -> Response {
    let is_plain =
        |id: &&str| (1..=MAX_ID_BYTES).contains(&id.len()) && id.bytes().all(|byte| byte.is_ascii_graphic());
    let given = request.headers().get(REQUEST_ID).and_then(|id| id.to_str().ok()).filter(is_plain);
    let id = given.map_or_else(|| format!("{:032x}", fastrand::u128(..)), str::to_owned);
    let matched = request.extensions().get::<MatchedPath>().cloned();
    let route = matched.as_ref().map_or("unmatched", MatchedPath::as_str);
    let method = METHODS.into_iter().find(|known| *known == request.method().as_str()).unwrap_or("OTHER");
    let (started, span) =
        (Instant::now(), tracing::info_span!("request", request_id = id, user = tracing::field::Empty));
    let mut response = next.run(request).instrument(span.clone()).await;
    let (status, seconds) = (response.status(), started.elapsed().as_secs_f64());
    app.traffic.requests.with_label_values(&[method, route, status.as_str()]).inc();
    app.traffic.durations.with_label_values(&[route]).observe(seconds);
    if !(status.is_success() && QUIET_ROUTES.contains(&route)) {
        let ms = (seconds * 1e4).round() / 10.0;
        tracing::info!(parent: &span, method, route, status = status.as_u16(), ms, "request");
    }
    response.headers_mut().extend(HeaderValue::try_from(id).map(|id| (REQUEST_ID, id)));
    response
}

/// Gives metrics in Prometheus's text format
#[utoipa::path(
    get, path = "/metrics", tag = "server",
    responses((status = OK, description = "Requests, jobs, model use and the backup", body = String)),
)]
pub async fn metrics(State(app): State<App>) -> Result<Response, ApiError> {
    let text = render(&app.traffic, &app.memory).map_err(Error::from)?;
    Ok(([(CONTENT_TYPE, prometheus::TEXT_FORMAT)], text).into_response())
}

fn render(traffic: &Traffic, memory: &Memory) -> prometheus::Result<String> {
    let registry = Registry::new();
    registry.register(Box::new(traffic.requests.clone()))?;
    registry.register(Box::new(traffic.durations.clone()))?;
    let gauge = |name: &str, help: &str, value: i64| {
        let gauge = IntGauge::new(format!("diffmem_{name}"), help)?;
        gauge.set(value);
        registry.register(Box::new(gauge))
    };
    let counter = |name: &str, help: &str, labels: &[&str]| {
        let counter = IntCounterVec::new(Opts::new(format!("diffmem_{name}_total"), help), labels)?;
        registry.register(Box::new(counter.clone())).map(|()| counter)
    };
    let jobs = memory.jobs.counts();
    gauge("loaded_users", "Memories in the cache", memory.loaded_users() as i64)?;
    gauge("jobs_unfinished", "Jobs that are waiting or running", jobs.unfinished as i64)?;
    let ended = counter("jobs", "Jobs that have ended", &["status"])?;
    ended.with_label_values(&["completed"]).inc_by(jobs.completed);
    ended.with_label_values(&["failed"]).inc_by(jobs.failed);
    counter("callbacks_failed", "Callbacks that were given up", &[])?
        .with_label_values::<&str>(&[])
        .inc_by(jobs.callbacks_failed);
    if memory.census.is_whole() {
        let sessions = memory.census.total();
        gauge("sessions_pending", "Sessions that no model has distilled yet", sessions.pending as i64)?;
        gauge(
            "sessions_given_up",
            "Pending sessions that are tried only on request",
            sessions.given_up as i64,
        )?;
    }
    if let Some(limit) = memory.models.concurrency() {
        gauge("model_failing", "1 while the provider fails", memory.models.outage().is_some().into())?;
        gauge("model_concurrency", "How many calls may be in flight for now", limit as i64)?;
    }
    let calls = counter("model_calls", "Requests to the model", &["step"])?;
    let tokens = counter("model_tokens", "Tokens, as the provider counts them", &["step", "kind"])?;
    for (step, usage) in memory.models.spending.since_start() {
        calls.with_label_values(&[step]).inc_by(usage.calls);
        tokens.with_label_values(&[step, "prompt"]).inc_by(usage.prompt_tokens);
        tokens.with_label_values(&[step, "completion"]).inc_by(usage.completion_tokens);
    }
    if let Some(health) = memory.backup.as_ref().map(|backup| backup.health()) {
        gauge("backup_failing", "1 while the backup needs attention", health.is_failing().into())?;
        gauge(
            "backup_failing_users",
            "Users whose branch has diverged or is refused",
            health.failing_users as i64,
        )?;
    }
    TextEncoder::new().encode_to_string(&registry.gather())
}

impl From<prometheus::Error> for Error {
    fn from(cause: prometheus::Error) -> Self {
        Self::Internal(cause.to_string())
    }
}
