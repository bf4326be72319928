//! Making one view from another, by parsing only the files that differ.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use serde::de::DeserializeOwned;

use super::indexed::{IndexedEntity, IndexedTimeline};
use super::indexed_session::IndexedSession;
use super::view::{FORMAT, State, View, note_keys};
use super::volumes::Shelf;
use crate::base::error::{Error, Result};
use crate::base::ids::MemoryPath;
use crate::base::text::encoding;
use crate::document::entity::Entity;
use crate::document::layout::{FileKind, STATE_FILE};
use crate::document::session::{Outcome, Record, Session, TRANSCRIPT_FOLDER};
use crate::document::{tasks, timeline};
use crate::store::{Blob, Branch, Change, GitState};

/// So many in one change are an import, or a load.
const MANY_SESSIONS: usize = 16;

impl View {
    /// The view of another state.
    pub fn advanced(&self, branch: &Branch, to: GitState) -> Result<Self> {
        self.advanced_with(branch, to, Shelf::default())
    }

    /// The same, with sessions that need not be parsed.
    pub(super) fn advanced_with(&self, branch: &Branch, to: GitState, shelf: Shelf) -> Result<Self> {
        let changes = branch.changes(self.git_state.as_ref(), &to);
        // Across an erasure, the old commit may be gone.
        let is_unbroken =
            changes.as_ref().is_ok_and(|all| all.iter().all(|change| change.path.as_str() != STATE_FILE));
        if self.git_state.is_some() && !is_unbroken {
            return Self::empty(self.user.clone(), self.ontology.clone()).advanced_with(branch, to, shelf);
        }
        self.with_changes(branch, to, changes?, shelf)
    }

    /// The view of a history that is about to take the place of this one. Of what is derived, only that of unchanged files stays.
    pub(super) fn succeeded_by(&self, branch: &Branch, to: GitState) -> Result<Self> {
        let changes = branch.changes(self.git_state.as_ref(), &to)?;
        let blank = Self::empty(self.user.clone(), self.ontology.clone());
        let Self { vectors, older_talk, log, talk, withdrawals, .. } = blank;
        let kept = Self { vectors, older_talk, log, talk, withdrawals, ..self.clone() };
        kept.with_changes(branch, to, changes, Shelf::default())
    }

    fn with_changes(
        &self,
        branch: &Branch,
        to: GitState,
        changes: Vec<Change>,
        shelf: Shelf,
    ) -> Result<Self> {
        let mut view = Self { narrowings: Arc::default(), ..self.clone() };
        let mut entities = BTreeSet::new();
        let (mut records, mut transcripts) = (Vec::new(), HashMap::new());
        for change in changes {
            let path = change.path;
            let text = |blob: Option<_>| blob.map(|blob| branch.text(blob)).transpose();
            view.not_text.remove(&path);
            if let Some(blob) = change.new.filter(|_| path.as_str().ends_with(".md"))
                && let Err(why) = encoding::read(&branch.bytes(blob)?)
            {
                view.not_text.insert(path.clone(), why);
            }
            match self.kind_of(&path) {
                FileKind::Entity => drop(entities.insert(path)),
                FileKind::Ledger(entity) if self.is_entity(&entity) => drop(entities.insert(entity)),
                FileKind::SessionRecord => records.push(Change { path, ..change }),
                _ if path.is_under(TRANSCRIPT_FOLDER) => drop(transcripts.insert(path, change.new)),
                FileKind::SessionOutcome => {
                    let Some(outcome) = read_json::<Outcome>(&path, text(change.new.or(change.old))?)? else {
                        continue;
                    };
                    let outcomes = Arc::make_mut(&mut view.outcomes);
                    outcomes.remove(&outcome.session_id);
                    outcomes.extend(change.new.map(|_| (outcome.session_id.clone(), Arc::new(outcome))));
                }
                FileKind::Timeline if path.as_str().ends_with(".md") => {
                    view.timeline.remove(&path);
                    if let Some(text) = text(change.new)? {
                        let entries = timeline::parse(&path, &text);
                        view.timeline.insert(path, Arc::new(IndexedTimeline::new(text, entries)));
                    }
                }
                FileKind::Followups => {
                    view.other_items = tasks::other_items(&text(change.new)?.unwrap_or_default())
                }
                FileKind::Traces => {
                    view.traces = Arc::new(read_json(&path, text(change.new)?)?.unwrap_or_default())
                }
                FileKind::Settings => {
                    view.settings = read_json(&path, text(change.new)?)?.unwrap_or_default()
                }
                FileKind::State => {
                    view.has_state = change.new.is_some();
                    if let Some(state) = read_json(&path, text(change.new)?)? {
                        self.check(&state)?;
                        view.epoch = state.epoch;
                        view.is_utf8 = state.utf8;
                    }
                }
                FileKind::Other if self.is_note(&path) => {
                    view.notes.remove(&path);
                    view.notes.extend(text(change.new)?.map(|text| (path, Arc::new(note_keys(&text)))));
                }
                _ => {}
            }
        }
        view.read_sessions(branch, &to, records, transcripts, shelf)?;
        let written = branch.committed_on(&to)?;
        let has_changed_entities = !entities.is_empty();
        for path in entities {
            let file = branch.read(&to, &path)?;
            let ledger = branch.read(&to, &Entity::ledger_path(&path))?;
            let earlier = view.entities.remove(&path);
            if file.is_some() || ledger.is_some() {
                let (file, ledger) = (file.as_deref(), ledger.unwrap_or_default());
                let mut entity = match earlier {
                    Some(earlier) => earlier.open_later(file, &ledger),
                    None => Entity::open(path.clone(), file, &ledger),
                };
                entity.ledger.distrust_dates_ahead_of(written);
                view.entities.insert(path, Arc::new(IndexedEntity::new(entity)));
            }
        }
        if has_changed_entities && (self.has_withdrawals() || view.has_withdrawals()) {
            view.withdrawals = Arc::default();
            view.talk = Arc::default();
        }
        view.git_state = Some(to);
        Ok(view)
    }

    /// `transcripts` are those that have changed.
    fn read_sessions(
        &mut self,
        branch: &Branch,
        to: &GitState,
        mut records: Vec<Change>,
        mut transcripts: HashMap<MemoryPath, Option<Blob>>,
        mut shelf: Shelf,
    ) -> Result<()> {
        if records.is_empty() && transcripts.is_empty() {
            return Ok(());
        }
        self.talk = Arc::default();
        let sessions = Arc::make_mut(&mut self.sessions);
        let are_many = records.len() >= MANY_SESSIONS;
        let open = |record: Record, blobs, transcript: Option<Blob>| -> Result<IndexedSession> {
            let text = transcript.map(|blob| branch.text(blob)).transpose()?.unwrap_or_default();
            let session = IndexedSession::from_git(Session::open(record, text), blobs);
            Ok(if are_many { session.compacted() } else { session })
        };
        // One that was moved must go before it comes.
        records.sort_by_key(|change| change.new.is_some());
        for Change { path, old, new } in records {
            let Some(blob) = new.or(old) else { continue };
            let parse = || parse_json::<Record>(&path, &branch.text(blob)?);
            let transcript_path = match shelf.peek(&blob.id()) {
                Some(shelved) => shelved.record.transcript_path(),
                None => parse()?.transcript_path(),
            };
            let changed = transcripts.remove(&transcript_path);
            if new.is_none() {
                sessions.remove(&parse()?.session_id);
                continue;
            }
            let transcript = changed.map_or_else(|| branch.blob(to, &transcript_path), Ok)?;
            let blobs = transcript.map(|transcript| (blob.id(), transcript.id()));
            let session = match blobs.as_ref().and_then(|blobs| shelf.take(blobs)) {
                Some(shelved) => shelved,
                None => open(parse()?, blobs, transcript)?,
            };
            sessions.insert(session.id().clone(), Arc::new(session));
        }
        if transcripts.is_empty() {
            return Ok(());
        }
        // Two histories of one user may hold different transcripts under the same record.
        for session in sessions.values_mut() {
            if let Some(transcript) = transcripts.remove(&session.record.transcript_path()) {
                let record = branch.blob(to, &session.record.path())?;
                let blobs = record.zip(transcript).map(|(record, transcript)| (record.id(), transcript.id()));
                *session = Arc::new(open(session.record.clone(), blobs, transcript)?);
            }
        }
        Ok(())
    }

    fn check(&self, state: &State) -> Result<()> {
        if state.format > FORMAT {
            return Err(Error::storage(format!(
                "this memory is in format {}, and needs a newer diffmem",
                state.format
            )));
        }
        // On a file system that ignores case, two ids can lead to one branch.
        if state.user_id != self.user {
            return Err(Error::Conflict(format!(
                "The storage for {} holds another user's memory",
                self.user
            )));
        }
        Ok(())
    }
}

fn read_json<T: DeserializeOwned>(path: &MemoryPath, text: Option<String>) -> Result<Option<T>> {
    text.map(|text| parse_json(path, &text)).transpose()
}

/// A damaged file of our own is an error: passing over it would let the next write replace it.
fn parse_json<T: DeserializeOwned>(path: &MemoryPath, text: &str) -> Result<T> {
    serde_json::from_str(text).map_err(|cause| Error::storage(format!("{path} is damaged: {cause}")))
}
