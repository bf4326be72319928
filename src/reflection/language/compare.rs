//! How a later claim bears on an earlier one.

use std::collections::BTreeSet;

use super::claim::{Claim, Tense, USER, Word};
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

/// What each of two claims about one subject says and the other does not.
struct Difference<'a> {
    earlier: &'a Claim,
    later: &'a Claim,
    shared: usize,
    gone: Vec<&'a Word>,
    come: Vec<&'a Word>,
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

fn senses(claim: &Claim) -> BTreeSet<&str> {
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
        && a.verb != "be"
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
    let is_other_time =
        (a.tense == Tense::Past) != (b.tense == Tense::Past) && a.verb == b.verb && a.verb != "marry";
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

fn is_choice(claim: &Claim) -> bool {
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
            || word.is("padding")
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
    let is_other_time =
        assertion.tense == Tense::Past && denial.tense != Tense::Past && assertion.verb == denial.verb;
    verbs_agree && says_something && !is_other_time && denial.object.iter().all(is_covered)
}

fn is_a_date(word: &Word) -> bool {
    matches!(word.kind, Kind::Month | Kind::Number)
        || ["last", "ago", "week", "month", "year", "yesterday"].contains(&word.sense.as_str())
}

impl<'a> Difference<'a> {
    fn new(earlier: &'a Claim, later: &'a Claim) -> Self {
        let only_in = |claim: &'a Claim, other: &Claim| {
            let known = senses(other);
            let own =
                claim.object.iter().filter(|word| word.role != "not" && !known.contains(word.sense.as_str()));
            own.filter(|word| !word.is("changes") && word.sense != "new").collect::<Vec<_>>()
        };
        let shared = later
            .object
            .iter()
            .filter(|word| earlier.object.iter().any(|other| other.sense == word.sense))
            .count();
        Self { earlier, later, shared, gone: only_in(earlier, later), come: only_in(later, earlier) }
    }

    fn pairs(&self) -> impl Iterator<Item = (&'a Word, &'a Word)> {
        self.gone.iter().flat_map(|gone| self.come.iter().map(move |come| (*gone, *come)))
    }

    /// On another day, or with another name.
    fn differs_in_particulars(&self) -> bool {
        self.pairs().any(|(gone, come)| gone.kind == come.kind && gone.kind != Kind::Plain)
    }

    /// Whether both sides have words left, once these two are set aside, so that they may be about two things.
    fn differs_beside(&self, gone: &Word, come: &Word) -> bool {
        let has_more = |words: &[&Word], own: &Word| {
            words.iter().any(|word| {
                !word.is("padding")
                    && !(word.kind == own.kind && word.role == own.role)
                    && !(is_a_date(own) && is_a_date(word))
            })
        };
        has_more(&self.gone, gone) && has_more(&self.come, come)
    }

    fn between_assertions(&self) -> Relation {
        let (earlier, later) = (self.earlier, self.later);
        let verbs = [earlier.verb.as_str(), later.verb.as_str()];
        let passes_over = later.object.iter().any(|word| {
            word.role == "not"
                && earlier.object.iter().any(|old| old.sense == word.sense && old.role != "not")
                && !later.object.iter().any(|kept| kept.sense == word.sense && kept.role != "not")
        });
        let is_history = [earlier, later].iter().any(|claim| claim.tense == Tense::Past)
            && !(verbs[0] == verbs[1]
                && is("one_at_a_time", verbs[0])
                && verbs[0] != "live"
                && earlier.tense == later.tense);
        if is_history && verbs[1] != "divorce" {
            return if self.shared > 1
                && verbs[0] == verbs[1]
                && !self.come.is_empty()
                && !self.gone.is_empty()
            {
                Relation::Unclear
            } else {
                Relation::Unrelated
            };
        }
        if passes_over {
            return Relation::Conflict;
        }
        self.in_work()
            .or_else(|| self.in_opposites())
            .or_else(|| self.in_choice())
            .or_else(|| self.in_values())
            .unwrap_or_else(|| {
                let both_say_more = (!self.gone.is_empty() && !self.come.is_empty()) || verbs[0] != verbs[1];
                let is_close = self.shared > 0
                    || (verbs[0] == verbs[1]
                        && !["be", "have", "like", "speak", "know", "play", ""].contains(&verbs[0]));
                if both_say_more && is_close { Relation::Unclear } else { Relation::Unrelated }
            })
    }

    /// Another employer, or another job.
    fn in_work(&self) -> Option<Relation> {
        let is_job = |claim: &Claim| {
            claim.is_about_a_person()
                && (claim.verb == "work"
                    || (["be", "teach"].contains(&claim.verb.as_str())
                        && claim.object.iter().any(Word::is_occupation)))
        };
        if !is_job(self.earlier)
            || !is_job(self.later)
            || self
                .later
                .tokens
                .iter()
                .any(|token| token.is_one_of(&["also", "too", "weekends", "side", "volunteer"]))
        {
            return None;
        }
        let is_employer = |word: &Word| {
            ["at", "for", "by"].contains(&word.role.as_str()) && matches!(word.kind, Kind::Name | Kind::Plain)
        };
        let is_title = |word: &Word| word.is_occupation() || word.role == "as";
        let differs = self.pairs().any(|(gone, come)| {
            (is_employer(gone) && is_employer(come)) || (is_title(gone) && is_title(come))
        });
        differs.then_some(Relation::Rival)
    }

    fn in_opposites(&self) -> Option<Relation> {
        let (earlier, later) = (self.earlier, self.later);
        let is_state = |claim: &Claim| ["be", "marry", "divorce", "engage"].contains(&claim.verb.as_str());
        let says = |claim: &Claim, sense: &str| {
            claim.object.iter().any(|word| are_grouped("exclusive", &word.sense, sense))
        };
        let verbs_clash = are_grouped("exclusive", &earlier.verb, &later.verb)
            && ((self.gone.is_empty() || self.come.is_empty())
                && (self.shared > 0 || self.gone.len() + self.come.len() == 0)
                || (is_state(earlier) && is_state(later)));
        let state_clashes = is_state(earlier)
            && is_state(later)
            && (says(earlier, &later.verb) || says(later, &earlier.verb));
        let is_open_ended = ["like", "have", "play", "eat", "drink", "wear", "buy", "visit"]
            .contains(&later.verb.as_str())
            && !later.has("changes");
        let is_comparable = earlier.verb == later.verb
            || (is_choice(earlier) && (is_choice(later) || later.has("changes")))
            || [earlier, later].iter().any(|claim| claim.verb == "be");
        let words_clash = self.pairs().any(|(gone, come)| {
            are_grouped("exclusive", &gone.sense, &come.sense) && !self.differs_beside(gone, come)
        });
        let is_style = earlier.verb == "like"
            && later.verb == "like"
            && self.shared > 0
            && earlier
                .object
                .first()
                .is_some_and(|first| !self.gone.iter().any(|gone| std::ptr::eq(*gone, first)));
        (verbs_clash || state_clashes || (words_clash && is_comparable && (!is_open_ended || is_style)))
            .then_some(Relation::Rival)
    }

    /// Another choice on the same matter.
    fn in_choice(&self) -> Option<Relation> {
        let (earlier, later) = (self.earlier, self.later);
        let announces_change = later.has("changes");
        if !is_choice(earlier) && later.verb != "switch" || self.gone.is_empty() || self.come.is_empty() {
            return None;
        }
        if earlier.subject.iter().any(|word| word.is("choices")) {
            return Some(Relation::Conflict);
        }
        let are_alternatives = self.pairs().any(|(gone, come)| {
            are_grouped("exclusive", &gone.sense, &come.sense)
                || are_grouped("alike", &gone.sense, &come.sense)
        });
        let on_other_occasions =
            self.pairs().any(|(gone, come)| {
                ["for", "in", "on", "at", "when", "during", "with"].contains(&gone.role.as_str())
                    && !come.role.is_empty()
            }) && self.pairs().any(|(gone, come)| gone.role.is_empty() && come.role.is_empty());
        let is_exclusive = announces_change
            || (is_choice(later)
                && ![earlier, later].iter().any(|claim| claim.verb == "like")
                && !on_other_occasions);
        let is_same_matter = self.shared > 0
            || are_alternatives
            || (announces_change
                && earlier.verb == later.verb
                && !["like", "want"].contains(&later.verb.as_str()));
        let is_added = later.tokens.iter().any(|token| token.is_one_of(&["also", "too"]));
        (is_exclusive && is_same_matter && !is_added).then_some(Relation::Rival)
    }

    /// Another number, name or place in the same slot.
    fn in_values(&self) -> Option<Relation> {
        let (earlier, later) = (self.earlier, self.later);
        let is_vague = |verb: &str| ["be", "switch", "happen", "schedule", "set"].contains(&verb);
        let is_thing = !earlier.is_about_a_person();
        let verbs_match = earlier.verb == later.verb
            || (is_thing && (is_vague(&earlier.verb) || is_vague(&later.verb)))
            || (self.shared > 0
                && [earlier, later].iter().any(|claim| is("padding", &claim.verb) || is_vague(&claim.verb)));
        let is_added =
            later.tokens.iter().any(|token| token.is_one_of(&["also", "too", "another", "additionally"]));
        if !verbs_match
            || is_added
            || later.verb.is_empty()
            || earlier.subject.last().is_some_and(|last| last.is("several"))
        {
            return None;
        }
        let is_single = is("one_at_a_time", &later.verb);
        let is_owned = earlier.subject.len() > 1 && earlier.subject[0].sense == USER || earlier.is_particular;
        let clash = |(gone, come): (&Word, &Word)| {
            let is_same_slot = gone.role == come.role || earlier.verb != later.verb || is_a_date(gone);
            let fills_slot = match (gone.kind, come.kind) {
                (Kind::Number, Kind::Number) | (Kind::Time, Kind::Time) | (Kind::Month, Kind::Month) => {
                    is_same_slot && !self.differs_beside(gone, come)
                }
                (Kind::Weekday, Kind::Weekday) => {
                    (is_thing || later.has("changes")) && !self.differs_beside(gone, come)
                }
                (Kind::Name, Kind::Name) if is_single => gone.role == come.role,
                (Kind::Name, Kind::Name) => {
                    is_same_slot
                        && !self.differs_beside(gone, come)
                        && (later.has("changes")
                            || (later.verb == "be" && (is_owned || is_thing || gone.role == "from"))
                            || (is_thing
                                && is("one_at_a_time_for_things", &later.verb)
                                && later.verb != "have"))
                }
                (Kind::Plain | Kind::Name, Kind::Plain | Kind::Name) => {
                    let is_place = ["in", "on", "at", "with", "under", "behind", "inside"]
                        .contains(&gone.role.as_str())
                        && ["in", "on", "at", "with", "under", "behind", "inside"]
                            .contains(&come.role.as_str());
                    let is_placed = is_place
                        && is_thing
                        && is_owned
                        && ["be", "keep", "meet", "park", "locate", "sit"].contains(&later.verb.as_str())
                        && !gone.is("exclusive")
                        && !come.is("exclusive");
                    is_placed
                        || (later.has("changes")
                            && earlier.verb == later.verb
                            && gone.role == come.role
                            && !["be", "have", "like", "speak", "play", "know"]
                                .contains(&later.verb.as_str()))
                }
                _ => false,
            };
            fills_slot.then_some(if is_single && gone.kind == Kind::Name {
                Relation::Conflict
            } else {
                Relation::Rival
            })
        };
        self.pairs().filter_map(clash).max()
    }
}
