//! Tells, by its words, whether a text speaks of what a withdrawn fact said.

use std::collections::{HashMap, HashSet};

use crate::base::text;
use crate::search::{content_words, root};

/// A word of this many letters is rare enough to give a topic away by itself.
const TELLING_LETTERS: usize = 8;
/// Stemming is slow, so only words that start like a topic's word are stemmed.
const START_LETTERS: usize = 3;
/// These say when or how often, and nothing of the topic.
const CIRCUMSTANCES: &str = "every always often sometimes usually recently currently daily weekly since last next \
    morning mornings evening evenings night day days week weeks month months year years";

/// What one fact says, as the roots of its words.
#[derive(Debug, Hash)]
pub struct Topic {
    roots: Vec<String>,
    /// The name or long word that is enough by itself.
    telling: Option<String>,
}

/// Topics, numbered in the order given, and found without trying each.
#[derive(Default)]
pub struct Topics {
    topics: Vec<Topic>,
    by_root: HashMap<String, Vec<usize>>,
    starts: HashSet<String>,
}

impl Topic {
    /// `in_use` holds the roots of current facts and names. Those say little, since the memory still offers them.
    pub fn of(fact: &str, in_use: &HashSet<String>) -> Self {
        let mut words = content_words(fact);
        if words.iter().any(|word| !is_circumstance(word)) {
            words.retain(|word| !is_circumstance(word));
        }
        let is_own = |word: &String| !in_use.contains(&root(word));
        if starts_with_verb(fact, &words) && words[1..].iter().any(is_own) {
            words.remove(0);
        }
        let names: HashSet<String> = fact
            .split(|c| !text::is_word_char(c))
            .skip(1)
            .filter(|word| word.starts_with(char::is_uppercase))
            .map(str::to_lowercase)
            .collect();
        let telling = words
            .iter()
            .filter(|word| is_own(word))
            .filter(|word| names.contains(*word) || word.chars().count() >= TELLING_LETTERS)
            .max_by_key(|word| word.chars().count())
            .map(|word| root(word));
        let mut roots: Vec<String> = words.iter().map(|word| root(word)).collect();
        roots.sort();
        roots.dedup();
        Self { roots, telling }
    }
}

impl Topics {
    pub fn new(topics: Vec<Topic>) -> Self {
        let mut by_root: HashMap<String, Vec<usize>> = HashMap::new();
        for (number, topic) in topics.iter().enumerate() {
            for root in &topic.roots {
                by_root.entry(root.clone()).or_default().push(number);
            }
        }
        let starts = by_root.keys().map(|root| start(root)).collect();
        Self { topics, by_root, starts }
    }

    /// The topics of which the text has most of the words, or the telling one.
    pub fn named_in(&self, words: &str) -> Vec<usize> {
        let roots: HashSet<String> = content_words(words)
            .iter()
            .filter(|word| self.starts.contains(&start(&text::fold(word))))
            .map(|word| root(word))
            .collect();
        let mut shared: HashMap<usize, usize> = HashMap::new();
        for number in roots.iter().filter_map(|root| self.by_root.get(root)).flatten() {
            *shared.entry(*number).or_default() += 1;
        }
        shared.retain(|number, count| {
            let topic = &self.topics[*number];
            2 * *count > topic.roots.len() || topic.telling.as_ref().is_some_and(|root| roots.contains(root))
        });
        shared.into_keys().collect()
    }
}

fn is_circumstance(word: &str) -> bool {
    CIRCUMSTANCES.split_whitespace().any(|listed| listed == word)
}

/// Facts are mostly written as "Takes …" or "Moved …", and that verb says nothing about their topic.
fn starts_with_verb(fact: &str, words: &[String]) -> bool {
    let folded = text::fold(fact);
    let mut opening = folded.split(' ');
    let (first, second) = (opening.next().unwrap_or_default(), opening.next().unwrap_or_default());
    words.first().is_some_and(|word| word == first)
        && (first.ends_with('s') || first.ends_with("ed"))
        && !["is", "are", "was", "were", "has", "have"].contains(&second)
}

fn start(word: &str) -> String {
    word.chars().take(START_LETTERS).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(fact: &str, about: &[&str], unrelated: &[&str]) {
        let in_use = HashSet::from([root("zara")]);
        let topics = Topics::new(vec![Topic::of(fact, &in_use)]);
        for text in about {
            assert_eq!(topics.named_in(text), [0], "{text}");
        }
        for text in unrelated {
            assert!(topics.named_in(text).is_empty(), "{text}");
        }
    }

    #[test]
    fn a_topic_is_known_by_most_of_its_words_or_a_telling_one() {
        check("Has epilepsy", &["An epileptic fit", "EPILEPSY?"], &["I have a cold"]);
        check(
            "Takes sertraline every morning",
            &["Sertraline goes best with food"],
            &["I run every morning", "It takes an hour"],
        );
        check("Has a dog called Rex", &["Rex barked"], &["I called my mother"]);
        check("Had a row with Zara", &["Zara and I had a row"], &["Zara is a vet"]);
        check("Hat Epilepsie", &["Ich habe seit Jahren Epilepsie"], &["Ich habe einen Hund"]);
        check("患有癫痫", &["我患有癫痫"], &["我有一只猫"]);
    }
}
