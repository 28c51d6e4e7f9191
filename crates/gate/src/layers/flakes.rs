//! Tells flaky tests from broken ones.

use std::collections::{BTreeSet, HashSet};

use proofrun_languages::{Outcome, Selection, TestResult};
use proofrun_model::{Check, Code, Finding};

use crate::error::Step;
use crate::evaluation::{Evaluation, JudgeInput};
use crate::outcome::TestRun;
use crate::project::Component;
use crate::tree::Tree;
use crate::workspace::Workspace;

pub(super) const RERUNS: usize = 3;
/// A test that passed on the base gets this many chances to fail there. One that fails every third time is then
/// recognised 98 times in 100.
const BASE_RERUNS: usize = 10;
/// More failures than this at once are breakage, not chance.
pub(crate) const MOST: usize = 50;
const RETRIED: &str = "passed only when its runner tried it again";

/// Whether the component's `flaky` names this test, its function or its file.
pub(crate) fn is_listed(component: Component, test: &TestResult) -> bool {
    component.config.flaky.iter().flat_map(|entry| [entry.clone(), component.config.join(entry)]).any(|entry| {
        let named = entry
            .split_once("::")
            .is_some_and(|(file, name)| test.file.as_deref() == Some(file) && test.is_called(name));
        named || [Some(&test.id), Some(&test.name), test.file.as_ref()].contains(&Some(&entry))
    })
}

/// The ids of those of `tests` that have the `wanted` outcome in some run of them alone, out of `times`.
pub(super) fn ever(
    workspace: &mut Workspace,
    component: Component,
    tests: &[&TestResult],
    times: usize,
    wanted: fn(Outcome) -> bool,
) -> Step<HashSet<String>> {
    let mut seen = HashSet::new();
    for _ in 0..times {
        let left: Vec<_> = tests.iter().filter(|test| !seen.contains(&test.id)).map(|test| test.test.clone()).collect();
        if left.is_empty() {
            break;
        }
        let run = workspace.tests(component, Check::Rerun, &Selection::Tests(left))?;
        seen.extend(run.report.tests.into_iter().filter(|test| wanted(test.outcome)).map(|test| test.id));
        // A test that its runner tried again has failed as well as passed.
        seen.extend(run.report.retried.into_iter().filter(|_| wanted(Outcome::Failed)));
    }
    Ok(seen)
}

pub(super) fn passes(outcome: Outcome) -> bool {
    outcome == Outcome::Passed
}

/// A listed test that happened to fail on the base is not red there, or a change could break it unnoticed.
pub(crate) fn settle_listed(workspace: &mut Workspace, component: Component, base: &mut TestRun) -> Step<()> {
    let listed: Vec<_> = base.red().filter(|test| is_listed(component, test)).take(MOST).collect();
    let passed = ever(workspace, component, &listed, RERUNS, passes)?;
    for test in base.report.tests.iter_mut().filter(|test| passed.contains(&test.id)) {
        (test.outcome, test.message) = (Outcome::Passed, String::new());
    }
    if !passed.is_empty() && !base.reports_failure() {
        base.ended.ran.exit = Some(0);
        base.ended.ran.counts = Some(crate::outcome::counts(&base.report));
    }
    Ok(())
}

/// Whether all that was red in a run of the base is red again. Only that much is run, where the runner allows.
pub(crate) fn fails_again(workspace: &mut Workspace, component: Component, base: &TestRun) -> Step<bool> {
    if component.config.test.is_none() || (base.ended.succeeded() && !base.reports_failure()) {
        return Ok(true);
    }
    let (red, errors) = (base.red().collect::<Vec<_>>(), &base.report.load_errors);
    let files = red.iter().map(|test| &test.file).chain(errors.iter().map(|error| &error.file));
    // Whole files, since a test may fail only after those before it.
    let files: Option<BTreeSet<_>> = files.cloned().collect();
    let selection = files.filter(|files| !files.is_empty()).map(|files| Selection::Files(files.into_iter().collect()));
    let again = workspace.tests(component, Check::Rerun, &selection.unwrap_or_default())?;
    let red_again: HashSet<_> = again.red().map(|test| &test.id).collect();
    Ok(red.iter().all(|test| red_again.contains(&test.id))
        && errors.iter().all(|error| again.could_not_load(error.file.as_deref()))
        && (base.reports_failure() || again.ended.ran.exit == base.ended.ran.exit))
}

/// Splits the tests that failed on `tree` into those that always do, and findings about those that do not.
pub(crate) fn split_flaky<'a>(
    eval: &mut Evaluation,
    input: &JudgeInput,
    component: Component,
    tree: &Tree,
    failing: Vec<&'a TestResult>,
) -> Step<(Vec<&'a TestResult>, Vec<Finding>)> {
    if failing.is_empty() {
        return Ok((failing, Vec::new()));
    }
    // No rerun could excuse the others: they are new, or required, or the very tests that were to be fixed.
    let green: HashSet<_> = input.record.of(component).tests.green().map(|test| test.id.as_str()).collect();
    let is_doubtful = |test: &&TestResult| {
        input.requirement(test).is_none() && (green.contains(test.id.as_str()) || is_listed(component, test))
    };
    let doubtful: Vec<_> = failing.iter().copied().filter(is_doubtful).collect();
    if doubtful.is_empty() || doubtful.len() > MOST {
        return Ok((failing, Vec::new()));
    }
    eval.workspace.revisit(tree)?;
    let passed = ever(&mut eval.workspace, component, &doubtful, RERUNS, passes)?;
    let (unsteady, steady): (Vec<_>, Vec<_>) =
        failing.into_iter().partition(|test| is_doubtful(test) && passed.contains(&test.id));

    Ok((steady, explain(eval, input, component, &unsteady, "failed, then passed alone")?))
}

/// Findings about the tests that passed only when their own runner tried them again.
pub(crate) fn retried(
    eval: &mut Evaluation,
    input: &JudgeInput,
    component: Component,
    head: &TestRun,
) -> Step<Vec<Finding>> {
    let base = &input.record.of(component).tests;
    let red: HashSet<_> = base.red().map(|test| &test.id).collect();
    let green: HashSet<_> = base.green().map(|test| &test.id).collect();
    let (mut findings, mut doubtful) = (Vec::new(), Vec::new());
    for test in head.green().filter(|test| head.report.retried.contains(&test.id)) {
        let said = |code, why: &str| {
            Finding::new(code, format!("`{}` {RETRIED}; {why}", test.name)).file(test.file.as_deref())
        };
        let was_red = red.contains(&test.id);
        if input.requirement(test).is_some() || (was_red && input.ask.must_fix_baseline) {
            findings.push(said(Code::TestUnstable, "it has to pass every time").requirement(input.requirement(test)));
        } else if was_red || base.report.retried.contains(&test.id) {
            findings.push(said(Code::TestFlaky, "it fails on the base too").note());
        } else if green.contains(&test.id) || is_listed(component, test) {
            doubtful.push(test);
        } else {
            findings.push(said(Code::TestUnstable, "it is new").help("make it pass on its first try"));
        }
    }
    findings.extend(explain(eval, input, component, &doubtful, RETRIED)?);
    Ok(findings)
}

/// A note on each test that is listed or flakes on the base too, and a block for any other.
fn explain(
    eval: &mut Evaluation,
    input: &JudgeInput,
    component: Component,
    unsteady: &[&TestResult],
    what: &str,
) -> Step<Vec<Finding>> {
    // It is remembered for this run alone.
    let question = |test: &TestResult| ("flaky", component.name(), test.id.clone(), &input.session.site.evidence);
    let is_known =
        |test: &TestResult| is_listed(component, test) || input.session.recall(&question(test)) == Some(true);
    let unknown: Vec<_> = unsteady.iter().copied().filter(|test| !is_known(test)).collect();
    if !unknown.is_empty() {
        eval.workspace.show_as_base(&input.session.project.base)?;
        eval.workspace.build()?;
        let flaking = ever(&mut eval.workspace, component, &unknown, BASE_RERUNS, Outcome::is_red)?;
        unknown
            .iter()
            .filter(|test| flaking.contains(&test.id))
            .try_for_each(|test| input.session.remember(&question(test), &true))?;
    }
    let finding = |test: &&TestResult| {
        let (name, file) = (&test.name, test.file.as_deref());
        if is_known(test) {
            let why = if is_listed(component, test) {
                "proofrun.toml lists it as flaky"
            } else {
                "it flakes on the base too"
            };
            return Finding::new(Code::TestFlaky, format!("`{name}` {what}; {why}")).file(file).note();
        }
        Finding::new(Code::TestUnstable, format!("`{name}` {what}; on the base it passed every time"))
            .file(file)
            .excerpt(&test.message)
            .help("look for state that the change lets leak between tests, or for a race")
            .identity("")
    };
    Ok(unsteady.iter().map(finding).collect())
}
