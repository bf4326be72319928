//! How a later claim bears on an earlier one.

use std::collections::BTreeSet;

use super::claim::{Claim, Tense, Word};
use super::difference::Difference;
use super::lexicon::{are_grouped, heads, is};
use super::tokens::Kind;

/// Weakest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Relation {
    Unrelated,
    /// About the same thing, in a way that the rules cannot judge.
    Unclear,
    Same,
    /// Two values where there is usually one.
    Rival,
    /// They cannot both be true.
    Conflict,
    /// A favourite, a like or a standing choice is replaced or reversed.
    NewPreference,
}

pub fn relate(earlier: &Claim, later: &Claim) -> Relation {
    let is_indirect = earlier.is_implied || later.is_implied;
    if (is_indirect && earlier.is_denied == later.is_denied)
        || [earlier, later].iter().any(|claim| !claim.is_assertion && !claim.is_implied)
    {
        return Relation::Unrelated;
    }
    if means_the_same(earlier, later) {
        return Relation::Same;
    }
    if !has_same_subject(earlier, later) {
        return if gives_up_favourite(earlier, later) {
            Relation::NewPreference
        } else {
            rival_holder(earlier, later).max(rival_amount(earlier, later))
        };
    }
    let difference = Difference::new(earlier, later);
    let relation = match (earlier.is_denied, later.is_denied) {
        (true, true) => Relation::Unrelated,
        (false, false) => difference.between_assertions(),
        (true, false) if denies(earlier, later) => Relation::Conflict,
        (false, true) if denies(later, earlier) => Relation::Conflict,
        _ if difference.shared > 0 && !difference.differs_in_particulars() => Relation::Unclear,
        _ => Relation::Unrelated,
    };
    let is_choice = is_choice(earlier) || (is_choice(later) && later.verb != "like");
    if relation >= Relation::Rival && is_choice { Relation::NewPreference } else { relation }
}

/// Whether all that `claim` says follows from `ground`.
pub fn supports(ground: &Claim, claim: &Claim) -> bool {
    let known = broadened(ground);
    let is_known = |sense: &&str| {
        known.contains(sense) || is("padding", sense) || (*sense == "like" && known.contains("favourite"))
    };
    let is_same_owner = ground
        .subject
        .first()
        .zip(claim.subject.first())
        .is_some_and(|(a, b)| a.sense == b.sense || ground.verb == "be" || ground.verb == "have");
    ground.is_assertion
        && ground.is_denied == claim.is_denied
        && is_same_owner
        && senses(claim).iter().all(is_known)
}

pub fn senses(claim: &Claim) -> BTreeSet<&str> {
    let words = claim.words().filter(|word| word.role != "not").map(|word| word.sense.as_str());
    words.chain([claim.verb.as_str()]).filter(|sense| !["", "be", "do"].contains(sense)).collect()
}

/// With the kinds that its words belong to: a spaniel is a dog and a pet.
fn broadened(claim: &Claim) -> BTreeSet<&str> {
    let mut all = senses(claim);
    for kind in senses(claim).into_iter().flat_map(|sense| heads("kinds", sense)) {
        all.insert(kind);
    }
    all
}

fn means_the_same(a: &Claim, b: &Claim) -> bool {
    let (ours, theirs) = (senses(a), senses(b));
    let shared = ours.intersection(&theirs).count();
    let leftover: Vec<&&str> = ours.symmetric_difference(&theirs).collect();
    let is_padding = |sense: &&&str| is("padding", sense) && shared >= 2;
    // Two verbs that are not known to differ, around enough of the same words.
    let are_verbs = shared >= 4
        && leftover
            .iter()
            .all(|sense| [&a.verb, &b.verb].iter().any(|verb| verb == *sense) || is_padding(sense));
    let verbs_differ = a.verb != b.verb
        && (are_grouped("exclusive", &a.verb, &b.verb)
            || [&a.verb, &b.verb].iter().all(|verb| is("verbs", verb) && !is("padding", verb)));
    let is_reversed = a.is_passive == b.is_passive
        && a.verb == b.verb
        && (a.verb != "be" || a.words().all(|word| word.kind == Kind::Name))
        && a.verb != "marry"
        && !has_same_subject(a, b)
        && a.object.iter().any(|word| {
            b.subject.iter().any(|own| own.sense == word.sense)
                && word.role != "by"
                && b.object.iter().all(|other| other.role != "by")
        });
    let swaps_roles = a.object.iter().any(|word| {
        b.object.iter().any(|other| other.sense == word.sense && are_opposed(&word.role, &other.role))
    });
    let used_to = |claim: &Claim| claim.tokens.iter().any(|token| token.written == "used_to");
    let is_other_time = used_to(a) != used_to(b)
        || ((a.tense == Tense::Past) != (b.tense == Tense::Past) && a.verb == b.verb && a.verb != "marry");
    a.is_denied == b.is_denied
        && shared > 0
        && (leftover.iter().all(is_padding) || are_verbs)
        && !verbs_differ
        && !is_reversed
        && !swaps_roles
        && !is_other_time
        && same_order_of_numbers(a, b)
}

fn are_opposed(a: &str, b: &str) -> bool {
    a != b
        && ([a, b].contains(&"not")
            || [["before", "after"], ["from", "to"], ["over", "under"]]
                .iter()
                .any(|pair| pair.contains(&a) && pair.contains(&b)))
}

/// `2 cats and 3 dogs` is not `3 cats and 2 dogs`.
fn same_order_of_numbers(a: &Claim, b: &Claim) -> bool {
    let counted = |claim: &Claim| {
        claim
            .object
            .windows(2)
            .filter(|pair| pair[0].kind == Kind::Number && pair[1].is_plural)
            .map(|pair| (pair[1].sense.clone(), pair[0].sense.clone()))
            .collect::<Vec<_>>()
    };
    let theirs = counted(b);
    counted(a).iter().all(|(what, count)| {
        theirs.contains(&(what.clone(), count.clone())) || theirs.iter().all(|(other, _)| other != what)
    })
}

/// A first name stands for the full one, and `the backup job` for `backups`.
fn has_same_subject(a: &Claim, b: &Claim) -> bool {
    let own = |claim: &'_ Claim| {
        claim
            .subject
            .iter()
            .filter(|word| !word.is("padding") || claim.subject.len() == 1)
            .map(|word| word.sense.clone())
            .collect::<BTreeSet<_>>()
    };
    let (ours, theirs) = (own(a), own(b));
    let are_names = [a, b].iter().all(|claim| claim.subject.iter().all(|word| word.kind == Kind::Name));
    let is_first_name = are_names
        && (ours.len() == 1 || theirs.len() == 1)
        && a.subject.first().map(|word| &word.sense) == b.subject.first().map(|word| &word.sense);
    !ours.is_empty() && (ours == theirs || is_first_name)
}

pub fn is_choice(claim: &Claim) -> bool {
    let is_chosen = is("choices", &claim.verb) || claim.subject.iter().any(|word| word.is("choices"));
    let is_habit = claim.has("habits")
        || ["go_by", "ask", "switch"]
            .iter()
            .any(|word| claim.tokens.iter().any(|token| token.written == *word || token.lemma == *word));
    is_chosen || claim.is_an_order() || (is_habit && claim.is_about_a_person())
}

/// `No longer likes Radiohead`, against a favourite band of that name.
fn gives_up_favourite(earlier: &Claim, later: &Claim) -> bool {
    let is_same_owner =
        earlier.subject.first().map(|word| &word.sense) == later.subject.first().map(|word| &word.sense);
    let is_given_up = |word: &Word| {
        later.object.iter().any(|other| {
            other.sense == word.sense && (other.role == "not" || (later.is_denied && later.verb == "like"))
        })
    };
    is_same_owner
        && !earlier.is_denied
        && earlier.subject.iter().any(|word| word.sense == "favourite")
        && !earlier.object.is_empty()
        && earlier.object.iter().all(is_given_up)
}

/// `Ana leads the team` and `Bo leads the team`: one place, and two names for it.
fn rival_holder(earlier: &Claim, later: &Claim) -> Relation {
    let is_one_place = |claim: &Claim| {
        let is_the = claim
            .tokens
            .iter()
            .skip_while(|token| token.sense != claim.verb)
            .skip(1)
            .take(2)
            .any(|token| token.written == "the");
        claim.is_about_a_person()
            && !claim.is_denied
            && claim.tense == Tense::Present
            && is_the
            && ["be", "lead", "manage"].contains(&claim.verb.as_str())
    };
    let difference = Difference::new(earlier, later);
    let is_same_place = earlier.verb == later.verb
        && difference.shared > 0
        && difference.gone.is_empty()
        && difference.come.is_empty();
    if is_same_place && is_one_place(earlier) && is_one_place(later) {
        Relation::Rival
    } else {
        Relation::Unrelated
    }
}

/// `Pays 900 a month in rent` and `the rent is 800 a month`: all the same words, and another number.
fn rival_amount(earlier: &Claim, later: &Claim) -> Relation {
    let [ours, theirs] = [earlier, later].map(|claim| {
        let (numbers, rest): (Vec<_>, Vec<_>) =
            claim.words().filter(|word| !word.is("padding")).partition(|word| word.kind == Kind::Number);
        [numbers, rest]
            .map(|words| words.into_iter().map(|word| word.sense.as_str()).collect::<BTreeSet<_>>())
    });
    let is_present = [earlier, later].iter().all(|claim| {
        claim.tense == Tense::Present
            && !claim.is_denied
            && claim.subject.iter().all(|word| word.kind != Kind::Number)
    });
    let is_same_matter =
        ours[1].len() >= 3 && ours[1] == theirs[1] && (earlier.verb == "be") != (later.verb == "be");
    if is_present && is_same_matter && ours[0].len() == 1 && theirs[0].len() == 1 && ours[0] != theirs[0] {
        Relation::Rival
    } else {
        Relation::Unrelated
    }
}

/// Whether the denial covers the assertion. Denying more than was asserted leaves room for it.
fn denies(denial: &Claim, assertion: &Claim) -> bool {
    let asserted = broadened(assertion);
    let is_covered = |word: &Word| {
        asserted.contains(word.sense.as_str())
            || (word.is("padding") && word.role.is_empty())
            || word.is("changes")
            || ["since", "not"].contains(&word.role.as_str())
            || (denial.verb.is_empty() && is_a_date(word))
    };
    let consumes = |verb: &str| ["eat", "drink", "have", "order", "cook"].contains(&verb);
    let verbs_agree = denial.verb.is_empty()
        || denial.verb == "be"
        || asserted.contains(denial.verb.as_str())
        || (consumes(&denial.verb) && consumes(&assertion.verb))
        || (denial.verb == "have" && ["be", "drive", "hold", "keep"].contains(&assertion.verb.as_str()))
        || (denial.verb == "like" && is_choice(assertion));
    let says_something = denial.object.iter().any(|word| asserted.contains(word.sense.as_str()))
        || (denial.verb == assertion.verb && denial.verb != "be");
    let is_other_time = assertion.tense == Tense::Past
        && denial.tense != Tense::Past
        && (assertion.verb == denial.verb || denial.verb.is_empty());
    let is_partial = !denial.is_implied
        && denial.has("degrees")
        && !assertion.has("degrees")
        && !denial.tokens.windows(2).any(|pair| pair[0].written == "at" && pair[1].written == "all");
    verbs_agree && says_something && !is_other_time && !is_partial && denial.object.iter().all(is_covered)
}

pub fn is_a_date(word: &Word) -> bool {
    matches!(word.kind, Kind::Month | Kind::Number)
        || ["last", "ago", "week", "month", "year", "yesterday"].contains(&word.sense.as_str())
}
