//! The executor of a cluster. Records are on the shared remote, and Temporal decides who runs what, and when again.
//!
//! Each user has one workflow, which has their unfinished jobs run one at a time. Temporal sees digests and ids only.

mod copying;
mod job_records;
mod steps;
mod stored_error;
mod temporal;

use std::collections::HashMap;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use reqwest::Url;
use serde_json::Value;
use tokio::sync::oneshot;

pub use self::copying::copy_jobs;
use self::job_records::{Agenda, JobRecords, KV_PREFIX, StoredJob, branch_of};
use self::temporal::{Errand, Temporal};
use super::callbacks::Courier;
use super::reservations::{Elsewhere, Reservations};
use super::{
    Callback, Executor, JobCounts, JobRecord, JobSummary, Later, Payload, QueueLimits, Readiness,
    Reservation, Runner, Ticket, new_job_id,
};
use crate::base::error::{Error, Result};
use crate::base::ids::UserId;
use crate::base::secret::Secret;
use crate::base::threads::{blocking, joined, lock};
use crate::state::Catalog;
use crate::store::{Head, Remote};

/// Those who wait for a job all look at the same moments, and so share their requests to the remote.
const LOOK_EVERY_MS: i64 = 200;

#[derive(Clone, Debug)]
pub struct ClusterSettings {
    pub remote: Remote,
    pub temporal: Url,
    pub namespace: String,
    pub api_key: Option<Secret>,
    /// How long a node may be silent before another takes its job.
    pub takeover: Duration,
    pub runs_jobs: bool,
}

pub struct Cluster {
    catalog: Arc<Catalog>,
    runner: Arc<dyn Runner>,
    temporal: Temporal,
    courier: Courier,
    limits: QueueLimits,
    takeover: Duration,
    reservations: Reservations,
    /// By key-value branch, as this node last saw them.
    agendas: Mutex<HashMap<String, Seen>>,
    counts: Mutex<JobCounts>,
    is_troubled: AtomicBool,
}

struct Seen {
    agenda: Agenda,
    /// `None` after this node's own change.
    head: Option<Head>,
    quiet_since: Instant,
}

impl Cluster {
    pub fn start(
        catalog: Arc<Catalog>,
        settings: &ClusterSettings,
        limits: QueueLimits,
        model_calls: usize,
        runner: Arc<dyn Runner>,
        courier: Courier,
    ) -> Result<Arc<Self>> {
        catalog.join_parted_histories();
        let queue = format!("diffmem-{}", catalog.store.cluster_id().unwrap_or_default());
        let cluster = Arc::new(Self {
            catalog,
            runner,
            temporal: Temporal::new(settings.clone(), queue),
            courier,
            limits,
            takeover: settings.takeover,
            reservations: Reservations::default(),
            agendas: Mutex::default(),
            counts: Mutex::default(),
            is_troubled: AtomicBool::default(),
        });
        if settings.runs_jobs {
            // Enough to keep the model busy, and few enough to leave the rest to other nodes.
            let slots = (2 * model_calls).max(4);
            cluster.temporal.start_worker(Arc::downgrade(&cluster), slots)?;
        }
        Ok(cluster)
    }

    async fn change<T: Send + 'static>(
        self: &Arc<Self>,
        branch: &str,
        change: impl Fn(&mut JobRecords) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let this = self.clone();
        let branch = branch.to_owned();
        blocking(move || {
            let (value, agenda) =
                job_records::change(&this.catalog.store, &branch, this.catalog.now(), change)?;
            lock(&this.agendas).insert(branch, Seen { agenda, head: None, quiet_since: Instant::now() });
            Ok(value)
        })
        .await
    }

    async fn stored(self: &Arc<Self>, branch: &str, id: &str) -> Result<StoredJob> {
        let this = self.clone();
        let branch = branch.to_owned();
        let id = id.to_owned();
        blocking(move || {
            let records = this.catalog.store.kv(&branch).read()?;
            // A caller who is told that a job has ended must not find it still filling the queue.
            let agenda = Agenda::on(&records)?;
            lock(&this.agendas).entry(branch.clone()).and_modify(|seen| seen.agenda = agenda);
            StoredJob::on(&records, &id)
        })
        .await
    }

    async fn submit(
        self: Arc<Self>,
        reservation: Reservation,
        job: Payload,
        callback: Option<Callback>,
    ) -> Result<Ticket<Value>> {
        let is_secret = self.runner.is_secret(&job);
        let id = new_job_id();
        let branch = branch_of(&reservation.user);
        let submitted_at = self.catalog.now();
        let stored = StoredJob::new(job, callback.map(|url| url.as_str().to_owned()), submitted_at);
        let added = id.clone();
        self.change(&branch, move |records| records.add(&reservation.user, &added, &stored)).await?;
        if let Err(error) = self.temporal.call(Errand::jobs(&branch)).await {
            let id = id.clone();
            if self.change(&branch, move |records| records.withdraw(&id, is_secret)).await? {
                return Err(error);
            }
        }
        let (waiter, outcome) = oneshot::channel();
        tokio::spawn(watch(Arc::downgrade(&self), branch, id.clone(), waiter));
        Ok(Ticket { id, submitted_at, secrets_masked: None, outcome, result: PhantomData })
    }

    /// Takes in what the other nodes have done, and removes what they have erased. It blocks.
    fn look_around(&self) -> Result<()> {
        let store = &self.catalog.store;
        self.catalog.follow_all()?;
        for (branch, head) in store.kv_heads(KV_PREFIX)? {
            if lock(&self.agendas).get(&branch).is_none_or(|seen| seen.head != Some(head)) {
                let agenda = Agenda::on(&store.kv(&branch).cached()?)?;
                lock(&self.agendas)
                    .insert(branch, Seen { agenda, head: Some(head), quiet_since: Instant::now() });
            }
        }
        store.sweep()
    }

    /// Any node may do it, since a job leaves the deferred ones and joins the others in one push.
    async fn submit_due(self: &Arc<Self>, is_ready: Readiness) -> Result<()> {
        let now = self.catalog.now();
        let is_due = |seen: &&Seen| seen.agenda.deferred.iter().any(|(_, due)| *due <= now);
        let users = Vec::from_iter(
            lock(&self.agendas).values().filter(is_due).filter_map(|it| it.agenda.user.clone()),
        );
        for user in users.into_iter().filter(|user| is_ready(user) && self.reserve(user).is_ok()) {
            let branch = branch_of(&user);
            let submit = move |records: &mut JobRecords| {
                let mut due = records.agenda.deferred.clone().into_iter().filter(|(_, due)| *due <= now);
                due.try_for_each(|(job, _)| {
                    records.undefer(&job);
                    records.add(&user, &new_job_id(), &StoredJob::new(job, None, now))
                })
            };
            self.change(&branch, submit).await?;
            self.temporal.call(Errand::jobs(&branch)).await?;
        }
        Ok(())
    }

    /// Calls again for work that does not move: a node may have died before it called, or Temporal lost its data.
    async fn remind(&self) -> Result<()> {
        let mut errands = Vec::new();
        for (branch, Seen { agenda, quiet_since, .. }) in lock(&self.agendas).iter_mut() {
            if quiet_since.elapsed() > 2 * self.takeover {
                *quiet_since = Instant::now();
                errands.extend(agenda.unfinished.first().map(|_| Errand::jobs(branch)));
                errands.extend(agenda.unannounced.iter().map(|id| Errand::callback(branch, id)));
            }
        }
        for errand in errands {
            self.temporal.call(errand).await?;
        }
        Ok(())
    }

    fn unfinished(&self) -> usize {
        lock(&self.agendas).values().map(|seen| seen.agenda.unfinished.len()).sum()
    }
}

impl Executor for Cluster {
    fn name(&self) -> &'static str {
        "TemporalExecutor"
    }

    fn reserve(&self, user: &UserId) -> Result<Reservation> {
        let own = lock(&self.agendas).get(&branch_of(user)).map_or(0, |seen| seen.agenda.unfinished.len());
        self.reservations.take(user, Some(self.limits), Elsewhere { own, total: self.unfinished() })
    }

    fn accept(
        self: Arc<Self>,
        reservation: Reservation,
        job: Payload,
        callback: Option<Callback>,
    ) -> Later<Ticket<Value>> {
        // A task of its own, so that a caller who goes away does not leave it half done.
        Box::pin(joined(tokio::spawn(self.submit(reservation, job, callback))))
    }

    fn defer(self: Arc<Self>, user: UserId, job: Payload, wait: Duration) -> Later<()> {
        let branch = branch_of(&user);
        let due = self.catalog.now() + wait;
        let defer = move |records: &mut JobRecords| {
            records.defer(&user, &job, due);
            Ok(())
        };
        Box::pin(async move { self.change(&branch, defer).await })
    }

    fn record(self: Arc<Self>, user: UserId, id: String) -> Later<JobRecord> {
        Box::pin(async move {
            let stored = Some(self.stored(&branch_of(&user), &id).await?)
                .filter(|it| !it.has_expired(self.catalog.now()));
            Ok(stored.ok_or_else(|| Error::not_found("Job", &id))?.into_record(&id))
        })
    }

    fn list(self: Arc<Self>) -> Later<Vec<JobSummary>> {
        Box::pin(blocking(move || {
            self.catalog.follow_all()?;
            job_records::list(&self.catalog.store, self.catalog.now())
        }))
    }

    fn is_idle(&self, user: &UserId) -> bool {
        lock(&self.agendas).get(&branch_of(user)).is_none_or(|seen| seen.agenda.unfinished.is_empty())
    }

    fn tidy(self: Arc<Self>, is_ready: Readiness) -> Later<()> {
        Box::pin(async move {
            let this = self.clone();
            let (looked, checked) = tokio::join!(blocking(move || this.look_around()), self.temporal.check());
            self.is_troubled.store(looked.is_err() || checked.is_err(), Ordering::Relaxed);
            looked.and(checked)?;
            self.submit_due(is_ready).await?;
            self.remind().await
        })
    }

    fn counts(&self) -> JobCounts {
        JobCounts { unfinished: self.unfinished(), ..*lock(&self.counts) }
    }

    fn is_open(&self) -> bool {
        self.temporal.is_open()
    }

    fn is_troubled(&self) -> bool {
        self.is_troubled.load(Ordering::Relaxed)
    }

    fn check(self: Arc<Self>) -> Later<()> {
        Box::pin(async move { self.temporal.check().await })
    }

    fn close(&self, patience: Duration) -> BoxFuture<'_, ()> {
        Box::pin(self.temporal.close(patience))
    }
}

/// Tells the waiter how the job ended, for as long as they wait. A remote that stays down is an answer too.
async fn watch(
    cluster: Weak<Cluster>,
    branch: String,
    id: String,
    waiter: oneshot::Sender<Result<Value>>,
) -> Option<()> {
    let mut answered = Instant::now();
    let outcome = loop {
        let pause = LOOK_EVERY_MS - chrono::Utc::now().timestamp_millis().rem_euclid(LOOK_EVERY_MS);
        tokio::time::sleep(Duration::from_millis(pause.unsigned_abs())).await;
        let cluster = cluster.upgrade().filter(|cluster| cluster.is_open() && !waiter.is_closed())?;
        match cluster.stored(&branch, &id).await {
            Ok(StoredJob { outcome: Some(outcome), .. }) => break outcome.map_err(Error::from),
            Ok(_) if answered.elapsed() < cluster.takeover => {}
            Ok(_) => match cluster.temporal.check().await {
                Ok(()) => answered = Instant::now(),
                Err(error) => break Err(error),
            },
            Err(Error::Cluster(_)) if answered.elapsed() < cluster.takeover => {}
            Err(error) => break Err(error),
        }
    };
    waiter.send(outcome).ok()
}
