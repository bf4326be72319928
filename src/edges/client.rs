//! Calling the HTTP API: a running server's, or that of whichever process owns a local data folder.
//!
//! If none does, this process becomes the owner. If the owner goes away, the next call finds or becomes the next.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::Bytes;
use axum::http::{HeaderMap, Method, StatusCode};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use tokio::sync::{Mutex, oneshot};

use crate::base::error::causes;
use crate::base::threads::joined;
use crate::edges::http::Doorplate;
use crate::store::is_in_use;
use crate::{Config, Error, Memory, Server, UserId};

/// For an owner that is starting or stopping. Adopting or restoring a large volume may take longer.
const OWNER_PATIENCE: Duration = Duration::from_secs(60);
const PAUSE: Duration = Duration::from_millis(50);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// How often a request is sent when owners go away under it.
const ATTEMPTS: usize = 50;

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
pub struct Failure {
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

impl Failure {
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

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::new(error.code(), error.to_string())
    }
}

/// The body of a success.
pub fn succeeded(answer: Answer) -> Result<Bytes, Failure> {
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
        _ => format!("the server answered {}", answer.status()),
    };
    Err(Failure::new(error["code"].as_str().unwrap_or("http_error"), detail))
}

/// Whatever answers the HTTP API.
pub trait Api: Send + Sync + 'static {
    fn send(&self, call: Call) -> impl Future<Output = Result<Answer, Failure>> + Send;

    fn ask(&self, call: Call) -> impl Future<Output = Result<Value, Failure>> + Send {
        async {
            let json = serde_json::from_slice(&succeeded(self.send(call).await?)?);
            json.map_err(|_| Failure::new("http_error", "the reply is not JSON; is that a diffmem server?"))
        }
    }

    /// Stores a session, and creates the user first if need be.
    fn record(&self, user: &UserId, session: &Value) -> impl Future<Output = Result<Value, Failure>> + Send {
        async move {
            let call = Call::to(user, Method::POST, "process-and-commit").json(session);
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
    plate: Doorplate,
    owner: Mutex<Option<Owner>>,
}

/// This process's hold on a data folder, with a private server for the others.
pub struct Owner {
    pub plate: Doorplate,
    stop: oneshot::Sender<()>,
    task: tokio::task::JoinHandle<Result<(), Error>>,
}

impl Owner {
    /// With `yields`, it lets go of the folder when `diffmem serve` asks for it.
    pub async fn start(memory: Memory, config: &Config, yields: bool) -> Result<Self, Error> {
        let server = Server::bind_privately(memory.clone(), config).await?;
        let ((stop, stopped), plate, wanted) = (oneshot::channel(), server.plate(), server.wanted());
        let task = tokio::spawn(async move {
            let ending = async move {
                tokio::select! {
                    _ = stopped => {}
                    () = wanted.notified(), if yields => {}
                }
            };
            let _ = server.run(ending).await;
            memory.close_and_back_up().await
        });
        Ok(Self { plate, stop, task })
    }

    /// The others' requests get a few seconds. What is then unfinished resumes under the next owner.
    ///
    /// It fails if the last push to the backup does.
    pub async fn stop(self) -> Result<(), Error> {
        drop(self.stop);
        joined(self.task).await
    }
}

impl Client {
    pub fn remote(url: &str, key: Option<String>) -> Result<Self, Failure> {
        let parsed = reqwest::Url::parse(url).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        let parsed = parsed
            .ok_or_else(|| Failure::new("invalid_setting", "--url must start with http:// or https://"))?;
        let is_loopback =
            ["localhost", "127.0.0.1", "[::1]"].contains(&parsed.host_str().unwrap_or_default());
        let plate = Doorplate { url: url.trim_end_matches('/').to_owned(), key: key.unwrap_or_default() };
        let link = Mutex::new(Some(Arc::new(Link { plate, owner: Mutex::default() })));
        Ok(Self { http: http_client(is_loopback)?, local: None, link })
    }

    pub fn local(config: Config) -> Result<Self, Failure> {
        Ok(Self { http: http_client(true)?, local: Some(config), link: Mutex::default() })
    }

    /// Opens the data folder for `diffmem serve`. A command that owns it is asked to let go, and then calls the server.
    pub async fn take_over(config: &Config) -> Result<Memory, Error> {
        let (started, http) = (Instant::now(), http_client(true).map_err(|it| Error::Internal(it.detail))?);
        loop {
            match Memory::open(config).await {
                Err(error) if is_in_use(&error) && started.elapsed() < OWNER_PATIENCE / 3 => {
                    if let Some(plate) = Doorplate::read(config) {
                        let asked =
                            http.post(format!("{}/server/hand-over", plate.url)).bearer_auth(plate.key);
                        let answer = asked.timeout(CONNECT_TIMEOUT).send().await;
                        if answer.is_ok_and(|answer| answer.status() == StatusCode::CONFLICT) {
                            return Err(error);
                        }
                    }
                    tokio::time::sleep(PAUSE).await;
                }
                opened => return opened,
            }
        }
    }

    /// It fails if this process owned the folder, and could not back it up.
    pub async fn close(&self) -> Result<(), Error> {
        let Some(link) = self.link.lock().await.take() else { return Ok(()) };
        let Some(owner) = link.owner.lock().await.take() else { return Ok(()) };
        owner.stop().await
    }

    /// The link in use, or a new one in the place of `broken`.
    async fn link(&self, broken: Option<&Arc<Link>>) -> Result<Arc<Link>, Failure> {
        let mut link = self.link.lock().await;
        if let Some(old) = link.take_if(|link| broken.is_some_and(|broken| Arc::ptr_eq(link, broken))) {
            if let Some(owner) = old.owner.lock().await.take() {
                // The next owner backs up what this one could not.
                let _ = owner.stop().await;
            }
            tokio::time::sleep(4 * PAUSE).await;
        }
        match (&*link, &self.local) {
            (None, Some(config)) => Ok(link.insert(Arc::new(connect(config).await?)).clone()),
            (link, _) => link.clone().ok_or_else(|| Failure::new("internal", "the client is closed")),
        }
    }

    async fn send_over(&self, plate: &Doorplate, call: Call) -> reqwest::Result<Answer> {
        let request =
            self.http.request(call.method, format!("{}{}", plate.url, call.path)).headers(call.headers);
        let request = if plate.key.is_empty() { request } else { request.bearer_auth(&plate.key) };
        let response = request.body(call.body).send().await?;
        let mut answer = Answer::default();
        (*answer.status_mut(), *answer.headers_mut()) = (response.status(), response.headers().clone());
        *answer.body_mut() = response.bytes().await?;
        Ok(answer)
    }
}

impl Api for Client {
    /// On a local folder it is sent again if the owner goes away, which every write can bear.
    async fn send(&self, call: Call) -> Result<Answer, Failure> {
        let (mut link, mut attempts) = (self.link(None).await?, 1);
        loop {
            let outcome = self.send_over(&link.plate, call.clone()).await;
            let is_parked = |answer: &Answer| {
                answer.status() == StatusCode::SERVICE_UNAVAILABLE
                    && String::from_utf8_lossy(answer.body()).contains("job_parked")
            };
            // With 401, another server has the port by now.
            let has_left =
                outcome.as_ref().map_or(true, |it| it.status() == StatusCode::UNAUTHORIZED || is_parked(it));
            if self.local.is_none() || !has_left || attempts == ATTEMPTS {
                return outcome.map_err(|cause| Failure::new("unreachable", causes(&cause)));
            }
            (link, attempts) = (self.link(Some(&link)).await?, attempts + 1);
        }
    }
}

async fn connect(config: &Config) -> Result<Link, Error> {
    let started = Instant::now();
    loop {
        match Memory::open(config).await {
            Ok(memory) => {
                let owner = Owner::start(memory, config, true).await?;
                return Ok(Link { plate: owner.plate.clone(), owner: Mutex::new(Some(owner)) });
            }
            Err(error) if is_in_use(&error) && started.elapsed() < OWNER_PATIENCE => {
                match Doorplate::read(config) {
                    Some(plate) => return Ok(Link { plate, owner: Mutex::default() }),
                    None => tokio::time::sleep(PAUSE).await,
                }
            }
            Err(error) => return Err(error),
        }
    }
}

fn http_client(is_loopback: bool) -> Result<reqwest::Client, Failure> {
    let builder =
        reqwest::Client::builder().user_agent(crate::base::USER_AGENT).connect_timeout(CONNECT_TIMEOUT);
    let builder = if is_loopback { builder.no_proxy() } else { builder };
    builder
        .redirect(reqwest::redirect::Policy::none())
        .build()
        .map_err(|cause| Failure::new("internal", causes(&cause)))
}
