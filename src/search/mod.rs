//! Keyword search: BM25 over segments, one per file, so that a commit re-indexes only the files it changed.
//!
//! Nothing here is stored. Each passage is stemmed in its own language, and a query in every language present.

mod analysis;

use std::collections::HashMap;

pub use self::analysis::content_words;
use self::analysis::{Language, Term, detect, terms, words};

const K1: f32 = 1.2;
const B: f32 = 0.75;
/// With more terms than this, reading a segment through is faster than a lookup per term.
const MANY_TERMS: usize = 48;

#[derive(Debug, Default)]
pub struct Segment {
    /// Sorted by term.
    postings: Vec<Posting>,
    lengths: Vec<u32>,
    total_length: usize,
    languages: Vec<Language>,
}

#[derive(Debug)]
struct Posting {
    term: Term,
    passage: u32,
    count: u32,
}

/// A passage that matches, by its position among the segments and within its own.
#[derive(Clone, Copy, Debug)]
pub struct Hit {
    pub segment: usize,
    pub passage: usize,
    pub score: f32,
}

/// The words to look for, each with a weight.
#[derive(Debug, Default)]
pub struct Query(Vec<(String, f32)>);

impl Segment {
    /// A passage is a list of texts, which may be in different languages.
    pub fn build<T: AsRef<str>>(passages: impl IntoIterator<Item = Vec<T>>) -> Self {
        let split = |texts: Vec<T>| texts.iter().map(|text| words(text.as_ref())).collect::<Vec<_>>();
        let passages: Vec<Vec<Vec<String>>> = passages.into_iter().map(split).collect();
        let usual = detect(passages.iter().flatten().flatten(), Language::ENGLISH);
        let mut segment = Self::default();
        let mut stems: HashMap<(Language, &str), Vec<Term>> = HashMap::new();
        for (passage, texts) in (0..).zip(&passages) {
            let mut found: Vec<Term> = Vec::new();
            for words in texts {
                let language = detect(words, usual);
                if !segment.languages.contains(&language) {
                    segment.languages.push(language);
                }
                for word in words.iter().filter(|word| !language.is_stop_word(word)) {
                    found.extend(&*stems.entry((language, word)).or_insert_with(|| terms(word, language)));
                }
            }
            segment.lengths.push(found.len() as u32);
            segment.total_length += found.len();
            found.sort_unstable();
            let counted = found.chunk_by(|a, b| a == b).map(|run| Posting {
                term: run[0],
                passage,
                count: run.len() as u32,
            });
            segment.postings.extend(counted);
        }
        segment.postings.sort_unstable_by_key(|posting| (posting.term, posting.passage));
        segment.postings.shrink_to_fit();
        segment
    }

    /// Each posting of the wanted terms, which are sorted, with the query word that it stands for.
    fn matches(&self, wanted: &[(Term, usize)], mut found: impl FnMut(&Posting, usize)) {
        if wanted.len() > MANY_TERMS && wanted.len() > self.postings.len() {
            for posting in &self.postings {
                let from = wanted.partition_point(|(term, _)| *term < posting.term);
                wanted[from..]
                    .iter()
                    .take_while(|(term, _)| *term == posting.term)
                    .for_each(|(_, word)| found(posting, *word));
            }
            return;
        }
        for (term, word) in wanted {
            let from = self.postings.partition_point(|posting| posting.term < *term);
            self.postings[from..]
                .iter()
                .take_while(|posting| posting.term == *term)
                .for_each(|posting| found(posting, *word));
        }
    }
}

impl Query {
    pub fn of(text: &str) -> Self {
        let mut query = Self::default();
        query.add(text, 1.0);
        query
    }

    /// Adds the text's words. A word that is there already keeps the higher weight.
    pub fn add(&mut self, text: &str, weight: f32) {
        self.0.extend(content_words(text).into_iter().map(|word| {
            // One character of Chinese or Japanese says less than a pair of them.
            let is_single = word.chars().count() == 1 && word.starts_with(crate::text::is_unspaced);
            (word, if is_single { weight * 0.3 } else { weight })
        }));
        self.0.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)));
        self.0.dedup_by(|a, b| a.0 == b.0);
    }

    fn terms(&self, segments: &[&Segment]) -> Vec<(Term, usize)> {
        let mut languages: Vec<Language> =
            segments.iter().flat_map(|segment| &segment.languages).copied().collect();
        languages.sort_unstable();
        languages.dedup();
        let mut wanted = Vec::new();
        for (index, (word, _)) in self.0.iter().enumerate() {
            wanted.extend(
                languages.iter().flat_map(|language| terms(word, *language)).map(|term| (term, index)),
            );
        }
        wanted.sort_unstable();
        // Two forms of one word must not count twice.
        wanted.dedup_by_key(|(term, _)| *term);
        wanted
    }
}

/// Scores the passages that hold a query word. Hits are in the order of the segments and their passages.
pub fn search(query: &Query, segments: &[&Segment]) -> Vec<Hit> {
    let wanted = query.terms(segments);
    let mut matches: Vec<(usize, u32, usize, u32)> = Vec::new();
    for (index, segment) in segments.iter().enumerate() {
        let from = matches.len();
        segment.matches(&wanted, |posting, word| matches.push((index, posting.passage, word, posting.count)));
        matches[from..].sort_unstable();
    }
    matches.dedup_by_key(|(segment, passage, word, _)| (*segment, *passage, *word));
    let passages = segments.iter().map(|segment| segment.lengths.len()).sum::<usize>() as f32;
    let mean_length = segments.iter().map(|segment| segment.total_length).sum::<usize>() as f32 / passages;
    let mut frequency = vec![0.0; query.0.len()];
    matches.iter().for_each(|(_, _, word, _)| frequency[*word] += 1.0);
    let weights: Vec<f32> =
        frequency.iter().zip(&query.0).map(|(n, (_, weight))| weight * rarity(*n, passages)).collect();
    let hits = matches.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)).map(|words| {
        let (segment, passage) = (words[0].0, words[0].1 as usize);
        let length = segments[segment].lengths[passage] as f32 / mean_length;
        let score =
            words.iter().map(|(_, _, word, count)| weights[*word] * saturation(*count as f32, length)).sum();
        Hit { segment, passage, score }
    });
    hits.collect()
}

fn rarity(holding: f32, all: f32) -> f32 {
    (1.0 + (all - holding + 0.5) / (holding + 0.5)).ln()
}

/// `length` is relative to the mean.
fn saturation(count: f32, length: f32) -> f32 {
    count * (K1 + 1.0) / (count + K1 * (1.0 - B + B * length))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_are_found_in_other_forms_and_scripts() {
        let passages = [
            "She was painting the fences in the rain",
            "Mi hermana trabajaba en la estación de Málaga",
            "我每周六去图书馆学陶艺",
            "来週は京都で陶器を買います",
            "Я работаю в большой больнице",
            "Wir haben die Häuser in der Stadt gekauft",
        ];
        let segment = Segment::build(passages.map(|text| vec![text]));
        for (query, expected) in [
            ("Who paints?", 0),
            ("¿Dónde trabaja?", 1),
            ("estacion", 1),
            ("陶艺", 2),
            ("京都", 3),
            ("больница", 4),
            ("Haus", 5),
        ] {
            let hits = search(&Query::of(query), &[&segment]);
            let best = hits.iter().max_by(|a, b| a.score.total_cmp(&b.score));
            assert_eq!(best.map(|hit| hit.passage), Some(expected), "{query}");
        }
    }
}
