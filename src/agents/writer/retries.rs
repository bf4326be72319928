//! When a pending session is tried again with nobody asking, and when it is given up.

use std::time::Duration;

use chrono::{DateTime, Utc};

use crate::document::session::Strikes;
use crate::state::{IndexedSession, View};

/// After each of a session's own failures but the last. The first may have been the last moment of an outage.
const WAITS: [Duration; 4] =
    [Duration::ZERO, Duration::from_secs(60), Duration::from_secs(900), Duration::from_secs(4 * 3600)];
/// A session that has only just come is left to its own job.
const HEAD_START: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct Retries {
    /// `DISTIL_PENDING`.
    pub is_on: bool,
    /// A digest of the model's settings. `None` if there is no model.
    pub model: Option<String>,
    pub thread_idle: Option<Duration>,
    pub thread_max_turns: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Outlook {
    DueAt(DateTime<Utc>),
    /// It waits for a request, or for more turns.
    Held,
    GivenUp,
}

impl Retries {
    /// Of a pending session.
    pub fn outlook(&self, view: &View, session: &IndexedSession) -> Outlook {
        let record = &session.record;
        let outlook = match (self.strikes(view, session), &record.thread) {
            _ if session.record.was_discarded() => None,
            (Some(Strikes { retry_at: None, .. }), _) => return Outlook::GivenUp,
            (Some(strikes), _) => strikes.retry_at,
            (_, Some(thread))
                if view.failure(&session.record).is_none() && session.turn_count < self.thread_max_turns =>
            {
                self.thread_idle.map(|idle| thread.last_turn + idle + HEAD_START)
            }
            _ => Some(record.received.last().map_or(DateTime::UNIX_EPOCH, |(_, time)| *time + HEAD_START)),
        };
        outlook.filter(|_| self.is_on && self.model.is_some()).map_or(Outlook::Held, Outlook::DueAt)
    }

    /// Whether a pending session has failed, and not yet by its own fault. Later sessions do not overtake it.
    pub fn keeps_its_place(&self, view: &View, session: &IndexedSession) -> bool {
        view.failure(&session.record).is_some()
            && self.strikes(view, session).is_none()
            && self.outlook(view, session) != Outlook::Held
    }

    pub fn strikes<'a>(&self, view: &View, session: &'a IndexedSession) -> Option<&'a Strikes> {
        let strikes = view.failure(&session.record)?.strikes.as_ref();
        strikes.filter(|it| {
            it.lines == session.record.line_count()
                && self.model.iter().any(|model| it.models.contains(model))
        })
    }

    /// The session's strikes after one more.
    pub fn strike(&self, view: &View, session: &IndexedSession, now: DateTime<Utc>) -> Strikes {
        let before = self.strikes(view, session).map_or(0, |strikes| strikes.count);
        let earlier = view.failure(&session.record).and_then(|failure| failure.strikes.as_ref());
        let models = earlier.into_iter().flat_map(|strikes| &strikes.models).chain(&self.model);
        Strikes {
            count: before + 1,
            retry_at: WAITS.get(before as usize).map(|wait| now + *wait),
            lines: session.record.line_count(),
            models: models.cloned().collect(),
        }
    }
}
