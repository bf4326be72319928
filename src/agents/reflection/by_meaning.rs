//! What only a model can judge in the live memory: facts that are near in meaning, and plans whose day has passed.

use std::collections::{HashMap, HashSet};

use super::drift::{Certainty, Comparison, Finding};
use super::language::PASSED;
use super::live::fact;
use crate::agents::meaning::Embeddings;
use crate::document::ledger::{DriftType, Fact};
use crate::search::{Days, Mention};
use crate::state::{IndexedEntity, View};

/// Each is compared with every other, so only so many of the newest are.
const MAX_FACTS: usize = 2000;
const PAIRS_OF_A_FACT: usize = 2;
/// The least similarity of two facts in one file, or of which one names the other's entity.
const NEAR: f32 = 0.3;
/// The same for any other fact beside one of the profile's.
const NEAR_ACROSS_FILES: f32 = 0.45;

/// The places of the newest entries, which are the ones to embed.
pub fn newest(comparison: &Comparison) -> Vec<usize> {
    let mut places: Vec<usize> = (0..comparison.entries.len()).collect();
    places.sort_by_cached_key(|at| std::cmp::Reverse((comparison.entries[*at].time(), *at)));
    places.truncate(MAX_FACTS);
    places
}

/// Adds the nearest pairs to those that the rules left unclear. `places` are newest first, as are their `embeddings`.
pub fn add_pairs(view: &View, comparison: &mut Comparison, places: &[usize], embeddings: &Embeddings) {
    let facts: Vec<_> = places.iter().map(|at| fact(view, &comparison.entries[*at])).collect();
    let least = |later: (&IndexedEntity, &Fact), earlier: (&IndexedEntity, &Fact)| {
        let has_profile = [later.0, earlier.0].iter().any(|entity| entity.path == view.profile_path);
        match view.may_be_about_the_same(later, earlier) {
            true => Some(NEAR),
            false => (has_profile && later.1.key != earlier.1.key).then_some(NEAR_ACROSS_FILES),
        }
    };
    let mut pairs = Vec::new();
    for (later, ours) in facts.iter().enumerate().filter_map(|(at, fact)| Some((at, (*fact)?))) {
        let near = (later + 1..places.len()).filter_map(|earlier| {
            let similarity = embeddings.similarity(later, earlier).filter(|it| *it >= NEAR)?;
            Some((similarity, earlier))
        });
        let mut near: Vec<(f32, usize)> = near.collect();
        near.sort_by(|a, b| b.0.total_cmp(&a.0));
        let fitting = near.into_iter().filter(|(similarity, earlier)| {
            facts[*earlier].and_then(|theirs| least(ours, theirs)).is_some_and(|least| *similarity >= least)
        });
        pairs.extend(
            fitting.take(PAIRS_OF_A_FACT).map(|(near, earlier)| (near, (places[later], places[earlier]))),
        );
    }
    pairs.sort_by(|a, b| b.0.total_cmp(&a.0));
    let found = comparison.findings.iter().filter_map(|(at, finding)| Some((*at, finding.other?)));
    let known: HashSet<(usize, usize)> = comparison.unclear.iter().copied().chain(found).collect();
    let is_new = |(later, earlier): &(usize, usize)| {
        !known.contains(&(*later, *earlier)) && !known.contains(&(*earlier, *later))
    };
    comparison.unclear.extend(pairs.into_iter().map(|(_, pair)| pair).filter(is_new));
}

/// Flags each fact that spoke of a day ahead which is now over, in whatever words.
pub fn add_passed_plans(view: &View, comparison: &mut Comparison) {
    let mut passed = HashMap::new();
    for (at, entry) in
        comparison.entries.iter().enumerate().filter(|(at, _)| !comparison.findings.contains_key(at))
    {
        let Some((entity, fact)) = fact(view, entry) else { continue };
        let mentions =
            entity.ledger.position(&fact.id).map_or(&[][..], |place| &entity.days_mentioned()[place]);
        let spans = mentions.iter().filter_map(|mention| {
            if let Mention::Days(days) | Mention::Throughout(days) = mention { Some(*days) } else { None }
        });
        let said = entry.time().map(|time| time.date_naive());
        if let Some(Days { last, .. }) = spans.max_by_key(|days| days.last)
            && said.is_some_and(|said| said < last)
            && last < comparison.today
        {
            let reason = format!("{PASSED} {last}");
            passed.insert(
                at,
                Finding { kind: DriftType::Staleness, reason, other: None, certainty: Certainty::Likely },
            );
        }
    }
    comparison.findings.extend(passed);
}
