//! A chat in Claude's export.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::conversations::read_messages;
use super::reading::Outcome;
use crate::document::turn::Message;

pub fn messages(chat: &Value) -> Outcome<Vec<Message>> {
    let all = chat["chat_messages"].as_array().map_or(&[][..], Vec::as_slice);
    let spoken = shown(chat, all).into_iter().map(|message| {
        // `text` has the model's thinking in it too, and a notice in the place of each tool call.
        let blocks = message["content"].as_array().filter(|blocks| !blocks.is_empty());
        let texts = blocks.map(|blocks| Value::from_iter(blocks.iter().filter(|it| it["type"] == "text").cloned()));
        let (role, id, timestamp) = (&message["sender"], &message["uuid"], &message["created_at"]);
        let content = texts.filter(|texts| texts.get(0).is_some() || role != "human");
        json!({"role": role, "content": content.as_ref().unwrap_or(&message["text"]), "id": id, "timestamp": timestamp})
    });
    read_messages(&spoken.collect::<Vec<_>>())
}

/// The export lists every edit and retry. Where messages name their parents, the newest one's branch was on show.
fn shown<'a>(chat: &Value, all: &'a [Value]) -> Vec<&'a Value> {
    let by_id: HashMap<&str, &Value> = all.iter().filter_map(|it| Some((it["uuid"].as_str()?, it))).collect();
    let parent = |message: &&Value| by_id.get(message["parent_message_uuid"].as_str()?).copied();
    if !all.iter().any(|message| parent(&message).is_some()) {
        return all.iter().collect();
    }
    let current = chat["current_leaf_message_uuid"].as_str().and_then(|id| by_id.get(id).copied());
    let last = current.or_else(|| all.iter().max_by_key(|message| message["created_at"].as_str()));
    let mut branch: Vec<&Value> = std::iter::successors(last, parent).take(all.len()).collect();
    branch.reverse();
    branch
}
