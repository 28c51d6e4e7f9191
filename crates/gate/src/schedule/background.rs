//! The threads that work in the other checkouts, while the layers go on in the main one.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;
use std::time::Duration;

use super::aside::{Aside, Done, Replays};
use crate::error::{Halt, Step};
use crate::evaluation::{Evaluation, JudgeInput};
use crate::layers::canary::CanaryRun;
use crate::layers::list::{SuiteRun, Suites};
use crate::layers::replay;
use crate::proof::{self, Proved};
use crate::workspace::{Lane, Workspace};
use crate::{GateError, Ran};

/// The layers' end of those threads. The default has none, and so leaves all the work to the layers.
#[derive(Default)]
pub(crate) struct Background {
    start: Option<Sender<Start>>,
    suites: Option<Sender<Suites>>,
    jobs: Jobs,
}

#[derive(Default)]
struct Jobs {
    canaries: Job<Done<Option<CanaryRun>>>,
    replays: Job<Done<Replays>>,
    checks: Job<Vec<Ran>>,
    proved: Job<Option<Proved>>,
}

type Job<T> = Option<Receiver<Step<T>>>;

/// Returns the end that hands in the job's result.
fn expect<T>(job: &mut Job<T>) -> Sender<Step<T>> {
    let (sender, receiver) = channel();
    *job = Some(receiver);
    sender
}

struct Start {
    lanes: Vec<Lane>,
    plan: Option<replay::Plan>,
    timeout: Duration,
}

/// Whatever still runs in the background when `work` returns is cancelled.
pub(crate) fn with_background<T>(input: &JudgeInput, work: impl FnOnce(Background) -> T) -> T {
    let ((start, started), (suites, passed)) = (channel::<Start>(), channel());
    let mut jobs = Jobs::default();
    let (canaries, replays) = (expect(&mut jobs.canaries), expect(&mut jobs.replays));
    let (checks, proved) = (expect(&mut jobs.checks), expect(&mut jobs.proved));
    thread::scope(|scope| {
        scope.spawn(move || {
            let Ok(Start { lanes, plan, timeout }) = started.recv() else { return };
            let (send_on_base, on_base) = channel();
            let open = move |lane| {
                let mut workspace = Workspace::new(input.session, lane);
                workspace.timeout = timeout;
                workspace
            };
            if lanes.contains(&Lane::Proof) {
                let prove = move || proof::beside_suite(&mut open(Lane::Proof), input, &passed, on_base);
                scope.spawn(move || proved.send(prove()).is_ok());
            }
            let mut aside = Aside::new(open(Lane::Aside), input, plan.as_ref());
            if hand_in(&canaries, aside.canaries())
                && hand_in(&replays, aside.replays())
                && hand_in(&checks, aside.checks())
            {
                send_on_base.send(proof::new_tests_on_base(&mut aside.workspace, input).ok().flatten()).ok();
            }
        });
        let result = work(Background { start: Some(start), suites: Some(suites), jobs });
        input.session.cancels.aside.cancel();
        result
    })
}

impl Background {
    pub(super) fn can_start(&self) -> bool {
        self.start.is_some()
    }

    pub(super) fn start(&mut self, lanes: Vec<Lane>, plan: Option<replay::Plan>, timeout: Duration) {
        self.suites.take_if(|_| !lanes.contains(&Lane::Proof));
        if let Some(start) = self.start.take().filter(|_| !lanes.is_empty()) {
            start.send(Start { lanes, plan, timeout }).ok();
        }
    }

    /// Lets proof go on, now that the `suites` have passed.
    pub(crate) fn announce(&mut self, suites: &Suites) {
        if let Some(sender) = self.suites.take() {
            sender
                .send(suites.iter().map(|(name, suite)| (name.clone(), SuiteRun::of(suite.head.clone()))).collect())
                .ok();
        }
    }

    /// Adds to the `suites` the canaries' runs that were made beside theirs.
    pub(crate) fn collect_canaries(&mut self, eval: &mut Evaluation, suites: &mut Suites) -> Step<()> {
        let (mut runs, ran) = self.wait_for(|jobs| jobs.canaries.take())?;
        eval.workspace.ran.extend(ran);
        for (name, suite) in suites {
            suite.canary = suite.canary.take().or(runs.remove(name).flatten());
        }
        Ok(())
    }

    pub(crate) fn collect_replays(&mut self, eval: &mut Evaluation, suites: &mut Suites) -> Step<()> {
        let (mut runs, ran) = self.wait_for(|jobs| jobs.replays.take())?;
        eval.workspace.ran.extend(ran);
        for (name, suite) in suites {
            (suite.replay, suite.without_new_files) = runs.remove(name).unwrap_or_default();
        }
        Ok(())
    }

    /// The type checks and linters that have passed. Only the first call gets them.
    pub(crate) fn passed_checks(&mut self) -> Step<Vec<Ran>> {
        self.wait_for(|jobs| jobs.checks.take())
    }

    /// `None` if proof has yet to be taken.
    pub(crate) fn proved(&mut self) -> Step<Option<Proved>> {
        self.suites = None;
        self.wait_for(|jobs| jobs.proved.take())
    }

    /// A job that a timeout or a failed install ended is left to the main checkout.
    fn wait_for<T: Default>(&mut self, job: impl FnOnce(&mut Jobs) -> Job<T>) -> Step<T> {
        self.start = None;
        match job(&mut self.jobs).and_then(|job| job.recv().ok()) {
            None | Some(Err(Halt::Red(_) | Halt::Error(GateError::Unprepared { .. }))) => Ok(T::default()),
            Some(result) => result,
        }
    }
}

/// Says whether the job went well, and somebody still waits for it.
fn hand_in<T>(job: &Sender<Step<T>>, result: Step<T>) -> bool {
    result.is_ok() & job.send(result).is_ok()
}
