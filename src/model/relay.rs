//! Passing a caller's own request on to the provider. It has none of the client's retries or dialects, but it counts.

use axum::body::Bytes;
use reqwest::StatusCode;
use reqwest::header::HeaderMap;
use tokio::time::timeout;

use super::transport::MODELS_PATH;
use super::{Metered, Streamed, Usage};
use crate::base::error::{Error, Result, causes};
use crate::base::text;

/// The provider's reply, as it comes. What it has cost is counted when it is dropped.
pub struct Relayed {
    response: reqwest::Response,
    meter: Tab,
}

/// It counts also if the caller hangs up before the provider has answered.
struct Tab {
    model: Metered,
    step: &'static str,
    /// For a provider that does not say.
    prompt_tokens: u64,
    answer: Streamed,
}

impl Metered {
    /// `prompt_tokens` is an estimate.
    pub async fn relay_chat(
        self,
        step: &'static str,
        model: &str,
        body: Bytes,
        prompt_tokens: u64,
    ) -> Result<Relayed> {
        self.meter.count(step, Usage { calls: 1, ..Usage::default() });
        Tab { model: self, step, prompt_tokens, answer: Streamed::default() }
            .send("/chat/completions", model, Some(body))
            .await
    }

    pub async fn relay_models(self) -> Result<Relayed> {
        Tab { model: self, step: "proxy", prompt_tokens: 0, answer: Streamed::default() }
            .send(MODELS_PATH, "", None)
            .await
    }
}

impl Tab {
    async fn send(mut self, path: &str, model: &str, body: Option<Bytes>) -> Result<Relayed> {
        let sent =
            self.in_time(self.model.client.transport.pass_on(self.step, path, model, body)).await.flatten();
        if !sent.as_ref().is_ok_and(|response| response.status().is_success()) {
            self.prompt_tokens = 0;
        }
        Ok(Relayed { response: sent?, meter: self })
    }

    async fn in_time<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        let most = self.model.longest_timeout();
        timeout(most, work).await.map_err(|_| Error::Model(format!("the provider sent nothing for {most:?}")))
    }
}

impl Relayed {
    pub fn status(&self) -> StatusCode {
        self.response.status()
    }

    pub fn headers(&self) -> &HeaderMap {
        self.response.headers()
    }

    /// What the chunks so far add up to.
    pub fn answer(&self) -> &Streamed {
        &self.meter.answer
    }

    /// The next bytes, as soon as there are any.
    pub async fn chunk(&mut self) -> Result<Option<Bytes>> {
        let chunk = self.meter.in_time(self.response.chunk()).await?;
        let broken = |cause: reqwest::Error| {
            Error::Model(format!("the provider's reply broke off: {}", causes(&cause.without_url())))
        };
        let chunk = chunk.map_err(broken)?;
        match &chunk {
            Some(bytes) => self.meter.answer.read(bytes),
            None => self.meter.answer.end(),
        }
        Ok(chunk)
    }

    /// All of an error's body. Some providers repeat the key in it.
    pub async fn without_key(mut self) -> Result<String> {
        let mut body = Vec::new();
        while let Some(chunk) = self.chunk().await? {
            body.extend(chunk);
        }
        let body = String::from_utf8_lossy(&body);
        Ok(self
            .meter
            .model
            .client
            .settings
            .key
            .as_ref()
            .map_or_else(|| body.to_string(), |key| key.hidden_in(&body)))
    }
}

impl Drop for Tab {
    fn drop(&mut self) {
        let written = text::cost(&self.answer.all_written()) as u64 / 4;
        let estimate = Usage { calls: 0, prompt_tokens: self.prompt_tokens, completion_tokens: written };
        let usage = Some(self.answer.usage).filter(|usage| usage.tokens() > 0).unwrap_or(estimate);
        if usage.tokens() > 0 {
            self.model.meter.count(self.step, usage);
        }
    }
}
