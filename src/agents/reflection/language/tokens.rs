//! Text as a row of words in their dictionary form, with numbers, times and synonyms spelled one way.

use std::sync::LazyLock;

use regex::Regex;

use super::lexicon::{heads, is, is_known};
use crate::base::text;

pub const WEEKDAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
pub const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
pub const MONTH_LIKE_NAMES: [&str; 9] = ["jan", "mar", "april", "may", "june", "jun", "jul", "august", "dec"];
const UNITS: &str = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen \
    seventeen eighteen nineteen";
const TENS: &str = "twenty thirty forty fifty sixty seventy eighty ninety";
const ORDINALS: &str =
    "ground first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth";
const LONGEST_PHRASE: usize = 3;

static PIECE: LazyLock<Regex> = LazyLock::new(|| {
    let time = r"\d{1,2}(?:[:.]\d\d)? ?[aApP]\.?[mM]\b";
    text::pattern(&format!(r"{time}|\w+(?:(?:[-'’./@+]\w+)|(?:[:,]\d+))*(?:\+\+|#)?|[$€£%:;,.!?]"))
});
static TIME: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r"^(\d{1,2})(?::(\d\d)|(?:[:.](\d\d))? ?([ap])\.?m)$"));
static MEASURE: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"^(\d+(?:\.\d+)?)-?(\p{L}[\p{L}-]*)$"));

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Plain,
    /// Written with a capital where no other word would be.
    Name,
    Number,
    /// A time of day.
    Time,
    Weekday,
    Month,
    /// `'s`
    Possessive,
    Punctuation,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Bare,
    /// Plural, or the third person.
    S,
    Past,
    Ing,
}

#[derive(Clone, Debug)]
pub struct Token {
    /// In lower case.
    pub written: String,
    /// The dictionary form.
    pub lemma: String,
    /// The dictionary form of its group of synonyms.
    pub sense: String,
    pub kind: Kind,
    pub form: Form,
}

impl Token {
    fn new(word: &str, kind: Kind) -> Self {
        Self {
            written: word.to_owned(),
            lemma: word.to_owned(),
            sense: word.to_owned(),
            kind,
            form: Form::Bare,
        }
    }

    pub fn is(&self, list: &str) -> bool {
        self.kind != Kind::Name && (is(list, &self.lemma) || is(list, &self.sense) || is(list, &self.written))
    }

    pub fn is_one_of(&self, words: &[&str]) -> bool {
        words.contains(&self.written.as_str())
    }
}

pub fn tokens(sentence: &str) -> Vec<Token> {
    let mut tokens: Vec<Token> = Vec::new();
    for piece in PIECE.find_iter(sentence) {
        let lower = piece.as_str().to_lowercase().replace('’', "'");
        let is_capital = piece.as_str().starts_with(char::is_uppercase);
        let is_first =
            tokens.last().is_none_or(|last| last.kind == Kind::Punctuation && !last.is_one_of(&[",", ":"]));
        let (word, clitic) = split_clitic(&lower);
        let after = if clitic.is_empty() { &sentence[piece.end()..] } else { clitic };
        if is_capital && MONTH_LIKE_NAMES.contains(&word) && !is_used_as_month(tokens.last(), after) {
            tokens.push(Token::new(word, if is_first && word == "may" { Kind::Plain } else { Kind::Name }));
        } else {
            push_word(&mut tokens, word, is_capital, is_first);
        }
        match clitic {
            "'s" if !["it", "he", "she", "that", "there", "what", "who", "here"].contains(&word) => {
                tokens.push(Token::new("'s", Kind::Possessive))
            }
            "" => {}
            "'s" => push_word(&mut tokens, "is", false, false),
            spelled_out => push_word(&mut tokens, spelled_out, false, false),
        }
    }
    join_phrases(tokens)
}

/// Whether a word that is a first name as well as a month, such as Jan or April, is the month here.
fn is_used_as_month(before: Option<&Token>, after: &str) -> bool {
    let leads_to_a_time = |token: &Token| {
        token.kind == Kind::Number
            || token.lemma == "be"
            || (token.is("prepositions") && !token.is_one_of(&["with", "about", "as", "at"]))
            || token
                .is_one_of(&["this", "next", "last", "every", "each", "early", "late", "mid", "through", ":"])
    };
    let is_owner = after.starts_with("'s");
    !is_owner
        && (after.trim_start().starts_with(|c: char| c.is_ascii_digit())
            || before.is_some_and(leads_to_a_time))
}

fn split_clitic(word: &str) -> (&str, &'static str) {
    match word {
        "can't" | "cannot" => return ("can", "not"),
        "won't" => return ("will", "not"),
        "isnt" | "arent" | "doesnt" | "dont" | "didnt" | "wasnt" | "hasnt" => {
            return (&word[..word.len() - 2], "not");
        }
        _ => {}
    }
    let clitics = [
        ("n't", "not"),
        ("'s", "'s"),
        ("'m", "am"),
        ("'re", "are"),
        ("'ve", "have"),
        ("'ll", "will"),
        ("'d", "would"),
    ];
    clitics
        .into_iter()
        .find_map(|(ending, meaning)| Some((word.strip_suffix(ending)?, meaning)))
        .unwrap_or((word, ""))
}

fn push_word(tokens: &mut Vec<Token>, word: &str, is_capital: bool, is_first: bool) {
    let singular = word.strip_suffix('s').unwrap_or(word);
    let month = MONTHS.into_iter().find(|month| {
        *month == word || (word.len() >= 3 && word.len() <= 4 && month.starts_with(word) && word != "marc")
    });
    if let Some(time) = time_of_day(word) {
        tokens.push(Token::new(&time, Kind::Time));
    } else if let Some(value) = number(word) {
        push_number(tokens, word, value);
    } else if let Some(measure) = MEASURE.captures(word) {
        push_word(tokens, &measure[1], false, false);
        let unit = measure[2].split('-').filter(|part| !["st", "nd", "rd", "th"].contains(part));
        unit.for_each(|part| push_word(tokens, if part == "k" { "thousand" } else { part }, false, false));
    } else if word.starts_with(|c: char| c.is_ascii_digit()) || word.contains('@') {
        tokens.push(Token::new(word, Kind::Number));
    } else if WEEKDAYS.contains(&singular) {
        let form = if singular == word { Form::Bare } else { Form::S };
        tokens.push(Token { form, ..Token::new(singular, Kind::Weekday) });
    } else if let Some(month) = month.filter(|_| is_capital && !is_first) {
        tokens.push(Token { written: word.to_owned(), ..Token::new(month, Kind::Month) });
    } else if word.len() == 1 && ":;,.!?".contains(word) {
        tokens.push(Token::new(word, Kind::Punctuation));
    } else if word.contains(text::is_unspaced) {
        tokens.extend(crate::search::content_words(word).iter().map(|piece| Token::new(piece, Kind::Plain)));
    } else {
        let (lemma, form) = lemma(word);
        let is_name = is_capital
            && !["i", "user"].contains(&word)
            && !(is_first && (is_known(&lemma) || form != Form::Bare && is_plural_or_verb(word)));
        let sense = heads("synonyms", word)
            .chain(heads("synonyms", &lemma))
            .next()
            .map_or_else(|| lemma.clone(), str::to_owned);
        let plain = Token { written: word.to_owned(), lemma, sense, kind: Kind::Plain, form };
        tokens.push(if is_name { Token { kind: Kind::Name, form: Form::Bare, ..plain } } else { plain });
    }
}

/// `Backups` is a word, and `James` and `Ines` are names.
fn is_plural_or_verb(word: &str) -> bool {
    word.len() > 5 && !word.ends_with("as") && !word.ends_with("os") && !word.ends_with("les")
}

fn time_of_day(word: &str) -> Option<String> {
    match word {
        "noon" | "midday" => return Some("12:00".into()),
        "midnight" => return Some("0:00".into()),
        _ if !word.starts_with(|c: char| c.is_ascii_digit()) => return None,
        _ => {}
    }
    let found = TIME.captures(word)?;
    let hour: u32 = found[1].parse().ok()?;
    let hour = found.get(4).map_or(hour, |half| hour % 12 + if half.as_str() == "p" { 12 } else { 0 });
    Some(format!("{hour}:{}", found.get(2).or(found.get(3)).map_or("00", |minutes| minutes.as_str())))
}

fn number(word: &str) -> Option<f64> {
    if word.starts_with(|c: char| c.is_ascii_digit()) {
        // A version such as 1.20 is not 1.2, and a long row of digits is a name.
        let is_exact =
            word.len() <= 12 && !(word.contains('.') && word.ends_with('0')) && !word.contains('e');
        return word.replace(',', "").parse().ok().filter(|_| is_exact);
    }
    let among = |words: &str, word: &str| {
        words.split_whitespace().position(|known| known == word).map(|at| at as f64)
    };
    let tens = |word| among(TENS, word).map(|at| 20.0 + 10.0 * at);
    match word {
        "hundred" => Some(100.0),
        "thousand" => Some(1e3),
        "million" => Some(1e6),
        "twice" => Some(2.0),
        "dozen" => Some(12.0),
        _ => {
            let compound = || {
                word.split_once('-').and_then(|(first, second)| Some(tens(first)? + among(UNITS, second)?))
            };
            among(UNITS, word).or_else(|| among(ORDINALS, word)).or_else(|| tens(word)).or_else(compound)
        }
    }
}

fn push_number(tokens: &mut Vec<Token>, word: &str, mut value: f64) {
    let before = tokens
        .last()
        .filter(|last| last.kind == Kind::Number)
        .and_then(|last| last.lemma.parse::<f64>().ok());
    match before {
        // After a number, it is the unit of time.
        Some(_) if word == "second" => return tokens.push(Token::new(word, Kind::Plain)),
        Some(before) if ["hundred", "thousand", "million"].contains(&word) => {
            tokens.pop();
            value *= before;
        }
        _ => {}
    }
    tokens.push(Token { written: word.to_owned(), ..Token::new(&value.to_string(), Kind::Number) });
}

fn lemma(word: &str) -> (String, Form) {
    if let Some(base) = heads("irregular", word).next().filter(|base| *base != word) {
        let form = match word {
            "was" | "were" | "been" | "had" | "did" | "done" | "went" | "gone" => Form::Past,
            "being" | "having" => Form::Ing,
            _ => Form::S,
        };
        return (base.to_owned(), form);
    }
    if let Some(base) = heads("irregular_past", word).next().filter(|base| *base != word) {
        return (base.to_owned(), Form::Past);
    }
    let is_uninflected = ["ss", "us", "is", "eed"].iter().any(|ending| word.ends_with(ending))
        || word.len() <= 3
        || !word.is_ascii();
    let (stem, form) = match (word.strip_suffix("ing"), word.strip_suffix("ed"), word.strip_suffix('s')) {
        _ if is_uninflected || is("light", word) => return (word.to_owned(), Form::Bare),
        (Some(stem), ..) if stem.len() > 1 => (stem, Form::Ing),
        (_, Some(stem), _) => (stem, Form::Past),
        (.., Some(stem)) => (stem, Form::S),
        _ => return (word.to_owned(), Form::Bare),
    };
    let shorter = &stem[..stem.len() - 1];
    let with_y = stem.strip_suffix("ie").or(stem.strip_suffix('i')).map(|start| format!("{start}y"));
    let undoubled =
        (form != Form::S && shorter.ends_with(&stem[stem.len() - 1..])).then(|| shorter.to_owned());
    let without_e = (form == Form::S
        && ["che", "she", "sse", "xe"].iter().any(|ending| stem.ends_with(ending)))
    .then(|| shorter.to_owned());
    let with_e = (form != Form::S).then(|| format!("{stem}e"));
    let guesses = [with_e, Some(stem.to_owned()), with_y.clone(), undoubled, without_e.clone()];
    match guesses
        .into_iter()
        .flatten()
        .find(|guess| is("verbs", guess) || is("synonyms", guess) || (form == Form::S && is_known(guess)))
    {
        Some(known) => (known, form),
        None if form == Form::S => (with_y.or(without_e).unwrap_or_else(|| stem.to_owned()), form),
        None => (word.to_owned(), if form == Form::Past { form } else { Form::Bare }),
    }
}

/// Makes one token of each phrase that the lexicon lists, such as `look after`.
fn join_phrases(tokens: Vec<Token>) -> Vec<Token> {
    let (mut joined, mut rest) = (Vec::new(), tokens.as_slice());
    while let [first, ..] = rest {
        let phrase = |length: usize| {
            let words = rest.get(..length).filter(|_| first.kind == Kind::Plain)?;
            let spelled = |start: &str| {
                [start]
                    .into_iter()
                    .chain(words[1..].iter().map(|word| word.written.as_str()))
                    .collect::<Vec<_>>()
                    .join("_")
            };
            let phrase = [spelled(&first.written), spelled(&first.lemma)]
                .into_iter()
                .find(|phrase| is_known(phrase))?;
            let sense = heads("synonyms", &phrase).next().map_or_else(|| phrase.clone(), str::to_owned);
            Some((length, Token { written: phrase, sense, ..first.clone() }))
        };
        let (length, token) =
            (2..=LONGEST_PHRASE).rev().find_map(phrase).unwrap_or_else(|| (1, first.clone()));
        joined.push(token);
        rest = &rest[length..];
    }
    joined
}
