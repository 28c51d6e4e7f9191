//! The threads that work in the other checkouts, while the layers go on in the main one.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;
use std::time::Duration;

use super::aside::{self, Aside};
use crate::GateError;
use crate::error::{Halt, Step};
use crate::evaluation::{Evaluation, JudgeInput};
use crate::layers::list::{SuiteRun, Suites};
use crate::layers::replay;
use crate::proof::{self, Proved};
use crate::workspace::{Lane, Workspace};

/// The layers' end of those threads. The default has none, and so leaves all the work to the layers.
#[derive(Default)]
pub(crate) struct Background {
    start: Option<Sender<Start>>,
    suites: Option<Sender<Suites>>,
    aside: Option<Receiver<Step<Aside>>>,
    proved: Option<Receiver<Step<Option<Proved>>>>,
}

struct Start {
    lanes: Vec<Lane>,
    plan: Option<replay::Plan>,
    timeout: Duration,
}

/// Whatever still runs in the background when `work` returns is cancelled.
pub(crate) fn with_background<T>(input: &JudgeInput, work: impl FnOnce(Background) -> T) -> T {
    let ((start, started), (suites, passed)) = (channel::<Start>(), channel());
    let ((send_aside, aside), (send_proved, proved)) = (channel(), channel());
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
                scope.spawn(move || send_proved.send(prove()).is_ok());
            }
            let run_aside = |mut workspace| {
                send_aside.send(Ok(aside::canaries(&mut workspace, input, plan.as_ref())?)).ok();
                send_aside.send(Ok(aside::replays(&mut workspace, input, plan.as_ref())?)).ok();
                send_on_base.send(proof::new_tests_on_base(&mut workspace, input).ok().flatten()).ok();
                Ok(())
            };
            if let Err(halt) = run_aside(open(Lane::Aside)) {
                send_aside.send(Err(halt)).ok();
            }
        });
        let result =
            work(Background { start: Some(start), suites: Some(suites), aside: Some(aside), proved: Some(proved) });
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

    /// Adds to the `suites` the runs that were made beside theirs: at the first call the canaries', and then the replays.
    pub(crate) fn collect(&mut self, eval: &mut Evaluation, suites: &mut Suites) -> Step<()> {
        self.start = None;
        let Aside { mut runs, ran } = wait_for(&self.aside)?;
        eval.workspace.ran.extend(ran);
        for (name, suite) in suites {
            let runs = runs.remove(name).unwrap_or_default();
            (suite.replay, suite.without_new_files) = (runs.replay, runs.without_new_files);
            suite.canary = suite.canary.take().or(runs.canary);
        }
        Ok(())
    }

    /// `None` if proof has yet to be taken.
    pub(crate) fn proved(&mut self) -> Step<Option<Proved>> {
        (self.start, self.suites) = (None, None);
        wait_for(&self.proved)
    }
}

/// A job that a timeout or a failed install ended is left to the main checkout.
fn wait_for<T: Default>(job: &Option<Receiver<Step<T>>>) -> Step<T> {
    match job.as_ref().and_then(|job| job.recv().ok()) {
        None | Some(Err(Halt::Red(_) | Halt::Error(GateError::Unprepared { .. }))) => Ok(T::default()),
        Some(result) => result,
    }
}
