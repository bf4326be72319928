//! The embedder inside the process. It is loaded on first use, and downloaded in the background if need be.

mod download;
mod encoder;
mod files;

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::sync::Semaphore;

use self::encoder::Encoder;
pub use self::files::{DEFAULT_MODEL, HubModel, ModelSource};
use super::recall::{NotReady, PROBES, Space};
use crate::base::backoff::doubling;
use crate::base::error::{Error, Result};
use crate::base::threads::{blocking, lock, yielding};

const FIRST_RETRY: Duration = Duration::from_secs(15);
const LONGEST_RETRY: Duration = Duration::from_secs(3600);
const LOGGED_PERCENT: u64 = 25;

pub struct Local {
    pub source: ModelSource,
    state: Mutex<State>,
    /// Held while the files are read, so that callers who arrive together share one load.
    loading: tokio::sync::Mutex<()>,
}

#[derive(Clone)]
enum State {
    Unloaded,
    Downloading { percent: u64 },
    Ready(Arc<Loaded>),
    Failed { why: String, failures: u32, retry_at: Instant },
}

pub struct Loaded {
    encoder: Encoder,
    pub space: Space,
    /// One for each processor. Each caller has buffers of its own, so more would only take memory.
    permits: Semaphore,
}

impl Local {
    pub fn new(source: ModelSource) -> Self {
        Self { source, state: Mutex::new(State::Unloaded), loading: tokio::sync::Mutex::default() }
    }

    /// It waits for the disk, and never for the network.
    pub async fn ready(self: &Arc<Self>) -> Result<Arc<Loaded>, NotReady> {
        if self.failures_if_due().is_some() {
            // A task of its own, so that a caller who goes away does not waste the load.
            let _ = tokio::spawn(self.clone().load_or_download()).await;
        }
        self.current().unwrap_or_else(|| Err(NotReady::Failed("it could not be loaded".to_owned())))
    }

    /// `None` until it is first used.
    pub fn current(&self) -> Option<Result<Arc<Loaded>, NotReady>> {
        match lock(&self.state).clone() {
            State::Unloaded => None,
            State::Downloading { percent } => Some(Err(NotReady::Downloading { percent })),
            State::Ready(loaded) => Some(Ok(loaded)),
            State::Failed { why, .. } => Some(Err(NotReady::Failed(why))),
        }
    }

    /// How often it has failed, if it is time for a try.
    fn failures_if_due(&self) -> Option<u32> {
        match *lock(&self.state) {
            State::Unloaded => Some(0),
            State::Failed { failures, retry_at, .. } if retry_at <= Instant::now() => Some(failures),
            _ => None,
        }
    }

    async fn load_or_download(self: Arc<Self>) {
        let _loading = self.loading.lock().await;
        let Some(failures) = self.failures_if_due() else { return };
        match (self.load().await, &self.source) {
            (Err(_), ModelSource::Hub(hub)) if !hub.is_offline => {
                tracing::info!(
                    "downloading the embedding model {}; until then, recall is by words",
                    hub.name
                );
                *lock(&self.state) = State::Downloading { percent: 0 };
                tokio::spawn(self.clone().download(hub.clone(), failures));
            }
            (Err(why), ModelSource::Hub(_)) => {
                self.settle(Err(format!("{why}, and HF_HUB_OFFLINE is set")), failures)
            }
            (loaded, _) => self.settle(loaded, failures),
        }
    }

    async fn download(self: Arc<Self>, hub: HubModel, failures: u32) {
        let progress = |percent: u64| {
            let before = std::mem::replace(&mut *lock(&self.state), State::Downloading { percent });
            if matches!(before, State::Downloading { percent: before } if before / LOGGED_PERCENT < percent / LOGGED_PERCENT)
            {
                tracing::info!("{percent}% of the embedding model is downloaded");
            }
        };
        let loaded = match hub.download(progress).await {
            Ok(()) => self.load().await,
            // What is wrong with the copy on disk may be the easier thing to mend.
            Err(why) => self.load().await.map_err(|on_disk| format!("{why}; and {on_disk}")),
        };
        self.settle(loaded, failures);
    }

    async fn load(&self) -> Result<Loaded, String> {
        let source = self.source.clone();
        blocking(move || Ok(Loaded::read(&source))).await.map_err(|error| error.to_string())?
    }

    fn settle(&self, loaded: Result<Loaded, String>, earlier_failures: u32) {
        *lock(&self.state) = match loaded {
            Ok(loaded) => {
                tracing::info!("the embedding model {} is ready", self.source.name());
                State::Ready(Arc::new(loaded))
            }
            Err(why) => {
                tracing::warn!(why, "the embedding model cannot be used, so recall is by words");
                let failures = earlier_failures + 1;
                State::Failed {
                    why,
                    failures,
                    retry_at: Instant::now() + doubling(FIRST_RETRY, LONGEST_RETRY, failures),
                }
            }
        };
    }
}

impl Loaded {
    fn read(source: &ModelSource) -> Result<Self, String> {
        let files = source.read()?;
        let encoder = Encoder::load(files.model, &files.tokenizer)?;
        let probes = PROBES.iter().map(|probe| encoder.encode(probe)).collect::<Result<Vec<_>, _>>()?;
        let space = Space::new(&files.digest, &probes, encoder.is_english_only());
        let processors = std::thread::available_parallelism().map_or(1, usize::from);
        Ok(Self { encoder, space, permits: Semaphore::new(processors) })
    }

    /// For someone who is waiting.
    pub async fn encode_now(self: &Arc<Self>, texts: Vec<String>) -> Result<Vec<Vec<f32>>> {
        let _permit = self.permits.acquire().await;
        let this = self.clone();
        blocking(move || this.encode(&texts)).await
    }

    /// On a thread that gives way to reads.
    pub async fn encode_behind(self: &Arc<Self>, texts: Vec<String>) -> Result<Vec<Vec<f32>>> {
        let this = self.clone();
        yielding(move || this.encode(&texts)).await
    }

    fn encode(&self, texts: &[String]) -> Result<Vec<Vec<f32>>> {
        let failed = |why| Error::Model(format!("the embedding model failed: {why}"));
        texts.iter().map(|text| self.encoder.encode(text).map_err(failed)).collect()
    }
}
