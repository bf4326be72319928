//! One HTTP exchange with the provider.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use async_openai::Client;
use async_openai::config::OpenAIConfig;
use async_openai::error::OpenAIError;
use async_openai::middleware::HttpRequestFactory;
use async_openai::traits::RequestOptionsBuilder;
use axum::body::Bytes;
use chrono::{DateTime, Utc};
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, RETRY_AFTER};
use reqwest::redirect::Policy;
use serde_json::{Value, json};

use super::azure::Entra;
use super::failure::ProviderError;
use super::{ModelSettings, responses};
use crate::base::error::{Error, Result, causes};
use crate::base::secret::Secret;
use crate::base::text;

pub const MODELS_PATH: &str = "/models";

pub struct Transport {
    client: Client<OpenAIConfig>,
    http: reqwest::Client,
    entra: Option<Arc<Entra>>,
    settings: ModelSettings,
}

impl Transport {
    pub fn new(settings: &ModelSettings) -> Result<Self> {
        // Only the usual header is dropped on the way to another host, and Azure's key is not in that.
        let redirects = if settings.azure.is_some() { Policy::none() } else { Policy::default() };
        let http = reqwest::Client::builder().user_agent(crate::base::USER_AGENT).redirect(redirects).build();
        let http = http.map_err(|cause| Error::Model(format!("cannot set up HTTP: {}", causes(&cause))))?;
        // Every field is set, because the defaults come from the environment and would go to any provider.
        let config = OpenAIConfig::new()
            .with_api_base(&settings.base_url)
            .with_api_key(settings.key.as_ref().map_or("", Secret::expose))
            .with_org_id("")
            .with_project_id("");
        let entra = settings.azure.clone().filter(|_| settings.key.is_none()).map(Entra::new).map(Arc::new);
        let shared = Arc::new((http.clone(), settings.clone(), entra.clone()));
        // Replaces the library's own retries, which lose the status of an error that is not in OpenAI's shape.
        let service = tower::service_fn(move |factory: HttpRequestFactory| {
            let shared = shared.clone();
            async move {
                let (sender, settings, entra) = &*shared;
                let mut request = factory.build().await?;
                let authorised = authorise(request.headers_mut(), settings, entra.as_deref()).await;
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
        Ok(Self {
            client: Client::build(http.clone(), config).with_http_service(service),
            http,
            entra,
            settings: settings.clone(),
        })
    }

    /// What follows the base address, for the model of this name.
    fn route(&self, path: &str, name: &str) -> String {
        let ModelSettings { azure, query, .. } = &self.settings;
        match (azure.as_ref().and_then(|azure| azure.api_version.as_ref()), query) {
            // Azure has these at no deployment's address.
            (Some(_), _) if [responses::PATH, MODELS_PATH].contains(&path) => format!("/openai/v1{path}"),
            (Some(version), _) => format!("/openai/deployments/{name}{path}?api-version={version}"),
            (None, Some(query)) => format!("{path}?{query}"),
            (None, None) => path.to_owned(),
        }
    }

    pub async fn send(&self, step: &str, path: &str, body: Value) -> Result<Value, ProviderError> {
        let sent = async {
            self.client
                .chat()
                .path(self.route(path, &self.settings.name))?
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
            Ok(reply) => match error_inside(&reply) {
                Some(failure) => failure,
                None => return Ok(reply),
            },
            Err(OpenAIError::Boxed(cause)) => {
                cause.downcast().map_or_else(|e| ProviderError::Network(e.to_string()), |f| *f)
            }
            Err(OpenAIError::JSONDeserialize(..)) => ProviderError::NotJson,
            Err(OpenAIError::Reqwest(cause)) => ProviderError::Network(causes(&cause.without_url())),
            Err(other) => ProviderError::Network(other.to_string()),
        };
        Err(match failure {
            ProviderError::Refused { status, message, retry_after } => {
                self.explained(status, &message, retry_after)
            }
            other => other,
        })
    }

    /// Sends a caller's body as it is, with our key, and gives whatever the provider answers. With no body it is a GET.
    pub async fn pass_on(
        &self,
        step: &str,
        path: &str,
        model: &str,
        body: Option<Bytes>,
    ) -> Result<reqwest::Response> {
        // The name may become a part of the address.
        let model =
            model.replace(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c), "_").replace("..", "_");
        let url = format!("{}{}", self.settings.base_url, self.route(path, &model));
        let request = match body {
            Some(body) => self.http.post(url).header(CONTENT_TYPE, "application/json").body(body),
            None => self.http.get(url),
        };
        let key = self.settings.key.as_ref().map_or("", Secret::expose);
        let failed = |cause: reqwest::Error| {
            Error::Model(format!("the provider cannot be reached: {}", causes(&cause.without_url())))
        };
        let mut request = request.bearer_auth(key).header("x-diffmem-step", step).build().map_err(failed)?;
        authorise(request.headers_mut(), &self.settings, self.entra.as_deref())
            .await
            .map_err(Error::Model)?;
        self.http.execute(request).await.map_err(failed)
    }

    /// With the readable part of an error's body, short and without our key.
    fn explained(&self, status: u16, body: &str, retry_after: Option<Duration>) -> ProviderError {
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        // Gemini puts it in a list.
        let json = json.get(0).unwrap_or(&json);
        let error = &json["error"];
        let parts = [&error["message"], error, &json["message"], &error["param"], &error["metadata"]["raw"]];
        let parts: Vec<&str> = parts.into_iter().filter_map(Value::as_str).collect();
        let mut message = if parts.is_empty() { body.to_owned() } else { parts.join("; ") };
        let codes = [&error["code"], &error["type"]].into_iter().filter_map(Value::as_str);
        let codes: BTreeSet<&str> = codes.filter(|code| *code != "invalid_request_error").collect();
        if !codes.is_empty() {
            message = format!("{}: {message}", Vec::from_iter(codes).join(", "));
        }
        if let Some(key) = &self.settings.key {
            message = key.hidden_in(&message);
        }
        let message = text::clip(&text::one_line(&message), 500);
        ProviderError::Refused { status, message, retry_after: retry_after.or_else(|| retry_delay(error)) }
    }
}

/// Some gateways pass an upstream error on inside a 200.
fn error_inside(reply: &Value) -> Option<ProviderError> {
    let error =
        [&reply["error"], &reply["choices"][0]["error"]].into_iter().find(|error| !error.is_null())?;
    let status = error["code"].as_u64().filter(|code| (400..600).contains(code)).unwrap_or(502);
    let message = json!({"error": error}).to_string();
    Some(ProviderError::Refused { status: status as u16, message, retry_after: None })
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

/// Google's errors give the wait in their details, as in `33s`.
fn retry_delay(error: &Value) -> Option<Duration> {
    let delay = error["details"].as_array()?.iter().find_map(|detail| detail["retryDelay"].as_str())?;
    Duration::try_from_secs_f64(delay.strip_suffix('s')?.parse().ok()?).ok()
}
