//! What the memory has of the chats that are sent whole: their turns by digest, and how each thread ends.

use std::collections::{HashMap, HashSet};

use chrono::{DateTime, Utc};

use super::sessions_of;
use crate::base::dates::parse_timestamp;
use crate::base::ids::ThreadId;
use crate::base::text;
use crate::document::metadata::Metadata;
use crate::document::session::{Session, Withdrawal};
use crate::document::turn::{Message, Role, Turn};
use crate::state::View;

pub const ID_START: &str = "said-";
const ANSWER_START: &str = "answer-";
pub const DIGEST_CHARS: usize = 12;
/// Fewer words than this, such as "yes", may well be said twice in one chat.
pub const TELLING_BYTES: usize = 24;

/// A stored turn of the person's.
pub struct Heard<'a> {
    pub id: &'a str,
    pub thread: &'a ThreadId,
    pub time: Option<DateTime<Utc>>,
    pub fate: Fate,
    pub metadata: &'a Metadata,
    session: &'a Session,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Fate {
    Kept,
    Undone,
    Erased,
}

pub struct Stored<'a> {
    view: Option<&'a View>,
    turns: HashMap<&'a str, Vec<Heard<'a>>>,
    last_sessions: HashMap<&'a ThreadId, &'a Session>,
}

impl<'a> Stored<'a> {
    /// With the turns whose ids start as `wanted` says.
    pub fn of(view: Option<&'a View>, wanted: &HashSet<&str>) -> Self {
        let mut stored = Self { view, turns: HashMap::new(), last_sessions: HashMap::new() };
        for session in view.into_iter().flat_map(|view| sessions_of(view, None)) {
            let Some(thread) = session.record.thread.as_ref().map(|thread| &thread.id) else { continue };
            stored.last_sessions.insert(thread, session);
            for id in session.record.message_ids() {
                if let Some(own) = id.get(..ID_START.len() + DIGEST_CHARS).filter(|own| wanted.contains(own))
                {
                    stored.turns.entry(own).or_default().push(Heard::new(session, thread, id));
                }
            }
        }
        stored
    }

    pub fn saying(&self, own: &str) -> &[Heard<'a>] {
        self.turns.get(own).map_or(&[], Vec::as_slice)
    }

    /// Whether the turn was answered, and the person has since said something else to the same agent, in any thread.
    pub fn has_gone_on_from(&self, turn: &Heard) -> bool {
        let has_later_turn = |session: &&Session| {
            let last = session.messages().filter(|(said, ..)| said.role == Role::User).last();
            last.and_then(|(.., time)| parse_timestamp(time?)) > turn.time
        };
        let is_newer = |session: &&Session| session.record.thread.as_ref().map(|it| it.last_turn) > turn.time;
        let answer = answer_to(turn.id);
        turn.session.record.message_ids().any(|id| id == answer)
            && self.of_agent(turn.metadata).filter(is_newer).any(|session| has_later_turn(&session))
    }

    /// The one of these threads that ends in the question, or else the first. With none, any that ends in it.
    pub fn thread_among(
        &self,
        threads: &[&'a ThreadId],
        question: Option<&Message>,
        metadata: &Metadata,
    ) -> Option<&'a ThreadId> {
        let asks_it = |thread: &&ThreadId| question.is_some_and(|question| self.ends_with(thread, question));
        if let Some(first) = threads.first() {
            return threads.iter().copied().find(asks_it).or(Some(first));
        }
        question.filter(|question| question.content.len() >= TELLING_BYTES)?;
        let all = self.of_agent(metadata).filter_map(|session| session.record.thread.as_ref());
        all.filter(|thread| asks_it(&&thread.id))
            .max_by_key(|thread| thread.last_turn)
            .map(|thread| &thread.id)
    }

    pub fn ends_with(&self, thread: &ThreadId, answer: &Message) -> bool {
        let last = self.last_sessions.get(thread).and_then(|session| session.turns.last());
        last.is_some_and(|last| is_answer(last, answer))
    }

    /// The agent's answer as it may be recalled. The client's copy may hold what was erased, or was never to be stored.
    pub fn answer_like(&self, answer: &Message, metadata: &Metadata) -> Option<Message> {
        let answered = answer.id.as_ref()?.strip_prefix(ANSWER_START)?.get(..DIGEST_CHARS)?;
        let start = format!("{ANSWER_START}{answered}");
        let sessions = self.view?.recallable_sessions().iter().filter(|it| it.record.metadata == *metadata);
        let mut messages = sessions.rev().flat_map(|session| session.messages());
        let (turn, ..) = messages
            .find(|(turn, id, _)| id.is_some_and(|id| id.starts_with(&start)) && is_answer(turn, answer))?;
        Some(Message::new(Role::Assistant, turn.text.clone()))
    }

    /// The last session of each of its threads.
    fn of_agent(&self, metadata: &Metadata) -> impl Iterator<Item = &'a Session> {
        self.last_sessions.values().copied().filter(move |session| session.record.metadata == *metadata)
    }
}

impl<'a> Heard<'a> {
    /// A forgotten session has only its ids left.
    fn new(session: &'a Session, thread: &'a ThreadId, id: &'a str) -> Self {
        let stored = session.messages().find(|(_, other, _)| *other == Some(id));
        let fate = match session.record.withdrawn {
            _ if stored.is_some_and(|it| it.0.text.contains(text::BLANK)) => Fate::Erased,
            Some(Withdrawal::Forgotten) => Fate::Erased,
            Some(Withdrawal::Undone) => Fate::Undone,
            None => Fate::Kept,
        };
        let time = stored.and_then(|(_, _, time)| parse_timestamp(time?));
        Self { id, thread, time, fate, metadata: &session.record.metadata, session }
    }
}

pub fn answer_to(id: &str) -> String {
    format!("{ANSWER_START}{}", &id[ID_START.len()..])
}

/// A client may have only a part of an answer, or add to it.
fn is_answer(stored: &Turn, answer: &Message) -> bool {
    let mut both = [&stored.text, &answer.content].map(|words| text::one_line(words));
    both.sort_by_key(String::len);
    let [shorter, longer] = both;
    stored.role == Role::Assistant
        && (shorter == longer || (shorter.len() >= TELLING_BYTES && longer.contains(&shorter)))
}
