//! Scores facts, summaries and passages against a question. The best keyword match scores 1.

use chrono::NaiveDate;

use super::cues::Cues;
use crate::catalog::{IndexedEntity, IndexedSession, View};
use crate::document::ledger::{Fact, FactStatus};
use crate::document::timeline::Entry;
use crate::ids::MemoryPath;
use crate::search::{Hit, Segment, search};

/// A fact says in one line what the talk says in many.
const FACT_WEIGHT: f32 = 1.5;
/// Summaries and cues are unchecked model text.
const UNCHECKED_WEIGHT: f32 = 0.5;
/// What a fact gains when the question names its entity, and what the entity's core gains on top.
const NAMED_ENTITY: f32 = 0.3;
/// The share of its score that a turn lends to those one and two away.
const NEIGHBOURS: [f32; 2] = [0.5, 0.4];

#[derive(Clone, Copy)]
pub enum Item<'a> {
    Fact(&'a IndexedEntity, &'a Fact),
    Summary(&'a MemoryPath, &'a Entry),
    /// By position among the session's passages.
    Passage(&'a IndexedSession, usize),
}

/// Best first.
pub fn rank<'a>(view: &'a View, cues: &Cues, as_of: Option<NaiveDate>) -> Vec<(f32, Item<'a>)> {
    let by_then = |date: NaiveDate| as_of.is_none_or(|day| date <= day);
    let entities: Vec<&IndexedEntity> = view.profile().into_iter().chain(view.others()).collect();
    let sessions: Vec<&IndexedSession> =
        view.sessions.values().map(AsRef::as_ref).filter(|s| by_then(s.record.date)).collect();
    let segments: Vec<&Segment> = (entities.iter().map(|entity| entity.segment()))
        .chain(sessions.iter().map(|session| session.segment()))
        .chain(view.timeline.values().map(|month| month.segment()))
        .collect();
    let mut hits = search(&cues.query, &segments);
    let best = hits.iter().map(|hit| hit.score).fold(f32::MIN_POSITIVE, f32::max);
    hits.iter_mut().for_each(|hit| hit.score /= best);

    let months: Vec<_> = view.timeline.iter().collect();
    let mut ranking = Vec::new();
    for hits in hits.chunk_by(|a, b| a.segment == b.segment) {
        let at = hits[0].segment;
        if let Some(entity) = entities.get(at) {
            ranking.extend(facts(entity, hits, cues, as_of));
        } else if let Some(session) = sessions.get(at - entities.len()) {
            ranking.extend(passages(session, hits));
        } else {
            let (path, month) = months[at - entities.len() - sessions.len()];
            let entries = hits.iter().map(|hit| (hit.score * UNCHECKED_WEIGHT, &month.entries[hit.passage]));
            ranking.extend(
                entries
                    .filter(|(_, entry)| by_then(entry.date))
                    .map(|(score, entry)| (score, Item::Summary(path, entry))),
            );
        }
    }
    ranking.sort_by(|a, b| b.0.total_cmp(&a.0));
    ranking
}

fn facts<'a>(
    entity: &'a IndexedEntity,
    hits: &[Hit],
    cues: &Cues,
    as_of: Option<NaiveDate>,
) -> Vec<(f32, Item<'a>)> {
    let named = if entity.card().mentions.iter().any(|name| cues.names(name)) { NAMED_ENTITY } else { 0.0 };
    let cued = hits.first().filter(|hit| hit.passage == 0).map_or(0.0, |hit| hit.score * UNCHECKED_WEIGHT);
    let mut scores = vec![0.0; entity.ledger.facts().len()];
    for hit in hits.iter().filter(|hit| hit.passage > 0) {
        scores[hit.passage - 1] = hit.score * FACT_WEIGHT;
    }
    let scored = entity.ledger.facts().iter().zip(scores).filter_map(|(fact, own)| {
        let score = match fact.status(as_of)? {
            FactStatus::Current => own + named + cued + if fact.is_always_loaded() { named } else { 0.0 },
            FactStatus::Superseded if own > 0.0 => own + named,
            _ => 0.0,
        };
        (score > 0.0).then_some((score, Item::Fact(entity, fact)))
    });
    scored.collect()
}

fn passages<'a>(session: &'a IndexedSession, hits: &[Hit]) -> impl Iterator<Item = (f32, Item<'a>)> {
    let mut scores = vec![0.0; session.passages().len()];
    for hit in hits {
        scores[hit.passage] += hit.score;
        for (distance, share) in (1..).zip(NEIGHBOURS) {
            for near in [hit.passage.wrapping_sub(distance), hit.passage + distance] {
                scores.get_mut(near).into_iter().for_each(|score| *score += share * hit.score);
            }
        }
    }
    let scored = scores.into_iter().enumerate().filter(|(_, score)| *score > 0.0);
    scored.map(move |(at, score)| (score, Item::Passage(session, at)))
}
