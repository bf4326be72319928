//! Tells whether a line that a person typed says the same as one that they removed.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use crate::base::text;
use crate::search::{content_words, root};

/// Words that turn a statement round or put it in the past. Two wordings must agree in them.
const TURNING: &str = "no not never t cannot without longer used former formerly ex was were had did once \
    until by before after against over under above below more less only stopped quit anymore previously will would might maybe nicht kein keine nie ohne pas jamais sans plus \
    non mai senza nunca sin nao sem niet geen не нет без";
const TURNING_CHARACTERS: [char; 3] = ['不', '没', '无'];
/// Words that add nothing to what is stated.
const EMPHASIS: &str = "really much strongly truly quite rather absolutely definitely still currently also";
/// In a shorter word, one letter makes another word more often than it makes a slip.
const SLIP_LETTERS: usize = 5;
const ENDING_LETTERS: usize = 4;

/// A fact's text, prepared for comparing.
pub struct Wording {
    /// Folded.
    words: Vec<String>,
    /// Without stop words.
    telling: Vec<String>,
    pub roots: HashSet<String>,
    turning: Vec<String>,
    /// Each run of capitalised words after the first word, such as `New York` or the `A` of a blood type.
    names: Vec<String>,
}

impl Wording {
    pub fn of(fact: &str) -> Self {
        let plain = text::unlink(fact);
        let is_in = |list: &str, word: &str| list.split_whitespace().any(|listed| listed == word);
        let words: Vec<String> =
            text::fold(&plain).split(' ').filter(|word| !is_in(EMPHASIS, word)).map(str::to_owned).collect();
        let mut turning: Vec<String> = words.iter().filter(|word| is_in(TURNING, word)).cloned().collect();
        turning.extend(plain.matches(TURNING_CHARACTERS).map(str::to_owned));
        turning.sort();
        let mut telling = content_words(&plain);
        telling.retain(|word| !is_in(EMPHASIS, word));
        Self {
            words,
            roots: telling.iter().map(|word| root(word)).collect(),
            telling,
            turning,
            names: names(&plain),
        }
    }

    /// Whether the two differ only in emphasis, phrasing, spelling, or in a detail that one of them adds.
    pub fn says_the_same_as(&self, other: &Self) -> bool {
        let covers = |wide: &Self, narrow: &Self| {
            let mut rest = wide.telling.iter();
            let has = |word: &String| {
                // Under one verb the order matters, as in "prefers tea to coffee".
                if self.opening() != other.opening() {
                    rest = wide.telling.iter();
                }
                rest.any(|other| is_form_of(word, other) || is_slip(word, other))
            };
            !narrow.roots.is_empty()
                && narrow.names.iter().all(|name| wide.names.contains(name))
                && narrow.telling.iter().all(has)
        };
        let (opening, other_opening) = (self.opening(), other.opening());
        let changes_tense = opening != other_opening && root(opening) == root(other_opening);
        if other.is_joined_from(self) {
            true
        } else if self.turning != other.turning || changes_tense {
            false
        } else if opening == other_opening {
            covers(self, other) || covers(other, self)
        } else {
            // "Wants a dog" adds only a word to "Has a dog".
            covers(self, other) && covers(other, self)
        }
    }

    /// Whether the two speak of the same thing, as "Lives in Bath" and "Lives in York" do.
    pub fn shares_subject_with(&self, other: &Self) -> bool {
        let verb = root(self.opening());
        let starts_alike = self.words.get(..2).is_some_and(|start| other.words.starts_with(start));
        self.roots.intersection(&other.roots).any(|shared| *shared != verb || starts_alike)
    }

    /// As "Bakes and lives in Ely" is from "Lives in Ely".
    fn is_joined_from(&self, part: &Self) -> bool {
        self.words.split(|word| word == "and").any(|clause| clause == part.words)
            && self.turning == part.turning
    }

    fn opening(&self) -> &str {
        self.words.first().map_or("", String::as_str)
    }
}

fn names(fact: &str) -> Vec<String> {
    static NAME: LazyLock<Regex> = LazyLock::new(|| text::pattern(r" (\p{Lu}[\w+-]*(?: \p{Lu}[\w+-]*)*)"));
    NAME.captures_iter(fact).map(|found| found[1].to_owned()).collect()
}

/// A root is only the first letters, which "hypertension" and "hyperthyroid" share too.
fn is_form_of(one: &str, other: &str) -> bool {
    let shared = one.chars().zip(other.chars()).take_while(|(a, b)| a == b).count();
    let shorter = one.chars().count().min(other.chars().count());
    shorter <= shared + ENDING_LETTERS && root(one) == root(other)
}

fn is_slip(one: &str, other: &str) -> bool {
    let is_word = |word: &str| word.chars().count() >= SLIP_LETTERS && word.chars().all(char::is_alphabetic);
    is_word(one)
        && is_word(other)
        && one.chars().next() == other.chars().next()
        && strsim::damerau_levenshtein(one, other) == 1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(old: &str, same: &[&str], different: &[&str]) {
        for (texts, expected) in [(same, true), (different, false)] {
            for new in texts {
                assert_eq!(Wording::of(old).says_the_same_as(&Wording::of(new)), expected, "{new}");
            }
        }
    }

    #[test]
    fn other_words_for_the_same_fact_are_told_from_another_fact() {
        check(
            "Dislikes mushrooms",
            &["Really dislikes mushrooms", "Dislikes all mushrooms!"],
            &["Likes mushrooms", "No longer dislikes mushrooms", "Disliked mushrooms", "Dislikes olives"],
        );
        check("Is allergic to peanuts", &["Has a peanut allergy"], &["Isn't allergic to peanuts"]);
        check("Plays the chello", &["Plays the cello"], &["Used to play the cello"]);
        check("Has a dog", &["Has a brown dog"], &["Wants a dog", "Had a dog"]);
        check("Was born in 1984", &["Was born in May 1984"], &["Was born in 1985"]);
        check("Lives in Ely", &["Bakes bread and lives in Ely"], &["Never sings and lives in Ely"]);
        check("Owes Anna 50 euros", &[], &["Is owed 50 euros by Anna"]);
        check("Has blood type A", &[], &["Has blood type B"]);
        check("Takes the pill before meals", &[], &["Takes the pill after meals"]);
        check("Voted for the merger", &[], &["Voted against the merger"]);
        check("Prefers tea to coffee", &["Much prefers tea to coffee"], &["Prefers coffee to tea"]);
        check(
            "Is married to Maria in York",
            &[],
            &["Is married to Marta in York", "Is married to Maria in New York"],
        );
        check("Has hypertension", &["Has mild hypertension"], &["Has hyperthyroidism"]);
        check("Lives in Austria", &["Lives in Graz, Austria"], &["Lives in Australia"]);
    }
}
