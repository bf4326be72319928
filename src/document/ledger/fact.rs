//! A fact as its events add up: where it stands on a day, and what became of it.

use chrono::{DateTime, NaiveDate, Utc};
use serde::{Deserialize, Serialize};

use super::Provenance;
use crate::base::ids::FactId;
use crate::document::metadata::Metadata;

/// See [`Fact::is_topic`].
pub const TOPIC_SECTION: &str = "(topic to forget)";
/// See [`Fact::is_former_name`].
pub const FORMER_NAME_SECTION: &str = "(former name)";

/// Where a fact stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FactStatus {
    /// It is in the Markdown.
    Current,
    /// Another fact took its place.
    Superseded,
    /// A model proposed it with a quote that is not in the transcript. It never entered the Markdown.
    Unsupported,
    /// It was taken back.
    Retracted,
}

/// Why a fact stopped being current.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Reason {
    /// It was true, and something else is now.
    Changed,
    /// It was true and is over, as a plan that was carried out or called off.
    Ended,
    /// It was never true.
    Wrong,
    /// The person took it back. Neither it nor the words behind it are recalled.
    Withdrawn,
    /// It is the same fact in other words, or in another place.
    Reworded,
}

/// What happened to a memory between two times.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum DriftType {
    /// It cannot be true together with an earlier one.
    Contradiction,
    /// It can change and is over a year old, or it is a plan whose day has passed.
    Staleness,
    /// It means the same as an earlier one.
    Redundancy,
    /// A model claimed it, and nothing else supports it.
    Hallucination,
    /// A person replaced or reversed their own favourite, like or standing choice.
    PreferenceUpdate,
    /// It is new, and nothing is wrong with it.
    Added,
    /// It is gone.
    Removed,
}

/// The marks of a doubted fact: old, contradicted, invented and repeated.
pub const DOUBTS: [&str; 4] = ["may be out of date", "disputed", "unsupported", "said twice"];

/// What Reflection made of a fact.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct Review {
    /// What it was flagged as.
    pub drift: DriftType,
    /// Whether it stays with a mark.
    pub is_doubted: bool,
    /// Why.
    pub reason: String,
    /// The fact on the other side.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub against: Option<FactId>,
    /// What outside sources said.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub citations: Vec<Citation>,
}

/// A search result.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct Citation {
    /// The search source.
    pub source: String,
    /// Its title.
    pub title: Option<String>,
    /// Its address.
    pub url: Option<String>,
    /// What it says.
    pub snippet: String,
}

#[derive(Clone, Debug)]
pub struct Fact {
    pub id: FactId,
    pub text: String,
    /// See [`fact_key`].
    pub key: String,
    pub section: String,
    pub rejected: bool,
    pub(super) first: Provenance,
    pub(super) confirmations: Vec<Provenance>,
    /// The labels under which it was told only in earlier words. These words may say more, and are not theirs to see.
    pub(super) earlier_labels: Vec<Metadata>,
    pub end: Option<End>,
    /// It stands until a person says the fact again.
    pub review: Option<Review>,
    /// The findings that a person has rejected or undone, each with the fact on its other side.
    pub dismissed: Vec<(DriftType, Option<FactId>)>,
    /// It is gone from the file, and is as true as it was.
    pub is_duplicate: bool,
    /// Its time is up, and it is not even history. Only a narrowed ledger knows this.
    pub is_expired: bool,
}

#[derive(Clone, Debug)]
pub struct End {
    pub date: Option<NaiveDate>,
    pub by: Option<FactId>,
    /// `None` where the ledger gives none.
    pub reason: Option<Reason>,
    /// Who ended it, and on what words.
    pub cause: Box<Provenance>,
    /// Its reason is `withdrawn`, or a caller retracted it outright and gave no reason.
    pub(super) is_withdrawal: bool,
    /// See [`Ledger::distrust_dates_ahead_of`].
    pub(super) is_misdated: bool,
}

impl End {
    pub(super) fn new(by: Option<FactId>, reason: Option<Reason>, provenance: &Provenance) -> Self {
        Self {
            date: provenance.date,
            by,
            reason,
            cause: Box::new(provenance.clone()),
            is_withdrawal: reason == Some(Reason::Withdrawn),
            is_misdated: false,
        }
    }

    /// Whether it holds against what `other` says.
    pub fn is_after(&self, other: &Provenance) -> bool {
        let is_later =
            if self.cause.date == self.date { self.cause.is_after(other) } else { self.date > other.date };
        !self.is_misdated && is_later
    }

    /// Whether the fact still counts on the days before its end.
    fn leaves_history(&self) -> bool {
        !self.is_withdrawal && !matches!(self.reason, Some(Reason::Wrong | Reason::Reworded))
    }
}

impl Fact {
    pub fn provenances(&self) -> impl Iterator<Item = &Provenance> {
        std::iter::once(&self.first).chain(&self.confirmations)
    }

    /// The tellings under whose labels its present words may be shown.
    pub fn own_tellings(&self) -> impl Iterator<Item = &Provenance> {
        self.provenances().filter(|told| !self.earlier_labels.contains(&told.metadata))
    }

    pub fn is_known_in_earlier_words(&self, labels: &Metadata) -> bool {
        self.earlier_labels.iter().any(|earlier| earlier.is_same_agent(labels))
    }

    /// For a change that brings no labels of its own: those of its best evidence, if the words are theirs.
    pub fn main_labels(&self) -> &Metadata {
        let best = &self.provenance(None).metadata;
        self.own_tellings()
            .next()
            .filter(|_| self.earlier_labels.contains(best))
            .map_or(best, |it| &it.metadata)
    }

    /// The day on which it was first said.
    pub fn since(&self) -> Option<NaiveDate> {
        self.provenances().map(|provenance| provenance.date).min().flatten()
    }

    /// When it has expired for every agent that stated it.
    pub fn expires_at(&self) -> Option<DateTime<Utc>> {
        last_of(&self.expiries())
    }

    /// When it expires for the agent that these labels name.
    pub fn expiry_under(&self, labels: &Metadata) -> Option<DateTime<Utc>> {
        let expiries = self.expiries();
        expiries
            .iter()
            .find(|(agent, _)| agent.is_same_agent(labels))
            .map_or_else(|| last_of(&expiries), |(_, expiry)| *expiry)
    }

    /// For each agent, the last expiry that it gave, unless it said the fact again after that had passed.
    fn expiries(&self) -> Vec<Expiry<'_>> {
        let mut expiries: Vec<Expiry> = Vec::new();
        if self.provenances().all(|told| told.expires_at.is_none()) {
            return expiries;
        }
        let mut tellings: Vec<&Provenance> = self.provenances().collect();
        tellings.sort_by_key(|told| told.time.received);
        for told in tellings {
            let standing = match expiries.iter().position(|(agent, _)| agent.is_same_agent(&told.metadata)) {
                Some(at) => expiries.swap_remove(at).1,
                // A conversation cannot give an expiry, so it says nothing against one.
                None => told.session.as_ref().and_then(|_| last_of(&expiries)),
            };
            let standing = standing.filter(|expiry| told.time.best_known() < Some(*expiry));
            expiries.push((&told.metadata, told.expires_at.or(standing)));
        }
        expiries
    }

    /// The last day on which a person stood by it.
    pub fn settled(&self) -> Option<NaiveDate> {
        self.provenances()
            .filter(|provenance| provenance.is_firm())
            .filter_map(|provenance| provenance.date)
            .max()
    }

    /// Whether a person stood by it after `other` was said.
    pub fn is_settled_after(&self, other: &Provenance) -> bool {
        self.provenances().any(|own| own.is_firm() && own.is_after(other))
    }

    /// The best evidence there was on that day: a person's before any other, quoted before unquoted.
    pub fn provenance(&self, as_of: Option<NaiveDate>) -> &Provenance {
        let known = self.provenances().filter(|provenance| is_by(provenance.date, as_of));
        let rank = |provenance: &&Provenance| {
            (!provenance.source.is_vouched(), provenance.quotes.is_empty(), provenance.date)
        };
        known.min_by_key(rank).unwrap_or(&self.first)
    }

    /// `None` if it had not been said by that day.
    pub fn status(&self, as_of: Option<NaiveDate>) -> Option<FactStatus> {
        let has_ended = |end: &&End| !end.leaves_history() || is_by(end.date, as_of);
        is_by(self.since(), as_of).then(|| match self.end.as_ref().filter(has_ended) {
            _ if self.rejected => FactStatus::Unsupported,
            Some(End { by: Some(_), .. }) => FactStatus::Superseded,
            Some(_) => FactStatus::Retracted,
            None => FactStatus::Current,
        })
    }

    /// Whether recall may show it on that day, as current or as dated history.
    pub fn is_recallable(&self, as_of: Option<NaiveDate>) -> bool {
        match self.status(as_of) {
            Some(FactStatus::Current) => true,
            _ if self.is_expired => false,
            Some(FactStatus::Superseded) => self.end.as_ref().is_some_and(End::leaves_history),
            Some(FactStatus::Retracted) => matches!(self.reason(), Some(Reason::Changed | Reason::Ended)),
            Some(FactStatus::Unsupported) | None => false,
        }
    }

    /// Whether a match of its words finds anything: the fact itself, or the one that corrected or reworded it.
    pub fn is_searchable(&self, as_of: Option<NaiveDate>) -> bool {
        let has_successor = self.status(as_of) == Some(FactStatus::Superseded);
        self.is_recallable(as_of) || (has_successor && !self.is_withdrawn())
    }

    /// Whether its line was moved to a file that is no entity's.
    pub fn is_set_aside(&self) -> bool {
        self.end.as_ref().is_some_and(|end| end.by.is_none() && end.reason == Some(Reason::Reworded))
    }

    /// Why it ended, if it has and the ledger says why.
    pub fn reason(&self) -> Option<Reason> {
        self.end.as_ref()?.reason
    }

    /// Whether it was taken back, so that neither it nor the words behind it may reach a prompt.
    pub fn is_withdrawn(&self) -> bool {
        self.end.as_ref().is_some_and(|end| end.is_withdrawal)
    }

    /// Whether it is no fact, but words that name what a person asked to have forgotten.
    pub fn is_topic(&self) -> bool {
        self.section == TOPIC_SECTION
    }

    /// Whether it is no fact, but a name that its entity went by. Older talk still uses that.
    pub fn is_former_name(&self) -> bool {
        self.section == FORMER_NAME_SECTION
    }

    /// The mark that Reflection gave it.
    pub fn doubt(&self) -> Option<&'static str> {
        Some(match self.review.as_ref().filter(|review| review.is_doubted)?.drift {
            DriftType::Staleness | DriftType::PreferenceUpdate => DOUBTS[0],
            DriftType::Hallucination => DOUBTS[2],
            DriftType::Redundancy => DOUBTS[3],
            _ => DOUBTS[1],
        })
    }

    pub fn is_current(&self) -> bool {
        !self.rejected && self.end.is_none()
    }

    /// Sessions arrive in any order, so the earliest date that any of them gives stands. The last reason given does.
    pub(super) fn finish(&mut self, new: End) {
        let Some(known) = self.end.take() else {
            self.end = Some(new);
            return;
        };
        let is_earlier = new.date < known.date;
        let by = match new.reason {
            _ if is_earlier => new.by.clone(),
            Some(_) => known.by.clone().or(new.by.clone()),
            None => known.by.clone(),
        };
        let date = known.date.min(new.date);
        let is_misdated = known.is_misdated && !is_earlier;
        self.end = Some(End { date, by, is_misdated, ..if new.reason.is_some() { new } else { known } });
    }

    /// Takes over the evidence of the fact that it rewords. Typing the new words is not saying the fact again.
    pub(super) fn inherit(&mut self, old: &Self, rewording: &Provenance) {
        let mut evidence: Vec<Provenance> = old.provenances().cloned().collect();
        let is_copy_of = |told: &Provenance, copy: &Provenance| {
            Provenance { op: told.op.clone(), ..copy.clone() } == *told
        };
        let is_nobodys = rewording.metadata.is_empty() && rewording.session.is_none();
        if is_nobodys && self.first == *rewording {
            self.first.metadata = old.main_labels().clone();
        }
        let is_for_all = is_nobodys || evidence.iter().any(|told| is_copy_of(told, rewording));
        let mut earlier = old.earlier_labels.clone();
        if !is_for_all {
            earlier = evidence.iter().map(|told| told.metadata.clone()).collect();
            earlier.retain(|labels| self.own_tellings().all(|own| own.metadata != *labels));
        }
        self.earlier_labels.extend(earlier);
        let is_a_copy = |told: &Provenance| is_copy_of(told, &self.first);
        let has_same_terms = |told: &Provenance| {
            told.metadata == self.first.metadata
                && self.first.expires_at.is_none_or(|it| told.expires_at == Some(it))
        };
        let is_typed = self.first.quotes.is_empty()
            && evidence.iter().any(|told| told.source.is_vouched())
            && evidence.iter().any(has_same_terms);
        let adds_nothing = is_typed || evidence.iter().any(is_a_copy);
        if adds_nothing && self.confirmations.is_empty() {
            self.first = evidence.remove(0);
        }
        self.confirmations.extend(evidence);
    }
}

type Expiry<'a> = (&'a Metadata, Option<DateTime<Utc>>);

/// `None` if any of them never comes.
fn last_of(expiries: &[Expiry]) -> Option<DateTime<Utc>> {
    expiries.iter().try_fold(None, |last, (_, expiry)| Some(last.max(Some((*expiry)?))))?
}

fn is_by(date: Option<NaiveDate>, as_of: Option<NaiveDate>) -> bool {
    as_of.is_none() || date <= as_of
}
