//! How each recalled item is worded: dated, attributed, and marked if it no longer holds.

use std::collections::{HashMap, HashSet};

use chrono::{Datelike, NaiveDate};

use super::{Block, BlockKind, plan};
use crate::base::ids::{MemoryPath, SessionId};
use crate::base::text;
use crate::document::inert;
use crate::document::ledger::{Fact, FactStatus, Reason, Source};
use crate::document::session::AsideKind;
use crate::document::timeline::Entry;
use crate::document::turn::Role;
use crate::search::{Query, Segment, search};
use crate::state::{IndexedEntity, IndexedSession, View};

const SHORTEST_EXCERPT: usize = 24;
const HISTORY_TITLE: &str = "## Earlier, and since changed or ended";

/// Pieces are printed under headings, which sort by kind, date, memory and then position.
pub type Heading = (BlockKind, Option<NaiveDate>, usize, usize);
pub type EntityFact<'a> = (&'a IndexedEntity, &'a Fact);

pub struct Piece {
    pub heading: Heading,
    pub title: String,
    /// Its place under the heading. Equals stay in the order in which they were added.
    pub order: usize,
    pub line: String,
    pub block: Block,
}

pub struct Phrasing<'a> {
    view: &'a View,
    as_of: Option<NaiveDate>,
    /// Its place among the memories that are read. All but the first are shared ones.
    memory: usize,
    /// Entities in the order in which they came up.
    entities: HashMap<&'a MemoryPath, usize>,
    /// The facts that no longer hold, each with the lines of a transcript that stated it.
    outdated: HashMap<&'a SessionId, Vec<([usize; 2], EntityFact<'a>)>>,
}

impl<'a> Phrasing<'a> {
    pub fn new(view: &'a View, as_of: Option<NaiveDate>, memory: usize) -> Self {
        let mut outdated: HashMap<_, Vec<_>> = HashMap::new();
        let has_ended = |fact: &&Fact| {
            fact.end.is_some()
                && !fact.is_duplicate
                && fact.reason() != Some(Reason::Reworded)
                && matches!(fact.status(as_of), Some(FactStatus::Superseded | FactStatus::Retracted))
        };
        for entity in view.entities.values().map(AsRef::as_ref) {
            for fact in entity.ledger.facts().iter().filter(has_ended) {
                if view.withdrawals().hides_fact(&entity.path, fact) {
                    continue;
                }
                for provenance in fact.provenances() {
                    let Some(session) = &provenance.session else { continue };
                    let lines = provenance.quotes.iter().filter_map(|quote| quote.lines);
                    outdated.entry(session).or_default().extend(lines.map(|lines| (lines, (entity, fact))));
                }
            }
        }
        Self { view, as_of, memory, entities: HashMap::new(), outdated }
    }

    /// The title says whose memory it is, unless it is the user's.
    fn title(&self, title: &str) -> String {
        match self.memory {
            0 => title.to_owned(),
            _ => format!("{title} (shared memory: {})", inert::speaker(self.view.user.as_str())),
        }
    }

    pub fn fact(&mut self, (entity, fact): EntityFact<'a>) -> Piece {
        let name = &entity.card().name;
        let provenance = fact.provenance(self.as_of);
        let mut content = provenance.source.marked(&inert::words(&text::unlink(&fact.text)));
        content.extend(
            fact.doubt()
                .filter(|_| self.as_of.is_none() && fact.is_current())
                .map(|doubt| format!(" _({doubt})_")),
        );
        let block = |kind| Block {
            date: fact.since(),
            session_id: provenance.session.clone(),
            fact_id: Some(fact.id.clone()),
            ..Block::new(kind, &entity.path, content.clone())
        };
        if let Some(end) = fact.end.as_ref().filter(|_| fact.status(self.as_of) != Some(FactStatus::Current))
        {
            let since =
                fact.since().filter(|since| Some(*since) <= end.date).map(|date| format!("from {date}"));
            let ended = if was_edited_by_hand(fact) { "edited by hand on" } else { "until" };
            let until = end.date.map(|date| format!("{ended} {date}"));
            let line = format!("- {name}: {content}{}", aside([since, until], " "));
            let kind = BlockKind::Superseded;
            let title = self.title(HISTORY_TITLE);
            return Piece {
                heading: (kind, None, self.memory, 0),
                title,
                order: 0,
                line,
                block: block(kind),
            };
        }
        let is_worth_naming =
            |speaker: &String| speaker != "User" && speaker != name && provenance.source.is_vouched();
        let speaker = provenance.quotes.last().map(|quote| quote.speaker.clone()).filter(is_worth_naming);
        let line =
            format!("- {content}{}", aside([fact.since().map(|date| date.to_string()), speaker], ", "));
        // No other heading starts with "About", so no name can pass for one.
        let title = if entity.path == self.view.profile_path && self.memory == 0 {
            format!("## {name} (the user)")
        } else {
            self.title(&format!("## About {name}"))
        };
        let count = self.entities.len();
        let heading =
            (BlockKind::Fact, None, self.memory, *self.entities.entry(&entity.path).or_insert(count));
        Piece { heading, title, order: 0, line, block: block(BlockKind::Fact) }
    }

    /// A passage that stated an outdated fact says so, and comes with that fact's successor.
    pub fn passage(&self, session: &IndexedSession, at: usize) -> (Piece, Vec<EntityFact<'a>>) {
        let words = session.words(at);
        // In a shared memory, "User" need not be this user.
        let is_unnamed = self.memory > 0 && words.role == Role::User && words.name.is_none();
        let speaker = if is_unnamed { "Someone".to_owned() } else { words.speaker() };
        let mut line = format!("{}: {}", inert::speaker(&speaker), inert::words(&words.text));
        if words.lines.iter().any(|line| session.record.unsupported.contains(line)) {
            line.push_str(" _(unsupported)_");
        }
        let overlaps = |[first, last]: &[usize; 2]| {
            words.lines.first() <= Some(last) && words.lines.last() >= Some(first)
        };
        let asides = self.view.outcomes.get(session.id()).into_iter().flat_map(|outcome| &outcome.asides);
        line.extend(asides.filter(|aside| overlaps(&aside.lines)).take(1).map(|aside| match aside.kind {
            AsideKind::Pasted => " _(includes pasted text)_",
            AsideKind::Hypothetical => " _(includes a hypothetical)_",
            AsideKind::Play => " _(includes play)_",
        }));
        let stated =
            self.outdated.get(session.id()).into_iter().flatten().filter(|(lines, _)| overlaps(lines));
        let mut marked = HashSet::new();
        let mut successors = Vec::new();
        for (_, (entity, fact)) in stated.filter(|(_, (_, fact))| marked.insert(&fact.id)) {
            let successor = Some(entity.ledger.latest(fact, self.as_of))
                .filter(|latest| latest.status(self.as_of) == Some(FactStatus::Current));
            if fact.is_expired {
                line.push_str(&format!(" _({})_", ending(fact)));
            } else if successor.is_none_or(|successor| successor.key != fact.key) {
                line.push_str(&format!(" _({}: {})_", ending(fact), inert::words(&text::unlink(&fact.text))));
                successors.extend(successor.map(|successor| (*entity, successor)));
            }
        }
        let record = &session.record;
        let day = passage_day(session, at);
        let block = Block {
            date: Some(day),
            session_id: Some(session.id().clone()),
            ..Block::new(BlockKind::Transcript, record.transcript_path(), line.clone())
        };
        let (heading, title) = (talk_heading(session, at, self.memory), self.title(&format!("## {day}")));
        (Piece { heading, title, order: at, line, block }, successors)
    }

    pub fn summary(&self, path: &MemoryPath, entry: &Entry) -> Piece {
        let block = Block {
            date: Some(entry.date),
            session_id: entry.session.clone(),
            ..Block::new(BlockKind::Timeline, path, inert::words(&entry.story()))
        };
        Piece {
            heading: (block.kind, None, self.memory, 0),
            title: self.title("## Session summaries (unchecked)"),
            order: entry.date.num_days_from_ce() as usize,
            line: format!("- {}: {}", entry.date, block.content),
            block,
        }
    }
}

impl Piece {
    /// A block that the agent chose, by its position in the plan.
    pub fn chosen(at: usize, block: Block) -> Self {
        let title = plan::title(&block);
        let line = inert::document(&block.content);
        Self { heading: (BlockKind::File, None, 0, at), title, order: 0, line, block }
    }

    /// Takes off at least `over` quarters of a token, unless too little would be left. Speaker and marks stay.
    pub fn shorten(&mut self, over: usize, query: &Query) {
        let content = &self.block.content;
        let mark = content.find(" _(").filter(|_| content.ends_with(")_")).unwrap_or(content.len());
        let (words, mark) = content.split_at(mark);
        let speaker =
            words.find(": ").filter(|_| self.block.kind == BlockKind::Transcript).map_or(0, |at| at + 2);
        let (speaker, words) = words.split_at(speaker);
        if let Some(room) = text::cost(words).checked_sub(over + 2).filter(|room| *room >= SHORTEST_EXCERPT) {
            let short = format!("{speaker}{}{mark}", excerpt(words, room, query));
            self.line = self.line.replacen(content, &short, 1);
            self.block.content = short;
        }
    }
}

pub fn talk_heading(session: &IndexedSession, passage: usize, memory: usize) -> Heading {
    (BlockKind::Transcript, Some(passage_day(session, passage)), memory, session.record.place_in_day())
}

pub fn passage_day(session: &IndexedSession, passage: usize) -> NaiveDate {
    session.record.day_of(session.passages()[passage].line)
}

/// What became of a fact that is not current. It claims no more than the ledger says.
fn ending(fact: &Fact) -> String {
    let end = fact.end.as_ref();
    let day = end.and_then(|end| end.date).map_or("some later day".to_owned(), |day| day.to_string());
    match fact.reason() {
        _ if fact.review.is_some() && fact.provenance(None).source.is_hearsay() => "unsupported".to_owned(),
        Some(Reason::Wrong) => "wrong".to_owned(),
        Some(_) => format!("held until {day}"),
        None if was_edited_by_hand(fact) => format!("edited by hand on {day}"),
        None if end.is_some_and(|end| end.by.is_some()) => format!("superseded on {day}"),
        None => format!("removed from memory on {day}"),
    }
}

/// The new line may say the same in other words, so the old one is not said to have ended.
fn was_edited_by_hand(fact: &Fact) -> bool {
    fact.end.as_ref().is_some_and(|end| end.cause.source == Source::Manual && end.reason.is_none())
}

/// The stretch of the text that matches best and costs at most `room`, with an ellipsis where it is cut.
fn excerpt(words: &str, room: usize, query: &Query) -> String {
    let chunks = text::chunks(words, room / 2);
    let starts: Vec<usize> =
        chunks.iter().scan(0, |at, chunk| Some(std::mem::replace(at, *at + chunk.len()))).collect();
    let stretch = |start: usize| text::within_cost(&words[start..], room);
    let hits = search(query, &[&Segment::build(starts.iter().map(|start| vec![stretch(*start)]))]);
    let start =
        hits.iter().rev().max_by(|a, b| a.score.total_cmp(&b.score)).map_or(0, |hit| starts[hit.passage]);
    let ellipsis = |is_cut: bool| if is_cut { "…" } else { "" };
    format!(
        "{}{}{}",
        ellipsis(start > 0),
        stretch(start),
        ellipsis(start + stretch(start).len() < words.len())
    )
}

fn aside(parts: [Option<String>; 2], separator: &str) -> String {
    let parts: Vec<String> = parts.into_iter().flatten().collect();
    if parts.is_empty() { String::new() } else { format!(" ({})", parts.join(separator)) }
}
