//! Chooses what the model is shown of the memory, so that prompts do not grow with it.

use std::cmp::Reverse;
use std::collections::HashSet;

use chrono::NaiveDate;

use crate::base::ids::FactId;
use crate::base::text;
use crate::document::entity::is_open_items;
use crate::document::ledger::Fact;
use crate::search::{Query, search};
use crate::state::{IndexedEntity, View};

/// The list is filled up to this with the best matches, and then the strongest entities.
const USUAL_ENTITIES: usize = 10;
/// Entities that the conversation names are all listed, up to this.
const MAX_ENTITIES: usize = 60;
const FILE_BYTES: usize = 8_000;
const CORE_BYTES: usize = 600;
/// What a line costs beside its fact.
const LINE_BYTES: usize = 8;

/// The index lines of the entities that the conversation may be about.
pub fn entities(view: &View, spoken: &str, query: &Query, today: NaiveDate) -> String {
    let all: Vec<&IndexedEntity> = view.others().collect();
    let mut scores = vec![0.0_f32; all.len()];
    for hit in search(query, &all.iter().map(|entity| entity.segment()).collect::<Vec<_>>()) {
        let is_descriptor = all[hit.segment].fact_at(hit.passage).is_none();
        scores[hit.segment] =
            scores[hit.segment].max(if is_descriptor { 2.0 * hit.score } else { hit.score });
    }
    let folded = text::fold(spoken);
    let mut ranked: Vec<_> = all
        .into_iter()
        .zip(scores)
        .map(|(entity, score)| {
            let named = entity.card().mentions.iter().any(|name| text::find_phrase(&folded, name).is_some());
            (named, score, entity.memory_strength(today), entity)
        })
        .collect();
    ranked.sort_by(|a, b| b.0.cmp(&a.0).then(b.1.total_cmp(&a.1)).then(b.2.total_cmp(&a.2)));
    let named = ranked.iter().filter(|(named, ..)| *named).count();
    let shown = ranked.iter().take((named + 3).clamp(USUAL_ENTITIES, MAX_ENTITIES));
    let line =
        |entity| view.withdrawals().entity(entity).as_ref().unwrap_or(entity).card().index_line.clone();
    or_none(shown.map(|(.., entity)| line(*entity)).collect())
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
pub fn facts<'a>(entity: &'a IndexedEntity, query: &Query) -> Vec<&'a Fact> {
    let all: Vec<&Fact> = entity.in_order().collect();
    if within(all.iter().copied(), FILE_BYTES).len() == all.len() {
        return all;
    }
    let mut hits = search(query, &[entity.segment()]);
    hits.sort_by(|a, b| b.score.total_cmp(&a.score));
    let matching = hits.iter().filter_map(|hit| entity.fact_at(hit.passage)).filter(|fact| fact.is_current());
    // What a conversation changes need not share a word with it, so the core and the newest follow.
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
