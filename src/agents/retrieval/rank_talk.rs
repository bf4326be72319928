//! Ranks transcript passages. A score is a weighted sum of signs, each from about 0 to 1, and what the passage is worth anyway.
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
use crate::search::{Corpus, Matches};
use crate::state::Talk;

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
    /// Among the passages of all sessions.
    number: u32,
    worth: f32,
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
                .filter(|it| filter.searches_session(&it.session))
                .map(move |it| (memory, it))
        })
        .unzip();
    let corpus = Corpus::of(talk.iter().map(|it| it.index.part()));
    let by_words = ByWords::find(&corpus, cues);

    let comparers: Vec<_> = memories.iter().map(|memory| memory.meaning.map(Meaning::comparer)).collect();
    let mut candidates = Vec::with_capacity(by_words.own.len());
    for (index, Talk { session, .. }) in talk.iter().enumerate() {
        let (filter, compare) = (memories[owners[index]].filter, &comparers[owners[index]]);
        let near =
            compare.as_ref().map(|compare| nearness::of_passages(session, compare)).unwrap_or_default();
        let all = candidates_of(talk[index], index, &by_words, &near, cues);
        if filter.shows_any_day() && cues.in_prompt.is_empty() {
            candidates.extend(all);
            continue;
        }
        let mut follows_the_question = false;
        let mut is_shown = |at: usize| {
            let passage = &session.passages()[at];
            if passage.role != Role::Assistant {
                follows_the_question = Some(passage.turn_hash) == cues.being_answered;
            }
            !follows_the_question
                && filter.shows_passage(session, at)
                && !cues.in_prompt.contains(&passage.turn_hash)
        };
        candidates.extend(all.enumerate().filter(|(at, _)| is_shown(*at)).map(|(_, it)| it));
    }
    cut_off(&mut candidates, cues.need, by_words.best_coverage);

    let scores = candidates.iter().map(|it| (it.relevance(cues.need) + it.worth, it.number));
    let scored = |(score, number): (f32, u32)| {
        let (session, passage) = corpus.locate(number as usize);
        Scored {
            item: Item::Passage(&talk[session].session, passage),
            score: 1.0 / (1.0 + ((MIDDLE - score) / SPREAD).exp()),
            memory: owners[session],
        }
    };
    best(scores, most).into_iter().map(scored).collect()
}

/// How well the question's words match, each relative to the best of its kind.
struct ByWords<'a> {
    corpus: &'a Corpus<'a>,
    /// By passage.
    own: Vec<f32>,
    windows: Vec<f32>,
    /// By session.
    whole: Vec<f32>,
    /// How much of the question's words the best passage has.
    best_coverage: f32,
}

impl<'a> ByWords<'a> {
    fn find(corpus: &'a Corpus<'a>, cues: &Cues) -> Self {
        let mut query = cues.query.clone();
        query.scale(SPEAKER_AS_KEYWORD, |word| cues.is_speakers_name(&text::fold(word)));
        let matches = Matches::find(&query, corpus);
        let own = matches.by_passage();
        let best_coverage = highest(&own) / matches.full_score();
        let [own, windows, whole] =
            [own, matches.by_window(WINDOW_REACH), matches.by_part()].map(|mut scores| {
                let best = highest(&scores).max(f32::MIN_POSITIVE);
                scores.iter_mut().for_each(|score| *score /= best);
                scores
            });
        Self { corpus, own, windows, whole, best_coverage }
    }
}

/// One for each passage of the session at this `index`, or none at all. `near` is empty if meaning is not used.
fn candidates_of(
    Talk { session, standings, .. }: &Talk,
    index: usize,
    by_words: &ByWords,
    near: &[Option<Nearness>],
    cues: &Cues,
) -> impl Iterator<Item = Candidate> {
    let numbers = by_words.corpus.passages(index);
    let (own, windows) = (&by_words.own[numbers.clone()], &by_words.windows[numbers.clone()]);
    let names_a_speaker = !cues.people.is_empty() && session.people.iter().any(|it| cues.people.contains(it));
    let best = highest(own);
    let may_bear = best > 0.0 || !near.is_empty() || cues.period.is_some() || names_a_speaker;
    let shared = BEST_IN_SESSION * best + SESSION * by_words.whole[index];
    let fit = move |at: usize| {
        let Some(period) = &cues.period else { return 0.0 };
        let speaks_of_it = session.days_mentioned()[at].iter().any(|mention| mention.falls_in(period.days));
        cues.fit(passage_day(session, at)).max(f32::from(speaks_of_it))
    };
    let question_before = move |at: usize| own[at.saturating_sub(1)] * standings[at].answers;
    let is_named = move |at: usize| {
        session.passages()[at].person.is_some_and(|it| cues.people.contains(&session.people[it]))
    };
    (0..if may_bear { own.len() } else { 0 }).map(move |at| Candidate {
        number: (numbers.start + at) as u32,
        worth: standings[at].worth,
        by_words: shared + WINDOW * windows[at] + QUESTION_BEFORE * question_before(at) + OWN * own[at],
        has_words: windows[at] > 0.0,
        coverage: by_words.best_coverage * own[at],
        nearness: near.get(at).copied().flatten(),
        is_by_named_speaker: names_a_speaker && is_named(at),
        fit: fit(at),
    })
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
    if need == Need::Record && top.is_some() {
        let best = candidates.iter().map(|candidate| candidate.relevance(need)).fold(0.0, f32::max);
        candidates.retain(|candidate| {
            candidate.nearness.is_none() || candidate.relevance(need) >= OF_BEST_RELEVANCE * best
        });
    }
}

/// Of scores with their passages' numbers. Of equals, the later comes first.
fn best(scores: impl Iterator<Item = (f32, u32)>, most: usize) -> Vec<(f32, u32)> {
    let order = |a: &(f32, u32), b: &(f32, u32)| b.0.total_cmp(&a.0).then(b.1.cmp(&a.1));
    let (mut kept, mut least) = (Vec::new(), f32::NEG_INFINITY);
    for scored in scores {
        if scored.0 >= least {
            kept.push(scored);
        }
        // Thinned out as it fills, so that most scores are only compared with the least.
        if kept.len() > most.saturating_mul(2) {
            least = kept.select_nth_unstable_by(most, order).1.0;
            kept.truncate(most);
        }
    }
    kept.sort_unstable_by(order);
    kept.truncate(most);
    kept
}

fn highest(scores: &[f32]) -> f32 {
    scores.iter().copied().fold(0.0, f32::max)
}
