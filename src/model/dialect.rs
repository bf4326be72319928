//! Providers refuse different options, so a refused request is sent again in another form.
//!
//! A form is remembered only if the error named the option and the next try worked.

use serde_json::{Value, json};

use super::failure::{Blame, ProviderError};
use super::{Format, ModelSettings, Request, responses};

/// For a provider that otherwise wants credit for the model's whole output limit.
const MODEST_LIMIT: u64 = 8192;
const LIMIT_NAMES: [&str; 3] = ["max_tokens", "max_completion_tokens", "max_output_tokens"];
const FORMAT_NAMES: [&str; 4] = ["response_format", "json_schema", "json_object", "text.format"];
/// These are about one schema or one reply, though they may name the option.
const OF_ONE_REQUEST: [&str; 3] = ["invalid schema", "json_schema.schema", "json_validate_failed"];

/// Each is worded for the log.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display)]
pub enum Quirk {
    #[strum(to_string = "has only the Responses API")]
    OnlyResponses,
    #[strum(to_string = "takes tools only through the Responses API")]
    ToolsByResponses,
    #[strum(to_string = "takes no tools")]
    NoTools,
    #[strum(to_string = "takes no JSON schema")]
    NoSchema,
    #[strum(to_string = "takes no maxItems in a schema")]
    NoMaxItems,
    #[strum(to_string = "has no JSON mode")]
    NoJsonMode,
    #[strum(to_string = "takes no temperature")]
    NoTemperature,
    #[strum(to_string = "wants max_completion_tokens for max_tokens")]
    RenamedLimit,
    #[strum(to_string = "takes no limit on a reply's length")]
    NoLimit,
    #[strum(to_string = "wants a limit on a reply's length")]
    NeedsLimit,
    #[strum(to_string = "wants reasoning_content in every assistant turn")]
    NeedsReasoning,
}

#[derive(Clone, Debug, Default)]
pub struct Dialect {
    known: Vec<Quirk>,
    /// For this call alone.
    guessed: Vec<Quirk>,
}

impl Dialect {
    fn has(&self, quirk: Quirk) -> bool {
        self.known.contains(&quirk) || self.guessed.contains(&quirk)
    }

    /// The path to send it to, and the body.
    pub fn request(&self, settings: &ModelSettings, request: &Request) -> (&'static str, Value) {
        let body = self.body(settings, request);
        if self.has(Quirk::OnlyResponses) || (self.has(Quirk::ToolsByResponses) && !body["tools"].is_null()) {
            (responses::PATH, responses::request(&body))
        } else {
            ("/chat/completions", body)
        }
    }

    fn body(&self, settings: &ModelSettings, request: &Request) -> Value {
        let mut body = json!({"model": settings.name, "messages": request.messages});
        if !self.has(Quirk::NoTemperature) {
            body["temperature"] = settings.temperature.into();
        }
        if let Some(limit) = self.limit(settings) {
            let name = if self.has(Quirk::RenamedLimit) { "max_completion_tokens" } else { "max_tokens" };
            body[name] = limit.into();
        }
        if self.has(Quirk::NeedsReasoning) {
            let messages = body["messages"].as_array_mut().into_iter().flatten();
            for message in
                messages.filter(|it| it["role"] == "assistant" && it["reasoning_content"].is_null())
            {
                message["reasoning_content"] = "".into();
            }
        }
        match &request.format {
            Format::Schema(schema) if !self.has(Quirk::NoSchema) => {
                let mut schema = json!({"name": request.step, "strict": true, "schema": schema});
                if self.has(Quirk::NoMaxItems) {
                    remove_max_items(&mut schema);
                }
                body["response_format"] = json!({"type": "json_schema", "json_schema": schema});
            }
            Format::Schema(_) | Format::Json if !self.has(Quirk::NoJsonMode) => {
                body["response_format"] = json!({"type": "json_object"});
            }
            Format::Tools { tools, withheld, needed } if *needed || !self.has(Quirk::NoTools) => {
                body["tools"] = tools.clone();
                body["tool_choice"] = if *withheld { "none" } else { "auto" }.into();
            }
            _ => {}
        }
        body
    }

    fn limit(&self, settings: &ModelSettings) -> Option<u64> {
        let modest = self.has(Quirk::NeedsLimit).then_some(MODEST_LIMIT);
        settings.max_tokens.or(modest).filter(|_| !self.has(Quirk::NoLimit))
    }

    /// Changes one option, if the failure may have been about one. Gives whether it did.
    pub fn adapt(&mut self, failure: &ProviderError, settings: &ModelSettings, format: &Format) -> bool {
        let Some(status) = failure.status().filter(|_| failure.fault().blame != Blame::Request) else {
            return false;
        };
        if let Some(quirk) = self.named(failure, status, settings, format) {
            self.known.push(quirk);
            return true;
        }
        let is_vague = matches!(status, 400 | 422) && failure.fault().blame == Blame::Unclear;
        // Local servers give a 500 for a schema that they cannot turn into a grammar.
        let is_about_format = status == 500 && (failure.names(&FORMAT_NAMES) || failure.names(&["grammar"]));
        let is_about_tools = matches!(format, Format::Tools { .. }) && failure.names(&["tool"]);
        let may_be_an_option = (is_vague && !is_about_tools) || is_about_format;
        let guess = self
            .plainer(format)
            .or(self.lacking(Quirk::NoTemperature))
            .or(self.other_limit(settings))
            .filter(|_| may_be_an_option);
        self.guessed.extend(guess);
        guess.is_some()
    }

    fn named(
        &self,
        failure: &ProviderError,
        status: u16,
        settings: &ModelSettings,
        format: &Format,
    ) -> Option<Quirk> {
        let is_foundry = settings.azure.as_ref().is_some_and(|azure| azure.is_foundry);
        let if_named = |words: &[&str], quirk: Option<Quirk>| quirk.filter(|_| failure.names(words));
        match status {
            // llama.cpp refuses tools with a 500. Any other server error may only repeat the request.
            500 if failure.names(&["--jinja"]) => {}
            401 | 403 | 429 | 500.. => return None,
            402 => {
                let has_none = settings.max_tokens.is_none();
                return if_named(&LIMIT_NAMES, self.lacking(Quirk::NeedsLimit).filter(|_| has_none));
            }
            404 | 405 if is_foundry => return self.lacking(Quirk::OnlyResponses),
            _ => {}
        }
        let by_format = match format {
            Format::Tools { .. } if failure.names(&["/responses"]) => self.lacking(Quirk::ToolsByResponses),
            Format::Tools { needed: false, .. } if refuses_tools(failure) => self.lacking(Quirk::NoTools),
            Format::Schema(_) if failure.names(&["maxitems"]) => self.lacking(Quirk::NoMaxItems),
            _ if failure.names(&OF_ONE_REQUEST) => None,
            _ => if_named(&FORMAT_NAMES, self.plainer(format)),
        };
        if_named(&["reasoning_content"], self.lacking(Quirk::NeedsReasoning))
            .or(if_named(&["temperature"], self.lacking(Quirk::NoTemperature)))
            .or(if_named(&LIMIT_NAMES, self.other_limit(settings)))
            .or(by_format)
    }

    fn lacking(&self, quirk: Quirk) -> Option<Quirk> {
        (!self.has(quirk)).then_some(quirk)
    }

    fn plainer(&self, format: &Format) -> Option<Quirk> {
        match format {
            Format::Schema(_) => self.lacking(Quirk::NoSchema).or(self.lacking(Quirk::NoJsonMode)),
            Format::Json => self.lacking(Quirk::NoJsonMode),
            Format::Text | Format::Tools { .. } => None,
        }
    }

    fn other_limit(&self, settings: &ModelSettings) -> Option<Quirk> {
        self.limit(settings).map(|_| self.lacking(Quirk::RenamedLimit).unwrap_or(Quirk::NoLimit))
    }

    /// Keeps what a call that worked was told, and gives the part that is new.
    pub fn learn(&mut self, worked: &Self) -> Vec<Quirk> {
        let new: Vec<Quirk> = worked.known.iter().copied().filter(|quirk| !self.has(*quirk)).collect();
        self.known.extend(&new);
        new
    }
}

/// As against an error about one call of a tool.
fn refuses_tools(failure: &ProviderError) -> bool {
    failure.names(&["tool", "function calling"])
        && failure.names(&["support", "not enabled", "enable-auto-tool-choice", "--jinja"])
}

fn remove_max_items(schema: &mut Value) {
    match schema {
        Value::Object(fields) => {
            fields.shift_remove("maxItems");
            fields.values_mut().for_each(remove_max_items);
        }
        Value::Array(items) => items.iter_mut().for_each(remove_max_items),
        _ => {}
    }
}
