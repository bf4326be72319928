//! A session's three files: the transcript, the record of its turns, and the outcome of distilling it.
//!
//! The outcome is a file of its own because it can be staged, while the other two never are.

use std::collections::{BTreeSet, HashSet};

use chrono::{DateTime, NaiveDate, Utc};
use serde::{Deserialize, Serialize};

use super::conversation::{Conversation, clean};
use super::edit::Changes;
use super::ledger::Quote;
use super::metadata::Metadata;
use super::overlap::{SpokenLine, overlap};
use super::plain_text;
use super::time_of_day::TimeOfDay;
use super::traces::{Blanked, Checksum};
use super::turn::{Message, Role, Turn};
use crate::base::dates::{parse_date, parse_time_of_day};
use crate::base::ids::{MemoryPath, SessionId, ThreadId, digest};
use crate::base::text;

pub const TRANSCRIPT_FOLDER: &str = "sessions";
const RECORD_FOLDER: &str = ".diffmem/sessions";
const RECORD_ENDING: &str = ".turns.json";
const OUTCOME_ENDING: &str = ".outcome.json";
const SHORT_LINE_BYTES: usize = 8;
/// A message with no timestamp takes that of one at most so far before it.
const TIMESTAMP_REACH: usize = 8;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    pub session_id: SessionId,
    pub date: NaiveDate,
    /// When it began, if the caller gave a time with its date.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time: Option<DateTime<Utc>>,
    /// The first line of each stretch that was sent, and when it came.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub received: Vec<(usize, DateTime<Utc>)>,
    /// The caller gave timestamps and no date, so each message has its own day; see [`Self::day_of`].
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_dated_by_messages: bool,
    /// Higher than that of every session that came in before it. It orders those of one day that have no time.
    pub arrival: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub onboarding: Option<Onboarding>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<Failure>,
    /// How many lines it had when its staged edits were last discarded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub discarded_at: Option<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub thread: Option<Thread>,
    /// The name under which the user speaks in it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub user_name: Option<String>,
    #[serde(default, skip_serializing_if = "Metadata::is_empty")]
    pub metadata: Metadata,
    /// The digest that all versions of one document share.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub document: Option<String>,
    /// The lines on which a repair found the assistant to have made something up.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub unsupported: BTreeSet<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub withdrawn: Option<Withdrawal>,
    /// One for each text that was blanked in the transcript.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub blanked: Vec<Blanked>,
    /// It also has blanks from a version that kept nothing of them.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_unchecked_blanks: bool,
    /// Of a forgotten session, to tell a resend from new turns.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub forgotten_lines: Vec<Checksum>,
    /// The transcript's path, if it was adopted under a name that we would not give it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    transcript: Option<String>,
    pieces: Vec<Piece>,
}

/// Why a session no longer counts. Its record stays, so that sending it again changes nothing.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Withdrawal {
    Undone,
    Forgotten,
}

/// For a session that holds a stretch of a thread.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Thread {
    pub id: ThreadId,
    /// When the last turn arrived.
    pub last_turn: DateTime<Utc>,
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
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub strikes: Option<Strikes>,
    /// The caller wanted its edits staged.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub stages: bool,
}

/// The failures that were a session's own, while the provider worked. They count for one length and for these models.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Strikes {
    pub count: u32,
    /// `None` once it is given up.
    pub retry_at: Option<DateTime<Utc>>,
    pub lines: usize,
    /// Digests of their settings, which may differ between the nodes of a cluster.
    pub models: BTreeSet<String>,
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
    /// In a session that is dated by its messages.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    date: Option<NaiveDate>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outcome {
    pub session_id: SessionId,
    /// How many lines of the transcript have been distilled.
    pub lines: usize,
    /// The operations that did it, as in the ledgers.
    pub operations: Vec<String>,
    pub changes: Changes,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub asides: Vec<Aside>,
}

/// Lines that the model found not to be a person's own words about real life.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Aside {
    pub kind: AsideKind,
    pub lines: [usize; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AsideKind {
    Pasted,
    Hypothetical,
    Play,
}

#[derive(Clone, Debug)]
pub struct Session {
    pub record: Record,
    pub transcript: String,
    pub turns: Vec<Turn>,
}

impl Record {
    pub fn new(session_id: SessionId, date: NaiveDate) -> Self {
        Self {
            session_id,
            date,
            time: None,
            received: Vec::new(),
            is_dated_by_messages: false,
            arrival: 0,
            onboarding: None,
            failure: None,
            discarded_at: None,
            thread: None,
            user_name: None,
            metadata: Metadata::default(),
            document: None,
            unsupported: BTreeSet::new(),
            withdrawn: None,
            blanked: Vec::new(),
            has_unchecked_blanks: false,
            forgotten_lines: Vec::new(),
            transcript: None,
            pieces: Vec::new(),
        }
    }

    /// With all its free text passed through `change`, but for the transcript's path and the message ids.
    pub fn reworded(mut self, change: &dyn Fn(&str) -> String) -> Self {
        // Every field is named, so that a new one does not compile until erasure is told whether it holds words.
        let Self {
            onboarding,
            failure,
            pieces,
            user_name,
            metadata,
            document: _,
            session_id: _,
            discarded_at: _,
            date: _,
            time: _,
            received: _,
            is_dated_by_messages: _,
            arrival: _,
            thread: _,
            unsupported: _,
            withdrawn: _,
            blanked: _,
            has_unchecked_blanks: _,
            forgotten_lines: _,
            transcript: _,
        } = &mut self;
        *metadata = metadata.reworded(change);
        let mut texts = Vec::from_iter(user_name);
        if let Some(Onboarding { template, baseline: _ }) = onboarding {
            texts.extend(template);
        }
        if let Some(Failure { error, after_line: _, strikes: _, stages: _ }) = failure {
            texts.push(error);
        }
        for Piece { name, lines: _, role: _, id: _, timestamp: _, date: _ } in pieces {
            texts.extend(name);
        }
        for words in texts {
            *words = change(words);
        }
        self
    }

    /// With the session's, the thread's and the messages' ids passed through `change`.
    pub fn renamed(mut self, change: &dyn Fn(&str) -> String) -> Self {
        self.session_id = SessionId::new(change(self.session_id.as_str())).unwrap_or(self.session_id);
        if let Some(thread) = &mut self.thread {
            thread.id = ThreadId::new(change(thread.id.as_str())).unwrap_or(thread.id.clone());
        }
        self.transcript.take_if(|path| change(path) != *path);
        self.pieces.iter_mut().filter_map(|piece| piece.id.as_mut()).for_each(|id| *id = change(id));
        self
    }

    /// What is left of a forgotten session: enough to know it, and its messages, when they are sent again.
    pub fn forgotten(&self) -> Self {
        let ids = self.message_ids().map(|id| Piece { id: Some(id.to_owned()), ..Piece::default() });
        Self {
            arrival: self.arrival,
            thread: self.thread.clone(),
            document: self.document.clone(),
            withdrawn: Some(Withdrawal::Forgotten),
            blanked: self.blanked.clone(),
            pieces: ids.collect(),
            ..Self::new(self.session_id.clone(), self.date)
        }
    }

    pub fn message_ids(&self) -> impl Iterator<Item = &str> {
        self.pieces.iter().filter_map(|piece| piece.id.as_deref())
    }

    /// The day on which a line of the transcript was said.
    pub fn day_of(&self, line: usize) -> NaiveDate {
        if !self.is_dated_by_messages {
            return self.date;
        }
        let at = self.pieces.partition_point(|piece| piece.lines[1] < line);
        self.pieces.get(at).and_then(|piece| piece.date).unwrap_or(self.date)
    }

    pub fn day_of_turn(&self, turn: &Turn) -> NaiveDate {
        turn.lines.first().map_or(self.date, |line| self.day_of(*line))
    }

    /// The day of the last quote, which is the one that decides.
    pub fn day_of_quotes(&self, quotes: &[Quote]) -> NaiveDate {
        quotes.last().and_then(|quote| quote.lines).map_or(self.date, |[first, _]| self.day_of(first))
    }

    /// When, on its day, a line of the transcript was said.
    pub fn time_of(&self, line: usize) -> TimeOfDay {
        let reached = self.pieces.partition_point(|piece| piece.lines[0] <= line);
        let stamps = self.pieces[..reached].iter().rev().take(TIMESTAMP_REACH);
        let stamp = stamps.filter_map(|piece| piece.timestamp.as_deref()).next();
        let of_its_day = stamp.filter(|stamp| parse_date(stamp) == Ok(self.day_of(line)));
        let stretches = self.received.partition_point(|(first, _)| *first <= line);
        let received = self.received[..stretches].last().map(|(_, time)| *time);
        let said = of_its_day.and_then(parse_time_of_day).or(self.time);
        // A clock that is ahead must not have the last word.
        TimeOfDay { said: said.map(|said| said.min(received.unwrap_or(said))), received }
    }

    pub fn time_of_quotes(&self, quotes: &[Quote]) -> TimeOfDay {
        self.time_of(quotes.last().and_then(|quote| quote.lines).map_or(1, |[first, _]| first))
    }

    /// Lower for a session that began earlier on the same day.
    pub fn place_in_day(&self) -> usize {
        let began = self.time_of(1).best_known().map_or(0, |time| time.timestamp_micros());
        usize::try_from(began).unwrap_or_default().saturating_add(self.arrival)
    }

    /// The latest day on which any of it was said.
    pub fn last_day(&self) -> NaiveDate {
        self.pieces.iter().filter_map(|piece| piece.date).max().unwrap_or(self.date)
    }

    pub fn is_forgotten(&self) -> bool {
        self.withdrawn == Some(Withdrawal::Forgotten)
    }

    pub fn line_count(&self) -> usize {
        self.pieces.last().map_or(0, |piece| piece.lines[1])
    }

    /// Its staged edits were dropped, and no turn has come since.
    pub fn was_discarded(&self) -> bool {
        self.discarded_at == Some(self.line_count())
    }

    pub fn is_baseline(&self) -> bool {
        self.onboarding.as_ref().is_some_and(|onboarding| onboarding.baseline)
    }

    pub fn transcript_path(&self) -> MemoryPath {
        let adopted = self.transcript.as_deref().and_then(|path| MemoryPath::new(path).ok());
        adopted.filter(|path| path.is_under(TRANSCRIPT_FOLDER)).unwrap_or_else(|| {
            MemoryPath::known(format!(
                "{TRANSCRIPT_FOLDER}/{}_{}.txt",
                self.date,
                self.session_id.storage_name()
            ))
        })
    }

    pub fn path(&self) -> MemoryPath {
        sharded(&self.session_id, RECORD_ENDING)
    }

    pub fn is_at(path: &MemoryPath) -> bool {
        path.is_under(RECORD_FOLDER) && path.as_str().ends_with(RECORD_ENDING)
    }
}

impl Piece {
    fn lines_of<'a>(&self, transcript: &'a [&'a str]) -> &'a [&'a str] {
        let [first, last] = self.lines;
        transcript.get(first.saturating_sub(1)..last.min(transcript.len())).unwrap_or_default()
    }

    /// The user's turns have no name, whatever the transcript calls them.
    fn turns(&self, lines: &[&str], user_name: Option<&str>) -> Vec<Turn> {
        let mut turns = self.named_turns(lines);
        for turn in turns.iter_mut().filter(|turn| turn.role.is_by_people()) {
            if turn.name.take_if(|name| Some(name.as_str()) == user_name).is_some() {
                turn.role = Role::User;
            }
        }
        turns
    }

    fn named_turns(&self, lines: &[&str]) -> Vec<Turn> {
        let first = self.lines[0];
        let Some(role) = self.role else { return plain_text::turns(&lines.join("\n"), first) };
        let mut turn = Turn::new(role, self.name.clone());
        let label = format!("{}: ", turn.speaker());
        for (number, line) in (first..).zip(lines) {
            turn.push(number, line.strip_prefix(&label).filter(|_| number == first).unwrap_or(line));
        }
        // Version 0.5.0 stored a role such as `toolResult` as a person's name.
        if role == Role::User && self.name.as_deref().and_then(Role::of_message) == Some(Role::Tool) {
            turn.role = Role::Tool;
            turn.name = None;
        }
        vec![turn]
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
        let read = |piece: &Piece| piece.turns(piece.lines_of(&lines), record.user_name.as_deref());
        let turns = record.pieces.iter().flat_map(read).collect();
        Self { record, transcript, turns }
    }

    /// The turns that it would have, had each message or text been passed through `change` before it was stored.
    pub fn turns_as_if(&self, change: impl Fn(&str) -> String) -> Vec<Turn> {
        let lines: Vec<&str> = self.transcript.lines().collect();
        let mut turns = Vec::new();
        for piece in &self.record.pieces {
            let changed = change(&piece.lines_of(&lines).join("\n"));
            turns.extend(piece.turns(&changed.lines().collect::<Vec<_>>(), self.record.user_name.as_deref()));
        }
        turns
    }

    /// The conversation by itself, as it would be stored.
    pub fn of(conversation: &Conversation) -> Self {
        Self::open(Record::new(SessionId::unnamed(), NaiveDate::MIN), String::new()).with(conversation)
    }

    /// A plain-text transcript that another program archived at `path`.
    pub fn adopted(mut record: Record, path: &MemoryPath, transcript: String) -> Self {
        record.transcript = (record.transcript_path() != *path).then(|| path.to_string());
        record.pieces = vec![Piece { lines: [1, transcript.lines().count()], ..Piece::default() }];
        Self::open(record, transcript)
    }

    pub fn id(&self) -> &SessionId {
        &self.record.session_id
    }

    /// The session with what is new in the conversation added at its end. `None` if nothing is new.
    pub fn extended(&self, conversation: &Conversation) -> Option<Self> {
        let sent = self.alone(conversation);
        let (stored, lines) = (self.spoken_lines(), sent.spoken_lines());
        let mut known = overlap(&stored, &lines);
        // A lone "yes" that equals the session's first words is a new answer, not the start of a copy.
        let opening = stored.iter().zip(&lines).take_while(|(a, b)| a == b).count();
        if opening > 1 || lines.first().is_some_and(|line| line.said.2.len() > SHORT_LINE_BYTES) {
            // What follows a changed line is at the end of the session, if it was sent before.
            known = known.max(opening + overlap(&stored[opening..], &lines[opening..]));
        }
        // Nor is it a copy of an earlier "yes", unless that was the last thing said.
        if let [only] = lines.as_slice()
            && only.id.is_none()
            && only.said.2.len() <= SHORT_LINE_BYTES
            && stored.last() != Some(only)
        {
            known = 0;
        }
        if known == lines.len() && !self.transcript.is_empty() {
            return None;
        }
        let last_known = known.checked_sub(1).map(|at| &lines[at]);
        let is_new_turn =
            |turn: &Turn| turn.role != Role::System || self.turns.iter().all(|old| old.text != turn.text);
        let rest = match (conversation, last_known) {
            (Conversation::Messages(messages), _) => {
                let first = last_known
                    .map_or(0, |line| (line.turn + 1).min(lines.get(known).map_or(0, |next| next.turn)));
                let spoken = messages.iter().filter(|message| !clean(&message.content).trim().is_empty());
                // One with the same id and words is known wherever it stands, and under any name.
                let had: HashSet<_> =
                    self.messages().filter_map(|(turn, id, _)| Some((id?, turn.role, &turn.text))).collect();
                let is_new = |(message, turn): &(&Message, &Turn)| {
                    is_new_turn(turn)
                        && message.id.as_deref().is_none_or(|id| !had.contains(&(id, turn.role, &turn.text)))
                };
                let new: Vec<Message> = spoken
                    .zip(&sent.turns)
                    .skip(first)
                    .filter(is_new)
                    .map(|(message, _)| message.clone())
                    .collect();
                if new.is_empty() && !self.transcript.is_empty() {
                    return None;
                }
                Conversation::Messages(new)
            }
            (Conversation::Text(_), Some(last)) => {
                let rest = sent.turns[last.turn..].iter().filter(|turn| is_new_turn(turn)).map(|turn| {
                    let new =
                        turn.text.split('\n').zip(&turn.lines).filter(|(_, number)| **number > last.number);
                    let content = new.map(|(line, _)| line).collect::<Vec<_>>().join("\n");
                    Message { name: turn.name.clone(), ..Message::new(turn.role, content) }
                });
                Conversation::Messages(rest.collect())
            }
            (Conversation::Text(_), None) => conversation.clone(),
        };
        Some(self.with(&rest))
    }

    /// The conversation by itself, read as this session's would be.
    fn alone(&self, conversation: &Conversation) -> Self {
        let mut record = Record::new(self.id().clone(), self.record.date);
        record.user_name.clone_from(&self.record.user_name);
        Self::open(record, String::new()).with(conversation)
    }

    /// Each turn that came as a message, with its id and time.
    pub fn messages(&self) -> impl Iterator<Item = (&Turn, Option<&str>, Option<&str>)> {
        self.turns.iter().filter_map(|turn| {
            let piece = self.record.pieces.get(self.piece_of(turn)).filter(|piece| piece.role.is_some())?;
            Some((turn, piece.id.as_deref(), piece.timestamp.as_deref()))
        })
    }

    fn piece_of(&self, turn: &Turn) -> usize {
        self.record.pieces.partition_point(|piece| Some(&piece.lines[1]) < turn.lines.first())
    }

    /// The session with all of the conversation added at its end.
    pub fn with(&self, conversation: &Conversation) -> Self {
        let (mut record, mut transcript) = (self.record.clone(), self.transcript.clone());
        let mut count = transcript.lines().count();
        let mut append = |text: &str, piece: Piece| {
            if !transcript.is_empty() && !transcript.ends_with('\n') {
                transcript.push('\n');
            }
            transcript.push_str(text);
            let first = count + 1;
            count += text.lines().count();
            // What has no time of its own was said with the message before it.
            let date = piece.date.or(record.pieces.last().and_then(|before| before.date));
            record.pieces.push(Piece { lines: [first, count], date, ..piece });
        };
        match conversation {
            Conversation::Text(text) => append(&clean(text), Piece::default()),
            Conversation::Messages(messages) => {
                for message in messages {
                    let Message { role, name, content, id, timestamp } = message;
                    let name = name.as_deref().map(text::one_line).filter(|name| !name.is_empty());
                    let (speaker, content) = (Turn::new(*role, name.clone()).speaker(), clean(content));
                    if !content.trim().is_empty() {
                        let (role, id, timestamp) = (Some(*role), id.clone(), timestamp.clone());
                        let date = if self.record.is_dated_by_messages { message.day() } else { None };
                        let piece = Piece { lines: [0, 0], role, name, id, timestamp, date };
                        append(&format!("{speaker}: {}\n", content.trim_end()), piece);
                    }
                }
            }
        }
        Self::open(record, transcript)
    }

    /// The lines that a person, the assistant or a tool said.
    pub fn spoken_words(&self) -> Vec<String> {
        self.spoken_lines().into_iter().map(|line| line.said.2).collect()
    }

    /// Whether it has blanks that no checksum tells from other words.
    pub fn has_unchecked_blanks(&self) -> bool {
        let has_blanks = || self.spoken_words().iter().any(|line| line.contains(text::BLANK));
        self.record.has_unchecked_blanks || (self.record.blanked.is_empty() && has_blanks())
    }

    /// System prompts and inserted text are left out, since they change from one send to the next.
    fn spoken_lines(&self) -> Vec<SpokenLine<'_>> {
        let mut found = Vec::new();
        for (index, turn) in self.turns.iter().enumerate().filter(|(_, turn)| turn.role != Role::System) {
            let id = self.record.pieces.get(self.piece_of(turn)).and_then(|piece| piece.id.as_deref());
            for own in turn.without_inserted() {
                let lines =
                    own.text.split('\n').map(str::trim).zip(own.lines).filter(|(line, _)| !line.is_empty());
                found.extend(lines.map(|(words, number)| SpokenLine {
                    said: (turn.role, turn.name.as_deref(), words.to_owned()),
                    id,
                    has_open_blanks: self.record.has_unchecked_blanks || self.record.blanked.is_empty(),
                    turn: index,
                    number,
                }));
            }
        }
        found
    }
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
            (["A: yes\nB: Sure?\n", "A: yes\n", "A: yes\n"], "A: yes\nB: Sure?\nA: yes\n"),
            (["A: 1", "B: 2", "A: 1\nB: 2"], "A: 1\nB: 2"),
            (["A: 1\nB: 2\nA: 3", "A: 1\nB: 2\nA: 4", "A: 1\nB: 2\nA: 4"], "A: 1\nB: 2\nA: 3\nA: 4\n"),
            (["AI: 1", "AI: 1\n2", "AI: 1\n2\n3"], "AI: 1\nAssistant: 2\nAssistant: 3\n"),
        ] {
            assert_eq!(transcript(&sends.map(Conversation::from)).transcript, expected);
        }
    }

    #[test]
    fn a_changing_system_prompt_or_recall_does_not_hide_an_overlap() {
        let send = |system: &str, said: &[&str]| {
            let said = said.iter().map(|words| Message::new(Role::User, *words));
            Conversation::Messages([Message::new(Role::System, system)].into_iter().chain(said).collect())
        };
        let recalled = "<recalled_memory>\nx\n</recalled_memory>\n3";
        let session = transcript(&[
            send("a", &["1", "2"]),
            send("b", &["1", "2", recalled]),
            send("c", &["3", "4"]),
            send("a", &["1", "5"]),
        ]);
        assert_eq!(
            session.turns.iter().map(|turn| &turn.text).collect::<Vec<_>>(),
            ["a", "1", "2", recalled, "4", "1", "5"]
        );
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
