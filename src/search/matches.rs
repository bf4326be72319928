//! Where a query's words occur, and BM25 over that at three grains: passages, runs of passages, and whole segments.

use super::{Hit, Query, Segment};

const K1: f32 = 1.2;
const B: f32 = 0.75;

pub struct Matches<'a> {
    segments: &'a [&'a Segment],
    /// In order.
    occurrences: Vec<Occurrence>,
    /// By key.
    weights: Vec<f32>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Occurrence {
    segment: usize,
    key: usize,
    passage: usize,
    count: u32,
}

impl<'a> Matches<'a> {
    pub fn find(query: &Query, segments: &'a [&'a Segment]) -> Self {
        let mut languages: Vec<_> = segments.iter().flat_map(|segment| &segment.languages).copied().collect();
        languages.sort_unstable();
        languages.dedup();
        let (wanted, weights) = query.terms(&languages);
        let mut occurrences = Vec::new();
        for (segment, index) in segments.iter().zip(0..) {
            let from = occurrences.len();
            segment.postings(&wanted, |posting, key| {
                occurrences.push(Occurrence {
                    segment: index,
                    key,
                    passage: posting.passage as usize,
                    count: posting.count.into(),
                });
            });
            occurrences[from..].sort_unstable();
        }
        occurrences.dedup_by_key(|found| (found.segment, found.key, found.passage));
        Self { segments, occurrences, weights }
    }

    pub fn by_passage(&self) -> Vec<Hit> {
        let mean = self.total_length() / self.passages();
        self.score(&self.occurrences, self.passages(), |segment, passage| {
            segment.lengths[passage] as f32 / mean
        })
    }

    /// Scores each passage together with this many on either side, so that a question's words may be spread over turns.
    pub fn by_window(&self, reach: usize) -> Vec<Hit> {
        let mut windows = Vec::new();
        for run in self.runs() {
            let (mut next, end) = (0, self.segments[run[0].segment].lengths.len());
            for (at, found) in run.iter().enumerate() {
                for passage in
                    found.passage.saturating_sub(reach).max(next)..end.min(found.passage + reach + 1)
                {
                    let near = run[at..].iter().take_while(|near| near.passage <= passage + reach);
                    windows.push(Occurrence { passage, count: near.map(|near| near.count).sum(), ..*found });
                    next = passage + 1;
                }
            }
        }
        self.score(&windows, self.passages(), |_, _| 1.0)
    }

    /// One hit for each segment, at its passage 0.
    pub fn by_segment(&self) -> Vec<Hit> {
        let whole = |run: &[Occurrence]| Occurrence {
            passage: 0,
            count: run.iter().map(|found| found.count).sum(),
            ..run[0]
        };
        let (wholes, count): (Vec<_>, _) = (self.runs().map(whole).collect(), self.segments.len() as f32);
        let mean = self.total_length() / count;
        self.score(&wholes, count, |segment, _| segment.total_length as f32 / mean)
    }

    /// What a passage of the mean length would score if it had each word of the query once.
    pub fn full_score(&self) -> f32 {
        self.key_weights(&self.occurrences, self.passages()).iter().sum::<f32>().max(f32::MIN_POSITIVE)
    }

    /// The occurrences of one key in one segment.
    fn runs(&self) -> impl Iterator<Item = &[Occurrence]> {
        self.occurrences.chunk_by(|a, b| (a.segment, a.key) == (b.segment, b.key))
    }

    fn passages(&self) -> f32 {
        self.segments.iter().map(|segment| segment.lengths.len()).sum::<usize>() as f32
    }

    fn total_length(&self) -> f32 {
        self.segments.iter().map(|segment| segment.total_length).sum::<usize>() as f32
    }

    fn key_weights(&self, occurrences: &[Occurrence], documents: f32) -> Vec<f32> {
        let mut holding = vec![0.0; self.weights.len()];
        occurrences.iter().for_each(|found| holding[found.key] += 1.0);
        self.weights
            .iter()
            .zip(holding)
            .map(|(weight, holding)| weight * rarity(holding, documents))
            .collect()
    }

    /// `length` is relative to the mean.
    fn score(
        &self,
        occurrences: &[Occurrence],
        documents: f32,
        length: impl Fn(&Segment, usize) -> f32,
    ) -> Vec<Hit> {
        let weights = self.key_weights(occurrences, documents);
        let mut hits = Vec::new();
        for found in occurrences.chunk_by(|a, b| a.segment == b.segment) {
            let (index, segment) = (found[0].segment, self.segments[found[0].segment]);
            let mut scores = vec![0.0; segment.lengths.len()];
            for Occurrence { key, passage, count, .. } in found {
                let count = *count as f32;
                scores[*passage] += weights[*key] * count * (K1 + 1.0)
                    / (count + K1 * (1.0 - B + B * length(segment, *passage)));
            }
            let scored = scores.into_iter().enumerate().filter(|(_, score)| *score > 0.0);
            hits.extend(scored.map(|(passage, score)| Hit { segment: index, passage, score }));
        }
        hits
    }
}

/// Inverse document frequency.
pub(super) fn rarity(holding: f32, all: f32) -> f32 {
    (1.0 + (all - holding + 0.5) / (holding + 0.5)).ln()
}
