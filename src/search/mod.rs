//! Finding text by its words, its meaning and its dates. Nothing here reads or writes a file.
//!
//! Words are scored by BM25 over segments, one per file, so that a commit re-indexes only the files it changed. Each
//! passage is stemmed in its own language, and a query in every language present.

mod analysis;
mod corpus;
mod embedding;
mod matches;
mod period;
mod segment;
mod turn_features;
mod units;

use self::analysis::{Languages, Term, terms};
pub use self::analysis::{content_words, is_english, root, word_starts, words};
pub use self::corpus::{Corpus, Distinctiveness, Vocabulary};
pub use self::embedding::Embedding;
pub use self::matches::Matches;
pub use self::period::{Days, Mention, Period, looks_back};
pub use self::segment::{Extent, Part, Segment};
pub use self::turn_features::TurnFeatures;
pub use self::units::{Key, Keys, key, units};

/// What a match of a word's first letters counts for, beside a match of its stem.
const START_WEIGHT: f32 = 0.8;
/// One character of Chinese or Japanese says less than a pair of them.
const SINGLE_CHARACTER_WEIGHT: f32 = 0.3;

/// A passage that matches, by its position among the segments and within its own.
#[derive(Clone, Copy, Debug)]
pub struct Hit {
    pub segment: usize,
    pub passage: usize,
    pub score: f32,
}

/// The words to look for, each with a weight.
#[derive(Clone, Debug, Default)]
pub struct Query(Vec<(String, f32)>);

impl Query {
    pub fn of(text: &str) -> Self {
        let mut query = Self::default();
        query.add(content_words(text), 1.0);
        query
    }

    /// A word that is there already keeps the higher weight.
    pub fn add(&mut self, words: Vec<String>, weight: f32) {
        self.0.extend(words.into_iter().map(|word| {
            let is_single = word.chars().count() == 1 && word.starts_with(crate::base::text::is_unspaced);
            (word, if is_single { weight * SINGLE_CHARACTER_WEIGHT } else { weight })
        }));
        self.0.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)));
        self.0.dedup_by(|a, b| a.0 == b.0);
    }

    /// Multiplies the weight of the words that `applies` holds for.
    pub fn scale(&mut self, factor: f32, applies: impl Fn(&str) -> bool) {
        self.0.iter_mut().filter(|(word, _)| applies(word)).for_each(|(_, weight)| *weight *= factor);
    }

    /// The terms in order, each with its key, and each key's weight. A word has one key for its stems and one for its start.
    fn terms(&self, languages: Languages) -> (Vec<(Term, usize)>, Vec<f32>) {
        let mut wanted = Vec::new();
        for (index, (word, _)) in self.0.iter().enumerate() {
            for terms in languages.each().map(|language| terms(word, language)) {
                wanted.extend(terms.stems.into_iter().map(|term| (term, 2 * index)));
                wanted.extend(terms.start.map(|term| (term, 2 * index + 1)));
            }
        }
        wanted.sort_unstable();
        // Two forms of one word must not count twice.
        wanted.dedup_by_key(|(term, _)| *term);
        (wanted, self.0.iter().flat_map(|(_, weight)| [*weight, weight * START_WEIGHT]).collect())
    }
}

/// Scores the passages that hold a query word. Hits are in the order of the segments and their passages.
pub fn search(query: &Query, segments: &[&Segment]) -> Vec<Hit> {
    search_parts(query, segments.iter().map(|segment| segment.whole()))
}

/// The same, where each part counts as a segment.
pub fn search_parts<'a>(query: &Query, parts: impl IntoIterator<Item = Part<'a>>) -> Vec<Hit> {
    let corpus = Corpus::of(parts);
    let scores = Matches::find(query, &corpus).by_passage().into_iter().enumerate();
    let hit = |(number, score)| {
        let (segment, passage) = corpus.locate(number);
        Hit { segment, passage, score }
    };
    scores.filter(|(_, score)| *score > 0.0).map(hit).collect()
}

/// Scales the scores so that the best is 1.
pub fn relative(mut hits: Vec<Hit>) -> Vec<Hit> {
    let best = hits.iter().map(|hit| hit.score).fold(f32::MIN_POSITIVE, f32::max);
    hits.iter_mut().for_each(|hit| hit.score /= best);
    hits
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
            "I code in C++ on my iPhone15",
            "I teach C# to my brother Will 🍕",
            "اشتريت السيارة من مَدْرَسَة",
            "אני גר בירושלים",
            "fetchHTTPInvoice fails with retry_budget",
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
            ("painter", 0),
            ("Do I know C++?", 6),
            ("Which iPhone?", 6),
            ("c#", 7),
            ("Who is Will?", 7),
            ("🍕", 7),
            ("سيارة", 8),
            ("مدرسة", 8),
            ("ירושלים", 9),
            ("invoices", 10),
            ("http", 10),
            ("fetchhttpinvoice", 10),
            ("RetryBudget", 10),
        ] {
            let hits = search(&Query::of(query), &[&segment]);
            let best = hits.iter().max_by(|a, b| a.score.total_cmp(&b.score));
            assert_eq!(best.map(|hit| hit.passage), Some(expected), "{query}");
        }
    }
}
