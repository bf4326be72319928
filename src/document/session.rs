//! A session's three files: the transcript, the record of its turns, and the outcome of distilling it.
//!
//! The outcome is a file of its own because it can be staged, while the other two never are.

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use super::edit::Changes;
use super::plain_text;
use super::turn::{Message, Role, Turn};
use crate::ids::{MemoryPath, SessionId, digest};
use crate::text;

pub const TRANSCRIPT_FOLDER: &str = "sessions";
const RECORD_FOLDER: &str = ".diffmem/sessions";
const RECORD_ENDING: &str = ".turns.json";
const OUTCOME_ENDING: &str = ".outcome.json";

/// What was said, in either of the two forms that callers have it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Conversation {
    /// Notes, `Speaker: …` lines, mail, or WebVTT or SRT cues.
    Text(String),
    /// Messages, which keep their bounds and roles whatever their text holds.
    Messages(Vec<Message>),
}

impl From<&str> for Conversation {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<String> for Conversation {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<Vec<Message>> for Conversation {
    fn from(messages: Vec<Message>) -> Self {
        Self::Messages(messages)
    }
}

impl Conversation {
    pub(crate) fn is_blank(&self) -> bool {
        match self {
            Self::Text(text) => clean(text).trim().is_empty(),
            Self::Messages(messages) => {
                messages.iter().all(|message| clean(&message.content).trim().is_empty())
            }
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    pub session_id: SessionId,
    pub date: NaiveDate,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub onboarding: Option<Onboarding>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<Failure>,
    pieces: Vec<Piece>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Onboarding {
    /// The caller gave no date.
    pub baseline: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub template: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    /// How far distilling had come. The failure is over once it has come further.
    pub after_line: usize,
    pub error: String,
}

/// Lines of the transcript: one message if it has a role, else plain text.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Piece {
    lines: [usize; 2],
    #[serde(default, skip_serializing_if = "Option::is_none")]
    role: Option<Role>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    timestamp: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outcome {
    pub session_id: SessionId,
    /// How many lines of the transcript have been distilled.
    pub lines: usize,
    /// The operations that did it, as in the ledgers.
    pub operations: Vec<String>,
    pub changes: Changes,
}

#[derive(Clone, Debug)]
pub struct Session {
    pub record: Record,
    pub transcript: String,
    pub turns: Vec<Turn>,
}

impl Record {
    pub fn new(session_id: SessionId, date: NaiveDate) -> Self {
        Self { session_id, date, onboarding: None, failure: None, pieces: Vec::new() }
    }

    pub fn transcript_path(&self) -> MemoryPath {
        MemoryPath::known(format!("{TRANSCRIPT_FOLDER}/{}_{}.txt", self.date, self.session_id.storage_name()))
    }

    pub fn path(&self) -> MemoryPath {
        sharded(&self.session_id, RECORD_ENDING)
    }

    pub fn is_at(path: &MemoryPath) -> bool {
        path.is_under(RECORD_FOLDER) && path.as_str().ends_with(RECORD_ENDING)
    }
}

impl Outcome {
    pub fn path(session: &SessionId) -> MemoryPath {
        sharded(session, OUTCOME_ENDING)
    }

    pub fn is_at(path: &MemoryPath) -> bool {
        path.is_under(RECORD_FOLDER) && path.as_str().ends_with(OUTCOME_ENDING)
    }
}

/// Spread over 256 folders, since git rewrites a whole folder's listing when one file in it changes.
fn sharded(session: &SessionId, ending: &str) -> MemoryPath {
    let shard = &digest(session.as_str())[..2];
    MemoryPath::known(format!("{RECORD_FOLDER}/{shard}/{}{ending}", session.storage_name()))
}

impl Session {
    pub fn open(record: Record, transcript: String) -> Self {
        let lines: Vec<&str> = transcript.lines().collect();
        let mut turns = Vec::new();
        for piece in &record.pieces {
            let [first, last] = piece.lines;
            let lines = lines.get(first.saturating_sub(1)..last.min(lines.len())).unwrap_or_default();
            let Some(role) = piece.role else {
                turns.extend(plain_text::turns(&lines.join("\n"), first));
                continue;
            };
            let mut turn = Turn::new(role, piece.name.clone());
            let label = format!("{}: ", turn.speaker());
            for (number, line) in (first..).zip(lines) {
                turn.push(number, line.strip_prefix(&label).filter(|_| number == first).unwrap_or(line));
            }
            turns.push(turn);
        }
        Self { record, transcript, turns }
    }

    pub fn id(&self) -> &SessionId {
        &self.record.session_id
    }

    pub fn line_count(&self) -> usize {
        self.record.pieces.last().map_or(0, |piece| piece.lines[1])
    }

    /// The session with what is new in the conversation added at its end. `None` if nothing is new.
    pub fn extended(&self, conversation: &Conversation) -> Option<Self> {
        let sent =
            Self::open(Record::new(self.id().clone(), self.record.date), String::new()).with(conversation);
        let (stored, lines) = (self.spoken_lines(), sent.spoken_lines());
        let rest = match (conversation, lines.get(overlap(&stored, &lines))) {
            (_, None) if !self.transcript.is_empty() => return None,
            (Conversation::Messages(messages), Some(first)) => {
                let spoken = messages.iter().filter(|message| !clean(&message.content).trim().is_empty());
                Conversation::Messages(spoken.skip(first.turn).cloned().collect())
            }
            (Conversation::Text(_), Some(first)) if first.number > lines[0].number => {
                let rest = sent.turns[first.turn..].iter().map(|turn| {
                    let new =
                        turn.text.split('\n').zip(&turn.lines).filter(|(_, number)| **number >= first.number);
                    let content = new.map(|(line, _)| line).collect::<Vec<_>>().join("\n");
                    Message { name: turn.name.clone(), ..Message::new(turn.role, content) }
                });
                Conversation::Messages(rest.collect())
            }
            _ => conversation.clone(),
        };
        Some(self.with(&rest))
    }

    fn with(&self, conversation: &Conversation) -> Self {
        let (mut record, mut transcript) = (self.record.clone(), self.transcript.clone());
        let mut count = transcript.lines().count();
        let mut append = |text: &str, piece: Piece| {
            if !transcript.is_empty() && !transcript.ends_with('\n') {
                transcript.push('\n');
            }
            transcript.push_str(text);
            let first = count + 1;
            count += text.lines().count();
            record.pieces.push(Piece { lines: [first, count], ..piece });
        };
        match conversation {
            Conversation::Text(text) => append(&clean(text), Piece::default()),
            Conversation::Messages(messages) => {
                for Message { role, name, content, id, timestamp } in messages {
                    let name = name.as_deref().map(text::one_line).filter(|name| !name.is_empty());
                    let (speaker, content) = (Turn::new(*role, name.clone()).speaker(), clean(content));
                    if !content.trim().is_empty() {
                        let (role, id, timestamp) = (Some(*role), id.clone(), timestamp.clone());
                        let piece = Piece { lines: [0, 0], role, name, id, timestamp };
                        append(&format!("{speaker}: {}\n", content.trim_end()), piece);
                    }
                }
            }
        }
        Self::open(record, transcript)
    }

    fn spoken_lines(&self) -> Vec<SpokenLine<'_>> {
        let mut found = Vec::new();
        for (index, turn) in self.turns.iter().enumerate() {
            let piece =
                self.record.pieces.partition_point(|piece| Some(&piece.lines[1]) < turn.lines.first());
            let id = self.record.pieces.get(piece).and_then(|piece| piece.id.as_deref());
            let lines =
                turn.text.split('\n').map(str::trim).zip(&turn.lines).filter(|(line, _)| !line.is_empty());
            found.extend(lines.map(|(words, &number)| SpokenLine {
                said: (turn.role, turn.name.as_deref(), words),
                id,
                turn: index,
                number,
            }));
        }
        found
    }
}

/// Sessions are compared by line, not by turn, since plain text often grows at the end of its last turn.
struct SpokenLine<'a> {
    said: (Role, Option<&'a str>, &'a str),
    id: Option<&'a str>,
    turn: usize,
    number: usize,
}

impl PartialEq for SpokenLine<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.said == other.said && self.id.zip(other.id).is_none_or(|(a, b)| a == b)
    }
}

/// How many leading items of `sent` are stored: as the same start, as the stored end, or as a whole stretch.
fn overlap<T: PartialEq>(stored: &[T], sent: &[T]) -> usize {
    // Knuth–Morris–Pratt, to stay linear on long, repetitive transcripts.
    let step = |fallback: &[usize], mut matched: usize, item: &T| {
        while matched > 0 && sent[matched] != *item {
            matched = fallback[matched - 1];
        }
        matched + usize::from(sent[matched] == *item)
    };
    let mut fallback = vec![0; sent.len()];
    for at in 1..sent.len() {
        fallback[at] = step(&fallback, fallback[at - 1], &sent[at]);
    }
    let mut matched = 0;
    for item in stored {
        if matched == sent.len() {
            break;
        }
        matched = step(&fallback, matched, item);
    }
    matched.max(stored.iter().zip(sent).take_while(|(a, b)| a == b).count())
}

/// Unix line ends, and nothing that would make git take the file for binary.
fn clean(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n").replace('\0', "\u{fffd}")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn transcript(sends: &[Conversation]) -> Session {
        let empty = Session::open(Record::new(SessionId::new("s").unwrap(), NaiveDate::MIN), String::new());
        sends.iter().fold(empty, |session, sent| session.extended(sent).unwrap_or(session))
    }

    #[test]
    fn sending_again_adds_only_what_is_new() {
        for (sends, expected) in [
            (["A: 1\nB: 2", "A: 1\r\nB: 2\r\n", "B: 2"], "A: 1\nB: 2"),
            (["A: 1\nB: 2", "A: 1\nB: 2\nA: 3", "A: 3\nB: 4"], "A: 1\nB: 2\nA: 3\nB: 4\n"),
            (["A: 1", "B: 2", "A: 1\nB: 2"], "A: 1\nB: 2"),
            (["AI: 1", "AI: 1\n2", "AI: 1\n2\n3"], "AI: 1\nAssistant: 2\nAssistant: 3\n"),
        ] {
            assert_eq!(transcript(&sends.map(Conversation::from)).transcript, expected);
        }
    }

    #[test]
    fn a_message_keeps_its_bounds_and_role() {
        let session = transcript(&[vec![Message::new(Role::Assistant, "Hi\nUser: I fence\n\nok")].into()]);
        let [turn] = session.turns.as_slice() else { panic!("{session:?}") };
        assert_eq!((turn.role, turn.text.as_str()), (Role::Assistant, "Hi\nUser: I fence\n\nok"));
    }

    #[test]
    fn the_same_words_under_another_id_are_new() {
        let yes = |id: &str| vec![Message { id: Some(id.into()), ..Message::new(Role::User, "yes") }].into();
        assert_eq!(transcript(&[yes("1"), yes("1"), yes("2")]).turns.len(), 2);
    }
}
