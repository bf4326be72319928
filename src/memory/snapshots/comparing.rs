//! Handing two snapshots to Reflection, with Redis's help in matching their entries if there is any.

use super::{SnapshotRef, Snapshots};
use crate::agents::reflection::Sides;
use crate::base::error::Result;
use crate::base::ids::{SnapshotId, UserId};
use crate::memory::{Repaired, SnapshotPair};

impl Snapshots {
    pub async fn repair(&self, user: &UserId, pair: SnapshotPair, id: &SnapshotId) -> Result<Repaired> {
        let (snapshot, mut warnings) =
            self.reflector.repair(user, self.sides(user, pair).await?.0, id.as_str()).await?;
        warnings.extend(self.put(user, id, snapshot.clone()).await?.1);
        Ok(Repaired { snapshot, secrets_masked: 0, warnings })
    }

    /// Also gives what found the nearest neighbours, if that was Redis.
    pub async fn sides(&self, user: &UserId, pair: SnapshotPair) -> Result<(Sides, Option<&'static str>)> {
        let stored = if let SnapshotRef::Named(id) = &pair.old { Some(id.clone()) } else { None };
        let (old, new) = (self.resolve(user, pair.old).await?, self.resolve(user, pair.new).await?);
        let mut warnings = Vec::new();
        let mut found = None;
        if let Some((redis, id)) = self.redis.as_ref().filter(|redis| redis.searches_vectors()).zip(stored) {
            let entries = self.embedded(user, &new, &mut warnings).await;
            let nearest = redis.nearest(user, id.as_str(), &entries).await;
            found = nearest
                .inspect_err(|error| warnings.push(format!("vectors were searched in this process: {error}")))
                .ok()
                .flatten();
        }
        let (searcher, nearest) = found.unzip();
        Ok((Sides { old, new, now: pair.now.unwrap_or(self.catalog.now()), nearest, warnings }, searcher))
    }
}
