//! Calling the HTTP API: a running server's, or that of whichever process owns a local data folder.
//!
//! If none does, this process becomes the owner. If the owner goes away, the next call finds or becomes the next.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, Method, StatusCode};
use axum::response::Response;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::Mutex;

use crate::base::backoff::doubling;
use crate::base::error::causes;
use crate::edges::http::OwnerAddress;
use crate::edges::owner::{self, Owner};
use crate::{Config, Error, UserId};

/// After an owner has gone away, for the next to take its place.
const PAUSE: Duration = Duration::from_millis(200);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// How often a request is sent when owners go away under it.
const ATTEMPTS: usize = 50;
const FIRST_POLL: Duration = Duration::from_millis(5);
const LONGEST_POLL: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub struct Call {
    pub method: Method,
    /// With any query.
    pub path: String,
    pub headers: HeaderMap,
    pub body: Bytes,
}

pub type Answer = axum::http::Response<Bytes>;

/// Why a call failed, for a person or a model to read.
#[derive(Debug, thiserror::Error)]
#[error("{detail}")]
pub struct CallError {
    pub code: String,
    pub detail: String,
}

impl Call {
    pub fn new(method: Method, path: impl Into<String>) -> Self {
        Self { method, path: path.into(), headers: HeaderMap::new(), body: Bytes::new() }
    }

    /// `route` is under the user's path; with none it is that path.
    pub fn to(user: &UserId, method: Method, route: &str) -> Self {
        let slash = if route.is_empty() { "" } else { "/" };
        Self::new(method, format!("/memory/{}{slash}{route}", encoded(user.as_str())))
    }

    /// Adds those that have a value.
    pub fn query<'a>(mut self, pairs: impl IntoIterator<Item = (&'a str, Option<String>)>) -> Self {
        for (name, value) in pairs.into_iter().filter_map(|(name, value)| Some((name, value?))) {
            let joint = if self.path.contains('?') { '&' } else { '?' };
            self.path.push_str(&format!("{joint}{name}={}", encoded(&value)));
        }
        self
    }

    pub fn json(self, body: &Value) -> Self {
        Self { body: body.to_string().into(), ..self }
    }
}

pub fn encoded(part: &str) -> String {
    utf8_percent_encode(part, NON_ALPHANUMERIC).to_string()
}

impl CallError {
    pub fn new(code: &str, detail: impl Into<String>) -> Self {
        Self { code: code.to_owned(), detail: detail.into() }
    }

    pub fn is_unknown_user(&self) -> bool {
        self.code == "user_not_found"
    }

    pub fn to_json(&self) -> Value {
        json!({"code": self.code, "detail": self.detail})
    }
}

impl From<Error> for CallError {
    fn from(error: Error) -> Self {
        Self::new(error.code(), error.to_string())
    }
}

/// The body of a success.
pub fn succeeded(answer: Answer) -> Result<Bytes, CallError> {
    if answer.status().is_success() {
        return Ok(answer.into_body());
    }
    let error: Value = serde_json::from_slice(answer.body()).unwrap_or_default();
    let fault = |fault: &Value| {
        let parts = fault["loc"].as_array().into_iter().flatten().skip(1);
        let place = parts.map(|part| part.to_string().replace('"', "")).collect::<Vec<_>>().join(".");
        let message = fault["msg"].as_str().unwrap_or_default();
        if message.starts_with(&place) { message.to_owned() } else { format!("{place}: {message}") }
    };
    let detail = match &error["detail"] {
        Value::String(detail) => detail.clone(),
        Value::Array(faults) => faults.iter().map(fault).collect::<Vec<_>>().join("; "),
        _ => match error["error"]["message"].as_str() {
            Some(message) => message.to_owned(),
            None => format!("the server answered {}", answer.status()),
        },
    };
    Err(CallError::new(error["code"].as_str().unwrap_or("http_error"), detail))
}

pub fn parsed<T: DeserializeOwned>(reply: &Value) -> Result<T, CallError> {
    T::deserialize(reply).map_err(|cause| {
        CallError::new("http_error", format!("the request was answered, but the reply cannot be read ({cause}); is the server of another version?"))
    })
}

/// Whatever answers the HTTP API.
pub trait Api: Send + Sync + 'static {
    fn send(&self, call: Call) -> impl Future<Output = Result<Answer, CallError>> + Send;

    /// The same, with the reply's body as it comes. It is sent only once.
    fn open(&self, call: Call) -> impl Future<Output = Result<Response, CallError>> + Send;

    fn ask(&self, call: Call) -> impl Future<Output = Result<Value, CallError>> + Send {
        async {
            let json = serde_json::from_slice(&succeeded(self.send(call).await?)?);
            json.map_err(|_| CallError::new("http_error", "the reply is not JSON; is that a diffmem server?"))
        }
    }

    /// Polls a job. `None` if it has not ended within `patience`.
    fn job_result(
        &self,
        user: &UserId,
        id: &str,
        patience: Duration,
    ) -> impl Future<Output = Result<Option<Value>, CallError>> + Send {
        async move {
            let (started, mut polls) = (Instant::now(), 0);
            while started.elapsed() < patience {
                polls += 1;
                tokio::time::sleep(doubling(FIRST_POLL, LONGEST_POLL, polls)).await;
                let mut job =
                    self.ask(Call::to(user, Method::GET, &format!("jobs/{id}"))).await?["job"].take();
                match job["status"].as_str() {
                    Some("completed") => return Ok(Some(job["result"].take())),
                    Some("failed") => {
                        return Err(CallError::new("job_failed", job["error"].as_str().unwrap_or_default()));
                    }
                    _ => {}
                }
            }
            Ok(None)
        }
    }

    /// Stores a session, and creates the user first if need be. Unless it `waits`, it gives the job.
    fn record(
        &self,
        user: &UserId,
        session: &Value,
        waits: bool,
    ) -> impl Future<Output = Result<Value, CallError>> + Send {
        async move {
            let call =
                Call::to(user, Method::POST, &format!("process-and-commit?sync={waits}")).json(session);
            match self.ask(call.clone()).await {
                Err(failure) if failure.is_unknown_user() => {
                    self.ask(Call::to(user, Method::PUT, "")).await?
                }
                outcome => return outcome,
            };
            self.ask(call).await
        }
    }
}

pub struct Client {
    http: reqwest::Client,
    /// `None` for a running server, whose address never changes.
    local: Option<Config>,
    link: Mutex<Option<Arc<Link>>>,
}

struct Link {
    owner_address: OwnerAddress,
    owner: Mutex<Option<Owner>>,
}

impl Client {
    pub fn remote(url: &str, key: Option<String>) -> Result<Self, CallError> {
        let parsed = reqwest::Url::parse(url).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        let parsed = parsed
            .ok_or_else(|| CallError::new("invalid_setting", "--url must start with http:// or https://"))?;
        let is_loopback =
            ["localhost", "127.0.0.1", "[::1]"].contains(&parsed.host_str().unwrap_or_default());
        let owner_address =
            OwnerAddress { url: url.trim_end_matches('/').to_owned(), key: key.unwrap_or_default() };
        let link = Mutex::new(Some(Arc::new(Link { owner_address, owner: Mutex::default() })));
        Ok(Self { http: http_client(is_loopback)?, local: None, link })
    }

    pub fn local(config: Config) -> Result<Self, CallError> {
        Ok(Self { http: http_client(true)?, local: Some(config), link: Mutex::default() })
    }

    /// Whether the memory runs in this process, and so ends with it.
    pub async fn owns_folder(&self) -> bool {
        let Ok(link) = self.link(None).await else { return false };
        link.owner.lock().await.is_some()
    }

    /// It fails if this process owned the folder, and could not back it up.
    pub async fn close(&self) -> Result<(), Error> {
        let Some(link) = self.link.lock().await.take() else { return Ok(()) };
        let Some(owner) = link.owner.lock().await.take() else { return Ok(()) };
        owner.stop().await
    }

    /// The link in use, or a new one in the place of `broken`.
    async fn link(&self, broken: Option<&Arc<Link>>) -> Result<Arc<Link>, CallError> {
        let mut link = self.link.lock().await;
        if let Some(old) = link.take_if(|link| broken.is_some_and(|broken| Arc::ptr_eq(link, broken))) {
            if let Some(owner) = old.owner.lock().await.take() {
                // The next owner backs up what this one could not.
                let _ = owner.stop().await;
            }
            tokio::time::sleep(PAUSE).await;
        }
        match (&*link, &self.local) {
            (None, Some(config)) => {
                let (owner_address, owner) = owner::find_or_become(config).await?;
                Ok(link.insert(Arc::new(Link { owner_address, owner: Mutex::new(owner) })).clone())
            }
            (link, _) => link.clone().ok_or_else(|| CallError::new("internal", "the client is closed")),
        }
    }

    async fn start_over(
        &self,
        owner_address: &OwnerAddress,
        call: Call,
    ) -> reqwest::Result<reqwest::Response> {
        let request = self
            .http
            .request(call.method, format!("{}{}", owner_address.url, call.path))
            .headers(call.headers);
        let request =
            if owner_address.key.is_empty() { request } else { request.bearer_auth(&owner_address.key) };
        request.body(call.body).send().await
    }

    async fn send_over(&self, owner_address: &OwnerAddress, call: Call) -> reqwest::Result<Answer> {
        let response = self.start_over(owner_address, call).await?;
        let mut answer = Answer::default();
        (*answer.status_mut(), *answer.headers_mut()) = (response.status(), response.headers().clone());
        *answer.body_mut() = response.bytes().await?;
        Ok(answer)
    }
}

impl Api for Client {
    async fn open(&self, call: Call) -> Result<Response, CallError> {
        let response = self.start_over(&self.link(None).await?.owner_address, call).await;
        let response = response.map_err(|cause| CallError::new("unreachable", causes(&cause)))?;
        Ok(Response::<reqwest::Body>::from(response).map(Body::new))
    }

    /// On a local folder it is sent again if the owner goes away, which every write can bear.
    async fn send(&self, call: Call) -> Result<Answer, CallError> {
        let mut link = self.link(None).await?;
        let mut attempts = 1;
        loop {
            let outcome = self.send_over(&link.owner_address, call.clone()).await;
            let is_parked = |answer: &Answer| {
                answer.status() == StatusCode::SERVICE_UNAVAILABLE
                    && String::from_utf8_lossy(answer.body()).contains("job_parked")
            };
            // With 401, another server has the port by now.
            let has_left =
                outcome.as_ref().map_or(true, |it| it.status() == StatusCode::UNAUTHORIZED || is_parked(it));
            if self.local.is_none() || !has_left || attempts == ATTEMPTS {
                return outcome.map_err(|cause| CallError::new("unreachable", causes(&cause)));
            }
            (link, attempts) = (self.link(Some(&link)).await?, attempts + 1);
        }
    }
}

fn http_client(is_loopback: bool) -> Result<reqwest::Client, CallError> {
    let builder =
        reqwest::Client::builder().user_agent(crate::base::USER_AGENT).connect_timeout(CONNECT_TIMEOUT);
    let builder = if is_loopback { builder.no_proxy() } else { builder };
    builder
        .redirect(reqwest::redirect::Policy::none())
        .build()
        .map_err(|cause| CallError::new("internal", causes(&cause)))
}
