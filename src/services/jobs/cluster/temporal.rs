//! All that knows Temporal: the one workflow, its one activity, the worker, and the client.

use std::sync::{Arc, Weak};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use temporalio_client::{Client, ClientOptions, ConnectionOptions, TlsOptions, WorkflowStartOptions};
use temporalio_common::RetryPolicy;
use temporalio_common::worker::WorkerDeploymentOptions;
use temporalio_macros::{activities, workflow, workflow_methods};
use temporalio_sdk::activities::{ActivityContext, ActivityError};
use temporalio_sdk::runtime::PollerBehavior;
use temporalio_sdk::runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder};
use temporalio_sdk::{
    ActivityOptions, Runtime, SyncWorkflowContext, Worker, WorkerOptions, WorkflowContext, WorkflowResult,
};
use tokio::runtime::Handle;
use tokio::sync::{OnceCell, watch};

use super::{Cluster, ClusterSettings};
use crate::base::error::{Error, Result, causes};
use crate::base::threads::joined;

const PATIENCE: Duration = Duration::from_secs(5);
const RECONNECT_AFTER: Duration = Duration::from_secs(2);
const LONGEST_STEP: Duration = Duration::from_secs(7 * 24 * 3600);
const LONGEST_RETRY_WAIT: Duration = Duration::from_secs(10);
/// Keeps histories short. No workflow is cached on a node, where it would wait for that node if it died.
const STEPS_PER_RUN: usize = 10;
/// Nodes that stop give their jobs this long, which is within what closing allows.
const GRACE: Duration = Duration::from_secs(3);

/// What one workflow sees to: a user's jobs, or one job's callback.
#[derive(Clone, Serialize, Deserialize)]
pub struct Errand {
    /// Workflows that are running have it under this name.
    #[serde(rename = "shelf")]
    pub branch: String,
    pub callback: Option<String>,
}

impl Errand {
    pub fn jobs(branch: &str) -> Self {
        Self { branch: branch.to_owned(), callback: None }
    }

    pub fn callback(branch: &str, job: &str) -> Self {
        Self { branch: branch.to_owned(), callback: Some(job.to_owned()) }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Order {
    errand: Errand,
    takeover: Duration,
}

#[workflow]
#[derive(Default)]
pub struct DiffmemErrand {
    /// Since the step in hand began, which may so have missed the work that the call was for.
    was_called: bool,
}

#[workflow_methods]
impl DiffmemErrand {
    #[run]
    pub async fn run(context: &mut WorkflowContext<Self>, order: Order) -> WorkflowResult<()> {
        for _ in 0..STEPS_PER_RUN {
            context.state_mut(|state| state.was_called = false);
            let options = ActivityOptions::with_start_to_close_timeout(LONGEST_STEP)
                .heartbeat_timeout(order.takeover)
                .retry_policy(RetryPolicy::builder().maximum_interval(LONGEST_RETRY_WAIT).build());
            match context.execute_activity(Node::step, order.errand.clone(), options.build()).await? {
                Some(Duration::ZERO) => {}
                Some(wait) => drop(context.timer(wait).await),
                None if context.state(|state| state.was_called) => {}
                None => return Ok(()),
            }
        }
        match context.continue_as_new(order, Default::default())? {}
    }

    #[signal]
    pub fn call(&mut self, _: &mut SyncWorkflowContext<Self>, _nothing: ()) {
        self.was_called = true;
    }
}

#[derive(Clone)]
pub struct Node {
    cluster: Weak<Cluster>,
    /// The worker has a thread to itself, and the jobs run beside the requests.
    runtime: Handle,
    takeover: Duration,
}

#[activities]
impl Node {
    #[activity]
    pub async fn step(
        self: Arc<Self>,
        context: ActivityContext,
        errand: Errand,
    ) -> Result<Option<Duration>, ActivityError> {
        // An error's text may hold words from a memory.
        let tell = |error: Error| ActivityError::from(std::io::Error::other(error.code()));
        let task =
            self.runtime.spawn(self.cluster.upgrade().ok_or(Error::Parked).map_err(tell)?.step(errand));
        let stop = task.abort_handle();
        let beat = async {
            loop {
                let _ = context.record_heartbeat(()).await;
                tokio::time::sleep(self.takeover / 4).await;
            }
        };
        let outcome = tokio::select! {
            outcome = joined(task) => outcome,
            () = context.cancelled() => Err(Error::Parked),
            () = beat => Err(Error::Parked),
        };
        stop.abort();
        outcome.map_err(tell)
    }
}

pub struct Temporal {
    settings: ClusterSettings,
    queue: String,
    /// Made on first use, so that a node starts and reads while Temporal is down.
    client: OnceCell<Client>,
    /// The worker holds the receiver until it has stopped.
    is_closing: watch::Sender<bool>,
}

impl Temporal {
    pub fn new(settings: ClusterSettings, queue: String) -> Self {
        Self { settings, queue, client: OnceCell::new(), is_closing: watch::Sender::new(false) }
    }

    /// Starts the errand's workflow, or tells the running one that there is more to do.
    pub async fn call(&self, errand: Errand) -> Result<()> {
        let id = [&self.queue, &errand.branch].into_iter().chain(&errand.callback).cloned();
        let takeover = self.settings.takeover;
        let options = WorkflowStartOptions::new(&self.queue, Vec::from_iter(id).join("/"))
            .task_timeout(takeover.min(LONGEST_RETRY_WAIT))
            .build();
        let order = Order { errand, takeover };
        self.ask(|client| async move {
            let started = client.signal_with_start_workflow(
                DiffmemErrand::run,
                order,
                DiffmemErrand::call,
                (),
                options,
            );
            started.await.map(drop).map_err(|cause| causes(&cause))
        })
        .await
    }

    pub async fn check(&self) -> Result<()> {
        self.ask(|client| async move {
            let count = client.count_workflows("WorkflowId = 'diffmem'", Default::default());
            count.await.map(drop).map_err(|cause| causes(&cause))
        })
        .await
    }

    async fn ask<F: Future<Output = Result<(), String>>>(&self, ask: impl FnOnce(Client) -> F) -> Result<()> {
        let asked =
            async { ask(self.client.get_or_try_init(|| connect(&self.settings)).await?.clone()).await };
        let answer = tokio::time::timeout(PATIENCE, asked).await;
        let answer = answer.unwrap_or_else(|_| Err(format!("no answer in {PATIENCE:?}")));
        answer.map_err(|why| Error::Cluster(format!("Temporal is unavailable (TEMPORAL_ADDRESS): {why}")))
    }

    /// It runs until this is closed or dropped.
    pub fn start_worker(&self, cluster: Weak<Cluster>, slots: usize) -> Result<()> {
        let settings = self.settings.clone();
        let queue = self.queue.clone();
        let mut is_closing = self.is_closing.subscribe();
        let node = Node { cluster, runtime: Handle::current(), takeover: settings.takeover };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let keep_working = move || {
            runtime.block_on(async {
                while let Err(error) = work(&settings, &queue, node.clone(), slots, &mut is_closing).await {
                    tracing::warn!(error, "this node cannot take jobs from Temporal");
                    if tokio::time::timeout(RECONNECT_AFTER, closing(&mut is_closing)).await.is_ok() {
                        break;
                    }
                }
            });
        };
        std::thread::Builder::new().name("temporal".into()).spawn(keep_working)?;
        Ok(())
    }

    pub fn is_open(&self) -> bool {
        !*self.is_closing.borrow()
    }

    pub async fn close(&self, patience: Duration) {
        self.is_closing.send_replace(true);
        let _ = tokio::time::timeout(patience, self.is_closing.closed()).await;
    }
}

async fn connect(settings: &ClusterSettings) -> Result<Client, String> {
    let connection = ConnectionOptions::new(settings.temporal.clone())
        .maybe_api_key(settings.api_key.as_ref().map(|key| key.expose().to_owned()))
        .maybe_tls_options((settings.temporal.scheme() == "https").then(TlsOptions::default))
        .identity(format!("{} ({})", crate::base::USER_AGENT, std::process::id()))
        .connect_timeout(PATIENCE);
    let client = Client::connect(connection.build(), ClientOptions::new(&settings.namespace).build());
    client.await.map_err(|cause| causes(&cause))
}

async fn closing(is_closing: &mut watch::Receiver<bool>) {
    let _ = is_closing.wait_for(|is_closing| *is_closing).await;
}

async fn work(
    settings: &ClusterSettings,
    queue: &str,
    node: Node,
    slots: usize,
    is_closing: &mut watch::Receiver<bool>,
) -> Result<(), String> {
    let fixed = FixedSizeSlotSupplier::new;
    let tuner = TunerHolder::builder()
        .workflow_task_slot_supplier(fixed(8))
        .activity_task_slot_supplier(fixed(slots))
        .local_activity_task_slot_supplier(fixed(1))
        .nexus_task_slot_supplier(fixed(1));
    let options = WorkerOptions::new(queue)
        // The default is a hash of the whole program, which takes time to make.
        .deployment_options(WorkerDeploymentOptions::from_build_id(crate::base::USER_AGENT.to_owned()))
        .max_cached_workflows(0)
        // A job goes to the node that has room for it, and not to the one that happened to run the workflow.
        .max_eager_activity_reservations_per_workflow_task(0)
        .max_heartbeat_throttle_interval(settings.takeover / 4)
        // Each open poll of a node that has stalled swallows one try, for a whole timeout.
        .activity_task_poller_behavior(PollerBehavior::SimpleMaximum(1))
        .workflow_task_poller_behavior(PollerBehavior::SimpleMaximum(1))
        .tuner(tuner.build())
        .graceful_shutdown_period(GRACE)
        .register_activities(node)
        .register_workflow::<DiffmemErrand>();
    let options = options.map_err(|cause| causes(&cause))?.build();
    let client = connect(settings).await?;
    let runtime = Runtime::from_current_tokio(Default::default()).map_err(|cause| causes(&cause))?;
    let mut worker = Worker::new(&runtime, client, options).map_err(|cause| causes(&cause))?;
    let shut_down = worker.shutdown_handle();
    let stop = async {
        closing(is_closing).await;
        shut_down();
        std::future::pending().await
    };
    tokio::select! {
        ended = worker.run() => ended.map_err(|cause| causes(&cause)),
        never = stop => never,
    }
}
