//! The fact ledger: an entity's events, one JSON line each, and the facts that they add up to.

use std::collections::{HashMap, HashSet};

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use super::lookup::Lookups;
use super::time_of_day::TimeOfDay;
use crate::base::dates::is_too_far_ahead;
use crate::base::ids::{FactId, SessionId};
use crate::base::text;

/// See [`Fact::is_topic`].
pub const TOPIC_SECTION: &str = "(topic to forget)";
/// See [`Fact::is_former_name`].
pub const FORMER_NAME_SECTION: &str = "(former name)";

/// Who a fact comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Source {
    /// A person said it, or the caller stated it.
    User,
    /// Only an assistant, system or tool turn said it.
    Assistant,
    /// It stood only in someone else's text: earlier mail, a pasted letter or a document.
    Quoted,
    /// A model wrote it, and nothing in the transcript was found that bears it out.
    Unverified,
    /// A person typed it into the file.
    Manual,
    /// It came from another memory system.
    Imported,
}

impl Source {
    pub(crate) const MARKED: [Self; 3] = [Self::Assistant, Self::Quoted, Self::Unverified];

    /// The warning that follows such a fact wherever it is shown.
    pub(crate) fn mark(self) -> Option<&'static str> {
        match self {
            Self::Assistant => Some("said by the assistant"),
            Self::Quoted => Some("quoted from someone else"),
            Self::Unverified => Some("unverified"),
            Self::User | Self::Manual | Self::Imported => None,
        }
    }

    pub(crate) fn marked(self, text: &str) -> String {
        self.mark().map_or_else(|| text.to_owned(), |mark| format!("{text} _({mark})_"))
    }

    /// Whether a person stands behind it.
    pub(crate) fn is_vouched(self) -> bool {
        self.mark().is_none()
    }

    /// Whether it is known that no person in the conversation said it.
    pub(crate) fn is_hearsay(self) -> bool {
        matches!(self, Self::Assistant | Self::Quoted)
    }

    pub(crate) fn confidence(self) -> f64 {
        match self {
            Self::Manual => 1.0,
            Self::User => 0.95,
            Self::Imported => 0.8,
            Self::Quoted => 0.6,
            Self::Assistant | Self::Unverified => 0.5,
        }
    }
}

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

/// Words that a fact rests on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct Quote {
    /// The words, as the transcript has them.
    pub text: String,
    /// Who said them.
    pub speaker: String,
    /// Their first and last line in the transcript file, from 1. Absent if no transcript holds them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lines: Option<[usize; 2]>,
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

/// Who vouches for an event, when, and on what grounds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Provenance {
    /// The operation that recorded the event, as in its commit's trailer.
    pub op: String,
    /// The session's date; unknown for a line that was found in the file with no record.
    pub date: Option<NaiveDate>,
    #[serde(default, skip_serializing_if = "TimeOfDay::is_unknown")]
    pub time: TimeOfDay,
    /// Onboarding with no date of its own: a starting point that a session of any date may change.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub baseline: bool,
    pub source: Source,
    pub confidence: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session: Option<SessionId>,
    /// The quote that decides the source comes last.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub quotes: Vec<Quote>,
    /// For a withdrawal. It tells what was said before it on the same day from what was said after.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub heard: Option<Heard>,
}

/// How far the conversations had come at some moment.
#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub struct Heard {
    /// The `arrival` that the next session would get.
    pub next_arrival: usize,
    /// The `arrival` and the number of lines of the newest sessions, which may still grow.
    pub lines: Vec<(usize, usize)>,
}

impl Heard {
    /// As it was when the session of this `arrival` had so many lines.
    pub fn up_to(mut self, arrival: usize, lines: usize) -> Self {
        self.lines.retain(|(other, _)| *other < arrival);
        self.lines.push((arrival, lines));
        Self { next_arrival: arrival + 1, ..self }
    }

    pub fn includes(&self, arrival: usize, line: usize) -> bool {
        arrival < self.next_arrival && self.lines.iter().all(|(of, count)| *of != arrival || line <= *count)
    }
}

impl Provenance {
    /// Whether its date holds against sessions from before it.
    pub fn is_firm(&self) -> bool {
        !self.baseline && !self.source.is_hearsay()
    }

    /// Whether it holds against `other`, for having been said later.
    ///
    /// Within a day that goes only against another session. A session's own edits come in the order that it gives them,
    /// and one with no session was made by a caller who had the memory before them.
    pub fn is_after(&self, other: &Self) -> bool {
        let is_of_another_session = other.session.is_some() && self.session != other.session;
        // In two time zones, the later moment may have the earlier date.
        let has_timestamps =
            self.time.said.is_some() && other.time.said.is_some() && self.time.said != other.time.said;
        match self.date.zip(other.date).map(|(ours, theirs)| (ours - theirs).num_days()) {
            Some(0) if is_of_another_session => self.time.is_after(&other.time),
            Some(-1 | 1) if is_of_another_session && has_timestamps => self.time.is_after(&other.time),
            _ => self.date > other.date,
        }
    }

    /// For giving a fact other words or another place in the operation `op`.
    ///
    /// It is the fact's own last telling, so it holds whatever its date, and goes if that session is undone.
    pub fn of_rewording(fact: &Fact, op: &str) -> Self {
        let last = fact.provenances().max_by_key(|told| (told.is_firm(), told.date, told.time.best_known()));
        Self { op: op.to_owned(), ..last.unwrap_or(&fact.first).clone() }
    }

    pub fn new(op: &str, date: Option<NaiveDate>, source: Source) -> Self {
        let confidence = source.confidence();
        Self {
            op: op.to_owned(),
            date,
            time: TimeOfDay::default(),
            baseline: false,
            source,
            confidence,
            session: None,
            quotes: Vec::new(),
            heard: None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum EventKind {
    Assert {
        text: String,
        /// The heading above it, so that an undo can put it back.
        #[serde(default, skip_serializing_if = "String::is_empty")]
        section: String,
        /// It was meant to change a line that could not be found.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        unplaced: bool,
    },
    Confirm,
    /// The same fact was asserted in a file that has been merged into this one. Its id names `into` from now on.
    Merge {
        into: FactId,
    },
    Replace {
        by: FactId,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        reason: Option<Reason>,
    },
    Retract {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        reason: Option<Reason>,
    },
    /// It went because another fact says the same.
    Duplicate,
    /// With none, the last one is lifted.
    Review {
        review: Option<Review>,
    },
    Reject {
        text: String,
    },
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Event {
    pub fact: FactId,
    #[serde(flatten)]
    pub kind: EventKind,
    #[serde(flatten)]
    pub provenance: Provenance,
}

#[derive(Clone, Debug)]
pub struct Fact {
    pub id: FactId,
    pub text: String,
    /// See [`fact_key`].
    pub key: String,
    pub section: String,
    pub rejected: bool,
    first: Provenance,
    confirmations: Vec<Provenance>,
    pub end: Option<End>,
    /// It stands until a person says the fact again.
    pub review: Option<Review>,
    /// The findings that a person has rejected or undone, each with the fact on its other side.
    pub dismissed: Vec<(DriftType, Option<FactId>)>,
    /// It is gone from the file, and is as true as it was.
    pub is_duplicate: bool,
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
    is_withdrawal: bool,
    /// See [`Ledger::distrust_dates_ahead_of`].
    is_misdated: bool,
}

impl End {
    fn new(by: Option<FactId>, reason: Option<Reason>, provenance: &Provenance) -> Self {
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

    /// The day on which it was first said.
    pub fn since(&self) -> Option<NaiveDate> {
        self.provenances().map(|provenance| provenance.date).min().flatten()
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
    fn finish(&mut self, new: End) {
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
    fn inherit(&mut self, mut evidence: Vec<Provenance>) {
        let is_a_copy = |told: &Provenance| Provenance { op: told.op.clone(), ..self.first.clone() } == *told;
        let is_typed = self.first.quotes.is_empty() && evidence.iter().any(|told| told.source.is_vouched());
        let adds_nothing = is_typed || evidence.iter().any(is_a_copy);
        if adds_nothing && self.confirmations.is_empty() {
            self.first = evidence.remove(0);
        }
        self.confirmations.extend(evidence);
    }
}

/// Whether a caller retracted the fact on their own word, in no session and later than stating it.
fn is_outright(fact: &Fact, retraction: &Provenance) -> bool {
    retraction.source == Source::User && retraction.session.is_none() && retraction.op != fact.first.op
}

fn is_by(date: Option<NaiveDate>, as_of: Option<NaiveDate>) -> bool {
    as_of.is_none() || date <= as_of
}

/// Equal for facts that differ only in case, spacing, emphasis, links or a closing full stop.
pub fn fact_key(fact: &str) -> String {
    let plain = text::unlink(fact).to_lowercase().replace("**", "");
    text::one_line(plain.trim_end_matches(['.', '。', ' ']))
}

#[derive(Clone, Debug, Default)]
pub struct Ledger {
    /// Lines that cannot be read stay here, so that nothing is lost on the next write.
    text: String,
    facts: Vec<Fact>,
    positions: HashMap<FactId, usize>,
    operations: HashSet<String>,
    last_date: Option<NaiveDate>,
    has_withdrawals: bool,
    has_removals_by_hand: bool,
    pub(super) lookups: Lookups,
}

impl Ledger {
    pub fn parse(source: &str) -> Self {
        let mut ledger = Self::default();
        ledger.receive(source);
        ledger
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Every fact there has been, in the order of recording.
    pub fn facts(&self) -> &[Fact] {
        &self.facts
    }

    pub fn position(&self, id: &FactId) -> Option<usize> {
        self.positions.get(id).copied()
    }

    pub fn get(&self, id: &FactId) -> Option<&Fact> {
        self.position(id).map(|at| &self.facts[at])
    }

    /// The ids that a merge made other names of a fact, each with the fact's own.
    pub fn merged(&self) -> impl Iterator<Item = (&FactId, &FactId)> {
        self.positions.iter().map(|(id, at)| (id, &self.facts[*at].id)).filter(|(id, own)| id != own)
    }

    /// How many operations have touched the entity, and the date of the latest.
    pub fn activity(&self) -> (usize, Option<NaiveDate>) {
        (self.operations.len(), self.last_date)
    }

    /// Whether any fact has ever been withdrawn.
    pub fn has_withdrawals(&self) -> bool {
        self.has_withdrawals
    }

    /// Whether a person has ever taken a line out of the file.
    pub fn has_removals_by_hand(&self) -> bool {
        self.has_removals_by_hand
    }

    pub fn record(&mut self, fact: &FactId, kind: EventKind, provenance: &Provenance) {
        let event = Event { fact: fact.clone(), kind, provenance: provenance.clone() };
        self.push_line(&serde_json::json!(event).to_string());
        self.fold(event);
    }

    /// Adds events. A line that cannot be read is kept.
    pub fn receive(&mut self, events: &str) {
        for line in events.lines() {
            self.push_line(line);
            if let Ok(event) = serde_json::from_str(line) {
                self.fold(event);
            }
        }
    }

    /// A date far ahead of the day on which the ledger was written is a mistake. It is still shown, but like a
    /// starting point it holds against no other.
    pub fn distrust_dates_ahead_of(&mut self, written: NaiveDate) {
        let is_mistake = |date: Option<NaiveDate>| date.is_some_and(|date| is_too_far_ahead(date, written));
        if !is_mistake(self.last_date) {
            return;
        }
        for fact in &mut self.facts {
            for provenance in std::iter::once(&mut fact.first).chain(&mut fact.confirmations) {
                provenance.baseline |= is_mistake(provenance.date);
            }
            if let Some(end) = &mut fact.end {
                end.is_misdated = is_mistake(end.date);
            }
        }
    }

    /// Shows a fact as the Markdown now has it, which may be with new links or under another heading.
    pub fn respell(&mut self, id: &FactId, text: &str, section: &str) {
        if let Some(at) = self.position(id) {
            (self.facts[at].text, self.facts[at].section) = (text.to_owned(), section.to_owned());
            self.lookups = Lookups::default();
        }
    }

    fn push_line(&mut self, line: &str) {
        self.text.push_str(line);
        self.text.push('\n');
    }

    fn fold(&mut self, Event { fact: id, kind, provenance }: Event) {
        if !matches!(kind, EventKind::Reject { .. } | EventKind::Review { .. }) {
            self.operations.insert(provenance.op.clone());
            self.last_date = self.last_date.max(provenance.date);
        }
        self.lookups.drop_successions();
        let known = self.position(&id).map(|at| &mut self.facts[at]);
        match (kind, known) {
            (EventKind::Assert { text, section, .. }, None) => {
                self.begin(id, text, section, false, provenance)
            }
            (EventKind::Reject { text }, None) => self.begin(id, text, String::new(), true, provenance),
            (EventKind::Merge { into }, None) => {
                if let Some(at) = self.position(&into) {
                    self.positions.insert(id, at);
                    self.facts[at].confirmations.push(provenance);
                }
            }
            (EventKind::Confirm, Some(fact)) => {
                fact.review.take_if(|_| {
                    fact.confirmations
                        .iter()
                        .chain([&fact.first])
                        .all(|earlier| earlier.date <= provenance.date)
                });
                fact.confirmations.push(provenance);
            }
            (EventKind::Review { review }, Some(fact)) => {
                let by_a_person = review.iter().filter(|_| provenance.source == Source::Manual);
                fact.dismissed.extend(by_a_person.map(|review| (review.drift, review.against.clone())));
                fact.review = review;
            }
            (EventKind::Duplicate, Some(fact)) => {
                fact.is_duplicate = true;
                fact.finish(End::new(None, None, &provenance));
            }
            (EventKind::Replace { by, reason }, _) => {
                self.end_fact(&id, End::new(Some(by), reason, &provenance))
            }
            (EventKind::Retract { reason: None }, Some(fact)) if is_outright(fact, &provenance) => {
                self.end_fact(&id, End { is_withdrawal: true, ..End::new(None, None, &provenance) });
            }
            (EventKind::Retract { reason }, _) => self.end_fact(&id, End::new(None, reason, &provenance)),
            _ => {}
        }
    }

    fn end_fact(&mut self, id: &FactId, end: End) {
        let Some(at) = self.position(id) else { return };
        self.has_withdrawals |= end.is_withdrawal;
        self.has_removals_by_hand |= end.by.is_none() && end.cause.source == Source::Manual;
        let rewording = end.by.as_ref().filter(|_| end.reason == Some(Reason::Reworded));
        if let Some(successor) = rewording.and_then(|by| self.position(by)).filter(|new| *new != at) {
            let evidence = self.facts[at].provenances().cloned().collect();
            self.facts[successor].inherit(evidence);
        }
        self.facts[at].finish(end);
    }

    fn begin(&mut self, id: FactId, text: String, section: String, rejected: bool, first: Provenance) {
        self.positions.insert(id.clone(), self.facts.len());
        let key = fact_key(&text);
        let fact = Fact {
            id,
            text,
            key,
            section,
            rejected,
            first,
            confirmations: Vec::new(),
            end: None,
            review: None,
            dismissed: Vec::new(),
            is_duplicate: false,
        };
        self.lookups.add(self.facts.len(), &fact);
        self.facts.push(fact);
    }
}
