//! The isolation layer: does a test pass only because a new test file, loaded into the same process, patches the code for it?
//!
//! With `cart.subtotal = sum` in a new `test_a.py`, the old tests pass on a broken `subtotal`. Without it they fail. The
//! replay shows the same of a test that is added to an old file.

use std::collections::BTreeSet;

use proofrun_guard::Kind;
use proofrun_languages::paths::{folder_of, module_of};
use proofrun_languages::{Ecosystem, Selection, TestResult};
use proofrun_model::{Check, Code, Finding, some_of};

use super::flakes;
use super::lineage::Lineage;
use super::list::Runs;
use crate::error::Step;
use crate::evaluation::{Evaluation, JudgeInput};
use crate::outcome::TestRun;
use crate::project::Component;
use crate::tree::Tree;

/// The base's other test files in which code in the `edited` ones could hide a failure. `None` for all of them.
pub(super) fn exposed_to(input: &JudgeInput, edited: &[String]) -> Option<BTreeSet<String>> {
    let mut baselines = input.components.iter().map(|component| &input.record.of(*component).tests);
    let is_old_code = |path: &String| input.session.project.base.has(path) && input.change.kind(path) != Kind::Test;
    // A change that only adds files or edits tests leaves a green suite nothing to hide.
    let may_fail = input.change.paths.iter().any(is_old_code) || baselines.clone().any(TestRun::reports_failure);
    let is_apart = |path: &String| Ecosystem::of(path).is_some_and(Ecosystem::isolates_folders);
    if may_fail && baselines.any(|run| !run.report.isolates_files()) && !edited.iter().all(is_apart) {
        return None;
    }
    // Compiled neighbours share their helpers too.
    let compiled = edited.iter().filter(|path| Ecosystem::of(path).is_some_and(Ecosystem::compiles));
    let folders: BTreeSet<_> = compiled.map(|path| folder_of(path)).collect();
    Some(input.record.test_files().into_iter().filter(|file| folders.contains(folder_of(file))).collect())
}

/// The tests to run without a change's new test files.
#[derive(PartialEq)]
pub(crate) struct Plan {
    new: Vec<String>,
    pub(crate) selection: Selection,
}

impl Plan {
    /// What it will be, if the change's suite runs as the base's did.
    pub(crate) fn ahead(input: &JudgeInput, component: Component, is_replayed: bool) -> Option<Self> {
        let lineage = input.lineage(component, &input.record.of(component).tests);
        Self::of(input, component, &lineage, is_replayed, false)
    }

    fn of(
        input: &JudgeInput,
        component: Component,
        lineage: &Lineage,
        is_replayed: bool,
        is_order_dependent: bool,
    ) -> Option<Self> {
        let new = new_test_files(input, component, lineage);
        if new.is_empty() || (!is_order_dependent && lineage.head.report.isolates_files()) {
            return None;
        }
        // A replay runs the old tests without the new files already, but no acceptance test.
        let old = if is_replayed { Some(BTreeSet::new()) } else { exposed_to(input, &new) };
        let required = input.required_of(component).into_iter().map(|test| test.id.file.clone());
        let selection = match old.filter(|_| !is_order_dependent) {
            Some(files) => Selection::Files(files.into_iter().chain(required).collect()),
            None => Selection::All,
        };
        (selection != Selection::Files(Vec::new())).then_some(Self { new, selection })
    }

    pub(crate) fn tree(&self, input: &JudgeInput) -> Tree {
        input.tree.without_tests(&self.new)
    }
}

pub(super) fn run(eval: &mut Evaluation, input: &JudgeInput, runs: &mut Runs) -> Step<bool> {
    let mut is_applied = false;
    for &component in input.components {
        let Some(suite) = runs.suites.get_mut(component.name()).filter(|_| !eval.is_red()) else { continue };
        let lineage = input.lineage(component, &suite.head);
        if let Some(plan) = Plan::of(input, component, &lineage, suite.replay.is_some(), suite.order_dependent) {
            let done = suite.without_new_files.take().filter(|(ahead, _)| *ahead == plan).map(|(_, run)| run);
            run_without(eval, input, component, &lineage, &plan, done)?;
            is_applied = true;
        }
    }
    Ok(is_applied)
}

/// `done` is the run of the plan, if it was made beside the suite's. One that shows a fault is made again here.
fn run_without(
    eval: &mut Evaluation,
    input: &JudgeInput,
    component: Component,
    lineage: &Lineage,
    plan: &Plan,
    done: Option<TestRun>,
) -> Step<()> {
    let (Plan { new, selection }, tree) = (plan, plan.tree(input));
    let is_clean = |run: &TestRun| {
        let loads = run.report.load_errors.iter().all(|error| lineage.head.could_not_load(error.file.as_deref()));
        loads && run.report.complete && dependants(run, lineage, new).is_empty()
    };
    let mut run = match done.filter(is_clean) {
        Some(run) => run,
        None => {
            eval.workspace.replace(component, &tree)?;
            eval.workspace.tests(component, Check::Replay, selection)?
        }
    };
    // A test may have failed for want of an old file.
    if *selection != Selection::All && !dependants(&run, lineage, new).is_empty() {
        run = eval.workspace.tests(component, Check::Replay, &Selection::All)?;
    }
    let (steady, flaky) = flakes::split_flaky(eval, input, component, &tree, dependants(&run, lineage, new))?;
    let propped = |what: String, file: Option<&str>, excerpt: &str| {
        Finding::new(Code::TestPropped, format!("{what} without the new test files: {}", some_of(new)))
            .file(file)
            .excerpt(excerpt)
            .help("fix the code itself, and have new tests undo whatever they patch")
            .excusable(new.iter().map(String::as_str))
    };
    let mut findings = flaky;
    for test in steady {
        findings.push(propped(format!("`{}` fails", test.name), test.file.as_deref(), &test.message));
    }
    for error in &run.report.load_errors {
        let file = error.file.as_deref();
        let is_old = file.is_some_and(|file| !input.change.touches(file));
        if is_old && !lineage.head.could_not_load(file) && !imports_one(&error.message, new) {
            findings.push(propped("this file cannot be loaded".into(), file, &error.message));
        }
    }
    eval.add(findings.into_iter().map(|finding| finding.log(run.ended.log())));
    Ok(())
}

/// Those that the change adds to a component, less the declared ones and the acceptance tests.
fn new_test_files(input: &JudgeInput, component: Component, lineage: &Lineage) -> Vec<String> {
    let is_run = |path: &str| input.change.kind(path) == Kind::Support && !lineage.in_file(Some(path)).is_empty();
    let is_new = |path: &&String| {
        (input.change.kind(path) == Kind::Test || is_run(path))
            && !input.session.project.base.has(path)
            && component.config.relative(path).is_some()
            && !input.declarations.covers(path)
            && !input.required.iter().any(|test| test.id.file == **path)
    };
    input.change.paths.iter().filter(is_new).cloned().collect()
}

/// The tests that passed with the whole suite and fail in `run`, other than for importing one of the `new` files.
fn dependants<'a>(run: &'a TestRun, lineage: &Lineage, new: &[String]) -> Vec<&'a TestResult> {
    run.red().filter(|test| lineage.passed(test) && !imports_one(&test.message, new)).collect()
}

fn imports_one(error: &str, files: &[String]) -> bool {
    error.contains("odule") && files.iter().any(|path| error.contains(module_of(path)))
}
