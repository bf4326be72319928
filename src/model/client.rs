//! The client for any OpenAI-compatible endpoint.
//!
//! One loop holds all retries, for the network and for unusable replies alike, so that they never multiply.

use std::sync::Mutex;
use std::time::Duration;

use serde_json::Value;
use tokio::sync::Semaphore;

use super::Usage;
use super::azure::{self, Azure};
use super::dialect::Dialect;
use super::meter::Meter;
use super::request::{Reply, Request, content};
use super::transport::{ProviderError, Transport};
use crate::base::backoff::{doubling, jittered};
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

pub struct Model {
    pub(super) settings: ModelSettings,
    transport: Transport,
    permits: Semaphore,
    /// The options that the provider is known to accept.
    dialect: Mutex<Dialect>,
}

impl Model {
    pub(super) fn new(settings: ModelSettings) -> Result<Self> {
        let transport = Transport::new(&settings)?;
        let permits = Semaphore::new(settings.concurrency);
        Ok(Self { settings, transport, permits, dialect: Mutex::default() })
    }

    pub fn name(&self) -> &str {
        &self.settings.name
    }

    /// Asks until `read` accepts the answer, or fails with the last reason.
    pub(super) async fn converse<T>(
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
                            ProviderError::Unusable(why)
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

    async fn attempt(
        &self,
        request: &Request,
        dialect: Dialect,
        meter: &Meter,
    ) -> Result<Reply, ProviderError> {
        let body = dialect.body(&self.settings, request);
        let reply = match dialect.uses_responses {
            true => self.send(request.step, RESPONSES, azure::as_responses_request(&body), meter).await?,
            false => self.send(request.step, "/chat/completions", body, meter).await?,
        };
        content(&reply).map_err(|why| ProviderError::Unusable(why.to_owned()))
    }

    /// One counted exchange, within the timeout.
    pub(super) async fn send(
        &self,
        step: &'static str,
        path: &str,
        body: Value,
        meter: &Meter,
    ) -> Result<Value, ProviderError> {
        let _permit = self.permits.acquire().await;
        meter.count(step, Usage { calls: 1, ..Usage::default() });
        let sent = self.transport.send(step, path, body);
        let timeout = self.settings.timeout;
        let reply =
            tokio::time::timeout(timeout, sent).await.map_err(|_| ProviderError::TimedOut(timeout))??;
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
pub(super) fn wait_after(failure: &ProviderError, attempts: u32) -> Option<Duration> {
    let backoff = jittered(doubling(FIRST_BACKOFF, LONGEST_BACKOFF, attempts));
    match failure {
        ProviderError::Refused { status: 408 | 409 | 425 | 429 | 500.., retry_after, .. } => {
            Some(retry_after.unwrap_or(backoff)).filter(|wait| *wait <= LONGEST_WAIT)
        }
        ProviderError::Refused { .. } => None,
        ProviderError::Network(_) => Some(backoff),
        ProviderError::TimedOut(_) | ProviderError::Unusable(_) => Some(Duration::ZERO),
    }
}
