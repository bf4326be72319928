//! What is new in a conversation that may have been sent before, and undone or erased since.

use std::collections::HashSet;

use crate::agents::eraser::{Resent, repeats_forgotten};
use crate::base::error::{Error, Result};
use crate::base::ids::SessionId;
use crate::base::masking::Masker;
use crate::base::text;
use crate::document::conversation::Conversation;
use crate::document::session::{Record, Session, Withdrawal};
use crate::document::traces::{Checksum, Traces};
use crate::document::turn::{Message, Role, Turn};
use crate::state::{Draft, View};

/// Fewer words than this may well be said twice.
const TELLING_BYTES: usize = 12;

/// Adds what is new to the session's transcript, and gives the id under which it is stored.
pub fn archive(
    draft: &mut Draft,
    mut record: Record,
    sent: &Conversation,
    masker: &Masker,
) -> Result<SessionId> {
    let view = draft.base().clone();
    let id = view.stored_session_id(&record.session_id)?;
    record.session_id = id.clone();
    let Some(stored) = view.sessions.get(&id) else {
        super::archive(draft, record, sent, masker);
        return Ok(id);
    };
    let stored: &Session = stored;
    let sent = Resent::find(&view.traces, &[stored], sent).blank_conversation(sent, &view.traces);
    let refusal = |state: &str| {
        Error::Conflict(format!(
            "Session {id} was {state}, so it takes no new turns. Nothing was stored; send them under a new session_id"
        ))
    };
    match stored.record.withdrawn {
        None if !stored.record.metadata.is_meant_by(&record.metadata) => {
            return Err(Error::Conflict(format!(
                "Session {id} was stored with other metadata. Nothing was stored; send these turns under a new session_id"
            )));
        }
        None => super::archive(draft, record, &sent, masker),
        Some(Withdrawal::Undone) if has_new_turns(stored, &sent, masker) => return Err(refusal("undone")),
        Some(Withdrawal::Forgotten)
            if !repeats_forgotten(&view.traces, &forgotten_lines(&[stored]), &sent) =>
        {
            return Err(refusal("forgotten"));
        }
        Some(_) => {}
    }
    Ok(id)
}

fn has_new_turns(stored: &Session, sent: &Conversation, masker: &Masker) -> bool {
    let masked = Session { turns: stored.turns_as_if(|text| masker.masked(text)), ..stored.clone() };
    masked.extended(sent).is_some()
}

/// The messages that a thread with these sessions does not have yet, without what was erased from it.
pub fn new_messages(view: &View, thread: &[&Session], sent: &[Message], masker: &Masker) -> Vec<Message> {
    let traces: &Traces = &view.traces;
    let resent = Resent::find(traces, thread, &Conversation::Messages(sent.to_vec()));
    let forgotten = forgotten_lines(thread);
    let is_forgotten = |message: &Message| {
        !forgotten.is_empty()
            && message.role != Role::System
            && repeats_forgotten(
                traces,
                &forgotten,
                &Conversation::Messages(vec![resent.blank_message(message, traces)]),
            )
    };
    let repeated: usize = sent.iter().filter(|it| is_forgotten(it)).map(|it| it.content.len()).sum();
    let repeats_erased = repeated >= TELLING_BYTES;
    let mut seen = Seen::new(thread, sent, masker);
    let mut new = Vec::new();
    for message in sent {
        let alone = Session::of(&Conversation::Messages(vec![message.clone()]));
        let Some(turn) = alone.turns.first() else { continue };
        let is_known = match &message.id {
            Some(id) => seen.has(id, turn) || seen.has(&traces.erased_name(id), turn),
            None => repeats_erased && is_forgotten(message),
        };
        if !is_known {
            seen.said.extend(message.id.as_deref().map(|id| Seen::key(id, turn)));
            new.push(resent.blank_message(message, traces));
        }
    }
    new
}

fn forgotten_lines(sessions: &[&Session]) -> HashSet<Checksum> {
    sessions.iter().flat_map(|session| session.record.forgotten_lines.iter().copied()).collect()
}

/// A thread's messages by id. One id may cover several: a tool's result and a person's words, or a message and its edit.
#[derive(Default)]
struct Seen {
    said: HashSet<(String, Role, String)>,
    /// The ids of messages that were erased in whole or in part, whose words can no longer be compared.
    erased: HashSet<String>,
}

impl Seen {
    /// Only the words of messages that may be among those `sent` are read, since a thread can be long.
    fn new(thread: &[&Session], sent: &[Message], masker: &Masker) -> Self {
        let sent_ids: HashSet<&str> = sent.iter().filter_map(|message| message.id.as_deref()).collect();
        let mut seen = Self::default();
        for session in thread {
            if session.record.is_forgotten() {
                seen.erased.extend(session.record.message_ids().map(str::to_owned));
                continue;
            }
            for (turn, id, _) in session.messages() {
                let Some(id) = id.filter(|id| sent_ids.contains(id) || id.starts_with(text::ERASED_NAME))
                else {
                    continue;
                };
                if turn.without_inserted().iter().any(|own| own.text.contains(text::BLANK)) {
                    seen.erased.insert(id.to_owned());
                }
                seen.said.insert(Self::key(id, turn));
                // It may have been stored before secrets were masked.
                seen.said.insert(Self::key(id, &Turn { text: masker.masked(&turn.text), ..turn.clone() }));
            }
        }
        seen
    }

    fn has(&self, id: &str, turn: &Turn) -> bool {
        self.erased.contains(id) || self.said.contains(&Self::key(id, turn))
    }

    /// System prompts and recalled memory change from one send to the next, so they are left out.
    fn key(id: &str, turn: &Turn) -> (String, Role, String) {
        let own = if turn.role == Role::System { Vec::new() } else { turn.without_inserted() };
        let words: Vec<String> = own.into_iter().map(|own| own.text).collect();
        (id.to_owned(), turn.role, text::one_line(&words.join(" ")))
    }
}
