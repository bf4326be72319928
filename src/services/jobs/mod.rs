//! Model work, in order for each user and side by side across users.
//!
//! A job is on disk before it is accepted, and runs again after a crash, so running one twice must be harmless.

mod callbacks;
#[cfg(feature = "cluster")]
pub mod cluster;
mod hold;
mod inline;
mod payload;
mod records;
mod reservations;

use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use chrono::{DateTime, Utc};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::oneshot;

pub use self::callbacks::{Callback, Courier, Signer};
pub use self::hold::QueueHold;
pub use self::inline::Inline;
pub use self::payload::{Intake, Payload};
pub use self::records::{Delivery, JobRecord, JobSummary, Scrub};
pub use self::reservations::{QueueLimits, Reservation};
use crate::base::error::{Error, Result};
use crate::base::ids::UserId;

/// What a job did.
pub struct Done {
    pub result: Value,
    /// The work that it had to leave for another day.
    pub deferred: Option<Payload>,
    /// What has to go from the records of the user's jobs.
    pub scrub: Option<Scrub>,
}

/// Knows what the payloads mean.
pub trait Runner: Send + Sync {
    /// Does a job's work. With `is_resumed`, an earlier run may have done some or all of it.
    fn run(self: Arc<Self>, user: UserId, job: Payload, is_resumed: bool, hold: QueueHold) -> Later<Done>;

    /// Whether it must also wait for the jobs that have let go of their [`QueueHold`].
    fn runs_alone(&self, job: &Payload) -> bool;

    /// Whether the job's arguments must not be kept once it has ended, however it ends.
    fn is_secret(&self, job: &Payload) -> bool;
}

/// A job that was accepted. It runs whether or not anyone waits for it.
#[derive(Debug)]
pub struct Ticket<T> {
    id: String,
    submitted_at: DateTime<Utc>,
    secrets_masked: Option<usize>,
    outcome: oneshot::Receiver<Result<Value>>,
    result: PhantomData<fn() -> T>,
}

impl<T: DeserializeOwned> Ticket<T> {
    /// The id under which [`Memory::job`](crate::Memory::job) finds it.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// When it was accepted.
    pub fn submitted_at(&self) -> DateTime<Utc> {
        self.submitted_at
    }

    /// How many credentials were masked in the request, if it held text to store.
    pub fn secrets_masked(&self) -> Option<usize> {
        self.secrets_masked
    }

    /// Waits for its result.
    pub async fn wait(self) -> Result<T> {
        let result = self.outcome.await.map_err(|_| Error::Parked)??;
        serde_json::from_value(result).map_err(|cause| Error::Internal(cause.to_string()))
    }
}

/// Since the process started, but for `unfinished`.
#[derive(Clone, Copy, Default)]
pub struct JobCounts {
    pub unfinished: usize,
    pub completed: u64,
    pub failed: u64,
    pub callbacks_failed: u64,
}

impl JobCounts {
    fn note_end<T>(&mut self, outcome: &Result<T>) {
        match outcome {
            Ok(_) => tracing::info!("job completed"),
            Err(error) => tracing::warn!(cause = error.code(), "job failed"),
        }
        *if outcome.is_ok() { &mut self.completed } else { &mut self.failed } += 1;
    }
}

pub type Jobs = dyn Executor;
pub type Later<T> = BoxFuture<'static, Result<T>>;
pub type Readiness = Box<dyn Fn(&UserId) -> bool + Send + Sync>;

/// Keeps jobs and runs them: on this node alone, or on any node of a cluster.
pub trait Executor: Send + Sync {
    fn name(&self) -> &'static str;

    /// Fails if the queue is full.
    fn reserve(&self, user: &UserId) -> Result<Reservation>;

    fn accept(
        self: Arc<Self>,
        reservation: Reservation,
        job: Payload,
        callback: Option<Callback>,
    ) -> Later<Ticket<Value>>;

    /// Keeps the job to be submitted after the wait. Submitting or deferring the same job takes its place.
    fn defer(self: Arc<Self>, user: UserId, job: Payload, wait: Duration) -> Later<()>;

    fn record(self: Arc<Self>, user: UserId, id: String) -> Later<JobRecord>;

    /// All that are kept, newest first.
    fn list(self: Arc<Self>) -> Later<Vec<JobSummary>>;

    /// Whether the user has no unfinished job.
    fn is_idle(&self, user: &UserId) -> bool;

    /// Does its chores, and submits the deferred jobs of the users who are ready, as far as there is room.
    fn tidy(self: Arc<Self>, is_ready: Readiness) -> Later<()>;

    fn counts(&self) -> JobCounts;

    fn is_open(&self) -> bool;

    /// Whether a service that it needs was down at the last look.
    fn is_troubled(&self) -> bool {
        false
    }

    /// Fails if jobs cannot be handed out now.
    fn check(self: Arc<Self>) -> Later<()> {
        std::future::ready(Ok(())).boxed()
    }

    /// Lets the jobs run for `patience`, and leaves what is then unfinished for the next start or another node.
    fn close(&self, patience: Duration) -> BoxFuture<'_, ()>;
}

impl Jobs {
    pub async fn submit<T: 'static>(
        self: &Arc<Self>,
        reservation: Reservation,
        job: Payload,
        callback: Option<Callback>,
    ) -> Result<Ticket<T>> {
        let secrets_masked = job.intake.as_ref().map(|intake| intake.secrets_masked);
        let Ticket { id, submitted_at, outcome, .. } =
            self.clone().accept(reservation, job, callback).await?;
        Ok(Ticket { id, submitted_at, secrets_masked, outcome, result: PhantomData })
    }

    /// Submits the job after a wait, which starts again if it is scheduled again. It waits for room, and for Temporal.
    pub async fn schedule(self: &Arc<Self>, user: &UserId, job: Payload, wait: Duration) -> Result<()> {
        if wait.is_zero()
            && let Ok(reservation) = self.reserve(user)
        {
            match self.clone().accept(reservation, job.clone(), None).await {
                Err(Error::Cluster(_)) => {}
                accepted => return accepted.map(drop),
            }
        }
        self.clone().defer(user.clone(), job, wait).await
    }
}

fn new_job_id() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}
