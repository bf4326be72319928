//! A session with what is derived from it. Ranking reads only the latter, so a transcript is parsed when it is shown.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Deref;
use std::sync::{Arc, Mutex, OnceLock};

use serde::{Deserialize, Serialize};

use crate::base::ids::SessionId;
use crate::base::text;
use crate::base::threads::lock;
use crate::document::session::{Record, Session};
use crate::document::turn::{Role, Turn};
use crate::search::{Extent, Keys, Mention, Part, Segment, TurnFeatures};

/// A longer turn is searched and recalled in pieces, so that it need not take a whole budget.
const LONG_TURN_BYTES: usize = 2400;
const PIECE_BYTES: usize = 800;

/// The git ids of a session's record and of its transcript.
pub type Blobs = (String, String);

/// Reading it as a [`Session`] parses the transcript. Its own fields and methods do not, unless they say so.
pub struct IndexedSession {
    pub record: Record,
    /// The folded names of the named people who speak.
    pub people: Vec<String>,
    pub turn_count: usize,
    /// Of the transcript.
    pub bytes: usize,
    /// `None` for one that git does not hold as it is.
    pub(super) blobs: Option<Blobs>,
    /// The transcript, until it moves into the session.
    unparsed: Mutex<Option<String>>,
    session: OnceLock<Session>,
    pieces: OnceLock<Vec<Piece>>,
    passages: OnceLock<Vec<Passage>>,
    passage_keys: OnceLock<Vec<Keys>>,
    mentions: OnceLock<Vec<Vec<Mention>>>,
    index: Mutex<Option<SessionIndex>>,
    /// See [`Self::redacted`].
    redacted: Mutex<Option<(u64, Option<Arc<Self>>)>>,
}

/// A passage's turn, and its words unless they are all of that turn.
type Piece = (usize, Option<Box<Turn>>);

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
            session: session.into(),
            pieces: OnceLock::new(),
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

    pub(super) fn from_volume(shelved: Shelved, segment: Arc<Segment>, volume: Arc<str>) -> Option<Self> {
        let record: Record = serde_json::from_str(&shelved.record).ok()?;
        let transcript = shelved.transcript;
        Some(Self {
            record,
            people: shelved.people,
            turn_count: shelved.turn_count,
            bytes: transcript.len(),
            blobs: shelved.blobs,
            unparsed: Mutex::new(Some(transcript)),
            session: OnceLock::new(),
            pieces: OnceLock::new(),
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
            transcript: self.read_transcript(str::to_owned),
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

    /// For going through every transcript without parsing them all.
    pub fn read_transcript<T>(&self, read: impl FnOnce(&str) -> T) -> T {
        if let Some(transcript) = lock(&self.unparsed).as_deref() {
            return read(transcript);
        }
        read(&self.transcript)
    }

    /// The session as `redact` leaves it, if that changes it. The result is kept while `fingerprint` stays the same.
    pub fn redacted(&self, fingerprint: u64, redact: impl FnOnce() -> Option<Session>) -> Option<Arc<Self>> {
        let mut kept = lock(&self.redacted);
        kept.take_if(|(known, _)| *known != fingerprint);
        let make = || (fingerprint, redact().map(|session| Arc::new(Self::new(session))));
        kept.get_or_insert_with(make).1.clone()
    }

    /// System turns, and what a program put into the conversation, are left out.
    pub fn passages(&self) -> &[Passage] {
        self.passages.get_or_init(|| {
            let hashes: Vec<u64> = self.turns.iter().map(|turn| turn_hash(&turn.text)).collect();
            let passage = |(at, (turn, _)): (usize, &Piece)| {
                let words = self.words(at);
                Passage {
                    turn: *turn,
                    line: words.lines.first().copied().unwrap_or_default(),
                    role: words.role,
                    turn_hash: hashes[*turn],
                    cost: text::cost(words.text.trim()),
                    person: person(words).and_then(|name| self.people.binary_search(&name).ok()),
                    features: TurnFeatures::of(words.text.trim()),
                }
            };
            self.pieces().iter().enumerate().map(passage).collect()
        })
    }

    /// Of the passage at this place. It parses the transcript.
    pub fn words(&self, passage: usize) -> &Turn {
        let (turn, piece) = &self.pieces()[passage];
        piece.as_deref().unwrap_or(&self.turns[*turn])
    }

    /// A person's words, which alone are embedded. An assistant's are many, and are found through what they answer.
    pub fn persons_words(&self, passage: usize) -> &str {
        let words = self.words(passage);
        if words.role.is_by_people() { &words.text } else { "" }
    }

    /// For each passage.
    pub fn passage_keys(&self) -> &[Keys] {
        self.passage_keys
            .get_or_init(|| (0..self.passages().len()).map(|at| Keys::of(self.persons_words(at))).collect())
    }

    /// The days that each passage speaks of, such as the next day for "tomorrow".
    pub fn days_mentioned(&self) -> &[Vec<Mention>] {
        self.mentions.get_or_init(|| {
            let mentions = |(at, passage): (usize, &Passage)| {
                Mention::all_in(self.persons_words(at), Some(self.record.day_of(passage.line)))
            };
            self.passages().iter().enumerate().map(mentions).collect()
        })
    }

    pub fn index(&self) -> SessionIndex {
        let build = || {
            let segment = Segment::build((0..self.passages().len()).map(|at| vec![&self.words(at).text]));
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

    fn pieces(&self) -> &[Piece] {
        self.pieces.get_or_init(|| {
            let mut all = Vec::new();
            for (index, turn) in self.turns.iter().enumerate().filter(|(_, turn)| turn.role != Role::System) {
                if turn.text.len() <= LONG_TURN_BYTES && !turn.has_inserted() {
                    all.push((index, None));
                } else {
                    let pieces = turn.without_inserted().into_iter().flat_map(|own| own.split(PIECE_BYTES));
                    let spoken = pieces.filter(|piece| !piece.text.trim().is_empty());
                    all.extend(spoken.map(|piece| (index, Some(Box::new(piece)))));
                }
            }
            all
        })
    }
}

impl Deref for IndexedSession {
    type Target = Session;

    fn deref(&self) -> &Session {
        let parse = || Session::open(self.record.clone(), lock(&self.unparsed).take().unwrap_or_default());
        self.session.get_or_init(parse)
    }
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
