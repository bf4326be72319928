//! What a claim means beyond its wording.

use super::claim::{Claim, Tense, USER, Word};
use super::tokens::Kind;

/// Brings the wordings of common claims to one form.
pub fn normalise(claim: &mut Claim) {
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
pub fn implied(claim: &Claim) -> Vec<Claim> {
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
