//! The library's face: one method per operation.

mod facts;
mod sessions;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use chrono::{DateTime, Utc};

pub use self::facts::{Evidence, FactFilter, FactRecord, StoredFacts};
pub use self::sessions::{Committed, NewSession, NewUser, Reprocessed, SessionDetails, SessionRecord};
use crate::catalog::Catalog;
use crate::config::Config;
use crate::error::{Error, Result, blocking};
use crate::ids::UserId;
use crate::jobs::{JobRecord, Jobs, Runner};
use crate::model::Model;
use crate::retrieval::context::Context;
use crate::retrieval::{self, Question, Recall};
use crate::writer::Writer;

const JOBS_FILE: &str = "diffmem-jobs.sqlite";

/// The memories of all users in one data folder. Clones are cheap and share everything.
///
/// Its methods need a Tokio runtime. Reads never wait for a write or a model.
#[derive(Clone)]
pub struct Memory {
    catalog: Arc<Catalog>,
    writer: Arc<Writer>,
    jobs: Arc<Jobs>,
}

impl Memory {
    /// Opens or creates the data folder, takes sole ownership of it, and resumes any unfinished jobs.
    pub async fn open(config: &Config) -> Result<Self> {
        let config = config.clone();
        blocking(move || {
            let catalog = Arc::new(Catalog::open(&config)?);
            let model = config.model.map(Model::new).transpose()?;
            let writer = Arc::new(Writer { catalog: catalog.clone(), model, language: config.language });
            let worker = writer.clone();
            let runner: Runner =
                Box::new(move |user, job| Box::pin(sessions::run(worker.clone(), user, job)));
            let jobs = Jobs::open(&catalog.store.folder().join(JOBS_FILE), runner, config.clock)?;
            Ok(Self { catalog, writer, jobs })
        })
        .await
    }

    /// Whether the user has a profile.
    pub async fn is_onboarded(&self, user: &UserId) -> Result<bool> {
        match self.catalog.view(user).await {
            Err(Error::UnknownUser(_)) => Ok(false),
            view => Ok(view?.profile().is_some()),
        }
    }

    /// Recalls what the question needs, within its budget.
    pub async fn retrieve(&self, user: &UserId, question: Question) -> Result<Recall> {
        self.catalog.read(user, question.at.clone(), move |view| Ok(retrieval::fast(view, &question))).await
    }

    /// The profile and the recent timeline, and what the question needs. A budget of 0 gives the first two alone.
    pub async fn context(&self, user: &UserId, question: Question) -> Result<Context> {
        let today = self.catalog.today();
        let read = self.catalog.read(user, question.at.clone(), move |view| {
            let Question { max_tokens, as_of, .. } = question;
            let baseline = Context::baseline(view, as_of, today);
            Ok(if max_tokens == 0 {
                baseline
            } else {
                baseline.with(&retrieval::fast(view, &question), view, max_tokens, as_of)
            })
        });
        read.await
    }

    /// One of the user's jobs. Finished jobs are kept for seven days.
    pub async fn job(&self, user: &UserId, id: &str) -> Result<JobRecord> {
        self.jobs.record(user, id).await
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
        self.writer.model.as_ref().map(Model::name)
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
