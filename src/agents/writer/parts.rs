//! Cuts a long transcript into parts that a model can read, at turn boundaries and with an overlap.

use std::borrow::Cow;

use crate::document::inert;
use crate::document::session::{Record, Session};
use crate::document::turn::Turn;
use crate::search::content_words;

const PART_BYTES: usize = 16_000;
/// Of a small context, the instructions and the memory take these. The rest is halved for the part and the answer.
const PROMPT_TOKENS: u64 = 3000;
const BYTES_PER_TOKEN: u64 = 4;
/// A part starts with the end of the one before it, so that an answer is seen with its question.
const OVERLAP_TURNS: usize = 2;
const OVERLAPS_IN_A_PART: usize = 8;
/// Of a long turn that is no person's, the start says what it is about, and the end may ask something.
const HEAD_BYTES: usize = 600;
const TAIL_BYTES: usize = 400;

pub struct Part {
    pub turns: Vec<Turn>,
    /// How many leading turns were in an earlier part.
    repeated: usize,
}

pub fn most_bytes(context_tokens: Option<u64>) -> usize {
    let room = |tokens: u64| (tokens.saturating_sub(PROMPT_TOKENS) / 2 * BYTES_PER_TOKEN) as usize;
    context_tokens.map_or(PART_BYTES, room).min(PART_BYTES)
}

/// The parts that cover what people say after the first `done` lines.
pub fn split(session: &Session, done: usize, context_tokens: Option<u64>) -> Vec<Part> {
    let part_bytes = most_bytes(context_tokens);
    let overlap_bytes = part_bytes / OVERLAPS_IN_A_PART;
    let pieces = session.turns.iter().flat_map(|turn| {
        if shortened(turn).len() > part_bytes { turn.split(overlap_bytes) } else { vec![turn.clone()] }
    });
    let turns: Vec<Turn> = pieces.collect();
    let mut start = turns.partition_point(|turn| turn.lines.first() <= Some(&done));
    let mut parts = Vec::new();
    while start < turns.len() {
        let repeated = fitting(turns[..start].iter().rev().take(OVERLAP_TURNS), overlap_bytes);
        let end = start + fitting(turns[start..].iter(), part_bytes).max(1);
        parts.push(Part { turns: turns[start - repeated..end].to_vec(), repeated });
        start = end;
    }
    parts.retain(Part::has_new_words);
    parts
}

/// The turn's text as a prompt has it.
pub fn shortened(turn: &Turn) -> Cow<'_, str> {
    let text = &turn.text;
    if turn.role.is_by_people() || text.len() <= HEAD_BYTES + 2 * TAIL_BYTES {
        return text.into();
    }
    let (head, tail) =
        (text.floor_char_boundary(HEAD_BYTES), text.ceil_char_boundary(text.len() - TAIL_BYTES));
    format!("{} […] {}", &text[..head], &text[tail..]).into()
}

fn fitting<'a>(turns: impl Iterator<Item = &'a Turn>, limit: usize) -> usize {
    let sizes = turns.scan(0, |size, turn| {
        *size += shortened(turn).len() + if *size > 0 { 12 } else { 0 };
        Some(*size)
    });
    sizes.take_while(|size| *size <= limit).count()
}

impl Part {
    /// The part as the model sees it. A turn's further lines are indented, so that none passes for a new turn.
    pub fn render(&self, record: &Record) -> String {
        let mut day = record.date;
        let mut show = |turns: &[Turn]| {
            let mut shown = String::new();
            for turn in turns.iter().flat_map(Turn::without_inserted) {
                if record.day_of_turn(&turn) != day {
                    day = record.day_of_turn(&turn);
                    shown.push_str(&format!(
                        "[The turns below were said on {day}, a {}.]\n",
                        day.format("%A")
                    ));
                }
                shown.push_str(&format!(
                    "{}: {}\n",
                    inert::speaker(&turn.speaker()),
                    inert::words(&shortened(&turn)).replace('\n', "\n ")
                ));
            }
            shown
        };
        let (repeated, new) = self.turns.split_at(self.repeated);
        let seam = if repeated.is_empty() { "" } else { "[The turns above are already in memory.]\n" };
        let called = record.user_name.as_deref().map(inert::speaker);
        let called = called.map(|name| format!("[The others call the user {name}.]\n")).unwrap_or_default();
        format!("<transcript>\n{called}{}{seam}{}</transcript>", show(repeated), show(new))
    }

    pub fn spoken_text(&self) -> String {
        let spoken = self.turns.iter().flat_map(Turn::without_inserted);
        spoken
            .map(|turn| format!("{} {}\n", turn.name.as_deref().unwrap_or_default(), shortened(&turn)))
            .collect()
    }

    /// The most facts or entities that people can have stated in it: one for each word that is no stop word.
    pub fn most_news(&self) -> usize {
        let said = self.turns.iter().filter(|turn| turn.role.is_by_people());
        said.map(|turn| content_words(&turn.text).len()).sum::<usize>().max(1)
    }

    fn has_new_words(&self) -> bool {
        let mut new = self.turns[self.repeated..].iter().flat_map(Turn::without_inserted);
        new.any(|turn| turn.role.is_by_people() && !turn.text.trim().is_empty())
    }
}
