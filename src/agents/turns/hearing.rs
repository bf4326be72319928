//! Adding a thread's new messages to a draft, with the favourites that patterns find in them.

use chrono::{DateTime, NaiveDate, Utc};

use super::own_words::own_words;
use super::preferences::{self, Mode};
use super::{ThreadSettings, sessions_of};
use crate::agents::writer::resends;
use crate::base::dates::{check_not_ahead, stamp};
use crate::base::error::Result;
use crate::base::ids::{SessionId, ThreadId, digest};
use crate::base::masking::Masker;
use crate::base::text;
use crate::document::conversation::Conversation;
use crate::document::ledger::{Provenance, Quote, Source};
use crate::document::metadata::Metadata;
use crate::document::session::{Record, Session, Thread};
use crate::document::turn::{Message, Role, Turn};
use crate::document::voices::Voice;
use crate::state::{Draft, View};
use crate::store::Operation;

/// What a caller adds to a thread.
pub struct Sent {
    pub thread: ThreadId,
    pub messages: Vec<Message>,
    pub metadata: Metadata,
}

/// What a write added to a thread.
#[derive(Default)]
pub struct AddedMessages {
    /// The sessions that grew, in the order of the messages.
    pub sessions: Vec<Session>,
    pub messages: Vec<Message>,
    /// The keys that patterns set, each with the day on which it was said.
    pub keys: Vec<(String, NaiveDate)>,
    pub unread: Vec<Unread>,
    /// The user's messages in all threads, before and after.
    pub spoken: [usize; 2],
}

/// The user's own words, left for the model to find favourites in.
pub struct Unread {
    /// Its place among [`AddedMessages::sessions`].
    pub session: usize,
    pub turn: Turn,
    /// How many of [`AddedMessages::keys`] were set before it.
    pub keys_before: usize,
}

/// `None` if the thread has all of the messages already.
pub fn hear(
    draft: &mut Draft,
    Sent { thread, messages, metadata }: &Sent,
    settings: &ThreadSettings,
    masker: &Masker,
    mode: Mode,
    now: DateTime<Utc>,
) -> Result<Option<AddedMessages>> {
    let base = draft.base().clone();
    let thread = &base.stored_thread_id(thread);
    let earlier = sessions_of(&base, Some(thread));
    let mut fresh = resends::new_messages(&base, &earlier, messages, masker);
    base.settings.localise(&mut fresh);
    if fresh.is_empty() {
        return Ok(None);
    }
    let all_turns = sessions_of(&base, None).into_iter().flat_map(|session| &session.turns);
    let spoken = all_turns.filter(|turn| turn.role == Role::User).count();
    let mut heard = AddedMessages { spoken: [spoken; 2], ..AddedMessages::default() };
    // A session has one set of metadata, so turns with another begin the next.
    let mut open =
        earlier.last().copied().filter(|it| is_open(it, settings, now) && it.record.metadata == *metadata);
    let mut number = earlier.len();
    draft.ensure_profile();
    for (day, messages) in by_day(fresh, now, draft.today()) {
        check_not_ahead("messages", day, draft.today())?;
        let mut before = match open.take().filter(|open| open.record.date == day) {
            Some(open) => open.clone(),
            None => {
                let mut record = Record::new(free_id(&base, thread, &mut number)?, day);
                record.arrival = draft.take_arrival();
                record.metadata = metadata.clone();
                Session::open(record, String::new())
            }
        };
        before.record.thread = Some(Thread { id: thread.clone(), last_turn: now });
        before.record.received.push((before.record.line_count() + 1, now));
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
        draft.describe(Operation::Transcript, format!("Transcript {}", only.id()));
        draft.belongs_to(&only.record);
    } else {
        draft.describe(Operation::Transcript, format!("Transcripts of {} days", heard.sessions.len()));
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
fn by_day(messages: Vec<Message>, now: DateTime<Utc>, today: NaiveDate) -> Vec<(NaiveDate, Vec<Message>)> {
    let own_time = |message: &Message| match (message.day(), &message.timestamp) {
        (Some(day), Some(timestamp)) => Some((day, timestamp.clone())),
        _ if message.role == Role::User => Some((today, stamp(now))),
        _ => None,
    };
    let mut time = messages.iter().find_map(own_time).unwrap_or((today, stamp(now)));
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
fn hear_preferences(draft: &mut Draft, heard: &mut AddedMessages, session: &Record, turn: &Turn, mode: Mode) {
    for (_, turn) in turn.voices().into_iter().filter(|(voice, _)| *voice == Voice::Person) {
        let stated = if mode == Mode::Llm { Vec::new() } else { preferences::stated(&turn.text) };
        let is_for_model = stated.is_empty()
            && preferences::may_state(&turn.text, mode)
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
pub fn store_preference(draft: &mut Draft, session: &Record, turn: &Turn, key: &str, value: &str) -> bool {
    let (source, said) = match preferences::sentence_naming(&turn.text, value) {
        Some(sentence) => (Source::User, sentence),
        None if preferences::may_be_reworded(&turn.text, value) => (Source::Unverified, turn.text.clone()),
        None => return false,
    };
    // A clock that is a day ahead must not pin a favourite until then.
    let mut provenance = Provenance::new(&draft.commit.op, Some(session.date.min(draft.today())), source);
    provenance.session = Some(session.session_id.clone());
    provenance.metadata = session.metadata.clone();
    let lines = Some(turn.line_span(0..turn.text.len()));
    provenance.quotes = vec![Quote { text: text::clip(said.trim(), 500), speaker: turn.speaker(), lines }];
    provenance.time = session.time_of_quotes(&provenance.quotes);
    preferences::store(draft, key, value, provenance);
    true
}
