//! Turns as they are spoken. A thread's turns go straight into a session, which is distilled when it is long or idle.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use chrono::{DateTime, NaiveDate, Utc};
use serde::Serialize;

use super::{Memory, resends};
use crate::agents::reflection::own_words::own_words;
use crate::agents::reflection::preferences::{self, Mode, Preference, Reading};
use crate::base::dates::{check_not_ahead, stamp};
use crate::base::error::{Error, Result};
use crate::base::ids::{SessionId, SnapshotId, ThreadId, UserId, digest};
use crate::base::masking::Masker;
use crate::base::text;
use crate::base::threads::{joined, lock};
use crate::config::ThreadSettings;
use crate::document::ledger::{Quote, Source, Witness};
use crate::document::session::{Conversation, Record, Session, Thread};
use crate::document::turn::{Message, Role, Turn, Voice};
use crate::services::jobs::Job;
use crate::state::{Draft, View, Written};

/// The model reads the last of a batch of messages, side by side.
const MESSAGES_READ: usize = 8;

/// The result of adding turns.
#[derive(Clone, Debug, Serialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct AddedTurns {
    /// The session that holds the thread's latest turns.
    pub session_id: Option<SessionId>,
    /// How many messages were new.
    pub added: usize,
    /// The commit that it made. There is none if nothing was changed.
    pub commit: Option<String>,
    /// How many credentials in the request were masked.
    pub secrets_masked: usize,
    /// The preferences that they set.
    pub preferences: Vec<Preference>,
    /// The automatic snapshot that they brought about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub snapshot_id: Option<SnapshotId>,
    /// What could not be reached, and was done without.
    pub warnings: Vec<String>,
}

/// How long the model has taken over preferences.
#[derive(Default)]
pub struct Timings {
    pub calls: u32,
    pub total: Duration,
    pub longest: Duration,
}

/// What a write added to a thread.
#[derive(Default)]
struct Heard {
    /// The sessions that grew, in the order of the messages.
    sessions: Vec<Session>,
    messages: Vec<Message>,
    /// The keys that patterns set, each with the day on which it was said.
    keys: Vec<(String, NaiveDate)>,
    unread: Vec<Unread>,
    /// The user's messages in all threads, before and after.
    spoken: [usize; 2],
}

/// The user's own words, left for the model to find favourites in.
struct Unread {
    /// Its place among [`Heard::sessions`].
    session: usize,
    turn: Turn,
    /// How many of [`Heard::keys`] were set before it.
    keys_before: usize,
}

impl Memory {
    /// Adds messages to a thread, and creates the user if need be. They are durable and recallable on return.
    ///
    /// A message that the thread already has under the same id is ignored.
    pub async fn add_turns(
        &self,
        user: &UserId,
        thread: &ThreadId,
        mut messages: Vec<Message>,
    ) -> Result<AddedTurns> {
        if Conversation::Messages(messages.clone()).is_blank() {
            return Err(Error::invalid("messages", "holds no text"));
        }
        let mut masker = self.masker();
        messages.iter_mut().for_each(|message| masker.mask(&mut message.content));
        // A task of its own, so that what follows the commit happens even if the caller goes away.
        let added =
            joined(tokio::spawn(self.clone().take_turns(user.clone(), thread.clone(), messages))).await?;
        Ok(AddedTurns { secrets_masked: masker.count(), ..added })
    }

    /// The latest value of each of the user's favourites; or of the one that `query`, a question or a key, asks for.
    pub async fn preferences(&self, user: &UserId, query: Option<&str>) -> Result<Vec<Preference>> {
        let mut all = self.catalog.read(user, None, |view| Ok(preferences::latest(view))).await?;
        let Some(query) = query else { return Ok(all) };
        let plain = preferences::normal_key(query);
        let key = if all.iter().any(|known| known.key == plain) {
            Some(plain)
        } else {
            self.asked_preference(user, &self.masker().masked(query)).await
        };
        all.retain(|known| Some(&known.key) == key.as_ref());
        Ok(all)
    }

    /// The key of the favourite that the words ask for, if they do.
    pub(crate) async fn asked_preference(&self, user: &UserId, words: &str) -> Option<String> {
        let is_unclear = words.contains(' ')
            && preferences::stated(words).is_empty()
            && preferences::may_ask(words, self.threads.preference_mode);
        match preferences::asked(words) {
            None if is_unclear => self.read_preferences(user, words).await.ok()?.query_key,
            known => known,
        }
    }

    /// What the user and the assistant have said in the thread, from Redis if git has none of it.
    pub(crate) async fn thread(&self, user: &UserId, thread: &ThreadId) -> Result<Vec<Message>> {
        let view = super::unless_unknown(self.catalog.view(user).await)?;
        let thread = &view.as_ref().map_or_else(|| thread.clone(), |view| view.stored_thread_id(thread));
        let sessions = view.iter().flat_map(|view| sessions_of(view, Some(thread)));
        let stored: HashSet<&SessionId> = sessions.map(Session::id).collect();
        let mut shown: Vec<_> =
            view.iter().flat_map(|view| view.talk()).map(|(session, _)| session).collect();
        shown.retain(|session| stored.contains(session.id()));
        shown.sort_by_key(|session| session.record.arrival);
        let turns = shown
            .into_iter()
            .flat_map(|session| &session.turns)
            .filter(|turn| matches!(turn.role, Role::User | Role::Assistant));
        let messages: Vec<Message> = turns.map(|turn| Message::new(turn.role, &turn.text)).collect();
        match &self.snapshots.mirror {
            Some(mirror) if stored.is_empty() => mirror.messages(user, thread.as_str()).await,
            _ => Ok(messages),
        }
    }

    async fn take_turns(self, user: UserId, thread: ThreadId, messages: Vec<Message>) -> Result<AddedTurns> {
        let (settings, id, now) = (self.threads.clone(), thread.clone(), self.now());
        let mode = if self.models.is_set() { settings.preference_mode } else { Mode::Deterministic };
        let masker = self.masker();
        let Written { value: heard, mut view, commit } = self
            .catalog
            .write_naming_commit(&user, move |draft| {
                hear(draft, &id, &messages, &settings, &masker, mode, now)
            })
            .await?;
        let thread = view.stored_thread_id(&thread);
        let session_id = sessions_of(&view, Some(&thread)).last().map(|session| session.id().clone());
        let mut added = AddedTurns {
            session_id,
            added: 0,
            commit,
            secrets_masked: 0,
            preferences: Vec::new(),
            snapshot_id: None,
            warnings: Vec::new(),
        };
        let Some(Heard { sessions, messages, keys, unread, spoken }) = heard else { return Ok(added) };
        for session in &sessions {
            let is_long = session.turns.len() >= self.threads.max_turns;
            if let Some(wait) = if is_long { Some(Duration::ZERO) } else { self.threads.idle } {
                self.jobs
                    .schedule(&user, Job::ProcessAndCommit { session: session.id().clone() }, wait)
                    .await?;
            }
        }
        if let Some(mirror) = &self.snapshots.mirror
            && let Err(error) = mirror.add_messages(&user, thread.as_str(), &messages).await
        {
            added.warnings.push(format!("they are stored, but were not copied: {error}"));
        }
        let unread = &unread[unread.len().saturating_sub(MESSAGES_READ)..];
        let words: Vec<String> = unread.iter().map(|unread| own_words(&unread.turn.text)).collect();
        let readings =
            futures_util::future::join_all(words.iter().map(|words| self.read_preferences(&user, words)))
                .await;
        let mut updates = Vec::new();
        for (Unread { session, turn, keys_before }, reading) in unread.iter().zip(readings) {
            let record = &sessions[*session].record;
            let reading = reading
                .inspect_err(|error| added.warnings.push(format!("preferences were not read: {error}")));
            for (key, value) in reading.unwrap_or_default().updates {
                let is_restated =
                    keys[*keys_before..].iter().any(|(later, day)| *later == key && *day >= record.date);
                if !is_restated {
                    updates.push((record.clone(), turn.clone(), key, value));
                }
            }
        }
        let mut keys: Vec<String> = keys.into_iter().map(|(key, _)| key).collect();
        if !updates.is_empty() {
            let store = move |draft: &mut Draft| {
                draft.describe("facts", "Remember |");
                if let [only] = sessions.as_slice() {
                    draft.belongs_to(&only.record);
                }
                let mut stored = Vec::new();
                for (record, turn, key, value) in &updates {
                    if store_preference(draft, record, turn, key, value) {
                        stored.push(key.clone());
                    }
                }
                Ok(stored)
            };
            let written = self.catalog.write_naming_commit(&user, store).await?;
            keys.extend(written.value);
            view = written.view;
            added.commit = written.commit.or(added.commit);
        }
        added.preferences =
            preferences::latest(&view).into_iter().filter(|known| keys.contains(&known.key)).collect();
        added.added = messages.len();
        self.snapshot_if_due(&user, spoken, &mut added).await;
        Ok(added)
    }

    async fn snapshot_if_due(&self, user: &UserId, [before, after]: [usize; 2], added: &mut AddedTurns) {
        if before.checked_div(self.threads.snapshot_every) == after.checked_div(self.threads.snapshot_every) {
            return;
        }
        let taken = async {
            // The count keeps two of one second apart.
            let id = SnapshotId::new(format!("{}_{after:06}", self.now().format("auto_%Y%m%d_%H%M%S")))?;
            let ticket = self
                .submit::<super::auto_snapshots::Taken>(user, Job::Snapshot { id: id.clone(), spoken: after })
                .await?;
            let warnings =
                if self.threads.snapshots_in_background { Vec::new() } else { ticket.wait().await?.warnings };
            Ok::<_, Error>((id, warnings))
        };
        match taken.await {
            Ok((id, warnings)) => {
                added.snapshot_id = Some(id);
                added.warnings.extend(warnings);
            }
            Err(error) => added.warnings.push(format!("the automatic snapshot was not taken: {error}")),
        }
    }

    /// Within the time budget.
    async fn read_preferences(&self, user: &UserId, words: &str) -> Result<Reading> {
        let Ok(model) = self.models.main(user) else { return Ok(Reading::default()) };
        let started = Instant::now();
        let budget = self.threads.preference_budget;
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
    let belongs = |session: &&Session| {
        session.record.thread.as_ref().is_some_and(|own| thread.is_none_or(|thread| own.id == *thread))
    };
    let mut sessions: Vec<&Session> =
        view.sessions.values().map(|session| &***session).filter(belongs).collect();
    sessions.sort_by_key(|session| session.record.arrival);
    sessions
}

fn hear(
    draft: &mut Draft,
    thread: &ThreadId,
    messages: &[Message],
    settings: &ThreadSettings,
    masker: &Masker,
    mode: Mode,
    now: DateTime<Utc>,
) -> Result<Option<Heard>> {
    let base = draft.base().clone();
    let thread = &base.stored_thread_id(thread);
    let earlier = sessions_of(&base, Some(thread));
    let fresh = resends::new_messages(&base, &earlier, messages, masker);
    if fresh.is_empty() {
        return Ok(None);
    }
    let all_turns = sessions_of(&base, None).into_iter().flat_map(|session| &session.turns);
    let spoken = all_turns.filter(|turn| turn.role == Role::User).count();
    let mut heard = Heard { spoken: [spoken; 2], ..Heard::default() };
    let mut open = earlier.last().copied().filter(|session| is_open(session, settings, now));
    let (mut number, mut arrival) = (earlier.len(), base.next_arrival());
    draft.ensure_profile();
    for (day, messages) in by_day(fresh, now) {
        check_not_ahead("messages", day, now.date_naive())?;
        let mut before = match open.take().filter(|open| open.record.date == day) {
            Some(open) => open.clone(),
            None => {
                let mut record = Record::new(free_id(&base, thread, &mut number)?, day);
                record.arrival = arrival;
                arrival += 1;
                Session::open(record, String::new())
            }
        };
        before.record.thread = Some(Thread { id: thread.clone(), last_turn: now });
        let session = before.with(&Conversation::Messages(messages.clone()));
        draft.put_session(&session);
        for turn in session.turns[before.turns.len()..].iter().filter(|turn| turn.role == Role::User) {
            heard.spoken[1] += 1;
            if preferences::is_the_user(&base, &turn.speaker()) {
                hear_preferences(draft, &mut heard, &session.record, turn, mode);
            }
        }
        heard.sessions.push(session);
        heard.messages.extend(messages);
    }
    if let [only] = heard.sessions.as_slice() {
        draft.describe("transcript", format!("Transcript {}", only.id()));
        draft.belongs_to(&only.record);
    } else {
        draft.describe("transcript", format!("Transcripts of {} days", heard.sessions.len()));
    }
    Ok(Some(heard))
}

fn is_open(session: &Session, settings: &ThreadSettings, now: DateTime<Utc>) -> bool {
    let last_turn = session.record.thread.as_ref().map(|thread| thread.last_turn);
    let is_idle = last_turn.zip(settings.idle).is_some_and(|(last_turn, idle)| last_turn + idle <= now);
    !is_idle && session.record.withdrawn.is_none() && session.turns.len() < settings.max_turns
}

/// The messages in runs of one day each. Every message is given a timestamp.
///
/// A person's message with no time was said now. Any other belongs with the one before it, or else with the next.
fn by_day(messages: Vec<Message>, now: DateTime<Utc>) -> Vec<(NaiveDate, Vec<Message>)> {
    let own_time = |message: &Message| match (message.day(), &message.timestamp) {
        (Some(day), Some(timestamp)) => Some((day, timestamp.clone())),
        _ if message.role == Role::User => Some((now.date_naive(), stamp(now))),
        _ => None,
    };
    let mut time = messages.iter().find_map(own_time).unwrap_or((now.date_naive(), stamp(now)));
    let mut runs: Vec<(NaiveDate, Vec<Message>)> = Vec::new();
    for mut message in messages {
        time = own_time(&message).unwrap_or(time);
        let (day, timestamp) = &time;
        message.timestamp.get_or_insert_with(|| timestamp.clone());
        match runs.last_mut() {
            Some((last_day, run)) if last_day == day => run.push(message),
            _ => runs.push((*day, vec![message])),
        }
    }
    runs
}

/// Stores the favourites that patterns find in a turn of the user's, or leaves the turn for the model.
fn hear_preferences(draft: &mut Draft, heard: &mut Heard, session: &Record, turn: &Turn, mode: Mode) {
    for (_, turn) in turn.voices().into_iter().filter(|(voice, _)| *voice == Voice::Person) {
        let stated = if mode == Mode::Llm { Vec::new() } else { preferences::stated(&turn.text) };
        let is_for_model = stated.is_empty()
            && mode != Mode::Deterministic
            && preferences::asked(&turn.text).is_none()
            && !own_words(&turn.text).is_empty();
        for (key, value) in stated {
            if store_preference(draft, session, &turn, &key, &value) {
                heard.keys.push((key, session.date));
            }
        }
        if is_for_model {
            heard.unread.push(Unread { session: heard.sessions.len(), turn, keys_before: heard.keys.len() });
        }
    }
}

/// The first id after `number` that no session has. `number` moves on to it.
fn free_id(view: &View, thread: &ThreadId, number: &mut usize) -> Result<SessionId> {
    let name = if thread.as_str().len() > 160 { digest(thread.as_str()) } else { thread.to_string() };
    loop {
        *number += 1;
        let id = SessionId::new(format!("{name}-{number}"))?;
        if !view.sessions.contains_key(&id) {
            return Ok(id);
        }
    }
}

/// False if the value is not the user's own. A model's rewording of their words is kept as unverified.
fn store_preference(draft: &mut Draft, session: &Record, turn: &Turn, key: &str, value: &str) -> bool {
    let (source, said) = match preferences::sentence_naming(&turn.text, value) {
        Some(sentence) => (Source::User, sentence),
        None if preferences::may_be_reworded(&turn.text, value) => (Source::Unverified, turn.text.clone()),
        None => return false,
    };
    // A clock that is a day ahead must not pin a favourite until then.
    let mut witness = Witness::new(&draft.commit.op, Some(session.date.min(draft.today())), source);
    witness.session = Some(session.session_id.clone());
    let lines = Some(turn.line_span(0..turn.text.len()));
    witness.quotes = vec![Quote { text: text::clip(said.trim(), 500), speaker: turn.speaker(), lines }];
    preferences::store(draft, key, value, witness);
    true
}
