//! Turns as they are spoken. A thread's turns go straight into a session, which is distilled when it is long or idle.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use chrono::{DateTime, Utc};
use serde::Serialize;

use super::Memory;
use crate::catalog::{Draft, View};
use crate::config::ThreadSettings;
use crate::dates::{parse_date, stamp};
use crate::document::ledger::{Quote, Source, Witness};
use crate::document::session::{Conversation, Record, Session, Thread};
use crate::document::turn::{Message, Role, Turn, Voice};
use crate::error::{Error, Result, joined, lock};
use crate::ids::{SessionId, SnapshotId, ThreadId, UserId, digest};
use crate::jobs::Job;
use crate::model::Meter;
use crate::reflection::preferences::{self, Mode, Preference, Reading};
use crate::text;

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
    /// The user's newest commit.
    pub commit: String,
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
struct Heard {
    session: Session,
    messages: Vec<Message>,
    /// The keys that patterns set.
    keys: Vec<String>,
    /// The user's own words that are left for the model, each with the number of `keys` set before it.
    unread: Vec<(Turn, usize)>,
    /// The user's messages in all threads, before and after.
    spoken: [usize; 2],
}

impl Memory {
    /// Adds messages to a thread, and creates the user if need be. They are durable and recallable on return.
    ///
    /// A message whose id the thread has seen is ignored.
    pub async fn add_turns(
        &self,
        user: &UserId,
        thread: &ThreadId,
        messages: Vec<Message>,
    ) -> Result<AddedTurns> {
        if Conversation::Messages(messages.clone()).is_blank() {
            return Err(Error::invalid("messages", "holds no text"));
        }
        // A task of its own, so that what follows the commit happens even if the caller goes away.
        joined(tokio::spawn(self.clone().take_turns(user.clone(), thread.clone(), messages))).await
    }

    /// The latest value of each of the user's favourites; or of the one that `query`, a question or a key, asks for.
    pub async fn preferences(&self, user: &UserId, query: Option<&str>) -> Result<Vec<Preference>> {
        let mut all = self.catalog.read(user, None, |view| Ok(preferences::latest(view))).await?;
        let Some(query) = query else { return Ok(all) };
        let plain = preferences::normal_key(query);
        let key = if all.iter().any(|known| known.key == plain) {
            Some(plain)
        } else {
            self.asked_preference(user, query).await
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
        let sessions = view.iter().flat_map(|view| sessions_of(view, Some(thread)));
        let turns = sessions
            .filter(|session| session.record.withdrawn.is_none())
            .flat_map(|session| &session.turns)
            .filter(|turn| matches!(turn.role, Role::User | Role::Assistant));
        let messages: Vec<Message> = turns.map(|turn| Message::new(turn.role, &turn.text)).collect();
        match &self.snapshots.mirror {
            Some(mirror) if messages.is_empty() => mirror.messages(user, thread.as_str()).await,
            _ => Ok(messages),
        }
    }

    async fn take_turns(self, user: UserId, thread: ThreadId, messages: Vec<Message>) -> Result<AddedTurns> {
        let (settings, id, now) = (self.threads.clone(), thread.clone(), self.now());
        let mode = if self.writer.model.is_some() { settings.preference_mode } else { Mode::Deterministic };
        let (heard, mut view) =
            self.catalog.write(&user, move |draft| hear(draft, &id, &messages, &settings, mode, now)).await?;
        let session_id = sessions_of(&view, Some(&thread)).last().map(|session| session.id().clone());
        let mut added = AddedTurns {
            session_id,
            added: 0,
            commit: view.commit(),
            preferences: Vec::new(),
            snapshot_id: None,
            warnings: Vec::new(),
        };
        let Some(Heard { session, messages, mut keys, unread, spoken }) = heard else { return Ok(added) };
        let is_long = session.turns.len() >= self.threads.max_turns;
        if let Some(wait) = if is_long { Some(Duration::ZERO) } else { self.threads.idle } {
            self.jobs.schedule(&user, Job::ProcessAndCommit { session: session.id().clone() }, wait).await?;
        }
        if let Some(mirror) = &self.snapshots.mirror
            && let Err(error) = mirror.add_messages(&user, thread.as_str(), &messages).await
        {
            added.warnings.push(format!("they are stored, but were not copied: {error}"));
        }
        let turns = &unread[unread.len().saturating_sub(MESSAGES_READ)..];
        let readings = futures_util::future::join_all(
            turns.iter().map(|(turn, _)| self.read_preferences(&user, &turn.text)),
        )
        .await;
        let mut updates = Vec::new();
        for ((turn, keys_before), reading) in turns.iter().zip(readings) {
            let reading = reading
                .inspect_err(|error| added.warnings.push(format!("preferences were not read: {error}")));
            updates.extend(
                reading
                    .unwrap_or_default()
                    .updates
                    .into_iter()
                    .filter(|(key, _)| !keys[*keys_before..].contains(key))
                    .map(|(key, value)| (key, value, turn.clone())),
            );
        }
        if !updates.is_empty() {
            keys.extend(updates.iter().map(|(key, ..)| key.clone()));
            let store = move |draft: &mut Draft| {
                draft.describe("facts", "Remember |");
                draft.belongs_to(&session.record);
                updates.iter().for_each(|(key, value, turn)| {
                    store_preference(draft, &session.record, turn, key, value)
                });
                Ok(())
            };
            view = self.catalog.write(&user, store).await?.1;
        }
        added.preferences =
            preferences::latest(&view).into_iter().filter(|known| keys.contains(&known.key)).collect();
        (added.added, added.commit) = (messages.len(), view.commit());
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
        let Some(model) = self.writer.model.as_deref().filter(|_| self.spending.allows(user)) else {
            return Ok(Reading::default());
        };
        let (meter, started, budget) = (Meter::default(), Instant::now(), self.threads.preference_budget);
        let reading = tokio::time::timeout(budget, preferences::read(model, &meter, words)).await;
        drop(self.spending.record(user, &meter));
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
    mode: Mode,
    now: DateTime<Utc>,
) -> Result<Option<Heard>> {
    let base = draft.base().clone();
    let earlier = sessions_of(&base, Some(thread));
    let mut seen: HashSet<String> =
        earlier.iter().flat_map(|session| session.record.message_ids()).map(str::to_owned).collect();
    let is_new = |message: &&Message| {
        !message.content.trim().is_empty() && message.id.clone().is_none_or(|id| seen.insert(id))
    };
    let mut fresh: Vec<Message> = messages.iter().filter(is_new).cloned().collect();
    let Some(first) = fresh.first() else { return Ok(None) };
    let date = first.timestamp.as_deref().and_then(|time| parse_date(time).ok()).unwrap_or(now.date_naive());
    for message in &mut fresh {
        message.timestamp.get_or_insert_with(|| stamp(now));
    }
    let is_open = |session: &&&Session| {
        let is_idle = session
            .record
            .thread
            .as_ref()
            .zip(settings.idle)
            .is_some_and(|(own, idle)| own.last_turn + idle <= now);
        !is_idle
            && session.record.withdrawn.is_none()
            && session.turns.len() < settings.max_turns
            && session.record.date == date
    };
    let mut open = match earlier.last().filter(is_open) {
        Some(open) => Session::clone(open),
        None => {
            let mut record = Record::new(free_id(&base, thread, earlier.len())?, date);
            record.arrival = base.next_arrival();
            Session::open(record, String::new())
        }
    };
    open.record.thread = Some(Thread { id: thread.clone(), last_turn: now });
    let session = open.with(&Conversation::Messages(fresh.clone()));
    draft.describe("transcript", format!("Transcript {}", session.id()));
    draft.belongs_to(&session.record);
    draft.ensure_profile();
    draft.put_session(&session);

    let by_user = |turn: &&Turn| turn.role == Role::User;
    let new_turns = session.turns[open.turns.len()..].iter().filter(by_user);
    let before = sessions_of(&base, None).iter().flat_map(|session| &session.turns).filter(by_user).count();
    let (mut keys, mut unread, spoken) =
        (Vec::new(), Vec::new(), [before, before + new_turns.clone().count()]);
    for (_, turn) in new_turns.flat_map(Turn::voices).filter(|(voice, _)| *voice == Voice::Person) {
        let stated = if mode == Mode::Llm { Vec::new() } else { preferences::stated(&turn.text) };
        stated.iter().for_each(|(key, value)| store_preference(draft, &session.record, &turn, key, value));
        if stated.is_empty() && mode != Mode::Deterministic && preferences::asked(&turn.text).is_none() {
            unread.push((turn, keys.len()));
        }
        keys.extend(stated.into_iter().map(|(key, _)| key));
    }
    Ok(Some(Heard { session, messages: fresh, keys, unread, spoken }))
}

fn free_id(view: &View, thread: &ThreadId, taken: usize) -> Result<SessionId> {
    let name = if thread.as_str().len() > 160 { digest(thread.as_str()) } else { thread.to_string() };
    let mut ids = (taken + 1..).map(|number| SessionId::new(format!("{name}-{number}")));
    ids.find(|id| id.as_ref().is_ok_and(|id| !view.sessions.contains_key(id)))
        .unwrap_or_else(|| SessionId::new(name))
}

/// A value that is not in the user's words is kept as unverified.
fn store_preference(draft: &mut Draft, session: &Record, turn: &Turn, key: &str, value: &str) {
    let holds_value =
        |sentence: &&str| text::find_phrase(&text::fold(sentence), &text::fold(value)).is_some();
    let said = text::sentences(&turn.text).into_iter().find(holds_value);
    let mut witness = Witness::new(
        &draft.commit.op,
        // A wrong clock must not pin a favourite for good.
        Some(session.date.min(draft.today())),
        if said.is_some() { Source::User } else { Source::Unverified },
    );
    witness.session = Some(session.session_id.clone());
    let (words, lines) =
        (text::clip(said.unwrap_or(&turn.text).trim(), 500), turn.line_span(0..turn.text.len()));
    witness.quotes = vec![Quote { text: words, speaker: turn.speaker(), lines: Some(lines) }];
    preferences::store(draft, key, value, witness);
}
