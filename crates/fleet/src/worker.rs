//! Takes runs from Temporal's queue.

use std::sync::Arc;
use std::time::Duration;

use proofrun_driver::{Observer, Session, Standing};
use proofrun_engine::Options;
use temporalio_common::worker::WorkerDeploymentOptions;
use temporalio_sdk::runtime::PollerBehavior;
use temporalio_sdk::runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder};
use temporalio_sdk::{Runtime, WorkerOptions};
use tokio::time::sleep;

use crate::activity::{WorkerState, raised};
use crate::connection::{Connection, SECRET_VARIABLES};
use crate::store::Store;
use crate::workflow::TicketWorkflow;
use crate::{Report, Result};

/// How long a worker that is shutting down waits for Temporal to take its runs back.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(30);
/// How many of its latest runs a worker looks through for those that it left behind.
const LEFTOVERS: u32 = 10_000;

/// Hears what a worker does.
pub trait Watcher: Send + Sync {
    /// An observer for one run.
    fn watch(&self) -> Arc<dyn Observer>;
    /// The worker has let go of the run.
    fn rested(&self, report: &Report);
}

/// A worker whose agents, sandbox, store and server have all been tried.
pub struct Worker {
    state: WorkerState,
    connection: Connection,
}

impl Worker {
    /// `session` is what each run's own is made from. Its interruption tells the worker to stop.
    pub fn new(
        mut session: Session,
        address: Option<&str>,
        store: &str,
        no_sandbox: bool,
        watcher: Arc<dyn Watcher>,
    ) -> Result<Self> {
        session.check_resources(&Options { no_sandbox, ..Options::default() })?;
        let user = &mut session.host.user;
        let connection = Connection::open(address, &user.temporal)?;
        let store = Store::open(store, connection.runtime.handle().clone())?;
        store.check()?;
        user.withheld.extend(SECRET_VARIABLES.map(String::from));
        // It holds every run's held-out tests.
        user.sandbox.hide.extend(store.folder.clone());
        // What it was driving when it last died has gone to others, or will be fetched afresh.
        for run in session.host.list(None, LEFTOVERS)? {
            if run.on_workers && run.outcome == Standing::Crashed && run.repository.is_dir() {
                session.host.release(&run.id, &run.repository, false)?;
            }
        }
        let (name, (busy, freed)) = (connection.client.connection().identity().into(), Default::default());
        Ok(Self { state: WorkerState { name, session, store, watcher, no_sandbox, busy, freed }, connection })
    }

    pub fn task_queue(&self) -> &str {
        &self.connection.task_queue
    }

    /// Drives up to `jobs` runs at once until it is told to stop, and then hands them on.
    pub fn serve(self, jobs: usize) -> Result<()> {
        let Self { state, connection } = self;
        let shutdown = state.session.interruption.clone();
        let tuner = TunerHolder::builder()
            .activity_task_slot_supplier(FixedSizeSlotSupplier::new(jobs))
            .workflow_task_slot_supplier(FixedSizeSlotSupplier::new(8))
            .local_activity_task_slot_supplier(FixedSizeSlotSupplier::new(1))
            .nexus_task_slot_supplier(FixedSizeSlotSupplier::new(1));
        let options = WorkerOptions::new(&connection.task_queue)
            .register_activities(state)
            .register_workflow::<TicketWorkflow>()
            .map_err(|error| connection.failed(error))?
            .tuner(tuner.build())
            // Histories are short, and a workflow that is cached would wait for its dead worker first.
            .max_cached_workflows(0)
            // Each poll that a frozen worker has open swallows a task for the length of its time-out.
            .workflow_task_poller_behavior(PollerBehavior::SimpleMaximum(1))
            .activity_task_poller_behavior(PollerBehavior::SimpleMaximum(1))
            // By default the SDK holds heartbeats back until the time-out is nearly over.
            .max_heartbeat_throttle_interval(Duration::from_millis(500))
            .deployment_options(WorkerDeploymentOptions::from_build_id(env!("CARGO_PKG_VERSION").into()))
            .build();
        let served = connection.runtime.block_on(async {
            let runtime = Runtime::from_current_tokio(Default::default()).map_err(|error| connection.failed(error))?;
            let worker = temporalio_sdk::Worker::new(&runtime, connection.client.clone(), options);
            let mut worker = worker.map_err(|error| connection.failed(error))?;
            let stop_polling = worker.shutdown_handle();
            let stopping = async {
                raised(&shutdown).await;
                stop_polling();
                sleep(SHUTDOWN_TIMEOUT).await;
            };
            tokio::select! {
                ran = worker.run() => ran.map_err(|error| connection.failed(error)),
                () = stopping => Ok(()),
            }
        });
        connection.runtime.shutdown_background();
        served
    }
}
