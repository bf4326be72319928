//! Finding some words wherever they stand, for a person who looks through their memory. Recall is for prompts.

use chrono::NaiveDate;
use serde::Serialize;

use super::facts::record;
use super::{FactRecord, Memory};
use crate::base::error::{Error, Result};
use crate::base::ids::{SessionId, UserId};
use crate::base::text;
use crate::document::metadata::Filters;

const MAX_WORDS: usize = 32;
const BYTES_AROUND: usize = 120;

#[derive(Serialize, utoipa::ToSchema)]
pub struct Matches {
    /// Of every status, the current ones first.
    facts: Vec<FactRecord>,
    /// Newest first. Those of undone sessions are among them, since they are still stored.
    lines: Vec<MatchingLine>,
    /// There are more of either than the limit.
    has_more: bool,
}

#[derive(Serialize, utoipa::ToSchema)]
pub struct MatchingLine {
    session_id: SessionId,
    date: NaiveDate,
    /// In the transcript, from 1.
    line: usize,
    /// The line, or its part around the first word.
    text: String,
}

impl Memory {
    /// The facts and the transcripts' lines that hold each of the words, in any case and with any accents.
    pub(crate) async fn find(&self, user: &UserId, words: &str, limit: usize) -> Result<Matches> {
        let wanted: Vec<String> = text::fold(words).split_whitespace().map(str::to_owned).collect();
        if !(1..=MAX_WORDS).contains(&wanted.len()) {
            return Err(Error::invalid("text", format!("must have from 1 to {MAX_WORDS} words")));
        }
        let found = self.catalog.read_current(user, None, Filters::default(), move |view| {
            let holds_all = |line: &str| {
                let folded = text::fold(line);
                wanted.iter().all(|word| folded.contains(word))
            };
            let mut facts = Vec::new();
            for entity in view.entities.values() {
                let name = if entity.path == view.profile_path { "" } else { &entity.card().name };
                let matching = entity
                    .ledger
                    .facts()
                    .iter()
                    .filter(|it| holds_all(&format!("{name} {}", text::unlink(&it.text))));
                facts.extend(matching.map(|fact| (entity, fact)));
            }
            facts.sort_by_key(|(_, fact)| !fact.is_current());
            let lines = view.sessions_by_date().into_iter().rev().flat_map(|session| {
                let matching = (1..).zip(session.transcript.lines()).filter(|(_, words)| holds_all(words));
                matching.map(|(line, words)| MatchingLine {
                    session_id: session.id().clone(),
                    date: session.record.day_of(line),
                    line,
                    text: around(words, &wanted[0]),
                })
            });
            let mut lines: Vec<MatchingLine> = lines.take(limit.saturating_add(1)).collect();
            let has_more = facts.len().max(lines.len()) > limit;
            lines.truncate(limit);
            let facts = facts.into_iter().take(limit).filter_map(|(entity, fact)| record(entity, fact, None));
            Ok(Matches { facts: facts.collect(), lines, has_more })
        });
        found.await
    }
}

fn around(line: &str, word: &str) -> String {
    let before =
        line.split_inclusive(char::is_whitespace).take_while(|piece| !text::fold(piece).contains(word));
    let at = before.map(str::len).sum::<usize>();
    let start = line.floor_char_boundary(at.saturating_sub(BYTES_AROUND));
    let end = line.ceil_char_boundary(at + 2 * BYTES_AROUND);
    let cut = |is_cut: bool| if is_cut { "…" } else { "" };
    format!("{}{}{}", cut(start > 0), &line[start..end], cut(end < line.len()))
}
