//! Ranks transcript passages. A score is a weighted sum of signs, each from about 0 to 1, less the passage's cost.
//!
//! `docs/retrieval.md` says how the weights were chosen.

use super::cues::Cues;
use super::filter::Filter;
use super::pack::{Item, Scored};
use super::pieces::passage_day;
use crate::document::turn::Role;
use crate::search::{Distinctiveness, Hit, Matches, Segment, relative};
use crate::state::{IndexedSession, Talk};

// How well the words match, each relative to the best of its kind.
const OWN: f32 = 4.0;
const QUESTION_BEFORE: f32 = 0.7;
const WINDOW: f32 = 4.5;
const BEST_IN_SESSION: f32 = 1.4;
const SESSION: f32 = 1.9;
const WINDOW_REACH: usize = 2;

// What else the question names.
const SPEAKER: f32 = 2.8;
const PERIOD: f32 = 2.4;
/// A speaker's name stands mostly in the other's greetings, so as a keyword it counts for little.
const SPEAKER_AS_KEYWORD: f32 = 0.1;

// What makes any passage worth recalling.
const NOT_A_PERSON: f32 = -3.0;
const NEW_WORDS: f32 = 0.4;
const RARITY: f32 = 0.35;
const SPECIFIC: f32 = 0.6;
const ABOUT_SELF: f32 = 0.3;
const ABOUT_LISTENER: f32 = -0.6;
const ENDS_ASKING: f32 = -1.1;
const ANSWERS: f32 = 0.4;
const LATE_IN_SESSION: f32 = -0.5;
const COST: f32 = -1.6;

/// At most `most` passages, best first. A session in which nothing matches gives none.
pub fn rank<'a>(filter: Filter<'a>, cues: &Cues, most: usize) -> Vec<Scored<'a>> {
    let talk: Vec<&Talk> =
        filter.view.talk().iter().filter(|(session, _)| filter.searches_session(session)).collect();
    let segments: Vec<&Segment> = talk.iter().map(|(session, _)| session.segment()).collect();
    let mut query = cues.query.clone();
    query.scale(SPEAKER_AS_KEYWORD, |word| {
        let word = crate::base::text::fold(word);
        cues.people.iter().any(|name| name.split(' ').any(|part| part == word))
    });
    let matches = Matches::find(&query, &segments);
    let [own, windows, wholes] =
        [matches.by_passage(), matches.by_window(WINDOW_REACH), matches.by_segment()].map(relative);

    let mut scored = Vec::new();
    for (index, (session, distinctiveness)) in talk.iter().enumerate() {
        let [own, windows, whole] = [&own, &windows, &wholes].map(|hits| in_segment(hits, index));
        let passages = session.passages();
        let fit = |at: usize| cues.period.map_or(0.0, |period| period.fit(passage_day(session, at)));
        let is_in_period = cues.period.is_some() && (0..passages.len()).any(|at| fit(at) > 0.0);
        let named: Vec<bool> = session.people.iter().map(|name| cues.people.contains(name)).collect();
        if own.is_empty() && !is_in_period && !named.contains(&true) {
            continue;
        }
        let best = own.iter().map(|hit| hit.score).fold(0.0, f32::max);
        let shared = BEST_IN_SESSION * best + SESSION * whole.first().map_or(0.0, |hit| hit.score);
        let mut scores: Vec<f32> = passages
            .iter()
            .zip(distinctiveness)
            .enumerate()
            .map(|(at, (passage, distinctiveness))| {
                shared
                    + PERIOD * fit(at)
                    + SPEAKER * f32::from(passage.person.is_some_and(|person| named[person]))
                    + worth(session, at, distinctiveness)
            })
            .collect();
        windows.iter().for_each(|hit| scores[hit.passage] += WINDOW * hit.score);
        for hit in own {
            scores[hit.passage] += OWN * hit.score;
            if let Some(answer) = scores.get_mut(hit.passage + 1) {
                *answer += QUESTION_BEFORE * hit.score * passages[hit.passage].features.asks;
            }
        }
        let hits =
            scores.into_iter().enumerate().map(|(passage, score)| Hit { segment: index, passage, score });
        scored.extend(hits.filter(|hit| filter.shows_passage(session, hit.passage)));
    }
    // Of equals, the later comes first.
    let order = |a: &Hit, b: &Hit| {
        b.score.total_cmp(&a.score).then((b.segment, b.passage).cmp(&(a.segment, a.passage)))
    };
    if scored.len() > most {
        scored.select_nth_unstable_by(most, order);
        scored.truncate(most);
    }
    scored.sort_unstable_by(order);
    scored
        .into_iter()
        .map(|hit| Scored { item: Item::Passage(&talk[hit.segment].0, hit.passage), score: hit.score })
        .collect()
}

fn worth(session: &IndexedSession, at: usize, distinctiveness: &Distinctiveness) -> f32 {
    let passages = session.passages();
    let passage = &passages[at];
    let features = passages[at].features;
    NOT_A_PERSON * f32::from(session.turns[passage.turn].role != Role::User)
        + NEW_WORDS * distinctiveness.new_words.ln_1p()
        + RARITY * distinctiveness.rarity
        + SPECIFIC * features.specific
        + ABOUT_SELF * features.about_self
        + ABOUT_LISTENER * features.about_listener
        + ENDS_ASKING * features.ends_asking
        + ANSWERS * at.checked_sub(1).map_or(0.0, |before| passages[before].features.asks)
        + LATE_IN_SESSION * (passage.turn.min(40) as f32).ln_1p()
        + COST * (passage.cost as f32 + 20.0).ln()
}

fn in_segment(hits: &[Hit], segment: usize) -> &[Hit] {
    &hits[hits.partition_point(|hit| hit.segment < segment)
        ..hits.partition_point(|hit| hit.segment <= segment)]
}
