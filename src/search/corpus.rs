//! Parts of segments, read as one run of numbered passages.
//!
//! No result depends on which parts share a segment, so joining segments changes no answer.

use std::collections::HashMap;
use std::ops::Range;

use foldhash::fast::RandomState;

use super::analysis::{Languages, Term};
use super::matches::rarity;
use super::segment::{Extent, Part, Posting, Segment};

/// The number of a passage that is in none of the parts.
const LEFT_OUT: u32 = u32::MAX;

#[derive(Default)]
pub struct Corpus<'a> {
    /// Each segment once, with where its passages start in `numbers`.
    segments: Vec<(&'a Segment, usize)>,
    numbers: Vec<u32>,
    /// Where each part lies among the numbered passages.
    pub(super) extents: Vec<Extent>,
    /// The part of each passage.
    pub(super) owners: Vec<u32>,
    pub(super) lengths: Vec<u32>,
    pub(super) languages: Languages,
}

/// How much a passage tells, whatever is asked.
#[derive(Clone, Copy, Debug, Default)]
pub struct Distinctiveness {
    /// How many of its words no earlier passage has.
    pub new_words: f32,
    /// The mean inverse document frequency of its words.
    pub rarity: f32,
}

/// The stems of some passages.
#[derive(Default)]
pub struct Vocabulary {
    /// How many passages hold each, and the first that does.
    stems: HashMap<Term, (u32, u32), RandomState>,
    passages: usize,
}

impl<'a> Corpus<'a> {
    pub fn of(parts: impl IntoIterator<Item = Part<'a>>) -> Self {
        let mut corpus = Self::default();
        let mut starts: HashMap<*const Segment, usize, RandomState> = HashMap::default();
        for (part, (segment, extent)) in (0..).zip(parts) {
            let start = *starts.entry(segment).or_insert_with(|| corpus.add_segment(segment));
            let first = corpus.lengths.len();
            let numbers = corpus.numbers[start..][extent.passages()].iter_mut();
            numbers.zip(first as u32..).for_each(|(place, number)| *place = number);
            corpus.lengths.extend_from_slice(&segment.lengths[extent.passages()]);
            corpus.owners.resize(corpus.lengths.len(), part);
            corpus.extents.push(Extent { first, ..extent });
            corpus.languages = corpus.languages.and(extent.languages);
        }
        corpus
    }

    fn add_segment(&mut self, segment: &'a Segment) -> usize {
        let start = self.numbers.len();
        self.segments.push((segment, start));
        self.numbers.resize(start + segment.lengths.len(), LEFT_OUT);
        start
    }

    /// The numbers of a part's passages.
    pub fn passages(&self, part: usize) -> Range<usize> {
        self.extents[part].passages()
    }

    /// The part that has a passage, and the passage's place in it.
    pub fn locate(&self, passage: usize) -> (usize, usize) {
        let part = self.owners[passage] as usize;
        (part, passage - self.extents[part].first)
    }

    /// Each posting of the wanted terms, which are sorted, with the term's key.
    pub(super) fn find(&self, wanted: &[(Term, usize)], mut found: impl FnMut(Posting, usize)) {
        for (segment, start) in &self.segments {
            segment.find(wanted, |posting, key| {
                self.numbered(*start, posting).into_iter().for_each(|posting| found(posting, key));
            });
        }
    }

    /// One segment with just these parts, and where each lies in it.
    pub fn joined(self) -> (Segment, Vec<Extent>) {
        let mut all = Vec::new();
        for (term, is_stem, postings) in self.terms() {
            all.extend(postings.map(|posting| (term, is_stem, posting)));
        }
        (Segment::of(all, self.lengths, self.languages), self.extents)
    }

    pub fn vocabulary(&self) -> Vocabulary {
        let mut vocabulary = Vocabulary { passages: self.lengths.len(), ..Vocabulary::default() };
        for (term, _, postings) in self.terms().filter(|(_, is_stem, _)| *is_stem) {
            let add = |(count, first): (u32, u32), it: Posting| (count + 1, first.min(it.passage));
            if let (count @ 1.., first) = postings.fold((0, LEFT_OUT), add) {
                let known = vocabulary.stems.entry(term).or_insert((0, first));
                *known = (known.0 + count, known.1.min(first));
            }
        }
        vocabulary
    }

    /// For each passage. The parts are in the order of time, with their `own` vocabulary, and follow the `earlier` one.
    pub fn distinctiveness(&self, own: &Vocabulary, earlier: &Vocabulary) -> Vec<Distinctiveness> {
        let mut all = vec![Distinctiveness::default(); self.lengths.len()];
        for (_, (_, first)) in own.stems.iter().filter(|(term, _)| !earlier.stems.contains_key(term)) {
            all[*first as usize].new_words += 1.0;
        }
        let total = (own.passages + earlier.passages) as f32;
        for (term, _, postings) in self.terms().filter(|(_, is_stem, _)| *is_stem) {
            let Some((holding, _)) = own.stems.get(&term) else { continue };
            let before = earlier.stems.get(&term).map_or(0, |(count, _)| *count);
            let rarity = rarity((holding + before) as f32, total);
            postings.for_each(|posting| all[posting.passage as usize].rarity += rarity);
        }
        all.iter_mut().zip(&self.lengths).for_each(|(it, length)| it.rarity /= (*length).max(1) as f32);
        all
    }

    /// Segment by segment, so a term may come several times.
    fn terms(&self) -> impl Iterator<Item = (Term, bool, impl Iterator<Item = Posting>)> {
        self.segments.iter().flat_map(move |(segment, start)| {
            segment.terms().map(move |(term, is_stem, postings)| {
                (term, is_stem, postings.filter_map(move |posting| self.numbered(*start, posting)))
            })
        })
    }

    fn numbered(&self, start: usize, posting: Posting) -> Option<Posting> {
        let passage = self.numbers[start + posting.passage as usize];
        (passage != LEFT_OUT).then_some(Posting { passage, ..posting })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::search::{Matches, Query};

    const WORDS: [&str; 12] = [
        "the", "kayak", "kayaks", "orange", "bees", "und", "die", "Häuser", "haus", "painter", "paints",
        "陶艺",
    ];

    /// All that ranking reads.
    fn scores(parts: Vec<Part>, query: &Query) -> String {
        let corpus = Corpus::of(parts);
        let matches = Matches::find(query, &corpus);
        let distinctiveness = corpus.distinctiveness(&corpus.vocabulary(), &Vocabulary::default());
        let by_words = [matches.by_passage(), matches.by_window(2), matches.by_part()];
        format!("{by_words:?} {} {distinctiveness:?}", matches.full_score())
    }

    #[test]
    fn joining_segments_changes_no_score_of_any_choice_of_parts() {
        let mut rng = fastrand::Rng::with_seed(23);
        let text = |rng: &mut fastrand::Rng| {
            Vec::from_iter((0..rng.usize(0..8)).map(|_| WORDS[rng.usize(..WORDS.len())])).join(" ")
        };
        for _ in 0..200 {
            let mut segment =
                |_| Segment::build(Vec::from_iter((0..rng.usize(0..6)).map(|_| vec![text(&mut rng)])));
            let apart: Vec<Segment> = (0..6).map(&mut segment).collect();
            let (joined, extents) = Corpus::of(apart[..4].iter().map(Segment::whole)).joined();
            let mut chosen: Vec<usize> = (0..apart.len()).collect();
            rng.shuffle(&mut chosen);
            chosen.truncate(rng.usize(..=apart.len()));
            let moved = |at: &usize| extents.get(*at).map_or(apart[*at].whole(), |extent| (&joined, *extent));
            let query = Query::of(&text(&mut rng));
            assert_eq!(
                scores(chosen.iter().map(moved).collect(), &query),
                scores(chosen.iter().map(|at| apart[*at].whole()).collect(), &query)
            );
        }
    }
}
