//! Snapshots, drift, repair and reflection.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::Memory;
use super::snapshots::{SnapshotRef, Snapshots, check_free};
use crate::agents::reflection::{DriftReport, Reflected, Reflection, Sides};
use crate::base::error::Result;
use crate::base::ids::{SnapshotId, UserId};
use crate::base::masking::Masker;
use crate::document::snapshot::Snapshot;
use crate::services::jobs::{Intake, Job, Ticket};

/// Two snapshots, and the time against which their entries age.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SnapshotPair {
    /// The earlier.
    pub old: SnapshotRef,
    /// The later.
    pub new: SnapshotRef,
    /// The default is the present.
    pub now: Option<DateTime<Utc>>,
}

impl SnapshotPair {
    /// To be judged as of now.
    pub fn new(old: SnapshotRef, new: SnapshotRef) -> Self {
        Self { old, new, now: None }
    }

    fn mask(&mut self, masker: &mut Masker) {
        for side in [&mut self.old, &mut self.new] {
            if let SnapshotRef::Whole(snapshot) = side {
                snapshot.mask(masker);
            }
        }
    }
}

/// The result of storing a snapshot.
#[derive(Clone, Debug, Serialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct StoredSnapshot {
    /// Its id.
    pub snapshot_id: SnapshotId,
    /// The commit that it made. There is none if nothing was changed.
    pub commit: Option<String>,
    /// How many credentials in the request were masked.
    pub secrets_masked: usize,
    /// What could not be reached, and was done without.
    pub warnings: Vec<String>,
}

/// The result of a repair.
#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct Repaired {
    /// The repaired snapshot, which is also stored.
    pub snapshot: Snapshot,
    /// How many credentials in the request were masked.
    #[serde(default)]
    pub secrets_masked: usize,
    /// What could not be reached, and was done without.
    pub warnings: Vec<String>,
}

impl Memory {
    /// Stores a snapshot in the place of any with that id, and creates the user if need be.
    pub async fn put_snapshot(
        &self,
        user: &UserId,
        id: &SnapshotId,
        mut snapshot: Snapshot,
    ) -> Result<StoredSnapshot> {
        let mut masker = self.masker();
        snapshot.mask(&mut masker);
        let (commit, warnings) = self.snapshots.put(user, id, snapshot).await?;
        Ok(StoredSnapshot { snapshot_id: id.clone(), commit, secrets_masked: masker.count(), warnings })
    }

    /// A stored snapshot; or the facts of a commit, or of `current`, as one.
    pub async fn snapshot(&self, user: &UserId, id: &SnapshotId) -> Result<Snapshot> {
        self.snapshots.get(user, id).await
    }

    /// Deletes a stored snapshot. History keeps it.
    pub async fn delete_snapshot(&self, user: &UserId, id: &SnapshotId) -> Result<()> {
        self.snapshots.delete(user, id).await
    }

    /// How two snapshots differ, and which entries have drifted. It changes nothing.
    pub async fn drift(&self, user: &UserId, mut pair: SnapshotPair) -> Result<DriftReport> {
        pair.mask(&mut self.masker());
        let (sides, searcher) = self.snapshots.sides(user, pair).await?;
        Ok(DriftReport { vector_search: searcher, ..self.snapshots.reflector.drift(user, sides).await? })
    }

    /// Queues a job that stores a repaired copy of the later snapshot as `repaired_id`.
    pub async fn repair(
        &self,
        user: &UserId,
        mut pair: SnapshotPair,
        repaired_id: SnapshotId,
    ) -> Result<Ticket<Repaired>> {
        check_free(&repaired_id)?;
        for side in [&mut pair.old, &mut pair.new] {
            if let SnapshotRef::Named(id) = side {
                // The job may run twice, and must not then read its own result.
                let snapshot = self.snapshots.get(user, id).await?;
                if *id == repaired_id {
                    *side = SnapshotRef::Whole(snapshot);
                }
            }
        }
        let mut masker = self.masker();
        pair.mask(&mut masker);
        let intake = Intake { commit: None, secrets_masked: masker.count() };
        self.submit(user, Job::Repair { pair: Box::new(pair), repaired_id }.after(intake)).await
    }

    /// Queues a job that checks the user's facts, and repairs them in one commit.
    pub async fn reflect(&self, user: &UserId, reflection: Reflection) -> Result<Ticket<Reflected>> {
        self.catalog.view(user).await?;
        self.submit(user, Job::Reflect { reflection }).await
    }
}

impl Snapshots {
    pub async fn repair(&self, user: &UserId, pair: SnapshotPair, id: &SnapshotId) -> Result<Repaired> {
        let (snapshot, mut warnings) =
            self.reflector.repair(user, self.sides(user, pair).await?.0, id.as_str()).await?;
        warnings.extend(self.put(user, id, snapshot.clone()).await?.1);
        Ok(Repaired { snapshot, secrets_masked: 0, warnings })
    }

    /// Also gives what found the nearest neighbours, if that was Redis.
    async fn sides(&self, user: &UserId, pair: SnapshotPair) -> Result<(Sides, Option<&'static str>)> {
        let stored = if let SnapshotRef::Named(id) = &pair.old { Some(id.clone()) } else { None };
        let (old, new) = (self.resolve(user, pair.old).await?, self.resolve(user, pair.new).await?);
        let (mut warnings, mut found) = (Vec::new(), None);
        if let Some((mirror, id)) =
            self.mirror.as_ref().filter(|mirror| mirror.searches_vectors()).zip(stored)
        {
            let entries = self.embedded(user, &new, &mut warnings).await;
            let nearest = mirror.nearest(user, id.as_str(), &entries).await;
            found = nearest
                .inspect_err(|error| warnings.push(format!("vectors were searched in this process: {error}")))
                .ok()
                .flatten();
        }
        let (searcher, nearest) = found.unzip();
        Ok((Sides { old, new, now: pair.now.unwrap_or(self.catalog.now()), nearest, warnings }, searcher))
    }
}
