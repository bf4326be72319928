//! Finding entities' names in text, and telling which can mean only one of them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use aho_corasick::{AhoCorasick, MatchKind};

use crate::catalog::View;
use crate::ids::MemoryPath;
use crate::search::content_words;
use crate::text;

/// Names that are as often plain words or dates.
const ALSO_WORDS: &str = "january february march april may june july august september october november december \
    monday tuesday wednesday thursday friday saturday sunday";

pub struct Names {
    finder: Option<AhoCorasick>,
    names: Vec<Name>,
}

struct Name {
    /// Every entity that has it as a name, or as a word of a name.
    bearers: Vec<MemoryPath>,
    /// It is a whole name of its one bearer, and no common word.
    is_certain: bool,
}

impl Names {
    pub fn new(view: &View) -> Self {
        let mut bearers: BTreeMap<String, BTreeSet<&MemoryPath>> = BTreeMap::new();
        let mut is_whole: HashMap<String, bool> = HashMap::new();
        for entity in view.profile().into_iter().chain(view.others()) {
            for name in [entity.name()].into_iter().chain(entity.aliases()) {
                let name = name.replace('_', " ").to_ascii_lowercase();
                let words = name.split(' ').filter(|word| word.chars().count() > 1 && *word != name);
                for (form, whole) in words.map(|word| (word, false)).chain([(name.as_str(), true)]) {
                    bearers.entry(form.to_owned()).or_default().insert(&entity.path);
                    *is_whole.entry(form.to_owned()).or_default() |= whole;
                }
            }
        }
        bearers.retain(|form, _| form.chars().count() > 1 && form.contains(char::is_alphabetic));
        let finder = AhoCorasick::builder()
            .ascii_case_insensitive(true)
            .match_kind(MatchKind::LeftmostLongest)
            .build(bearers.keys());
        let names = bearers.iter().map(|(form, bearers)| {
            let is_common =
                content_words(form).is_empty() || ALSO_WORDS.split_whitespace().any(|word| word == form);
            let is_certain = is_whole[form] && bearers.len() == 1 && !is_common;
            Name { bearers: bearers.iter().copied().cloned().collect(), is_certain }
        });
        Self { finder: finder.ok(), names: names.collect() }
    }

    /// Whoever the text may mention, with repeats.
    pub fn possibly_in<'a>(&'a self, text: &'a str) -> impl Iterator<Item = &'a MemoryPath> {
        self.find(text).flat_map(|(_, name)| name.bearers.iter().take(3))
    }

    /// The mentions that can mean only one entity.
    pub fn certainly_in<'a>(&'a self, line: &'a str) -> impl Iterator<Item = (Range<usize>, &'a MemoryPath)> {
        let certain = self.find(line).filter(|(words, name)| name.is_certain && stands_alone(line, words));
        certain.filter_map(|(words, name)| Some((words, name.bearers.first()?)))
    }

    fn find<'a>(&'a self, text: &'a str) -> impl Iterator<Item = (Range<usize>, &'a Name)> {
        let found = self.finder.iter().flat_map(move |finder| finder.find_iter(text));
        let whole = found.filter(|found| {
            [found.start(), found.end()].into_iter().all(|at| text::is_word_boundary(text, at))
        });
        whole.map(|found| (found.range(), &self.names[found.pattern().as_usize()]))
    }
}

/// Whether it is written as a name, and is not a part of a longer one such as `Rolf Berg` or `Anna-Lena`.
fn stands_alone(line: &str, words: &Range<usize>) -> bool {
    let (before, mention, after) = (&line[..words.start], &line[words.clone()], &line[words.end..]);
    let is_name =
        |word: &str| word.starts_with(|c: char| c.is_uppercase() || c == '[') || word.ends_with(']');
    let goes_on = after.strip_prefix([' ', '-']).is_some_and(is_name) && !after.starts_with(" I ");
    // The first word of a sentence has a capital whatever it is.
    let mut earlier = before.strip_suffix([' ', '-']).unwrap_or_default().rsplit(' ');
    let (last, second_last) = (earlier.next().unwrap_or_default(), earlier.next().unwrap_or_default());
    let is_ending = is_name(last)
        && !last.ends_with([',', ':', '.', '*'])
        && second_last.ends_with(char::is_alphanumeric);
    (mention.contains(' ') || !mention.starts_with(char::is_lowercase))
        && !goes_on
        && !is_ending
        && !before.ends_with('-')
}
