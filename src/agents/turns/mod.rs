//! Turns as they are spoken. A thread's turns go straight into a session, which is distilled when it is long or idle.

pub mod entries;
mod hearing;
mod own_words;
pub mod preferences;
pub mod resent_chats;
mod stored_chats;

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures_util::future::join_all;

pub use self::hearing::{AddedMessages, Sent};
use self::hearing::{Unread, hear, store_preference};
use self::own_words::own_words;
use self::preferences::{Mode, PreferenceReply};
use self::resent_chats::Private;
use crate::base::error::{Error, Result};
use crate::base::ids::{ThreadId, UserId};
use crate::base::masking::Masker;
use crate::base::threads::lock;
use crate::document::session::Session;
use crate::model::Models;
use crate::state::{Catalog, Draft, IndexedSession, View, Written};
use crate::store::Operation;

/// The model reads the last of a batch of messages, side by side.
const MESSAGES_READ: usize = 8;

#[derive(Clone, Debug)]
pub struct ThreadSettings {
    pub idle: Option<Duration>,
    pub max_turns: usize,
    /// In the user's messages; 0 for never.
    pub snapshot_every: usize,
    pub snapshot_entries: usize,
    pub repairs_snapshots: bool,
    pub snapshots_in_background: bool,
    pub preference_mode: Mode,
    pub preference_budget: Duration,
}

pub struct Threads {
    catalog: Arc<Catalog>,
    models: Arc<Models>,
    pub settings: ThreadSettings,
    pub private: Private,
    timings: Mutex<Timings>,
}

/// How long the model has taken over preferences.
#[derive(Default)]
struct Timings {
    calls: u32,
    total: Duration,
    longest: Duration,
}

impl Threads {
    pub fn new(catalog: Arc<Catalog>, models: Arc<Models>, settings: ThreadSettings) -> Self {
        Self { catalog, models, settings, private: Private::default(), timings: Mutex::default() }
    }

    /// Commits the messages that are new to the thread. `masker` is of the kind that masked them.
    pub async fn add(
        &self,
        user: &UserId,
        sent: Sent,
        masker: Masker,
    ) -> Result<Written<Option<AddedMessages>>> {
        let mode = if self.models.is_set() { self.settings.preference_mode } else { Mode::Deterministic };
        let settings = self.settings.clone();
        let now = self.catalog.now();
        let add = move |draft: &mut Draft| hear(draft, &sent, &settings, &masker, mode, now);
        self.catalog.write_naming_commit(user, add).await
    }

    /// Has the model find the favourites that patterns did not, and commits them. Gives their keys, if there are any.
    pub async fn learn_preferences(
        &self,
        user: &UserId,
        heard: &AddedMessages,
        warnings: &mut Vec<String>,
    ) -> Result<Option<Written<Vec<String>>>> {
        let unread = &heard.unread[heard.unread.len().saturating_sub(MESSAGES_READ)..];
        let words: Vec<String> = unread.iter().map(|unread| own_words(&unread.turn.text)).collect();
        let readings = join_all(words.iter().map(|words| self.read_preferences(user, words))).await;
        let mut updates = Vec::new();
        for (Unread { session, turn, keys_before }, reading) in unread.iter().zip(readings) {
            let record = &heard.sessions[*session].record;
            let reading = reading.unwrap_or_else(|error| {
                warnings.push(format!("preferences were not read: {error}"));
                PreferenceReply::default()
            });
            for (key, value) in reading.updates {
                let is_restated = heard.keys[*keys_before..]
                    .iter()
                    .any(|(later, day)| *later == key && *day >= record.date);
                if !is_restated {
                    updates.push((record.clone(), turn.clone(), key, value));
                }
            }
        }
        if updates.is_empty() {
            return Ok(None);
        }
        let only_session =
            if let [only] = heard.sessions.as_slice() { Some(only.record.clone()) } else { None };
        let store = move |draft: &mut Draft| {
            draft.describe(Operation::Facts, "Remember |");
            if let Some(record) = &only_session {
                draft.belongs_to(record);
            }
            let mut stored = Vec::new();
            for (record, turn, key, value) in &updates {
                if store_preference(draft, record, turn, key, value) {
                    stored.push(key.clone());
                }
            }
            Ok(stored)
        };
        self.catalog.write_naming_commit(user, store).await.map(Some)
    }

    /// The key of the favourite that the words ask for, if they do.
    pub async fn asked_preference(&self, user: &UserId, words: &str) -> Option<String> {
        let is_unclear = words.contains(' ')
            && preferences::stated(words).is_empty()
            && preferences::may_ask(words, self.settings.preference_mode);
        match preferences::asked(words) {
            None if is_unclear => self.read_preferences(user, words).await.ok()?.query_key,
            known => known,
        }
    }

    pub fn log_timings(&self) {
        let timings = std::mem::take(&mut *lock(&self.timings));
        if let Some(mean) = timings.total.checked_div(timings.calls) {
            let mean_ms = mean.as_millis() as u64;
            let max_ms = timings.longest.as_millis() as u64;
            tracing::info!(calls = timings.calls, mean_ms, max_ms, "the model's time over preferences");
        }
    }

    /// Within the time budget.
    async fn read_preferences(&self, user: &UserId, words: &str) -> Result<PreferenceReply> {
        let Ok(model) = self.models.main(user) else { return Ok(PreferenceReply::default()) };
        let started = Instant::now();
        let budget = self.settings.preference_budget;
        let reading = tokio::time::timeout(budget, preferences::read(&model, words)).await;
        let mut timings = lock(&self.timings);
        *timings = Timings {
            calls: timings.calls + 1,
            total: timings.total + started.elapsed(),
            longest: timings.longest.max(started.elapsed()),
        };
        reading.unwrap_or_else(|_| {
            tracing::warn!(%user, ?budget, "the model took too long over a preference");
            Err(Error::Model(format!("the model took more than {budget:?}")))
        })
    }
}

/// The sessions of one thread, or of all, oldest first.
pub fn sessions_of<'a>(view: &'a View, thread: Option<&ThreadId>) -> Vec<&'a Session> {
    let belongs = |session: &&Arc<IndexedSession>| {
        session.record.thread.as_ref().is_some_and(|own| thread.is_none_or(|thread| own.id == *thread))
    };
    let mut sessions: Vec<&Session> =
        view.sessions.values().filter(belongs).map(|session| &***session).collect();
    sessions.sort_by_key(|session| session.record.arrival);
    sessions
}
