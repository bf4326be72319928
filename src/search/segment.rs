//! An inverted index of passages: of one file, or of several whose indexes were joined.

use std::collections::HashMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::analysis::{Language, Languages, SHORT_TEXT_MARGIN, Term, Terms, detect, terms, words};

/// A posting has three bytes for its passage. Any later ones are not found by their words.
const MAX_PASSAGES: usize = 1 << 24;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Segment {
    /// Sorted by term.
    entries: Vec<Entry>,
    /// Four bytes each, term by term. As bytes they are read from disk at the speed of a copy.
    #[serde(with = "serde_bytes")]
    postings: Vec<u8>,
    /// In words.
    pub(super) lengths: Vec<u32>,
    whole: Extent,
}

#[derive(Debug, Serialize, Deserialize)]
struct Entry {
    term: Term,
    is_stem: bool,
    /// Of its postings, which start where those of the entry before end.
    end: u32,
}

/// How often a passage has a term.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Posting {
    pub passage: u32,
    pub count: u8,
}

/// Where one file's passages lie in a segment, and what ranking must know of them as a whole.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Extent {
    pub(super) first: usize,
    pub(super) count: usize,
    pub(super) words: usize,
    pub(super) languages: Languages,
}

/// One file's share of a segment.
pub type Part<'a> = (&'a Segment, Extent);

impl Extent {
    pub(super) fn passages(self) -> Range<usize> {
        self.first..self.first + self.count
    }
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
        let (mut postings, mut lengths, mut languages) = (Vec::new(), Vec::new(), Languages::default());
        let mut known: HashMap<(Language, &str), Terms> = HashMap::new();
        for (passage, texts) in (0..).zip(&passages) {
            let (mut found, mut length) = (Vec::new(), 0);
            for (words, usual) in texts.iter().zip(&usual) {
                let language = detect(words, *usual, SHORT_TEXT_MARGIN);
                languages = languages.and(language.into());
                for word in words.iter().filter(|word| !language.is_stop_word(word)) {
                    let terms = known.entry((language, word)).or_insert_with(|| terms(word, language));
                    found.extend(terms.stems.iter().map(|term| (*term, true)));
                    found.extend(terms.start.map(|term| (term, false)));
                    length += 1;
                }
            }
            lengths.push(length);
            found.sort_unstable();
            postings.extend(found.chunk_by(|a, b| a == b).map(|run| {
                let (term, is_stem) = run[0];
                (term, is_stem, Posting { passage, count: u8::try_from(run.len()).unwrap_or(u8::MAX) })
            }));
        }
        Self::of(postings, lengths, languages)
    }

    /// Each posting comes with its term, and whether that is a stem.
    pub(super) fn of(mut found: Vec<(Term, bool, Posting)>, lengths: Vec<u32>, languages: Languages) -> Self {
        found.retain(|(.., posting)| (posting.passage as usize) < MAX_PASSAGES);
        found.sort_unstable();
        let (mut entries, mut postings) = (Vec::new(), Vec::with_capacity(4 * found.len()));
        for run in found.chunk_by(|a, b| a.0 == b.0) {
            postings.extend(
                run.iter().flat_map(|(.., it)| (it.passage << 8 | u32::from(it.count)).to_le_bytes()),
            );
            entries.push(Entry { term: run[0].0, is_stem: run[0].1, end: (postings.len() / 4) as u32 });
        }
        entries.shrink_to_fit();
        let words = lengths.iter().map(|length| *length as usize).sum();
        let whole = Extent { first: 0, count: lengths.len(), words, languages };
        Self { entries, postings, lengths, whole }
    }

    pub fn whole(&self) -> Part<'_> {
        (self, self.whole)
    }

    /// Each term, in order, with whether it is a stem and with its postings.
    pub(super) fn terms(&self) -> impl Iterator<Item = (Term, bool, impl Iterator<Item = Posting>)> {
        self.entries.iter().enumerate().map(|(at, entry)| (entry.term, entry.is_stem, self.postings(at)))
    }

    /// Each posting of the wanted terms, which are sorted, with the term's key.
    pub(super) fn find(&self, wanted: &[(Term, usize)], mut found: impl FnMut(Posting, usize)) {
        let mut take = |at: usize, key: usize| self.postings(at).for_each(|posting| found(posting, key));
        // Whichever list is shorter is walked, and the other searched.
        if wanted.len() > self.entries.len() {
            for (at, entry) in self.entries.iter().enumerate() {
                if let Ok(place) = wanted.binary_search_by_key(&entry.term, |(term, _)| *term) {
                    take(at, wanted[place].1);
                }
            }
            return;
        }
        for (term, key) in wanted {
            if let Ok(at) = self.entries.binary_search_by_key(term, |entry| entry.term) {
                take(at, *key);
            }
        }
    }

    fn postings(&self, entry: usize) -> impl Iterator<Item = Posting> {
        let start = entry.checked_sub(1).map_or(0, |before| self.entries[before].end);
        let postings = &self.postings.as_chunks::<4>().0[start as usize..self.entries[entry].end as usize];
        postings.iter().map(|bytes| Posting { passage: u32::from_le_bytes(*bytes) >> 8, count: bytes[0] })
    }
}
