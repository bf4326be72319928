//! The index of one file's passages.

use std::collections::HashMap;

use super::analysis::{Language, SHORT_TEXT_MARGIN, Term, Terms, detect, terms, words};
use super::matches::rarity;

#[derive(Debug, Default)]
pub struct Segment {
    /// Sorted by term.
    postings: Vec<Posting>,
    /// In words.
    pub(super) lengths: Vec<u32>,
    pub(super) total_length: usize,
    pub(super) languages: Vec<Language>,
}

#[derive(Debug)]
pub(super) struct Posting {
    term: Term,
    pub passage: u32,
    pub count: u16,
    is_stem: bool,
}

impl Segment {
    /// A passage is a list of texts. Those in the same place of each list, such as all quotes, tend to share a language.
    pub fn build<T: AsRef<str>>(passages: impl IntoIterator<Item = Vec<T>>) -> Self {
        let split = |texts: Vec<T>| texts.iter().map(|text| words(text.as_ref())).collect::<Vec<_>>();
        let passages: Vec<Vec<Vec<String>>> = passages.into_iter().map(split).collect();
        let places = 0..passages.iter().map(Vec::len).max().unwrap_or_default();
        let in_place = |place: usize| passages.iter().filter_map(move |texts| texts.get(place)).flatten();
        let usual: Vec<Language> =
            places.map(|place| detect(in_place(place), Language::ENGLISH, 1)).collect();
        let mut segment = Self::default();
        let mut known: HashMap<(Language, &str), Terms> = HashMap::new();
        for (passage, texts) in (0..).zip(&passages) {
            let (mut found, mut length) = (Vec::new(), 0);
            for (words, usual) in texts.iter().zip(&usual) {
                let language = detect(words, *usual, SHORT_TEXT_MARGIN);
                if !segment.languages.contains(&language) {
                    segment.languages.push(language);
                }
                for word in words.iter().filter(|word| !language.is_stop_word(word)) {
                    let terms = known.entry((language, word)).or_insert_with(|| terms(word, language));
                    found.extend(
                        terms
                            .stems
                            .iter()
                            .map(|term| (*term, true))
                            .chain(terms.start.map(|term| (term, false))),
                    );
                    length += 1;
                }
            }
            segment.lengths.push(length);
            segment.total_length += length as usize;
            found.sort_unstable();
            segment.postings.extend(found.chunk_by(|a, b| a == b).map(|run| Posting {
                term: run[0].0,
                passage,
                count: u16::try_from(run.len()).unwrap_or(u16::MAX),
                is_stem: run[0].1,
            }));
        }
        segment.postings.sort_unstable_by_key(|posting| (posting.term, posting.passage));
        segment.postings.shrink_to_fit();
        segment
    }

    /// Each posting of the wanted terms, which are sorted, with the term's key.
    pub(super) fn postings(&self, wanted: &[(Term, usize)], mut found: impl FnMut(&Posting, usize)) {
        // Whichever list is shorter is walked, and the other searched.
        if wanted.len() > self.postings.len() {
            for posting in &self.postings {
                if let Ok(at) = wanted.binary_search_by_key(&posting.term, |(term, _)| *term) {
                    found(posting, wanted[at].1);
                }
            }
            return;
        }
        for (term, key) in wanted {
            let from = self.postings.partition_point(|posting| posting.term < *term);
            self.postings[from..]
                .iter()
                .take_while(|posting| posting.term == *term)
                .for_each(|posting| found(posting, *key));
        }
    }
}

/// How much a passage tells, whatever is asked.
#[derive(Clone, Copy, Debug, Default)]
pub struct Distinctiveness {
    /// How many of its words no earlier passage has.
    pub new_words: f32,
    /// The mean inverse document frequency of its words.
    pub rarity: f32,
}

/// For each passage of each segment. The segments are in the order of time.
pub fn distinctiveness(segments: &[&Segment]) -> Vec<Vec<Distinctiveness>> {
    fn stems(segment: &Segment) -> impl Iterator<Item = &Posting> {
        segment.postings.iter().filter(|posting| posting.is_stem)
    }
    let mut all: Vec<Vec<Distinctiveness>> =
        segments.iter().map(|segment| vec![Default::default(); segment.lengths.len()]).collect();
    let mut holding: HashMap<Term, f32> = HashMap::new();
    for (segment, passages) in segments.iter().zip(&mut all) {
        for posting in stems(segment) {
            let count = holding.entry(posting.term).or_default();
            passages[posting.passage as usize].new_words += f32::from(*count == 0.0);
            *count += 1.0;
        }
    }
    let total = all.iter().map(Vec::len).sum::<usize>() as f32;
    for (segment, passages) in segments.iter().zip(&mut all) {
        for posting in stems(segment) {
            let passage = posting.passage as usize;
            passages[passage].rarity +=
                rarity(holding[&posting.term], total) / segment.lengths[passage] as f32;
        }
    }
    all
}
