//! Ranks facts and session summaries. The best keyword match among them scores 1.

use chrono::NaiveDate;

use super::cues::Cues;
use super::filter::Filter;
use super::pack::{Item, Scored};
use crate::base::text;
use crate::document::ledger::FactStatus;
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

/// Each list is best first.
pub struct Ranked<'a> {
    pub strong: Vec<Scored<'a>>,
    pub weak: Vec<Scored<'a>>,
    pub summaries: Vec<Scored<'a>>,
    /// The profile's core, whatever the question: what is marked to be always loaded, and the rest.
    pub always_loaded: Vec<Scored<'a>>,
    pub core: Vec<Scored<'a>>,
}

pub fn rank<'a>(filter: Filter<'a>, cues: &Cues) -> Ranked<'a> {
    let Filter { view, as_of } = filter;
    let entities: Vec<&IndexedEntity> = view.profile().into_iter().chain(view.others()).collect();
    let months: Vec<_> = view.timeline.iter().collect();
    let segments: Vec<&Segment> = entities
        .iter()
        .map(|entity| entity.segment())
        .chain(months.iter().map(|(_, month)| month.segment()))
        .collect();
    let mut hits = search(&cues.query, &segments);
    let entry = |hit: &Hit| {
        months
            .get(hit.segment.checked_sub(entities.len())?)
            .map(|(path, month)| (*path, &month.entries[hit.passage]))
    };
    hits.retain(|hit| match entry(hit) {
        Some((_, entry)) => filter.shows_summary(entry),
        None => entities[hit.segment].fact_at(hit.passage).is_none_or(|fact| filter.searches_fact(fact)),
    });
    let hits = relative(hits);
    let (in_entities, in_timeline) = hits.split_at(hits.partition_point(|hit| hit.segment < entities.len()));

    let mut strong = score_facts(&entities, in_entities, cues, as_of);
    strong.sort_by(|a, b| b.score.total_cmp(&a.score));
    let weak = strong.split_off(strong.partition_point(|fact| fact.score >= STRONG));
    let summary = |hit: &Hit| {
        entry(hit).map(|(path, entry)| Scored { item: Item::Summary(path, entry), score: hit.score })
    };
    let mut summaries: Vec<Scored> =
        in_timeline.iter().filter(|hit| hit.score >= STRONG).filter_map(summary).collect();
    summaries.sort_by(|a, b| b.score.total_cmp(&a.score));
    let (mut always_loaded, mut core) = (Vec::new(), Vec::new());
    if let Some(profile) = view.profile() {
        for fact in profile.core(as_of) {
            let list = if fact.is_always_loaded() { &mut always_loaded } else { &mut core };
            list.push(Scored { item: Item::Fact(profile, fact), score: 0.0 });
        }
    }
    Ranked { strong, weak, summaries, always_loaded, core }
}

fn score_facts<'a>(
    entities: &[&'a IndexedEntity],
    hits: &[Hit],
    cues: &Cues,
    as_of: Option<NaiveDate>,
) -> Vec<Scored<'a>> {
    let gains = gains(entities, hits, cues);
    // Strength fades from the memory's own last day, so that the result does not depend on the clock.
    let last_day = entities.iter().filter_map(|entity| entity.ledger.activity().1).max().unwrap_or_default();
    let mut scored = Vec::new();
    let mut hits = hits.iter().filter(|hit| hit.passage > 0).peekable();
    for (index, (entity, gain)) in entities.iter().zip(gains).enumerate() {
        if gain == 0.0 && cues.period.is_none() && hits.peek().is_none_or(|hit| hit.segment != index) {
            continue;
        }
        let strength = MEMORY_STRENGTH * entity.memory_strength(last_day) as f32;
        for (passage, fact) in (1..).zip(entity.ledger.facts()) {
            let own = hits
                .next_if(|hit| (hit.segment, hit.passage) == (index, passage))
                .map_or(0.0, |hit| hit.score);
            let period =
                PERIOD * cues.period.zip(fact.since()).map_or(0.0, |(period, said)| period.fit(said));
            let score = own + period + gain * if fact.is_always_loaded() { 1.0 } else { OUTSIDE_CORE };
            // An earlier value has to match by its own words.
            if own > 0.0 || (score > 0.0 && fact.status(as_of) == Some(FactStatus::Current)) {
                scored.push(Scored { item: Item::Fact(entity, fact), score: score + strength });
            }
        }
    }
    scored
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
        let cues = Cues::of(&Question::new(question).conversation, &view);
        let ranked = rank(Filter { view: &view, as_of: None }, &cues);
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
