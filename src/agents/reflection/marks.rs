//! Lifts the reviews and marks that no longer stand.

use chrono::NaiveDate;

use super::language::{PASSED, Speaker, USER, claims, staleness};
use super::live::{DISAGREES, REPEATS};
use crate::base::text;
use crate::document::ledger::{DriftType, Fact, Provenance, Review, Source};
use crate::state::{Draft, View};

/// `today` is the day against which facts age.
pub fn lift_unfounded(draft: &mut Draft, today: NaiveDate) {
    let base = draft.base().clone();
    let provenance = Provenance::new(&draft.commit.op, Some(draft.today()), Source::Unverified);
    for entity in base.entities.values() {
        for fact in entity.current() {
            let Some(review) = &fact.review else { continue };
            if has_lost_its_rival(&base, review) || is_a_rules_guess(fact, review, today) {
                draft.entity_mut(&entity.path).review(&fact.id, None, &provenance);
            }
        }
    }
}

/// A review quotes its rival, so none stays for a rival that was withdrawn.
fn has_lost_its_rival(view: &View, review: &Review) -> bool {
    let Some((_, rival)) = review.against.as_ref().and_then(|rival| view.fact(rival).ok()) else {
        return false;
    };
    let is_retracted = rival.end.as_ref().is_some_and(|end| end.by.is_none());
    rival.is_withdrawn() || (review.is_doubted && is_retracted)
}

/// Earlier versions marked a person's fact where the rules were unsure. A model's opinion follows the rule's reason.
fn is_a_rules_guess(fact: &Fact, review: &Review, today: NaiveDate) -> bool {
    if !review.is_doubted || !fact.provenance(None).source.is_vouched() {
        return false;
    }
    if review.drift != DriftType::Staleness {
        let is_a_rules = [DISAGREES, REPEATS].iter().any(|start| review.reason.starts_with(start));
        return is_a_rules && review.reason.ends_with('"');
    }
    let ended = review.reason.strip_prefix(PASSED).and_then(|day| day.trim().parse::<NaiveDate>().ok());
    let Some(day_after) = ended.and_then(|day| day.succ_opt()) else { return false };
    let said = fact.provenances().filter_map(|provenance| provenance.date).max();
    let claims = claims(&text::unlink(&fact.text), Speaker { is_model: false, about: USER });
    !claims
        .iter()
        .any(|claim| staleness(claim, said, today.max(day_after)).is_some_and(|stale| stale.is_sure))
}
