//! Repairs of the live memory: what each does, and the id by which a person accepts or rejects it.
//!
//! An id holds the whole repair, and digests of its facts as they stood. So nothing has to be stored between showing
//! a repair and making it, and one whose facts have changed is known not to fit.

use std::collections::HashMap;

use chrono::NaiveDate;

use super::findings::{ExaminedFact, FindingEvidence, ReflectionFinding};
use super::verdict::RepairAction;
use crate::base::error::{Error, Result};
use crate::base::ids::{MemoryPath, digest};
use crate::base::text;
use crate::document::edit::{Action, Edit};
use crate::document::ledger::{Citation, DriftType, Fact, Provenance, Reason, Review, Source};
use crate::state::{Draft, IndexedEntity, View};
use crate::store::Operation;

// An id starts with its places in these three lists.
const ACTIONS: [RepairAction; 4] =
    [RepairAction::Keep, RepairAction::Annotate, RepairAction::Rewrite, RepairAction::Delete];
const KINDS: [DriftType; 5] = [
    DriftType::Contradiction,
    DriftType::PreferenceUpdate,
    DriftType::Redundancy,
    DriftType::Staleness,
    DriftType::Hallucination,
];
const REASONS: [Reason; 3] = [Reason::Changed, Reason::Ended, Reason::Wrong];
const DIGEST_CHARS: usize = 12;

#[derive(Clone)]
pub struct Repair {
    pub action: RepairAction,
    pub kind: DriftType,
    /// Why the fact ends, if it does.
    pub reason: Reason,
    pub fact: Placed,
    pub rival: Option<Placed>,
    /// For a rewrite.
    pub text: String,
    pub explanation: String,
    pub citations: Vec<Citation>,
}

/// A current fact, with its file.
#[derive(Clone)]
pub struct Placed {
    pub path: MemoryPath,
    pub entity: String,
    pub fact: Fact,
}

impl Placed {
    pub fn new(entity: &IndexedEntity, fact: &Fact) -> Self {
        Self { path: entity.path.clone(), entity: entity.card().name.clone(), fact: fact.clone() }
    }

    fn examined(&self) -> ExaminedFact {
        let provenance = self.fact.provenance(None);
        ExaminedFact {
            id: self.fact.id.to_string(),
            content: text::unlink(&self.fact.text).into_owned(),
            path: Some(self.path.to_string()),
            source: serde_json::json!(provenance.source).as_str().unwrap_or_default().to_owned(),
            confidence: Some(provenance.confidence),
            timestamp: self.fact.provenances().filter_map(|provenance| provenance.date).max(),
        }
    }
}

impl Repair {
    /// Retiring the fact, which a person has to agree to.
    pub fn retiring(kind: DriftType, fact: Placed, rival: Option<Placed>, explanation: String) -> Self {
        let reason = match kind {
            DriftType::Staleness => Reason::Ended,
            _ if !fact.fact.provenance(None).source.is_vouched() => Reason::Wrong,
            _ => Reason::Changed,
        };
        let (text, citations) = Default::default();
        Self { action: RepairAction::Delete, kind, reason, fact, rival, text, explanation, citations }
    }

    pub fn id(&self) -> String {
        let places =
            [place(&ACTIONS, &self.action), place(&KINDS, &self.kind), place(&REASONS, &self.reason)];
        let rival = self.rival.as_ref().map(|rival| fingerprint(&rival.fact)).unwrap_or_default();
        let text =
            if self.action == RepairAction::Rewrite { short_digest(&self.text) } else { String::new() };
        let id = format!("{}-{}-{rival}-{text}", places.concat(), fingerprint(&self.fact.fact));
        id.trim_end_matches('-').to_owned()
    }

    pub fn finding(&self, said: Vec<String>) -> ReflectionFinding {
        ReflectionFinding {
            id: self.id(),
            entity: self.fact.entity.clone(),
            drift_type: self.kind,
            fact: self.fact.examined(),
            action: self.action,
            reason: self.explanation.clone(),
            evidence: FindingEvidence {
                fact: self.rival.as_ref().map(Placed::examined),
                said,
                citations: self.citations.clone(),
            },
            rewritten: (self.action == RepairAction::Rewrite).then(|| self.text.clone()),
        }
    }

    /// Whether a person has rejected or undone a repair of this finding.
    pub fn was_dismissed(&self) -> bool {
        is_dismissed(self.kind, &self.fact.fact, self.rival.as_ref().map(|rival| &rival.fact))
    }

    pub fn carry_out(&self, draft: &mut Draft) {
        let (Placed { path, fact, .. }, rival) = (&self.fact, self.rival.as_ref());
        let provenance = Provenance::new(&draft.commit.op, Some(draft.today()), Source::Unverified);
        let day = ending_day(fact, rival.map(|rival| &rival.fact), draft.today());
        let entity = draft.entity_mut(path);
        entity.review(&fact.id, Some(self.review()), &provenance);
        match self.action {
            RepairAction::Delete => {
                let successor = rival.filter(|rival| rival.path == *path).map(|rival| &rival.fact);
                let is_duplicate = self.kind == DriftType::Redundancy;
                entity.retire(
                    fact,
                    successor,
                    is_duplicate,
                    Some(self.reason),
                    &Provenance { date: day, ..provenance },
                );
            }
            RepairAction::Rewrite => {
                let action = Action::Replace { target: fact.id.clone(), text: self.text.clone() };
                let rewrite = Edit::new(action, provenance.clone()).because(self.reason);
                let _ = entity.apply(&rewrite);
                entity.ledger.hand_down(&fact.id, &rewrite.id);
                let checked = Review { drift: DriftType::Hallucination, against: None, ..self.review() };
                entity.review(&rewrite.id, Some(checked), &provenance);
            }
            RepairAction::Annotate | RepairAction::Keep => {}
        }
    }

    fn reject(&self, draft: &mut Draft) {
        let provenance = Provenance::new(&draft.commit.op, Some(draft.today()), Source::Manual);
        let review = Review { is_doubted: false, reason: "the finding was rejected".into(), ..self.review() };
        draft.entity_mut(&self.fact.path).review(&self.fact.fact.id, Some(review), &provenance);
    }

    fn review(&self) -> Review {
        Review {
            drift: self.kind,
            is_doubted: self.action == RepairAction::Annotate,
            reason: self.explanation.clone(),
            against: self.rival.as_ref().map(|rival| rival.fact.id.clone()),
            citations: self.citations.clone(),
        }
    }
}

/// A pair that a person has let stand stays so, whichever of the two is doubted and for whatever drift.
pub fn is_dismissed(kind: DriftType, fact: &Fact, rival: Option<&Fact>) -> bool {
    let stands =
        |fact: &Fact, other: &Fact| fact.dismissed.iter().any(|(_, it)| it.as_ref() == Some(&other.id));
    match rival {
        Some(rival) => stands(fact, rival) || stands(rival, fact),
        None => fact.dismissed.contains(&(kind, None)),
    }
}

/// What a person can settle: retiring each fact that is marked as doubtful.
pub fn waiting(view: &View) -> Vec<ReflectionFinding> {
    let mut found = Vec::new();
    for entity in view.profile().into_iter().chain(view.others()) {
        for fact in entity.current() {
            let Some(review) = fact.review.as_ref().filter(|review| review.is_doubted) else { continue };
            let rival = review.against.as_ref().and_then(|id| view.fact(id).ok());
            // A review quotes its rival.
            if rival.is_some_and(|(_, rival)| rival.is_withdrawn()) {
                continue;
            }
            let rival =
                rival.filter(|(_, rival)| rival.is_current()).map(|(entity, it)| Placed::new(entity, it));
            if rival.is_some() || review.drift != DriftType::Redundancy {
                let repair =
                    Repair::retiring(review.drift, Placed::new(entity, fact), rival, review.reason.clone());
                found.push(repair.finding(Vec::new()));
            }
        }
    }
    found
}

/// Makes the accepted repairs and records the rejected ones, all or none. `rewrites` are the texts that were shown.
pub fn settle(
    draft: &mut Draft,
    accept: &[String],
    reject: &[String],
    rewrites: &[String],
) -> Result<Vec<ReflectionFinding>> {
    let base = draft.base().clone();
    let facts = base.entities.values().flat_map(|entity| entity.current().map(move |fact| (&**entity, fact)));
    let facts: HashMap<String, _> = facts.map(|(entity, fact)| (fingerprint(fact), (entity, fact))).collect();
    let read = |field: &'static str, id: &String| {
        let repair = read_id(id, &facts, rewrites).ok_or_else(|| {
            Error::invalid(field, format!("{:?} is not the id of a finding", text::clip(id, 60)))
        })?;
        repair.ok_or_else(|| no_longer_fits(id))
    };
    draft.describe(Operation::Reflect, "Review |");
    let mut made: Vec<ReflectionFinding> = Vec::new();
    for id in accept {
        if made.iter().any(|finding| finding.id == *id) {
            continue;
        }
        let repair = read("accept", id)?;
        let is_current = |it: &Placed| draft.fact(&it.fact.id).is_ok_and(|(_, fact)| fact.is_current());
        let has_lost_its_twin = repair.kind == DriftType::Redundancy && !repair.rival.iter().all(is_current);
        if repair.was_dismissed() || !is_current(&repair.fact) || has_lost_its_twin {
            return Err(no_longer_fits(id));
        }
        repair.carry_out(draft);
        made.push(repair.finding(Vec::new()));
    }
    for id in reject {
        let repair = read("reject", id)?;
        if !repair.was_dismissed() {
            repair.reject(draft);
        }
    }
    Ok(made)
}

/// `None` if it is no id, and `Some(None)` if its facts are not as they were.
fn read_id(
    id: &str,
    facts: &HashMap<String, (&IndexedEntity, &Fact)>,
    rewrites: &[String],
) -> Option<Option<Repair>> {
    let mut parts = id.split('-');
    let &[action, kind, reason] = parts.next()?.as_bytes() else { return None };
    let digit = |byte: u8| usize::from(byte.wrapping_sub(b'0'));
    let (action, kind, reason) =
        (*ACTIONS.get(digit(action))?, *KINDS.get(digit(kind))?, *REASONS.get(digit(reason))?);
    let (fact, rival, text) = (parts.next()?, parts.next().filter(|it| !it.is_empty()), parts.next());
    let placed = |fingerprint: &str| facts.get(fingerprint).map(|(entity, fact)| Placed::new(entity, fact));
    let fitting = || {
        let rival = rival.map_or(Some(None), |rival| placed(rival).map(Some))?;
        let text = match action {
            RepairAction::Rewrite => {
                rewrites.iter().find(|shown| Some(&*short_digest(shown)) == text)?.clone()
            }
            _ => String::new(),
        };
        let explanation = "a person accepted the finding".to_owned();
        Some(Repair {
            action,
            kind,
            reason,
            fact: placed(fact)?,
            rival,
            text,
            explanation,
            citations: Vec::new(),
        })
    };
    Some(fitting())
}

fn no_longer_fits(id: &str) -> Error {
    Error::Conflict(format!(
        "Finding {id} no longer fits: it was dealt with, or its facts have changed. Nothing was done; reflect again"
    ))
}

/// It changes when a person says the fact again.
fn fingerprint(fact: &Fact) -> String {
    short_digest(&format!("{} {} {:?}", fact.id, fact.key, fact.settled()))
}

fn short_digest(words: &str) -> String {
    digest(words)[..DIGEST_CHARS].to_owned()
}

fn place<T: PartialEq>(list: &[T], item: &T) -> String {
    list.iter().position(|listed| listed == item).unwrap_or_default().to_string()
}

/// A fact that another overrules ended when that was said, and never before it began.
fn ending_day(fact: &Fact, rival: Option<&Fact>, today: NaiveDate) -> Option<NaiveDate> {
    rival.and_then(Fact::since).unwrap_or(today).max(fact.since().unwrap_or(NaiveDate::MIN)).into()
}
