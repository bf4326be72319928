//! Who said a fact, when, and in which words.

use chrono::{DateTime, NaiveDate, Utc};
use serde::{Deserialize, Serialize};

use super::Fact;
use crate::base::ids::SessionId;
use crate::document::metadata::Metadata;
use crate::document::time_of_day::TimeOfDay;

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
    /// That of the session or the request.
    #[serde(default, skip_serializing_if = "Metadata::is_empty")]
    pub metadata: Metadata,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<DateTime<Utc>>,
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
            metadata: Metadata::default(),
            expires_at: None,
        }
    }
}
