//! The commands that only a cluster has.

use futures_util::FutureExt;

use super::Output;
use super::serving::stop_signal;
use crate::{Config, Error, Memory, Result};

pub async fn work(mut config: Config) -> Result<()> {
    config.cluster.as_mut().ok_or_else(no_cluster)?.runs_jobs = true;
    let stop = stop_signal().boxed().shared();
    let memory = tokio::select! {
        biased;
        () = stop.clone() => return Ok(()),
        memory = Memory::open(&config) => memory?,
    };
    tracing::info!("taking jobs, with a cache in {}", memory.repository().display());
    stop.await;
    memory.close().await;
    Ok(())
}

#[cfg(feature = "cluster")]
pub async fn join(config: Config) -> Result<Output> {
    let remote = config.cluster.as_ref().ok_or_else(no_cluster)?.remote.clone();
    let [users, tokens, jobs] =
        crate::base::threads::blocking(move || crate::services::jobs::cluster::join(&config, &remote))
            .await?;
    Ok(Output::new(serde_json::json!({"users": users, "tokens": tokens, "jobs": jobs}), |_| {
        format!(
            "Copied {users} user(s), {tokens} token(s) and {jobs} unfinished job(s). Start each node on an empty \
             folder, and then delete this one: the cluster's erasures do not reach it."
        )
    }))
}

#[cfg(not(feature = "cluster"))]
pub async fn join(_: Config) -> Result<Output> {
    Err(no_cluster())
}

fn no_cluster() -> Error {
    Error::setting("EXECUTOR", "must be temporal for this command")
}
