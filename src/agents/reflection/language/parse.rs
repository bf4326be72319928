//! Splits a text into claims.

use super::claim::{Claim, Speaker, Tense, USER, Word};
use super::lexicon::is;
use super::meaning::{implied, normalise};
use super::tokens::{Form, Kind, Token, tokens};
use crate::base::text;

/// A longer text is a document, of which the start is read.
const MAX_CLAIMS: usize = 12;
const MAX_SENTENCE_CHARS: usize = 600;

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
            claim.is_assertion &=
                !(is_question || (speaker.is_model && (claim.is_an_order() || is_small_talk(&claim))));
            subject = claim.subject.clone();
            found.extend(implied(&claim).into_iter().chain([claim]).rev());
        }
    }
    found.truncate(MAX_CLAIMS);
    found
}

/// `That's lovely` and `You're all set`
fn is_small_talk(claim: &Claim) -> bool {
    let is_remark = claim.tokens.first().is_some_and(|first| first.is_one_of(&["that", "what", "how"]))
        && claim.tokens.iter().all(|token| token.sense != USER && token.kind != Kind::Name);
    let is_courtesy = claim.tokens.first().is_some_and(|first| first.written == "you")
        && claim.tokens[1..]
            .iter()
            .all(|token| token.is("courtesies") || token.is("light") || token.kind == Kind::Punctuation);
    is_remark || is_courtesy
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
            _ if !(is_verb(token)
                || (token.form == Form::Past && token.kind == Kind::Plain)
                || token.written == "born") =>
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
            role = if role == "not" && found.last().is_none_or(|word: &Word| word.role != "not") {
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
