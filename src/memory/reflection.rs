//! Snapshots, drift, repair and reflection.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::Memory;
use super::jobs::{Job, Submitter};
use super::snapshots::{SnapshotRef, check_free};
use crate::agents::reflection::{DriftReport, Reflected, Reflection};
use crate::base::error::Result;
use crate::base::ids::{SnapshotId, UserId};
use crate::base::masking::Masker;
use crate::document::snapshot::Snapshot;
use crate::services::jobs::{Intake, Payload, Ticket};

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
        pair: SnapshotPair,
        repaired_id: SnapshotId,
    ) -> Result<Ticket<Repaired>> {
        self.submitter(user, None).repair(pair, repaired_id).await
    }

    /// Queues a job that checks the user's facts, and repairs them in one commit.
    pub async fn reflect(&self, user: &UserId, reflection: Reflection) -> Result<Ticket<Reflected>> {
        self.submitter(user, None).reflect(reflection).await
    }
}

impl Submitter<'_> {
    pub async fn repair(self, mut pair: SnapshotPair, repaired_id: SnapshotId) -> Result<Ticket<Repaired>> {
        check_free(&repaired_id)?;
        for side in [&mut pair.old, &mut pair.new] {
            if let SnapshotRef::Named(id) = side {
                // The job may run twice, and must not then read its own result.
                let snapshot = self.memory.snapshots.get(self.user, id).await?;
                if *id == repaired_id {
                    *side = SnapshotRef::Whole(snapshot);
                }
            }
        }
        let mut masker = self.memory.masker();
        pair.mask(&mut masker);
        let intake = Intake { commit: None, secrets_masked: masker.count() };
        self.submit(Payload::from(Job::Repair { pair: Box::new(pair), repaired_id }).after(intake)).await
    }

    pub async fn reflect(self, reflection: Reflection) -> Result<Ticket<Reflected>> {
        reflection.check()?;
        self.memory.catalog.view(self.user).await?;
        self.submit(Job::Reflect { reflection }).await
    }
}
