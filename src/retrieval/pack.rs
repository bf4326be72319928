//! Fills the budget with the best items, and prints them: current facts first, then the past and the talk.

use std::collections::{BTreeMap, HashMap, HashSet};

use chrono::NaiveDate;

use super::{Block, BlockKind, plan};
use crate::catalog::{IndexedEntity, IndexedSession, View};
use crate::document::ledger::{Fact, FactStatus};
use crate::document::timeline::Entry;
use crate::ids::{FactId, MemoryPath, SessionId};
use crate::search::{Query, Segment, search};
use crate::text;

const SHORTEST_EXCERPT: usize = 24;
const SHORTEST_PIECE: usize = 12;
/// Once this many items have not fitted, the budget is as good as full.
const MAX_MISSES: usize = 60;

#[derive(Clone, Copy)]
pub enum Item<'a> {
    Fact(&'a IndexedEntity, &'a Fact),
    Summary(&'a MemoryPath, &'a Entry),
    /// By position among the session's passages.
    Passage(&'a IndexedSession, usize),
}

/// Items are printed under headings, which sort by kind, then by these.
type Heading<'a> = (BlockKind, Option<NaiveDate>, usize, &'a str);
/// A fact that no longer holds, and the lines of a transcript that stated it.
type Outdated<'a> = ([usize; 2], &'a IndexedEntity, &'a Fact);

struct Piece<'a> {
    heading: Heading<'a>,
    title: String,
    /// Its place under the heading.
    order: usize,
    line: String,
    block: Block,
}

pub struct Packer<'a> {
    view: &'a View,
    as_of: Option<NaiveDate>,
    /// In quarters of a token.
    left: usize,
    sections: BTreeMap<Heading<'a>, Vec<Piece<'a>>>,
    shown: HashSet<&'a FactId>,
    /// Entities in the order in which they came up.
    entities: Vec<&'a str>,
    outdated: HashMap<&'a SessionId, Vec<Outdated<'a>>>,
}

impl<'a> Packer<'a> {
    /// `room` is in quarters of a token.
    pub fn new(view: &'a View, room: usize, as_of: Option<NaiveDate>) -> Self {
        let (sections, shown, entities) = Default::default();
        Self { view, as_of, left: room, sections, shown, entities, outdated: outdated(view, as_of) }
    }

    /// Adds blocks that are known to fit, and gives the room that is left.
    pub fn add_chosen(&mut self, chosen: Vec<Block>) -> usize {
        for (at, block) in chosen.into_iter().enumerate() {
            let (title, line) = (plan::title(&block), block.content.trim_end().to_owned());
            self.place(vec![Piece {
                heading: (BlockKind::File, None, at, ""),
                title,
                order: 0,
                line,
                block,
            }]);
        }
        self.left
    }

    /// Adds the best item. If it does not fit, the part of it that matches the query best is kept.
    pub fn add_or_cut(&mut self, best: Option<&Item<'a>>, query: &Query) {
        if let Some(item) = best {
            self.add(*item, Some(query));
        }
    }

    /// Adds the items in order, passing over those that do not fit, and spends at most `share` on them.
    pub fn add_within(&mut self, share: usize, items: &[Item<'a>]) {
        let kept = self.left.saturating_sub(share);
        self.left -= kept;
        let mut misses = 0;
        for item in items {
            misses += usize::from(!self.add(*item, None));
            if misses > MAX_MISSES || self.left < SHORTEST_PIECE {
                break;
            }
        }
        self.left += kept;
    }

    /// The lines of the text, and its blocks.
    pub fn print(self) -> (Vec<String>, Vec<Block>) {
        let (mut lines, mut blocks) = (Vec::new(), Vec::new());
        for mut pieces in self.sections.into_values() {
            pieces.sort_by_key(|piece| piece.order);
            lines.push(pieces[0].title.clone());
            for piece in pieces {
                lines.push(piece.line);
                blocks.push(piece.block);
            }
        }
        (lines, blocks)
    }

    /// Adds the item with whatever must accompany it; `false` if that does not fit and it may not be cut.
    fn add(&mut self, item: Item<'a>, cut_around: Option<&Query>) -> bool {
        let mut facts = Vec::new();
        let own = match item {
            Item::Fact(entity, fact) => {
                facts.extend([(entity, entity.ledger.latest(fact, self.as_of)), (entity, fact)]);
                None
            }
            Item::Passage(session, at) if self.has(session, at) => return true,
            Item::Passage(session, at) if cut_around.is_none() && session.passages()[at].cost > self.left => {
                return false;
            }
            Item::Passage(session, at) => Some(self.passage(session, at, &mut facts)),
            Item::Summary(path, entry) => {
                let content = entry.story();
                let line = format!("- {}: {content}", entry.date);
                let block = block(
                    BlockKind::Timeline,
                    path.to_string(),
                    content,
                    Some(entry.date),
                    entry.session.clone(),
                );
                let (title, order) = (
                    "## Session summaries (unchecked)".to_owned(),
                    chrono::Datelike::num_days_from_ce(&entry.date) as usize,
                );
                Some(Piece { heading: (BlockKind::Timeline, None, 0, ""), title, order, line, block })
            }
        };

        let mut seen = HashSet::new();
        facts.retain(|(_, fact)| {
            fact.is_recallable(self.as_of) && !self.shown.contains(&fact.id) && seen.insert(&fact.id)
        });
        let mut pieces: Vec<Piece> =
            facts.iter().map(|(entity, fact)| self.fact(entity, fact)).chain(own).collect();
        if let Some(query) = cut_around {
            self.cut_to_fit(&mut pieces, query);
        }
        let (kept, placed) = (pieces.len(), self.place(pieces));
        self.shown.extend(facts.iter().take(if placed { kept } else { 0 }).map(|(_, fact)| &fact.id));
        placed
    }

    fn place(&mut self, pieces: Vec<Piece<'a>>) -> bool {
        let Some(left) = self.left.checked_sub(self.cost(&pieces)) else { return false };
        self.left = left;
        pieces.into_iter().for_each(|piece| self.sections.entry(piece.heading).or_default().push(piece));
        true
    }

    fn has(&self, session: &'a IndexedSession, passage: usize) -> bool {
        self.sections
            .get(&talk_heading(session))
            .is_some_and(|pieces| pieces.iter().any(|piece| piece.order == passage))
    }

    /// Keeps the first piece alone, which is the current value if there is one, and shortens it if need be.
    fn cut_to_fit(&self, pieces: &mut Vec<Piece>, query: &Query) {
        if self.cost(pieces) > self.left {
            pieces.truncate(1);
        }
        let over = self.cost(pieces).saturating_sub(self.left);
        let Some(piece) = pieces.first_mut().filter(|_| over > 0) else { return };
        let content = &piece.block.content;
        // A mark at the end of the text must survive the cut.
        let (words, mark) = content
            .split_at(content.find(" _(").filter(|_| content.ends_with(")_")).unwrap_or(content.len()));
        let speaker =
            words.find(": ").filter(|_| piece.block.kind == BlockKind::Transcript).map_or(0, |at| at + 2);
        let (speaker, words) = words.split_at(speaker);
        if let Some(room) = text::cost(words).checked_sub(over + 2).filter(|room| *room >= SHORTEST_EXCERPT) {
            let short = format!("{speaker}{}{mark}", excerpt(words, room, query));
            piece.line = piece.line.replacen(content, &short, 1);
            piece.block.content = short;
        }
    }

    fn cost(&self, pieces: &[Piece]) -> usize {
        let costs = pieces.iter().enumerate().map(|(at, piece)| {
            let has_title = self.sections.contains_key(&piece.heading)
                || pieces[..at].iter().any(|p| p.heading == piece.heading);
            text::cost(&piece.line) + 1 + if has_title { 0 } else { text::cost(&piece.title) + 1 }
        });
        costs.sum()
    }

    fn fact(&mut self, entity: &'a IndexedEntity, fact: &'a Fact) -> Piece<'a> {
        let (path, name, witness) = (entity.path.as_str(), &entity.card().name, fact.witness(self.as_of));
        let content = witness.source.marked(&text::unlink(&fact.text));
        let speaker = witness.quotes.last().map(|quote| quote.speaker.clone());
        let speaker =
            speaker.filter(|speaker| speaker != "User" && speaker != name && witness.source.mark().is_none());
        let since = fact.since().map(|date| date.to_string());
        let (heading, title, line) =
            match fact.end.as_ref().filter(|_| fact.status(self.as_of) == Some(FactStatus::Superseded)) {
                Some(end) => {
                    let since = since.filter(|_| fact.since() <= end.date).map(|date| format!("from {date}"));
                    let span = aside([since, end.date.map(|date| format!("until {date}"))], " ");
                    (
                        (BlockKind::Superseded, None, 0, ""),
                        "## No longer true".to_owned(),
                        format!("- {name}: {content}{span}"),
                    )
                }
                None => {
                    if !self.entities.contains(&path) {
                        self.entities.push(path);
                    }
                    let rank = self.entities.iter().position(|known| *known == path).unwrap_or_default();
                    let title = if entity.path == self.view.profile_path {
                        format!("## {name} (the user)")
                    } else {
                        format!("## {name}")
                    };
                    (
                        (BlockKind::Fact, None, rank, path),
                        title,
                        format!("- {content}{}", aside([since, speaker], ", ")),
                    )
                }
            };
        let block = Block {
            fact_id: Some(fact.id.clone()),
            ..block(heading.0, path.to_owned(), content, fact.since(), witness.session.clone())
        };
        Piece { heading, title, order: self.shown.len(), line, block }
    }

    /// A passage that stated an outdated fact says so, and adds that fact's successor to `facts`.
    fn passage(
        &self,
        session: &'a IndexedSession,
        at: usize,
        facts: &mut Vec<(&'a IndexedEntity, &'a Fact)>,
    ) -> Piece<'a> {
        let passage = &session.passages()[at];
        let words = session.words(passage);
        let mut content = format!("{}: {}", words.speaker(), words.text.trim().replace('\n', "\n "));
        let overlaps = |lines: &[usize; 2]| {
            words.lines.first() <= Some(&lines[1]) && words.lines.last() >= Some(&lines[0])
        };
        let mut marked = HashSet::new();
        for (_, entity, fact) in
            self.outdated.get(session.id()).into_iter().flatten().filter(|(lines, ..)| overlaps(lines))
        {
            let latest = entity.ledger.latest(fact, self.as_of);
            if latest.key != fact.key || latest.status(self.as_of) != Some(FactStatus::Current) {
                content.extend(
                    marked
                        .insert(&fact.id)
                        .then(|| format!(" _(no longer true: {})_", text::unlink(&fact.text))),
                );
                facts.extend(
                    (latest.status(self.as_of) == Some(FactStatus::Current)).then_some((*entity, latest)),
                );
            }
        }
        let (date, id) = (session.record.date, session.id());
        let block = block(
            BlockKind::Transcript,
            session.record.transcript_path().to_string(),
            content.clone(),
            Some(date),
            Some(id.clone()),
        );
        Piece { heading: talk_heading(session), title: format!("## {date}"), order: at, line: content, block }
    }
}

fn block(
    kind: BlockKind,
    source: String,
    content: String,
    date: Option<NaiveDate>,
    session_id: Option<SessionId>,
) -> Block {
    Block { date, session_id, ..Block::new(kind, source, content) }
}

/// The stretch of the text that matches best and costs at most `room`, with an ellipsis where it is cut.
fn excerpt(words: &str, room: usize, query: &Query) -> String {
    let starts: Vec<usize> = text::chunks(words, room / 2)
        .iter()
        .scan(0, |at, chunk| Some(std::mem::replace(at, *at + chunk.len())))
        .collect();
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

fn talk_heading(session: &IndexedSession) -> Heading<'_> {
    (BlockKind::Transcript, Some(session.record.date), session.record.arrival, session.id().as_str())
}

fn aside(parts: [Option<String>; 2], separator: &str) -> String {
    let parts: Vec<String> = parts.into_iter().flatten().collect();
    if parts.is_empty() { String::new() } else { format!(" ({})", parts.join(separator)) }
}

fn outdated(view: &View, as_of: Option<NaiveDate>) -> HashMap<&SessionId, Vec<Outdated<'_>>> {
    let mut found: HashMap<&SessionId, Vec<Outdated>> = HashMap::new();
    for entity in view.entities.values() {
        let ended = entity.ledger.facts().iter().filter(|fact| fact.end.is_some());
        for fact in ended
            .filter(|fact| matches!(fact.status(as_of), Some(FactStatus::Superseded | FactStatus::Retracted)))
        {
            for (session, quotes) in
                fact.witnesses().filter_map(|witness| Some((witness.session.as_ref()?, &witness.quotes)))
            {
                let lines = quotes.iter().filter_map(|quote| quote.lines);
                found.entry(session).or_default().extend(lines.map(|lines| (lines, entity.as_ref(), fact)));
            }
        }
    }
    found
}
