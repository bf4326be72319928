//! Splits a text into claims: who or what, does what, to what, and whether that is denied.

use super::lexicon::is;
use super::tokens::{Form, Kind, Token, tokens};
use crate::text;

pub const USER: &str = "user";
/// A longer text is a document, of which the start is read.
const MAX_CLAIMS: usize = 12;
const MAX_SENTENCE_CHARS: usize = 600;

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
    fn new(sense: &str, kind: Kind) -> Self {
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

pub fn claims(source: &str, speaker: Speaker) -> Vec<Claim> {
    let mut found: Vec<Claim> = Vec::new();
    for sentence in text::sentences(source).into_iter().take(MAX_CLAIMS) {
        let mut all = tokens(&text::clip(sentence, MAX_SENTENCE_CHARS));
        let is_question = all.last().is_some_and(|last| last.written == "?");
        resolve_pronouns(&mut all, speaker);
        let mut subject = tokens(speaker.about)
            .iter()
            .map(|token| Word::new(&token.sense, if token.sense == USER { Kind::Plain } else { Kind::Name }))
            .collect();
        for clause in clauses(&all) {
            let refers_back =
                clause.first().is_some_and(|first| first.is_one_of(&["he", "she", "they", "it"]));
            if let Some(earlier) = found.last().filter(|_| refers_back) {
                subject = earlier.subject.clone();
            }
            let Some(mut claim) = read(&clause[usize::from(refers_back)..], &subject) else { continue };
            claim.is_assertion &= !(is_question || (speaker.is_model && claim.is_an_order()));
            subject = claim.subject.clone();
            found.extend(implied(&claim).into_iter().chain([claim]).rev());
        }
    }
    found.truncate(MAX_CLAIMS);
    found
}

fn resolve_pronouns(tokens: &mut Vec<Token>, speaker: Speaker) {
    for at in (0..tokens.len()).rev() {
        let token = &mut tokens[at];
        let is_owner = token.is_one_of(&["my", "your"]);
        if token.is_one_of(&["you", "your"]) {
            token.sense = if speaker.is_model { USER } else { "assistant" }.into();
        } else if token.is_one_of(&["i", "me", "my"]) && speaker.is_model {
            token.sense = "assistant".into();
        }
        if is_owner {
            (token.written, token.lemma) = (token.sense.clone(), token.sense.clone());
            let possessive = Token { written: "'s".into(), kind: Kind::Possessive, ..token.clone() };
            tokens.insert(at + 1, possessive);
        }
    }
}

/// Splits where `and`, `but` or `;` is followed by a verb of its own.
fn clauses(tokens: &[Token]) -> Vec<&[Token]> {
    let (mut found, mut start) = (Vec::new(), 0);
    for (at, token) in tokens.iter().enumerate() {
        let rest = &tokens[at + 1..];
        let next = rest.iter().position(|token| {
            !token.is("changes") && !token.is_one_of(&["also", "then", "still", "no_longer", "never"])
        });
        let starts_clause = next.is_some_and(|next| {
            let token = &rest[next];
            let is_finite = is_verb(token)
                && matches!(token.form, Form::S | Form::Past)
                && rest.get(next + 1).is_some_and(|after| after.kind != Kind::Punctuation);
            is_finite || token.is_one_of(&["i", "he", "she", "they", "it"]) || token.is("modals")
        });
        let splits = token.written == ";" || (token.is_one_of(&["and", "but", "so", ","]) && starts_clause);
        if splits && find_verb(&tokens[start..at]).is_some() {
            found.push(&tokens[start..at]);
            start = at + 1;
        }
    }
    found.push(&tokens[start..]);
    found
}

fn is_auxiliary(token: &Token) -> bool {
    token.kind == Kind::Plain && (["be", "have", "do"].contains(&token.lemma.as_str()) || token.is("modals"))
}

fn is_verb(token: &Token) -> bool {
    is_auxiliary(token) || (token.kind == Kind::Plain && is("verbs", &token.lemma))
}

/// Many verbs are nouns too, so the one that agrees with what precedes it is taken.
fn find_verb(tokens: &[Token]) -> Option<usize> {
    let agrees = |at: usize| {
        let token = &tokens[at];
        let before = tokens[..at].iter().rev().find(|before| {
            !before.is("changes")
                && !before.is("habits")
                && !before.is("negations")
                && !before.is_one_of(&[
                    "also",
                    "still",
                    "really",
                    "often",
                    "only",
                    "once",
                    "no_longer",
                    "surely",
                    "just",
                ])
        });
        let Some(before) = before else {
            return is_verb(token)
                && (is_auxiliary(token)
                    || !tokens
                        .get(at + 1..)
                        .and_then(find_verb)
                        .is_some_and(|next| is_auxiliary(&tokens[at + 1 + next]) && next < 3));
        };
        let in_noun_phrase = before.kind == Kind::Possessive
            || before.is("prepositions")
            || before.is_one_of(&["the", "a", "an", "our", "their", "his", "her", "favourite", "favorite"]);
        let is_person = before.sense == USER || before.kind == Kind::Name;
        let next_is_verb = tokens.get(at + 1).is_some_and(|next| {
            (is_auxiliary(next) && next.form != Form::Ing)
                || (token.form == Form::S && next.form == Form::Bare && is_verb(next) && !is_person && at < 2)
        });
        let fits = match token.form {
            Form::S | Form::Past => is_verb(token) || (is_person && token.kind == Kind::Plain),
            Form::Bare => {
                is_verb(token)
                    && (before.form == Form::S
                        || before.is_one_of(&["i", "you", "we", "they"])
                        || token.is("endings"))
            }
            Form::Ing => false,
        };
        is_auxiliary(token) || (fits && !in_noun_phrase && !next_is_verb)
    };
    let guess = |at: &usize| {
        *at > 0 && tokens[*at].form == Form::S && tokens[*at].kind == Kind::Plain && *at + 1 < tokens.len()
    };
    (0..tokens.len())
        .find(|at| agrees(*at))
        .or_else(|| (0..tokens.len()).find(guess).filter(|_| tokens[0].written == "the"))
}

fn read(tokens: &[Token], unnamed: &[Word]) -> Option<Claim> {
    // `These days, …` and `As of May, …` come before the subject.
    let lead = tokens.iter().position(|token| token.written == ",").filter(|comma| {
        find_verb(&tokens[..*comma]).is_none() && (tokens[0].is("prepositions") || tokens[0].is("changes"))
    });
    let start = lead.map_or(
        if tokens.first()?.written == "these" && tokens.get(1)?.lemma == "day" { 2 } else { 0 },
        |comma| comma + 1,
    );
    let clause = &tokens[start..];
    let label = clause
        .iter()
        .position(|token| token.written == ":")
        .filter(|colon| (1..=5).contains(colon) && !clause[..*colon].iter().any(is_auxiliary));
    let at = label.or_else(|| find_verb(clause));
    let (before, mut after) = clause.split_at(at.unwrap_or_default());
    let mut claim = Claim {
        subject: subject(before, unnamed, label.is_some()),
        verb: if label.is_some() { "be" } else { "" }.into(),
        object: Vec::new(),
        is_denied: before.iter().any(|token| token.is("negations") || token.written == "no_longer"),
        tense: Tense::Present,
        is_assertion: !tokens.first()?.is("pleasantries")
            || tokens.iter().any(|token| token.kind == Kind::Possessive),
        is_particular: before
            .iter()
            .any(|token| token.kind == Kind::Possessive || token.is_one_of(&["the", "our", "this"])),
        is_implied: false,
        is_passive: false,
        tokens: tokens.to_vec(),
    };
    if at.is_some() && label.is_none() {
        after = read_verb(&mut claim, after);
    }
    claim.is_denied ^=
        after.iter().take(2).any(|token| token.is_one_of(&["no", "not", "never", "no_longer", "zero"]));
    claim.object = words(after);
    let gives_advice = clause.iter().take(4).any(|token| token.is("advice") && token.written != "can")
        || claim.subject.first().is_some_and(|first| first.sense == "assistant");
    claim.is_assertion &= !gives_advice;
    normalise(&mut claim);
    (claim.words().count() > unnamed.len() || !claim.verb.is_empty() || !claim.object.is_empty())
        .then_some(claim)
}

fn subject(tokens: &[Token], unnamed: &[Word], is_label: bool) -> Vec<Word> {
    let mut own = words(tokens);
    own.retain(|word| {
        !word.is("changes") && word.sense != "once" && word.sense != "new" && word.sense != "current"
    });
    // `The capital of Peru` is `Peru's capital`.
    own.sort_by_key(|word| word.role != "of");
    let is_owned = is_label
        || own.first().is_some_and(|first| first.sense == "favourite")
        || tokens.first().is_some_and(|first| first.is_one_of(&["his", "her", "their"]));
    let has_owner = own.first().is_some_and(|first| first.sense == USER)
        || tokens.iter().any(|token| token.kind == Kind::Possessive);
    if own.is_empty() || (is_owned && !has_owner) { [unnamed, &own].concat() } else { own }
}

/// Reads `has not been taking` or `stopped eating`, and gives what follows.
fn read_verb<'a>(claim: &mut Claim, mut rest: &'a [Token]) -> &'a [Token] {
    let mut last: Option<&Token> = None;
    while let [token, after @ ..] = rest {
        let follows = |lemmas: &[&str]| last.is_some_and(|last| lemmas.contains(&last.lemma.as_str()));
        let continues = match (last, token.form) {
            (None, _) => true,
            _ if !is_verb(token)
                && !(token.form == Form::Past && token.kind == Kind::Plain)
                && token.written != "born" =>
            {
                false
            }
            (Some(last), Form::Bare) => {
                last.is("modals")
                    || last.lemma == "do"
                    || last.written == "used_to"
                    || token.written == "born"
                    || token.is("endings")
            }
            (Some(last), Form::Ing) => follows(&["be", "start", "keep"]) || last.is("endings"),
            (_, Form::Past) => follows(&["be", "have", "get"]),
            (_, Form::S) => false,
        };
        if token.is_one_of(&["not", "never", "no_longer"]) {
            claim.is_denied ^= true;
        } else if continues {
            claim.tense = match (last, token.form) {
                _ if token.is_one_of(&["will", "shall"]) => Tense::Future,
                (None, Form::Past) => Tense::Past,
                (Some(_), Form::Past)
                    if follows(&["have"]) && token.lemma != "be" && token.lemma != "get" =>
                {
                    Tense::Past
                }
                (Some(_), Form::Ing) if claim.tense == Tense::Present && follows(&["be"]) => Tense::Ongoing,
                _ => claim.tense,
            };
            if last.is_some_and(|last| last.is("endings")) {
                (claim.is_denied, claim.tense) = (!claim.is_denied, Tense::Present);
            }
            claim.is_passive = token.form == Form::Past && follows(&["be", "get"]);
            (claim.verb, last) = (token.sense.clone(), Some(token));
        } else if !(token.is("changes")
            || token.is("habits")
            || token.is_one_of(&["also", "still", "really", "just", "already", "only"]))
        {
            break;
        }
        rest = after;
    }
    rest
}

fn words(tokens: &[Token]) -> Vec<Word> {
    let (mut role, mut found) = ("", Vec::new());
    for (at, token) in tokens.iter().enumerate() {
        let passes_over = token.is_one_of(&["instead", "rather"]) || (token.written == "not" && at > 1);
        if passes_over {
            role = "not";
        } else if token.is("prepositions") {
            role = if role == "not" && !found.last().is_some_and(|word: &Word| word.role == "not") {
                role
            } else {
                &token.written
            };
        } else if token.kind == Kind::Punctuation {
            role = "";
        } else if token.kind != Kind::Possessive
            && !token.is("negations")
            && token.written != "no_longer"
            && !is_light(tokens, at)
        {
            found.push(Word {
                sense: token.sense.clone(),
                kind: token.kind,
                role: role.to_owned(),
                is_plural: token.form == Form::S,
            });
        }
    }
    found
}

fn is_light(tokens: &[Token], at: usize) -> bool {
    let token = &tokens[at];
    let is_these_days = token.lemma == "day" && at > 0 && tokens[at - 1].written == "these";
    let is_age =
        token.lemma == "year" && tokens.get(at + 1).is_some_and(|next| next.is_one_of(&["old", "of"]));
    token.kind == Kind::Plain
        && (is("light", &token.written)
            || ["be", "do"].contains(&token.lemma.as_str())
            || is_these_days
            || is_age)
}

/// Brings the wordings of common claims to one form.
fn normalise(claim: &mut Claim) {
    let has_role = |claim: &Claim, role: &str| claim.object.iter().any(|word| word.role == role);
    let as_state = |claim: &mut Claim, verb: &str, from: &str, to: &str| {
        (claim.verb, claim.tense) = (verb.to_owned(), Tense::Present);
        claim.object.iter_mut().for_each(|word| {
            word.role = if word.role == from {
                to
            } else if word.role == "from" {
                "not"
            } else {
                &word.role
            }
            .to_owned()
        });
    };
    // `Thai is my favourite food` and `Helen is the user's manager`.
    let names_a_role = claim.object.first().is_some_and(|first| first.sense == USER)
        || claim
            .tokens
            .iter()
            .skip_while(|token| !["be", "become"].contains(&token.lemma.as_str()))
            .any(|token| token.kind == Kind::Possessive);
    if ["be", "become"].contains(&claim.verb.as_str())
        && names_a_role
        && claim.object.len() > 1
        && claim.object[0].role.is_empty()
        && claim.subject.iter().all(|word| word.sense != USER)
    {
        std::mem::swap(&mut claim.subject, &mut claim.object);
        claim.is_particular = true;
    }
    let first = claim.object.first().map(|word| word.sense.clone()).unwrap_or_default();
    let is_done = claim.tense == Tense::Past;
    match (claim.verb.as_str(), first.as_str()) {
        ("be", "like" | "dislike" | "live" | "work" | "speak" | "tend" | "lead" | "marry")
        | ("have", "allergy")
            if claim.is_about_a_person() =>
        {
            claim.verb = if first == "allergy" { "be".into() } else { claim.object.remove(0).sense };
        }
        ("name", _) => claim.verb = "be".into(),
        ("forbid", _) => (claim.verb, claim.is_denied) = ("allow".into(), !claim.is_denied),
        ("stand", _) if claim.is_denied => (claim.verb, claim.is_denied) = ("dislike".into(), false),
        ("move", _) if is_done && has_role(claim, "to") => {
            as_state(claim, if claim.is_about_a_person() { "live" } else { "be" }, "to", "in")
        }
        ("switch" | "change" | "upgrade", _) if is_done && has_role(claim, "to") => {
            as_state(claim, "switch", "to", "")
        }
        ("join", _) if is_done && claim.object.first().is_some_and(|word| word.kind == Kind::Name) => {
            as_state(claim, "work", "", "at")
        }
        ("become" | "promote" | "turn" | "rename", _) if is_done => as_state(claim, "be", "to", ""),
        ("start" | "take" | "get", "new" | "job") if is_done && claim.mentions("job") => {
            as_state(claim, "work", "with", "at")
        }
        ("go_off", _) => as_state(claim, "dislike", "", ""),
        ("leave" | "quit" | "resign", _)
            if claim.object.iter().any(|word| word.kind == Kind::Name) && is_done =>
        {
            as_state(claim, "", "", "");
            claim.object.iter_mut().for_each(|word| word.role.clear());
            claim.is_denied = !claim.is_denied;
        }
        ("stop" | "quit" | "ditch" | "give_up" | "sell" | "cancel" | "drop" | "avoid" | "lack", _)
            if is_done || claim.verb != "sell" =>
        {
            as_state(claim, "", "", "");
            claim.is_denied = !claim.is_denied;
        }
        _ => {}
    }
    if claim.verb == "dislike" {
        (claim.verb, claim.is_denied) = ("like".into(), !claim.is_denied);
    }
    if claim.verb == "be"
        && claim.subject.len() > 1
        && claim.subject.last().is_some_and(|last| last.sense == "name")
    {
        claim.subject.pop();
    }
    // In `prefers tea to coffee` the second is passed over, but not in `prefers to walk` or `trips over 100 km`.
    if claim.verb == "prefer" {
        let passes_over = |word: &Word| ["to", "over", "than"].contains(&word.role.as_str());
        let at = claim
            .object
            .iter()
            .position(passes_over)
            .filter(|at| *at > 0 && claim.object[*at].kind != Kind::Number);
        for word in
            claim.object.iter_mut().skip(at.unwrap_or(usize::MAX)).take_while(|word| passes_over(word))
        {
            word.role = "not".into();
        }
    }
}

/// What else must be so if this is.
fn implied(claim: &Claim) -> Vec<Claim> {
    let follows = Claim { is_assertion: false, is_implied: true, ..claim.clone() };
    let denial = |verb: &str, object: &str| Claim {
        verb: verb.into(),
        object: vec![Word::new(object, Kind::Plain)],
        is_denied: true,
        ..follows.clone()
    };
    // To speak of the user's brother is to say that they have one.
    if let [owner, .., owned] = claim.subject.as_slice()
        && owned.is("kinds")
        && claim.is_assertion
        && claim.tense != Tense::Past
    {
        return vec![Claim {
            subject: vec![owner.clone()],
            is_denied: false,
            ..denial("have", &owned.sense)
        }];
    }
    let is_only_child =
        claim.tokens.windows(2).any(|pair| pair[0].written == "only" && pair[1].lemma == "child");
    match claim
        .object
        .last()
        .map(|word| word.sense.as_str())
        .filter(|_| claim.verb == "be" && !claim.is_denied)
    {
        Some("vegetarian") => vec![denial("eat", "meat")],
        Some("vegan") => vec![denial("eat", "meat"), denial("eat", "dairy")],
        Some("teetotal" | "sober") => vec![denial("drink", "alcohol")],
        Some("child") if is_only_child => vec![denial("have", "sibling")],
        _ => Vec::new(),
    }
}
