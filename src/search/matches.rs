//! Where a query's words occur, and BM25 over that at three grains: passages, runs of passages, and whole parts.

use std::ops::Range;

use super::segment::Posting;
use super::{Corpus, Query};

const K1: f32 = 1.2;
const B: f32 = 0.75;

pub struct Matches<'a> {
    corpus: &'a Corpus<'a>,
    /// For each of the query's keys, its weight and the passages that have it.
    keys: Vec<(f32, Vec<Posting>)>,
}

impl<'a> Matches<'a> {
    pub fn find(query: &Query, corpus: &'a Corpus<'a>) -> Self {
        let (wanted, weights) = query.terms(corpus.languages);
        let mut term_counts = vec![0; weights.len()];
        wanted.iter().for_each(|(_, key)| term_counts[*key] += 1);
        let mut keys: Vec<(f32, Vec<Posting>)> = weights.into_iter().map(|it| (it, Vec::new())).collect();
        corpus.find(&wanted, |posting, key| keys[key].1.push(posting));
        // A passage may have several spellings of one word.
        for ((_, postings), _) in keys.iter_mut().zip(term_counts).filter(|(_, terms)| *terms > 1) {
            postings.sort_unstable();
            postings.dedup_by_key(|posting| posting.passage);
        }
        Self { corpus, keys }
    }

    /// The score of each passage.
    pub fn by_passage(&self) -> Vec<f32> {
        let lengths = &self.corpus.lengths;
        let mean = self.total_length() / lengths.len() as f32;
        self.score(lengths.len(), |passage| passage..passage + 1, |passage| lengths[passage] as f32 / mean)
    }

    /// Scores each passage together with this many on either side, so that a question's words may be spread over turns.
    pub fn by_window(&self, reach: usize) -> Vec<f32> {
        let around = |passage: usize| {
            let part = self.corpus.passages(self.corpus.owners[passage] as usize);
            passage.saturating_sub(reach).max(part.start)..part.end.min(passage + reach + 1)
        };
        self.score(self.corpus.lengths.len(), around, |_| 1.0)
    }

    /// The score of each part.
    pub fn by_part(&self) -> Vec<f32> {
        let Corpus { extents, owners, .. } = self.corpus;
        let mean = self.total_length() / extents.len() as f32;
        let owner = |passage: usize| owners[passage] as usize..owners[passage] as usize + 1;
        self.score(extents.len(), owner, |part| extents[part].words as f32 / mean)
    }

    /// What a passage of the mean length would score if it had each word of the query once.
    pub fn full_score(&self) -> f32 {
        let passages = self.corpus.lengths.len() as f32;
        let weights =
            self.keys.iter().map(|(weight, holding)| weight * rarity(holding.len() as f32, passages));
        weights.sum::<f32>().max(f32::MIN_POSITIVE)
    }

    fn total_length(&self) -> f32 {
        self.corpus.extents.iter().map(|extent| extent.words).sum::<usize>() as f32
    }

    /// `holders` gives the documents that a passage belongs to. `length` is a document's, relative to the mean.
    fn score(
        &self,
        documents: usize,
        holders: impl Fn(usize) -> Range<usize>,
        length: impl Fn(usize) -> f32,
    ) -> Vec<f32> {
        let mut scores = vec![0.0; documents];
        let mut counts = vec![0_u32; documents];
        let mut holding = Vec::new();
        for (weight, postings) in &self.keys {
            for posting in postings {
                for document in holders(posting.passage as usize) {
                    if counts[document] == 0 {
                        holding.push(document);
                    }
                    counts[document] += u32::from(posting.count);
                }
            }
            let weight = weight * rarity(holding.len() as f32, documents as f32);
            for document in holding.drain(..) {
                let count = std::mem::take(&mut counts[document]) as f32;
                scores[document] +=
                    weight * count * (K1 + 1.0) / (count + K1 * (1.0 - B + B * length(document)));
            }
        }
        scores
    }
}

/// Inverse document frequency.
pub(super) fn rarity(holding: f32, all: f32) -> f32 {
    (1.0 + (all - holding + 0.5) / (holding + 0.5)).ln()
}
