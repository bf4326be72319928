//! The OpenAI-compatible routes: who may call them and for whom, and the provider's reply on its way back.

use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::{FromRequest, RawPathParams, Request, State};
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use futures_util::stream;
use serde_json::{Value, json};

use super::error::ApiError;
use super::input::Raw;
use super::{App, access};
use crate::base::error::Error;
use crate::base::text;
use crate::edges::proxy::{Answered, Exchange, Keeping};
use crate::model::{Relayed, Unavailable};
use crate::services::accounts::Grant;
use crate::{Filters, Metadata, ThreadId, UserId};

pub const WARNING: HeaderName = HeaderName::from_static("x-diffmem-warning");
/// Of the provider's headers, those that start so reach the caller.
const PASSED_ON: [&str; 5] =
    ["content-type", "cache-control", "retry-after", "x-ratelimit-", "x-should-retry"];
/// Each follows `X-Diffmem-`. Another diffmem's model client sends `step`.
const HEADERS: [&str; 7] = ["user", "store", "thread", "metadata", "filters", "shared", "step"];
/// After this the reply ends, and storing goes on by itself.
const STORING_PATIENCE: Duration = Duration::from_secs(5);
const LAST_EVENT: &[u8] = b"data: [DONE]";

type Outcome<T> = Result<T, ApiError>;

pub fn routes() -> Router<App> {
    let chat =
        async |app, path, request| chat(app, path, request).await.unwrap_or_else(ApiError::in_openais_shape);
    let models = async |app, path, headers| {
        models(app, path, headers).await.unwrap_or_else(ApiError::in_openais_shape)
    };
    let v1 =
        Router::new().route("/chat/completions", post(chat)).route("/models", get(models)).fallback(unserved);
    Router::new().nest("/v1", v1.clone()).nest("/memory/{user_id}/v1", v1)
}

async fn unserved() -> Response {
    let detail = "The proxy serves only chat/completions and models; send other calls to the provider";
    ApiError::new(StatusCode::NOT_FOUND, "not_found", detail).in_openais_shape()
}

struct Caller {
    grant: Option<Grant>,
    /// The user that the path or the token names.
    user: Option<UserId>,
    /// It is `diffmem chat`, which may use the server's own model.
    is_command: bool,
}

impl Caller {
    async fn of(app: &App, path: &RawPathParams, headers: &HeaderMap) -> Outcome<Self> {
        let grant = access::identify(app, headers).await?;
        let named = path.iter().next().map(|(_, user)| UserId::new(user)).transpose()?;
        let user = named.or_else(|| grant.as_ref().map(|grant| grant.user_id.clone()));
        grant
            .iter()
            .zip(&user)
            .try_for_each(|(grant, user)| access::check_grant(grant, user, access::Right::Write))?;
        let is_command = access::is_owner(app, headers);
        if app.settings.proxy_models.is_empty() && !is_command {
            return Err(ApiError::new(
                StatusCode::NOT_FOUND,
                "proxy_off",
                "The proxy is off; set PROXY_MODELS",
            ));
        }
        Ok(Self { grant, user, is_command })
    }
}

async fn models(State(app): State<App>, path: RawPathParams, headers: HeaderMap) -> Outcome<Response> {
    let listed = match Caller::of(&app, &path, &headers).await?.is_command {
        true => Vec::from_iter(app.memory.model_name().map(str::to_owned)),
        false => app.settings.proxy_models.clone(),
    };
    if let Some(model) = app.memory.models.main_for_server().filter(|_| listed.iter().any(|name| name == "*"))
    {
        let relayed = model.relay_models().await.map_err(bad_gateway)?;
        return reply(Answered { relayed, keeping: None, warnings: Vec::new() }).await;
    }
    let model = |id: &String| json!({"id": id, "object": "model", "created": 0, "owned_by": "diffmem"});
    Ok(Json(json!({"object": "list", "data": Value::from_iter(listed.iter().map(model))})).into_response())
}

async fn chat(State(app): State<App>, path: RawPathParams, request: Request) -> Outcome<Response> {
    let headers = request.headers().clone();
    let caller = Caller::of(&app, &path, &headers).await?;
    let Raw(bytes) = Raw::from_request(request, &app).await?;
    let exchange = exchange(&caller, &headers, bytes)?;
    tracing::Span::current().record("user", exchange.user.as_str());
    access::check_reads(caller.grant.as_ref(), &exchange.shared)?;
    let name = exchange.body["model"].as_str().unwrap_or_default();
    if !caller.is_command && !app.settings.proxy_models.iter().any(|listed| listed == name || listed == "*") {
        let detail = format!("The model {:?} is not in PROXY_MODELS", text::clip(name, 100));
        return Err(ApiError::new(StatusCode::NOT_FOUND, "model_not_found", detail));
    }
    let model = app.memory.models.main(&exchange.user).map_err(|why| match why {
        Unavailable::OverLimit => {
            ApiError::new(StatusCode::TOO_MANY_REQUESTS, "insufficient_quota", why.to_string())
        }
        Unavailable::NotSet => ApiError::new(StatusCode::NOT_FOUND, "model_not_found", why.to_string()),
    })?;
    reply(exchange.run(&app.memory, model).await.map_err(bad_gateway)?).await
}

fn exchange(caller: &Caller, headers: &HeaderMap, bytes: Bytes) -> Result<Exchange, Error> {
    let json = text::encoding::read(&bytes).map_err(|why| Error::invalid("body", why.to_string()))?;
    let body: Value = serde_json::from_str(&text::without_lone_surrogates(&json))
        .map_err(|cause| Error::invalid("body", format!("is not JSON: {cause}")))?;
    if !body["messages"].is_array() {
        return Err(Error::invalid("messages", "must be a list"));
    }
    // A misspelt filter must not let everything through.
    let mut ours = headers.keys().filter_map(|name| name.as_str().strip_prefix("x-diffmem-"));
    if let Some(unknown) = ours.find(|name| !HEADERS.contains(name)) {
        let why = format!("x-diffmem-{unknown} is not known; the names end in {}", HEADERS.join(", "));
        return Err(Error::invalid("headers", why));
    }
    let header = |name: &str| {
        let value =
            headers.get(name).map(|value| String::from_utf8_lossy(value.as_bytes()).trim().to_owned());
        value.filter(|value| !value.is_empty())
    };
    let object = |name: &'static str| {
        let json = header(name).map_or(Ok(json!({})), |json| serde_json::from_str(&json));
        json.map_err(|cause| Error::invalid(name, format!("is not JSON: {cause}")))
    };
    let in_body = || body["user"].as_str().or(body["user"]["id"].as_str()).map(str::to_owned);
    let user = match (
        &caller.user,
        header("X-Diffmem-User").or(header("X-OpenWebUI-User-Id")).or_else(in_body),
    ) {
        (Some(user), _) => user.clone(),
        (None, Some(named)) => UserId::new(named)?,
        (None, None) => {
            let why = "is not named. Use the base URL /memory/{user}/v1, a user's token, or the header X-Diffmem-User";
            return Err(Error::invalid("user", why));
        }
    };
    let stores = header("X-Diffmem-Store").map_or(Some(true), |value| text::boolean(&value));
    let shared = header("X-Diffmem-Shared").unwrap_or_default();
    Ok(Exchange {
        user,
        step: if caller.is_command { "chat" } else { "proxy" },
        stores: stores.ok_or_else(|| Error::invalid("X-Diffmem-Store", "must be true or false"))?,
        thread: header("X-Diffmem-Thread")
            .or(header("X-OpenWebUI-Chat-Id"))
            .map(ThreadId::new)
            .transpose()?,
        metadata: Metadata::new(object("X-Diffmem-Metadata")?)?,
        filters: Filters::new(object("X-Diffmem-Filters")?)?,
        shared: shared
            .split(',')
            .map(str::trim)
            .filter(|it| !it.is_empty())
            .map(UserId::new)
            .collect::<Result<_, _>>()?,
        bytes,
        body,
    })
}

fn bad_gateway(error: Error) -> ApiError {
    ApiError::new(StatusCode::BAD_GATEWAY, error.code(), error.to_string())
}

async fn reply(Answered { relayed, keeping, warnings }: Answered) -> Outcome<Response> {
    let status = relayed.status();
    let mut headers = HeaderMap::new();
    for (name, value) in
        relayed.headers().iter().filter(|(name, _)| PASSED_ON.iter().any(|it| name.as_str().starts_with(it)))
    {
        headers.append(name, value.clone());
    }
    if let Some(warning) = warnings.last() {
        tracing::warn!("a chat went on without all of its memory");
        let plain = text::clip(warning, 300).replace(|c: char| !c.is_ascii_graphic(), " ");
        headers.extend(HeaderValue::try_from(plain).map(|it| (WARNING, it)));
    }
    if !status.is_success() {
        return Ok((status, headers, relayed.without_key().await.map_err(bad_gateway)?).into_response());
    }
    // Or nginx would hold the events back.
    headers.insert("x-accel-buffering", HeaderValue::from_static("no"));
    let passing = Passing { relayed, keeping, held: None };
    let chunks = stream::try_unfold(passing, async |mut passing| {
        Ok::<_, Error>(passing.next().await?.map(|it| (it, passing)))
    });
    Ok((status, headers, Body::from_stream(chunks)).into_response())
}

/// A reply on its way. Only its very end waits until the exchange is stored, so the caller's next chat can recall it.
struct Passing {
    relayed: Relayed,
    keeping: Option<Keeping>,
    held: Option<Bytes>,
}

impl Passing {
    async fn next(&mut self) -> Result<Option<Bytes>, Error> {
        if self.held.is_none()
            && let Some(mut chunk) = self.relayed.chunk().await?
        {
            let end = chunk.trim_ascii_end().strip_suffix(LAST_EVENT).map(<[u8]>::len);
            self.held = end.map(|at| chunk.split_off(at));
            return Ok(Some(chunk));
        }
        if let Some(keeping) = self.keeping.take() {
            // It has logged any failure of its own.
            let _ = tokio::time::timeout(STORING_PATIENCE, keeping.end(self.relayed.answer().words())).await;
        }
        Ok(self.held.take())
    }
}

impl Drop for Passing {
    /// The caller has hung up, or the provider has.
    fn drop(&mut self) {
        drop(self.keeping.take().map(|keeping| keeping.end(self.relayed.answer().words())));
    }
}
