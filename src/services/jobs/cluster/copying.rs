//! Copying a single node's jobs into a cluster.

use chrono::{DateTime, Utc};

use super::papers::{self, Paper, shelf_of};
use crate::base::error::Result;
use crate::base::ids::UserId;
use crate::services::jobs::Payload;
use crate::services::jobs::records::Records;
use crate::state::Catalog;

/// Copies the unfinished and the deferred jobs, but for those whose work is done. Gives how many there were.
pub fn copy_jobs(
    source: &Catalog,
    cluster: &Catalog,
    is_done: impl Fn(&UserId, &Payload) -> Result<bool>,
) -> Result<usize> {
    let records = Records::open(source.store.folder())?;
    let now = source.now();
    let unfinished = records.unfinished()?;
    for (id, user, job) in &unfinished {
        if is_done(user, job)? {
            continue;
        }
        let callback = records.get(user, id)?.callback.and_then(|delivery| delivery.url);
        let paper = Paper::new(job.clone(), callback, now);
        papers::change(&cluster.store, &shelf_of(user), now, |papers| papers.add(user, id, &paper))?;
    }
    let deferred = records.deferred(DateTime::<Utc>::from_timestamp_nanos(i64::MAX))?;
    for (user, job) in &deferred {
        papers::change(&cluster.store, &shelf_of(user), now, |papers| {
            papers.defer(user, job, now);
            Ok(())
        })?;
    }
    Ok(unfinished.len() + deferred.len())
}
