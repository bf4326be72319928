//! What is said so plainly that a rule alone may retire a person's fact for it.

use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

use super::claim::{Claim, Tense};
use super::compare::{Relation, relate};
use super::tokens::{Form, Kind, Token};
use crate::base::text;

/// They make a claim hold only in part, or beside the other.
const HEDGES: [&str; 12] =
    ["also", "too", "that", "which", "when", "if", "another", "one", "sometimes", "partly", "may", "might"];
/// Small words that a plain denial may add or leave out.
const IDLE_IN_A_DENIAL: [&str; 17] = [
    "a",
    "an",
    "any",
    "be",
    "do",
    "now",
    "nowadays",
    "anymore",
    "longer",
    "more",
    "these",
    "actually",
    "still",
    "really",
    "currently",
    "user",
    "'s",
];
/// Somebody may have two of these, so a claim that gives no name may be about the other.
const MAY_BE_TWO: [&str; 11] = [
    "brother",
    "sister",
    "son",
    "daughter",
    "grandmother",
    "grandfather",
    "flatmate",
    "roommate",
    "dog",
    "cat",
    "pet",
];

/// The kind of each place in `places.txt`.
static PLACES: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
    let (mut places, mut kind) = (HashMap::new(), "");
    for line in include_str!("places.txt").lines().filter(|line| !line.starts_with('#')) {
        match line.strip_prefix('[') {
            Some(title) => kind = title.trim_end_matches(']'),
            None => places.extend(line.split(", ").map(|place| (place, kind))),
        }
    }
    places
});

/// Whether `later` ends `earlier` in so many words.
pub fn plainly_ends(earlier: &Claim, later: &Claim) -> bool {
    let is_comparable = !earlier.is_implied
        && !later.is_implied
        && earlier.tense != Tense::Past
        && (later.tense == Tense::Present || later.tense == earlier.tense)
        && earlier.verb == later.verb
        && subject(earlier) == subject(later);
    let is_hedged = later.tokens.iter().any(|token| token.is_one_of(&HEDGES));
    if !is_comparable
        || is_hedged
        || may_be_one_of_two(earlier)
        || relate(earlier, later) < Relation::Conflict
    {
        return false;
    }
    if earlier.is_denied != later.is_denied {
        return chosen(earlier) == chosen(later) && small_words(earlier) == small_words(later);
    }
    is_new_home(earlier, later) || is_new_favourite(earlier, later) || is_turned_round(earlier, later)
}

/// Whether the two have the same words in the same order, but for synonyms.
pub fn plainly_repeats(earlier: &Claim, later: &Claim) -> bool {
    relate(earlier, later) == Relation::Same
        && earlier.tense == later.tense
        && subject(earlier) == subject(later)
        && wording(earlier) == wording(later)
        && speaks_of_love(earlier) == speaks_of_love(later)
}

/// To love somebody says more than to like them.
fn speaks_of_love(claim: &Claim) -> bool {
    claim.object.iter().any(|word| word.kind == Kind::Name)
        && claim.tokens.iter().any(|it| it.lemma == "love")
}

fn is_new_home(earlier: &Claim, later: &Claim) -> bool {
    // People move to teams and tools too, so it takes the word "live".
    later.tokens.iter().any(|token| token.lemma == "live")
        && later.has("changes")
        && kind_of_home(earlier).is_some()
        && kind_of_home(earlier) == kind_of_home(later)
        && !may_be_one_place(earlier, later)
}

/// A place's names in two languages mostly start alike, as `Munich` and `München` do.
fn may_be_one_place(earlier: &Claim, later: &Claim) -> bool {
    let start = |claim: &Claim| {
        let name = claim.tokens.iter().rfind(|token| token.kind == Kind::Name)?;
        Some(text::fold(&name.written).chars().take(3).collect::<String>())
    };
    start(earlier) == start(later)
}

/// Of two places of different kinds, one may lie in the other. `None` unless it names one place and nothing else.
fn kind_of_home(claim: &Claim) -> Option<&'static str> {
    let mut words = claim.object.iter().filter(|word| !word.is("changes"));
    if !words.all(|word| word.kind == Kind::Name && word.role == "in") {
        return None;
    }
    let start = claim.tokens.iter().rposition(|token| token.is_one_of(&["in", "to"]))?;
    let names = claim.tokens[start..].iter().filter(|token| token.kind == Kind::Name);
    let names: Vec<&str> = names.map(|token| token.written.as_str()).collect();
    // `East Sussex` is what `Sussex` is.
    let listed = PLACES.get(names.join(" ").as_str()).or(names.last().and_then(|last| PLACES.get(last)));
    let is_region = |name: &&str| {
        name.ends_with("shire")
            || ["county", "province", "region", "district", "state", "area"].contains(name)
    };
    Some(match listed {
        Some(kind) => kind,
        None if names.iter().any(is_region) => "region",
        None => "town",
    })
}

fn is_new_favourite(earlier: &Claim, later: &Claim) -> bool {
    let is_the_only_one = |claim: &Claim| {
        claim.subject.iter().any(|word| word.sense == "favourite")
            && !claim.subject.iter().any(|word| word.is_plural)
            && !claim.tokens.first().is_some_and(|first| first.is_one_of(&["a", "one"]))
    };
    // `Tea in the morning` leaves room for `wine at night`.
    let has_occasion = |claim: &Claim| {
        let roles = ["in", "on", "at", "for", "with", "during", "after", "before"];
        claim.object.iter().any(|word| word.kind != Kind::Name && roles.contains(&word.role.as_str()))
    };
    [earlier, later].into_iter().all(|claim| is_the_only_one(claim) && !has_occasion(claim))
}

/// `Prefers coffee to tea` after `prefers tea to coffee`, and `moved from Ely` after `lives in Ely`.
fn is_turned_round(earlier: &Claim, later: &Claim) -> bool {
    // With a year, it may tell of a time before the earlier claim.
    let is_dated = later.object.iter().any(|word| word.kind == Kind::Number && word.role == "in");
    !is_dated && chosen(earlier) == passed_over(later) && passed_over(earlier).is_subset(&chosen(later))
}

fn may_be_one_of_two(claim: &Claim) -> bool {
    let is_unnamed = claim.subject.last().is_some_and(|last| last.kind != Kind::Name);
    is_unnamed
        && claim.subject.iter().any(|word| word.is("several") || MAY_BE_TWO.contains(&word.sense.as_str()))
}

fn subject(claim: &Claim) -> Vec<&str> {
    claim.subject.iter().map(|word| word.sense.as_str()).collect()
}

fn chosen(claim: &Claim) -> BTreeSet<&str> {
    let words = claim.object.iter().filter(|word| word.role != "not" && !word.is("changes"));
    words.map(|word| word.sense.as_str()).collect()
}

fn passed_over(claim: &Claim) -> BTreeSet<&str> {
    let words = claim.object.iter().filter(|word| word.role == "not" && !word.is("changes"));
    words.map(|word| word.sense.as_str()).collect()
}

/// The claim's tokens from where its subject ends.
fn predicate(claim: &Claim) -> impl Iterator<Item = &Token> {
    let subject = subject(claim);
    claim.tokens.iter().skip_while(move |token| {
        token.written == "the" || token.kind == Kind::Possessive || subject.contains(&token.sense.as_str())
    })
}

/// The words that a claim's reading leaves out, and that yet tell `works for` from `does not only work with`.
fn small_words(claim: &Claim) -> Vec<&str> {
    let small =
        predicate(claim).filter(|token| token.is("light") || token.is("prepositions") || token.is("modals"));
    let words: Vec<&str> =
        small.map(|token| token.lemma.as_str()).filter(|lemma| !IDLE_IN_A_DENIAL.contains(lemma)).collect();
    words.strip_suffix(&["at", "all"]).unwrap_or(&words).to_vec()
}

/// Each word's sense, and whether it is a plural.
fn wording(claim: &Claim) -> Vec<(&str, bool)> {
    let words = predicate(claim).filter(|token| token.kind != Kind::Punctuation && token.written != "really");
    let senses = words.map(|token| match token.sense.as_str() {
        "an" => ("a", false),
        "spouse" => (token.lemma.as_str(), false),
        sense => (sense, token.form == Form::S && sense != claim.verb),
    });
    senses.collect()
}
