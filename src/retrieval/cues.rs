//! What a question asks for: its words, and the people and dates that it names.

use crate::document::turn::{Message, Role, Turn};
use crate::search::Query;
use crate::text;

/// Only the end of a very long message is read, which is where its question usually stands.
const MAX_QUESTION_BYTES: usize = 4000;
const EARLIER_TURNS: usize = 2;
const EARLIER_WEIGHT: f32 = 0.3;

pub struct Cues {
    pub query: Query,
    folded: String,
}

impl Cues {
    pub fn of(conversation: &[Message]) -> Self {
        let spoken: Vec<&Message> =
            conversation.iter().filter(|m| matches!(m.role, Role::User | Role::Assistant)).collect();
        let last = spoken
            .iter()
            .rposition(|message| message.role == Role::User)
            .unwrap_or(spoken.len().saturating_sub(1));
        let question = spoken.get(last).map(|message| own_words(message)).unwrap_or_default();
        let mut query = Query::of(&question);
        for message in spoken[..last].iter().rev().take(EARLIER_TURNS) {
            query.add(&own_words(message), EARLIER_WEIGHT);
        }
        Self { query, folded: text::fold(&question) }
    }

    /// Whether the question holds this folded name.
    pub fn names(&self, name: &str) -> bool {
        text::find_phrase(&self.folded, name).is_some()
    }
}

pub fn own_words(message: &Message) -> String {
    let mut turn = Turn::new(message.role, None);
    message.content.lines().for_each(|line| turn.push(0, line));
    let words = turn.without_recalled().into_iter().map(|turn| turn.text).collect::<Vec<_>>().join("\n");
    words[words.ceil_char_boundary(words.len().saturating_sub(MAX_QUESTION_BYTES))..].to_owned()
}
