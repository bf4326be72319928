//! Building every part from the settings, and starting the work that runs by itself.

use std::sync::Arc;

use tokio::sync::Semaphore;

use super::census::Census;
use super::healer::Healer;
use super::snapshots::Snapshots;
use super::timers::{Chore, Timer};
use super::{Memory, upkeep};
use crate::agents::consolidator::Consolidator;
use crate::agents::meaning::Indexer;
use crate::agents::reflection::{Grounding, Reflector};
use crate::agents::turns::Threads;
use crate::agents::writer::Writer;
use crate::agents::writer::retries::Retries;
use crate::base::error::Result;
use crate::base::locks::UserLocks;
use crate::base::threads::blocking;
use crate::config::Config;
use crate::model::Models;
use crate::services::accounts::{self, Tokens};
use crate::services::backup::Backup;
use crate::services::jobs::{Courier, Inline, Jobs};
use crate::services::redis::Redis;
use crate::state::Catalog;

/// Sessions in hand for each model call in flight. Some are between calls, or waiting to retry one.
const SESSIONS_PER_CALL: usize = 4;

/// All that a job may use.
pub struct Services {
    pub catalog: Arc<Catalog>,
    pub models: Arc<Models>,
    pub tokens: Arc<Tokens>,
    pub backup: Option<Arc<Backup>>,
    pub writer: Arc<Writer>,
    pub consolidator: Arc<Consolidator>,
    pub reflector: Arc<Reflector>,
    pub snapshots: Arc<Snapshots>,
    pub threads: Arc<Threads>,
    /// Held for as long as that user is forgetting something.
    pub erasures: UserLocks,
}

pub async fn open(config: &Config) -> Result<Memory> {
    let settings = config.clone();
    let mut services = blocking(move || build(settings)).await?;
    // Before any job runs, since an empty folder is first restored from the backup.
    if let Some(settings) = config.backup.clone() {
        services.backup = Some(Backup::start(services.catalog.clone(), settings).await?);
    }
    let config = config.clone();
    blocking(move || start(Arc::new(services), &config)).await
}

/// Opens the data folder. It blocks.
fn build(config: Config) -> Result<Services> {
    let catalog = Arc::new(Catalog::open(config.catalog())?);
    let (tokens, spending) = accounts::open(&catalog, config.spending)?;
    let session_permits = Semaphore::new(SESSIONS_PER_CALL * model_calls(&config));
    let models = Arc::new(Models::new(config.models, spending)?);
    #[cfg(feature = "cluster")]
    follow_erasures(&catalog, models.clone());
    let reflector = Arc::new(Reflector {
        catalog: catalog.clone(),
        models: models.clone(),
        grounding: Grounding::new(config.search_sources),
    });
    let retries = Retries {
        is_on: config.distils_pending,
        model: models.fingerprint(),
        thread_idle: config.threads.idle,
        thread_max_turns: config.threads.max_turns,
    };
    Ok(Services {
        writer: Arc::new(Writer {
            catalog: catalog.clone(),
            models: models.clone(),
            language: config.language,
            retries,
            session_permits,
        }),
        consolidator: Arc::new(Consolidator { catalog: catalog.clone(), models: models.clone() }),
        snapshots: Arc::new(Snapshots {
            catalog: catalog.clone(),
            reflector: reflector.clone(),
            redis: config.redis.map(Redis::new),
        }),
        threads: Arc::new(Threads::new(catalog.clone(), models.clone(), config.threads)),
        backup: None,
        erasures: UserLocks::default(),
        catalog,
        models,
        tokens,
        reflector,
    })
}

/// Starts the executor and the timers, which all end when the memory is dropped. It blocks.
fn start(services: Arc<Services>, config: &Config) -> Result<Memory> {
    let indexer = tokio::spawn(Indexer::new(&services.catalog, &services.models).run()).abort_handle();
    // A command that ends at once has no use for volumes, and making them keeps every index in memory.
    let shelver = (!config.is_passing).then(|| {
        let unshelved = services.catalog.unshelved.subscribe();
        tokio::spawn(upkeep::keep_shelved(Arc::downgrade(&services.catalog), unshelved)).abort_handle()
    });
    let jobs = executor(services.clone(), config)?;
    let census = Arc::new(Census::new(services.writer.retries.clone()));
    let healer =
        Healer::new(&services.catalog, &services.models, &jobs, census.clone(), config.distils_pending);
    let healer = (!config.is_passing).then(|| tokio::spawn(healer.run()).abort_handle());
    tokio::spawn(upkeep::do_chores(Arc::downgrade(&jobs), Arc::downgrade(&services.models.spending)));
    tokio::spawn(upkeep::keep_packed(Arc::downgrade(&services.catalog), config.repack_after));
    for (chore, interval) in
        [(Chore::Consolidate, config.consolidate_every), (Chore::Reflect, config.reflect_every)]
    {
        let (catalog, models) = (Arc::downgrade(&services.catalog), Arc::downgrade(&services.models));
        if let Some(interval) = interval {
            tokio::spawn(Timer { chore, interval, jobs: Arc::downgrade(&jobs), catalog, models }.run());
        }
    }
    Ok(Memory {
        catalog: services.catalog.clone(),
        models: services.models.clone(),
        jobs,
        backup: services.backup.clone(),
        tokens: services.tokens.clone(),
        snapshots: services.snapshots.clone(),
        threads: services.threads.clone(),
        writer: services.writer.clone(),
        census,
        background: [indexer].into_iter().chain(healer).chain(shelver).collect(),
        masks_secrets: config.masks_secrets,
    })
}

fn executor(services: Arc<Services>, config: &Config) -> Result<Arc<Jobs>> {
    let catalog = services.catalog.clone();
    let courier = Courier::new(config.callback_signer.clone());
    #[cfg(feature = "cluster")]
    if let Some(settings) = &config.cluster {
        use crate::services::jobs::cluster::Cluster;
        return Ok(Cluster::start(catalog, settings, config.queue, model_calls(config), services, courier)?);
    }
    Ok(Inline::open(catalog.store.folder(), config.queue, services, courier, config.clock.clone())?)
}

/// How many may be in flight at once.
fn model_calls(config: &Config) -> usize {
    config.models.main.as_ref().map_or(1, |model| model.concurrency)
}

/// Clears this node's own files and caches of what another node has erased.
#[cfg(feature = "cluster")]
fn follow_erasures(catalog: &Arc<Catalog>, models: Arc<Models>) {
    let weak = Arc::downgrade(catalog);
    catalog.store.on_erasure_elsewhere(Box::new(move |user, is_deleted| {
        if is_deleted {
            models.spending.anonymise(user)?;
        }
        models.clear_caches();
        let catalog = weak.upgrade().ok_or(crate::base::error::Error::Parked)?;
        catalog.remove_indexes(user)?;
        catalog.drop_view(user);
        crate::state::VerdictCache::remove_all(&catalog, user)
    }));
}
