//! The client for any OpenAI-compatible chat endpoint. Only this module knows async-openai.
//!
//! One loop holds all retries, for the network and for unusable replies alike, so that they never multiply.

mod azure;
mod dialect;
mod embeddings;
pub mod lenient;
pub mod schema;
mod transport;

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::Semaphore;

pub use self::azure::{Azure, Identity};
use self::dialect::Dialect;
pub use self::embeddings::{Embedder, Vector};
use self::transport::{Failure, Transport};
use crate::base::error::{Error, Result};
use crate::base::secret::Secret;
use crate::base::threads::lock;

const RESPONSES: &str = "/responses";
const FIRST_BACKOFF: Duration = Duration::from_millis(400);
const LONGEST_BACKOFF: Duration = Duration::from_secs(20);
/// A provider that asks for a longer wait gets a failed job instead, so that the user's queue moves on.
const LONGEST_WAIT: Duration = Duration::from_secs(120);

#[derive(Clone, Debug)]
pub struct ModelSettings {
    pub base_url: String,
    pub key: Option<Secret>,
    pub azure: Option<Azure>,
    pub name: String,
    /// For one attempt.
    pub timeout: Duration,
    pub retries: u32,
    pub concurrency: usize,
    pub temperature: f64,
    pub max_tokens: Option<u64>,
}

/// What a write asked of the model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct Usage {
    /// Requests sent, retries included.
    pub calls: u64,
    /// Tokens read, as the provider counts them.
    pub prompt_tokens: u64,
    /// Tokens written, as the provider counts them.
    pub completion_tokens: u64,
}

impl Usage {
    pub(crate) fn add(&mut self, other: Self) {
        self.calls += other.calls;
        self.prompt_tokens = self.prompt_tokens.saturating_add(other.prompt_tokens);
        self.completion_tokens = self.completion_tokens.saturating_add(other.completion_tokens);
    }

    pub(crate) fn tokens(self) -> u64 {
        self.prompt_tokens.saturating_add(self.completion_tokens)
    }
}

impl std::iter::Sum for Usage {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        let mut total = Self::default();
        parts.for_each(|part| total.add(part));
        total
    }
}

/// Counts one job's usage across its parallel calls.
#[derive(Default)]
pub struct Meter(Mutex<BTreeMap<&'static str, Usage>>);

impl Meter {
    pub fn by_step(&self) -> BTreeMap<&'static str, Usage> {
        lock(&self.0).clone()
    }

    pub fn total(&self) -> Usage {
        self.by_step().into_values().sum()
    }

    fn count(&self, step: &'static str, usage: Usage) {
        lock(&self.0).entry(step).or_default().add(usage);
    }
}

#[derive(Clone, Debug)]
pub struct Request {
    /// Sent as `X-Diffmem-Step`.
    pub step: &'static str,
    pub messages: Vec<Value>,
    pub format: Format,
}

#[derive(Clone, Debug)]
pub enum Format {
    Text,
    Json,
    Schema(Value),
    /// Text, or calls of these tools unless they are `withheld`.
    Tools {
        tools: Value,
        withheld: bool,
    },
}

/// The model's message.
pub struct Reply {
    pub text: String,
    pub calls: Vec<ToolCall>,
    /// What to send back as this turn of the conversation.
    pub message: Value,
}

pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// Null if they are not JSON.
    pub arguments: Value,
}

impl Request {
    pub fn new(step: &'static str, system: Option<&str>, prompt: String, format: Format) -> Self {
        let system = system.map(|system| json!({"role": "system", "content": system}));
        let messages = system.into_iter().chain([json!({"role": "user", "content": prompt})]).collect();
        Self { step, messages, format }
    }

    /// The conversation so far, the model's answer, and what is wrong with it.
    pub fn corrected(&self, answer: &str, correction: &str) -> Self {
        let mut request = self.clone();
        request.messages.push(json!({"role": "assistant", "content": answer}));
        request.messages.push(json!({"role": "user", "content": correction}));
        request
    }
}

pub struct Model {
    settings: ModelSettings,
    transport: Transport,
    permits: Semaphore,
    /// The options that the provider is known to accept.
    dialect: Mutex<Dialect>,
}

impl Model {
    pub fn new(settings: ModelSettings) -> Result<Self> {
        let (transport, permits) = (Transport::new(&settings)?, Semaphore::new(settings.concurrency));
        Ok(Self { settings, transport, permits, dialect: Mutex::default() })
    }

    pub fn name(&self) -> &str {
        &self.settings.name
    }

    /// Asks until `read` accepts the answer's text, or fails with the last reason.
    pub async fn ask<T>(
        &self,
        request: &Request,
        meter: &Meter,
        read: impl Fn(&str) -> Result<T, String>,
    ) -> Result<T> {
        self.converse(request, meter, |reply| read(&reply.text)).await
    }

    /// The same, for an answer that may call tools.
    pub async fn converse<T>(
        &self,
        request: &Request,
        meter: &Meter,
        read: impl Fn(&Reply) -> Result<T, String>,
    ) -> Result<T> {
        let mut dialect = *lock(&self.dialect);
        let mut asked = request.clone();
        let mut attempts = 0;
        loop {
            let failure = match self.attempt(&asked, dialect, meter).await {
                Ok(answer) => {
                    lock(&self.dialect).learn(dialect);
                    match read(&answer) {
                        Ok(value) => return Ok(value),
                        Err(why) => {
                            let correction =
                                format!("That cannot be used: {why}. Answer again, in the form asked for.");
                            asked =
                                request.corrected(&crate::base::text::clip(&answer.text, 500), &correction);
                            Failure::Unusable(why)
                        }
                    }
                }
                Err(failure) => failure,
            };
            if let Some(plainer) = dialect.after(&failure, &self.settings, &request.format) {
                dialect = plainer;
                continue;
            }
            attempts += 1;
            tracing::warn!(step = request.step, attempts, cause = failure.kind(), "a model call failed");
            match wait_after(&failure, attempts).filter(|_| attempts <= self.settings.retries) {
                Some(wait) => tokio::time::sleep(wait).await,
                None => {
                    let tries = if attempts > 1 { format!(" {attempts} times") } else { String::new() };
                    return Err(Error::Model(format!(
                        "the model's {} call failed{tries}: {failure}",
                        request.step
                    )));
                }
            }
        }
    }

    async fn attempt(&self, request: &Request, dialect: Dialect, meter: &Meter) -> Result<Reply, Failure> {
        let body = dialect.body(&self.settings, request);
        let reply = match dialect.uses_responses {
            true => self.send(request.step, RESPONSES, azure::as_responses_request(&body), meter).await?,
            false => self.send(request.step, "/chat/completions", body, meter).await?,
        };
        content(&reply).map_err(|why| Failure::Unusable(why.to_owned()))
    }

    /// One counted exchange, within the timeout.
    async fn send(
        &self,
        step: &'static str,
        path: &str,
        body: Value,
        meter: &Meter,
    ) -> Result<Value, Failure> {
        let _permit = self.permits.acquire().await;
        meter.count(step, Usage { calls: 1, ..Usage::default() });
        let (sent, timeout) = (self.transport.send(step, path, body), self.settings.timeout);
        let reply = tokio::time::timeout(timeout, sent).await.map_err(|_| Failure::TimedOut(timeout))??;
        let reply = if path == RESPONSES { azure::as_chat_reply(&reply) } else { reply };
        let tokens = |key: &str| reply["usage"][key].as_u64().unwrap_or_default();
        meter.count(
            step,
            Usage {
                calls: 0,
                prompt_tokens: tokens("prompt_tokens"),
                completion_tokens: tokens("completion_tokens"),
            },
        );
        Ok(reply)
    }
}

/// How long to wait before the next attempt; `None` if another would be pointless.
fn wait_after(failure: &Failure, attempts: u32) -> Option<Duration> {
    let backoff = FIRST_BACKOFF.saturating_mul(1 << (attempts - 1).min(16)).min(LONGEST_BACKOFF);
    let backoff = backoff.mul_f64(1.0 + fastrand::f64() / 2.0);
    match failure {
        Failure::Refused { status: 408 | 409 | 425 | 429 | 500.., retry_after, .. } => {
            Some(retry_after.unwrap_or(backoff)).filter(|wait| *wait <= LONGEST_WAIT)
        }
        Failure::Refused { .. } => None,
        Failure::Network(_) => Some(backoff),
        Failure::TimedOut(_) | Failure::Unusable(_) => Some(Duration::ZERO),
    }
}

fn content(reply: &Value) -> Result<Reply, &'static str> {
    let choice = reply["choices"].get(0).ok_or("the reply has no choices")?;
    let given = &choice["message"];
    let text: String = match &given["content"] {
        Value::Array(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect(),
        other => other.as_str().unwrap_or_default().to_owned(),
    };
    let mut message = json!({"role": "assistant", "content": text, "tool_calls": given["tool_calls"]});
    // Some providers refuse the next turn unless the model's reasoning comes back with its calls.
    for key in ["reasoning_details", "reasoning_content"].into_iter().filter(|key| !given[key].is_null()) {
        message[key] = given[key].clone();
    }
    let listed = message["tool_calls"]
        .as_array_mut()
        .into_iter()
        .flatten()
        .filter(|call| call["function"].is_object());
    let calls: Vec<ToolCall> = listed.map(ToolCall::normalise).collect();
    match choice["finish_reason"].as_str() {
        Some("length") => Err("the reply was cut off at the model's length limit"),
        Some("content_filter") => Err("the provider's content filter stopped the reply"),
        Some("error") => Err("the provider reported an error in the middle of the reply"),
        _ if text.trim().is_empty() && calls.is_empty() => Err("the reply has no content"),
        _ => Ok(Reply { text, calls, message }),
    }
}

impl ToolCall {
    /// Reads a call, and puts it in the form in which providers take it back: with an id, and arguments as text.
    fn normalise(call: &mut Value) -> Self {
        let id = call["id"]
            .as_str()
            .filter(|id| !id.is_empty())
            .map_or_else(crate::base::ids::random_id, str::to_owned);
        let arguments = match &call["function"]["arguments"] {
            Value::String(text) => {
                serde_json::from_str(&crate::base::text::without_lone_surrogates(text)).unwrap_or_default()
            }
            other => other.clone(),
        };
        (call["id"], call["type"]) = (id.as_str().into(), "function".into());
        call["function"]["arguments"] =
            if arguments.is_object() { arguments.to_string() } else { "{}".to_owned() }.into();
        Self { id, name: call["function"]["name"].as_str().unwrap_or_default().to_owned(), arguments }
    }
}
