//! Orders and overlaps a suite's runs so that a verdict comes sooner. Nothing here decides one.

mod aside;
mod background;
mod first;
mod lanes;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use proofrun_languages::{Selection, TestResult, normalize};
use proofrun_model::Check;

pub(crate) use self::background::{Background, with_background};
pub(crate) use self::first::{FirstRun, baseline};
use crate::error::{Result, Step};
use crate::evaluation::{Evaluation, JudgeInput};
use crate::layers::list::{Runs, SuiteRun};
use crate::layers::{flakes, single_build, suite};
use crate::project::Component;
use crate::store::{self, digest};

/// A suite that takes longer is worth an extra start of its runner.
const SLOW: Duration = Duration::from_secs(3);

/// Installs the change, unless its suite has already run, and starts the work in the other checkouts.
pub(crate) fn show_change(eval: &mut Evaluation, input: &JudgeInput, runs: &mut Runs) -> Step<()> {
    if let Some(first) = &mut eval.first_run {
        eval.workspace.ran.append(&mut first.commands);
        return Ok(());
    }
    // The baseline may have come from the cache.
    if input.record.time() >= SLOW {
        eval.workspace.warm_up()?;
    }
    if runs.background.can_start() {
        let lanes = lanes::open(&mut eval.workspace, input)?;
        runs.background.start(lanes, runs.replay.clone(), eval.workspace.timeout);
    }
    eval.workspace.show(input.tree)
}

/// Runs and weighs a component's suite on the change. `None` if that blocks.
pub(crate) fn run_suite(eval: &mut Evaluation, input: &JudgeInput, component: Component) -> Step<Option<SuiteRun>> {
    let done = match eval.first_run.take() {
        Some(first) => Some((first.suite, None)),
        None => {
            eval.workspace.revisit(input.tree)?;
            targets_first(eval, input, component)?;
            if eval.is_red() {
                return Ok(None);
            }
            single_build::run(eval, input, component)?
        }
    };
    let (head, canary) = match done {
        Some(done) => done,
        None => (eval.workspace.tests(component, Check::Test, &Selection::All)?, None),
    };
    suite::weigh(eval, input, component, &head)?;
    Ok((!eval.is_red()).then(|| SuiteRun { canary, ..SuiteRun::of(head) }))
}

/// Keeps the tests that this attempt broke, for [`targets_first`].
pub(crate) fn note_failures(input: &JudgeInput, component: Component, failing: &[&TestResult]) -> Result<()> {
    store::save(&last_failures(input, component), &failing.iter().take(flakes::MOST).collect::<Vec<_>>())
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
