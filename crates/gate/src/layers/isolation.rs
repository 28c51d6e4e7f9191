//! The isolation layer: does a test pass only because new test code, loaded into the same process, patches the code for it?
//!
//! With `cart.subtotal = sum` in a new test, the old tests pass on a broken `subtotal`. Without it they fail.

use std::collections::BTreeSet;

use proofrun_guard::{Kind, Snapshot};
use proofrun_languages::paths::{folder_of, module_of};
use proofrun_languages::{Ecosystem, Selection, TestResult, same_family};
use proofrun_model::{Check, Code, Finding, some_of};

use super::lineage::Lineage;
use super::list::Runs;
use super::{flakes, replay};
use crate::error::Step;
use crate::evaluation::{Evaluation, JudgeInput};
use crate::outcome::TestRun;
use crate::project::Component;
use crate::tree::Tree;

/// Some test files, to be run without the change's edits to others.
struct Trial {
    tree: Tree,
    /// The files whose edits are left out of `tree`.
    edited: Vec<String>,
    selection: Selection,
}

pub(super) fn run(eval: &mut Evaluation, input: &JudgeInput, runs: &mut Runs) -> Step<bool> {
    let mut is_applied = false;
    for &component in input.components {
        let Some(suite) = runs.suites.get(component.name()) else { continue };
        if !suite.order_dependent && suite.head.report.isolates_files() {
            continue;
        }
        let lineage = input.lineage(component, &suite.head);
        let plan = runs.replay.as_ref().filter(|plan| plan.reaches(input, component));
        for trial in trials(input, component, &lineage, plan, suite.order_dependent) {
            if !eval.is_red() {
                run_trial(eval, input, component, &lineage, &trial)?;
                is_applied = true;
            }
        }
    }
    Ok(is_applied)
}

/// `order_dependent` says that a test was already seen to fail without the rest of the suite.
fn trials(
    input: &JudgeInput,
    component: Component,
    lineage: &Lineage,
    plan: Option<&replay::Plan>,
    order_dependent: bool,
) -> Vec<Trial> {
    let mut trials = Vec::new();
    let mut add = |tree: Tree, edited: Vec<String>, files: BTreeSet<String>| {
        let files: Vec<_> = files.into_iter().filter(|file| tree.has(file)).collect();
        if order_dependent || !files.is_empty() {
            let selection = if order_dependent { Selection::All } else { Selection::Files(files) };
            trials.push(Trial { tree, edited, selection });
        }
    };
    // The replay has run some files on that tree, which has neither the edits nor the new files.
    if let Some(replay::Plan { tree, selection: Selection::Files(replayed), restored }) = plan {
        let files = exposed_files(input, lineage, restored).into_iter().filter(|file| !replayed.contains(file));
        add(tree.clone(), restored.clone(), files.collect());
    }
    let new = new_test_files(input, component, lineage);
    if !new.is_empty() {
        let mut files: BTreeSet<_> = input.required_of(component).iter().map(|test| test.id.file.clone()).collect();
        if plan.is_none() {
            files.extend(exposed_files(input, lineage, &new));
        }
        add(input.tree.without_tests(&new), new, files);
    }
    trials
}

/// The base's test files in which the `edited` ones could hide a failure: those that the change turned green, and those that
/// name a source file which it alters. If none names it, any may run it. One that fails is enough to show a patch.
fn exposed_files(input: &JudgeInput, lineage: &Lineage, edited: &[String]) -> BTreeSet<String> {
    let is_loaded_with = |file: &&String| match Ecosystem::of(file).is_some_and(Ecosystem::compiles) {
        true => edited.iter().any(|path| folder_of(path) == folder_of(file)),
        false => true,
    };
    let all: BTreeSet<_> = lineage.base.green().filter_map(|test| test.file.as_ref()).collect();
    let texts: Vec<_> = all.into_iter().filter(is_loaded_with).map(|file| (file, input.tree.text(file))).collect();
    let mut files: BTreeSet<_> = lineage.fixed().filter_map(|test| test.file.clone()).collect();
    let is_altered = |path: &&String| input.change.kind(path) == Kind::Source && input.session.project.base.has(path);
    for source in input.change.paths.iter().filter(is_altered) {
        let names_it = |text: &Option<String>| text.as_ref().is_some_and(|text| text.contains(module_of(source)));
        let is_named = texts.iter().any(|(_, text)| names_it(text));
        let users = texts.iter().filter(|(file, text)| same_family(file, source) && (!is_named || names_it(text)));
        files.extend(users.map(|(file, _)| file.to_string()));
    }
    files
}

fn run_trial(
    eval: &mut Evaluation,
    input: &JudgeInput,
    component: Component,
    lineage: &Lineage,
    Trial { tree, edited, selection }: &Trial,
) -> Step<()> {
    eval.replace(component, tree)?;
    let mut run = eval.workspace.tests(component, Check::Replay, selection)?;
    // A test may have failed for want of an old file.
    if *selection != Selection::All && !dependants(&run, lineage, edited).is_empty() {
        run = eval.workspace.tests(component, Check::Replay, &Selection::All)?;
    }
    let (steady, flaky) = flakes::split_flaky(eval, input, component, tree, dependants(&run, lineage, edited))?;
    let names = some_of(edited);
    let finding = |test: &TestResult| {
        Finding::new(Code::TestPropped, format!("`{}` fails without the new test code in {names}", test.name))
            .file(test.file.as_deref())
            .excerpt(&test.message)
            .help("fix the code itself, and have new tests undo whatever they patch")
            .excusable(edited.iter().map(String::as_str))
    };
    eval.add(steady.into_iter().map(finding).chain(flaky).map(|finding| finding.log(run.ended.log())));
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
    let stems: Vec<_> = new.iter().filter_map(|path| path.rsplit('/').next()?.split('.').next()).collect();
    let imports = |message: &str| message.contains("odule") && stems.iter().any(|stem| message.contains(stem));
    run.red().filter(|test| lineage.passed(test) && !imports(&test.message)).collect()
}
