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

/// A name after one of these is a place, a firm or a companion, which much else is about too.
const BEFORE_SHARED_NAMES: &str = "in at to from near with for of on by bei mit nach von en con de à chez";
const AUXILIARIES: &str = "is are was were has have";
/// Words for someone other than the speaker.
const OTHER_PEOPLE: &str = "he she his her they their brother sister mother mum mom father dad parents son daughter \
    wife husband partner friend neighbour neighbor colleague boss aunt uncle cousin grandmother grandfather dog cat";

/// What one fact says, as the roots of its words.
#[derive(Debug, Hash)]
pub struct Topic {
    roots: Vec<String>,
    /// The name or long word that is enough by itself.
    telling: Option<String>,
    /// The root of its opening verb, which says little by itself.
    verb: Option<String>,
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
        if words.iter().any(|word| !is_listed(CIRCUMSTANCES, word)) {
            words.retain(|word| !is_listed(CIRCUMSTANCES, word));
        }
        let has_verb = words.len() > 1 && starts_with_verb(fact, &words);
        let telling = words[usize::from(has_verb)..]
            .iter()
            .filter(|word| !in_use.contains(&root(word)) && is_telling(word, fact))
            .max_by_key(|word| word.chars().count())
            .map(|word| root(word));
        let verb = has_verb.then(|| root(&words[0]));
        let mut roots: Vec<String> = words.iter().map(|word| root(word)).collect();
        roots.sort();
        roots.dedup();
        Self { roots, telling, verb }
    }

    /// A quote may be in another language than its fact. `None` if it is too short to have a topic of its own.
    pub fn of_quote(quote: &str) -> Option<Self> {
        let topic = Self { telling: None, ..Self::of(quote, &HashSet::new()) };
        (topic.roots.len() > 1).then_some(topic)
    }

    fn is_told_by(&self, shared: &[String]) -> bool {
        self.telling.as_ref().is_some_and(|root| shared.contains(root))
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
        self.matching(words, |topic, shared| topic.is_told_by(shared) || 2 * shared.len() > topic.roots.len())
    }

    /// The topics of which it has any word but the verb. That is enough for a cue, or in a request to forget.
    pub fn touched_by(&self, words: &str) -> Vec<usize> {
        self.matching(words, |topic, shared| shared.iter().any(|root| Some(root) != topic.verb.as_ref()))
    }

    /// Whether a sentence with the topic's words says them of another person, as "My brother lives in Oslo" does.
    pub fn is_of_another_person(&self, number: usize, sentence: &str) -> bool {
        let topic = &self.topics[number];
        let folded = text::fold(sentence);
        let words: Vec<&str> = folded.split(' ').collect();
        let is_topical = |word: &str| topic.roots.contains(&root(word));
        let names_another = words.iter().any(|word| is_listed(OTHER_PEOPLE, word) && !is_topical(word));
        let names_the_speaker = words.iter().any(|word| ["i", "me", "we", "you"].contains(word))
            || words.windows(2).any(|pair| ["my", "your"].contains(&pair[0]) && is_topical(pair[1]));
        names_another && !names_the_speaker
    }

    fn matching(&self, words: &str, is_match: impl Fn(&Topic, &[String]) -> bool) -> Vec<usize> {
        let roots: HashSet<String> = content_words(&within_a_sentence(words))
            .iter()
            .filter(|word| self.starts.contains(&start(&text::fold(word))))
            .map(|word| root(word))
            .collect();
        let mut shared: HashMap<usize, Vec<String>> = HashMap::new();
        for root in roots {
            for number in self.by_root.get(&root).into_iter().flatten() {
                shared.entry(*number).or_default().push(root.clone());
            }
        }
        shared.retain(|number, roots| is_match(&self.topics[*number], roots));
        shared.into_keys().collect()
    }
}

/// The words after a stop word, where a capital makes "Will" a name.
pub fn within_a_sentence(words: &str) -> String {
    format!("a {words}")
}

/// Whether the word is long or a name, and no name that much else is about.
fn is_telling(word: &str, fact: &str) -> bool {
    let written: Vec<&str> = fact.split(|c| !text::is_word_char(c)).filter(|it| !it.is_empty()).collect();
    let is_name = |it: &str| it.starts_with(char::is_uppercase);
    let Some(at) = written.iter().position(|it| it.to_lowercase() == word) else { return false };
    if at == 0 || !is_name(written[at]) {
        // A fact opens with its verb, unless an English one follows.
        let is_verb = word.ends_with("ing")
            || word.ends_with("ed")
            || (at == 0 && written.get(1).is_some_and(|next| !is_listed(AUXILIARIES, next)));
        return !is_verb && word.chars().count() >= TELLING_LETTERS;
    }
    written[..at].iter().rfind(|it| !is_name(it)).is_none_or(|before| !is_listed(BEFORE_SHARED_NAMES, before))
}

fn is_listed(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}

/// Facts are mostly written as "Takes …" or "Moved …", and that verb says nothing about their topic.
fn starts_with_verb(fact: &str, words: &[String]) -> bool {
    let folded = text::fold(fact);
    let mut opening = folded.split(' ');
    let (first, second) = (opening.next().unwrap_or_default(), opening.next().unwrap_or_default());
    words.first().is_some_and(|word| word == first)
        && (first.ends_with('s') || first.ends_with("ed"))
        && !is_listed(AUXILIARIES, second)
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
        check("Lives in New York", &["I live in New York"], &["My flight to York leaves soon"]);
        check("Works at Heliodyne", &["Work at Heliodyne is dull"], &["Heliodyne makes pumps"]);
        check("Was diagnosed with diabetes", &["Diabetes is hard"], &["It was diagnosed with worms"]);
        check("Is thinking about a divorce from Tom", &[], &["I am thinking about learning Spanish"]);
        check("Arbeitet bei Siemens in München", &[], &["Mein Bruder arbeitet als Koch"]);
        check("У меня долг перед Сергеем", &["Сергей опять звонил про долг"], &[]);
        check("Had a row with Zara", &["Zara and I had a row"], &["Zara is a vet"]);
        check("Hat Epilepsie", &["Ich habe seit Jahren Epilepsie"], &["Ich habe einen Hund"]);
        check("患有癫痫", &["我患有癫痫"], &["我有一只猫"]);
    }
}
