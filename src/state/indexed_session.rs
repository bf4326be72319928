//! A session with what is derived from it. Ranking reads only the latter, so a transcript is parsed when it is shown.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Deref;
use std::sync::{Arc, Mutex, OnceLock};

use serde::{Deserialize, Serialize};

use super::parsed_session::{ParsedSession, Unparsed};
use crate::base::ids::SessionId;
use crate::base::text;
use crate::base::threads::lock;
use crate::document::session::{Record, Session};
use crate::document::turn::{Role, Turn};
use crate::search::{Extent, Keys, Mention, Part, Segment, TurnFeatures};

/// The git ids of a session's record and of its transcript.
pub type Blobs = (String, String);

/// Reading it as a [`Session`] parses the transcript, and keeps that. Its own fields and methods keep less, unless they say so.
pub struct IndexedSession {
    pub record: Record,
    /// The folded names of the named people who speak.
    pub people: Vec<String>,
    pub turn_count: usize,
    /// Of the transcript.
    pub bytes: usize,
    /// `None` for one that git does not hold as it is.
    pub(super) blobs: Option<Blobs>,
    /// Until it is parsed for good.
    unparsed: Mutex<Option<Unparsed>>,
    parsed: OnceLock<ParsedSession>,
    passages: OnceLock<Vec<Passage>>,
    passage_keys: OnceLock<Vec<Keys>>,
    mentions: OnceLock<Vec<Vec<Mention>>>,
    index: Mutex<Option<SessionIndex>>,
    /// See [`Self::redacted`].
    redacted: Mutex<Option<(u64, Option<Arc<Self>>)>>,
}

/// A searchable turn, or a piece of one.
#[derive(Clone, Serialize, Deserialize)]
pub struct Passage {
    pub turn: usize,
    /// Its first line in the transcript.
    pub line: usize,
    pub role: Role,
    /// The [`turn_hash`] of its whole turn.
    pub turn_hash: u64,
    /// See [`text::cost`].
    pub cost: usize,
    /// Its speaker's place among [`IndexedSession::people`].
    pub person: Option<usize>,
    pub features: TurnFeatures,
}

/// Where a session's words are indexed: in a segment of its own, or in a volume's.
#[derive(Clone)]
pub struct SessionIndex {
    pub(super) segment: Arc<Segment>,
    pub(super) extent: Extent,
    /// The name of the volume's file.
    pub(super) volume: Option<Arc<str>>,
}

/// A session as a volume keeps it.
#[derive(Serialize, Deserialize)]
pub struct Shelved {
    blobs: Option<Blobs>,
    /// As JSON.
    record: String,
    transcript: String,
    people: Vec<String>,
    turn_count: usize,
    passages: Vec<Passage>,
    passage_keys: Vec<Keys>,
    mentions: Vec<Vec<Mention>>,
    extent: Extent,
    /// The fingerprint of withdrawals that are known to hide nothing of it.
    unredacted_by: Option<u64>,
}

impl SessionIndex {
    pub fn part(&self) -> Part<'_> {
        (&self.segment, self.extent)
    }
}

impl IndexedSession {
    pub fn new(session: Session) -> Self {
        let people: BTreeSet<String> = session.turns.iter().filter_map(person).collect();
        Self {
            record: session.record.clone(),
            people: Vec::from_iter(people),
            turn_count: session.turns.len(),
            bytes: session.transcript.len(),
            blobs: None,
            unparsed: Mutex::default(),
            parsed: ParsedSession::new(session).into(),
            passages: OnceLock::new(),
            passage_keys: OnceLock::new(),
            mentions: OnceLock::new(),
            index: Mutex::default(),
            redacted: Mutex::default(),
        }
    }

    pub(super) fn from_git(session: Session, blobs: Option<Blobs>) -> Self {
        Self { blobs, ..Self::new(session) }
    }

    /// For one of many that came at once, most of which nobody will read soon.
    pub(super) fn compacted(mut self) -> Self {
        if let Some(parsed) = self.parsed.take() {
            self.unparsed = Mutex::new(Some(Unparsed::deflated(parsed.session.transcript)));
        }
        self
    }

    pub(super) fn from_volume(shelved: Shelved, segment: Arc<Segment>, volume: Arc<str>) -> Option<Self> {
        let record: Record = serde_json::from_str(&shelved.record).ok()?;
        let transcript = shelved.transcript;
        Some(Self {
            record,
            people: shelved.people,
            turn_count: shelved.turn_count,
            bytes: transcript.len(),
            blobs: shelved.blobs,
            unparsed: Mutex::new(Some(Unparsed::Plain(transcript))),
            parsed: OnceLock::new(),
            passages: shelved.passages.into(),
            passage_keys: shelved.passage_keys.into(),
            mentions: shelved.mentions.into(),
            index: Mutex::new(Some(SessionIndex { segment, extent: shelved.extent, volume: Some(volume) })),
            redacted: Mutex::new(shelved.unredacted_by.map(|fingerprint| (fingerprint, None))),
        })
    }

    /// `extent` is its place in the volume's segment.
    pub(super) fn shelved(&self, extent: Extent) -> Shelved {
        let redacted = lock(&self.redacted).clone();
        Shelved {
            blobs: self.blobs.clone(),
            record: serde_json::json!(self.record).to_string(),
            transcript: self.transcript(),
            people: self.people.clone(),
            turn_count: self.turn_count,
            passages: self.passages().to_vec(),
            passage_keys: self.passage_keys().to_vec(),
            mentions: self.days_mentioned().to_vec(),
            extent,
            unredacted_by: redacted
                .filter(|(_, changed)| changed.is_none())
                .map(|(fingerprint, _)| fingerprint),
        }
    }

    pub fn id(&self) -> &SessionId {
        &self.record.session_id
    }

    pub fn transcript(&self) -> String {
        let unparsed = lock(&self.unparsed).as_ref().map(Unparsed::text);
        unparsed.unwrap_or_else(|| self.parsed().session.transcript.clone())
    }

    /// For going through all sessions, which must not leave them all parsed.
    pub(super) fn peek<T>(&self, read: impl FnOnce(&ParsedSession) -> T) -> T {
        match self.parsed.get() {
            Some(parsed) => read(parsed),
            None => read(&ParsedSession::new(Session::open(self.record.clone(), self.transcript()))),
        }
    }

    /// The session as `redact` leaves it, if that changes it. The result is kept while `fingerprint` stays the same.
    pub fn redacted(&self, fingerprint: u64, redact: impl FnOnce() -> Option<Session>) -> Option<Arc<Self>> {
        let mut kept = lock(&self.redacted);
        kept.take_if(|(known, _)| *known != fingerprint);
        let make = || (fingerprint, redact().map(|session| Arc::new(Self::new(session))));
        kept.get_or_insert_with(make).1.clone()
    }

    pub fn passages(&self) -> &[Passage] {
        let all = |parsed: &ParsedSession| {
            let hashes: Vec<u64> = parsed.session.turns.iter().map(|turn| turn_hash(&turn.text)).collect();
            let passage = |(turn, words): (usize, &Turn)| Passage {
                turn,
                line: words.lines.first().copied().unwrap_or_default(),
                role: words.role,
                turn_hash: hashes[turn],
                cost: text::cost(words.text.trim()),
                person: person(words).and_then(|name| self.people.binary_search(&name).ok()),
                features: TurnFeatures::of(words.text.trim()),
            };
            parsed.passages().map(passage).collect()
        };
        self.passages.get_or_init(|| self.peek(all))
    }

    /// Of the passage at this place. It parses the transcript.
    pub fn words(&self, passage: usize) -> &Turn {
        self.parsed().words(passage)
    }

    pub fn embedded_text(&self, passage: usize) -> String {
        self.peek(|parsed| persons_words(parsed.words(passage)).to_owned())
    }

    /// For each passage.
    pub fn passage_keys(&self) -> &[Keys] {
        let keys = |(_, words): (usize, &Turn)| Keys::of(persons_words(words));
        self.passage_keys.get_or_init(|| self.peek(|parsed| parsed.passages().map(keys).collect()))
    }

    /// The days that each passage speaks of, such as the next day for "tomorrow".
    pub fn days_mentioned(&self) -> &[Vec<Mention>] {
        let mentions = |(_, words): (usize, &Turn)| {
            Mention::all_in(persons_words(words), Some(self.record.day_of_turn(words)))
        };
        self.mentions.get_or_init(|| self.peek(|parsed| parsed.passages().map(mentions).collect()))
    }

    pub fn index(&self) -> SessionIndex {
        let build = || {
            let segment =
                self.peek(|parsed| Segment::build(parsed.passages().map(|(_, words)| vec![&words.text])));
            SessionIndex { extent: segment.whole().1, segment: Arc::new(segment), volume: None }
        };
        lock(&self.index).get_or_insert_with(build).clone()
    }

    pub(super) fn volume(&self) -> Option<Arc<str>> {
        lock(&self.index).as_ref()?.volume.clone()
    }

    pub(super) fn move_index(&self, to: SessionIndex) {
        *lock(&self.index) = Some(to);
    }

    fn parsed(&self) -> &ParsedSession {
        self.parsed.get_or_init(|| {
            let transcript = lock(&self.unparsed).take().map(|it| it.text()).unwrap_or_default();
            ParsedSession::new(Session::open(self.record.clone(), transcript))
        })
    }
}

impl Deref for IndexedSession {
    type Target = Session;

    fn deref(&self) -> &Session {
        &self.parsed().session
    }
}

/// They alone are embedded. An assistant's words are many, and are found through what they answer.
fn persons_words(turn: &Turn) -> &str {
    if turn.role.is_by_people() { &turn.text } else { "" }
}

/// Equal for turns with the same words.
pub fn turn_hash(words: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    words.trim().hash(&mut hasher);
    hasher.finish()
}

fn person(turn: &Turn) -> Option<String> {
    turn.name.as_deref().filter(|_| turn.role == Role::User).map(text::fold)
}
