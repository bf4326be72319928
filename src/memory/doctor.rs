//! Trying the store, the model and the backup for real, to say what is wrong with a set-up.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::{Memory, PendingSessions};
use crate::agents::retrieval::agent;
use crate::agents::writer::Sample;
use crate::base::error::{Error, Result};
use crate::base::threads::blocking;
use crate::model::{Blame, DOWNLOAD_POLL, Metered, NotReady, Urgency};

const DOWNLOAD_PATIENCE: Duration = Duration::from_secs(45);
const USERS_NAMED: usize = 5;
const QUESTION: &str = "Is the embedder working?";

// What to do when nothing more exact is known.
const FOR_THE_STORE: &str = "Check the data folder's free space and owner, and in a cluster the remote and Temporal. \
    Restore a damaged memory from the backup or an export";
const FOR_A_SLOW_MODEL: &str =
    "If the model is slow, raise LLM_TIMEOUT_SECONDS, or shorten prompts with LLM_CONTEXT_TOKENS";
const FOR_TOOLS: &str = "Set RETRIEVAL_MODEL to a model that can call tools. Only `mode=agent` needs one";
const FOR_THE_EMBEDDER: &str =
    "Run `diffmem download-model` where there is a network, or set RECALL_EMBEDDER=none";
const FOR_EMBEDDINGS: &str = "Check EMBEDDING_BASE_URL, EMBEDDING_MODEL and EMBEDDING_API_KEY";
const FOR_THE_BACKUP: &str = "Check GITHUB_REPO_URL, and that GITHUB_TOKEN may read and write there. \
    `GET /server/backup` shows each user";

#[derive(Serialize, Deserialize, utoipa::ToSchema)]
pub struct Check {
    /// `store`, `model`, `embedder` or `backup`; and where they apply, `context`, `tools` and `embeddings`.
    pub name: String,
    pub state: CheckState,
    pub detail: String,
    /// What to do about a failure.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cure: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, strum::Display, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum CheckState {
    Ok,
    /// It is not set up, and need not be.
    Off,
    Failed,
}

impl Check {
    fn new(name: &str, outcome: Result<String>, cure: &str) -> Self {
        let (state, detail, cure) = match outcome {
            Ok(detail) => (CheckState::Ok, detail, None),
            Err(error) => (CheckState::Failed, error.to_string(), Some(cure.to_owned())),
        };
        Self { name: name.to_owned(), state, detail, cure }
    }

    fn off(name: &str, detail: &str) -> Self {
        Self { state: CheckState::Off, ..Self::new(name, Ok(detail.to_owned()), "") }
    }

    /// Gives the work the time of one call.
    async fn of_model(
        name: &str,
        model: &Metered,
        did: &str,
        work: impl Future<Output = Result<()>>,
    ) -> Self {
        let started = Instant::now();
        let late = |_| {
            Err(Error::Model(format!("{} did not finish in {:?}", model.name(), model.longest_timeout())))
        };
        let outcome = tokio::time::timeout(model.longest_timeout(), work).await.unwrap_or_else(late);
        let outcome = outcome.map(|()| format!("{} {did} in {:.1?}", model.name(), started.elapsed()));
        let cure = model.fault().map_or(FOR_A_SLOW_MODEL, |fault| fault.cure);
        let check = Self::new(name, outcome, cure);
        Self { detail: check.detail.trim_end_matches(cure).trim_end().to_owned(), ..check }
    }
}

impl Memory {
    /// It reads every user's newest commit, has the models do each kind of their work on a sample, and backs up.
    pub(crate) async fn check_up(&self) -> Vec<Check> {
        let ((model, others), store, embedder, embeddings, backup) = tokio::join!(
            self.check_models(),
            self.check_store(),
            self.check_embedder(),
            self.check_embeddings(),
            self.check_backup()
        );
        let store = Check::new("store", store, FOR_THE_STORE);
        [store, model, embedder, backup].into_iter().chain(others).chain(embeddings).collect()
    }

    async fn check_store(&self) -> Result<String> {
        self.jobs.clone().check().await?;
        let catalog = self.catalog.clone();
        blocking(move || {
            catalog.store.check_writable()?;
            let users = catalog.store.heads()?;
            let damaged = users
                .keys()
                .filter_map(|user| Some(format!("{user}: {}", catalog.parse_afresh(user).err()?)));
            match damaged.take(USERS_NAMED).collect::<Vec<_>>() {
                damaged if damaged.is_empty() => Ok(format!(
                    "{} can be written, and {} user(s) can be read",
                    catalog.store.folder().display(),
                    users.len()
                )),
                damaged => Err(Error::Conflict(damaged.join("; "))),
            }
        })
        .await
    }

    /// The Writer's model, and what is tried only once that works. One at a time, as a local server takes them.
    async fn check_models(&self) -> (Check, Vec<Check>) {
        let mut others = Vec::new();
        let mut check = match self.models.main_for_server() {
            None => Check::off("model", "none is set, so sessions are searchable and stay pending"),
            Some(model) => {
                let rehearse = |sample| self.writer.rehearse(&model, sample);
                let check =
                    Check::of_model("model", &model, "distilled a sample", rehearse(Sample::Short)).await;
                if check.state == CheckState::Ok {
                    others.push(
                        Check::of_model("context", &model, "read a long one", rehearse(Sample::Long)).await,
                    );
                }
                check
            }
        };
        if let Some(model) = self.models.retrieval_for_server().filter(|_| check.state != CheckState::Failed)
        {
            let mut tools = Check::of_model("tools", &model, "called a tool", agent::rehearse(&model)).await;
            if model.fault().is_some_and(|fault| fault.blame == Blame::Unclear) {
                tools.cure = Some(FOR_TOOLS.to_owned());
            }
            others.push(tools);
        }
        match self.census.recount_all(&self.catalog).await.unwrap_or_default() {
            PendingSessions { pending: 0, .. } => {}
            PendingSessions { pending, given_up: 0 } => check.detail += &format!(" ({pending} pending)"),
            PendingSessions { pending, given_up } => {
                check.detail +=
                    &format!(" ({pending} pending; `diffmem reprocess --all` tries the {given_up} given up)");
            }
        }
        (check, others)
    }

    async fn check_embedder(&self) -> Check {
        let cure = if self.models.embeds_remotely() { FOR_EMBEDDINGS } else { FOR_THE_EMBEDDER };
        match self.try_embedder().await.transpose() {
            Some(outcome) => Check::new("embedder", outcome, cure),
            None => Check::off("embedder", "it is turned off, so recall is by words"),
        }
    }

    async fn try_embedder(&self) -> Result<Option<String>> {
        let started = Instant::now();
        let embedder = loop {
            match self.models.recall_embedder(None).await {
                Ok(embedder) => break embedder,
                Err(NotReady::Off) => return Ok(None),
                Err(NotReady::Downloading { .. }) if started.elapsed() < DOWNLOAD_PATIENCE => {
                    tokio::time::sleep(DOWNLOAD_POLL).await
                }
                Err(why) => return Err(Error::Model(format!("recall is by words alone: {why}"))),
            }
        };
        let started = Instant::now();
        embedder.embed(vec![QUESTION.to_owned()], Urgency::Now).await?;
        let name = self.models.embedder_health().model.unwrap_or_default();
        Ok(Some(format!("{name} answered in {:.1?}", started.elapsed())))
    }

    /// The provider that compares snapshots, unless it was tried as the embedder.
    async fn check_embeddings(&self) -> Option<Check> {
        let provider = self.models.embedder_for_server().filter(|_| !self.models.embeds_remotely())?;
        let started = Instant::now();
        // A text of its own, which no cache holds.
        let outcome = provider.embed(vec![format!("{QUESTION} {}", self.now())]).await;
        let outcome = outcome.map(|_| format!("the provider answered in {:.1?}", started.elapsed()));
        Some(Check::new("embeddings", outcome, FOR_EMBEDDINGS))
    }

    async fn check_backup(&self) -> Check {
        let Some(backup) = &self.backup else { return Check::off("backup", "none is set") };
        let outcome = backup.sync(None).await.map(|()| format!("{} has every commit", backup.remote.url));
        Check::new("backup", outcome, FOR_THE_BACKUP)
    }
}
