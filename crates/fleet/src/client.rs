//! Submits runs, and reaches them afterwards. It needs Temporal and nothing else: no store, agent or token.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use proofrun_driver::{Host, Request, Resumption};
use proofrun_sandbox::Cancel;
use proofrun_secrets::Secrets;
use temporalio_client::errors::{WorkflowGetResultError, WorkflowInteractionError, WorkflowStartError};
use temporalio_client::tonic::Code;
use temporalio_client::{
    Client, WorkflowExecutionDescription, WorkflowExecutionStatus as Status, WorkflowHandle, WorkflowStartOptions,
};
use temporalio_common::MemoValues;
use temporalio_common::protos::temporal::api::enums::v1::PendingActivityState;
use tokio::time::{sleep, timeout};

use crate::activity::raised;
use crate::connection::{Connection, SECRET_VARIABLES};
use crate::order::{Order, ResumeSignal, RunInput, Source, parse};
use crate::report::Ending;
use crate::workflow::{MEMO, TYPE, TicketWorkflow};
use crate::{FleetError, Origin, Outcome, Report, Result};

const SILENCE: Duration = Duration::from_secs(10);
/// How long `cancel` waits for a worker to let go.
const CANCEL_TIMEOUT: Duration = Duration::from_secs(45);
const PREFIX: &str = "proofrun-";

pub struct Fleet {
    host: Host,
    connection: Connection,
}

pub struct Submitted {
    pub report: Report,
    /// False if the ticket had been submitted before.
    pub is_new: bool,
}

/// A run, as its latest workflow has it.
struct Seen {
    report: Report,
    status: Status,
}

impl Fleet {
    pub fn connect(mut host: Host, address: Option<&str>) -> Result<Self> {
        host.user.withheld.extend(SECRET_VARIABLES.map(String::from));
        Ok(Self { connection: Connection::open(address, &host.user.temporal)?, host })
    }

    pub fn task_queue(&self) -> &str {
        &self.connection.task_queue
    }

    /// `secrets` are more than the environment holds, to be kept out of the ticket.
    pub fn submit(&self, origin: &Origin, secrets: &[String], request: Request, round: u32) -> Result<Submitted> {
        let brief = self.scrubbed(RunInput::of(request), secrets)?;
        let title = match &brief.source {
            Source::Text(text) => parse(text)?.title,
            Source::Tracker(name) => name.clone(),
        };
        let report = Report::new(origin.run_id(&brief.source, round, &self.host.user), title, origin.clone());
        self.block_on(async {
            match self.look(&report.id).await? {
                Some(Seen { report, status })
                    if status == Status::Running || (status == Status::Completed && report.stored) =>
                {
                    Ok(Submitted { report, is_new: false })
                }
                _ => Ok(Submitted { is_new: self.start(&report, Some(brief), None).await?, report }),
            }
        })
    }

    /// Wakes a run that is parked or stopped. One that has finished stays as it is.
    pub fn resume(&self, run: &Report, resumption: Resumption) -> Result<Report> {
        let Resumption { grant, agent, reviewer, model } = resumption;
        let word = self.scrubbed(ResumeSignal { id: fastrand::u64(..1 << 53), grant, agent, reviewer, model }, &[])?;
        let id = &run.id;
        let refused = |why: &str| Err(FleetError::Unusable(format!("run {id} {why}")));
        self.block_on(async {
            let Seen { report, status } = self.look(id).await?.ok_or_else(|| unknown(id))?;
            let queued = report.clone().going(Outcome::Queued);
            match (report.outcome, status) {
                (Outcome::Delivered | Outcome::NothingToDo, _) if word.grant.note.is_some() => {
                    return refused("has finished, so no agent would read the note; use `proofrun follow-up`");
                }
                (Outcome::Delivered | Outcome::NothingToDo, _) => return Ok(report),
                (Outcome::Parked, Status::Running) => {
                    let signal = self.handle(id).signal(TicketWorkflow::resume, word, Default::default()).await;
                    signal.map_err(|error| self.connection.failed(error))?;
                }
                (Outcome::Stopped, Status::Running) => {
                    return refused("is being cancelled; a worker has yet to see to it");
                }
                (_, Status::Running) => return refused("is under way, and needs no resuming"),
                _ if !report.stored => return refused("has nothing stored that is known of; submit its ticket again"),
                _ if self.start(&queued, None, Some(word)).await? => {}
                _ => return refused("has just been resumed by somebody else"),
            }
            Ok(queued)
        })
    }

    /// Stops a run, wherever it is. One that has finished or stopped stays as it is.
    pub fn cancel(&self, run: &Report) -> Result<Report> {
        self.block_on(async {
            match self.handle(&run.id).cancel(Default::default()).await {
                Ok(()) | Err(WorkflowInteractionError::NotFound(_)) => {}
                Err(error) => return Err(self.connection.failed(error)),
            }
            // With no worker up, nobody is there to end the workflow, and nobody is driving the run either.
            let patience = if run.outcome == Outcome::Running { CANCEL_TIMEOUT } else { Duration::from_secs(3) };
            let _ = timeout(patience, self.ending(&run.id)).await;
            Ok(self.look(&run.id).await?.ok_or_else(|| unknown(&run.id))?.report)
        })
    }

    /// Waits until a run has ended, or until `interruption` is raised.
    pub fn wait(&self, run: &str, interruption: &Cancel) -> Result<Option<Report>> {
        self.block_on(async {
            tokio::select! {
                report = self.ending(run) => report.map(Some),
                () = raised(interruption) => Ok(None),
            }
        })
    }

    /// The newest runs, of one repository or of all.
    pub fn list(&self, origin: Option<&Origin>, limit: usize) -> Result<Vec<Report>> {
        self.block_on(async {
            let listed = self.listed("", origin, limit).await?;
            // Only the workflow itself knows whether a worker has the run.
            let fresh = stream::iter(listed).map(async |Seen { report, status }| match status {
                Status::Running => Ok(self.look(&report.id).await?.map_or(report, |seen| seen.report)),
                _ => Ok(report),
            });
            fresh.buffered(16).try_collect().await
        })
    }

    /// The run whose id starts with `prefix`.
    pub fn find(&self, prefix: &str) -> Result<Report> {
        let prefix = prefix.trim().to_lowercase();
        // It goes into a query.
        if prefix.is_empty() || !prefix.bytes().all(|c| c.is_ascii_hexdigit()) {
            return Err(unknown(&prefix));
        }
        self.block_on(async {
            // The index lags behind the workflows themselves.
            if let Some(seen) = self.look(&prefix).await? {
                return Ok(seen.report);
            }
            match &self.listed(&prefix, None, 2).await?[..] {
                [] => Err(unknown(&prefix)),
                [only] => Ok(self.look(&only.report.id).await?.ok_or_else(|| unknown(&prefix))?.report),
                _ => Err(FleetError::Unusable(format!("`{prefix}` could be several runs; type more of it"))),
            }
        })
    }

    /// False if the run has a workflow under way already.
    async fn start(&self, report: &Report, brief: Option<RunInput>, word: Option<ResumeSignal>) -> Result<bool> {
        let mut memo = MemoValues::new();
        memo.insert(MEMO, report.clone());
        let options = WorkflowStartOptions::new(self.task_queue(), format!("{PREFIX}{}", report.id)).memo(memo);
        let silence = self.host.user.temporal.silence.unwrap_or(SILENCE);
        let order = Order { report: report.clone(), brief, word, silence };
        match self.connection.client.start_workflow(TicketWorkflow::run, order, options.build()).await {
            Ok(_) => Ok(true),
            Err(WorkflowStartError::AlreadyStarted { .. }) => Ok(false),
            Err(error) => Err(self.connection.failed(error)),
        }
    }

    async fn look(&self, id: &str) -> Result<Option<Seen>> {
        let described = match self.handle(id).describe(Default::default()).await {
            Err(WorkflowInteractionError::NotFound(status)) if !status.message().starts_with("Namespace") => {
                return Ok(None);
            }
            described => described.map_err(|error| self.connection.failed(error))?,
        };
        let memo = described.memo().get(MEMO).map_err(|error| self.connection.failed(error))?;
        let Some(mut seen) = memo.map(|report| Seen::new(report, described.status())) else { return Ok(None) };
        if seen.status == Status::Completed && seen.report.outcome == Outcome::Delivered {
            let ending = self.handle(id).get_result(Default::default()).await;
            seen.report = self.receive(ending.map_err(|error| self.connection.failed(error))?)?;
        } else if seen.status == Status::Running {
            seen.report = live(seen.report, &described);
        }
        Ok(Some(seen))
    }

    async fn ending(&self, id: &str) -> Result<Report> {
        loop {
            match self.handle(id).get_result(Default::default()).await {
                Ok(ending) => return self.receive(ending),
                // A night's wait outlasts a restart of the server.
                Err(WorkflowGetResultError::Rpc(status))
                    if !matches!(status.code(), Code::Unauthenticated | Code::PermissionDenied) =>
                {
                    sleep(Duration::from_secs(2)).await;
                }
                Err(error) => {
                    let closed = self.look(id).await?.filter(|seen| seen.status != Status::Running);
                    return closed.map(|seen| seen.report).ok_or_else(|| self.connection.failed(error));
                }
            }
        }
    }

    /// Temporal lists open workflows first and then the latest closed, so a run's first entry is its newest.
    async fn listed(&self, prefix: &str, origin: Option<&Origin>, limit: usize) -> Result<Vec<Seen>> {
        let query = format!("WorkflowType = '{TYPE}' AND WorkflowId STARTS_WITH '{PREFIX}{prefix}'");
        let mut workflows = self.connection.client.list_workflows(query, Default::default());
        let (mut listed, mut ids) = (Vec::new(), BTreeSet::new());
        while listed.len() < limit
            && let Some(workflow) = workflows.try_next().await.map_err(|error| self.connection.failed(error))?
        {
            let report = workflow.memo().get::<Report>(MEMO).ok().flatten();
            let report = report.filter(|report| origin.is_none_or(|origin| origin.is(&report.repository)));
            listed.extend(report.filter(|it| ids.insert(it.id.clone())).map(|it| Seen::new(it, workflow.status())));
        }
        Ok(listed)
    }

    /// Saves the receipt where a local run's would be.
    fn receive(&self, Ending { mut report, receipt }: Ending) -> Result<Report> {
        if let Some(receipt) = receipt.filter(|_| hex::decode(&report.id).is_ok()) {
            let path: PathBuf = self.host.receipt_file(&report.id)?;
            fs::write(&path, receipt)?;
            report.receipt = Some(path);
        }
        Ok(report)
    }

    fn scrubbed<T: serde::Serialize + serde::de::DeserializeOwned>(&self, value: T, more: &[String]) -> Result<T> {
        let mut secrets = Secrets::of_user(&self.host.user);
        more.iter().for_each(|secret| secrets.add("the address of origin", secret));
        secrets.masked(value).map_err(|error| FleetError::Unusable(error.to_string()))
    }

    fn handle(&self, id: &str) -> WorkflowHandle<Client, TicketWorkflow> {
        self.connection.client.get_workflow_handle(format!("{PREFIX}{id}"))
    }

    fn block_on<T>(&self, future: impl Future<Output = T>) -> T {
        self.connection.runtime.block_on(future)
    }
}

impl Seen {
    fn new(report: Report, status: Status) -> Self {
        let report = match status {
            Status::Running | Status::Completed | Status::Paused => report,
            Status::Terminated | Status::Canceled => report.cancelled(),
            _ => report.halted(Outcome::Stopped, Report::ERROR, &format!("Its workflow ended as {status:?}.")),
        };
        Self { report, status }
    }
}

/// What an open workflow's last heartbeat says, where a worker has the run.
fn live(report: Report, described: &WorkflowExecutionDescription) -> Report {
    let mut activities = described.raw().pending_activities.iter();
    let Some(activity) = activities.find(|it| it.state() != PendingActivityState::Scheduled) else {
        return if is_cancel_requested(described) { report.cancelled() } else { report };
    };
    let payload = activity.heartbeat_details.as_ref().and_then(|details| details.payloads.first());
    payload.and_then(|it| serde_json::from_slice(&it.data).ok()).unwrap_or(report).going(Outcome::Running)
}

pub(crate) fn is_cancel_requested(described: &WorkflowExecutionDescription) -> bool {
    described.raw().workflow_extended_info.as_ref().is_some_and(|info| info.cancel_requested)
}

fn unknown(prefix: &str) -> FleetError {
    FleetError::Unusable(format!("Temporal has no run that starts with `{prefix}`; `proofrun ls --all` lists them"))
}
