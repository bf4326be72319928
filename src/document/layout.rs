//! Which path of a user's branch holds which kind of file.

use super::entity::Entity;
use super::index::INDEX_FILE;
use super::ontology::{GUIDE_FILE, Ontology};
use super::session::{Outcome, Record, TRANSCRIPT_FOLDER};
use super::tasks::FOLLOWUPS_FILE;
use super::timeline;
use super::traces::TRACES_FILE;
use crate::base::ids::MemoryPath;

/// It holds the files that people do not edit, but for transcripts.
pub const HIDDEN_FOLDER: &str = ".diffmem";
pub const STATE_FILE: &str = ".diffmem/state.json";
pub const SETTINGS_FILE: &str = ".diffmem/settings.json";
pub const SNAPSHOT_FOLDER: &str = ".diffmem/snapshots";
pub const STAGED_FOLDER: &str = ".diffmem/staged";

#[derive(Debug, PartialEq)]
pub enum FileKind {
    /// The profile, or a file in the folder of one of the ontology's types.
    Entity,
    /// The events of the facts in the file at this path.
    Ledger(MemoryPath),
    Transcript,
    /// A session's date, and who said which line.
    SessionRecord,
    /// How far a session is distilled.
    SessionOutcome,
    Timeline,
    Index,
    Followups,
    Guide,
    Snapshot,
    Staged,
    /// The format, the user's id and the epoch.
    State,
    Settings,
    /// Salted digests of what was erased.
    Traces,
    Other,
}

impl FileKind {
    pub fn of(path: &MemoryPath, profile: &MemoryPath, ontology: &Ontology) -> Self {
        if let Some(entity) = Entity::of_ledger(path) {
            return Self::Ledger(entity);
        }
        match path.as_str() {
            _ if path == profile || ontology.type_at(path).is_some() => Self::Entity,
            INDEX_FILE => Self::Index,
            FOLLOWUPS_FILE => Self::Followups,
            GUIDE_FILE => Self::Guide,
            STATE_FILE => Self::State,
            SETTINGS_FILE => Self::Settings,
            TRACES_FILE => Self::Traces,
            _ if Record::is_at(path) => Self::SessionRecord,
            _ if Outcome::is_at(path) => Self::SessionOutcome,
            _ if path.is_under(TRANSCRIPT_FOLDER) => Self::Transcript,
            _ if path.is_under(timeline::FOLDER) => Self::Timeline,
            _ if path.is_under(SNAPSHOT_FOLDER) => Self::Snapshot,
            _ if path.is_under(STAGED_FOLDER) => Self::Staged,
            _ => Self::Other,
        }
    }

    /// Whether it holds only what was sent to the server, and nothing that was learned from that.
    pub fn is_archive(&self) -> bool {
        matches!(self, Self::Transcript | Self::SessionRecord | Self::Snapshot | Self::Settings)
    }
}
