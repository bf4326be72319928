//! Providers refuse different options. A refused request is sent again with fewer, and what worked is remembered.

use serde_json::{Value, json};

use super::transport::ProviderError;
use super::{Format, ModelSettings, Request};

const LIMIT_NAMES: [&str; 2] = ["max_tokens", "max_completion_tokens"];

#[derive(Clone, Copy, Debug, Default)]
pub struct Dialect {
    /// A Foundry project has no chat completions.
    pub uses_responses: bool,
    no_schema: bool,
    no_json_mode: bool,
    no_temperature: bool,
    /// How many of [`LIMIT_NAMES`] were refused.
    limit_names: usize,
}

impl Dialect {
    pub fn body(self, settings: &ModelSettings, request: &Request) -> Value {
        let mut body = json!({"model": settings.name, "messages": request.messages});
        if !self.no_temperature {
            body["temperature"] = settings.temperature.into();
        }
        if let Some((name, limit)) = LIMIT_NAMES.get(self.limit_names).zip(settings.max_tokens) {
            body[name] = limit.into();
        }
        match &request.format {
            Format::Schema(schema) if !self.no_schema => {
                let schema = json!({"name": request.step, "strict": true, "schema": schema});
                body["response_format"] = json!({"type": "json_schema", "json_schema": schema});
            }
            Format::Schema(_) | Format::Json if !self.no_json_mode => {
                body["response_format"] = json!({"type": "json_object"});
            }
            Format::Tools { tools, withheld } => {
                (body["tools"], body["tool_choice"]) =
                    (tools.clone(), if *withheld { "none" } else { "auto" }.into());
            }
            _ => {}
        }
        body
    }

    /// A dialect with one option fewer, if the failure may have been about an option.
    pub fn after(self, failure: &ProviderError, settings: &ModelSettings, format: &Format) -> Option<Self> {
        let ProviderError::Refused { status, message, .. } = failure else { return None };
        let message = message.to_lowercase();
        let names = |words: &[&str]| words.iter().any(|word| message.contains(word));
        let cooler = (!self.no_temperature).then_some(Self { no_temperature: true, ..self });
        let has_limit = settings.max_tokens.is_some() && self.limit_names < LIMIT_NAMES.len();
        let renamed = has_limit.then_some(Self { limit_names: self.limit_names + 1, ..self });
        let plainer = match format {
            Format::Schema(_) if !self.no_schema => Some(Self { no_schema: true, ..self }),
            Format::Schema(_) | Format::Json if !self.no_json_mode => {
                Some(Self { no_json_mode: true, ..self })
            }
            _ => None,
        };
        match status {
            401 | 403 | 429 => None,
            404 | 405
                if !self.uses_responses && settings.azure.as_ref().is_some_and(|azure| azure.is_foundry) =>
            {
                Some(Self { uses_responses: true, ..self })
            }
            _ if names(&["temperature"]) && cooler.is_some() => cooler,
            _ if names(&LIMIT_NAMES) && renamed.is_some() => renamed,
            _ if names(&["tool"]) && matches!(format, Format::Tools { .. }) => None,
            _ if names(&["response_format", "json_schema", "json_object", "grammar"]) => plainer,
            400 | 422 if !names(&["context length", "context size", "context window", "too long"]) => {
                plainer.or(cooler).or(renamed)
            }
            _ => None,
        }
    }

    pub fn learn(&mut self, worked: Self) {
        self.uses_responses |= worked.uses_responses;
        self.no_schema |= worked.no_schema;
        self.no_json_mode |= worked.no_json_mode;
        self.no_temperature |= worked.no_temperature;
        self.limit_names = self.limit_names.max(worked.limit_names);
    }
}
