//! A transcript as it waits to be parsed, and as it is once parsed: in turns, and in the pieces that are searched.

use std::io::{Read, Write};
use std::sync::OnceLock;

use flate2::Compression;
use flate2::read::DeflateDecoder;
use flate2::write::DeflateEncoder;

use crate::document::session::Session;
use crate::document::turn::{Role, Turn};

/// A longer turn is searched and recalled in pieces, so that it need not take a whole budget.
const LONG_TURN_BYTES: usize = 2400;
const PIECE_BYTES: usize = 800;

pub enum Unparsed {
    Plain(String),
    Deflated(Box<[u8]>),
}

impl Unparsed {
    /// It takes about a third of the room.
    pub fn deflated(transcript: String) -> Self {
        let mut encoder = DeflateEncoder::new(Vec::new(), Compression::fast());
        let bytes = encoder.write_all(transcript.as_bytes()).and_then(|()| encoder.finish());
        bytes.map_or(Self::Plain(transcript), |bytes| Self::Deflated(bytes.into()))
    }

    pub fn text(&self) -> String {
        match self {
            Self::Plain(text) => text.clone(),
            Self::Deflated(bytes) => {
                let mut text = String::new();
                DeflateDecoder::new(&bytes[..]).read_to_string(&mut text).expect("we deflated it ourselves");
                text
            }
        }
    }
}

/// A passage's turn, and its words unless they are all of that turn.
type Piece = (usize, Option<Box<Turn>>);

pub struct ParsedSession {
    pub session: Session,
    pieces: OnceLock<Vec<Piece>>,
}

impl ParsedSession {
    pub fn new(session: Session) -> Self {
        Self { session, pieces: OnceLock::new() }
    }

    /// The place of each one's turn, and its words. System turns, and what a program put in, are left out.
    pub fn passages(&self) -> impl Iterator<Item = (usize, &Turn)> {
        self.pieces().iter().enumerate().map(|(at, (turn, _))| (*turn, self.words(at)))
    }

    pub fn words(&self, passage: usize) -> &Turn {
        let (turn, piece) = &self.pieces()[passage];
        piece.as_deref().unwrap_or(&self.session.turns[*turn])
    }

    fn pieces(&self) -> &[Piece] {
        self.pieces.get_or_init(|| {
            let mut all = Vec::new();
            for (index, turn) in
                self.session.turns.iter().enumerate().filter(|(_, turn)| turn.role != Role::System)
            {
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
