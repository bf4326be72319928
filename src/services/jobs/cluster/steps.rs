//! What a node does when Temporal hands it a step: one job, or one try at a callback.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use tracing::Instrument;

use super::Cluster;
use super::job_records::{Calls, Ending, JobRecords, StoredJob};
use super::temporal::Errand;
use crate::base::error::{Error, Result};
use crate::base::ids::{UserId, random_id};
use crate::base::threads::{blocking, lock};
use crate::services::jobs::Done;

const RECORD_AGAIN_AFTER: Duration = Duration::from_secs(1);

impl Cluster {
    /// Gives the wait until the errand's next step; `None` if it has none. After an error, the step is tried again.
    pub(super) async fn step(
        self: Arc<Self>,
        Errand { branch, callback }: Errand,
    ) -> Result<Option<Duration>> {
        match callback {
            Some(id) => self.call_back(&branch, id).await,
            None => self.run_next(&branch).await,
        }
    }

    async fn run_next(self: &Arc<Self>, branch: &str) -> Result<Option<Duration>> {
        let begin = |records: &mut JobRecords| {
            let job = records.agenda.user.clone().zip(records.agenda.unfinished.first().cloned());
            Ok(job.zip(records.begin_next(&random_id())?))
        };
        let Some(((user, id), (attempt, stored))) = self.change(branch, begin).await? else {
            return Ok(None);
        };
        let span = tracing::info_span!("job", %user, job = id);
        let has_callback = stored.callback.is_some();
        let ending = self.attempt(&user, branch, &attempt, stored).instrument(span.clone()).await?;
        let ending = Arc::new(ending);
        let job = (user, id.clone(), attempt);
        // Running the job again would lose its result, so this is tried for as long as the step is ours.
        let (is_ours, has_more) = loop {
            let ending = ending.clone();
            let (user, id, attempt) = job.clone();
            let finish = move |records: &mut JobRecords| {
                Ok((records.finish(&user, &id, &attempt, &ending)?, !records.agenda.unfinished.is_empty()))
            };
            match self.change(branch, finish).await {
                Err(Error::Cluster(_)) => tokio::time::sleep(RECORD_AGAIN_AFTER).await,
                finished => break finished?,
            }
        };
        if is_ours {
            span.in_scope(|| lock(&self.counts).note_end(&ending.outcome.clone().map_err(Error::from)));
        }
        if is_ours && has_callback {
            // If this fails, the reminder makes up for it.
            let _ = self.temporal.call(Errand::callback(branch, &id)).await;
        }
        Ok(has_more.then_some(Duration::ZERO))
    }

    /// It fails if the trouble is this node's or the cluster's, and not the job's.
    async fn attempt(&self, user: &UserId, branch: &str, name: &str, stored: StoredJob) -> Result<Ending> {
        let catalog = self.catalog.clone();
        let (whose, branch, name) = (user.clone(), branch.to_owned(), name.to_owned());
        let attempt = blocking(move || catalog.store.attempt(&whose, &branch, &name)).await?;
        let is_secret = self.runner.is_secret(&stored.job);
        let work = attempt.run(self.runner.clone().run(
            user.clone(),
            stored.job,
            stored.started_at.is_some(),
            Default::default(),
        ));
        let outcome = std::panic::AssertUnwindSafe(work).catch_unwind().await;
        match outcome.unwrap_or_else(|_| Err(Error::Internal("the job panicked".into()))) {
            Ok(Done { result, deferred, scrub }) => {
                Ok(Ending { outcome: Ok(result), deferred, scrub, is_secret })
            }
            Err(error @ (Error::Cluster(_) | Error::DiskFull(_) | Error::Parked)) => {
                tracing::warn!(%error, "the job is handed back");
                Err(error)
            }
            Err(error) => Ok(Ending { outcome: Err(error.into()), deferred: None, scrub: None, is_secret }),
        }
    }

    async fn call_back(self: &Arc<Self>, branch: &str, id: String) -> Result<Option<Duration>> {
        let mut stored = match self.stored(branch, &id).await {
            Err(Error::NotFound { .. }) => return Ok(None),
            stored => stored?,
        };
        let Some(Calls { url: Some(url), attempts, .. }) = stored.callback.take() else { return Ok(None) };
        let failure = self.courier.post(&url, &stored.into_record(&id)).await.err();
        let attempts = attempts + 1;
        let wait = failure.as_ref().and_then(|failure| failure.retry_after(attempts));
        let calls = Calls { url: wait.map(|_| url), attempts, error: failure.map(|failure| failure.reason) };
        if let Some(reason) = calls.error.as_ref().filter(|_| wait.is_none()) {
            tracing::warn!(job = id, attempts, reason, "a callback was given up");
            lock(&self.counts).callbacks_failed += 1;
        }
        self.change(branch, move |records| records.note_call(&id, &calls)).await.map(|()| wait)
    }
}
