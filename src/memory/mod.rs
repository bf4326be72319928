//! The library's face: one method per operation.

mod census;
mod consolidation;
mod doctor;
mod erasure;
mod facts;
mod files;
mod finding;
mod healer;
mod history;
mod insight;
mod intake;
mod jobs;
#[cfg(feature = "cluster")]
mod join;
mod oversight;
mod reflection;
mod sessions;
mod snapshots;
mod tasks;
mod timers;
mod turns;
mod upkeep;
mod users;
mod wiring;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use chrono::{DateTime, Utc};

use self::census::Census;
pub use self::census::PendingSessions;
pub use self::consolidation::Consolidated;
pub use self::doctor::{Check, CheckState};
pub use self::erasure::{BackupErasure, Erased, Forgotten};
pub use self::facts::{Evidence, FactFilter, FactRecord, StoredFacts};
pub use self::files::{Edited, FileContent, FileRecord, Precondition};
pub use self::finding::Matches;
pub use self::history::{CommitRecord, Difference, FactChanges, HistoryFilter, Reworded, Undo, Undone};
pub use self::insight::{Explanation, Node, Outline, TranscriptLine};
pub use self::intake::{Archived, ArchivedSession, NewSession, ToArchive};
pub use self::jobs::{JobResult, Submitter};
#[cfg(feature = "cluster")]
pub use self::join::join;
pub use self::oversight::{ListedJob, Reprocessing};
pub use self::reflection::{Repaired, SnapshotPair, StoredSnapshot};
pub use self::sessions::{Committed, NewUser, Reprocessed, SessionDetails, SessionRecord};
pub use self::snapshots::SnapshotRef;
use self::snapshots::Snapshots;
pub use self::tasks::{TaskChange, TaskFilter, TaskRecord, UpdatedTask};
pub use self::turns::AddedTurns;
pub use self::users::{Overview, SettingsChange, UpdatedSettings, Violation, unless_unknown};
use crate::agents::meaning;
use crate::agents::retrieval::agent::Agent;
use crate::agents::retrieval::context::Context;
use crate::agents::retrieval::{Question, Recall, Search};
use crate::agents::turns::Threads;
use crate::agents::writer::Writer;
use crate::base::error::{Error, Result};
use crate::base::ids::UserId;
use crate::base::masking::Masker;
use crate::base::threads::blocking;
use crate::config::Config;
use crate::model::Models;
use crate::sandbox;
use crate::sandbox::{CommandOutput, Sandbox};
use crate::services::accounts::Tokens;
use crate::services::backup::Backup;
use crate::services::jobs::{JobRecord, Jobs};
use crate::state::{Catalog, View};

/// The memories of all users in one data folder. Clones are cheap and share everything.
///
/// Its methods need a Tokio runtime. Reads never wait for a write, and ask no language model unless the agent is asked for.
#[derive(Clone)]
pub struct Memory {
    catalog: Arc<Catalog>,
    pub(crate) models: Arc<Models>,
    pub(crate) jobs: Arc<Jobs>,
    pub(crate) backup: Option<Arc<Backup>>,
    pub(crate) tokens: Arc<Tokens>,
    pub(crate) snapshots: Arc<Snapshots>,
    pub(crate) threads: Arc<Threads>,
    writer: Arc<Writer>,
    pub(crate) census: Arc<Census>,
    background: Arc<[tokio::task::AbortHandle]>,
    masks_secrets: bool,
}

impl Memory {
    /// Opens or creates the data folder, takes sole ownership of it, and resumes any unfinished jobs.
    ///
    /// A volume that DiffMem wrote is adopted, and an empty one is restored from the backup if there is one.
    pub async fn open(config: &Config) -> Result<Self> {
        config.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
        wiring::open(config).await
    }

    /// Whether the user has a profile.
    pub async fn is_onboarded(&self, user: &UserId) -> Result<bool> {
        Ok(unless_unknown(self.catalog.view(user).await)?.is_some_and(|view| view.profile().is_some()))
    }

    /// Recalls what the question needs, within its budget.
    pub async fn retrieve(&self, user: &UserId, question: Question) -> Result<Recall> {
        Ok(self.recall(user, question).await?.0)
    }

    /// The profile and the recent timeline, and what the question needs. A budget of 0 gives the first two alone.
    pub async fn context(&self, user: &UserId, question: Question) -> Result<Context> {
        let max_tokens = question.max_tokens;
        let as_of = question.as_of;
        let now = self.now();
        if !question.shared.is_empty() {
            return Err(Error::invalid("shared", "is for retrieve, since a context is of one user's files"));
        }
        if max_tokens == 0 {
            return self
                .catalog
                .read(user, question.at.clone(), move |view| {
                    Ok(Context::baseline(&question.narrowed(view, now), 0, as_of, view.settings.day_at(now)))
                })
                .await;
        }
        let (recall, view) = self.recall(user, question).await?;
        blocking(move || {
            Ok(Context::baseline(&view, max_tokens, as_of, view.settings.day_at(now))
                .with(&recall, &view, max_tokens, as_of))
        })
        .await
    }

    /// Runs a read-only command line over the user's files and history, as of the commit `at` if one is given.
    ///
    /// No shell or program is started. A command that fails or is refused is an output, not an error.
    pub async fn run_command(&self, user: &UserId, command: &str, at: Option<&str>) -> Result<CommandOutput> {
        let catalog = self.catalog.clone();
        let command = command.to_owned();
        let deadline = Instant::now() + sandbox::TIME_LIMIT;
        let run = move |view: &Arc<View>| {
            Ok(Sandbox::new(catalog.history(view)?, catalog.now(), deadline)?.run(&command))
        };
        let output =
            tokio::time::timeout_at(deadline.into(), self.catalog.read(user, at.map(str::to_owned), run));
        output.await.unwrap_or_else(|_| Ok(CommandOutput::timed_out(sandbox::TIME_LIMIT)))
    }

    async fn recall(&self, user: &UserId, mut question: Question) -> Result<(Recall, Arc<View>)> {
        let started = Instant::now();
        question.check()?;
        // A question is not stored, but it may be sent to the agent's model or to an embedding provider.
        if question.agent.is_some() || self.models.embeds_remotely() {
            let mut masker = self.masker();
            question.conversation.iter_mut().for_each(|message| masker.mask(&mut message.content));
        }
        let now = self.now();
        let own = match self.catalog.read(user, question.at.clone(), |view| Ok(view.clone())).await {
            // A newcomer may read a team's memory before they have any of their own.
            Err(Error::UnknownUser(_)) if !question.shared.is_empty() => self.catalog.empty_view(user),
            own => own?,
        };
        let mut views = vec![own];
        for name in BTreeSet::from_iter(&question.shared).into_iter().filter(|name| *name != user) {
            let view = unless_unknown(self.catalog.view(name).await)?;
            views.push(view.ok_or_else(|| Error::not_found("Shared memory", name))?);
        }
        let (mut search, views) =
            blocking(move || Ok((Search::new(&views[0], &views[1..], question, now), views))).await?;
        let view = search.view.clone();
        for whole in &views {
            let texts = if whole.git_state.is_some() { search.texts_to_embed().to_vec() } else { Vec::new() };
            search.by_meaning.push(meaning::prepare(&self.catalog, &self.models, whole, texts).await);
        }
        let (fast, search) = blocking(move || Ok((search.run(), Arc::new(search)))).await?;
        let Some(limits) = search.question.agent else { return Ok((fast, view)) };
        let agent = Agent { catalog: self.catalog.clone(), search, limits, started };
        Ok((agent.improve(self.models.retrieval(user), fast).await, view))
    }

    /// One of the user's jobs. Finished jobs are kept for seven days.
    pub async fn job(&self, user: &UserId, id: &str) -> Result<JobRecord> {
        self.jobs.clone().record(user.clone(), id.to_owned()).await
    }

    /// The bare git repository, in which each user has the branch `user/{id}`.
    pub fn repository(&self) -> &Path {
        self.catalog.store.folder()
    }

    /// The folder in which the user's files can be read and edited.
    pub fn worktree(&self, user: &UserId) -> PathBuf {
        self.catalog.store.worktree(user)
    }

    /// The model that distils sessions. With none, they are archived and searchable, and stay pending.
    pub fn model_name(&self) -> Option<&str> {
        self.models.name()
    }

    /// For one request, so that it counts that request's credentials.
    pub(crate) fn masker(&self) -> Masker {
        Masker::new(self.masks_secrets)
    }

    pub(crate) fn ontology_name(&self) -> &str {
        &self.catalog.ontology.name
    }

    pub(crate) fn loaded_users(&self) -> u64 {
        self.catalog.loaded_users()
    }

    pub(crate) fn now(&self) -> DateTime<Utc> {
        self.catalog.now()
    }
}

impl std::fmt::Debug for Memory {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Memory").field("repository", &self.repository()).finish_non_exhaustive()
    }
}
