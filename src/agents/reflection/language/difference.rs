//! Whether two assertions about one subject give rival values.

use super::claim::{Claim, Tense, USER, Word};
use super::compare::{Relation, is_a_date, is_choice, senses};
use super::lexicon::{are_grouped, is};
use super::tokens::Kind;

/// What each of two claims about one subject says and the other does not.
pub struct Difference<'a> {
    earlier: &'a Claim,
    later: &'a Claim,
    pub shared: usize,
    pub gone: Vec<&'a Word>,
    pub come: Vec<&'a Word>,
}

impl<'a> Difference<'a> {
    pub fn new(earlier: &'a Claim, later: &'a Claim) -> Self {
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
    pub fn differs_in_particulars(&self) -> bool {
        self.pairs().any(|(gone, come)| gone.kind == come.kind && gone.kind != Kind::Plain)
    }

    /// Whether both sides have words left, once these two are set aside, so that they may be about two things.
    fn differs_beside(&self, gone: &Word, come: &Word) -> bool {
        let has_more = |words: &[&Word], own: &Word| {
            words.iter().any(|word| {
                let is_its_like =
                    (word.kind == own.kind && word.role == own.role) || (is_a_date(own) && is_a_date(word));
                !word.is("padding") && !is_its_like
            })
        };
        has_more(&self.gone, gone) && has_more(&self.come, come)
    }

    pub fn between_assertions(&self) -> Relation {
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
        let is_dated_move = earlier.tokens.iter().any(|token| token.lemma == "move")
            && earlier.object.iter().any(|word| word.kind == Kind::Number && word.role == "in");
        if is_dated_move && verbs[0] == "live" {
            return Relation::Unrelated;
        }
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
                            && (later.verb != "live" || gone.kind == come.kind)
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
