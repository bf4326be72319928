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

#![cfg_attr(
    not(feature = "cluster"),
    allow(dead_code, reason = "parts of the store serve the cluster alone")
)]

mod accounts;
mod backup;
mod catalog;
mod chat;
mod cli;
mod client;
mod config;
mod consolidator;
mod database;
mod dates;
mod document;
mod eraser;
mod error;
#[cfg(test)]
mod fuzz;
mod hosts;
mod http;
mod ids;
mod jobs;
mod logging;
mod masking;
mod mcp;
mod memory;
mod mirror;
mod model;
mod ontology;
mod reflection;
mod retrieval;
mod sandbox;
mod search;
mod secret;
mod store;
mod text;
mod writer;

pub use crate::catalog::SessionState;
pub use crate::chat::chat;
#[doc(hidden)]
pub use crate::cli::run_command_line;
pub use crate::config::Config;
pub use crate::consolidator::{Consolidation, ConsolidationReport, Tool, ToolReport};
pub use crate::document::edit::Changes;
pub use crate::document::ledger::{Citation, DriftType, FactStatus, Quote, Reason, Review, Source};
pub use crate::document::session::Conversation;
pub use crate::document::turn::{Message, Role};
pub use crate::eraser::{Doomed, Forget, Found, Preview};
pub use crate::error::{Error, Result};
pub use crate::http::Server;
pub use crate::ids::{FactId, SessionId, SnapshotId, ThreadId, UserId};
pub use crate::jobs::{Delivery, JobRecord, Ticket};
pub use crate::logging::log_to_stderr;
pub use crate::memory::{
    AddedTurns, BackupErasure, CommitRecord, Committed, Consolidated, Difference, Edited, Erased, Evidence,
    Explanation, FactChanges, FactFilter, FactRecord, FileContent, FileRecord, Forgotten, HistoryFilter,
    Memory, NewSession, NewUser, Overview, Precondition, Repaired, Reprocessed, Reworded, SessionDetails,
    SessionRecord, SnapshotPair, SnapshotRef, StoredFacts, StoredSnapshot, TaskChange, TaskFilter,
    TaskRecord, TranscriptLine, Undo, Undone, UpdatedTask, Violation,
};
pub use crate::model::Usage;
pub use crate::reflection::preferences::Preference;
pub use crate::reflection::snapshot::{Entry, Flaw, Snapshot};
pub use crate::reflection::{
    Changed, Drift, DriftReport, Reflected, Reflection, ReflectionFinding, RepairAction,
};
pub use crate::retrieval::context::{Context, Excerpt};
pub use crate::retrieval::plan::{AgentLimits, Plan, Pointer};
pub use crate::retrieval::{Block, BlockKind, Method, Question, Recall};
pub use crate::sandbox::CommandOutput;
pub use crate::store::Repacked;
pub use crate::writer::Report;
pub use crate::writer::explicit::NewFact;

const USER_AGENT: &str = concat!("diffmem/", env!("CARGO_PKG_VERSION"));
