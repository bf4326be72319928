//! Keeps what was erased from a conversation out of it when it is sent again.
//!
//! No erased word is stored. It is found anew in what was sent: it stands between the same words as a blank does, and
//! has the checksum that the session kept. From there it is blanked in all that was sent, for that request only.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::needle::Needle;
use super::words;
use crate::base::text;
use crate::document::conversation::Conversation;
use crate::document::session::Session;
use crate::document::traces::{Blanked, Checksum, Traces};
use crate::document::turn::{Message, Turn};

/// This many letters on one side of a blank are enough to know its place.
const SIDE_LETTERS: usize = 8;
/// These end a side that has fewer letters.
const LINE_EDGE: char = '\n';
const OTHER_BLANK: char = '█';

/// The blanks of one text that ran over several lines.
static BLANKS_OVER_LINES: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"█+(?:[^\w█\n]*\n[^\w█]*█+)+"));

/// The erased texts that a conversation has brought back.
#[derive(Default)]
pub struct Resent {
    needles: Vec<Needle>,
}

/// What the stored sessions keep of their erasures.
struct Evidence<'a> {
    traces: &'a Traces,
    erased: Vec<Blanked>,
    surroundings: HashSet<(String, String)>,
    /// The lines of the sessions that were forgotten whole.
    forgotten: HashSet<Checksum>,
}

impl Evidence<'_> {
    fn erased_in(&self, transcript: &str) -> Vec<Needle> {
        let mut found = Vec::new();
        let mut unplaced: BTreeMap<usize, Vec<Needle>> = BTreeMap::new();
        for (place, needle) in self.candidates(transcript) {
            if stands_in(&self.surroundings, transcript, place.clone()) {
                found.push(needle);
            } else {
                unplaced.entry(words::line_start(transcript, place.start)).or_default().push(needle);
            }
        }
        for (start, needles) in unplaced {
            let line = transcript[start..].lines().next().unwrap_or_default();
            let blanked = needles.iter().fold(line.to_owned(), |line, needle| needle.blank(&line));
            if self.was_erased_later(&blanked) {
                found.extend(needles);
            }
        }
        found
    }

    /// A blank loses its place when a later erasure takes the words around it, or the whole session.
    fn was_erased_later(&self, blanked_line: &str) -> bool {
        let covers_a_blank = |place: Range<usize>| {
            blanked_line[place.clone()].contains(text::BLANK)
                && stands_in(&self.surroundings, blanked_line, place)
        };
        self.candidates(blanked_line).into_iter().any(|(place, _)| covers_a_blank(place))
            || (!self.forgotten.is_empty()
                && repeats_forgotten(
                    self.traces,
                    &self.forgotten,
                    &Conversation::Text(blanked_line.to_owned()),
                ))
    }

    fn candidates(&self, text: &str) -> Vec<(Range<usize>, Needle)> {
        self.erased.iter().flat_map(|it| Needle::candidates(text, it, self.traces)).collect()
    }
}

impl Resent {
    /// `stored` are the sessions that the conversation goes on from.
    pub fn find(traces: &Traces, stored: &[&Session], sent: &Conversation) -> Self {
        let mut erased: Vec<Blanked> = Vec::new();
        let mut surroundings = HashSet::new();
        for session in stored.iter().filter(|session| !session.record.blanked.is_empty()) {
            surroundings.extend(surroundings_of_blanks(session));
            for blanked in &session.record.blanked {
                if !erased.contains(blanked) {
                    erased.push(*blanked);
                }
            }
        }
        let mut resent = Self::default();
        if erased.is_empty() {
            return resent;
        }
        let forgotten = stored.iter().flat_map(|it| it.record.forgotten_lines.iter().copied()).collect();
        let evidence = Evidence { traces, erased, surroundings, forgotten };
        let mut transcript = Session::of(sent).transcript;
        // A text between two other blanks is known only once those are back in place.
        loop {
            let known = resent.needles.len();
            for needle in evidence.erased_in(&transcript) {
                if !resent.needles.contains(&needle) {
                    resent.needles.push(needle);
                }
            }
            if resent.needles.len() == known {
                return resent;
            }
            transcript = resent.blank(&transcript);
        }
    }

    pub fn blank_conversation(&self, sent: &Conversation, traces: &Traces) -> Conversation {
        match sent {
            Conversation::Text(text) => Conversation::Text(self.blank(text)),
            Conversation::Messages(messages) => {
                Conversation::Messages(messages.iter().map(|it| self.blank_message(it, traces)).collect())
            }
        }
    }

    pub fn blank_message(&self, sent: &Message, traces: &Traces) -> Message {
        let mut message = sent.clone();
        if self.needles.is_empty() {
            return message;
        }
        // With its label, as the erasure saw it.
        let label = format!("{}: ", Turn::new(sent.role, sent.name.clone()).speaker());
        let line = self.blank(&format!("{label}{}", sent.content));
        message.content = line.strip_prefix(&self.blank(&label)).unwrap_or(&line).to_owned();
        message.name = sent.name.as_deref().map(|name| self.blank(name));
        if let Some(id) = sent.id.as_deref().filter(|id| self.needles.iter().any(|needle| needle.is_in(id))) {
            message.id = Some(traces.erased_name(id));
        }
        message
    }

    fn blank(&self, text: &str) -> String {
        self.needles.iter().fold(text.to_owned(), |text, needle| needle.blank(&text))
    }
}

/// Whether all that was sent is lines of this forgotten session.
pub fn repeats_forgotten(traces: &Traces, forgotten: &HashSet<Checksum>, sent: &Conversation) -> bool {
    line_checksums(traces, &Session::of(sent)).iter().all(|line| forgotten.contains(line))
}

/// What a forgotten session keeps of its lines.
pub fn line_checksums(traces: &Traces, session: &Session) -> Vec<Checksum> {
    session.spoken_words().iter().map(|line| traces.checksum(&text::fold(line))).collect()
}

/// Pairs of what stands before and after a blank. A text is in a blank's place if its own two sides start with them.
fn surroundings_of_blanks(session: &Session) -> Vec<(String, String)> {
    let transcript = &session.transcript;
    let single = transcript.match_indices(text::BLANK).map(|(at, blank)| at..at + blank.len());
    let mut pairs = Vec::new();
    for place in single.chain(BLANKS_OVER_LINES.find_iter(transcript).map(|run| run.range())) {
        let is_last = session.record.thread.is_none() && transcript[place.end..].trim_start().is_empty();
        let (before, after) = sides(transcript, place);
        if before.starts_with(OTHER_BLANK) && after.starts_with(OTHER_BLANK) {
            pairs.push((before, after));
            continue;
        }
        // Where there is another blank, the sender has words. And a line may have grown at either end, but one that is
        // only a blank would then fit the start of every line.
        let has_letters = before.chars().chain(after.chars()).any(text::is_word_char);
        let mut before = before.trim_end_matches(OTHER_BLANK).to_owned();
        let mut after = after.trim_end_matches(OTHER_BLANK).to_owned();
        if has_letters || (is_last && !before.is_empty()) {
            after = after.trim_end_matches(LINE_EDGE).to_owned();
        }
        if has_letters {
            before = before.trim_end_matches(LINE_EDGE).to_owned();
        }
        let is_enough = |side: &str| side.chars().filter(|c| *c != LINE_EDGE).count() >= SIDE_LETTERS;
        pairs.extend(is_enough(&before).then(|| (before.clone(), String::new())));
        pairs.extend(is_enough(&after).then(|| (String::new(), after.clone())));
        pairs.push((before, after));
    }
    pairs
}

fn stands_in(surroundings: &HashSet<(String, String)>, text: &str, place: Range<usize>) -> bool {
    let starts = |side: &str| -> Vec<String> {
        (0..=side.chars().count()).map(|count| side.chars().take(count).collect()).collect()
    };
    let (before, after) = sides(text, place);
    let afters = starts(&after);
    starts(&before)
        .iter()
        .any(|before| afters.iter().any(|after| surroundings.contains(&(before.clone(), after.clone()))))
}

/// The nearest letters before and after the place on its line, each from the place outwards.
fn sides(text: &str, place: Range<usize>) -> (String, String) {
    let start = words::line_start(text, place.start);
    let spoken_from = start + words::role_label(&text[start..]).map_or(0, |label| label.end);
    let before = text.get(spoken_from..place.start).unwrap_or_default();
    (side(before.chars().rev()), side(text[place.end..].chars()))
}

fn side(outwards: impl Iterator<Item = char>) -> String {
    let mut side = String::new();
    for c in outwards.chain([LINE_EDGE]) {
        if side.chars().count() == SIDE_LETTERS {
            break;
        } else if c == LINE_EDGE || c == OTHER_BLANK {
            side.push(c);
            break;
        } else if text::is_word_char(c) {
            side.extend(c.to_lowercase().take(1));
        }
    }
    side
}
