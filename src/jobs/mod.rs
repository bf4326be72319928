//! Model work, in order for each user and side by side across users.
//!
//! A job is on disk before it is accepted, and runs again after a crash, so running one twice must be harmless.

mod records;

use std::collections::{HashMap, VecDeque};
use std::marker::PhantomData;
use std::path::Path;
use std::sync::{Arc, Mutex};

use chrono::{DateTime, Utc};
use futures_util::future::BoxFuture;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::oneshot;

use self::records::Records;
pub use self::records::{JobRecord, stamp};
use crate::dates::Clock;
use crate::error::{Error, Result, blocking, lock};
use crate::ids::{SessionId, UserId};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Job {
    Onboard { session: SessionId },
    Process { session: SessionId },
    Commit { session: SessionId },
    ProcessAndCommit { session: SessionId },
    Reprocess,
}

/// Does a job's work, and gives its result as JSON.
pub type Runner = Box<dyn Fn(UserId, Job) -> BoxFuture<'static, Result<Value>> + Send + Sync>;

/// A job that was accepted. It runs whether or not anyone waits for it.
#[derive(Debug)]
pub struct Ticket<T> {
    id: String,
    submitted_at: DateTime<Utc>,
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

    /// Waits for its result.
    pub async fn wait(self) -> Result<T> {
        let result = self.outcome.await.map_err(|_| Error::Internal("the job was interrupted".into()))??;
        serde_json::from_value(result).map_err(|cause| Error::Internal(cause.to_string()))
    }
}

pub struct Jobs {
    records: Records,
    runner: Runner,
    clock: Clock,
    /// A user has an entry for exactly as long as a worker is running for them.
    queues: Mutex<HashMap<UserId, VecDeque<Queued>>>,
}

struct Queued {
    id: String,
    job: Job,
    waiter: oneshot::Sender<Result<Value>>,
}

impl Jobs {
    /// Opens the records, and resumes the jobs that were left unfinished. It blocks.
    pub fn open(path: &Path, runner: Runner, clock: Clock) -> Result<Arc<Self>> {
        let jobs = Arc::new(Self { records: Records::open(path)?, runner, clock, queues: Mutex::default() });
        for (id, user, job) in jobs.records.unfinished()? {
            jobs.enqueue(user, Queued { id, job, waiter: oneshot::channel().0 });
        }
        Ok(jobs)
    }

    pub async fn submit<T: 'static>(self: &Arc<Self>, user: &UserId, job: Job) -> Result<Ticket<T>> {
        let (this, user) = (self.clone(), user.clone());
        blocking(move || {
            let (id, submitted_at) = (uuid::Uuid::new_v4().simple().to_string(), (this.clock)());
            this.records.insert(&id, &user, &job, submitted_at)?;
            let (waiter, outcome) = oneshot::channel();
            this.enqueue(user, Queued { id: id.clone(), job, waiter });
            Ok(Ticket { id, submitted_at, outcome, result: PhantomData })
        })
        .await
    }

    pub async fn record(self: &Arc<Self>, user: &UserId, id: &str) -> Result<JobRecord> {
        let (this, user, id) = (self.clone(), user.clone(), id.to_owned());
        blocking(move || this.records.get(&user, &id)).await
    }

    fn enqueue(self: &Arc<Self>, user: UserId, queued: Queued) {
        let mut queues = lock(&self.queues);
        let queue = queues.entry(user.clone()).or_insert_with(|| {
            tokio::spawn(self.clone().work(user));
            VecDeque::new()
        });
        queue.push_back(queued);
    }

    async fn work(self: Arc<Self>, user: UserId) {
        while let Some(Queued { id, job, waiter }) = self.next(&user) {
            self.note(&id, |records, id, now| records.start(id, now)).await;
            // A task of its own, so that a panic fails this job and not the user's queue.
            let outcome = match tokio::spawn((self.runner)(user.clone(), job)).await {
                // The runtime is shutting down. The job stays unfinished, and resumes at the next start.
                Err(cause) if cause.is_cancelled() => return,
                finished => finished.map_err(|cause| Error::Internal(cause.to_string())).flatten(),
            };
            match &outcome {
                Ok(_) => tracing::info!(%user, job = id, "job completed"),
                Err(error) => tracing::warn!(%user, job = id, cause = error.code(), "job failed"),
            }
            let written = outcome.as_ref().map(Value::to_string).map_err(Error::to_string);
            self.note(&id, |records, id, now| records.finish(id, written, now)).await;
            let _ = waiter.send(outcome);
        }
    }

    fn next(&self, user: &UserId) -> Option<Queued> {
        let mut queues = lock(&self.queues);
        let next = queues.get_mut(user)?.pop_front();
        if next.is_none() {
            queues.remove(user);
        }
        next
    }

    /// If the record cannot be written, the worst that follows is that the job runs again.
    async fn note(
        self: &Arc<Self>,
        id: &str,
        write: impl FnOnce(&Records, &str, DateTime<Utc>) -> Result<()> + Send + 'static,
    ) {
        let (this, id) = (self.clone(), id.to_owned());
        if let Err(error) = blocking(move || write(&this.records, &id, (this.clock)())).await {
            tracing::error!(%error, "a job's record could not be written");
        }
    }
}
