//! Chooses what the model is shown of the memory, so that prompts do not grow with it.

use std::cmp::Reverse;
use std::collections::HashSet;

use chrono::NaiveDate;

use crate::agents::meaning::Meaning;
use crate::base::ids::FactId;
use crate::base::text;
use crate::document::entity::is_open_items;
use crate::document::ledger::Fact;
use crate::document::turn::Turn;
use crate::search::{Query, relative, search};
use crate::state::{IndexedEntity, View};

/// The list is filled up to this with the best matches, and then the strongest entities.
const USUAL_ENTITIES: usize = 10;
/// Entities that the conversation names are all listed, up to this.
const MAX_ENTITIES: usize = 60;
const FILE_BYTES: usize = 8_000;
const CORE_BYTES: usize = 600;
/// What a line costs beside its fact.
const LINE_BYTES: usize = 8;
/// Each costs a run of the embedder, so a longer conversation is sampled evenly.
const SENTENCES_EMBEDDED: usize = 48;
/// Among many sentences, some are this similar to a fact by chance.
const CHANCE: f32 = 0.25;
/// The similarity that counts as much as the best words.
const SAME_SUBJECT: f32 = 0.55;

/// What a conversation is about.
#[derive(Default)]
pub struct Subject {
    pub query: Query,
    pub meaning: Option<Meaning>,
}

impl Subject {
    /// How near each of the entity's current facts is in meaning, by its place in the ledger. 1 is as good as the best words.
    pub fn nearness(&self, entity: &IndexedEntity) -> Vec<f32> {
        let Some(meaning) = &self.meaning else { return vec![0.0; entity.ledger.facts().len()] };
        let compare = meaning.comparer();
        let facts = entity.ledger.facts().iter().zip(entity.fact_keys());
        let near = facts.map(|(fact, keys)| fact.is_current().then(|| compare(keys))?);
        near.map(|near| near.map_or(0.0, |near| (near.best - CHANCE).max(0.0) / (SAME_SUBJECT - CHANCE)))
            .collect()
    }
}

/// What to look for by meaning.
pub fn sentences_to_embed(turns: &[Turn]) -> Vec<String> {
    let spoken: Vec<Turn> =
        turns.iter().filter(|turn| turn.role.is_by_people()).flat_map(Turn::without_inserted).collect();
    let sentences: Vec<&str> = spoken.iter().flat_map(|turn| text::sentences(&turn.text)).collect();
    let step = sentences.len().div_ceil(SENTENCES_EMBEDDED).max(1);
    sentences.into_iter().step_by(step).map(str::to_owned).collect()
}

/// The index lines of the entities that the conversation may be about.
pub fn entities(view: &View, spoken: &str, subject: &Subject, today: NaiveDate) -> String {
    let all: Vec<&IndexedEntity> = view.others().collect();
    let mut scores = vec![0.0_f32; all.len()];
    for hit in
        relative(search(&subject.query, &all.iter().map(|entity| entity.segment()).collect::<Vec<_>>()))
    {
        let is_descriptor = all[hit.segment].fact_at(hit.passage).is_none();
        scores[hit.segment] =
            scores[hit.segment].max(if is_descriptor { 2.0 * hit.score } else { hit.score });
    }
    for (score, entity) in scores.iter_mut().zip(&all) {
        *score += subject.nearness(entity).into_iter().fold(0.0, f32::max);
    }
    let folded = text::fold(spoken);
    let mut ranked: Vec<_> = all
        .into_iter()
        .zip(scores)
        .map(|(entity, score)| (is_named_in(entity, &folded), score, entity.memory_strength(today), entity))
        .collect();
    ranked.sort_by(|a, b| b.0.cmp(&a.0).then(b.1.total_cmp(&a.1)).then(b.2.total_cmp(&a.2)));
    let named = ranked.iter().filter(|(named, ..)| *named).count();
    let shown = ranked.iter().take((named + 3).clamp(USUAL_ENTITIES, MAX_ENTITIES));
    let line =
        |entity| view.withdrawals().entity(entity).as_ref().unwrap_or(entity).card().index_line.clone();
    or_none(shown.map(|(.., entity)| line(*entity)).collect())
}

/// By its name or an alias, or by its name without what tells it from a namesake.
pub fn is_named_in(entity: &IndexedEntity, folded: &str) -> bool {
    let card = entity.card();
    let bare = card.name.split_once(" (").map(|(name, _)| text::fold(name));
    card.mentions.iter().chain(&bare).any(|name| text::find_phrase(folded, name).is_some())
}

/// Who the user is, in a few lines.
pub fn profile_core(view: &View) -> String {
    let Some(profile) = view.profile() else { return or_none(Vec::new()) };
    let names = [profile.name()].into_iter().chain(profile.aliases()).collect::<Vec<_>>().join(", ");
    let core =
        within(profile.core(None).into_iter(), CORE_BYTES).into_iter().map(|fact| format!("- {}", fact.text));
    or_none([format!("- Known as: {names}")].into_iter().chain(core).collect())
}

/// The facts of a file to show, in its order: all of them, or of an oversized one the most relevant.
pub fn facts<'a>(entity: &'a IndexedEntity, subject: &Subject) -> Vec<&'a Fact> {
    let all: Vec<&Fact> = entity.in_order().collect();
    if fits_whole(entity) {
        return all;
    }
    let mut scored: Vec<(&Fact, f32)> = entity.ledger.facts().iter().zip(subject.nearness(entity)).collect();
    // Passage 0 is the descriptor.
    for hit in relative(search(&subject.query, &[entity.segment()])).into_iter().filter(|hit| hit.passage > 0)
    {
        scored[hit.passage - 1].1 += hit.score;
    }
    scored.retain(|(fact, score)| *score > 0.0 && fact.is_current());
    scored.sort_by(|a, b| b.1.total_cmp(&a.1));
    let matching = scored.into_iter().map(|(fact, _)| fact);
    // What a conversation changes need not be like it, so the core and the newest follow.
    let mut rest = all.clone();
    rest.sort_by_key(|fact| Reverse((fact.is_always_loaded(), is_open_items(&fact.section), fact.since())));
    let mut ranked: Vec<&Fact> =
        entity.status_fact().into_iter().chain(within(matching, FILE_BYTES * 2 / 3)).chain(rest).collect();
    let mut seen = HashSet::new();
    ranked.retain(|fact| seen.insert(&fact.id));
    let chosen: HashSet<&FactId> =
        within(ranked.into_iter(), FILE_BYTES).into_iter().map(|fact| &fact.id).collect();
    all.into_iter().filter(|fact| chosen.contains(&fact.id)).collect()
}

fn fits_whole(entity: &IndexedEntity) -> bool {
    entity.in_order().map(|fact| fact.text.len() + LINE_BYTES).sum::<usize>() <= FILE_BYTES
}

/// The facts that fit the limit, taken in order.
fn within<'a>(facts: impl Iterator<Item = &'a Fact>, mut limit: usize) -> Vec<&'a Fact> {
    let mut taken = Vec::new();
    for fact in facts {
        let cost = fact.text.len() + LINE_BYTES;
        if cost <= limit {
            limit -= cost;
            taken.push(fact);
        }
    }
    taken
}

fn or_none(lines: Vec<String>) -> String {
    if lines.is_empty() { "(none yet)".to_owned() } else { lines.join("\n") }
}
