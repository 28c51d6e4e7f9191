//! The one activity. While a thread drives the run, it tells Temporal that the worker is alive, and listens for the end.

#![allow(unreachable_pub, reason = "the SDK's macros make public items")]

use std::collections::BTreeSet;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use proofrun_driver::Session;
use proofrun_model::locked;
use proofrun_sandbox::Cancel;
use temporalio_client::UntypedWorkflow;
use temporalio_macros::activities;
use temporalio_sdk::ApplicationFailure;
use temporalio_sdk::activities::{ActivityContext, ActivityError};
use tokio::time::{sleep, timeout};

use crate::Watcher;
use crate::assignment::Assignment;
use crate::client::is_cancel_requested;
use crate::order::Order;
use crate::report::Ending;
use crate::store::Store;

const POLL: Duration = Duration::from_millis(200);
/// Temporal's answer to a heartbeat is also how a cancellation arrives, so they are never rarer than this.
const LONGEST_HEARTBEAT_INTERVAL: Duration = Duration::from_secs(30);
/// How long a worker that has to let go of a run spends on learning why.
const DESCRIBE_TIMEOUT: Duration = Duration::from_secs(5);

/// What a worker's runs share.
pub(crate) struct WorkerState {
    pub(crate) name: String,
    pub(crate) session: Session,
    pub(crate) store: Store,
    pub(crate) watcher: Arc<dyn Watcher>,
    pub(crate) no_sandbox: bool,
    /// The runs whose folders are in use.
    pub(crate) busy: Mutex<BTreeSet<String>>,
    pub(crate) freed: Condvar,
}

pub(crate) struct Turn<'a>(&'a WorkerState, &'a str);

#[activities]
impl WorkerState {
    #[activity(name = "proofrun-drive")]
    pub(crate) async fn drive(self: Arc<Self>, ctx: ActivityContext, order: Order) -> Result<Ending, ActivityError> {
        let since = ctx.info().started_time.unwrap_or_else(SystemTime::now);
        let interval = (order.silence / 3).min(LONGEST_HEARTBEAT_INTERVAL);
        let assignment = Arc::new(Assignment::new(Arc::clone(&self), &order));
        let mut work = tokio::task::spawn_blocking({
            let assignment = Arc::clone(&assignment);
            move || assignment.serve(order, since)
        });
        let heartbeats = async {
            while ctx.record_heartbeat(assignment.report()).await.is_ok() {
                sleep(interval).await;
            }
        };
        let letting_go = async {
            tokio::select! {
                () = raised(&self.session.interruption) => {}
                () = ctx.cancelled() => assignment.cancelled.store(is_cancelled_by_user(&ctx).await, Ordering::SeqCst),
            }
            assignment.interruption.cancel();
        };
        let served = tokio::select! {
            served = &mut work => served,
            _ = async { tokio::join!(heartbeats, letting_go) } => work.await,
        };
        served?.map_err(|text| ApplicationFailure::new(text).into())
    }
}

impl WorkerState {
    pub(crate) fn turn<'a>(&'a self, run: &'a str) -> Turn<'a> {
        let waited = self.freed.wait_while(locked(&self.busy), |busy| !busy.insert(run.into()));
        drop(waited.unwrap_or_else(PoisonError::into_inner));
        Turn(self, run)
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        locked(&self.0.busy).remove(self.1);
        self.0.freed.notify_all();
    }
}

/// An activity is also cancelled when Temporal has given up on this worker, and the SDK does not say which it was.
async fn is_cancelled_by_user(ctx: &ActivityContext) -> bool {
    let Some(workflow) = ctx.workflow_handle::<UntypedWorkflow>() else { return false };
    let described = timeout(DESCRIBE_TIMEOUT, workflow.describe(Default::default())).await;
    described.is_ok_and(|described| described.is_ok_and(|described| is_cancel_requested(&described)))
}

pub(crate) async fn raised(flag: &Cancel) {
    while !flag.is_cancelled() {
        sleep(POLL).await;
    }
}
