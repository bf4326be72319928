//! Chat messages in a request.

use std::borrow::Cow;

use serde_json::Value;
use utoipa::openapi::{RefOr, Schema};
use utoipa::{PartialSchema, ToSchema};

use super::error::Fault;
use super::input::{Input, Parsed};
use crate::document::messages;
use crate::document::turn::Message;

/// A message or an item as OpenAI, Anthropic, Gemini, the Vercel AI SDK or LangChain writes it. It may have other keys.
#[derive(ToSchema)]
#[expect(dead_code, reason = "it only describes what `messages::read` takes")]
struct MessageFields {
    /// `user`, `assistant`, `system`, `developer`, `tool`, a framework's word for one, or a person's name.
    role: Option<String>,
    /// In place of `role`, such as `human` or `ai`.
    r#type: Option<String>,
    /// The speaker's name.
    name: Option<String>,
    /// A string, null, or a list of parts.
    content: Option<Value>,
    /// In place of `content`.
    parts: Option<Value>,
    /// In place of `content`.
    text: Option<Value>,
    /// Tells a message that is sent again from the same words said again.
    id: Option<Value>,
    /// When it was said. It dates the message, unless its session has a `session_date`.
    timestamp: Option<Value>,
}

/// One message as it was sent. It is several where a tool's results lie among the speaker's words.
pub struct WireMessage(Vec<Message>);

impl PartialSchema for WireMessage {
    fn schema() -> RefOr<Schema> {
        MessageFields::schema()
    }
}

impl ToSchema for WireMessage {
    fn name() -> Cow<'static, str> {
        "Message".into()
    }
}

impl Input for WireMessage {
    fn read(value: &Value) -> Parsed<Self> {
        messages::read(value).map(Self).map_err(|unreadable| {
            let fault = Fault::new(unreadable.kind, unreadable.why, &Value::Null);
            vec![unreadable.place.into_iter().rev().fold(fault, Fault::within)]
        })
    }
}

pub fn messages(wire: Vec<WireMessage>) -> Vec<Message> {
    wire.into_iter().flat_map(|message| message.0).collect()
}
