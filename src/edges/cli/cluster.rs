//! The commands that only a cluster has.

use futures_util::FutureExt;

use super::serving::stop_signal;
use super::{Output, no_cluster};
use crate::base::threads::blocking;
use crate::{Config, Memory, Result};

pub async fn work(mut config: Config) -> Result<()> {
    config.cluster.as_mut().ok_or_else(no_cluster)?.runs_jobs = true;
    let stop = stop_signal().boxed().shared();
    let memory = tokio::select! {
        biased;
        () = stop.clone() => return Ok(()),
        memory = Memory::open(&config) => memory?,
    };
    tracing::info!("taking jobs, with a cache in {}", memory.repository().display());
    memory.index_everyone();
    stop.await;
    memory.close().await;
    Ok(())
}

pub async fn join(config: Config) -> Result<Output> {
    let remote = config.cluster.as_ref().ok_or_else(no_cluster)?.remote.clone();
    let joined = blocking(move || crate::memory::join(&config, &remote)).await?;
    let (users, tokens, jobs) = (joined.users, joined.tokens, joined.jobs);
    let text = format!(
        "Copied {users} user(s), {tokens} token(s) and {jobs} unfinished job(s). Start each node on an empty \
             folder, and then delete this one: the cluster's erasures do not reach it."
    );
    Ok(Output::new(serde_json::json!(joined), text))
}

pub fn taking_no_jobs(mut config: Config) -> Config {
    if let Some(cluster) = &mut config.cluster {
        cluster.runs_jobs = false;
    }
    config
}
