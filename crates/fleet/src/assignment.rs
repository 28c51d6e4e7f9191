//! One worker's time with one run: take it from the store, drive it as a local run is driven, and keep it there.

use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use proofrun_driver::{DriveError, Ended, Observer, Packer, Resumption, Session, Summary};
use proofrun_engine::{Event, Reason, State};
use proofrun_model::locked;
use proofrun_sandbox::Cancel;
use proofrun_secrets::Secrets;

use crate::activity::WorkerState;
use crate::order::{Order, ResumeSignal};
use crate::report::Ending;
use crate::store::Lease;
use crate::{FleetError, Outcome, Report, Result};

pub(crate) struct Assignment {
    worker: Arc<WorkerState>,
    observer: Arc<dyn Observer>,
    /// Raised when this worker is to let go of the run, for whatever reason.
    pub(crate) interruption: Cancel,
    /// Set before that, if the reason is that the user has cancelled it.
    pub(crate) cancelled: AtomicBool,
    report: Mutex<Report>,
    outbox: Mutex<Option<Outbox>>,
}

struct Outbox {
    lease: Lease,
    packer: Packer,
    /// The id of the `resume` that the run is about to act on.
    word: Option<u64>,
}

impl Assignment {
    pub(crate) fn new(worker: Arc<WorkerState>, order: &Order) -> Self {
        let report = Report { worker: Some(worker.name.clone()), ..order.report.clone().going(Outcome::Running) };
        Self {
            observer: worker.watcher.watch(),
            worker,
            interruption: Cancel::new(),
            cancelled: AtomicBool::new(false),
            report: Mutex::new(report),
            outbox: Mutex::new(None),
        }
    }

    pub(crate) fn report(&self) -> Report {
        locked(&self.report).clone()
    }

    /// An error is this worker's own trouble, which another may not have.
    pub(crate) fn serve(self: &Arc<Self>, order: Order, since: SystemTime) -> std::result::Result<Ending, String> {
        let served = self.work(order, since).or_else(|error| {
            let (error, report) = (error.bare(), self.report());
            let text = Secrets::of_user(&self.worker.session.host.user).mask(&error.to_string());
            let is_outage = match &error {
                FleetError::Drive(DriveError::Forge(error) | DriveError::NoAccess(error)) => error.is_transient(),
                other => matches!(other, FleetError::Store(_)),
            };
            Ok(Ending::from(match error {
                FleetError::Superseded => return Err(text),
                _ if self.interruption.is_cancelled() => report.going(Outcome::Queued),
                _ if is_outage => report.halted(Outcome::Parked, Reason::Unreachable, &text),
                _ if error.is_bad_input() => report.halted(Outcome::Stopped, Report::ERROR, &text),
                _ => return Err(text),
            }))
        });
        match &served {
            Ok(ending) => self.worker.watcher.rested(&ending.report),
            Err(text) => self.observer.warn(text),
        }
        served
    }

    fn work(self: &Arc<Self>, order: Order, since: SystemTime) -> Result<Ending> {
        let (host, id) = (&self.worker.session.host, order.report.id.clone());
        // It names folders, and comes from whoever can reach Temporal.
        if id.len() != 16 || hex::decode(&id).is_err() {
            return Err(FleetError::Unusable("the workflow was not started by `proofrun submit`".into()));
        }
        let (lease, stored) = self.worker.store.take(&id, since)?;
        // This very worker may be the one that has just been fenced, and it has to leave the run's folder first.
        let _turn = self.worker.turn(&id);
        let clone = host.fresh_clone(order.report.repository.as_str(), &self.interruption)?;
        let word = order.word.clone().filter(|word| !stored.words.contains(&word.id));
        let ending = host.unpack(&id, &clone, stored.parcels).map_err(Into::into).and_then(|(packer, summary)| {
            *locked(&self.outbox) = Some(Outbox { lease, packer, word: word.as_ref().map(|word| word.id) });
            self.drive(order, word, &clone, summary)
        });
        let is_over = ending.as_ref().is_ok_and(|it| !matches!(it.report.outcome, Outcome::Queued | Outcome::Parked));
        if let Err(error) = host.release(&id, &clone, is_over) {
            self.observer.warn(&format!("the run's files were not removed: {error}"));
        }
        ending
    }

    fn drive(
        self: &Arc<Self>,
        order: Order,
        word: Option<ResumeSignal>,
        clone: &Path,
        run: Option<Summary>,
    ) -> Result<Ending> {
        let interruption = self.interruption.clone();
        let session = Session { observer: self.clone(), interruption, wait: false, ..self.worker.session.clone() };
        let mut ended = match (run, order.brief) {
            (Some(run), _) => self.go_on(&session, run, word)?,
            (None, Some(brief)) => {
                session.start_as(&order.report.id, clone, brief.into_request(self.worker.no_sandbox)?)?
            }
            (None, None) => {
                let problem = "this worker's store does not hold the run; give every worker the same --store";
                return Err(FleetError::Unusable(problem.into()));
            }
        };
        if self.cancelled.load(Ordering::SeqCst) {
            ended = session.host.cancel(&ended.summary)?;
        }
        self.send(false)?;
        let mut report = self.report().ended(&ended.summary, &ended.state);
        if report.is_for(Reason::Interrupted) {
            report = report.going(Outcome::Queued);
        }
        let receipt = ended.summary.receipt.filter(|_| report.outcome == Outcome::Delivered);
        Ok(Ending { report, receipt: receipt.map(fs::read_to_string).transpose()? })
    }

    fn go_on(&self, session: &Session, run: Summary, word: Option<ResumeSignal>) -> Result<Ended> {
        let state = session.host.state(&run)?;
        locked(&self.report).follow(&state);
        if state.spec.options.no_sandbox && !self.worker.no_sandbox {
            return Err(FleetError::Unusable("the run began on a worker with --no-sandbox, and needs one".into()));
        }
        // To resume is to approve, which only a person may do.
        if run.reason == Some(Reason::AwaitingApproval) && word.is_none() {
            return Ok(Ended { summary: run, state });
        }
        Ok(session.resume_copy(&run, word.map(Resumption::from).unwrap_or_default())?)
    }

    /// `resumed` says that the parcel holds the event by which the run acts on a `resume`.
    fn send(&self, resumed: bool) -> Result<()> {
        let mut outbox = locked(&self.outbox);
        // After a failure there is a gap between the packer and the store, so nothing more may be sent.
        let Outbox { mut lease, mut packer, mut word } = outbox.take().ok_or(FleetError::Superseded)?;
        let parcel = packer.next_parcel()?;
        if !parcel.entries.is_empty() {
            lease.append(parcel, word.take_if(|_| resumed))?;
        }
        *outbox = Some(Outbox { lease, packer, word });
        Ok(())
    }
}

impl Observer for Assignment {
    fn event(&self, run: &str, state: &State, event: &Event) {
        // The one event that is heard of before it is stored.
        if !matches!(event, Event::Started { .. }) {
            let mut report = locked(&self.report);
            report.follow(state);
            if let Event::Began { step } = event {
                report.step = Some(step.name().into());
            }
        }
        self.observer.event(run, state, event);
    }

    fn activity(&self, text: &str) {
        self.observer.activity(text);
    }

    fn warn(&self, text: &str) {
        self.observer.warn(text);
    }

    fn secure(&self, event: &Event) -> std::result::Result<(), DriveError> {
        match event {
            // Nothing is spent or done on the strength of these, so they go with the next.
            Event::Noted { .. } | Event::Assigned { .. } => Ok(()),
            _ => self.send(matches!(event, Event::Resumed { .. })).map_err(|error| DriveError::Unsecured(error.into())),
        }
    }
}
