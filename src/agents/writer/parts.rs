//! Cuts a long transcript into parts that a model can read, at turn boundaries and with an overlap.

use crate::document::inert;
use crate::document::session::{Record, Session};
use crate::document::turn::Turn;

const PART_BYTES: usize = 16_000;
/// A part starts with the end of the one before it, so that an answer is seen with its question.
const OVERLAP_TURNS: usize = 2;
const OVERLAP_BYTES: usize = 2_000;

pub struct Part {
    pub turns: Vec<Turn>,
    /// How many leading turns were in an earlier part.
    repeated: usize,
}

/// The parts that cover what comes after the first `done` lines.
pub fn split(session: &Session, done: usize) -> Vec<Part> {
    let pieces = session.turns.iter().flat_map(|turn| {
        if turn.text.len() > PART_BYTES { turn.split(OVERLAP_BYTES) } else { vec![turn.clone()] }
    });
    let turns: Vec<Turn> = pieces.collect();
    let mut start = turns.partition_point(|turn| turn.lines.first() <= Some(&done));
    let mut parts = Vec::new();
    while start < turns.len() {
        let repeated = fitting(turns[..start].iter().rev().take(OVERLAP_TURNS), OVERLAP_BYTES);
        let end = start + fitting(turns[start..].iter(), PART_BYTES).max(1);
        parts.push(Part { turns: turns[start - repeated..end].to_vec(), repeated });
        start = end;
    }
    parts
}

fn fitting<'a>(turns: impl Iterator<Item = &'a Turn>, limit: usize) -> usize {
    let sizes = turns.scan(0, |size, turn| {
        *size += turn.text.len() + if *size > 0 { 12 } else { 0 };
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
            for turn in turns.iter().flat_map(Turn::without_recalled) {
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
                    inert::words(&turn.text).replace('\n', "\n ")
                ));
            }
            shown
        };
        let (repeated, new) = self.turns.split_at(self.repeated);
        let seam = if repeated.is_empty() { "" } else { "[The turns above are already in memory.]\n" };
        format!("<transcript>\n{}{seam}{}</transcript>", show(repeated), show(new))
    }

    pub fn spoken_text(&self) -> String {
        let spoken = self.turns.iter().flat_map(Turn::without_recalled);
        spoken.map(|turn| format!("{} {}\n", turn.name.unwrap_or_default(), turn.text)).collect()
    }
}
