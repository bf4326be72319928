//! A claim: who or what, does what, to what, and whether that is denied.

use super::lexicon::is;
use super::tokens::{Form, Kind, Token};

pub const USER: &str = "user";

/// Who wrote the text, and whom a sentence with no subject is about.
#[derive(Clone, Copy)]
pub struct Speaker<'a> {
    /// A model's `you` is the user, and its `I` is not.
    pub is_model: bool,
    pub about: &'a str,
}

#[derive(Clone, Debug)]
pub struct Word {
    pub sense: String,
    pub kind: Kind,
    /// The preposition that governs it; `not` for the side that a choice passes over.
    pub role: String,
    pub is_plural: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tense {
    Past,
    Present,
    /// `is training`
    Ongoing,
    Future,
}

#[derive(Clone, Debug)]
pub struct Claim {
    /// From the owner to what is owned: `user`, `sister`.
    pub subject: Vec<Word>,
    /// Empty if none was found.
    pub verb: String,
    pub object: Vec<Word>,
    pub is_denied: bool,
    pub tense: Tense,
    /// False for a question, advice or a pleasantry.
    pub is_assertion: bool,
    /// It says `the` or names an owner, so it is about one thing and no general truth.
    pub is_particular: bool,
    /// Nobody said it, but it follows from what was said.
    pub is_implied: bool,
    pub(super) is_passive: bool,
    pub(super) tokens: Vec<Token>,
}

impl Word {
    pub(super) fn new(sense: &str, kind: Kind) -> Self {
        Self { sense: sense.to_owned(), kind, role: String::new(), is_plural: false }
    }

    pub fn is(&self, list: &str) -> bool {
        is(list, &self.sense)
    }

    pub fn is_occupation(&self) -> bool {
        self.is("occupations")
            || (self.kind == Kind::Plain
                && ["ist", "ian"].iter().any(|end| self.sense.ends_with(end))
                && !self.is("exclusive"))
    }
}

impl Claim {
    pub fn words(&self) -> impl Iterator<Item = &Word> {
        self.subject.iter().chain(&self.object)
    }

    pub fn has(&self, list: &str) -> bool {
        self.tokens.iter().any(|token| token.is(list))
    }

    pub fn mentions(&self, sense: &str) -> bool {
        self.verb == sense || self.words().any(|word| word.sense == sense)
    }

    /// Words with no verb that we know are taken to be about the user only if they say so.
    pub fn concerns_the_user(&self) -> bool {
        if self.verb.is_empty() {
            self.tokens.iter().any(|token| token.sense == USER)
        } else {
            self.mentions(USER)
        }
    }

    pub fn is_question(&self) -> bool {
        self.tokens.last().is_some_and(|last| last.written == "?")
    }

    /// `Show prices in euros`
    pub(super) fn is_an_order(&self) -> bool {
        let after_commas = self.tokens.windows(2).filter(|pair| pair[0].written == ",").map(|pair| &pair[1]);
        self.tokens
            .first()
            .into_iter()
            .chain(after_commas)
            .any(|token| token.sense == self.verb && token.form == Form::Bare)
    }

    /// Whether its subject is the user, one of their people, or somebody's name.
    pub fn is_about_a_person(&self) -> bool {
        let is_person = |word: &Word| {
            word.sense == USER
                || word.kind == Kind::Name
                || (word.is("relations") && !["team", "project", "company"].contains(&word.sense.as_str()))
        };
        self.subject.last().is_some_and(is_person)
            && !(self.tokens.first().is_some_and(|first| first.written == "the")
                && self.subject[0].sense != USER)
    }

    /// The names that it gives to people and projects. Those after `in` or `at` are places.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let is_place = |word: &Word| {
            ["in", "at", "to", "from", "near"].contains(&word.role.as_str())
                && !["marry", "report"].contains(&self.verb.as_str())
        };
        let names_objects =
            ["be", "name", "have", "marry", "work", "report", "meet", "know", "lead", "manage"]
                .contains(&self.verb.as_str());
        let objects = self.object.iter().filter(move |word| {
            !is_place(word) && (names_objects || word.role == "with") && !self.mentions("favourite")
        });
        let named = self.object.windows(2).filter(|pair| pair[0].sense == "name").map(|pair| &pair[1]);
        self.subject
            .iter()
            .chain(objects)
            .chain(named)
            .filter(|word| word.kind == Kind::Name)
            .map(|word| word.sense.as_str())
    }

    /// The particular thing that it is about, such as `the billing service`.
    pub fn thing(&self) -> Option<String> {
        let words: Vec<&str> =
            self.subject.iter().filter(|word| word.sense != USER).map(|word| word.sense.as_str()).collect();
        (self.is_particular && !words.is_empty() && !self.has("timeless")).then(|| words.join(" "))
    }

    /// A word that claims of one kind share, whatever their wording.
    pub fn matter(&self) -> &str {
        if self.verb == "work" || self.object.iter().any(Word::is_occupation) {
            "job"
        } else if is("choices", &self.verb) {
            "choice"
        } else {
            &self.verb
        }
    }

    /// Its names and numbers, and its denial.
    pub fn particulars(&self) -> impl Iterator<Item = String> {
        let words = self.words().filter(|word| word.kind != Kind::Plain).map(|word| word.sense.clone());
        words.chain(self.is_denied.then(|| "not".to_owned()))
    }

    /// Whether it says of a person what only their own circle would know.
    pub fn is_private(&self) -> bool {
        let is_private_verb =
            ["live", "work", "like", "dislike", "prefer", "want", "marry", "study", "drive", "earn"]
                .contains(&self.verb.as_str());
        let is_private_state = self.object.iter().any(|word| word.sense == "allergy" || word.is("kin"));
        let is_ours = self.tokens.iter().any(|token| token.is_one_of(&["our", "we"]))
            || (self.is_particular && self.subject.iter().any(|word| word.is("relations")));
        is_ours
            || (self.is_about_a_person()
                && self.tense != Tense::Past
                && (is_private_verb || is_private_state))
    }
}
