//! What is sent to a chat model, and what comes back.

use serde_json::{Value, json};

use super::failure::ProviderError;
use crate::base::text;

#[derive(Clone, Debug)]
pub struct Request {
    /// Sent as `X-Diffmem-Step`.
    pub step: &'static str,
    pub messages: Vec<Value>,
    pub format: Format,
    /// The most items that the schema's lists can need here. They are sent only to a model that runs out of time, since
    /// a schema that varies cannot be cached.
    pub bounds: Vec<(&'static str, usize)>,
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
        /// Otherwise a model that takes no tools is asked without them.
        needed: bool,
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
        Self { step, messages, format, bounds: Vec::new() }
    }

    /// The size of its text and its schema.
    pub fn bytes(&self) -> usize {
        let schema = if let Format::Schema(schema) = &self.format { schema.to_string().len() } else { 0 };
        schema + self.texts().map(str::len).sum::<usize>()
    }

    pub(super) fn texts(&self) -> impl Iterator<Item = &str> {
        self.messages.iter().filter_map(|message| message["content"].as_str())
    }

    /// With its bounds in its schema.
    pub(super) fn bounded(&self) -> Self {
        let mut request = self.clone();
        if let Format::Schema(schema) = &mut request.format {
            for (name, most) in &self.bounds {
                if let Some(list) = schema["properties"].get_mut(name) {
                    list["maxItems"] = list["maxItems"].as_u64().unwrap_or(u64::MAX).min(*most as u64).into();
                }
            }
        }
        request
    }

    /// The conversation so far, the model's answer, and what is wrong with it.
    pub fn corrected(&self, answer: &str, correction: &str) -> Self {
        let mut request = self.clone();
        request.messages.push(json!({"role": "assistant", "content": answer}));
        request.messages.push(json!({"role": "user", "content": correction}));
        request
    }
}

/// Reads the body of a chat completion.
pub(super) fn content(reply: &Value, format: &Format) -> Result<Reply, ProviderError> {
    let unusable = |why: &str| ProviderError::Unusable(why.to_owned());
    let choice = reply["choices"].get(0).ok_or_else(|| unusable("the reply has no choices"))?;
    let given = &choice["message"];
    if let Some(refusal) = given["refusal"].as_str().filter(|refusal| !refusal.trim().is_empty()) {
        return Err(ProviderError::Declined(text::clip(&text::one_line(refusal), 300)));
    }
    let mut text: String = match &given["content"] {
        Value::Array(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect(),
        other => other.as_str().unwrap_or_default().to_owned(),
    };
    if text.trim().is_empty() && matches!(format, Format::Schema(_) | Format::Json) {
        text = misplaced_json(given).unwrap_or_default().to_owned();
    }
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
        Some("length") => Err(ProviderError::ReplyCut),
        Some("content_filter") => Err(ProviderError::Filtered),
        Some("error") => Err(unusable("the provider reported an error in the middle of the reply")),
        _ if text.trim().is_empty() && calls.is_empty() => Err(unusable("the reply has no content")),
        _ => Ok(Reply { text, calls, message }),
    }
}

/// LM Studio holds a reasoning model to the schema from its first token, and files all of that as reasoning.
fn misplaced_json(message: &Value) -> Option<&str> {
    let mut thoughts = ["reasoning_content", "reasoning"].into_iter().filter_map(|key| message[key].as_str());
    thoughts.find(|thought| serde_json::from_str::<Value>(thought).is_ok_and(|json| json.is_object()))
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
