//! The conversations that were read. Their words wait in a temporary file, so that an export need not fit in memory.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};

use chrono::NaiveDate;
use serde::Serialize;
use serde_json::Value;

use super::talk::{Naming, Talk};
use crate::agents::writer::parts;
use crate::base::text;
use crate::document::session::Session;
use crate::document::turn::Turn;
use crate::edges::cli::arguments::Ingest;

/// The Writer's instructions, and what it is shown of a middling memory.
const TOKENS_BESIDE_A_PART: usize = 2200;

pub struct Spool {
    file: File,
    length: u64,
    pub talks: Vec<Spooled>,
}

/// What is kept in memory of a conversation.
#[derive(Serialize)]
pub struct Spooled {
    pub session_id: String,
    pub date: Option<NaiveDate>,
    pub speakers: Vec<String>,
    /// The speaker who is the user.
    pub user_name: Option<String>,
    pub turns: usize,
    /// What distilling it is likely to take. It is worked out only for a dry run.
    pub calls: usize,
    pub prompt_tokens: usize,
    #[serde(skip)]
    pub naming: Naming,
    #[serde(skip)]
    pub opening: Vec<String>,
    #[serde(skip)]
    pub bytes: usize,
    #[serde(skip)]
    start: u64,
}

impl Spool {
    pub fn new() -> io::Result<Self> {
        Ok(Self { file: tempfile::tempfile()?, length: 0, talks: Vec::new() })
    }

    pub fn add(&mut self, talk: Talk, asked: &Ingest) -> io::Result<()> {
        let session = Session::of(&talk.conversation);
        let is_me = |turn: &&Turn| {
            let is_named = |name: &String| asked.me.iter().any(|mine| words_of(mine) == words_of(name));
            !matches!(talk.naming, Naming::Document(_)) && turn.name.as_ref().is_some_and(is_named)
        };
        let user_name = session.turns.iter().find(is_me).and_then(|turn| turn.name.clone());
        let mut speakers: Vec<String> = session.turns.iter().map(Turn::speaker).collect();
        speakers.sort_unstable();
        speakers.dedup();
        let parts = if asked.dry_run { parts::split(&session, 0, None) } else { Vec::new() };
        let tokens = parts.iter().map(|part| TOKENS_BESIDE_A_PART + text::cost(&part.spoken_text()) / 4);
        let mut request = talk.request(user_name.as_ref());
        request["metadata"] = serde_json::json!(asked.metadata);
        let request = request.to_string();
        self.file.write_all(request.as_bytes())?;
        self.talks.push(Spooled {
            opening: if talk.naming.is_shared() { talk.opening() } else { Vec::new() },
            session_id: talk.id,
            date: talk.date,
            speakers,
            user_name,
            turns: session.turns.len(),
            calls: parts.len(),
            prompt_tokens: tokens.sum(),
            naming: talk.naming,
            bytes: request.len(),
            start: self.length,
        });
        self.length += request.len() as u64;
        Ok(())
    }

    pub fn request(&self, talk: &Spooled) -> io::Result<Value> {
        let (mut file, mut bytes) = (&self.file, vec![0; talk.bytes]);
        file.seek(SeekFrom::Start(talk.start))?;
        file.read_exact(&mut bytes)?;
        Ok(serde_json::from_slice(&bytes)?)
    }
}

/// The same for `Ada Roe`, `Roe, Ada`, `Ada Roe (she/her)` and `Ada Roe | Acme`.
fn words_of(name: &str) -> Vec<String> {
    let name = name.split(" | ").next().unwrap_or(name);
    let name = name.split_once('(').filter(|(_, aside)| aside.contains('/')).map_or(name, |(name, _)| name);
    let mut words: Vec<String> = text::fold(name).split(' ').map(str::to_owned).collect();
    words.sort_unstable();
    words
}
