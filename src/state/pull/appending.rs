//! One session from two copies of it that have each gone on alone.

use std::collections::HashMap;

use crate::document::conversation::Conversation;
use crate::document::session::Session;
use crate::document::turn::Message;

/// Their copy, and then our turns beyond the start that the two share.
pub struct Appended {
    pub session: Session,
    /// Where each line of our transcript is now.
    places: HashMap<usize, usize>,
}

impl Appended {
    pub fn new(theirs: &Session, ours: &Session) -> Self {
        let their_messages = messages_of(theirs);
        let our_messages = messages_of(ours);
        let shared = their_messages.iter().zip(&our_messages).take_while(|(a, b)| is_same(a, b)).count();
        let mut start = theirs.clone();
        let mut added_turns = Vec::new();
        let mut added_messages = Vec::new();
        for (turn, mut message) in ours.turns.iter().zip(our_messages).skip(shared) {
            if turn.text.trim().is_empty() {
                continue;
            }
            let day = ours.record.day_of_turn(turn);
            if day != theirs.record.date {
                start.record.is_dated_by_messages = true;
                message.timestamp.get_or_insert(day.to_string());
            }
            added_turns.push(turn);
            added_messages.push(message);
        }
        let mut session = start.with(&Conversation::Messages(added_messages));

        let kept = ours.turns.iter().zip(&session.turns).take(shared);
        let added = added_turns.into_iter().zip(session.turns.iter().skip(theirs.turns.len()));
        let mut places = HashMap::new();
        for (before, after) in kept.chain(added) {
            places.extend(before.lines.iter().copied().zip(after.lines.iter().copied()));
        }
        let record = &mut session.record;
        record.unsupported.extend(ours.record.unsupported.iter().filter_map(|line| places.get(line)));
        record.withdrawn = record.withdrawn.or(ours.record.withdrawn);
        if let (Some(thread), Some(our_thread)) = (&mut record.thread, &ours.record.thread) {
            thread.last_turn = thread.last_turn.max(our_thread.last_turn);
        }
        Self { session, places }
    }

    pub fn place_of(&self, our_line: usize) -> usize {
        self.places.get(&our_line).copied().unwrap_or(our_line)
    }
}

/// One for each turn.
fn messages_of(session: &Session) -> Vec<Message> {
    let by_line: HashMap<_, _> =
        session.messages().map(|(turn, id, timestamp)| (turn.lines.first(), (id, timestamp))).collect();
    let mut messages = Vec::new();
    for turn in &session.turns {
        let (id, timestamp) = by_line.get(&turn.lines.first()).copied().unwrap_or_default();
        let mut message = Message::new(turn.role, turn.text.trim_end());
        message.name.clone_from(&turn.name);
        message.id = id.map(str::to_owned);
        message.timestamp = timestamp.map(str::to_owned);
        messages.push(message);
    }
    messages
}

/// A message that was sent again under its id may have been given another time.
fn is_same(one: &Message, other: &Message) -> bool {
    let says_the_same = one.role == other.role && one.name == other.name && one.content == other.content;
    says_the_same && one.id == other.id && (one.id.is_some() || one.timestamp == other.timestamp)
}
