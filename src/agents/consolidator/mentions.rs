//! Finding entities' names in text, and telling which can mean only one of them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use aho_corasick::{AhoCorasick, MatchKind};

use crate::base::ids::MemoryPath;
use crate::base::text;
use crate::search::content_words;
use crate::state::View;

/// Names that are as often dates, or somebody else's relative.
const NEVER_CERTAIN: &str = "january february march april may june july august september october november december \
    monday tuesday wednesday thursday friday saturday sunday mum mom mother dad father gran grandma grandpa nana boss";
/// Names that may be plain words where any word has a capital.
const ALSO_WORDS: &str = "art bill carol chase chip cliff dawn drew faith frank gene grace grant guy hope hunter \
    iris ivy jack joy lily mark max miles pat penny ray rich rob rose ruby sandy sky sue summer wade";
const PARTICLES: &str = "al bin da de del della der di du el la le van von";
/// Beside those that end in -s, -ed or -ing.
const VERBS: &str = "met saw told took gave sent left lost paid ask call tell meet visit email";

pub struct Names {
    finder: Option<AhoCorasick>,
    names: Vec<Name>,
}

struct Name {
    /// Every entity that has it as a name, or as a word of a name.
    bearers: Vec<MemoryPath>,
    /// It is a whole name of its one bearer, and no common word.
    is_certain: bool,
    is_also_a_word: bool,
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
            let is_common = content_words(form).is_empty() || is_among(NEVER_CERTAIN, form);
            let is_certain = is_whole[form] && bearers.len() == 1 && !is_common;
            Name {
                bearers: bearers.iter().copied().cloned().collect(),
                is_certain,
                is_also_a_word: is_among(ALSO_WORDS, form),
            }
        });
        Self { finder: finder.ok(), names: names.collect() }
    }

    /// Whoever the text may mention, with repeats.
    pub fn possibly_in<'a>(&'a self, text: &'a str) -> impl Iterator<Item = &'a MemoryPath> {
        self.find(text).flat_map(|(_, name)| name.bearers.iter().take(3))
    }

    /// The mentions that can mean only one entity.
    pub fn certainly_in<'a>(&'a self, line: &'a str) -> impl Iterator<Item = (Range<usize>, &'a MemoryPath)> {
        let certain = self.find(line).filter(|(words, name)| {
            name.is_certain
                && stands_alone(line, words)
                && !(name.is_also_a_word && starts_sentence(&line[..words.start]))
        });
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

/// Whether it is written as a name, and is not a part of a longer one such as `Rolf van Dijk` or `Anna-Lena`.
fn stands_alone(line: &str, words: &Range<usize>) -> bool {
    let (before, mention, after) = (&line[..words.start], &line[words.clone()], &line[words.end..]);
    let is_name = |word: &str| {
        word != "I" && (word.starts_with(|c: char| c.is_uppercase() || c == '[') || word.ends_with(']'))
    };
    let mut later = after.strip_prefix([' ', '-']).unwrap_or_default().split(' ');
    let goes_on = later.find(|word| !is_among(PARTICLES, word)).is_some_and(is_name);
    let before_space = before.strip_suffix(' ').unwrap_or_default();
    let (earlier, last) = before_space.rsplit_once(' ').unwrap_or(("", before_space));
    // The first word of a sentence has a capital whatever it is.
    let plain = last.to_lowercase();
    let is_verb = ["s", "ed", "ing"].iter().any(|ending| plain.ends_with(ending)) || is_among(VERBS, &plain);
    let is_opening = starts_sentence(earlier) && (is_verb || content_words(&plain).is_empty());
    let is_title = last.ends_with('.') && last.len() <= 4;
    let is_ending = is_name(last) && !is_opening && (is_title || !last.ends_with([',', ':', '.', '*']));
    (mention.contains(' ') || !mention.starts_with(char::is_lowercase))
        && !goes_on
        && !is_ending
        && !before.ends_with('-')
}

fn starts_sentence(before: &str) -> bool {
    !before.trim_end().ends_with(|c: char| c.is_alphanumeric() || ",;]".contains(c))
}

fn is_among(words: &str, word: &str) -> bool {
    words.split_whitespace().any(|known| known == word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check_alone(line: &str, name: &str, expected: bool) {
        let start = line.find(name).unwrap();
        assert_eq!(stands_alone(line, &(start..start + name.len())), expected);
    }

    #[test]
    fn a_part_of_a_longer_name_is_no_mention() {
        check_alone("Sails with Rolf on Sundays", "Rolf", true);
        check_alone("Met Rolf in May", "Rolf", true);
        check_alone("Sails with Rolf van Dijk", "Rolf", false);
        check_alone("Sails with Anna-Lena", "Lena", false);
        check_alone("Sails with Maria Lena", "Lena", false);
        check_alone("Picked a rose", "rose", false);
    }
}
