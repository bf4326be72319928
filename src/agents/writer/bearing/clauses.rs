//! Cuts a person's sentences into clauses, and tells how each is meant: stated, denied, supposed or asked.

use std::sync::LazyLock;

use regex::Regex;

use crate::base::text;
use crate::search::{is_english, root};

const OPENS_A_CLAUSE: &str = "and but because so though although while whereas since where who which if unless given then \
    aber weil wenn falls pero porque mais parce но если";
const OPENERS: &str = "and but so well ok okay hey hi also actually please then oh um btw";
const FIRST_PERSON: &str = "i im ive me myself we us";
const POSSESSIVES: &str = "my our";
const THIRD_PERSON: &str = "he she his her they their";
const QUESTION_WORDS: &str = "what whats how why when where which who";
const AUXILIARIES: &str = "is are am was were do does did can could should would will shall have has s";
const CONDITIONS: &str = "if unless wenn falls если";
/// After one of these, the rest of the sentence is make-believe.
const PRETENCES: &str = "suppose supposing imagine pretend assume assuming hypothetically";

const RELATIONS: &str = "sister brother mother mum mom father dad parents son daughter kid kids child children wife \
    husband partner spouse girlfriend boyfriend fiance fiancee friend flatmate roommate housemate neighbour neighbor \
    colleague coworker boss manager aunt uncle cousin niece nephew grandmother grandma grandfather grandpa ex landlord \
    client teacher dog cat";
pub const NEGATIONS: &str = "not no never neither nor nicht kein keine keinen keinem nie nunca pas jamais non nao niet \
    geen nooit не нет";

/// What follows one of these is not so.
static DENIAL: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(&format!(r"\b(?:{})\b", NEGATIONS.replace(' ', "|"))));
static FAILURE: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"\b(?:failed|turned down|declined)\b"));
/// What follows one of these was so, and is over.
static ENDING: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(
        r"\b(?:used to|quit|stopped|g[ai]ve[n]? up|(?:i|we|ve|have|just|and) left|sold|cancell?ed|(?:switched|moved) (?:away )?from)\b",
    )
});
static SUPPOSITION: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(concat!(
        r"\b(?:would|might|maybe|perhaps|wish|someday|considering|thinking (?:about|of)|dream(?:ing)? of",
        r"|(?:i|we) (?:d|may|could)|(?:want|hope|hoping|plan|planning) to|wurde|vielleicht|quizas|peut etre)\b"
    ))
});
/// These look like a denial, a supposition or a question, and are none.
static IDIOM: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(concat!(
        r"\b(?:not (?:only|just|long ago|tell you|wait|believe|live without|get enough|stop|help|forget|mind)|never (?:miss|forget|stopped|been \w+er)",
        r"|no (?:i|we|it|my|doubt|wonder|secret)\b|(?:d|would) say|d (?:been|just|already|always|had)|(?:m|am|get|got|getting) used to",
        r"|(?:did|do|have) (?:i|you) (?:know|mention|mentioned|tell you|told you)|guess what|(?:can|could|will) you (?:please )?(?:remember|note))\b"
    ))
});
static CONTRACTION: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(
        r"\b(?:(do|does|did|is|are|was|were|have|has|had|would|could|should|wo|ca|ai)n ?t|(can)not)\b",
    )
});
/// Punctuation within a number or a word ends no clause.
static PAUSE: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"[,;:]\s|\s[-–]\s|[—()\n]"));

/// Why a clause does not state its words as true now.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mood {
    Denied,
    Ended,
    Supposed,
    Asked,
}

pub struct Clause {
    /// Folded, with "don't" as "do not".
    words: Vec<String>,
    pub roots: Vec<String>,
    is_english: bool,
    is_asked: bool,
    is_conditional: bool,
    /// The words that name its subject, if that is someone other than the speaker.
    pub other_subject: Vec<String>,
}

pub fn clauses(said: &str) -> Vec<Clause> {
    text::sentences(said).into_iter().flat_map(clauses_of_sentence).collect()
}

pub fn is_among(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}

/// The text's words, folded, with "don't" as "do not".
pub fn plain_words(written: &str) -> Vec<String> {
    CONTRACTION.replace_all(&text::fold(written), "$1$2 not").split_whitespace().map(str::to_owned).collect()
}

fn clauses_of_sentence(sentence: &str) -> Vec<Clause> {
    let pieces = pieces(sentence);
    let opens_with =
        |words: &[String], list: &str| first_word(words).is_some_and(|at| is_among(list, &words[at]));
    let has_condition = pieces.iter().any(|words| opens_with(words, CONDITIONS));
    let ends_asking = sentence.trim_end().ends_with(['?', '？']);
    // The word order of a question is known for English alone.
    let is_english = is_english(sentence);
    let is_foreign_question = ends_asking && pieces.len() == 1 && !is_english;
    let mut is_pretence = false;
    let mut found: Vec<Clause> = Vec::new();
    for words in pieces {
        is_pretence |= words.iter().take(3).any(|word| is_among(PRETENCES, word));
        let is_consequence = has_condition && words.iter().any(|word| is_among("ll will", word));
        let continues = found.last().filter(|_| words[0] == "and" && !has_subject(&words));
        found.push(Clause {
            is_english,
            roots: words.iter().map(|word| root(word)).collect(),
            is_asked: is_foreign_question || asks(&words, ends_asking),
            is_conditional: is_pretence
                || is_consequence
                || opens_with(&words, CONDITIONS)
                || continues.is_some_and(|before| before.is_conditional),
            other_subject: continues.map_or_else(|| other_subject(&words), |it| it.other_subject.clone()),
            words,
        });
    }
    found
}

fn pieces(sentence: &str) -> Vec<Vec<String>> {
    let mut pieces = Vec::new();
    for stretch in PAUSE.split(&sentence.replace("non-", "non").replace(" as I ", ", I ")) {
        let mut words = plain_words(stretch);
        if words.starts_with(&["what".into(), "if".into()]) {
            words.remove(0);
        }
        let goes_on =
            |before: &String, word: &String| !is_among(OPENS_A_CLAUSE, word) || is_among(OPENERS, before);
        pieces.extend(words.chunk_by(goes_on).map(<[String]>::to_vec));
    }
    pieces
}

fn first_word(words: &[String]) -> Option<usize> {
    words.iter().position(|word| !is_among(OPENERS, word))
}

fn has_subject(words: &[String]) -> bool {
    words.iter().any(|word| [FIRST_PERSON, POSSESSIVES, THIRD_PERSON].iter().any(|list| is_among(list, word)))
}

fn asks(words: &[String], ends_asking: bool) -> bool {
    let Some([first, second, ..]) = first_word(words).map(|at| &words[at..]) else { return false };
    let is_inverted = match first.as_str() {
        // These also open a clause that describes.
        "who" | "which" => false,
        "where" | "when" => is_among(AUXILIARIES, second),
        _ if is_among(QUESTION_WORDS, first) => ends_asking || is_among(AUXILIARIES, second),
        _ => is_among(AUXILIARIES, first) && (ends_asking || is_among("i we you", second)),
    };
    is_inverted && !IDIOM.find(&words.join(" ")).is_some_and(|idiom| idiom.as_str().contains(first.as_str()))
}

fn other_subject(words: &[String]) -> Vec<String> {
    let Some(words) = first_word(words).map(|at| &words[at..]) else { return Vec::new() };
    if words.iter().any(|word| is_among(FIRST_PERSON, word)) {
        return Vec::new();
    }
    let length = match words {
        [first, ..] if is_among(THIRD_PERSON, first) || is_among(RELATIONS, first) => 1,
        [article, second, ..]
            if article == "a" && (is_among(RELATIONS, second) || is_among("guy man woman", second)) =>
        {
            2
        }
        [first, rest @ ..] if is_among(POSSESSIVES, first) => {
            rest.iter().take(2).position(|word| is_among(RELATIONS, word)).map_or(0, |at| at + 2)
        }
        // A name, since a thing that is the speaker's comes with "my" or "the".
        [first, verb, ..] if is_among("is has was lives works plays drives owns likes loves", verb) => {
            let is_theirs = words.iter().any(|word| is_among(POSSESSIVES, word));
            usize::from(
                !is_theirs && !is_among("it that this there here what which who where home work life", first),
            )
        }
        _ => 0,
    };
    words[..length].to_vec()
}

impl Clause {
    /// How the clause means the words at these places. `None` if it states them.
    pub fn mood(&self, places: &[usize]) -> Option<Mood> {
        let last = *places.last()?;
        let before = self.words[..last].join(" ");
        let before = IDIOM.replace_all(&before, "");
        // In "I left Acme for Initech", the ending does not reach Initech.
        let has_ended = ENDING
            .find_iter(&before)
            .last()
            .is_some_and(|ending| !before[ending.end()..].split(' ').any(|word| is_among("for to", word)));
        let is_presupposed = |at: &usize| self.is_presupposed(*at, 0);
        // In Portuguese "no" means "in the", and in "I didn't move until May" the move took place.
        let denies = |found: regex::Match| self.is_english || found.as_str() != "no" || found.start() == 0;
        let is_denied =
            DENIAL.find_iter(&before).any(denies) && !self.words.iter().any(|word| word == "until");
        if has_ended {
            Some(Mood::Ended)
        } else if FAILURE.is_match(&before) || (is_denied && !is_presupposed(&places[0])) {
            Some(Mood::Denied)
        } else if places.iter().any(is_presupposed) {
            None
        } else if self.is_conditional || SUPPOSITION.is_match(&before) {
            Some(Mood::Supposed)
        } else {
            self.is_asked.then_some(Mood::Asked)
        }
    }

    /// Whether the word comes just after a "my" that stands at `from` or later, as the dog does in "Is my dog ill?"
    pub fn is_presupposed(&self, at: usize, from: usize) -> bool {
        self.words[at.saturating_sub(2).max(from).min(at)..at].iter().any(|word| is_among(POSSESSIVES, word))
    }

    /// Whether it states nothing at all, as a question or a condition does. A polite request is neither.
    pub fn states_nothing(&self) -> bool {
        let whole = self.words.join(" ");
        let is_request =
            ["can you", "could you", "would you", "will you"].iter().any(|it| whole.contains(it));
        !is_request
            && (self.is_asked || self.is_conditional || SUPPOSITION.is_match(&IDIOM.replace_all(&whole, "")))
    }
}
