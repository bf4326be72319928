//! Chat messages as model providers and agent frameworks write them. Only text is kept, and nothing is fetched.
//!
//! A message may have any extra keys. But where a person's words could be in a place that is not read, it is refused.

use std::borrow::Cow;

use serde_json::Value;
use utoipa::openapi::{RefOr, Schema};
use utoipa::{PartialSchema, ToSchema};

use super::error::Fault;
use super::input::{Fields, Input, Parsed, fault, input, scalar};
use crate::base::text;
use crate::document::turn::{Message, Role};

const MAX_LABEL_CHARS: usize = 200;
/// How LangChain's summarisation middleware begins the human message that it writes.
const LANGCHAIN_SUMMARY: &str = "Here is a summary of the conversation to date:";

/// The keys under which a part may hold its text.
const TEXT_KEYS: [&str; 6] = ["text", "content", "parts", "value", "transcript", "refusal"];
/// A part whose type starts with one of these is a model's working, and no speech.
const WORKINGS: [&str; 7] =
    ["thinking", "redactedthinking", "reasoning", "tooluse", "toolcall", "toolinvocation", "functioncall"];
/// A part whose type holds one of these is an attachment.
const ATTACHMENTS: [&str; 9] =
    ["image", "audio", "video", "file", "document", "inlinedata", "media", "upload", "resource"];
/// A key that holds one of these says something about a message or a part, and is not its words.
const BOOKKEEPING: [&str; 14] = [
    "role",
    "name",
    "type",
    "time",
    "date",
    "created",
    "metadata",
    "kwargs",
    "cache",
    "status",
    "provider",
    "attachment",
    "signature",
    "author",
];

input! {
    #[derive(ToSchema)]
    pub struct MessageFields {
        /// `user`, `assistant`, `system`, `developer`, `tool`, or a framework's word for one. Any other is a person's name.
        role: String,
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

/// A stretch of a message's text.
struct Passage {
    text: String,
    /// It is a tool's result or an attached text, and not the speaker's word.
    is_from_tool: bool,
}

pub fn messages(wire: Vec<WireMessage>) -> Vec<Message> {
    wire.into_iter().flat_map(|message| message.0).collect()
}

impl Input for WireMessage {
    fn read(value: &Value) -> Parsed<Self> {
        let fields = MessageFields::read_known(value)?;
        let (mut role, name) = match Role::of_message(&fields.role) {
            Some(role) => (role, fields.name.clone()),
            None => (Role::User, fields.name.clone().or(Some(fields.role.clone()))),
        };
        let is_person = role == Role::User;
        let passages = fields.passages(is_person)?;
        let has_parts = ["content", "parts"].iter().any(|field| value[field].get(0).is_some());
        if is_person && !has_parts && words(&passages).is_empty() {
            refuse_unread_text(value, &["content", "parts", "text"])?;
        }
        if is_person && is_summary(value, &passages) {
            role = Role::System;
        }
        let label = |text: String| text::clip(&text, MAX_LABEL_CHARS);
        let id = fields.id.as_ref().and_then(scalar).map(label);
        let timestamp = fields.timestamp.as_ref().and_then(scalar).map(label);
        let messages = passages.chunk_by(|a, b| a.is_from_tool == b.is_from_tool).map(|run| {
            let content = run.iter().map(|passage| passage.text.as_str()).collect::<Vec<_>>().join("\n");
            let (role, name) =
                if run[0].is_from_tool { (Role::Tool, None) } else { (role, name.clone().map(label)) };
            Message { role, name, content, id: id.clone(), timestamp: timestamp.clone() }
        });
        Ok(Self(messages.collect()))
    }
}

impl MessageFields {
    /// Some frameworks give the same words in two of the fields, and they are then kept once.
    fn passages(&self, is_person: bool) -> Parsed<Vec<Passage>> {
        let mut all = Vec::new();
        for (field, given) in [("content", &self.content), ("parts", &self.parts), ("text", &self.text)] {
            let read = match given {
                None => continue,
                Some(given @ (Value::String(_) | Value::Array(_))) => passages(given, is_person),
                Some(other) => {
                    fault("string_type", "Input should be a string, null or a list of parts", other)
                }
            };
            let found = read.map_err(|faults| within(faults, field))?;
            let (earlier, new) = (words(&all), words(&found));
            if earlier.contains(&new) {
                continue;
            } else if new.contains(&earlier) {
                all = found;
            } else {
                all.extend(found);
            }
        }
        Ok(all)
    }
}

/// The text in a string, a part or a list of them. In a person's message, a part that cannot be read is refused.
fn passages(content: &Value, is_person: bool) -> Parsed<Vec<Passage>> {
    match content {
        Value::Array(parts) => {
            let mut all = Vec::new();
            for (index, part) in parts.iter().enumerate() {
                all.extend(passages(part, is_person).map_err(|faults| within(faults, index))?);
            }
            Ok(all)
        }
        Value::Object(_) => passages_of_part(content, is_person),
        other => Ok(scalar(other).map(|text| Passage { text, is_from_tool: false }).into_iter().collect()),
    }
}

fn passages_of_part(part: &Value, is_person: bool) -> Parsed<Vec<Passage>> {
    // Gemini and Bedrock give no `type`, and put the part under a key that names its kind.
    let first_key = part.as_object().and_then(|fields| fields.iter().find(|(_, value)| value.is_object()));
    let (kind, inner) = match (part["type"].as_str(), first_key) {
        (None, Some((key, inner))) if part["text"].is_null() => (letters(key), inner),
        (kind, _) => (letters(kind.unwrap_or_default()), part),
    };
    if part["thought"] == true || WORKINGS.iter().any(|working| kind.starts_with(working)) {
        return Ok(Vec::new());
    }
    // Anthropic puts what a tool returned inside a user message; it is not the person's word.
    if kind.ends_with("result") || Role::of_message(&kind) == Some(Role::Tool) {
        return from_tool(&[&inner["content"], &inner["output"], &inner["result"], &inner["text"]]);
    }
    let is_recording = kind.contains("audio") && TEXT_KEYS.iter().any(|key| part[key].is_string());
    if is_attachment(&kind) && !is_recording {
        let is_plain_text = inner["source"]["type"] == "text";
        let data = if is_plain_text { &inner["source"]["data"] } else { &Value::Null };
        return from_tool(&[data, &inner["source"]["content"], &inner["content"], &inner["text"]]);
    }
    for key in TEXT_KEYS {
        let found = passages(&part[key], is_person).map_err(|faults| within(faults, key))?;
        if !words(&found).is_empty() {
            return Ok(found);
        }
    }
    if is_person {
        refuse_unread_text(part, &TEXT_KEYS)?;
    }
    Ok(Vec::new())
}

/// The text in the first of these places that is given.
fn from_tool(places: &[&Value]) -> Parsed<Vec<Passage>> {
    let Some(place) = places.iter().find(|place| !place.is_null()) else { return Ok(Vec::new()) };
    let found = passages(place, false)?;
    Ok(found.into_iter().map(|passage| Passage { is_from_tool: true, ..passage }).collect())
}

/// For a message or a part in which no words were found under the keys that were `read`.
fn refuse_unread_text(object: &Value, read: &[&str]) -> Parsed<()> {
    let may_hold_words = |key: &str| {
        let name = letters(key);
        let is_id = ["id", "uuid"].contains(&name.as_str()) || key.ends_with("_id") || key.ends_with("Id");
        !is_id && !is_attachment(&name) && !BOOKKEEPING.iter().any(|word| name.contains(word))
    };
    let mut fields = object.as_object().into_iter().flatten();
    let unread =
        fields.find(|(key, value)| !read.contains(&key.as_str()) && may_hold_words(key) && holds_text(value));
    let Some((key, _)) = unread else { return Ok(()) };
    let why = "This text would not be stored. Give a message's words as `content`, and a part's as `text`";
    Err(vec![Fault::new("value_error", why, &Value::Null).within(text::clip(key, MAX_LABEL_CHARS))])
}

fn holds_text(value: &Value) -> bool {
    match value {
        Value::String(text) => !text.trim().is_empty(),
        Value::Array(items) => items.iter().any(holds_text),
        Value::Object(fields) => fields.values().any(holds_text),
        _ => false,
    }
}

fn is_attachment(kind: &str) -> bool {
    ATTACHMENTS.iter().any(|attachment| kind.contains(attachment))
}

/// Whether it is a model's summary of the chat, which a framework has put in the person's mouth.
fn is_summary(message: &Value, passages: &[Passage]) -> bool {
    let is_marked =
        [message, &message["additional_kwargs"]].iter().any(|it| it["lc_source"] == "summarization");
    is_marked || matches!(passages, [only] if only.text.starts_with(LANGCHAIN_SUMMARY))
}

/// The passages' text without its spacing.
fn words(passages: &[Passage]) -> String {
    passages.iter().flat_map(|passage| passage.text.split_whitespace()).collect()
}

/// The same for `tool_result`, `tool-result` and `toolResult`.
fn letters(name: &str) -> String {
    text::fold(name).replace([' ', '_'], "")
}

fn within(faults: Vec<Fault>, place: impl Into<Value> + Copy) -> Vec<Fault> {
    faults.into_iter().map(|fault| fault.within(place)).collect()
}
