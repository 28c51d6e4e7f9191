//! Orders and overlaps a suite's runs so that a verdict comes sooner. Nothing here decides one.

mod aside;
mod first;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::thread;
use std::time::Duration;

use proofrun_languages::{Selection, TestResult, normalize};
use proofrun_model::{Check, TestId};

use self::aside::Aside;
pub(crate) use self::first::{FirstRun, baseline};
use crate::error::{Result, Step};
use crate::evaluation::{Evaluation, JudgeInput};
use crate::layers::list::SuiteRun;
use crate::layers::{flakes, replay, single_build, suite};
use crate::project::Component;
use crate::store::{self, digest};

/// A suite that takes longer is worth an extra start of its runner.
const SLOW: Duration = Duration::from_secs(3);

/// Installs the change, unless its suite has already run.
pub(crate) fn show_change(eval: &mut Evaluation, input: &JudgeInput) -> Step<()> {
    if let Some(first) = &mut eval.first_run {
        eval.workspace.ran.append(&mut first.commands);
        return Ok(());
    }
    warm_up(eval, input)?;
    eval.lanes = aside::open_lanes(&mut eval.workspace, input)?;
    eval.workspace.show(input.tree)
}

/// Runs and weighs a component's suite on the change. `None` if that blocks.
pub(crate) fn run_suite(
    eval: &mut Evaluation,
    input: &JudgeInput,
    component: Component,
    plan: Option<&replay::Plan>,
) -> Step<Option<SuiteRun>> {
    let done = match eval.first_run.take() {
        Some(first) => Some((first.suite, None)),
        None => {
            eval.revisit(input.tree)?;
            targets_first(eval, input, component)?;
            if eval.is_red() {
                return Ok(None);
            }
            single_build::run(eval, input, component)?
        }
    };
    let (head, aside) = match done {
        Some((head, canary)) => {
            suite::weigh(eval, input, component, &head)?;
            (head, Aside { canary, ..Aside::default() })
        }
        None => aside::with_suite(eval, input, component, plan)?,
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
fn warm_up(eval: &mut Evaluation, input: &JudgeInput) -> Step<()> {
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
    if input.record.suite_time(component) < SLOW {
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
