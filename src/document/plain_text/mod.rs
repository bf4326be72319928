//! Finds the turns in plain text, and the day that it gives for itself.
//!
//! Where the layout says who speaks, that is believed, whatever the name looks like.

pub mod chat_log;
mod cues;
mod dialogue;
pub mod mail;
pub mod meeting;

use chrono::NaiveDate;

pub use self::dialogue::is_chat_label;
use super::frontmatter::Frontmatter;
use super::turn::{Role, Turn};
use crate::base::dates::{DateOrder, find_date};
use crate::base::text;

/// A layout shows within so many lines.
const OPENING_LINES: usize = 40;
/// Display names carry firms, pronouns and addresses, but are no sentences.
const MAX_DISPLAY_NAME_CHARS: usize = 80;
const UNKNOWN_SPEAKER: &str = "Unknown speaker";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    /// WebVTT, SRT or SBV.
    Cues,
    /// WhatsApp's, and others with a date and a time before each speaker.
    ChatLog,
    /// Teams, Otter, Meet or Zoom.
    Meeting(meeting::Style),
    Mail,
    /// It has `User:` or `Assistant:` lines.
    Chat,
    /// Notes, or people talking.
    Free,
}

impl Layout {
    pub fn of(source: &str) -> Self {
        Self::of_lines(&source.lines().collect::<Vec<_>>())
    }

    fn of_lines(lines: &[&str]) -> Self {
        let lines = &lines[frontmatter_lines(lines)..];
        // What follows a chat's first label is something that was pasted into it.
        let unlabelled = lines.iter().take(OPENING_LINES).take_while(|line| !is_chat_label(line)).count();
        if lines[..unlabelled].iter().any(|line| cues::is_timing(line)) {
            Self::Cues
        } else if chat_log::is_log(lines) {
            Self::ChatLog
        } else if (0..unlabelled).any(|at| mail::sender(lines, at).is_some()) {
            Self::Mail
        } else if let Some(style) = meeting::style(lines, unlabelled) {
            Self::Meeting(style)
        } else if lines.iter().any(|line| is_chat_label(line)) {
            Self::Chat
        } else {
            Self::Free
        }
    }
}

/// `first` is the number of the text's first line in the transcript file.
pub fn turns(source: &str, first: usize) -> Vec<Turn> {
    let lines: Vec<&str> = source.lines().collect();
    let mut turns = Turns { found: Vec::new(), first };
    match Layout::of_lines(&lines) {
        Layout::Cues => cues::read(&lines, &mut turns),
        Layout::ChatLog => chat_log::read(&lines, &mut turns),
        Layout::Meeting(style) => meeting::read(&lines, style, &mut turns),
        Layout::Mail => mail::read(&lines, &mut turns),
        Layout::Chat | Layout::Free => dialogue::read(&lines, &mut turns),
    }
    turns.found.retain(|turn| !turn.text.trim().is_empty());
    turns.found
}

/// The day in a mail's headers, or above a meeting's first words. It fails if that could be two days.
pub fn date(source: &str, order: Option<DateOrder>) -> Result<Option<NaiveDate>, String> {
    let lines: Vec<&str> = source.lines().collect();
    let places = match Layout::of_lines(&lines) {
        Layout::Mail => Vec::from_iter(mail::date(&lines)),
        Layout::Meeting(style) => meeting::dated_lines(&lines, style),
        _ => Vec::new(),
    };
    places.into_iter().find_map(|line| find_date(line, order).transpose()).transpose()
}

fn frontmatter_lines(lines: &[&str]) -> usize {
    if lines.first().is_none_or(|first| !first.starts_with("---")) {
        return 0;
    }
    lines.len().saturating_sub(Frontmatter::split(&lines.join("\n")).1.split('\n').count())
}

struct Turns {
    found: Vec<Turn>,
    first: usize,
}

impl Turns {
    fn start(&mut self, label: &Label) {
        self.found.push(Turn::new(label.role, label.name.clone()));
    }

    /// Adds a line to the open turn. Text before any label is a person's.
    fn push(&mut self, index: usize, line: &str) {
        if self.found.is_empty() {
            self.found.push(Turn::new(Role::User, None));
        }
        if let Some(turn) = self.found.last_mut() {
            turn.push(self.first + index, line);
        }
    }
}

#[derive(PartialEq)]
struct Label {
    role: Role,
    name: Option<String>,
}

impl Label {
    fn new(name: &str) -> Self {
        match Role::named(name) {
            Some(role) => Self { role, name: None },
            None => Self { role: Role::User, name: Some(text::one_line(name)) },
        }
    }

    /// For a name that the layout gives as a speaker's. People are called Ai too.
    fn believed(name: &str) -> Self {
        let name = text::one_line(&name.replace(is_direction_mark, ""));
        let name = name.trim_start_matches(['~', ' ']);
        match Role::named(name) {
            _ if name == "Meta AI" => Self { role: Role::Assistant, name: Some(name.to_owned()) },
            Some(role) if name != "Ai" => Self { role, name: None },
            _ => Self { role: Role::User, name: Some(name.to_owned()) },
        }
    }

    /// The speaker before the line's first colon, in a layout that names one there, and the rest of the line.
    fn before_colon(line: &str) -> Option<(Self, &str)> {
        let ends_name = |(at, colon): &(usize, &str)| {
            *colon == "："
                || line[at + 1..].chars().next().is_none_or(|next| next.is_whitespace() || next == '*')
        };
        let (at, colon) = line.match_indices([':', '：']).find(ends_name)?;
        let name = line[..at].trim().trim_matches('*');
        let words = &line[at + colon.len()..];
        let is_name = (1..=MAX_DISPLAY_NAME_CHARS).contains(&name.chars().count());
        is_name.then(|| (Self::believed(name), words.strip_prefix("**").unwrap_or(words).trim_start()))
    }
}

/// Phones put these invisible marks around names, numbers and their own notices.
fn is_direction_mark(c: char) -> bool {
    matches!(c, '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

#[cfg(test)]
mod tests;
