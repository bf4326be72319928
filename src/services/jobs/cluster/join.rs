//! Copying a single node's users, tombstones, tokens and unfinished jobs into a cluster.

use std::fs;
use std::sync::Arc;

use chrono::{DateTime, Utc};

use super::papers::{self, Paper, shelf_of};
use crate::base::error::{Error, Result};
use crate::base::ids::UserId;
use crate::config::Config;
use crate::services::accounts;
use crate::services::jobs::Job;
use crate::services::jobs::records::Records;
use crate::state::Catalog;
use crate::store::{Pushed, Remote};

/// In a folder that was copied. Copying it again would bring back tokens and jobs that the cluster has ended.
const JOINED: &str = "diffmem-joined";
const USERS_PER_PUSH: usize = 200;

/// Gives the number of users, tokens and jobs. If it fails, it can be run again. It blocks.
pub fn join(config: &Config, remote: &Remote) -> Result<[usize; 3]> {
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

fn copy(
    source: &Arc<Catalog>,
    cluster: &Arc<Catalog>,
    config: &Config,
    remote: &Remote,
) -> Result<[usize; 3]> {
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
    let (records, now) = (Records::open(source.store.folder())?, source.now());
    let (unfinished, deferred) =
        (records.unfinished()?, records.deferred(DateTime::<Utc>::from_timestamp_nanos(i64::MAX))?);
    for (id, user, job) in &unfinished {
        if matches!(job, Job::Delete { earlier } if source.was_removed_since(user, *earlier)?) {
            continue;
        }
        let callback = records.get(user, id)?.callback.and_then(|delivery| delivery.url);
        let paper = Paper::new(job.clone(), callback, now);
        papers::change(&cluster.store, &shelf_of(user), now, |papers| papers.add(user, id, &paper))?;
    }
    for (user, job) in &deferred {
        papers::change(&cluster.store, &shelf_of(user), now, |papers| {
            papers.defer(user, job, now);
            Ok(())
        })?;
    }
    Ok([users, tokens, unfinished.len() + deferred.len()])
}

/// None is copied if the cluster has or had another memory under one of the ids.
fn copy_users(source: &Catalog, cluster: &Catalog, remote: &Remote) -> Result<usize> {
    cluster.follow_all()?;
    let (ours, theirs, deleted) =
        (source.store.heads()?, cluster.store.heads()?, cluster.store.tombstones()?);
    let (mut clashes, mut branches) = (Vec::<&UserId>::new(), Vec::new());
    for (user, head) in &ours {
        let (branch, deleted_at) =
            (source.store.branch(user)?, deleted.get(&crate::base::ids::digest(user.as_str())));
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
