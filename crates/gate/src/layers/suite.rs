//! The layers that install a change, build it, and run its suite.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashSet};

use proofrun_languages::{Outcome, Selection, TestResult};
use proofrun_model::{Check, Code, Finding};

use super::lineage::Lineage;
use super::list::Runs;
use super::{checks, flakes, ledger, replay, unchecked};
use crate::error::Step;
use crate::evaluation::{Evaluation, JudgeInput};
use crate::outcome::TestRun;
use crate::project::Component;
use crate::{Ran, Scope, schedule, unusable};

pub(super) fn prepare(eval: &mut Evaluation, input: &JudgeInput, runs: &mut Runs) -> Step<bool> {
    runs.replay = replay::Plan::of(input);
    if input.tree.is_base() {
        eval.add(input.record.borrowed.iter().cloned());
    } else {
        schedule::show_change(eval, input, runs)?;
        let borrowed = eval.workspace.borrowed()?;
        eval.add(borrowed);
    }
    Ok(input.components.iter().any(|component| component.prepare_for(input.tree).is_some()))
}

pub(super) fn build(eval: &mut Evaluation, input: &JudgeInput, _: &mut Runs) -> Step<bool> {
    // A component that the change leaves alone is built too, since the others may use its output.
    for component in input.session.project.each_component() {
        if input.tree.is_base() {
            checks::as_on_base(eval, input, component, Check::Build);
        } else {
            let found = eval.check(input, component, Check::Build)?;
            eval.add(found);
        }
    }
    Ok(input.session.project.each_component().any(|component| component.command(Check::Build).is_some()))
}

pub(super) fn ledger(eval: &mut Evaluation, input: &JudgeInput, runs: &mut Runs) -> Step<bool> {
    for &component in input.components.iter().filter(|component| component.config.test.is_some()) {
        if eval.is_red() {
            break;
        } else if input.tree.is_base() {
            as_on_base(eval, input, component);
        } else if let Some(suite) = schedule::run_suite(eval, input, component)? {
            runs.suites.insert(component.name().into(), suite);
        }
    }
    if !eval.is_red() {
        eval.add(unmet(input, &eval.workspace.ran));
        eval.add(unchecked::unreached(input, runs));
    }
    if !eval.is_red() {
        runs.background.announce(&runs.suites);
    }
    Ok(input.components.iter().any(|component| component.config.test.is_some()))
}

/// The baseline has already run this very tree.
fn as_on_base(eval: &mut Evaluation, input: &JudgeInput, component: Component) {
    let tests = &input.record.of(component).tests;
    eval.workspace.ran.push(tests.ended.ran.clone());
    let lineage = input.lineage(component, tests);
    eval.add(failed(input, tests, &due(input, &lineage)));
    compare(eval, input, component, &lineage);
}

/// The ledger of one component, with the tracked files and the flakes.
pub(crate) fn weigh(eval: &mut Evaluation, input: &JudgeInput, component: Component, head: &TestRun) -> Step<()> {
    let head = &*with_moved_tests(eval, input, component, head)?;
    let lineage = input.lineage(component, head);
    let written = eval.recheck_files(input)?;
    eval.add(written);
    let (steady, mut flaky) = flakes::split_flaky(eval, input, component, input.tree, due(input, &lineage))?;
    flaky.extend(flakes::retried(eval, input, component, head)?);
    eval.add(failed(input, head, &steady));
    schedule::note_failures(input, component, &steady)?;
    eval.add(flaky.into_iter().map(|finding| finding.log(head.ended.log())));
    compare(eval, input, component, &lineage);
    Ok(())
}

/// All of the ledger but the failing tests.
fn compare(eval: &mut Evaluation, input: &JudgeInput, component: Component, lineage: &Lineage) {
    let head = lineage.head;
    eval.add(ledger::compare(lineage, input.ask.must_fix_baseline));
    eval.add(absent(input, component, head));
    if !eval.is_red()
        && let Some(why) = unusable::cannot_start(component, head, input.tree)
    {
        let advice = unchecked::sandbox_advice(input, head).map(|advice| format!("{advice}\n")).unwrap_or_default();
        let finding =
            if input.ask.accept_baseline { Finding::blind(why) } else { Finding::new(Code::BaselineUnusable, why) };
        let help = format!("{advice}fix what stops them; `--accept-baseline` judges by the tests that do start");
        eval.add([finding.help(help).log(head.ended.log())]);
    }
    if !eval.is_red() {
        eval.add(unusable::finds_no_test(input, component, lineage));
    }
    unchecked::name(eval, input, component, lineage);
}

/// A run, with the results of its tests that moved to other components. They have to run there.
fn with_moved_tests<'a>(
    eval: &mut Evaluation,
    input: &JudgeInput,
    component: Component,
    head: &'a TestRun,
) -> Step<Cow<'a, TestRun>> {
    let project = &input.session.project;
    let mut head = Cow::Borrowed(head);
    for other in project.each_component().filter(|other| other.name() != component.name()) {
        let moves = input
            .inventory
            .fates
            .iter()
            .flat_map(|fate| fate.successors.iter().map(|new| (&fate.test.file, &new.file)));
        let moves: BTreeSet<_> = moves.filter(|(old, new)| old != new).collect();
        let homes = moves.into_iter().filter(|(old, new)| project.owns(component, old) && project.owns(other, new));
        let files: Vec<_> = homes.map(|(_, new)| new.clone()).collect();
        if !files.is_empty() {
            let run = eval.workspace.tests(other, Check::Targets, &Selection::Files(files))?;
            head.to_mut().report.tests.extend(run.green().cloned());
        }
    }
    Ok(head)
}

/// The failures that count: the new ones, and those of required tests however old.
pub(super) fn due<'a>(input: &JudgeInput, lineage: &Lineage<'a>) -> Vec<&'a TestResult> {
    let mut due = ledger::new_failures(lineage, input.ask.must_fix_baseline);
    let required = lineage.head.red().filter(|test| input.requirement(test).is_some());
    due.splice(..0, required);
    let mut seen = HashSet::new();
    due.retain(|test| seen.insert(&test.id));
    due
}

pub(crate) fn failed(input: &JudgeInput, run: &TestRun, tests: &[&TestResult]) -> Vec<Finding> {
    let advice = tests.first().and_then(|_| unchecked::sandbox_advice(input, run));
    let mut findings = ledger::failures(run, tests, input.tree);
    for (finding, test) in findings.iter_mut().zip(tests) {
        (finding.requirement, finding.help) = (input.requirement(test), advice.clone());
    }
    findings
}

/// Required tests that neither passed nor failed.
fn absent(input: &JudgeInput, component: Component, head: &TestRun) -> Vec<Finding> {
    let mut findings = Vec::new();
    for wanted in input.required_of(component) {
        let results: Vec<_> = head.report.tests.iter().filter(|test| test.is(&wanted.id)).collect();
        let unloaded = head.report.load_errors.iter().find(|error| error.file.as_ref() == Some(&wanted.id.file));
        let finding = match (
            results.first(),
            unloaded.or(head.report.load_errors.first().filter(|_| head.report.tests.is_empty())),
        ) {
            _ if results.iter().any(|test| test.outcome != Outcome::Skipped) => continue,
            (Some(skipped), _) => {
                Finding::new(Code::AcceptanceNotRun, format!("`{}` must pass, and was skipped", wanted.id.name))
                    .excerpt(&skipped.message)
            }
            (None, Some(error)) => {
                let own = error.file.as_ref() == Some(&wanted.id.file);
                findings.push(ledger::load_failure(head, error).requirement(own.then_some(wanted.requirement)));
                continue;
            }
            (None, None) => {
                Finding::new(Code::AcceptanceNotRun, format!("`{}` must pass, and did not run", wanted.id.name))
            }
        };
        findings.push(finding.file(Some(&wanted.id.file)).requirement(Some(wanted.requirement)).log(head.ended.log()));
    }
    findings
}

/// What no single component can see: a required test that none of them runs, or no passing test anywhere.
fn unmet(input: &JudgeInput, ran: &[Ran]) -> Vec<Finding> {
    let orphans = input.required.iter().filter(|wanted| input.session.project.owner(&wanted.id.file).is_none());
    let mut findings: Vec<_> = orphans
        .map(|wanted| {
            let finding =
                Finding::new(Code::AcceptanceNotRun, format!("`{}` is in no component that has tests", wanted.id.name));
            finding.file(Some(&wanted.id.file)).requirement(Some(wanted.requirement))
        })
        .collect();
    let suites = || ran.iter().filter(|ran| ran.check == Check::Test);
    if input.ask.scope == Scope::Full && !ran.iter().any(Ran::has_passing_test) {
        let base = input
            .session
            .project
            .each_component()
            .map(|component| &input.record.of(component).tests)
            .find(|run| !run.ended.excerpt.is_empty());
        let finding = Finding::new(Code::NoTests, "no test ran and passed, so nothing is proved")
            .help("add a test; if the runner is one that proofrun cannot read, name its JUnit XML or TAP as `report` in proofrun.toml")
            .excerpt(&base.filter(|run| run.report.tests.is_empty()).map(|run| run.ended.account()).unwrap_or_default());
        findings.push(finding.log(suites().find_map(|ran| ran.log.as_deref())));
    }
    findings
}
