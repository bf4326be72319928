//! Copying a single node's jobs into a cluster.

use chrono::{DateTime, Utc};

use super::job_records::{self, StoredJob, branch_of};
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
        let stored = StoredJob::new(job.clone(), callback, now);
        job_records::change(&cluster.store, &branch_of(user), now, |records| records.add(user, id, &stored))?;
    }
    let deferred = records.deferred(DateTime::<Utc>::from_timestamp_nanos(i64::MAX))?;
    for (user, job) in &deferred {
        job_records::change(&cluster.store, &branch_of(user), now, |records| {
            records.defer(user, job, now);
            Ok(())
        })?;
    }
    Ok(unfinished.len() + deferred.len())
}
