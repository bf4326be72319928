//! One HTTP exchange with the provider, and the ways in which it fails.

use std::sync::Arc;
use std::time::Duration;

use async_openai::Client;
use async_openai::config::OpenAIConfig;
use async_openai::error::OpenAIError;
use async_openai::middleware::HttpRequestFactory;
use async_openai::traits::RequestOptionsBuilder;
use chrono::{DateTime, Utc};
use reqwest::header::{AUTHORIZATION, HeaderMap, RETRY_AFTER};
use reqwest::redirect::Policy;
use serde_json::Value;

use super::ModelSettings;
use super::azure::Entra;
use crate::base::error::{Error, Result, causes};
use crate::base::secret::Secret;
use crate::base::text;

#[derive(Debug, thiserror::Error)]
pub enum ProviderError {
    #[error("HTTP {status}: {message}{}", retry_after.map(|wait| format!(" (retry after {wait:.0?})")).unwrap_or_default())]
    Refused { status: u16, message: String, retry_after: Option<Duration> },
    #[error("the connection failed: {0}")]
    Network(String),
    #[error("it timed out after {0:?}")]
    TimedOut(Duration),
    #[error("{0}")]
    Unusable(String),
}

impl ProviderError {
    /// For the log, which must not hold a provider's message, since that may repeat the prompt.
    pub fn kind(&self) -> String {
        match self {
            Self::Refused { status, .. } => format!("HTTP {status}"),
            Self::Network(_) => "connection".into(),
            Self::TimedOut(_) => "timeout".into(),
            Self::Unusable(_) => "unusable reply".into(),
        }
    }
}

pub struct Transport {
    client: Client<OpenAIConfig>,
    key: Option<Secret>,
}

impl Transport {
    pub fn new(settings: &ModelSettings) -> Result<Self> {
        // Only the usual header is dropped on the way to another host, and Azure's key is not in that.
        let redirects = if settings.azure.is_some() { Policy::none() } else { Policy::default() };
        let http = reqwest::Client::builder().user_agent(crate::base::USER_AGENT).redirect(redirects).build();
        let http = http.map_err(|cause| Error::Model(format!("cannot set up HTTP: {}", causes(&cause))))?;
        let version = settings.azure.as_ref().and_then(|azure| azure.api_version.clone());
        // Every field is set, because the defaults come from the environment and would go to any provider.
        let config = OpenAIConfig::new()
            .with_api_base(match &version {
                Some(_) => format!("{}/openai/deployments/{}", settings.base_url, settings.name),
                None => settings.base_url.clone(),
            })
            .with_api_key(settings.key.as_ref().map_or("", Secret::expose))
            .with_org_id("")
            .with_project_id("");
        let entra = settings.azure.clone().filter(|_| settings.key.is_none()).map(Entra::new);
        let shared = Arc::new((http.clone(), settings.clone(), entra, version));
        // Replaces the library's own retries, which lose the status of an error that is not in OpenAI's shape.
        let service = tower::service_fn(move |factory: HttpRequestFactory| {
            let shared = shared.clone();
            async move {
                let (sender, settings, entra, version) = &*shared;
                let mut request = factory.build().await?;
                if let Some(version) = version {
                    request.url_mut().query_pairs_mut().append_pair("api-version", version);
                }
                let authorised = authorise(request.headers_mut(), settings, entra.as_ref()).await;
                authorised.map_err(|message| {
                    OpenAIError::Boxed(Box::new(ProviderError::Refused {
                        status: 401,
                        message,
                        retry_after: None,
                    }))
                })?;
                let response = sender.execute(request).await?;
                if response.status().is_success() {
                    return Ok(response);
                }
                let status = response.status().as_u16();
                let retry_after = retry_after(response.headers());
                let message = response.text().await.unwrap_or_default();
                Err(OpenAIError::Boxed(Box::new(ProviderError::Refused { status, message, retry_after })))
            }
        });
        Ok(Self { client: Client::build(http, config).with_http_service(service), key: settings.key.clone() })
    }

    pub async fn send(&self, step: &str, path: &str, body: Value) -> Result<Value, ProviderError> {
        let sent = async {
            self.client
                .chat()
                .path(path)?
                .header("x-diffmem-step", step)?
                .create_byot::<Value, Value>(body)
                .await
        };
        let mended = |error| match &error {
            OpenAIError::JSONDeserialize(_, body) => {
                serde_json::from_str(&text::without_lone_surrogates(body)).or(Err(error))
            }
            _ => Err(error),
        };
        let failure = match sent.await.or_else(mended) {
            Ok(reply) if reply["error"].is_null() => return Ok(reply),
            // Some gateways pass an upstream error on inside a 200.
            Ok(reply) => {
                let status =
                    reply["error"]["code"].as_u64().filter(|code| (400..600).contains(code)).unwrap_or(502);
                ProviderError::Refused {
                    status: status as u16,
                    message: reply.to_string(),
                    retry_after: None,
                }
            }
            Err(OpenAIError::Boxed(cause)) => {
                cause.downcast().map_or_else(|e| ProviderError::Network(e.to_string()), |f| *f)
            }
            Err(OpenAIError::JSONDeserialize(..)) => {
                ProviderError::Unusable("the endpoint's reply is not JSON".into())
            }
            Err(OpenAIError::Reqwest(cause)) => ProviderError::Network(causes(&cause.without_url())),
            Err(other) => ProviderError::Network(other.to_string()),
        };
        Err(match failure {
            ProviderError::Refused { status, message, retry_after } => {
                ProviderError::Refused { status, message: self.explanation(&message), retry_after }
            }
            other => other,
        })
    }

    /// The readable part of an error body, short and without our key.
    fn explanation(&self, body: &str) -> String {
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        let error = &json["error"];
        let parts = [&error["message"], error, &json["message"], &error["param"], &error["metadata"]["raw"]];
        let parts: Vec<&str> = parts.into_iter().filter_map(Value::as_str).collect();
        let mut message = if parts.is_empty() { body.to_owned() } else { parts.join("; ") };
        if let Some(key) = &self.key {
            message = key.hidden_in(&message);
        }
        text::clip(&text::one_line(&message), 400)
    }
}

/// The library has put the key in the usual header. Azure takes it in another, and a token in that one.
async fn authorise(
    headers: &mut HeaderMap,
    settings: &ModelSettings,
    entra: Option<&Entra>,
) -> Result<(), String> {
    let credential = match (entra, &settings.key) {
        (Some(entra), _) => Some(("authorization", format!("Bearer {}", entra.token().await?))),
        (None, Some(key)) if settings.azure.is_some() => Some(("api-key", key.expose().to_owned())),
        (None, Some(_)) => return Ok(()),
        (None, None) => None,
    };
    headers.remove(AUTHORIZATION);
    if let Some((name, value)) = credential {
        headers.insert(name, value.parse().map_err(|_| "the token does not fit a header")?);
    }
    Ok(())
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let value = headers.get(RETRY_AFTER)?.to_str().ok()?.trim();
    match value.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => (DateTime::parse_from_rfc2822(value).ok()?.to_utc() - Utc::now()).to_std().ok(),
    }
}
