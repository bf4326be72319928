//! Chat messages as OpenAI and Anthropic write them. Only text is kept, and nothing is fetched.

use serde_json::Value;

use super::input::{Input, Reading, fault, input, scalar};
use crate::document::turn::{Message, Role};

const MAX_LABEL_CHARS: usize = 200;

input! {
    #[derive(utoipa::ToSchema)]
    #[schema(as = Message)]
    pub struct WireMessage {
        /// `user`, `assistant`, `system`, `developer` or `tool`. Any other word is a person's name.
        role: String,
        /// The speaker's name.
        name: Option<String>,
        /// A string, null, or a list of parts.
        #[schema(value_type = Option<Value>)]
        content: Option<Content>,
        /// Tells a message that is sent again from the same words said again.
        id: Option<Value>,
        /// Kept as it is given.
        timestamp: Option<Value>,
    }
}

/// The texts of a message, each with whether a tool produced it.
struct Content(Vec<(bool, String)>);

impl Input for Content {
    fn read(value: &Value) -> Reading<Self> {
        match value {
            Value::String(_) | Value::Array(_) => Ok(Self(texts(value, false))),
            _ => fault("string_type", "Input should be a string, null or a list of parts", value),
        }
    }
}

fn texts(content: &Value, from_tool: bool) -> Vec<(bool, String)> {
    match content {
        Value::String(text) => vec![(from_tool, text.clone())],
        Value::Array(parts) => parts.iter().flat_map(|part| texts(part, from_tool)).collect(),
        part => match part["type"].as_str() {
            None | Some("text" | "input_text" | "output_text") => {
                part["text"].as_str().map(|text| (from_tool, text.to_owned())).into_iter().collect()
            }
            // Anthropic puts what a tool returned inside a user message; it is not the person's word.
            Some("tool_result") => texts(&part["content"], true),
            Some(_) => Vec::new(),
        },
    }
}

pub fn messages(wire: Vec<WireMessage>) -> Vec<Message> {
    let label = |text: String| crate::text::clip(&text, MAX_LABEL_CHARS);
    let mut messages = Vec::new();
    for WireMessage { role, name, content, id, timestamp } in wire {
        let (role, name) =
            Role::named(&role).map_or((Role::User, name.clone().or(Some(role))), |known| (known, name));
        let [id, timestamp] = [id, timestamp].map(|value| value.as_ref().and_then(scalar).map(label));
        for parts in content.map(|content| content.0).unwrap_or_default().chunk_by(|a, b| a.0 == b.0) {
            let content = parts.iter().map(|(_, text)| text.as_str()).collect::<Vec<_>>().join("\n");
            let (role, name) = if parts[0].0 { (Role::Tool, None) } else { (role, name.clone().map(label)) };
            messages.push(Message { role, name, content, id: id.clone(), timestamp: timestamp.clone() });
        }
    }
    messages
}
