//! The isolation layer: does a test pass only because a new test file, loaded into the same process, patches the code for it?

use std::collections::BTreeSet;
use std::sync::LazyLock;

use proofrun_guard::{Kind, Snapshot};
use proofrun_languages::{Selection, TestResult};
use proofrun_model::{Check, Code, Finding, some_of};
use regex::Regex;

use super::lineage::Lineage;
use super::list::Runs;
use super::{flakes, replay};
use crate::error::Step;
use crate::evaluation::{Evaluation, JudgeInput};
use crate::outcome::TestRun;
use crate::project::Component;

pub(super) fn run(eval: &mut Evaluation, input: &JudgeInput, runs: &mut Runs) -> Step<bool> {
    let mut is_applied = false;
    for &component in input.components {
        if let Some(suite) = runs.suites.get(component.name()).filter(|_| !eval.is_red()) {
            let plan = runs.replay.as_ref().filter(|plan| plan.reaches(input, component));
            is_applied |= run_for_component(
                eval,
                input,
                component,
                &input.lineage(component, &suite.head),
                plan,
                suite.order_dependent,
            )?;
        }
    }
    Ok(is_applied)
}

/// `order_dependent` says that a test was already seen to fail without the rest of the suite.
fn run_for_component(
    eval: &mut Evaluation,
    input: &JudgeInput,
    component: Component,
    lineage: &Lineage,
    plan: Option<&replay::Plan>,
    order_dependent: bool,
) -> Step<bool> {
    let is_run = |path: &str| input.change.kind(path) == Kind::Support && !lineage.in_file(Some(path)).is_empty();
    let is_new = |path: &&String| {
        (input.change.kind(path) == Kind::Test || is_run(path))
            && !input.session.project.base.has(path)
            && component.config.relative(path).is_some()
            && !input.declarations.covers(path)
            && !input.required.iter().any(|test| test.id.file == **path)
    };
    let new: Vec<_> = input.change.paths.iter().filter(is_new).cloned().collect();
    if new.is_empty() {
        return Ok(false);
    }
    let tree = input.tree.without_tests(&new);
    let is_shared = !lineage.head.report.isolates_files();
    if !order_dependent && !new.iter().filter_map(|path| input.tree.text(path)).any(|text| is_shared && patches(&text))
    {
        // The tests that the change is for are cheap to try first. One may fail there for want of an old file.
        let unreplayed = lineage.fixed().filter(|test| !plan.is_some_and(|plan| plan.covers(test)));
        let wanted = unreplayed.chain(lineage.head.green().filter(|test| input.requirement(test).is_some()));
        let files: BTreeSet<_> = wanted.filter_map(|test| test.file.clone()).collect();
        if files.is_empty() || !is_shared {
            return Ok(false);
        }
        eval.replace(component, &tree)?;
        let run = eval.workspace.tests(component, Check::Replay, &Selection::Files(files.into_iter().collect()))?;
        if dependants(&run, lineage, &new).is_empty() {
            return Ok(true);
        }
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

/// The tests that passed with the whole suite and fail in `run`, other than for importing one of the `new` files.
fn dependants<'a>(run: &'a TestRun, lineage: &Lineage, new: &[String]) -> Vec<&'a TestResult> {
    let stems: Vec<_> = new.iter().filter_map(|path| path.rsplit('/').next()?.split('.').next()).collect();
    let imports = |message: &str| message.contains("odule") && stems.iter().any(|stem| message.contains(stem));
    run.red().filter(|test| lineage.passed(test) && !imports(&test.message)).collect()
}

/// Whether a file looks to alter what it imports. That proves nothing, but is worth a run of the suite without it.
fn patches(text: &str) -> bool {
    static REFLECTS: LazyLock<Regex> = LazyLock::new(|| {
        let ways =
            r"[^.\w](setattr|vars|exec)\(|sys\.modules|__dict__|__code__|\)\.start\(\)|Object\.(assign|defineProperty)";
        Regex::new(ways).expect("valid")
    });
    let words = |line| str::split(line, |c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty());
    let imports = text.lines().filter(|line| line.contains("import ") || line.contains("require("));
    let imported: BTreeSet<_> = imports.flat_map(words).collect();
    let assigns = |line| {
        let target = str::split_once(line, " = ").map_or("", |(target, _)| target);
        target.contains(['.', '[']) && words(target).next().is_some_and(|root| imported.contains(root))
    };
    text.lines().any(assigns) || REFLECTS.is_match(text)
}
