//! Git-backed memory for AI agents, in which every fact shows its evidence.
//!
//! Each user's memory is Markdown on a branch of their own. [`Memory`] has one method per operation, and
//! [`Server`] offers the same over HTTP.
//!
//! ```
//! use diffmem::{Config, Memory, NewSession, NewUser, Question, SessionId, UserId};
//!
//! # #[tokio::main]
//! # async fn main() -> diffmem::Result<()> {
//! # let folder = tempfile::tempdir()?;
//! # let folder = folder.path().to_string_lossy();
//! let memory = Memory::open(&Config::from_vars([("DATA_DIR", &folder)])?).await?;
//! let user = UserId::new("ada")?;
//! memory.onboard(&user, NewUser::new("Ada is a cartographer.")).await?;
//!
//! let session = NewSession::new(SessionId::new("chat-1")?, "User: My kayak is orange.");
//! memory.process_and_commit(&user, session).await?.wait().await?;
//!
//! let recall = memory.retrieve(&user, Question::new("What colour is my kayak?")).await?;
//! assert!(recall.text.contains("My kayak is orange."));
//! # Ok(())
//! # }
//! ```

mod agents;
mod base;
mod config;
mod document;
mod edges;
#[cfg(test)]
mod fuzz;
mod memory;
mod model;
mod sandbox;
mod search;
mod services;
mod state;
mod store;

pub use crate::agents::consolidator::{Consolidation, ConsolidationReport, Tool, ToolReport};
pub use crate::agents::eraser::{Doomed, Forget, Found, Preview};
pub use crate::agents::reflection::{
    Changed, Drift, DriftReport, ExaminedFact, FindingEvidence, Reflected, Reflection, ReflectionFinding,
    RepairAction,
};
pub use crate::agents::retrieval::context::{Context, Excerpt};
pub use crate::agents::retrieval::plan::{AgentLimits, Plan, Pointer};
pub use crate::agents::retrieval::{Block, BlockKind, Method, Moment, Question, Recall};
pub use crate::agents::turns::preferences::Preference;
pub use crate::agents::writer::explicit::NewFact;
pub use crate::agents::writer::rivals::Rival;
pub use crate::agents::writer::{Report, ToErase};
pub use crate::base::error::{Error, Flaw, Result};
pub use crate::base::ids::{FactId, SessionId, SnapshotId, ThreadId, UserId};
pub use crate::config::{Config, log_to_stderr};
pub use crate::document::conversation::Conversation;
pub use crate::document::edit::Changes;
pub use crate::document::ledger::{Citation, DriftType, FactStatus, Quote, Reason, Review, Source};
pub use crate::document::metadata::{Filters, Metadata};
pub use crate::document::snapshot::{Entry, Snapshot};
pub use crate::document::turn::{Message, Role};
pub use crate::document::user_settings::UserSettings;
pub use crate::edges::chat::chat;
#[doc(hidden)]
pub use crate::edges::cli::run_command_line;
pub use crate::edges::http::Server;
pub use crate::memory::{
    AddedTurns, Archived, ArchivedSession, BackupErasure, CommitRecord, Committed, Consolidated, Difference,
    Edited, Erased, Evidence, Explanation, FactChanges, FactFilter, FactRecord, FileContent, FileRecord,
    Forgotten, HistoryFilter, Memory, NewSession, NewUser, Overview, Precondition, Repaired, Reprocessed,
    Reworded, SessionDetails, SessionRecord, SettingsChange, SnapshotPair, SnapshotRef, StoredFacts,
    StoredSnapshot, TaskChange, TaskFilter, TaskRecord, ToArchive, TranscriptLine, Undo, Undone,
    UpdatedSettings, UpdatedTask, Violation,
};
pub use crate::model::Usage;
pub use crate::sandbox::CommandOutput;
pub use crate::services::jobs::{Delivery, JobRecord, Ticket};
pub use crate::state::SessionState;
pub use crate::store::Repacked;
