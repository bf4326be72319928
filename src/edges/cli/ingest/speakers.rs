//! Whether the `Label: text` lines of a file are people talking, or a note's own labels.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use crate::base::text;
use crate::document::frontmatter::Frontmatter;
use crate::document::plain_text::meeting::Style;
use crate::document::plain_text::{self, Layout, mail};
use crate::document::turn::{Role, Turn};

static SPOKEN: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r"(?i)\b(?:I|you|we|my|your|hi|hello|yes|thanks)\b|[?!？！]"));
/// A value has few words, or figures among them.
const SENTENCE_WORDS: usize = 3;
/// More named lines than this, with sentences after them, are a chat in some language.
const FEW_LABELS: usize = 3;

/// The labels that a text has, if its lines are read as a dialogue's.
pub struct Speakers {
    pub names: Vec<String>,
    pub open_it: bool,
    /// Most of their words are in the first or second person, or ask or exclaim.
    pub sound_spoken: bool,
    /// Most labels, roles too, have a value after them, as in `Squat: 80 kg`.
    have_values: bool,
    has_user_label: bool,
    has_headings: bool,
}

impl Speakers {
    pub fn of(words: &str) -> Self {
        let body = Frontmatter::split(words).1;
        let turns = plain_text::turns(body, 1);
        let named: Vec<&Turn> = turns.iter().filter(|turn| turn.name.is_some()).collect();
        let opens_with_prose =
            turns.first().is_some_and(|turn| turn.name.is_none() && turn.role == Role::User)
                && !plain_text::is_chat_label(body.trim_start());
        let labelled = &turns[usize::from(opens_with_prose)..];
        Self {
            names: named.iter().filter_map(|turn| turn.name.clone()).collect(),
            open_it: turns.first().is_some_and(|turn| turn.name.is_some()),
            sound_spoken: 2 * named.iter().filter(|turn| SPOKEN.is_match(first_line(turn))).count()
                >= named.len(),
            have_values: 3 * labelled.iter().filter(|turn| is_value(first_line(turn))).count()
                > 2 * labelled.len(),
            has_user_label: labelled.iter().any(|turn| turn.name.is_none() && turn.role == Role::User),
            has_headings: words.lines().filter(|line| line.starts_with('#')).count() > 1,
        }
    }

    /// A note has labels too, but they neither take turns nor speak as people do.
    pub fn are_talking(&self) -> bool {
        let distinct = HashSet::<_>::from_iter(&self.names).len();
        let take_turns = self.names.len() > distinct && !self.have_values;
        distinct > 1
            && if self.has_headings {
                take_turns && self.sound_spoken
            } else {
                take_turns || self.sound_spoken
            }
    }

    /// For a Markdown file, which is a note unless more than the look of its lines says otherwise.
    pub fn are_a_notes_labels(&self, layout: Layout, words: &str) -> bool {
        match layout {
            Layout::Free => !self.are_talking() || self.names.iter().all(|name| name == "Q" || name == "A"),
            Layout::Meeting(Style::TimeFirst | Style::TimeThenName) => !self.are_talking(),
            Layout::Chat | Layout::ChatLog => {
                self.have_values
                    || (!self.has_user_label
                        && (1..=FEW_LABELS).contains(&self.names.len())
                        && !self.sound_spoken)
            }
            Layout::Mail => {
                let lines: Vec<&str> = words.lines().collect();
                !(0..lines.len()).any(|at| mail::is_surely_mail(&lines, at))
            }
            Layout::Meeting(Style::NameAndTime) => self.names.len() < 2,
            Layout::Meeting(_) | Layout::Cues => false,
        }
    }
}

/// What follows it may be the note going on.
fn first_line(turn: &Turn) -> &str {
    turn.text.trim_start().lines().next().unwrap_or_default()
}

fn is_value(words: &str) -> bool {
    let is_short = words.split_whitespace().count() < SENTENCE_WORDS && words.is_ascii();
    !SPOKEN.is_match(words) && (is_short || words.contains(|c: char| c.is_ascii_digit()))
}
