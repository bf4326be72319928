//! Copying a single node's users, tombstones, tokens and unfinished jobs into a cluster.

use std::fs;
use std::sync::Arc;

use serde::Serialize;

use super::jobs::Job;
use crate::base::error::{Error, Result};
use crate::base::ids::UserId;
use crate::config::Config;
use crate::services::accounts;
use crate::services::jobs::Payload;
use crate::services::jobs::cluster::copy_jobs;
use crate::state::Catalog;
use crate::store::{Pushed, Remote};

/// In a folder that was copied. Copying it again would bring back tokens and jobs that the cluster has ended.
const JOINED: &str = "diffmem-joined";
const USERS_PER_PUSH: usize = 200;

/// How many of each were copied.
#[derive(Serialize)]
pub struct Joined {
    pub users: usize,
    pub tokens: usize,
    pub jobs: usize,
}

/// If it fails, it can be run again. It blocks.
pub fn join(config: &Config, remote: &Remote) -> Result<Joined> {
    let source = Arc::new(Catalog::open(Config { cluster: None, ..config.clone() }.catalog())?);
    let folder = source.store.folder();
    if source.store.is_empty()? {
        return Err(Error::setting("DATA_DIR", format!("{} holds no user", folder.display())));
    }
    if folder.join(JOINED).exists() {
        return Err(Error::Conflict(format!("{} has been copied into a cluster already", folder.display())));
    }
    source.look_for_all_hand_edits()?;
    let scratch = folder.join("objects/tmp_join");
    let cache =
        Config { storage: scratch.join("storage"), worktrees: scratch.join("worktrees"), ..config.clone() };
    let copied =
        Catalog::open(cache.catalog()).and_then(|cluster| copy(&source, &Arc::new(cluster), config, remote));
    fs::remove_dir_all(scratch)?;
    let copied = copied?;
    fs::write(folder.join(JOINED), &remote.url)?;
    Ok(copied)
}

fn copy(source: &Arc<Catalog>, cluster: &Arc<Catalog>, config: &Config, remote: &Remote) -> Result<Joined> {
    let users = copy_users(source, cluster, remote)?;
    // Whoever the node once deleted is not the cluster's user of the same id.
    let mut tombstones = source.store.tombstones()?;
    cluster.follow_all()?;
    let own = source.store.heads()?;
    for user in cluster.store.heads()?.keys().filter(|user| !own.contains_key(user)) {
        tombstones.remove(&crate::base::ids::digest(user.as_str()));
    }
    cluster.store.put_tombstones(&tombstones)?;
    let tokens =
        accounts::open(source, config.spending)?.0.copy_to(&accounts::open(cluster, config.spending)?.0)?;
    let is_done = |user: &UserId, job: &Payload| match job.work()? {
        Job::Delete { earlier } => source.was_removed_since(user, earlier),
        _ => Ok(false),
    };
    Ok(Joined { users, tokens, jobs: copy_jobs(source, cluster, is_done)? })
}

/// None is copied if the cluster has or had another memory under one of the ids.
fn copy_users(source: &Catalog, cluster: &Catalog, remote: &Remote) -> Result<usize> {
    cluster.follow_all()?;
    let ours = source.store.heads()?;
    let theirs = cluster.store.heads()?;
    let deleted = cluster.store.tombstones()?;
    let mut clashes = Vec::<&UserId>::new();
    let mut branches = Vec::new();
    for (user, head) in &ours {
        let branch = source.store.branch(user)?;
        let deleted_at = deleted.get(&crate::base::ids::digest(user.as_str()));
        match theirs.get(user) {
            Some(same) if same == head => {}
            None if branch.epoch()? >= deleted_at.copied().unwrap_or(0) => {
                branches.push((user.branch(), *head))
            }
            _ => clashes.push(user),
        }
    }
    if let Some(first) = clashes.first() {
        return Err(Error::Conflict(format!(
            "Nothing was copied: the cluster has, or has deleted, another memory of {} user(s), such as {first}",
            clashes.len()
        )));
    }
    for batch in branches.chunks(USERS_PER_PUSH) {
        let refusal = match source.store.push(remote, batch)? {
            Pushed::Except(refused) => {
                refused.into_iter().next().map(|(branch, why)| format!("{branch}: {why}"))
            }
            Pushed::Behind => Some("a user was created in the cluster meanwhile".to_owned()),
        };
        refusal.map_or(Ok(()), |why| Err(Error::Cluster(why)))?;
    }
    Ok(ours.len())
}
