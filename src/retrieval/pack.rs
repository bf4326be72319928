//! Fills the budget with the best items, and prints them: current facts first, then the past and the talk.

use std::collections::{BTreeMap, HashMap, HashSet};

use chrono::NaiveDate;

use super::rank::Item;
use super::{Block, BlockKind};
use crate::catalog::{IndexedEntity, IndexedSession, View};
use crate::document::ledger::{Fact, FactStatus};
use crate::ids::{FactId, SessionId};
use crate::text;

/// The profile's core gets up to this part of the budget, whatever the question.
const CORE_SHARE: usize = 8;
const SHORTEST_EXCERPT: usize = 24;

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

struct Packer<'a> {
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

/// Adds to the lines of the text and to its blocks. `room` is in quarters of a token.
pub fn pack<'a>(
    view: &'a View,
    ranking: &[(f32, Item<'a>)],
    room: usize,
    as_of: Option<NaiveDate>,
    lines: &mut Vec<String>,
    blocks: &mut Vec<Block>,
) {
    let mut packer = Packer {
        view,
        as_of,
        left: room,
        sections: BTreeMap::new(),
        shown: HashSet::new(),
        entities: Vec::new(),
        outdated: outdated(view, as_of),
    };
    if let Some((_, best)) = ranking.first() {
        packer.add(*best, true);
    }
    packer.add_core(room / CORE_SHARE);
    for (_, item) in ranking.iter().skip(1) {
        packer.add(*item, false);
    }
    if ranking.is_empty() {
        packer.add_core(room);
    }
    for mut pieces in packer.sections.into_values() {
        pieces.sort_by_key(|piece| piece.order);
        lines.push(pieces[0].title.clone());
        for piece in pieces {
            lines.push(piece.line);
            blocks.push(piece.block);
        }
    }
}

impl<'a> Packer<'a> {
    fn add_core(&mut self, share: usize) {
        let Some(profile) = self.view.profile() else { return };
        let kept = self.left.saturating_sub(share);
        self.left -= kept;
        for fact in profile.core(self.as_of) {
            self.add(Item::Fact(profile, fact), false);
        }
        self.left += kept;
    }

    /// Adds the item with whatever must accompany it, or nothing. If it `may_cut`, too long a text is shortened.
    fn add(&mut self, item: Item<'a>, may_cut: bool) {
        let mut facts = Vec::new();
        let own = match item {
            Item::Fact(entity, fact) => {
                facts.extend([(entity, entity.ledger.latest(fact, self.as_of)), (entity, fact)]);
                None
            }
            Item::Passage(session, at) if may_cut || session.passages()[at].cost < self.left => {
                Some(self.passage(session, at, &mut facts))
            }
            Item::Passage(..) => return,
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
        let is_wanted = |fact: &Fact| {
            matches!(fact.status(self.as_of), Some(FactStatus::Current | FactStatus::Superseded))
        };
        let mut seen = HashSet::new();
        facts.retain(|(_, fact)| is_wanted(fact) && !self.shown.contains(&fact.id) && seen.insert(&fact.id));
        let mut pieces: Vec<Piece> =
            facts.iter().map(|(entity, fact)| self.fact(entity, fact)).chain(own).collect();
        if may_cut {
            self.cut_to_fit(&mut pieces);
        }
        if let Some(left) = self.left.checked_sub(self.cost(&pieces)) {
            self.left = left;
            self.shown.extend(facts.iter().take(pieces.len()).map(|(_, fact)| &fact.id));
            pieces.into_iter().for_each(|piece| self.sections.entry(piece.heading).or_default().push(piece));
        }
    }

    /// Keeps the first piece alone, which is the current value if there is one, and shortens it if need be.
    fn cut_to_fit(&self, pieces: &mut Vec<Piece>) {
        if self.cost(pieces) > self.left {
            pieces.truncate(1);
        }
        let over = self.cost(pieces).saturating_sub(self.left);
        let Some(piece) = pieces.first_mut().filter(|_| over > 0) else { return };
        let content = &piece.block.content;
        // A mark at the end of the text must survive the cut.
        let (words, mark) = content
            .split_at(content.find(" _(").filter(|_| content.ends_with(")_")).unwrap_or(content.len()));
        if let Some(room) = text::cost(words).checked_sub(over + 1).filter(|room| *room >= SHORTEST_EXCERPT) {
            let short = format!("{}…{mark}", text::within_cost(words, room));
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
        let mut content = format!("{}: {}", passage.speaker, words.text.trim().replace('\n', "\n "));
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
        let heading = (BlockKind::Transcript, Some(date), session.record.arrival, id.as_str());
        Piece { heading, title: format!("## Said on {date}"), order: at, line: content, block }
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
