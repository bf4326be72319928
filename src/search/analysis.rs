//! From text to search terms, in any script.

use std::borrow::Cow;
use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::LazyLock;

use rust_stemmers::{Algorithm, Stemmer};
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use crate::base::text;

const LANGUAGES: [(&str, Algorithm); 15] = [
    ("en", Algorithm::English),
    ("es", Algorithm::Spanish),
    ("fr", Algorithm::French),
    ("de", Algorithm::German),
    ("it", Algorithm::Italian),
    ("pt", Algorithm::Portuguese),
    ("nl", Algorithm::Dutch),
    ("sv", Algorithm::Swedish),
    ("no", Algorithm::Norwegian),
    ("da", Algorithm::Danish),
    ("fi", Algorithm::Finnish),
    ("ro", Algorithm::Romanian),
    ("hu", Algorithm::Hungarian),
    ("ru", Algorithm::Russian),
    ("el", Algorithm::Greek),
];
/// Anything longer is an id or a blob, which stemming would only spend time on.
const MAX_STEMMED_BYTES: usize = 64;

/// In English, even in notes, at least one word in so many is a stop word.
const WORDS_WITH_A_STOP_WORD: usize = 10;
/// Stop words of other languages that are common English words too.
const ALSO_ENGLISH: &str =
    "son die man men war hat pour come met van den era sin con ton hay door want tile dove mine";
/// A fact has too few stop words to be known by them.
const OPENS_A_FACT: &str = "owns works lives likes loves hates prefers enjoys plays drives uses keeps takes speaks studies \
    wants needs dislikes avoids favourite favorite";
const START_LETTERS: usize = 4;
const ROOT_LETTERS: usize = 6;
/// In a short text, one stop word of another language is often just a name.
pub const SHORT_TEXT_MARGIN: usize = 2;

/// English forms that no stemmer can trace, each after its base.
static IRREGULAR: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
    let families = "become became, begin began begun, break broke broken, bring brought, build built, buy bought, \
        catch caught, child children, choose chose chosen, come came, draw drew drawn, drink drank, drive drove driven, \
        eat ate eaten, fall fell fallen, feel felt, find found, fly flew flown, foot feet, forget forgot forgotten, \
        get got gotten, give gave given, go went gone, grow grew grown, hear heard, hold held, keep kept, \
        know knew known, lead led, leave left, lend lent, lose lost, make made, man men, meet met, pay paid, \
        person people, ride rode ridden, run ran, say said, see saw seen, sell sold, send sent, sing sang sung, \
        sleep slept, speak spoke spoken, spend spent, steal stole stolen, swim swam, take took taken, teach taught, \
        tell told, think thought, throw threw thrown, tooth teeth, wear wore worn, woman women, write wrote written";
    let families = families.split(", ").filter_map(|family| family.split_once(' '));
    families.flat_map(|(base, forms)| forms.split(' ').map(move |form| (form, base))).collect()
});

/// Each stop word, with one bit for each language that has it.
static STOP_WORDS: LazyLock<HashMap<&str, u16>> = LazyLock::new(|| {
    let mut words = HashMap::new();
    for (bit, (code, _)) in LANGUAGES.iter().enumerate() {
        for word in stop_words::lookup(code).unwrap_or_default() {
            *words.entry(*word).or_default() |= 1 << bit;
        }
    }
    words
});

/// A hash of a stem and its language.
pub type Term = u64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Language(u8);

impl Language {
    pub const ENGLISH: Self = Self(0);

    pub fn is_stop_word(self, word: &str) -> bool {
        STOP_WORDS.get(word).is_some_and(|languages| languages >> self.0 & 1 == 1)
    }
}

/// A set of them, with one bit for each.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Languages(u16);

impl Languages {
    pub fn and(self, others: Self) -> Self {
        Self(self.0 | others.0)
    }

    pub fn each(self) -> impl Iterator<Item = Language> {
        (0..LANGUAGES.len() as u8).filter(move |bit| self.0 >> bit & 1 == 1).map(Language)
    }
}

impl From<Language> for Languages {
    fn from(language: Language) -> Self {
        Self(1 << language.0)
    }
}

/// The language with the most stop words here, if it leads `usual` by the margin.
pub fn detect<'a>(words: impl IntoIterator<Item = &'a String>, usual: Language, margin: usize) -> Language {
    let mut votes = [0_usize; LANGUAGES.len()];
    for languages in words.into_iter().filter_map(|word| STOP_WORDS.get(word.as_str())) {
        votes.iter_mut().enumerate().for_each(|(bit, votes)| *votes += usize::from(languages >> bit & 1));
    }
    let leader = (0..LANGUAGES.len()).rev().max_by_key(|&index| votes[index]).unwrap_or_default();
    if votes[leader] >= votes[usize::from(usual.0)] + margin { Language(leader as u8) } else { usual }
}

/// False if there is a sign that the text is in another language. A word or two of plain letters give none.
pub fn is_english(text: &str) -> bool {
    let lower = text.to_lowercase();
    let words: Vec<String> = lower
        .split(|c: char| !c.is_alphabetic())
        .filter(|word| !word.is_empty())
        .map(str::to_owned)
        .collect();
    let is_listed = |list: &str, word: &str| list.split_whitespace().any(|listed| listed == word);
    let stop_words = words.iter().filter(|word| Language::ENGLISH.is_stop_word(word)).count();
    let foreign_words = words.iter().filter(|word| !word.is_ascii()).count();
    let is_in_other_script = 2 * lower.chars().filter(|c| c.is_alphabetic() && *c > '\u{24f}').count()
        > lower.chars().filter(|c| c.is_alphabetic()).count();
    // Many languages have no stop list here, and are known by the lack of English words.
    let lacks_english = (words.len() >= WORDS_WITH_A_STOP_WORD
        && stop_words * WORDS_WITH_A_STOP_WORD < words.len())
        || (foreign_words > stop_words && 3 * foreign_words > words.len());
    // A name, such as MIT or Die Hard, says nothing of the language around it.
    let written = text.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()).enumerate();
    let telling =
        written.filter(|(at, word)| *at == 0 || *word == "I" || !word.starts_with(char::is_uppercase));
    let telling: Vec<String> =
        telling.map(|(_, word)| word.to_lowercase()).filter(|word| !is_listed(ALSO_ENGLISH, word)).collect();
    let opens_a_fact = words.first().is_some_and(|verb| is_listed(OPENS_A_FACT, verb));
    !is_in_other_script
        && (opens_a_fact || (!lacks_english && detect(&telling, Language::ENGLISH, 1) == Language::ENGLISH))
}

/// The text's words in lower case, and other spellings that they should be found by.
///
/// A script without spaces gives each character, and each pair of neighbours.
pub fn words(text: &str) -> Vec<String> {
    let is_vowel_point =
        |c: &char| matches!(c, '\u{591}'..='\u{5bd}' | '\u{5bf}'..='\u{5c7}' | '\u{64b}'..='\u{652}');
    let text: Cow<str> =
        if text.is_ascii() { text.into() } else { text.nfkc().filter(|c| !is_vowel_point(c)).collect() };
    let (mut words, mut starts_sentence) = (Vec::new(), true);
    let is_shouted = text.trim().contains(' ') && !text.contains(char::is_lowercase);
    let mut pieces = text.split_inclusive(|c| !text::is_word_char(c)).peekable();
    while let Some(piece) = pieces.next() {
        let (written, after) = piece.split_at(piece.find(|c| !text::is_word_char(c)).unwrap_or(piece.len()));
        let word = written.to_lowercase();
        if word.len() == 1 && (after == "#" || (after == "+" && pieces.peek() == Some(&"+"))) {
            words.push(format!("{word}{}", if after == "#" { "sharp" } else { "plusplus" }));
        }
        // Within a sentence, a capital makes "Will" or "Who" a name. Kept so, it passes the stop list.
        let is_name = !starts_sentence && word.len() > 2 && word != written;
        // So do "IT" and "US", unless all of the text is shouted.
        let is_initials =
            word.len() == 2 && written.bytes().all(|byte| byte.is_ascii_uppercase()) && !is_shouted;
        if (is_name || is_initials) && Language::ENGLISH.is_stop_word(&word) {
            words.push(written.to_owned());
        }
        starts_sentence = after.contains(['.', '!', '?', ':', '\n']) || (starts_sentence && word.is_empty());
        words.extend(camel_case_parts(written));
        spellings(word, &mut words);
        words.extend(
            after.starts_with(|c| ('\u{1f300}'..='\u{1faff}').contains(&c)).then(|| after.to_owned()),
        );
    }
    words
}

/// `parse`, `http` and `header` for `parseHTTPHeader`. A word of one part gives none.
fn camel_case_parts(written: &str) -> Vec<String> {
    let bytes = written.as_bytes();
    let is_lower = |at: usize| bytes.get(at).is_some_and(u8::is_ascii_lowercase);
    // The `s` of `URLs` starts no part.
    let starts_word = |at: usize| is_lower(at + 1) && is_lower(at + 2);
    let starts_part = |at: &usize| bytes[*at].is_ascii_uppercase() && (is_lower(at - 1) || starts_word(*at));
    let mut cuts: Vec<usize> = (1..bytes.len()).filter(starts_part).collect();
    if cuts.is_empty() || bytes.len() > MAX_STEMMED_BYTES {
        return Vec::new();
    }
    cuts.insert(0, 0);
    cuts.push(bytes.len());
    let parts = cuts.windows(2).map(|cut| &written[cut[0]..cut[1]]);
    parts.filter(|part| part.len() > 1).map(str::to_lowercase).collect()
}

fn spellings(word: String, words: &mut Vec<String>) {
    if word.contains(text::is_unspaced) {
        let chars: Vec<char> = word.chars().collect();
        for piece in chars.chunk_by(|a, b| text::is_unspaced(*a) == text::is_unspaced(*b)) {
            if text::is_unspaced(piece[0]) {
                words.extend(piece.windows(1).chain(piece.windows(2)).map(String::from_iter));
            } else {
                words.push(String::from_iter(piece));
            }
        }
    } else if !word.is_empty() {
        // Hebrew joins "in", "the", "and" and the like to the word, as a model number is joined to a product.
        let bare = word
            .strip_prefix(['ב', 'ה', 'ו', 'כ', 'ל', 'מ', 'ש'])
            .unwrap_or(word.trim_end_matches(char::is_numeric));
        words.extend((bare.len() < word.len() && bare.chars().count() > 2).then(|| bare.to_owned()));
        words.push(word);
    }
}

/// The words of the text that are not stop words of its language.
pub fn content_words(text: &str) -> Vec<String> {
    let mut words = words(text);
    let language = detect(&words, Language::ENGLISH, SHORT_TEXT_MARGIN);
    words.retain(|word| !language.is_stop_word(word));
    words
}

/// What the forms of a word share, such as `allerg` for "allergy" and "allergic".
///
/// It compares short texts, whose language cannot be told, so it stems as English and keeps only the first letters.
pub fn root(word: &str) -> String {
    let word = text::fold(IRREGULAR.get(word).unwrap_or(&word));
    if word.len() > MAX_STEMMED_BYTES || word.contains(char::is_numeric) {
        return word;
    }
    // No ending is taken off a word in another script, so less of it is kept.
    let letters = if word.is_ascii() { ROOT_LETTERS } else { ROOT_LETTERS - 1 };
    Stemmer::create(Algorithm::English).stem(&word).chars().take(letters).collect()
}

/// The first letters of the words that carry meaning, by which "diabetic" goes with "diabetes" in any language.
pub fn word_starts(text: &str) -> Vec<String> {
    let start = |word: &String| text::fold(word).chars().take(ROOT_LETTERS - 1).collect();
    content_words(text).iter().map(start).collect()
}

/// The terms that a word is found by.
pub struct Terms {
    /// Its stem, and the stem of its spelling without accents if that is another.
    pub stems: Vec<Term>,
    /// The first letters of its stem, which join what stemming leaves apart: a derivation, a typo, a cognate.
    pub start: Option<Term>,
}

pub fn terms(word: &str, language: Language) -> Terms {
    let term = |stem: &str, kind: &str| {
        let mut hasher = DefaultHasher::new();
        (stem, kind).hash(&mut hasher);
        hasher.finish()
    };
    if word.len() > MAX_STEMMED_BYTES || word.starts_with(|c| text::is_unspaced(c) || !text::is_word_char(c))
    {
        return Terms { stems: vec![term(word, "")], start: None };
    }
    let (code, algorithm) = match word.chars().next() {
        Some('\u{400}'..='\u{4ff}') => ("ru", Algorithm::Russian),
        Some('\u{370}'..='\u{3ff}') => ("el", Algorithm::Greek),
        Some('\u{600}'..='\u{6ff}') => ("ar", Algorithm::Arabic),
        _ => LANGUAGES[usize::from(language.0)],
    };
    let word = IRREGULAR.get(word).filter(|_| code == "en").unwrap_or(&word);
    let stemmer = Stemmer::create(algorithm);
    let stem = text::fold(&stemmer.stem(word));
    let mut stems = vec![term(&stem, code)];
    if !word.is_ascii() {
        stems.push(term(&text::fold(&stemmer.stem(&text::fold(word))), code));
        stems.dedup();
    }
    let letters = if stem.contains(|c: char| c.is_numeric()) { usize::MAX } else { START_LETTERS };
    Terms { stems, start: Some(term(&String::from_iter(stem.chars().take(letters)), "start")) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn english_is_told_from_other_languages() {
        for text in [
            "What car do I have?",
            "Drives a Škoda",
            "Vegetarian",
            "Where did Zoë meet José?",
            "Hates cilantro",
            "Works at MIT",
            "Son Ben plays drums",
            "Loves crème brûlée",
            "Owns Skoda Octavia estate, diesel, bought 2019, silver paint, tow bar fitted",
            "Is Die Hard a Christmas film?",
        ] {
            assert!(is_english(text), "{text}");
        }
        for text in [
            "Wo wohne ich?",
            "¿Qué coche tengo?",
            "Quelle est ma voiture ?",
            "我的车是什么",
            "Где я живу?",
            "Hangi şehirde yaşıyorum?",
            "Saya suka makan nasi goreng setiap pagi bersama keluarga saya tercinta",
        ] {
            assert!(!is_english(text), "{text}");
        }
    }
}
