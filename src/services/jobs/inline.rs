//! The executor of a single node: records in SQLite, and a task for each user who has jobs.

use std::collections::{HashMap, VecDeque};
use std::marker::PhantomData;
use std::path::Path;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use chrono::{DateTime, Utc};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde_json::Value;
use tokio::sync::{oneshot, watch};
use tracing::Instrument;

use super::callbacks::Courier;
use super::records::Records;
use super::reservations::Reservations;
use super::{
    Callback, Delivery, Done, Executor, JobCounts, JobRecord, JobSummary, Later, Payload, QueueHold,
    QueueLimits, Readiness, Reservation, Runner, Ticket, new_job_id,
};
use crate::base::dates::Clock;
use crate::base::error::{Error, Result};
use crate::base::ids::UserId;
use crate::base::locks::UserLocks;
use crate::base::threads::{blocking, lock};

const RECORD_AGAIN_AFTER: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Open,
    /// The server is stopping, and the queues have a little time left.
    Draining,
    /// Jobs that were running are dropped.
    Parked,
}

pub struct Inline {
    records: Records,
    runner: Arc<dyn Runner>,
    clock: Clock,
    limits: QueueLimits,
    reservations: Reservations,
    /// A user has an entry for exactly as long as a worker is running for them.
    queues: Mutex<HashMap<UserId, VecDeque<Queued>>>,
    holds: UserLocks,
    /// Each running job shares its user's.
    running: UserLocks<tokio::sync::RwLock<()>>,
    /// Each worker and each running job holds a receiver, so the last to end closes it.
    phase: watch::Sender<Phase>,
    courier: Arc<Courier>,
    counts: Mutex<JobCounts>,
}

struct Queued {
    id: String,
    job: Payload,
    is_resumed: bool,
    reservation: Reservation,
    waiter: oneshot::Sender<Result<Value>>,
}

#[derive(Clone)]
struct Ending {
    id: String,
    user: UserId,
    outcome: Result<String, String>,
    deferred: Option<Payload>,
}

impl Executor for Inline {
    fn name(&self) -> &'static str {
        "InlineExecutor"
    }

    fn reserve(&self, user: &UserId) -> Result<Reservation> {
        self.reservations.take(user, Some(self.limits), Default::default())
    }

    fn accept(
        self: Arc<Self>,
        reservation: Reservation,
        job: Payload,
        callback: Option<Callback>,
    ) -> Later<Ticket<Value>> {
        Box::pin(blocking(move || {
            let id = new_job_id();
            let submitted_at = (self.clock)();
            self.records.insert(&id, &reservation.user, &job, callback.as_ref(), submitted_at)?;
            let (waiter, outcome) = oneshot::channel();
            self.enqueue(Queued { id: id.clone(), job, is_resumed: false, reservation, waiter });
            Ok(Ticket { id, submitted_at, secrets_masked: None, outcome, result: PhantomData })
        }))
    }

    fn defer(self: Arc<Self>, user: UserId, job: Payload, wait: Duration) -> Later<()> {
        Box::pin(blocking(move || self.records.defer(&user, &job, (self.clock)() + wait)))
    }

    fn record(self: Arc<Self>, user: UserId, id: String) -> Later<JobRecord> {
        Box::pin(blocking(move || self.records.get(&user, &id)))
    }

    fn list(self: Arc<Self>) -> Later<Vec<JobSummary>> {
        Box::pin(blocking(move || self.records.list()))
    }

    fn is_idle(&self, user: &UserId) -> bool {
        !self.reservations.has(user)
    }

    fn tidy(self: Arc<Self>, is_ready: Readiness) -> Later<()> {
        Box::pin(async move {
            let deferred =
                self.with_records(|records, now| records.expire(now).and_then(|()| records.deferred(now)));
            for (user, job) in deferred.await?.into_iter().filter(|(user, _)| is_ready(user)) {
                if let Ok(reservation) = self.reserve(&user) {
                    self.clone().accept(reservation, job, None).await?;
                }
            }
            Ok(())
        })
    }

    fn counts(&self) -> JobCounts {
        JobCounts { unfinished: self.reservations.taken(), ..*lock(&self.counts) }
    }

    fn is_open(&self) -> bool {
        *self.phase.borrow() == Phase::Open
    }

    fn close(&self, patience: Duration) -> BoxFuture<'_, ()> {
        Box::pin(async move {
            self.phase.send_replace(Phase::Draining);
            let _ = tokio::time::timeout(patience, self.phase.closed()).await;
            self.phase.send_replace(Phase::Parked);
            self.phase.closed().await;
        })
    }
}

impl Inline {
    /// Opens the records, and resumes the jobs and callbacks that were left unfinished. It blocks.
    pub fn open(
        folder: &Path,
        limits: QueueLimits,
        runner: Arc<dyn Runner>,
        courier: Courier,
        clock: Clock,
    ) -> Result<Arc<Self>> {
        let jobs = Arc::new(Self {
            records: Records::open(folder)?,
            runner,
            clock,
            limits,
            reservations: Reservations::default(),
            queues: Mutex::default(),
            holds: UserLocks::default(),
            running: UserLocks::default(),
            phase: watch::Sender::new(Phase::Open),
            courier: Arc::new(courier),
            counts: Mutex::default(),
        });
        for (id, user, _) in jobs.records.unannounced()? {
            tokio::spawn(announce(Arc::downgrade(&jobs), user, id));
        }
        for (id, user, job) in jobs.records.unfinished()? {
            jobs.enqueue(Queued {
                id,
                job,
                is_resumed: true,
                reservation: jobs.reservations.take(&user, None, Default::default())?,
                waiter: oneshot::channel().0,
            });
        }
        Ok(jobs)
    }

    fn enqueue(self: &Arc<Self>, queued: Queued) {
        let mut queues = lock(&self.queues);
        let user = queued.reservation.user.clone();
        let queue = queues.entry(user.clone()).or_insert_with(|| {
            tokio::spawn(self.clone().work(user, self.phase.subscribe()));
            VecDeque::new()
        });
        queue.push_back(queued);
    }

    async fn work(self: Arc<Self>, user: UserId, phase: watch::Receiver<Phase>) {
        let (queue, running) = (self.holds.of(&user), self.running.of(&user));
        while let Some(queued) = self.next(&user) {
            if self.runner.runs_alone(&queued.job) {
                drop(running.write().await);
            }
            let hold = QueueHold::take(queue.clone()).await;
            let is_running = running.clone().read_owned().await;
            let span = tracing::info_span!("job", %user, job = queued.id);
            let job = self.clone().see_through(queued, hold, phase.clone()).instrument(span);
            tokio::spawn(job.map(|()| drop(is_running)));
        }
    }

    async fn see_through(
        self: Arc<Self>,
        queued: Queued,
        hold: QueueHold,
        mut phase: watch::Receiver<Phase>,
    ) {
        let Queued { id, job, is_resumed, reservation, waiter } = queued;
        let user = reservation.user.clone();
        // A job that is parked has no outcome, which tells its waiter.
        let Some(outcome) = self.run(&id, &user, job, is_resumed, &hold, &mut phase).await else { return };
        drop(reservation);
        tokio::spawn(announce(Arc::downgrade(&self), user, id));
        let _ = waiter.send(outcome);
    }

    async fn run(
        self: &Arc<Self>,
        id: &str,
        user: &UserId,
        job: Payload,
        is_resumed: bool,
        hold: &QueueHold,
        phase: &mut watch::Receiver<Phase>,
    ) -> Option<Result<Value>> {
        if *phase.borrow() == Phase::Parked {
            return None;
        }
        self.note(id, |records, id, now| records.start(id, now)).await;
        let is_secret = self.runner.is_secret(&job);
        // A task of its own, so that a panic fails this job and not the user's queue.
        let work = self.runner.clone().run(user.clone(), job, is_resumed, hold.clone());
        let mut task = tokio::spawn(work.in_current_span());
        let ended = tokio::select! {
            ended = &mut task => Some(ended),
            _ = phase.wait_for(|phase| *phase == Phase::Parked) => None,
        };
        task.abort();
        let mut outcome = match ended? {
            // The runtime is shutting down.
            Err(cause) if cause.is_cancelled() => return None,
            finished => finished.map_err(|cause| Error::Internal(cause.to_string())).flatten(),
        };
        // It is scrubbed as it is finished, and a crash before then runs it again.
        let scrub = outcome.as_mut().ok().and_then(|done| done.scrub.take());
        if is_secret || scrub.is_some() {
            let id = id.to_owned();
            let user = user.clone();
            let written = written(&outcome);
            let scrubbed = self
                .with_records(move |records, now| records.finish_erasure(&id, &user, written, scrub, now));
            match scrubbed.await {
                Ok(()) => return Some(self.ended(outcome)),
                Err(error) => outcome = Err(error),
            }
        }
        let deferred = outcome.as_ref().ok().and_then(|done| done.deferred.clone());
        let ending = Ending { id: id.to_owned(), user: user.clone(), outcome: written(&outcome), deferred };
        if let Err(error) = self.record_ending(ending.clone()).await {
            tracing::error!(%error, "a job's end could not be recorded yet");
            tokio::spawn(record_later(Arc::downgrade(self), ending));
        }
        Some(self.ended(outcome))
    }

    async fn record_ending(self: &Arc<Self>, Ending { id, user, outcome, deferred }: Ending) -> Result<()> {
        self.with_records(move |records, now| {
            deferred.map_or(Ok(()), |job| records.defer(&user, &job, now))?;
            records.finish(&id, outcome, now)
        })
        .await
    }

    fn ended(&self, outcome: Result<Done>) -> Result<Value> {
        lock(&self.counts).note_end(&outcome);
        outcome.map(|done| done.result)
    }

    fn next(&self, user: &UserId) -> Option<Queued> {
        let mut queues = lock(&self.queues);
        let next = queues.get_mut(user)?.pop_front();
        if next.is_none() {
            queues.remove(user);
        }
        next
    }

    async fn with_records<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Records, DateTime<Utc>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let this = self.clone();
        blocking(move || work(&this.records, (this.clock)())).await
    }

    /// If the record cannot be written, the worst that follows is that the job runs again.
    async fn note(
        self: &Arc<Self>,
        id: &str,
        write: impl FnOnce(&Records, &str, DateTime<Utc>) -> Result<()> + Send + 'static,
    ) {
        let id = id.to_owned();
        if let Err(error) = self.with_records(move |records, now| write(records, &id, now)).await {
            tracing::error!(%error, "a job's record could not be written");
        }
    }
}

fn written(outcome: &Result<Done>) -> Result<String, String> {
    outcome.as_ref().map(|done| done.result.to_string()).map_err(Error::to_string)
}

/// Tries until the disk has room, so that those who poll or wait for a callback hear of the end.
async fn record_later(jobs: Weak<Inline>, ending: Ending) -> Option<()> {
    loop {
        tokio::time::sleep(RECORD_AGAIN_AFTER).await;
        if jobs.upgrade()?.record_ending(ending.clone()).await.is_ok() {
            return announce(jobs, ending.user, ending.id).await;
        }
    }
}

/// Delivers a finished job's callback, if it has one. It keeps the data folder open only while it reads or writes.
async fn announce(jobs: Weak<Inline>, user: UserId, id: String) -> Option<()> {
    let (mut job, courier) = {
        let jobs = jobs.upgrade()?;
        (jobs.clone().record(user.clone(), id.clone()).await.ok()?, jobs.courier.clone())
    };
    let Delivery { url, mut attempts, .. } = job.callback.take().filter(|_| job.completed_at.is_some())?;
    let url = url?;
    loop {
        let failure = courier.post(&url, &job).await.err();
        attempts += 1;
        let wait = failure.as_ref().and_then(|failure| failure.retry_after(attempts));
        let reason = failure.map(|failure| failure.reason);
        let open = jobs.upgrade()?;
        if let Some(reason) = reason.as_ref().filter(|_| wait.is_none()) {
            tracing::warn!(%user, job = id, attempts, reason, "a callback was given up");
            lock(&open.counts).callbacks_failed += 1;
        }
        open.note(&id, move |records, id, _| records.note_attempt(id, reason, wait.is_none())).await;
        drop(open);
        tokio::time::sleep(wait?).await;
    }
}
