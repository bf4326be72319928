//! What a question asks for: its words, and the people and dates that it names.

use std::collections::BTreeSet;

use super::period::Period;
use crate::base::text;
use crate::document::turn::{Message, Role, Turn};
use crate::search::{Query, content_words};
use crate::state::View;

/// Only the end of a very long message is read, which is where its question usually stands.
const MAX_QUESTION_BYTES: usize = 4000;
const EARLIER_TURNS: usize = 2;
/// A question with no more words of its own than this, and no name, leans on the turns before it.
const FOLLOW_UP_WORDS: usize = 3;
/// The weight of earlier turns' words for a follow-up, and for a question that stands alone.
const EARLIER_WEIGHTS: [f32; 2] = [0.7, 0.2];

pub struct Cues {
    pub query: Query,
    pub period: Option<Period>,
    /// The folded names of the speakers that it names.
    pub people: BTreeSet<String>,
    /// The folded text in which names are looked for.
    folded: String,
}

impl Cues {
    pub fn of(conversation: &[Message], view: &View) -> Self {
        let spoken: Vec<&Message> =
            conversation.iter().filter(|m| matches!(m.role, Role::User | Role::Assistant)).collect();
        let last = spoken
            .iter()
            .rposition(|message| message.role == Role::User)
            .unwrap_or(spoken.len().saturating_sub(1));
        let question = spoken.get(last).map(|message| own_words(message)).unwrap_or_default();
        let mut cues = Self {
            query: Query::of(&question),
            period: Period::named_in(&question),
            people: BTreeSet::new(),
            folded: text::fold(&question),
        };
        let everyone: BTreeSet<&String> =
            view.talk().iter().flat_map(|(session, _)| &session.people).collect();
        let is_short = content_words(&question).len() <= FOLLOW_UP_WORDS;
        for message in spoken[..last].iter().rev().take(EARLIER_TURNS) {
            let has_name = everyone.iter().any(|name| cues.names_person(name))
                || view.others().any(|entity| cues.names_any(&entity.card().mentions));
            let is_follow_up = is_short && !has_name;
            let earlier = own_words(message);
            let words = content_words(&earlier);
            // A long turn must not outweigh the question by its number of words.
            let weight =
                EARLIER_WEIGHTS[usize::from(!is_follow_up)] / (words.len() as f32 / 4.0).max(1.0).sqrt();
            cues.query.add(words, weight);
            if is_follow_up {
                cues.folded = format!("{} {}", cues.folded, text::fold(&earlier));
            }
        }
        cues.people = everyone.into_iter().filter(|name| cues.names_person(name)).cloned().collect();
        cues
    }

    /// Whether the question holds one of these folded names.
    pub fn names_any(&self, names: &[String]) -> bool {
        names.iter().any(|name| text::find_phrase(&self.folded, name).is_some())
    }

    /// A first name is enough.
    fn names_person(&self, name: &str) -> bool {
        let first = name.split(' ').next().filter(|first| first.chars().count() > 2);
        text::find_phrase(&self.folded, first.unwrap_or(name)).is_some()
    }
}

pub fn own_words(message: &Message) -> String {
    let mut turn = Turn::new(message.role, None);
    message.content.lines().for_each(|line| turn.push(0, line));
    let words = turn.without_recalled().into_iter().map(|turn| turn.text).collect::<Vec<_>>().join("\n");
    words[words.ceil_char_boundary(words.len().saturating_sub(MAX_QUESTION_BYTES))..].to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether the last of the user's messages is taken to be about Rolf.
    #[track_caller]
    fn check(messages: [&str; 2], expected: bool) {
        let view = View::of_files([
            ("memories/people/rolf.md", "# Rolf\n"),
            ("memories/people/ines.md", "# Ines\n"),
        ]);
        let cues = Cues::of(&messages.map(|words| Message::new(Role::User, words)), &view);
        assert_eq!(cues.names_any(&["rolf".to_owned()]), expected);
    }

    #[test]
    fn only_a_follow_up_takes_the_names_before_it() {
        check(["Where does Rolf live?", "And his job?"], true);
        check(["Where does Rolf live?", "And Ines?"], false);
        check(["Where does Rolf live?", "Which train gets me to the coast before noon?"], false);
    }
}
