//! The isolation layer: does a test pass only because a new test file, loaded into the same process, patches the code for it?
//!
//! With `cart.subtotal = sum` in a new `test_a.py`, the old tests pass on a broken `subtotal`. Without it they fail.

use proofrun_guard::Kind;
use proofrun_languages::{Selection, TestResult};
use proofrun_model::{Check, Code, Finding, some_of};

use super::flakes;
use super::lineage::Lineage;
use super::list::Runs;
use crate::error::Step;
use crate::evaluation::{Evaluation, JudgeInput};
use crate::outcome::TestRun;
use crate::project::Component;

pub(super) fn run(eval: &mut Evaluation, input: &JudgeInput, runs: &mut Runs) -> Step<bool> {
    let mut is_applied = false;
    for &component in input.components {
        let Some(suite) = runs.suites.get(component.name()) else { continue };
        let may_interfere = suite.order_dependent || !suite.head.report.isolates_files();
        if may_interfere && !eval.is_red() {
            is_applied |= run_without_new_files(eval, input, component, &input.lineage(component, &suite.head))?;
        }
    }
    Ok(is_applied)
}

fn run_without_new_files(
    eval: &mut Evaluation,
    input: &JudgeInput,
    component: Component,
    lineage: &Lineage,
) -> Step<bool> {
    let new = new_test_files(input, component, lineage);
    let tree = input.tree.without_tests(&new);
    // If the new files are the whole change, the baseline is that run already.
    if new.is_empty() || (tree.is_base() && lineage.fixed().next().is_none()) {
        return Ok(false);
    }
    eval.replace(component, &tree)?;
    let run = eval.workspace.tests(component, Check::Replay, &Selection::All)?;
    let (steady, flaky) = flakes::split_flaky(eval, input, component, &tree, dependants(&run, lineage, &new))?;
    let names = some_of(&new);
    let finding = |test: &TestResult| {
        Finding::new(Code::TestPropped, format!("`{}` fails without the new test files: {names}", test.name))
            .file(test.file.as_deref())
            .excerpt(&test.message)
            .help("fix the code itself, and have new tests undo whatever they patch")
            .excusable(new.iter().map(String::as_str))
    };
    eval.add(steady.into_iter().map(finding).chain(flaky).map(|finding| finding.log(run.ended.log())));
    Ok(true)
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
    let stems: Vec<_> = new.iter().filter_map(|path| path.rsplit('/').next()?.split('.').next()).collect();
    let imports = |message: &str| message.contains("odule") && stems.iter().any(|stem| message.contains(stem));
    run.red().filter(|test| lineage.passed(test) && !imports(&test.message)).collect()
}
