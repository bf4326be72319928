//! The word lists of `lexicon.txt`.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

type Word = &'static str;

/// For each list, the numbers of the lines that each of its words is on, and the first word of each line.
#[derive(Default)]
struct List {
    lines_of: HashMap<Word, Vec<usize>>,
    heads: Vec<Word>,
}

static LISTS: LazyLock<HashMap<Word, List>> = LazyLock::new(|| {
    let (mut lists, mut name) = (HashMap::<Word, List>::new(), "");
    for line in include_str!("lexicon.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
    {
        match line.strip_prefix('[') {
            Some(title) => name = title.trim_end_matches(']'),
            None => {
                let list = lists.entry(name).or_default();
                line.split(' ')
                    .for_each(|word| list.lines_of.entry(word).or_default().push(list.heads.len()));
                list.heads.extend(line.split(' ').next());
            }
        }
    }
    lists
});

static ALL: LazyLock<HashSet<Word>> =
    LazyLock::new(|| LISTS.values().flat_map(|list| list.lines_of.keys().copied()).collect());

fn lines(list: &str, word: &str) -> &'static [usize] {
    LISTS.get(list).and_then(|list| list.lines_of.get(word)).map_or(&[], Vec::as_slice)
}

pub fn is(list: &str, word: &str) -> bool {
    !lines(list, word).is_empty()
}

pub fn is_known(word: &str) -> bool {
    ALL.contains(word)
}

/// The first word of each group that holds this one.
pub fn heads(list: &'static str, word: &str) -> impl Iterator<Item = Word> + use<> {
    lines(list, word).iter().map(move |line| LISTS[list].heads[*line])
}

/// Whether two different words are in one group.
pub fn are_grouped(list: &str, a: &str, b: &str) -> bool {
    a != b && lines(list, a).iter().any(|line| lines(list, b).contains(line))
}
