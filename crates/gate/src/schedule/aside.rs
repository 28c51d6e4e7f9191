//! Makes the small runs in other checkouts while the suite runs on the change: the canaries, the replay and proof's first.

use std::thread;
use std::time::Duration;

use proofrun_config::Network;
use proofrun_languages::Selection;
use proofrun_model::Check;

use super::{SLOW, join};
use crate::error::{Halt, Result, Step};
use crate::evaluation::{Evaluation, JudgeInput};
use crate::layers::{canary, replay, suite};
use crate::outcome::TestRun;
use crate::project::Component;
use crate::proof::{self, EarlyRuns};
use crate::workspace::{Lane, Workspace};
use crate::{GateError, Ran};

/// The runs that were made beside the suite's.
#[derive(Default)]
pub(super) struct Aside {
    pub(super) canary: Option<canary::CanaryRun>,
    pub(super) replay: Option<TestRun>,
    pub(super) proof: EarlyRuns,
    pub(super) ran: Vec<Ran>,
}

/// Whether another checkout needs no build, and two runs of this component cannot meet.
pub(super) fn is_possible(workspace: &Workspace, component: Component) -> bool {
    let session = workspace.session;
    let is_light = |component: Component| component.config.build.is_none() && !component.compiles();
    let is_apart = !component.config.exclusive
        && component.config.network == Network::Private
        && session.site.allowed.write.is_empty();
    let walls = session.site.sandbox.enforcement();
    session.project.each_component().all(is_light)
        && workspace.has_other_lanes()
        && !session.cancels.aside.is_cancelled()
        && is_apart
        && walls.private_network
        && walls.private_tmp
        && thread::available_parallelism().is_ok_and(|cores| cores.get() > 1)
}

/// The other checkouts that are worth having. Each gets a copy of the base's install, so no change may be shown yet.
pub(super) fn open_lanes(workspace: &mut Workspace, input: &JudgeInput) -> Result<Vec<Lane>> {
    let is_reused = workspace.was_installed_before()?;
    let suites = input.components.iter().filter(|component| is_possible(workspace, **component));
    let Some(suite) = suites.map(|component| input.record.suite_time(*component)).max() else { return Ok(Vec::new()) };
    let lanes = if input.ask.proof.is_some() { vec![Lane::Aside, Lane::Proof] } else { vec![Lane::Aside] };
    let Some(install) = workspace.install_time() else { return Ok(lanes) };
    // A copy takes a fraction of an install's time. A quick suite makes up for that only over several changes.
    let pays_at_once = suite >= SLOW.max(install);
    let pays_in_time = is_reused
        && suite * 30 >= install
        && (suite >= SLOW || workspace.installs_alike(&input.session.project.base, input.tree));
    if !pays_at_once && !pays_in_time {
        return Ok(Vec::new());
    }
    match lanes.iter().try_for_each(|lane| workspace.copy_install_to(*lane)) {
        // It could not be copied, and cannot be made again now.
        Err(GateError::Unprepared { .. }) => Ok(Vec::new()),
        copied => copied.map(|()| lanes),
    }
}

/// Runs and weighs the suite, with the small runs beside it where they can be.
pub(super) fn with_suite(
    eval: &mut Evaluation,
    input: &JudgeInput,
    component: Component,
    plan: Option<&replay::Plan>,
) -> Step<(TestRun, Aside)> {
    // Each checkout has to repeat the change's own install, if it had one.
    let installs = eval.workspace.ran.iter().filter(|ran| ran.check == Check::Prepare);
    let install = Duration::from_millis(installs.map(|ran| ran.millis).sum());
    let may_overlap = is_possible(&eval.workspace, component) && install * 3 <= input.record.suite_time(component);
    let [has_aside, has_proof] = [Lane::Aside, Lane::Proof].map(|lane| may_overlap && eval.lanes.contains(&lane));
    let timeout = eval.workspace.timeout;
    let (head, aside, early) = thread::scope(|scope| {
        let aside = has_aside.then(|| scope.spawn(|| run_aside(input, component, plan, timeout)));
        let early = has_proof.then(|| scope.spawn(|| EarlyRuns::make(input, component)));
        let head = eval
            .workspace
            .tests(component, Check::Test, &Selection::All)
            .and_then(|head| suite::weigh(eval, input, component, &head).map(|()| head));
        if head.is_err() || eval.is_red() {
            input.session.cancels.aside.cancel();
        }
        (head, aside.map(join), early.map(join))
    });
    let head = head?;
    if eval.is_red() {
        return Ok((head, Aside::default()));
    }
    let (aside, mut proof) = (or_later(aside)?, or_later(early)?);
    proof.on_base = aside.proof.on_base;
    Ok((head, Aside { proof, ..aside }))
}

/// What ran out of time or could not install while it shared the machine gets a turn of its own.
fn or_later<T: Default>(runs: Option<Step<T>>) -> Step<T> {
    match runs {
        None | Some(Err(Halt::Red(_) | Halt::Error(GateError::Unprepared { .. }))) => Ok(T::default()),
        Some(runs) => runs,
    }
}

fn run_aside(input: &JudgeInput, component: Component, plan: Option<&replay::Plan>, timeout: Duration) -> Step<Aside> {
    let mut workspace = Workspace::new(input.session, Lane::Aside);
    workspace.timeout = timeout;
    let mut aside = Aside::default();
    if let Some(canaries) = canary::CanaryTree::ahead(input, component) {
        workspace.show(&canaries.tree)?;
        aside.canary = Some(canaries.run(&mut workspace, component)?);
    }
    if let Some(plan) = plan {
        match workspace.prepared_again() {
            true => workspace.switch(&plan.tree)?,
            false => workspace.show(&plan.tree)?,
        }
        aside.replay = Some(workspace.tests(component, Check::Replay, &plan.selection)?);
    }
    aside.ran = std::mem::take(&mut workspace.ran);
    aside.proof.on_base = or_later(Some(proof::new_tests_on_base(&mut workspace, input, component)))?;
    Ok(aside)
}
