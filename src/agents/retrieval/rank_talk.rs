//! Ranks transcript passages. A score is a weighted sum of signs, each from about 0 to 1, less the passage's cost.
//!
//! `docs/retrieval.md` says how the weights were chosen.

use super::cues::Cues;
use super::filter::Searched;
use super::intent::Intent;
use super::nearness::{self, Nearness};
use super::need::Need;
use super::pack::{Item, Scored};
use super::pieces::passage_day;
use crate::agents::meaning::Meaning;
use crate::base::text;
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
/// The part of those weights that is left where meaning counts too: if the question asks for a record, and if not.
const WORDS_FOR_A_RECORD: f32 = 0.5;
const WORDS_OTHERWISE: f32 = 0.2;

// What else the question names.
const SPEAKER: f32 = 2.8;
const PERIOD: f32 = 3.0;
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

// The cut-off.
/// A general question gets no talk, unless a passage is this similar to it, or has this much of its words.
const GENERAL_SIMILARITY: f32 = 0.33;
const GENERAL_COVERAGE: f32 = 0.8;
/// Where meaning cannot judge a passage, it needs this much of such a question's words.
const UNJUDGED_COVERAGE: f32 = 0.5;
/// A passage with no word of the question must have this part of the best similarity. Advice may rest on something far off.
const OF_BEST_SIMILARITY: f32 = 0.25;
const OF_BEST_SIMILARITY_FOR_ADVICE: f32 = 0.12;
const LEAST_SIMILARITY: f32 = 0.05;
/// Where a record is asked for, a passage must have this part of the best relevance.
const OF_BEST_RELEVANCE: f32 = 0.3;

/// The sum that is shown as a score of one half, and how much more makes it about three quarters.
const MIDDLE: f32 = 3.0;
const SPREAD: f32 = 4.0;

/// What speaks for one passage.
struct Candidate {
    session: usize,
    passage: usize,
    /// The weighted signs of the question's words.
    by_words: f32,
    /// A word of the question stands in it, or in a turn near it.
    has_words: bool,
    /// How much of the question's words it has itself.
    coverage: f32,
    nearness: Option<Nearness>,
    is_by_named_speaker: bool,
    /// About 1 if it was said at the time asked about, or speaks of that time.
    fit: f32,
}

impl Candidate {
    /// The part of its score that depends on the question.
    fn relevance(&self, need: Need) -> f32 {
        let words = if need == Need::Record { WORDS_FOR_A_RECORD } else { WORDS_OTHERWISE };
        let matching = self.nearness.map_or(self.by_words, |nearness| words * self.by_words + nearness.gain);
        matching + PERIOD * self.fit + SPEAKER * f32::from(self.is_by_named_speaker)
    }
}

/// At most `most` passages that bear on the question, best first.
pub fn rank<'a>(memories: &[Searched<'a>], cues: &Cues, most: usize) -> Vec<Scored<'a>> {
    if matches!(cues.intent, Intent::Pleasantry | Intent::Overdue) {
        return Vec::new();
    }
    let (owners, talk): (Vec<usize>, Vec<&Talk>) = (memories.iter().enumerate())
        .flat_map(|(memory, Searched { filter, .. })| {
            filter
                .view
                .talk()
                .iter()
                .filter(|(session, _)| filter.searches_session(session))
                .map(move |it| (memory, it))
        })
        .unzip();
    let segments: Vec<&Segment> = talk.iter().map(|(session, _)| session.segment()).collect();
    let mut query = cues.query.clone();
    query.scale(SPEAKER_AS_KEYWORD, |word| cues.is_speakers_name(&text::fold(word)));
    let matches = Matches::find(&query, &segments);
    let own = matches.by_passage();
    let best_coverage = own.iter().map(|hit| hit.score).fold(0.0, f32::max) / matches.full_score();
    let hits = [own, matches.by_window(WINDOW_REACH), matches.by_segment()].map(relative);

    let comparers: Vec<_> = memories.iter().map(|memory| memory.meaning.map(Meaning::comparer)).collect();
    let mut candidates = Vec::new();
    for (index, (session, _)) in talk.iter().enumerate() {
        let (filter, compare) = (memories[owners[index]].filter, &comparers[owners[index]]);
        let near =
            compare.as_ref().map(|compare| nearness::of_passages(session, compare)).unwrap_or_default();
        let hits = hits.each_ref().map(|hits| in_segment(hits, index));
        let all = candidates_of(index, session, hits, best_coverage, &near, cues);
        let is_in_prompt =
            |at: usize| cues.in_prompt.contains(session.turns[session.passages()[at].turn].text.trim());
        candidates.extend(
            all.into_iter()
                .filter(|it| filter.shows_passage(session, it.passage) && !is_in_prompt(it.passage)),
        );
    }
    cut_off(&mut candidates, cues.need, best_coverage);

    let score = |candidate: Candidate| {
        let (session, distinctiveness) = talk[candidate.session];
        let score = candidate.relevance(cues.need)
            + worth(session, candidate.passage, &distinctiveness[candidate.passage]);
        Hit { segment: candidate.session, passage: candidate.passage, score }
    };
    let scored = |hit: Hit| Scored {
        item: Item::Passage(&talk[hit.segment].0, hit.passage),
        score: 1.0 / (1.0 + ((MIDDLE - hit.score) / SPREAD).exp()),
        memory: owners[hit.segment],
    };
    best(candidates.into_iter().map(score).collect(), most).into_iter().map(scored).collect()
}

/// `hits` are those of the session by passage, by window and as a whole. `near` is empty if meaning is not used.
fn candidates_of(
    index: usize,
    session: &IndexedSession,
    [own, windows, whole]: [&[Hit]; 3],
    best_coverage: f32,
    near: &[Option<Nearness>],
    cues: &Cues,
) -> Vec<Candidate> {
    let named: Vec<bool> = session.people.iter().map(|name| cues.people.contains(name)).collect();
    if own.is_empty() && near.is_empty() && cues.period.is_none() && !named.contains(&true) {
        return Vec::new();
    }
    let best = own.iter().map(|hit| hit.score).fold(0.0, f32::max);
    let shared = BEST_IN_SESSION * best + SESSION * whole.first().map_or(0.0, |hit| hit.score);
    let fit = |at: usize| {
        let Some(period) = &cues.period else { return 0.0 };
        let speaks_of_it = session.days_mentioned()[at].iter().any(|mention| mention.falls_in(period.days));
        cues.fit(passage_day(session, at)).max(f32::from(speaks_of_it))
    };
    let passages = session.passages();
    let mut candidates: Vec<Candidate> = (0..passages.len())
        .map(|at| Candidate {
            session: index,
            passage: at,
            by_words: shared,
            has_words: false,
            coverage: 0.0,
            nearness: near.get(at).copied().flatten(),
            is_by_named_speaker: passages[at].person.is_some_and(|person| named[person]),
            fit: fit(at),
        })
        .collect();
    for hit in windows {
        candidates[hit.passage].by_words += WINDOW * hit.score;
        candidates[hit.passage].has_words = true;
    }
    for hit in own {
        candidates[hit.passage].by_words += OWN * hit.score;
        candidates[hit.passage].coverage = best_coverage * hit.score;
        if let Some(answer) = candidates.get_mut(hit.passage + 1) {
            answer.by_words += QUESTION_BEFORE * hit.score * passages[hit.passage].features.asks;
        }
    }
    candidates
}

/// Drops what does not bear on the question.
fn cut_off(candidates: &mut Vec<Candidate>, need: Need, best_coverage: f32) {
    let similarities = candidates.iter().filter_map(|candidate| Some(candidate.nearness?.similarity));
    let top = similarities.reduce(f32::max);
    let is_far = top.is_some_and(|top| top < GENERAL_SIMILARITY);
    let is_off_topic = need == Need::General && is_far && best_coverage < GENERAL_COVERAGE;
    let part = if need == Need::Advice { OF_BEST_SIMILARITY_FOR_ADVICE } else { OF_BEST_SIMILARITY };
    let least = LEAST_SIMILARITY.max(part * top.unwrap_or_default());
    candidates.retain(|candidate| match candidate.nearness {
        _ if candidate.fit > 0.0 || candidate.is_by_named_speaker => true,
        Some(_) if is_off_topic => false,
        Some(nearness) => candidate.has_words || nearness.similarity >= least,
        None if is_off_topic => candidate.coverage >= UNJUDGED_COVERAGE,
        // With no meaning to go by, the rest of a matching session may hold the answer.
        None => candidate.by_words > 0.0,
    });
    if need == Need::Record {
        let best = candidates.iter().map(|candidate| candidate.relevance(need)).fold(0.0, f32::max);
        candidates.retain(|candidate| {
            candidate.nearness.is_none() || candidate.relevance(need) >= OF_BEST_RELEVANCE * best
        });
    }
}

/// Of equals, the later comes first.
fn best(mut hits: Vec<Hit>, most: usize) -> Vec<Hit> {
    let order = |a: &Hit, b: &Hit| {
        b.score.total_cmp(&a.score).then((b.segment, b.passage).cmp(&(a.segment, a.passage)))
    };
    if hits.len() > most {
        hits.select_nth_unstable_by(most, order);
        hits.truncate(most);
    }
    hits.sort_unstable_by(order);
    hits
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
