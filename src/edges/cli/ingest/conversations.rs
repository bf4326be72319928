//! JSON files: messages, conversations, and the exports that are made of them.

use std::io::Read;

use chrono::NaiveDate;
use serde_json::Value;

use super::json::{self, Event};
use super::reading::{Outcome, Reader};
use super::sources::Source;
use super::talk::{Naming, Talk};
use super::{chatgpt, claude, slack};
use crate::base::dates::parse_date;
use crate::document::messages::{self, is_message, scalar};
use crate::document::turn::Message;

pub const UNKNOWN: &str = "is no message (`role`), conversation (`messages`) or export that is known";
/// A smaller file is decoded whole, so that a fault in its encoding is named with its line.
pub const STREAMED_FROM: u64 = 16 << 20;
const MESSAGE_LISTS: [&str; 7] =
    ["messages", "conversation", "conversations", "contents", "input", "items", "history"];

/// What one file has held so far.
#[derive(Default)]
struct Progress {
    /// The items that are no conversation by themselves: messages, and what a log has between them.
    loose: Vec<Value>,
    mem0: Vec<Value>,
    around: Value,
    conversations: usize,
    private: usize,
    failures: Vec<String>,
}

impl Reader<'_> {
    pub fn json(&mut self, source: &Source, name: &str, input: impl Read) -> Outcome {
        let mut progress = Progress::default();
        json::each(input, &mut |event| match event {
            Event::Item(item) => self.item(source, name, item, &mut progress),
            Event::EndOfList => self.end_list(source, name, &mut progress),
            Event::Around(around) => {
                progress.around = around;
                Ok(())
            }
        })?;
        self.end_list(source, name, &mut progress)?;
        let Progress { mem0, around, conversations, private, failures, .. } = progress;
        if !mem0.is_empty() {
            self.mem0(source, &mem0, &around)?;
        } else if conversations == 0 && !source.name().ends_with("users.json") {
            self.warn(&source.path, "lists nothing");
        } else if let Some(first) = failures.first().filter(|_| failures.len() == conversations) {
            return Err(first.clone());
        }
        failures.into_iter().for_each(|why| self.fail(&source.path, why));
        if private > 0 {
            self.warn(
                &source.path,
                format!("{private} chat(s) are marked not to be remembered, and were left out"),
            );
        }
        Ok(())
    }

    fn item(&mut self, source: &Source, name: &str, item: Value, progress: &mut Progress) -> Outcome {
        let listed = MESSAGE_LISTS.iter().map(|key| &item[key]).chain([&item]).find_map(Value::as_array);
        let listed = listed
            .filter(|_| !is_message(&item) && item.get("type").is_none_or(|_| item["messages"].is_array()));
        let name = numbered(name, progress.conversations + 1);
        let talk = if item["memory"].is_string() {
            progress.mem0.push(item);
            return Ok(());
        } else if item["is_do_not_remember"] == true {
            progress.conversations += 1;
            progress.private += 1;
            return Ok(());
        } else if item["mapping"].is_object() {
            exported(&name, &item, chatgpt::messages(&item))
        } else if item["chat_messages"].is_array() {
            claude::messages(&item).and_then(|messages| exported(&name, &item, messages))
        } else if let Some(listed) = listed {
            conversation(&name, &item, listed)
        } else {
            progress.loose.push(item);
            return Ok(());
        };
        self.take(source, &name, talk, progress)
    }

    fn end_list(&mut self, source: &Source, name: &str, progress: &mut Progress) -> Outcome {
        let (loose, name) = (std::mem::take(&mut progress.loose), numbered(name, progress.conversations + 1));
        if loose.is_empty() {
            Ok(())
        } else if loose.iter().all(slack::is_message) {
            let talks = self.slack_names.days(source, &loose);
            progress.conversations += 1;
            talks.into_iter().try_for_each(|talk| self.add(source, talk))
        } else if loose.iter().any(is_message) {
            self.take(source, &name, conversation(&name, &Value::Null, &loose), progress)
        } else if source.name().ends_with("users.json") && self.slack_names.learn(&loose) {
            Ok(())
        } else if progress.conversations + progress.mem0.len() > 0 {
            self.fail(&source.path, format!("{} of its items {UNKNOWN}", loose.len()));
            Ok(())
        } else {
            Err(UNKNOWN.to_owned())
        }
    }

    /// One conversation that cannot be read does not keep out the others in its file.
    fn take(&mut self, source: &Source, name: &str, talk: Outcome<Talk>, progress: &mut Progress) -> Outcome {
        progress.conversations += 1;
        match talk {
            Ok(talk) => return self.add(source, talk),
            Err(why) => progress.failures.push(format!("{why} (in {name})")),
        }
        Ok(())
    }
}

fn numbered(name: &str, number: usize) -> String {
    if number > 1 { format!("{name}-{number}") } else { name.to_owned() }
}

pub fn label(item: &Value, keys: &[&str]) -> Option<String> {
    keys.iter().find_map(|key| scalar(&item[key]).filter(|label| !label.trim().is_empty()))
}

pub fn date(item: &Value, keys: &[&str]) -> Outcome<Option<NaiveDate>> {
    label(item, keys)
        .map(|time| parse_date(&time).map_err(|why| format!("the date {time:?}: {why}")))
        .transpose()
}

pub fn read_messages<'a>(items: impl IntoIterator<Item = &'a Value>) -> Outcome<Vec<Message>> {
    let mut all = Vec::new();
    for (at, item) in items.into_iter().enumerate() {
        all.extend(messages::read(item).map_err(|fault| fault.within(at).within("messages").to_string())?);
    }
    Ok(all)
}

/// A chat of a service whose ids are its own.
fn exported(name: &str, chat: &Value, messages: Vec<Message>) -> Outcome<Talk> {
    let id = label(chat, &["conversation_id", "id", "uuid"]);
    let naming = if id.is_some() { Naming::Own } else { Naming::Shared };
    let talk = Talk::new(id.as_deref().unwrap_or(name), naming, messages);
    Ok(talk.dated_by_messages(date(chat, &["create_time", "created_at"])?))
}

/// A date that is given for all of it stands. The time at which it was begun gives way to its messages' own.
fn conversation(name: &str, about: &Value, items: &[Value]) -> Outcome<Talk> {
    let messages = read_messages(items)?;
    let mut stamps = messages.iter().filter_map(|message| message.timestamp.as_deref());
    if let Some(why) = stamps.find_map(|stamp| parse_date(stamp).err()).filter(|_| about["date"].is_null()) {
        return Err(format!("the date of a message: {why}"));
    }
    let naming = if about["session_id"].is_null() { Naming::Shared } else { Naming::Own };
    let id = label(about, &["session_id", "conversation_id", "id"]);
    let talk = Talk::new(id.as_deref().unwrap_or(name), naming, messages);
    if let Some(given) = date(about, &["session_date", "date"])? {
        return Ok(talk.on(Some(given)));
    }
    let begun = date(about, &["create_time", "created_at", "createdAt", "timestamp"])?;
    let of_a_message = items.iter().find_map(|item| date(item, &["session_date", "date"]).transpose());
    Ok(talk.dated_by_messages(begun.or(of_a_message.transpose()?)))
}
