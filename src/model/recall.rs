//! The embedder that recall uses: the one in this process, or the provider's.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde::Serialize;
use sha2::{Digest, Sha256};

use super::local::{Loaded, Local, ModelSource};
use super::{Embedder, Metered, Models};
use crate::base::error::{Error, Result};
use crate::base::ids::UserId;
use crate::base::threads::lock;
use crate::search::Embedding;

/// How often one who waits for the download looks whether it is done.
pub const DOWNLOAD_POLL: Duration = Duration::from_millis(100);

/// Sentences that have nothing to do with each other.
pub(super) const PROBES: [&str; 6] = [
    "My neighbour has repainted her garden fence.",
    "How do volcanoes form under the sea?",
    "The invoice was paid two weeks late.",
    "I can never remember the second verse of that song.",
    "Please add a unit test for the parser.",
    "We had lentil soup for lunch.",
];

#[derive(Clone, Debug)]
pub enum RecallEmbedderSettings {
    None,
    Local(ModelSource),
    Provider,
}

pub(super) enum Choice {
    None,
    Local(Arc<Local>),
    /// With what its last call showed.
    Provider(Arc<Mutex<Option<Result<Space, String>>>>),
}

/// What must be known of a model to store and to read its embeddings.
#[derive(Clone, Copy, Debug)]
pub struct Space {
    /// Embeddings compare only if this is the same.
    pub id: u64,
    pub dimensions: usize,
    pub is_english_only: bool,
    /// The cosine of unrelated texts, which is near 0 for some models and near 0.8 for others.
    floor: f32,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum NotReady {
    #[error("the embedder is turned off")]
    Off,
    #[error("the embedding model is being downloaded ({percent}%)")]
    Downloading { percent: u64 },
    #[error("the embedding model cannot be used: {0}")]
    Failed(String),
    #[error("the daily token limit is reached")]
    OverLimit,
}

#[derive(Serialize, serde::Deserialize, utoipa::ToSchema)]
pub struct EmbedderHealth {
    pub state: EmbedderState,
    pub model: Option<String>,
    /// How far the download has come, or why it failed.
    pub detail: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, serde::Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum EmbedderState {
    Off,
    /// Nothing has needed it yet.
    Idle,
    Downloading,
    Ready,
    Failed,
}

/// For one piece of one user's work.
pub struct RecallEmbedder {
    pub space: Space,
    runner: Runner,
}

enum Runner {
    Local(Arc<Loaded>),
    Provider(Metered<Embedder>, Arc<Mutex<Option<Result<Space, String>>>>),
}

#[derive(Clone, Copy)]
pub enum Urgency {
    Now,
    Background,
}

impl RecallEmbedderSettings {
    /// Waits until the local model is on disk and works, and gives its name.
    pub async fn download(&self) -> Result<String> {
        let Self::Local(source) = self else {
            return Err(Error::setting("RECALL_EMBEDDER", "must be local for this command"));
        };
        let local = Arc::new(Local::new(source.clone()));
        loop {
            match local.ready().await {
                Ok(_) => return Ok(source.name()),
                Err(NotReady::Downloading { .. }) => tokio::time::sleep(DOWNLOAD_POLL).await,
                Err(why) => return Err(Error::Model(why.to_string())),
            }
        }
    }
}

impl Choice {
    pub fn new(settings: RecallEmbedderSettings) -> Self {
        match settings {
            RecallEmbedderSettings::None => Self::None,
            RecallEmbedderSettings::Local(source) => Self::Local(Arc::new(Local::new(source))),
            RecallEmbedderSettings::Provider => Self::Provider(Arc::default()),
        }
    }
}

impl Space {
    /// `name` tells the model from any other, and `probes` are its vectors of [`PROBES`].
    pub(super) fn new(name: &str, probes: &[impl AsRef<[f32]>], is_english_only: bool) -> Self {
        let probes: Vec<Embedding> = probes.iter().map(|vector| Embedding::new(vector.as_ref())).collect();
        let pairs = probes.iter().enumerate().flat_map(|(at, a)| probes[..at].iter().map(|b| a.cosine(b)));
        let cosines: Vec<f32> = pairs.collect();
        Self {
            id: Sha256::digest(name).iter().fold(0, |id, byte| id << 8 | u64::from(*byte)),
            dimensions: probes.first().map_or(0, |probe| probe.bytes().len()),
            is_english_only,
            floor: (cosines.iter().sum::<f32>() / cosines.len() as f32).min(0.95),
        }
    }

    /// About 0 for unrelated texts and 1 for equal ones, whatever the model.
    pub fn similarity(&self, a: &Embedding, b: &Embedding) -> f32 {
        (a.cosine(b) - self.floor) / (1.0 - self.floor)
    }
}

impl Models {
    /// It loads a local model that is on disk, and starts the download of one that is not. With no user, it is the server's own.
    pub async fn recall_embedder(&self, user: Option<&UserId>) -> Result<RecallEmbedder, NotReady> {
        let known = match &self.recall {
            Choice::None => return Err(NotReady::Off),
            Choice::Local(local) => {
                let loaded = local.ready().await?;
                return Ok(RecallEmbedder { space: loaded.space, runner: Runner::Local(loaded) });
            }
            Choice::Provider(known) => known,
        };
        let provider = match user {
            Some(user) => self.embedder(user).map_err(|_| NotReady::OverLimit)?,
            None => self.for_server(&self.embedder).ok_or(NotReady::Off)?,
        };
        let last = lock(known).clone();
        let space = match last {
            Some(Ok(space)) => Ok(space),
            _ => provider.probe().await.map_err(|error| error.to_string()),
        };
        *lock(known) = Some(space.clone());
        Ok(RecallEmbedder {
            space: space.map_err(NotReady::Failed)?,
            runner: Runner::Provider(provider, known.clone()),
        })
    }

    /// Whether recall's texts are sent to a provider.
    pub fn embeds_remotely(&self) -> bool {
        matches!(self.recall, Choice::Provider(_))
    }

    /// What the last use showed. It starts nothing.
    pub fn recall_space(&self) -> Option<Result<Space, NotReady>> {
        match &self.recall {
            Choice::None => Some(Err(NotReady::Off)),
            Choice::Local(local) => Some(local.current()?.map(|loaded| loaded.space)),
            Choice::Provider(known) => Some(lock(known).clone()?.map_err(NotReady::Failed)),
        }
    }

    pub fn embedder_health(&self) -> EmbedderHealth {
        let model = match &self.recall {
            Choice::None => None,
            Choice::Local(local) => Some(local.source.name()),
            Choice::Provider(_) => self.embedder.as_ref().map(|embedder| embedder.name().to_owned()),
        };
        let (state, detail) = match self.recall_space() {
            None => (EmbedderState::Idle, None),
            Some(Ok(_)) => (EmbedderState::Ready, None),
            Some(Err(NotReady::Off)) => (EmbedderState::Off, None),
            Some(Err(why @ NotReady::Downloading { .. })) => {
                (EmbedderState::Downloading, Some(why.to_string()))
            }
            Some(Err(why)) if !self.embeds_remotely() => (EmbedderState::Failed, Some(why.to_string())),
            // A provider's words may name its address, and `/health` needs no key.
            Some(Err(_)) => {
                (EmbedderState::Failed, Some("the embedding provider failed; run doctor".to_owned()))
            }
        };
        EmbedderHealth { state, model, detail }
    }
}

impl Metered<Embedder> {
    async fn probe(&self) -> Result<Space> {
        let probes = self.client.fetch(&PROBES.map(str::to_owned), &self.meter).await?;
        Ok(Space::new(&self.client.address(), &probes, false))
    }
}

impl RecallEmbedder {
    /// One for each text, in order.
    pub async fn embed(&self, texts: Vec<String>, urgency: Urgency) -> Result<Vec<Embedding>> {
        let embeddings: Vec<Embedding> = match (&self.runner, urgency) {
            (Runner::Local(loaded), Urgency::Now) => compact(&loaded.encode_now(texts).await?),
            (Runner::Local(loaded), Urgency::Background) => compact(&loaded.encode_behind(texts).await?),
            (Runner::Provider(provider, known), _) => {
                let fetched = provider.client.fetch(&texts, &provider.meter).await;
                compact(&fetched.inspect_err(|error| *lock(known) = Some(Err(error.to_string())))?)
            }
        };
        if embeddings.iter().any(|embedding| embedding.bytes().len() != self.space.dimensions) {
            return Err(Error::Model("the embedding model gives vectors of differing lengths".into()));
        }
        Ok(embeddings)
    }
}

fn compact(vectors: &[impl AsRef<[f32]>]) -> Vec<Embedding> {
    vectors.iter().map(|vector| Embedding::new(vector.as_ref())).collect()
}
