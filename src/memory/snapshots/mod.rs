//! Storing snapshots, and reading any commit as one. Git holds them, and Redis a copy if there is one.

mod automatic;
mod comparing;

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use self::automatic::Taken;
use super::unless_unknown;
use crate::agents::reflection::{Reflector, snapshot_of};
use crate::base::error::{Error, Result};
use crate::base::ids::{MemoryPath, SnapshotId, UserId};
use crate::base::threads::blocking;
use crate::document::layout::SNAPSHOT_FOLDER;
use crate::document::snapshot::{Entry, Snapshot};
use crate::model::Vector;
use crate::services::redis::Redis;
use crate::state::{Catalog, View};
use crate::store::{Operation, Revision};

const CURRENT: &str = "current";

/// A snapshot to compare.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum SnapshotRef {
    /// A stored snapshot, a commit of the user's history, or `current`.
    Named(SnapshotId),
    /// The snapshot itself.
    Whole(Snapshot),
}

pub struct Snapshots {
    pub catalog: Arc<Catalog>,
    pub reflector: Arc<Reflector>,
    pub redis: Option<Redis>,
}

impl Snapshots {
    /// Gives the commit if there was a change, and what could not be copied to Redis.
    pub async fn put(
        &self,
        user: &UserId,
        id: &SnapshotId,
        snapshot: Snapshot,
    ) -> Result<(Option<String>, Vec<String>)> {
        check_free(id)?;
        let snapshot = snapshot.named(id.as_str());
        let name = id.clone();
        let render =
            move || Ok((Arc::new(serde_json::to_string(&snapshot).map_err(Error::storage)?), snapshot));
        let (json, snapshot) = blocking(render).await?;
        let stored = json.clone();
        let written = self.catalog.write_naming_commit(user, move |draft| {
            draft.describe(Operation::Snapshot, format!("Snapshot {name}"));
            draft.ensure_profile();
            draft.put_file(path(&name), Some(format!("{stored}\n").into()));
            Ok(())
        });
        let commit = written.await?.commit;
        let Some(redis) = &self.redis else { return Ok((commit, Vec::new())) };
        let mut warnings = Vec::new();
        let copied = async {
            redis.put_snapshot(user, id.as_str(), &json).await?;
            if redis.searches_vectors() {
                redis
                    .put_vectors(user, id.as_str(), &self.embedded(user, &snapshot, &mut warnings).await)
                    .await?;
            }
            Ok::<_, Error>(())
        };
        if let Err(error) = copied.await {
            tracing::warn!(%user, %error, "a snapshot could not be copied to Redis");
            warnings.push(format!("it is stored, but was not copied: {error}"));
        }
        Ok((commit, warnings))
    }

    pub async fn get(&self, user: &UserId, id: &SnapshotId) -> Result<Snapshot> {
        if id.as_str() == CURRENT {
            return self.catalog.read(user, None, |view| Ok(snapshot_of(view))).await;
        }
        let catalog = self.catalog.clone();
        let file = path(id);
        let stored = self
            .catalog
            .read(user, None, move |view| view.read(&catalog.store.branch(&view.user)?, &file))
            .await;
        let stored = unless_unknown(stored)?;
        let is_user = stored.is_some();
        let json = match stored.flatten() {
            Some(json) => json.into_bytes(),
            None => {
                let at = Some(id.to_string())
                    .filter(|at| Revision::parse(at).is_some_and(|it| it.is_unmistakable()));
                if at.is_some()
                    && let Ok(snapshot) = self.catalog.read(user, at, |view| Ok(snapshot_of(view))).await
                {
                    return Ok(snapshot);
                }
                let copy = match &self.redis {
                    Some(redis) => redis.snapshot(user, id.as_str()).await?,
                    None => None,
                };
                copy.ok_or_else(|| {
                    if is_user { Error::not_found("Snapshot", id) } else { Error::UnknownUser(user.clone()) }
                })?
            }
        };
        let id = id.clone();
        blocking(move || {
            let json = crate::base::text::encoding::read(&json)
                .map_err(|why| Error::invalid("snapshot", format!("{id} {why}")))?;
            let json = serde_json::from_str(&json);
            Ok(Snapshot::new(
                json.map_err(|cause| Error::invalid("snapshot", format!("{id} is not JSON: {cause}")))?,
            )?
            .named(id.as_str()))
        })
        .await
    }

    pub async fn resolve(&self, user: &UserId, snapshot: SnapshotRef) -> Result<Snapshot> {
        match snapshot {
            SnapshotRef::Named(id) => self.get(user, &id).await,
            SnapshotRef::Whole(snapshot) => Ok(snapshot),
        }
    }

    /// The ids in order, and a warning if Redis could not be asked.
    pub async fn list(&self, user: &UserId) -> Result<(Vec<String>, Vec<String>)> {
        let catalog = self.catalog.clone();
        let stored = self.catalog.read(user, None, move |view| stored_ids(&catalog, view)).await;
        let mut ids = BTreeSet::new();
        let mut warnings = Vec::new();
        if let Some(redis) = &self.redis {
            match redis.snapshot_ids(user).await {
                Ok(copies) => ids.extend(copies),
                Err(error) => warnings.push(format!("snapshots that only Redis has are missing: {error}")),
            }
        }
        ids.extend(if ids.is_empty() { stored? } else { unless_unknown(stored)?.unwrap_or_default() });
        Ok((ids.into_iter().collect(), warnings))
    }

    /// Redis goes first, since a copy that stayed there would come back.
    pub async fn delete(&self, user: &UserId, id: &SnapshotId) -> Result<()> {
        let was_copied = match &self.redis {
            Some(redis) => redis.delete_snapshot(user, id.as_str()).await?,
            None => false,
        };
        let catalog = self.catalog.clone();
        let id = id.clone();
        let deleted = self.catalog.write(user, move |draft| {
            match draft.read(&catalog.store.branch(&draft.user)?, &path(&id))? {
                Some(_) => {
                    draft.describe(Operation::Snapshot, format!("Delete snapshot {id}"));
                    draft.put_file(path(&id), None);
                    Ok(())
                }
                None if was_copied => Ok(()),
                None => Err(Error::not_found("Snapshot", &id)),
            }
        });
        deleted.await.map(drop)
    }

    /// The entries that have an embedding, or can be given one.
    pub async fn embedded<'a>(
        &self,
        user: &UserId,
        snapshot: &'a Snapshot,
        warnings: &mut Vec<String>,
    ) -> Vec<(&'a Entry, Vector)> {
        let (vectors, trouble) = self.reflector.embeddings(user, snapshot).await;
        warnings.extend(trouble);
        snapshot.entries.iter().zip(vectors).filter_map(|(entry, vector)| Some((entry, vector?))).collect()
    }
}

pub fn check_free(id: &SnapshotId) -> Result<()> {
    if id.as_str() == CURRENT {
        Err(Error::invalid("snapshot_id", "must not be current, which names the live memory"))
    } else {
        Ok(())
    }
}

fn path(id: &SnapshotId) -> MemoryPath {
    MemoryPath::known(format!("{SNAPSHOT_FOLDER}/{}.json", id.storage_name()))
}

fn stored_ids(catalog: &Catalog, view: &View) -> Result<Vec<String>> {
    let Some(tip) = &view.git_state else { return Ok(Vec::new()) };
    let files = catalog.store.branch(&view.user)?.files_in(tip, SNAPSHOT_FOLDER)?;
    Ok(files.iter().map(|path| crate::base::ids::decoded(path.stem())).collect())
}
