//! Fills the budget with the best items. All costs are in quarters of a token.

use std::collections::{BTreeMap, HashSet};

use super::Block;
use super::filter::{Filter, Searched};
use super::pieces::{Heading, Phrasing, Piece, talk_heading};
use crate::base::ids::{FactId, MemoryPath};
use crate::base::text;
use crate::document::ledger::Fact;
use crate::document::timeline::Entry;
use crate::search::Query;
use crate::state::{IndexedEntity, IndexedSession};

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

impl<'a> Item<'a> {
    pub fn fact(self) -> Option<&'a Fact> {
        if let Self::Fact(_, fact) = self { Some(fact) } else { None }
    }
}

/// An item that could answer the question, with how well it matches, from about 0 to 1.
#[derive(Clone, Copy)]
pub struct Scored<'a> {
    pub item: Item<'a>,
    pub score: f32,
    /// Its memory's place among those that are read.
    pub memory: usize,
}

pub struct Packer<'a> {
    memories: Vec<(Filter<'a>, Phrasing<'a>)>,
    names_memories: bool,
    left: usize,
    sections: BTreeMap<Heading, Vec<Piece>>,
    shown: HashSet<FactId>,
}

impl<'a> Packer<'a> {
    pub fn new(memories: &[Searched<'a>], room: usize, names_memories: bool) -> Self {
        let phrased = memories
            .iter()
            .enumerate()
            .map(|(at, it)| (it.filter, Phrasing::new(it.filter.view, it.filter.as_of, at)));
        Self {
            memories: phrased.collect(),
            names_memories,
            left: room,
            sections: BTreeMap::new(),
            shown: HashSet::new(),
        }
    }

    /// Adds blocks that are known to fit, and gives the room that is left.
    pub fn add_chosen(&mut self, chosen: Vec<Block>) -> usize {
        self.place(chosen.into_iter().enumerate().map(|(at, block)| Piece::chosen(at, block)).collect());
        self.left
    }

    /// Adds the best item. If it does not fit, its first piece alone is kept, which is the current value if there
    /// is one, and that is cut down to the part that matches the query.
    pub fn add_or_cut(&mut self, best: Option<&Scored<'a>>, query: &Query) {
        let mut pieces = best.map(|best| self.pieces(*best)).unwrap_or_default();
        if self.cost(&pieces) > self.left {
            pieces.truncate(1);
        }
        if let over @ 1.. = self.cost(&pieces).saturating_sub(self.left) {
            pieces[0].shorten(over, query);
        }
        self.place(pieces);
    }

    /// Adds the items in order, passing over those that do not fit, and spends at most `share` on them.
    pub fn add_within(&mut self, share: usize, items: &[Scored<'a>]) {
        let kept = self.left.saturating_sub(share);
        self.left -= kept;
        let mut misses = 0;
        for scored in items {
            misses += usize::from(!self.add(*scored));
            if misses > MAX_MISSES || self.left < SHORTEST_PIECE {
                break;
            }
        }
        self.left += kept;
    }

    /// The lines of the text, and its blocks.
    pub fn print(self) -> (Vec<String>, Vec<Block>) {
        let mut lines = Vec::new();
        let mut blocks = Vec::new();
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

    /// Whether the item fitted.
    fn add(&mut self, scored: Scored<'a>) -> bool {
        // Wording a passage is the slow part, and only makes it longer.
        if matches!(scored.item, Item::Passage(session, at) if session.passages()[at].cost > self.left) {
            return false;
        }
        let pieces = self.pieces(scored);
        self.place(pieces)
    }

    /// The item, after the current facts that must accompany it. What is there already is left out.
    fn pieces(&mut self, Scored { item, score, memory }: Scored<'a>) -> Vec<Piece> {
        if matches!(item, Item::Passage(session, at) if self.has(session, at, memory)) {
            return Vec::new();
        }
        let (filter, phrasing) = &mut self.memories[memory];
        let (own, mut facts) = match item {
            Item::Fact(entity, fact) => {
                (None, vec![(entity, entity.ledger.latest(fact, filter.as_of)), (entity, fact)])
            }
            Item::Summary(path, entry) => (Some(phrasing.summary(path, entry)), Vec::new()),
            Item::Passage(session, at) => {
                let (piece, successors) = phrasing.passage(session, at);
                (Some(piece), successors)
            }
        };
        facts.retain(|(entity, fact)| filter.shows_fact(entity, fact) && !self.shown.contains(&fact.id));
        let mut seen = HashSet::new();
        facts.retain(|(_, fact)| seen.insert(&fact.id));
        let mut pieces: Vec<Piece> = facts.into_iter().map(|fact| phrasing.fact(fact)).chain(own).collect();
        for piece in &mut pieces {
            piece.block.memory = self.names_memories.then(|| filter.view.user.clone());
            piece.block.score = (f64::from(score.clamp(0.0, 1.0)) * 1000.0).round() / 1000.0;
        }
        pieces
    }

    /// Adds all of the pieces or, if they do not fit, none.
    fn place(&mut self, pieces: Vec<Piece>) -> bool {
        let Some(left) = self.left.checked_sub(self.cost(&pieces)) else { return false };
        self.left = left;
        for piece in pieces {
            self.shown.extend(piece.block.fact_id.clone());
            self.sections.entry(piece.heading).or_default().push(piece);
        }
        true
    }

    fn has(&self, session: &IndexedSession, passage: usize, memory: usize) -> bool {
        self.sections
            .get(&talk_heading(session, passage, memory))
            .is_some_and(|pieces| pieces.iter().any(|piece| piece.order == passage))
    }

    /// With the titles that they would add.
    fn cost(&self, pieces: &[Piece]) -> usize {
        let costs = pieces.iter().enumerate().map(|(at, piece)| {
            let has_title = self.sections.contains_key(&piece.heading)
                || pieces[..at].iter().any(|before| before.heading == piece.heading);
            text::cost(&piece.line) + 1 + if has_title { 0 } else { text::cost(&piece.title) + 1 }
        });
        costs.sum()
    }
}
