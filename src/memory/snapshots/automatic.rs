//! Snapshots of the latest turns, taken every so many of them, and their repair.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{SnapshotRef, Snapshots};
use crate::agents::reflection::{Reflection, deleted_ids};
use crate::agents::turns::entries::{entries, turn_id, withdrawn_ids};
use crate::agents::turns::{ThreadSettings, sessions_of};
use crate::base::dates::stamp;
use crate::base::error::Result;
use crate::base::ids::{SnapshotId, UserId};
use crate::document::snapshot::{Entry, Snapshot};
use crate::document::turn::Role;
use crate::memory::SnapshotPair;
use crate::store::Operation;

const REPAIRED: &str = "_repaired";
#[derive(Serialize, Deserialize)]
pub struct Taken {
    pub snapshot_id: SnapshotId,
    pub warnings: Vec<String>,
}

impl Snapshots {
    /// `spoken` is how many messages the user had sent when it fell due.
    pub async fn take(
        &self,
        user: &UserId,
        id: SnapshotId,
        spoken: usize,
        settings: &ThreadSettings,
    ) -> Result<Taken> {
        let most = settings.snapshot_entries;
        let now = stamp(self.catalog.now());
        let read = self.catalog.read(user, None, move |view| {
            let mut entries = entries(view, spoken);
            entries.drain(..entries.len().saturating_sub(most));
            Snapshot::new(json!({"timestamp": now, "metadata": {"auto_snapshot": true}, "entries": entries}))
        });
        let snapshot = read.await?.named(id.as_str());
        let (_, mut warnings) = self.put(user, &id, snapshot.clone()).await?;
        if settings.repairs_snapshots {
            warnings.extend(self.repair_against_last(user, &id, snapshot).await?);
        }
        Ok(Taken { snapshot_id: id, warnings })
    }

    async fn repair_against_last(
        &self,
        user: &UserId,
        id: &SnapshotId,
        mut new: Snapshot,
    ) -> Result<Vec<String>> {
        let ids = self.list(user).await?.0;
        let Some(last) =
            ids.into_iter().rfind(|other| other.starts_with("auto_") && other.as_str() < id.as_str())
        else {
            return Ok(Vec::new());
        };
        let mut old = self.get(user, &SnapshotId::new(last)?).await?;
        let withdrawn = self.catalog.read(user, None, |view| Ok(withdrawn_ids(view))).await?;
        old.entries.retain(|entry| !withdrawn.contains(entry.id()));
        // What the last repair decided stands, so only the new turns are reflected on.
        let (deleted, repaired): (HashSet<&str>, HashMap<&str, &Entry>) =
            (deleted_ids(&old).collect(), old.entries.iter().map(|entry| (entry.id(), entry)).collect());
        let still_gone: Vec<String> =
            new.entries.iter().map(Entry::id).filter(|id| deleted.contains(id)).map(str::to_owned).collect();
        new.entries.retain(|entry| !deleted.contains(entry.id()));
        new.entries.iter_mut().for_each(|entry| {
            *entry = repaired.get(entry.id()).map_or_else(|| entry.clone(), |done| (*done).clone())
        });
        if !still_gone.is_empty() {
            new.fields["metadata"]["deleted_entries"] = still_gone.into();
        }
        let pair = SnapshotPair::new(SnapshotRef::Whole(old), SnapshotRef::Whole(new));
        let done = self.repair(user, pair, &SnapshotId::new(format!("{id}{REPAIRED}"))?).await?;
        self.mark_deleted_turns(user, deleted_ids(&done.snapshot).map(str::to_owned).collect()).await?;
        Ok([done.warnings, self.reflector.reflect(user, Reflection::default()).await?.warnings].concat())
    }

    /// So that recall shows the assistant's words as unsupported.
    async fn mark_deleted_turns(&self, user: &UserId, deleted: HashSet<String>) -> Result<()> {
        let marked = self.catalog.write(user, move |draft| {
            draft.describe(Operation::Reflect, "Mark unsupported turns");
            for session in sessions_of(&draft.base().clone(), None) {
                let doubted = session
                    .turns
                    .iter()
                    .filter(|turn| turn.role == Role::Assistant && deleted.contains(&turn_id(session, turn)));
                let mut record = session.record.clone();
                record.unsupported.extend(doubted.flat_map(|turn| turn.lines.iter().copied()));
                if record.unsupported != session.record.unsupported {
                    draft.put_record(&record);
                }
            }
            Ok(())
        });
        marked.await.map(drop)
    }
}
