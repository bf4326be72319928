//! A conversation as a caller gives it, before it is stored.

use chrono::NaiveDate;

use super::turn::Message;
use crate::base::dates::parse_date;
use crate::base::masking::Masker;

/// What was said, in either of the two forms that callers have it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Conversation {
    /// Notes, `Speaker: …` lines, mail, a chat log, or a meeting's transcript.
    Text(String),
    /// Messages, which keep their bounds and roles whatever their text holds.
    Messages(Vec<Message>),
}

impl From<&str> for Conversation {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<String> for Conversation {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<Vec<Message>> for Conversation {
    fn from(messages: Vec<Message>) -> Self {
        Self::Messages(messages)
    }
}

impl Message {
    /// The day of its timestamp, if it has one that can be read.
    pub(crate) fn day(&self) -> Option<NaiveDate> {
        parse_date(self.timestamp.as_deref()?).ok()
    }
}

impl Conversation {
    /// The days of the messages that have a timestamp.
    pub(crate) fn days(&self) -> Vec<NaiveDate> {
        match self {
            Self::Text(_) => Vec::new(),
            Self::Messages(messages) => messages.iter().filter_map(Message::day).collect(),
        }
    }

    pub(crate) fn mask(&mut self, masker: &mut Masker) {
        match self {
            Self::Text(text) => masker.mask(text),
            Self::Messages(messages) => {
                messages.iter_mut().for_each(|message| masker.mask(&mut message.content))
            }
        }
    }

    pub(crate) fn is_blank(&self) -> bool {
        match self {
            Self::Text(text) => clean(text).trim().is_empty(),
            Self::Messages(messages) => {
                messages.iter().all(|message| clean(&message.content).trim().is_empty())
            }
        }
    }
}

/// Unix line ends, and nothing that would make git take the file for binary.
pub(super) fn clean(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n").replace('\0', "\u{fffd}")
}
