//! A chat in ChatGPT's export.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::base::text;
use crate::document::messages::scalar;
use crate::document::turn::{Message, Role};

/// What the page shows as a citation, or as a name that can be clicked.
static MARKER: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(r#"\x{e200}(?:entity\x{e202}\["[^"]*",\s*"(?<name>[^"]*)")?[^\x{e200}\x{e201}]*\x{e201}"#)
});

/// A chat is a tree, with a branch for each edit. The one that ends at `current_node` was on show.
pub fn messages(chat: &Value) -> Vec<Message> {
    let Some(nodes) = chat["mapping"].as_object() else { return Vec::new() };
    let time = |node: &&Value| node["message"]["create_time"].as_f64().unwrap_or_default();
    let newest = || nodes.values().max_by(|a, b| time(a).total_cmp(&time(b)));
    let last = chat["current_node"].as_str().and_then(|id| nodes.get(id)).or_else(newest);
    let branch = std::iter::successors(last, |node| nodes.get(node["parent"].as_str()?)).take(nodes.len());
    let mut shown: Vec<Message> = branch.filter_map(|node| spoken(&node["message"])).collect();
    shown.reverse();
    shown
}

fn spoken(message: &Value) -> Option<Message> {
    let role = match message["author"]["role"].as_str()? {
        "user" => Role::User,
        "assistant" => Role::Assistant,
        _ => return None,
    };
    let is_hidden = message["metadata"]["is_visually_hidden_from_conversation"] == true;
    let is_for_a_tool = message["recipient"].as_str().is_some_and(|to| to != "all");
    // A spoken turn is an object with its transcription, and a picture one with no text.
    let parts = message["content"]["parts"].as_array()?.iter();
    let content = Vec::from_iter(parts.filter_map(|part| part.as_str().or(part["text"].as_str()))).join("\n");
    let content = MARKER.replace_all(&content, "$name");
    let timestamp = scalar(&message["create_time"]).filter(|_| message["create_time"].as_f64() != Some(0.0));
    let said = Message { id: scalar(&message["id"]), timestamp, ..Message::new(role, content) };
    (!is_hidden && !is_for_a_tool).then_some(said)
}
