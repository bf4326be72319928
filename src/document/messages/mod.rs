//! Chat messages as model providers, agent frameworks and harnesses write them. Only text is kept, and nothing is fetched.
//!
//! A message may have any extra keys. But where a person's words could be in a place that is not read, it is refused.

mod parts;

use serde_json::{Value, json};

use self::parts::{Passage, is_working, refuse_unread_text, words};
use super::turn::{Message, Role};
use crate::base::text;

const MAX_LABEL_CHARS: usize = 200;
const ROLE_KEYS: [&str; 5] = ["role", "sender", "speaker", "author", "from"];
const TEXT_FIELDS: [&str; 4] = ["content", "parts", "text", "value"];
const TIME_KEYS: [&str; 4] = ["timestamp", "created_at", "createdAt", "create_time"];
/// With one of these, a harness marks a user's turn that it wrote itself.
const HARNESS_FLAGS: [&str; 4] = ["isMeta", "isCompactSummary", "isSidechain", "synthetic"];

/// Why a message cannot be read, and where in it.
#[derive(Debug)]
pub struct Unreadable {
    /// Keys and indexes, from the outside in.
    pub place: Vec<Value>,
    pub kind: &'static str,
    pub why: &'static str,
}

type Read<T> = Result<T, Unreadable>;

impl Unreadable {
    fn new(kind: &'static str, why: &'static str) -> Self {
        Self { place: Vec::new(), kind, why }
    }

    pub fn within(mut self, place: impl Into<Value>) -> Self {
        self.place.insert(0, place.into());
        self
    }
}

impl std::fmt::Display for Unreadable {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let place: Vec<String> = self.place.iter().filter_map(scalar).collect();
        write!(f, "{}: {}", place.join("."), self.why)
    }
}

/// Whether the item names a speaker, in any of the ways that [`read`] knows.
pub fn is_message(item: &Value) -> bool {
    let (fields, class) = unwrapped(item);
    let has_text = TEXT_FIELDS.iter().any(|field| fields.get(field).is_some());
    let is_pair = matches!(item.as_array().map(Vec::as_slice), Some([Value::String(_), _]));
    is_pair
        || fields["role"].is_string()
        || fields["parts"].is_array()
        || (has_text && named_role(fields).or(class).and_then(Role::of_message).is_some())
        || (has_text && fields["speaker"].is_string())
}

/// One item of a chat. It gives several messages where a tool's results lie among the speaker's words, and none if it
/// is no speech.
pub fn read(item: &Value) -> Read<Vec<Message>> {
    if let Some([Value::String(role), content]) = item.as_array().map(Vec::as_slice) {
        return read(&json!({"role": role, "content": content}));
    } else if !item.is_object() {
        return Err(Unreadable::new("dict_type", "Input should be a JSON object"));
    }
    let (fields, class) = unwrapped(item);
    let (mut role, name) = match (named_role(fields), class) {
        _ if !fields["role"].is_null() && !fields["role"].is_string() => {
            return Err(Unreadable::new("string_type", "Input should be a valid string").within("role"));
        }
        (Some(label), _) | (None, Some(label)) if is_working(label) => return Ok(Vec::new()),
        (Some(label), _) => speaker(label),
        (None, Some(class)) if !class.eq_ignore_ascii_case("message") => {
            Role::of_message(class).map_or((Role::Other, Some(class.to_owned())), |role| (role, None))
        }
        // Gemini's default.
        (None, None) if fields["parts"].is_array() => (Role::User, None),
        (None, _) => return Err(Unreadable::new("missing", "Field required").within("role")),
    };
    let is_person = role == Role::User;
    let passages = passages(fields, is_person)?;
    let has_parts = ["content", "parts"].iter().any(|field| fields[field].get(0).is_some());
    let may_be_a_person = is_person || (role == Role::Other && named_role(fields).is_some());
    if may_be_a_person && !has_parts && words(&passages).is_empty() {
        refuse_unread_text(fields, &[&TEXT_FIELDS[..], &ROLE_KEYS].concat())?;
    }
    if is_person && is_by_a_program(item, fields) {
        role = Role::System;
    }
    let label = |keys: &[&str]| {
        let given = keys.iter().find_map(|key| scalar(&fields[key]).or_else(|| scalar(&item[key])));
        given.map(|words| text::clip(&words, MAX_LABEL_CHARS))
    };
    let name = label(&["name"]).or(name.map(|name| text::clip(&name, MAX_LABEL_CHARS)));
    let (id, timestamp) = (label(&["id", "uuid"]), label(&TIME_KEYS));
    let messages = passages.chunk_by(|a, b| a.role == b.role).map(|run| {
        let content = run.iter().map(|passage| passage.text.as_str()).collect::<Vec<_>>().join("\n");
        let (role, name) = run[0].role.map_or((role, name.clone()), |other| (other, None));
        Message { role, name, content, id: id.clone(), timestamp: timestamp.clone() }
    });
    Ok(messages.collect())
}

/// A string or a number, as text.
pub fn scalar(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned).or_else(|| value.as_number().map(ToString::to_string))
}

/// The message's own fields and its class, out of what LangChain or a harness's log has put around them.
fn unwrapped(item: &Value) -> (&Value, Option<&str>) {
    let logged = ["message", "payload"].into_iter().map(|key| &item[key]).find(|it| it["role"].is_string());
    match logged {
        _ if item["role"].is_string() => (item, None),
        Some(message) => (message, None),
        None if item["kwargs"].is_object() => {
            (&item["kwargs"], item["id"].as_array().and_then(|path| path.last()?.as_str()))
        }
        None if item["data"].get("content").is_some() => (&item["data"], item["type"].as_str()),
        None => (item, item["type"].as_str()),
    }
}

fn named_role(fields: &Value) -> Option<&str> {
    ROLE_KEYS.iter().find_map(|key| fields[key].as_str().or(fields[key]["role"].as_str()))
}

/// A role that is not known is a person only if it is written as a name is.
fn speaker(label: &str) -> (Role, Option<String>) {
    let is_a_programs_word = label.trim().is_empty()
        || label.starts_with(|c: char| c.is_ascii_lowercase())
        || label.contains('_')
        || ["Message", "Agent", "Assistant", "Bot"].iter().any(|ending| label.ends_with(ending));
    match Role::of_message(label) {
        Some(role) => (role, None),
        None if is_a_programs_word => (Role::Other, Some(label.to_owned())),
        None => (Role::User, Some(label.to_owned())),
    }
}

/// Some frameworks give the same words in two of the fields, and they are then kept once.
fn passages(fields: &Value, is_person: bool) -> Read<Vec<Passage>> {
    let mut all = Vec::new();
    for field in TEXT_FIELDS {
        let found = match &fields[field] {
            given @ (Value::String(_) | Value::Array(_)) => parts::read(given, is_person),
            other if other.is_null() || field == "value" || (!is_person && other.is_object()) => continue,
            _ => Err(Unreadable::new("string_type", "Input should be a string, null or a list of parts")),
        };
        let found = found.map_err(|fault| fault.within(field))?;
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

/// Whether a framework has marked it as its own words in the person's mouth.
fn is_by_a_program(item: &Value, fields: &Value) -> bool {
    [fields, &fields["additional_kwargs"]].iter().any(|it| it["lc_source"] == "summarization")
        || HARNESS_FLAGS.iter().any(|flag| item[flag] == true)
}

#[cfg(test)]
mod tests;
