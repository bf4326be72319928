//! Ranks facts and session summaries. The best keyword match among them scores 1, and meaning and time add to that.

use std::collections::HashMap;

use chrono::NaiveDate;

use super::cues::Cues;
use super::filter::{Filter, Searched};
use super::intent::Intent;
use super::need::Need;
use super::pack::{Item, Scored};
use crate::agents::meaning::{Meaning, Similarity};
use crate::base::ids::FactId;
use crate::base::text;
use crate::document::entity::is_open_items;
use crate::document::ledger::{Fact, FactStatus};
use crate::document::tasks::Task;
use crate::search::{Hit, Segment, relative, search};
use crate::state::IndexedEntity;

/// What an entity's facts gain when the question names it.
const NAMED: f32 = 0.6;
/// The share of a match that they gain from its descriptor, which is unchecked model text.
const CUED: f32 = 0.5;
/// The share that they gain from a matching fact that links to it, and from a matching entity that is related to it.
const LINKED: f32 = 0.5;
const RELATED: f32 = 0.15;
const HOPS_FROM: usize = 5;
/// Facts outside an always-loaded section get this part of their entity's gain.
const OUTSIDE_CORE: f32 = 0.7;
const PERIOD: f32 = 0.4;
/// Enough to settle ties.
const MEMORY_STRENGTH: f32 = 0.05;
/// From this score on, a fact comes before the talk.
const STRONG: f32 = 0.3;
/// A fact that speaks of a day which the question asks about.
const MENTIONS_DAY: f32 = 0.8;
/// The similarity at which meaning starts to count, and that at which it counts as much as the best words.
const UNRELATED: f32 = 0.1;
const SAME_SUBJECT: f32 = 0.5;
/// Below this, meaning alone brings no fact: for a general question, for advice, and for any other.
const LEAST_IF_GENERAL: f32 = 0.3;
const LEAST_FOR_ADVICE: f32 = 0.1;
const LEAST_BY_MEANING: f32 = 0.15;
/// Only so many of the nearest facts gain by meaning, since a large memory has something near to anything.
const NEAREST: usize = 12;
/// What a fact's line costs beside its text, in quarters of a token.
const LINE_COST: usize = 16;

/// Each list is best first.
pub struct Ranked<'a> {
    pub strong: Vec<Scored<'a>>,
    pub weak: Vec<Scored<'a>>,
    pub summaries: Vec<Scored<'a>>,
    /// Shown whatever the question: the profile's always-loaded facts, standing instructions and allergies.
    pub always_loaded: Vec<Scored<'a>>,
    /// And then the facts that say most about the user, or all that are left.
    pub core: Vec<Scored<'a>>,
    pub is_profile_whole: bool,
}

/// An entity, with its memory's place among those that are read, and what may be shown of that.
#[derive(Clone, Copy)]
struct Candidate<'a> {
    entity: &'a IndexedEntity,
    memory: usize,
    filter: Filter<'a>,
}

/// A profile that costs at most `whole_profile` is all core. Of a shared memory, only what matches is shown.
pub fn rank<'a>(memories: &[Searched<'a>], cues: &Cues, whole_profile: usize) -> Ranked<'a> {
    let (mut entities, mut months) = (Vec::new(), Vec::new());
    for (memory, &Searched { filter, .. }) in memories.iter().enumerate() {
        let all = filter.view.profile().into_iter().chain(filter.view.others());
        entities.extend(all.map(|entity| Candidate { entity, memory, filter }));
        months.extend(filter.view.timeline.iter().map(|(path, month)| (memory, path, month)));
    }
    let of_entities = entities.iter().map(|it| it.entity.segment());
    let segments: Vec<&Segment> =
        of_entities.chain(months.iter().map(|(_, _, month)| month.segment())).collect();
    let mut hits = search(&cues.query, &segments);
    let summary = |hit: &Hit| {
        let (memory, path, month) = months[hit.segment.checked_sub(entities.len())?];
        let entry = &month.entries[hit.passage];
        let scored = Scored { item: Item::Summary(path, entry), score: hit.score, memory };
        memories[memory].filter.shows_summary(entry).then_some(scored)
    };
    hits.retain(|hit| match entities.get(hit.segment) {
        Some(it) => it.entity.fact_at(hit.passage).is_none_or(|fact| it.filter.searches_fact(fact)),
        None => summary(hit).is_some(),
    });
    let hits = relative(hits);
    let (in_entities, in_timeline) = hits.split_at(hits.partition_point(|hit| hit.segment < entities.len()));

    let nearest = nearest(&entities, memories, cues.need);
    let mut strong = score_facts(&entities, in_entities, &nearest, cues);
    strong.sort_by(|a, b| b.score.total_cmp(&a.score));
    let (always_loaded, core, is_profile_whole) = core(memories[0].filter, &strong, whole_profile);
    let weak = strong.split_off(strong.partition_point(|fact| fact.score >= STRONG));

    let mut summaries: Vec<Scored> =
        in_timeline.iter().filter(|hit| hit.score >= STRONG).filter_map(summary).collect();
    summaries.sort_by(|a, b| b.score.total_cmp(&a.score));
    if let Some(period) =
        cues.period.as_ref().filter(|period| cues.intent == Intent::Browse && period.looks_back)
    {
        for (memory, path, month) in months.into_iter().rev() {
            let of_period = month.entries.iter().rev().filter(|entry| {
                let is_shown = memories[memory].filter.shows_summary(entry);
                period.days.holds(entry.date) && is_shown && !entry.story().trim().is_empty()
            });
            summaries.extend(of_period.map(|entry| Scored {
                item: Item::Summary(path, entry),
                score: PERIOD,
                memory,
            }));
        }
    }
    Ranked { strong, weak, summaries, always_loaded, core, is_profile_whole }
}

/// The last three fields of [`Ranked`]. A fact that is also among the `matching` keeps its score.
fn core<'a>(
    filter: Filter<'a>,
    matching: &[Scored],
    whole_profile: usize,
) -> (Vec<Scored<'a>>, Vec<Scored<'a>>, bool) {
    let Some(profile) = filter.view.profile() else { return Default::default() };
    let scores: HashMap<&FactId, f32> =
        matching.iter().filter_map(|scored| Some((&scored.item.fact()?.id, scored.score))).collect();
    let scored = |fact: &'a Fact| Scored {
        item: Item::Fact(profile, fact),
        score: scores.get(&fact.id).copied().unwrap_or_default(),
        memory: 0,
    };
    let all = profile.own_words(filter.as_of);
    let is_whole = all.iter().map(|fact| text::cost(&fact.text) + LINE_COST).sum::<usize>() <= whole_profile;
    let (always, others): (Vec<&Fact>, Vec<&Fact>) = all
        .into_iter()
        .partition(|fact| fact.is_always_loaded() || fact.is_standing_instruction() || fact.is_allergy());
    let others = if is_whole { others } else { profile.core(filter.as_of) };
    (always.into_iter().map(scored).collect(), others.into_iter().map(scored).collect(), is_whole)
}

/// What the facts that are nearest in meaning gain, by the place of their entity and their own in its ledger.
fn nearest(entities: &[Candidate], memories: &[Searched], need: Need) -> HashMap<(usize, usize), f32> {
    let least = match need {
        Need::General => LEAST_IF_GENERAL,
        Need::Advice => LEAST_FOR_ADVICE,
        Need::Record | Need::Personal => LEAST_BY_MEANING,
    };
    let comparers: Vec<_> = memories.iter().map(|memory| memory.meaning.map(Meaning::comparer)).collect();
    let mut near = Vec::new();
    for (index, Candidate { entity, memory, filter }) in entities.iter().enumerate() {
        let Some(compare) = &comparers[*memory] else { continue };
        for (at, (fact, keys)) in entity.ledger.facts().iter().zip(entity.fact_keys()).enumerate() {
            let Some(Similarity { best: similarity, .. }) = compare(keys) else { continue };
            if similarity > least && filter.shows_fact(entity, fact) {
                near.push(((index, at), (similarity - UNRELATED) / (SAME_SUBJECT - UNRELATED)));
            }
        }
    }
    near.sort_by(|a, b| b.1.total_cmp(&a.1));
    near.into_iter().take(NEAREST).collect()
}

fn score_facts<'a>(
    candidates: &[Candidate<'a>],
    hits: &[Hit],
    nearest: &HashMap<(usize, usize), f32>,
    cues: &Cues,
) -> Vec<Scored<'a>> {
    let entities: Vec<&IndexedEntity> = candidates.iter().map(|it| it.entity).collect();
    let gains = gains(&entities, hits, cues);
    // Strength fades from the memory's own last day, so that the result does not depend on the clock.
    let last_day = entities.iter().filter_map(|entity| entity.ledger.activity().1).max().unwrap_or_default();
    let mut scored = Vec::new();
    let mut hits = hits.iter().filter(|hit| hit.passage > 0).peekable();
    for (index, (&Candidate { entity, memory, filter }, gain)) in candidates.iter().zip(gains).enumerate() {
        let has_match =
            hits.peek().is_some_and(|hit| hit.segment == index) || nearest.keys().any(|(of, _)| *of == index);
        if gain == 0.0 && !has_match && cues.period.is_none() && cues.overdue_on.is_none() {
            continue;
        }
        let strength = MEMORY_STRENGTH * entity.memory_strength(last_day) as f32;
        for (at, fact) in entity.ledger.facts().iter().enumerate() {
            let by_words = hits
                .next_if(|hit| (hit.segment, hit.passage) == (index, at + 1))
                .map_or(0.0, |hit| hit.score);
            let own = by_words + nearest.get(&(index, at)).copied().unwrap_or_default();
            let shared = gain * if fact.is_always_loaded() { 1.0 } else { OUTSIDE_CORE };
            let score = own + shared + by_time(entity, at, cues, filter);
            // An earlier value has to match by itself.
            if own > 0.0 || (score > 0.0 && fact.status(filter.as_of) == Some(FactStatus::Current)) {
                scored.push(Scored { item: Item::Fact(entity, fact), score: score + strength, memory });
            }
        }
    }
    scored
}

/// What the fact at this place of the ledger gains for having been said at the time asked about, or for speaking of it.
fn by_time(entity: &IndexedEntity, at: usize, cues: &Cues, filter: Filter) -> f32 {
    if cues.period.is_none() && cues.overdue_on.is_none() {
        return 0.0;
    }
    let fact = &entity.ledger.facts()[at];
    let task = is_open_items(&fact.section).then(|| Task::parse(&fact.text));
    let is_finished = task.as_ref().is_some_and(|task| task.is_finished(&filter.view.ontology.task_statuses));
    let due = task.and_then(|task| task.due?.parse::<NaiveDate>().ok()).filter(|_| !is_finished);
    if due.zip(cues.overdue_on).is_some_and(|(due, today)| due < today) {
        return MENTIONS_DAY;
    }
    let Some(period) = &cues.period else { return 0.0 };
    let mentions_it = due.is_some_and(|due| period.days.holds(due))
        || entity.days_mentioned()[at].iter().any(|mention| mention.falls_in(period.days));
    let said = fact.since().map_or(0.0, |said| cues.fit(said));
    PERIOD * said + MENTIONS_DAY * f32::from(mentions_it && (period.looks_back || !is_finished))
}

/// What each entity's facts gain: by its name, its cues, and one hop from the best matches.
fn gains(entities: &[&IndexedEntity], hits: &[Hit], cues: &Cues) -> Vec<f32> {
    let mut gains: Vec<f32> =
        entities.iter().map(|entity| NAMED * f32::from(cues.names_any(&entity.card().mentions))).collect();
    hits.iter()
        .filter(|hit| hit.passage == 0)
        .for_each(|hit| gains[hit.segment] = gains[hit.segment].max(CUED * hit.score));
    let mut best: Vec<&Hit> = hits.iter().collect();
    best.sort_by(|a, b| b.score.total_cmp(&a.score));
    for hit in best.into_iter().take(HOPS_FROM) {
        let entity = entities[hit.segment];
        let related = entity.file.descriptor().list("related_entities");
        let linked = entity
            .fact_at(hit.passage)
            .into_iter()
            .flat_map(|fact| text::links(&fact.text))
            .map(|stem| (stem, LINKED));
        for (stem, share) in linked.chain(related.iter().map(|link| (text::link_stem(link), RELATED))) {
            // Nearly everything links to the profile, whose core is recalled anyway.
            if let Some(target) = entities
                .iter()
                .position(|entity| entity.path.stem() == stem && entity.path.as_str().contains('/'))
            {
                gains[target] = gains[target].max(share * hit.score);
            }
        }
    }
    gains
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Question;
    use crate::state::View;

    const FILES: [(&str, &str); 3] = [
        ("ada.md", "# Ada\n\n## Hobbies\n- Rows with [[memories/people/rolf|Rolf]]\n- Keeps bees\n"),
        ("memories/people/rolf.md", "# Rolf\n\n## Work\n- Repairs clocks\n"),
        ("memories/people/ines.md", "# Ines\n\n## Work\n- Teaches physics\n"),
    ];

    /// `expected` is the start of each strong fact, best first.
    #[track_caller]
    fn check(question: &str, expected: &[&str]) {
        let view = View::of_files(FILES);
        let cues = Cues::of(&Question::new(question).conversation, &[&view], NaiveDate::default(), None);
        let ranked = rank(&[Searched { filter: Filter::on(&view, None), meaning: None }], &cues, 0);
        let first_word = |scored: &Scored| match scored.item {
            Item::Fact(_, fact) => fact.text.split(' ').next().unwrap().to_owned(),
            _ => panic!("it is no fact"),
        };
        assert_eq!(ranked.strong.iter().map(first_word).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn a_fact_is_found_by_its_words_its_entity_or_a_link() {
        check("Who keeps bees?", &["Keeps"]);
        check("Tell me about Ines", &["Teaches"]);
        check("Who do I row with?", &["Rows", "Repairs"]);
        check("Is it raining?", &[]);
    }
}
