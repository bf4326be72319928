//! Trying the store, the model and the backup for real, to say what is wrong with a set-up.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::Memory;
use crate::base::error::{Error, Result};
use crate::base::threads::blocking;
use crate::model::{DOWNLOAD_POLL, Format, NotReady, Request, Urgency};

const MODEL_PATIENCE: Duration = Duration::from_secs(45);
const USERS_NAMED: usize = 5;

#[derive(Serialize, Deserialize, utoipa::ToSchema)]
pub struct Check {
    /// `store`, `model`, `embedder` or `backup`.
    pub name: String,
    pub state: CheckState,
    pub detail: String,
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
    /// `if_off` is the detail for an outcome of `None`.
    fn new(name: &str, outcome: Result<Option<String>>, if_off: &str) -> Self {
        let (state, detail) = match outcome {
            Ok(Some(detail)) => (CheckState::Ok, detail),
            Ok(None) => (CheckState::Off, if_off.to_owned()),
            Err(error) => (CheckState::Failed, error.to_string()),
        };
        Self { name: name.to_owned(), state, detail }
    }
}

impl Memory {
    /// It reads every user's newest commit, asks the model once, and backs up.
    pub(crate) async fn check_up(&self) -> Vec<Check> {
        let (store, model, embedder, backup) =
            tokio::join!(self.check_store(), self.check_model(), self.check_embedder(), self.check_backup());
        vec![
            Check::new("store", store.map(Some), ""),
            Check::new("model", model, "none is set, so sessions are searchable and stay pending"),
            Check::new("embedder", embedder, "it is turned off, so recall is by words"),
            Check::new("backup", backup, "none is set"),
        ]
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

    async fn check_model(&self) -> Result<Option<String>> {
        let Some(model) = self.models.main_for_server() else { return Ok(None) };
        let request = Request::new("chat", None, "Answer with the word OK.".into(), Format::Text);
        let started = Instant::now();
        let answered = tokio::time::timeout(MODEL_PATIENCE, model.ask(&request, |_| Ok(()))).await;
        answered
            .map_err(|_| Error::Model(format!("{} gave no answer in {MODEL_PATIENCE:?}", model.name())))??;
        Ok(Some(format!("{} answered in {:.1?}", model.name(), started.elapsed())))
    }

    async fn check_embedder(&self) -> Result<Option<String>> {
        let started = Instant::now();
        let embedder = loop {
            match self.models.recall_embedder(None).await {
                Ok(embedder) => break embedder,
                Err(NotReady::Off) => return Ok(None),
                Err(NotReady::Downloading { .. }) if started.elapsed() < MODEL_PATIENCE => {
                    tokio::time::sleep(DOWNLOAD_POLL).await
                }
                Err(why) => return Err(Error::Model(format!("recall is by words alone: {why}"))),
            }
        };
        let started = Instant::now();
        embedder.embed(vec!["Is the embedder working?".to_owned()], Urgency::Now).await?;
        let name = self.models.embedder_health().model.unwrap_or_default();
        Ok(Some(format!("{name} answered in {:.1?}", started.elapsed())))
    }

    async fn check_backup(&self) -> Result<Option<String>> {
        let Some(backup) = &self.backup else { return Ok(None) };
        backup.sync(None).await.map(|()| Some(format!("{} has every commit", backup.remote.url)))
    }
}
