//! One conversation, as a file gave it.

use chrono::NaiveDate;
use serde_json::{Value, json};

use crate::base::masking::Masker;
use crate::base::text;
use crate::document::conversation::Conversation;
use crate::document::turn::{Message, Role};

const MAX_ID_BYTES: usize = 160;
/// Many conversations begin with the same greeting, and few go on alike for so many lines.
const OPENING_LINES: usize = 4;
/// With room for JSON around it, a part fits the server's usual limit on a request.
const PART_BYTES: usize = 5 << 20;
const BYTES_AROUND_A_MESSAGE: usize = 150;

#[derive(Clone, PartialEq)]
pub enum Naming {
    /// No other conversation has this id.
    Own,
    /// The id, such as a file's name, may be another conversation's too.
    Shared,
    /// It is a day of a chat, as in `2024-03-01 general`. The chat's name may be another's too, and may change.
    Day,
    /// It is a version of the document with this key.
    Document(String),
}

impl Naming {
    pub fn is_shared(&self) -> bool {
        matches!(self, Self::Shared | Self::Day)
    }
}

pub struct Talk {
    pub id: String,
    pub naming: Naming,
    pub date: Option<NaiveDate>,
    /// The date with its time of day, as the file gives it.
    pub began: Option<String>,
    /// Its date is only its first message's, and the server dates each by its own timestamp.
    pub is_dated_by_messages: bool,
    pub conversation: Conversation,
}

impl Talk {
    pub fn new(name: &str, naming: Naming, conversation: impl Into<Conversation>) -> Self {
        let id = session_id(name);
        Self {
            id,
            naming,
            date: None,
            began: None,
            is_dated_by_messages: false,
            conversation: conversation.into(),
        }
    }

    pub fn on(self, date: Option<NaiveDate>) -> Self {
        Self { date, ..self }
    }

    /// Each message on its own day. `otherwise` is for a chat whose messages have no times.
    pub fn dated_by_messages(self, otherwise: Option<NaiveDate>) -> Self {
        let first = self.conversation.days().into_iter().min();
        Self { date: first.or(otherwise), is_dated_by_messages: first.is_some(), ..self }
    }

    /// Itself, or several sessions if it is too long for one request.
    pub fn parts(self) -> Vec<Self> {
        let Conversation::Messages(messages) = self.conversation else { return vec![self] };
        let (mut parts, mut size) = (vec![Vec::new()], 0);
        for message in messages {
            let bytes = message.content.len() + BYTES_AROUND_A_MESSAGE;
            if size > 0 && size + bytes > PART_BYTES {
                parts.push(Vec::new());
                size = 0;
            }
            size += bytes;
            let last = parts.len() - 1;
            parts[last].push(message);
        }
        let part = |(number, messages): (usize, Vec<Message>)| Self {
            id: if number == 1 { self.id.clone() } else { format!("{}-part-{number}", self.id) },
            naming: self.naming.clone(),
            began: self.began.clone(),
            conversation: messages.into(),
            ..self
        };
        (1..).zip(parts).map(part).collect()
    }

    /// Its first lines that say something, folded. Of a chat's day, it is one from each message.
    pub fn opening(&self) -> Vec<String> {
        let texts: Vec<&String> = match &self.conversation {
            Conversation::Text(words) => vec![words],
            Conversation::Messages(messages) => {
                let spoken = messages.iter().filter(|it| matches!(it.role, Role::User | Role::Assistant));
                spoken.map(|message| &message.content).collect()
            }
        };
        let says_something = |line: &&str| {
            !line.contains("-->")
                && !line.starts_with("WEBVTT")
                && !line.starts_with("Cc: ")
                && line.contains(char::is_alphabetic)
        };
        let lines = texts.into_iter().flat_map(|words| {
            Vec::from_iter(
                comparable(words)
                    .split(['\r', '\n'])
                    .filter(says_something)
                    .take(if self.naming == Naming::Day { 1 } else { OPENING_LINES })
                    .map(text::fold),
            )
        });
        lines.take(OPENING_LINES).collect()
    }

    /// As `POST sessions` takes it, but for the id.
    pub fn request(&self, user_name: Option<&String>) -> Value {
        let date = self.began.clone().or(self.date.map(|date| date.to_string()));
        let mut request =
            json!({"session_date": date.filter(|_| !self.is_dated_by_messages), "user_name": user_name});
        match &self.conversation {
            Conversation::Text(words) => request["memory_input"] = words.as_str().into(),
            Conversation::Messages(messages) => {
                let wire = |it: &Message| json!({"role": it.role, "name": it.name, "content": it.content, "id": it.id, "timestamp": it.timestamp});
                request["messages"] = messages.iter().map(wire).collect();
            }
        }
        if let Naming::Document(key) = &self.naming {
            request["document"] = crate::base::ids::digest(key).into();
        }
        request
    }
}

/// The server may have masked what it stored, so texts are compared with their credentials masked.
pub fn comparable(text: &str) -> String {
    Masker::new(true).masked(text)
}

/// The name as an id may have it.
pub fn session_id(name: &str) -> String {
    let name = text::one_line(&name.replace(char::is_control, " ")).replace('/', "_");
    let id = name[..name.floor_char_boundary(MAX_ID_BYTES)].trim_end();
    if id.contains(|c| c != '.') { id } else { "file" }.to_owned()
}
