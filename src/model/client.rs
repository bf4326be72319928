//! The client for any OpenAI-compatible endpoint.
//!
//! One loop holds all retries, for the network and for unusable replies alike, so that they never multiply.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use chrono::{DateTime, Utc};
use serde_json::Value;

use super::azure::Azure;
use super::dialect::Dialect;
use super::failure::{Blame, ProviderError};
use super::meter::Meter;
use super::request::{Format, Reply, Request, content};
use super::throttle::Throttle;
use super::transport::Transport;
use super::{Usage, responses, truncation};
use crate::base::error::{Error, Result};
use crate::base::ids::digest;
use crate::base::secret::Secret;
use crate::base::text;
use crate::base::threads::lock;

/// However long a provider asks to be left alone.
const LONGEST_PAUSE: Duration = Duration::from_secs(3600);

#[derive(Clone, Debug)]
pub struct ModelSettings {
    pub base_url: String,
    /// Of the address as it was given.
    pub query: Option<String>,
    pub key: Option<Secret>,
    pub azure: Option<Azure>,
    pub name: String,
    /// For one attempt.
    pub timeout: Duration,
    /// To which that grows for a slow model.
    pub longest_timeout: Duration,
    pub retries: u32,
    pub concurrency: usize,
    pub temperature: f64,
    pub max_tokens: Option<u64>,
    /// What the model can hold, if that is little.
    pub context_tokens: Option<u64>,
}

/// The provider has failed, and has answered nothing since.
#[derive(Clone)]
pub struct Outage {
    pub since: DateTime<Utc>,
    /// Such as `HTTP 503`, with none of the provider's words.
    pub cause: String,
    /// When the provider may be asked again.
    pub paused_until: Instant,
}

pub struct Model {
    pub(super) settings: ModelSettings,
    pub(super) transport: Transport,
    pub(super) throttle: Throttle,
    dialect: Mutex<Dialect>,
    outage: Mutex<Option<Outage>>,
}

/// A call's last failure.
struct Failed {
    failure: ProviderError,
    attempts: u32,
}

impl Model {
    pub(super) fn new(settings: ModelSettings) -> Result<Self> {
        let transport = Transport::new(&settings)?;
        let throttle = Throttle::new(settings.concurrency, settings.timeout..=settings.longest_timeout);
        Ok(Self { settings, transport, throttle, dialect: Mutex::default(), outage: Mutex::default() })
    }

    pub fn name(&self) -> &str {
        &self.settings.name
    }

    /// Changes with each setting that may let a request succeed which could not before.
    pub(super) fn fingerprint(&self) -> String {
        let ModelSettings { base_url, name, timeout, max_tokens, context_tokens, .. } = &self.settings;
        digest(
            &serde_json::json!([base_url, name, timeout.as_secs(), max_tokens, context_tokens]).to_string(),
        )
    }

    pub(super) fn outage(&self) -> Option<Outage> {
        lock(&self.outage).clone()
    }

    /// Asks until `read` accepts the answer, or fails with the last reason and its cure.
    pub(super) async fn converse<T>(
        &self,
        request: &Request,
        meter: &Meter,
        read: impl Fn(&Reply) -> Result<T, String>,
    ) -> Result<T> {
        self.insist(request, meter, self.settings.retries, read).await.map_err(
            |Failed { failure, attempts }| {
                if failure.is_outage() {
                    self.note_outage(&failure);
                }
                let fault = failure.fault();
                meter.note_fault(fault);
                let tries = if attempts > 1 { format!(" {attempts} times") } else { String::new() };
                let why = failure.to_string();
                let (step, why) = (request.step, why.trim_end_matches('.'));
                Error::Model(format!("the model's {step} call failed{tries}: {why}. {}", fault.cure))
            },
        )
    }

    /// Whether it answers the smallest of requests.
    pub(super) async fn probe(&self, meter: &Meter) -> bool {
        let request = Request::new("probe", None, "Answer with the word OK.".into(), Format::Text);
        match self.insist(&request, meter, 0, |_| Ok(())).await {
            Err(Failed { failure, .. }) if failure.fault().blame != Blame::Request => {
                self.note_outage(&failure);
                false
            }
            _ => {
                self.note_answer(&Dialect::default());
                true
            }
        }
    }

    async fn insist<T>(
        &self,
        request: &Request,
        meter: &Meter,
        retries: u32,
        read: impl Fn(&Reply) -> Result<T, String>,
    ) -> Result<T, Failed> {
        let mut dialect = lock(&self.dialect).clone();
        let mut asked = request.clone();
        let mut attempts = 0;
        loop {
            let failure = match self.attempt(&asked, &dialect, meter).await {
                Ok(answer) => match read(&answer) {
                    Ok(value) => return Ok(value),
                    Err(why) => {
                        let correction =
                            format!("That cannot be used: {why}. Answer again, in the form asked for.");
                        asked = request.corrected(&text::clip(&answer.text, 500), &correction);
                        ProviderError::Unusable(why)
                    }
                },
                Err(failure) => failure,
            };
            if dialect.adapt(&failure, &self.settings, &request.format) {
                continue;
            }
            attempts += 1;
            tracing::warn!(step = request.step, attempts, cause = failure.kind(), "a model call failed");
            match failure.wait_after(attempts).filter(|_| attempts <= retries) {
                Some(wait) => tokio::time::sleep(wait).await,
                None => return Err(Failed { failure, attempts }),
            }
        }
    }

    async fn attempt(
        &self,
        request: &Request,
        dialect: &Dialect,
        meter: &Meter,
    ) -> Result<Reply, ProviderError> {
        let exchange = async |request: &Request| {
            let bounded = self.throttle.is_slow().then(|| request.bounded());
            let (path, body) = dialect.request(&self.settings, bounded.as_ref().unwrap_or(request));
            self.send(request.step, path, body, meter).await
        };
        let reply = exchange(request).await?;
        if reply["choices"].get(0).is_some() {
            self.note_answer(dialect);
        }
        let counted = usage(&reply).prompt_tokens;
        if truncation::is_suspect(request, counted) {
            let longer = exchange(&truncation::padded(request)).await?;
            if usage(&longer).prompt_tokens == counted {
                return Err(ProviderError::PromptCut(counted));
            }
        }
        content(&reply, &request.format)
    }

    /// One counted exchange, within the timeout.
    pub(super) async fn send(
        &self,
        step: &'static str,
        path: &str,
        body: Value,
        meter: &Meter,
    ) -> Result<Value, ProviderError> {
        let flight = self.throttle.enter().await;
        meter.count(step, Usage { calls: 1, ..Usage::default() });
        let timeout = flight.timeout;
        let sent = tokio::time::timeout(timeout, self.transport.send(step, path, body)).await;
        let outcome = sent.unwrap_or(Err(ProviderError::TimedOut(timeout)));
        match &outcome {
            Ok(_) => flight.answered(),
            Err(ProviderError::TimedOut(_)) => flight.timed_out(),
            Err(failure) if failure.is_from_crowding() => flight.crowded_out(),
            Err(_) => drop(flight),
        }
        let reply = if path == responses::PATH { responses::chat_reply(&outcome?) } else { outcome? };
        meter.count(step, usage(&reply));
        Ok(reply)
    }

    fn note_answer(&self, dialect: &Dialect) {
        for quirk in lock(&self.dialect).learn(dialect) {
            tracing::info!("{} {quirk}, and is asked that way until the next start", self.name());
        }
        if lock(&self.outage).take().is_some() {
            tracing::info!("{} answers again", self.name());
        }
    }

    fn note_outage(&self, failure: &ProviderError) {
        let pause = match failure {
            ProviderError::Refused { retry_after: Some(wait), .. } => LONGEST_PAUSE.min(*wait),
            _ => Duration::ZERO,
        };
        let mut outage = lock(&self.outage);
        let since = outage.as_ref().map_or_else(Utc::now, |outage| outage.since);
        *outage = Some(Outage { since, cause: failure.kind(), paused_until: Instant::now() + pause });
    }
}

/// Gemini counts the model's thinking in the total alone.
pub(super) fn usage(reply: &Value) -> Usage {
    let tokens = |key: &str| reply["usage"][key].as_u64().unwrap_or_default();
    let prompt_tokens = tokens("prompt_tokens");
    let completion_tokens =
        tokens("completion_tokens").max(tokens("total_tokens").saturating_sub(prompt_tokens));
    Usage { calls: 0, prompt_tokens, completion_tokens }
}
