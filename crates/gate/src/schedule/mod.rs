//! Orders and overlaps a suite's runs so that a verdict comes sooner. Nothing here decides one.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::thread;
use std::time::Duration;

use proofrun_config::Network;
use proofrun_languages::{Selection, TestResult, normalize};
use proofrun_model::{Check, TestId};

use crate::error::{Halt, Result, Step};
use crate::evaluation::{Evaluation, JudgeInput};
use crate::layers::list::SuiteRun;
use crate::layers::{canary, flakes, replay, single_build, suite};
use crate::outcome::TestRun;
use crate::project::Component;
use crate::proof::EarlyRuns;
use crate::store::{self, digest};
use crate::workspace::{Lane, Workspace};
use crate::{GateError, Ran};

/// A suite that takes longer is worth an extra start of its runner.
const SLOW: Duration = Duration::from_secs(3);

/// The runs that were made beside the suite's.
#[derive(Default)]
struct Aside {
    canary: Option<canary::CanaryRun>,
    replay: Option<TestRun>,
    proof: EarlyRuns,
    ran: Vec<Ran>,
}

/// Runs and weighs a component's suite on the change. `None` if that blocks.
pub(crate) fn run_suite(
    eval: &mut Evaluation,
    input: &JudgeInput,
    component: Component,
    plan: Option<&replay::Plan>,
) -> Step<Option<SuiteRun>> {
    eval.revisit(input.tree)?;
    targets_first(eval, input, component)?;
    if eval.is_red() {
        return Ok(None);
    }
    let (head, aside) = match single_build::run(eval, input, component)? {
        Some((head, canary)) => {
            suite::weigh(eval, input, component, &head)?;
            (head, Aside { canary, ..Aside::default() })
        }
        None => whole_suite(eval, input, component, plan)?,
    };
    if eval.is_red() {
        return Ok(None);
    }
    eval.workspace.ran.extend(aside.ran);
    Ok(Some(SuiteRun { head, canary: aside.canary, replay: aside.replay, proof: aside.proof, order_dependent: false }))
}

/// Keeps the tests that this attempt broke, for [`targets_first`].
pub(crate) fn note_failures(input: &JudgeInput, component: Component, failing: &[&TestResult]) -> Result<()> {
    store::save(&last_failures(input, component), &failing.iter().take(flakes::MOST).collect::<Vec<_>>())
}

/// A workspace that has never run the base, because the baseline was cached, would compile everything for every change.
pub(crate) fn warm_up(eval: &mut Evaluation, input: &JudgeInput) -> Step<()> {
    let project = &input.session.project;
    if input.record.time() < SLOW
        || !project.each_component().any(|component| component.compiles())
        || eval.workspace.is_warm()?
    {
        return Ok(());
    }
    let (nothing, ran) =
        (Selection::Tests(vec![TestId { file: None, name: "no_test_has_this_name".into() }]), eval.workspace.ran.len());
    eval.workspace.on_base(|workspace| {
        for component in project.each_component().filter(|component| component.compiles()) {
            workspace.check(component, Check::Build)?;
            if component.config.test.is_some() {
                workspace.tests(component, Check::Build, &nothing)?;
            }
        }
        Ok(())
    })?;
    eval.workspace.ran.truncate(ran);
    Ok(())
}

/// Runs and weighs the suite, with the small runs beside it where they can be.
fn whole_suite(
    eval: &mut Evaluation,
    input: &JudgeInput,
    component: Component,
    plan: Option<&replay::Plan>,
) -> Step<(TestRun, Aside)> {
    let timeout = eval.workspace.timeout;
    let (head, aside) = thread::scope(|scope| {
        let aside = may_overlap(eval, input, component).then(|| {
            (
                scope.spawn(|| run_aside(input, component, plan, timeout)),
                scope.spawn(|| EarlyRuns::make(input, component)),
            )
        });
        let head = eval
            .workspace
            .tests(component, Check::Test, &Selection::All)
            .and_then(|head| suite::weigh(eval, input, component, &head).map(|()| head));
        if head.is_err() || eval.is_red() {
            input.session.cancels.aside.cancel();
        }
        let both = |(aside, proof)| {
            let (aside, proof): (Step<Aside>, _) = (join(aside), join(proof));
            Ok(Aside { proof: proof?, ..aside? })
        };
        (head, aside.map(both))
    });
    let head = head?;
    match aside.filter(|_| !eval.is_red()) {
        // It ran out of time or could not install while it shared the machine, so it gets a turn of its own.
        None | Some(Err(Halt::Red(_) | Halt::Error(GateError::Unprepared { .. }))) => Ok((head, Aside::default())),
        Some(Err(error)) => Err(error),
        Some(Ok(aside)) => Ok((head, aside)),
    }
}

fn join<T>(thread: thread::ScopedJoinHandle<T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// Where this run keeps the tests that its last attempt broke.
fn last_failures(input: &JudgeInput, component: Component) -> PathBuf {
    input.session.site.evidence.join(format!("failing-{}.json", &digest(&component.name())[..16]))
}

/// On a slow suite, tries the tests that the change is for or last broke, and spares the rest while those are red.
fn targets_first(eval: &mut Evaluation, input: &JudgeInput, component: Component) -> Step<()> {
    let base = &input.record.of(component).tests;
    if Duration::from_millis(base.ended.ran.millis) < SLOW {
        return Ok(());
    }
    let broken: Vec<TestResult> = store::load(&last_failures(input, component)).unwrap_or_default();
    let to_fix = base.red().filter(|_| input.ask.must_fix_baseline).take(flakes::MOST);
    let known: Vec<_> = to_fix.chain(&broken).filter(|test| !flakes::is_listed(component, test)).collect();
    // Whole files, since an old test may need those before it.
    let required = input.required_of(component).into_iter().map(|test| test.id.file.clone());
    let files: BTreeSet<_> = required.chain(known.iter().filter_map(|test| test.file.clone())).collect();
    let spares_some = base.report.tests.iter().any(|test| test.file.as_ref().is_some_and(|file| !files.contains(file)));
    if files.is_empty() || !spares_some {
        return Ok(());
    }
    let run = eval.workspace.tests(component, Check::Targets, &Selection::Files(files.into_iter().collect()))?;
    // One that fails in another way may only depend on the other files.
    let as_before = |test: &TestResult| {
        known.iter().any(|old| old.id == test.id && normalize(&old.message) == normalize(&test.message))
    };
    let red: Vec<_> = run.red().filter(|test| input.requirement(test).is_some() || as_before(test)).collect();
    eval.add(suite::failed(input, &run, &red));
    Ok(())
}

/// Whether a second checkout is cheap, and two runs at once cannot meet.
fn may_overlap(eval: &Evaluation, input: &JudgeInput, component: Component) -> bool {
    let site = input.session.site;
    let is_light = |component: Component| component.config.build.is_none() && !component.compiles();
    // Each of the two other checkouts may have to install both the base and the change.
    let suite = Duration::from_millis(input.record.of(component).tests.ended.ran.millis);
    let installs_quickly =
        eval.workspace.install_time().map_or(!eval.workspace.prepared_again(), |time| SLOW.max(time * 4) <= suite);
    let is_apart =
        !component.config.exclusive && component.config.network == Network::Private && site.allowed.write.is_empty();
    let walls = site.sandbox.enforcement();
    input.session.project.each_component().all(is_light)
        && eval.workspace.has_aside_lane()
        && installs_quickly
        && is_apart
        && walls.private_network
        && walls.private_tmp
        && thread::available_parallelism().is_ok_and(|cores| cores.get() > 1)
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
    Ok(Aside { ran: workspace.ran, ..aside })
}
