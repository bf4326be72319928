//! Every model, and what it costs. Only this module knows async-openai.
//!
//! [`Models`] owns the clients. The only way to call one is through a [`Metered`] handle, which checks the daily
//! limits when it is made and records the usage when it is dropped.

mod azure;
mod client;
mod dialect;
mod embeddings;
mod failure;
pub mod lenient;
mod local;
mod meter;
mod recall;
mod relay;
mod request;
mod responses;
pub mod schema;
mod spending;
mod streamed;
mod throttle;
mod transport;
mod truncation;

use std::collections::HashMap;
use std::sync::Arc;

pub use self::azure::{Azure, Identity};
pub use self::client::{Model, ModelSettings, Outage};
pub use self::embeddings::{Embedder, Vector};
pub use self::failure::{Blame, Fault};
pub use self::local::{DEFAULT_MODEL as DEFAULT_EMBEDDER, HubModel, ModelSource};
use self::meter::Meter;
pub use self::meter::Usage;
use self::recall::Choice;
pub use self::recall::{
    DOWNLOAD_POLL, EmbedderHealth, EmbedderState, NotReady, RecallEmbedder, RecallEmbedderSettings, Space,
    Urgency,
};
pub use self::relay::Relayed;
pub use self::request::{Format, Reply, Request, ToolCall};
pub use self::spending::{Limits, Spending, UsageFilter, UsageRecord};
pub use self::streamed::Streamed;
use crate::base::error::{Error, Result};
use crate::base::ids::UserId;

/// The models that are set.
#[derive(Clone, Debug)]
pub struct ModelsSettings {
    /// For all work that has no model of its own below.
    pub main: Option<ModelSettings>,
    pub retrieval: Option<ModelSettings>,
    pub embedding: Option<ModelSettings>,
    pub recall: RecallEmbedderSettings,
}

pub struct Models {
    main: Option<Arc<Model>>,
    /// It has slots of its own, so that a recall never queues behind the Writer's calls.
    retrieval: Option<Arc<Model>>,
    embedder: Option<Arc<Embedder>>,
    recall: Choice,
    pub spending: Arc<Spending>,
}

/// Why a model may not be asked.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Unavailable {
    #[error("no model is set")]
    NotSet,
    #[error("the daily token limit is reached")]
    OverLimit,
}

/// A model, for one piece of one user's work.
pub struct Metered<T = Model> {
    client: Arc<T>,
    meter: Meter,
}

impl Models {
    pub fn new(settings: ModelsSettings, spending: Arc<Spending>) -> Result<Self> {
        Ok(Self {
            main: settings.main.map(Model::new).transpose()?.map(Arc::new),
            retrieval: settings.retrieval.map(Model::new).transpose()?.map(Arc::new),
            embedder: settings.embedding.map(Embedder::new).transpose()?.map(Arc::new),
            recall: Choice::new(settings.recall),
            spending,
        })
    }

    pub fn main(&self, user: &UserId) -> Result<Metered, Unavailable> {
        self.metered(&self.main, user)
    }

    pub fn retrieval(&self, user: &UserId) -> Result<Metered, Unavailable> {
        self.metered(&self.retrieval, user)
    }

    pub fn embedder(&self, user: &UserId) -> Result<Metered<Embedder>, Unavailable> {
        self.metered(&self.embedder, user)
    }

    /// For the server's own check. It counts under no user, and no limit holds it back.
    pub fn main_for_server(&self) -> Option<Metered> {
        self.for_server(&self.main)
    }

    pub fn retrieval_for_server(&self) -> Option<Metered> {
        self.for_server(&self.retrieval)
    }

    pub fn embedder_for_server(&self) -> Option<Metered<Embedder>> {
        self.for_server(&self.embedder)
    }

    /// Of the main model.
    pub fn outage(&self) -> Option<Outage> {
        self.main.as_ref()?.outage()
    }

    /// How many calls the main model is sent at once, for now.
    pub fn concurrency(&self) -> Option<usize> {
        self.main.as_ref().map(|model| model.throttle.limit())
    }

    /// Tells the main model and its settings from others.
    pub fn fingerprint(&self) -> Option<String> {
        self.main.as_deref().map(Model::fingerprint)
    }

    /// The main model's, if one is set.
    pub fn name(&self) -> Option<&str> {
        self.main.as_deref().map(Model::name)
    }

    pub fn is_set(&self) -> bool {
        self.main.is_some()
    }

    pub fn has_embedder(&self) -> bool {
        self.embedder.is_some()
    }

    /// Drops the cached embeddings, which were made from users' text.
    pub fn clear_caches(&self) {
        if let Some(embedder) = &self.embedder {
            embedder.clear();
        }
    }

    fn for_server<T>(&self, client: &Option<Arc<T>>) -> Option<Metered<T>> {
        Some(Metered { client: client.clone()?, meter: Meter::new(self.spending.clone(), "") })
    }

    fn metered<T>(&self, client: &Option<Arc<T>>, user: &UserId) -> Result<Metered<T>, Unavailable> {
        let client = client.clone().ok_or(Unavailable::NotSet)?;
        if !self.spending.allows(user) {
            return Err(Unavailable::OverLimit);
        }
        Ok(Metered { client, meter: Meter::new(self.spending.clone(), user.as_str()) })
    }
}

impl<T> Metered<T> {
    /// Of the calls through this handle so far.
    pub fn usage(&self) -> Usage {
        self.meter.total()
    }

    /// Of the last call through this handle that failed.
    pub fn fault(&self) -> Option<Fault> {
        self.meter.fault()
    }
}

impl Metered {
    pub fn name(&self) -> &str {
        self.client.name()
    }

    /// The most for one attempt.
    pub fn longest_timeout(&self) -> std::time::Duration {
        self.client.settings.longest_timeout
    }

    pub fn context_tokens(&self) -> Option<u64> {
        self.client.settings.context_tokens
    }

    /// Whether the provider answers a small request, at the first try.
    pub async fn probe(&self) -> bool {
        self.client.probe(&self.meter).await
    }

    /// Asks until `read` accepts the answer's text, or fails with the last reason.
    pub async fn ask<T>(&self, request: &Request, read: impl Fn(&str) -> Result<T, String>) -> Result<T> {
        self.converse(request, |reply| read(&reply.text)).await
    }

    /// The same, for an answer that may call tools.
    pub async fn converse<T>(
        &self,
        request: &Request,
        read: impl Fn(&Reply) -> Result<T, String>,
    ) -> Result<T> {
        self.client.converse(request, &self.meter, read).await
    }
}

impl Metered<Embedder> {
    /// By text. A blank one has none.
    pub async fn embed(&self, texts: Vec<String>) -> Result<HashMap<String, Vector>> {
        self.client.embed(texts, &self.meter).await
    }
}

impl From<Unavailable> for Error {
    fn from(why: Unavailable) -> Self {
        Self::Model(why.to_string())
    }
}
