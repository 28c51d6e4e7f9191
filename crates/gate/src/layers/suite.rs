//! The layers that install a change, build it, and run its suite.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashSet};

use proofrun_model::{Check, Code};
use proofrun_runners::{Outcome, Selection, TestResult};

use super::lineage::Lineage;
use super::list::Runs;
use super::{checks, flakes, ledger, replay, unchecked};
use crate::error::Step;
use crate::flag::Flag;
use crate::outcome::TestRun;
use crate::project::Part;
use crate::trial::{Case, Trial};
use crate::{Ran, Scope, schedule, unusable};

pub(super) fn prepare(trial: &mut Trial, case: &Case, _: &mut Runs) -> Step<bool> {
    if case.tree.is_base() {
        trial.add(case.record.borrowed.iter().cloned().map(Flag::from));
    } else {
        schedule::warm_up(trial, case)?;
        trial.bench.show(case.tree)?;
        let borrowed = trial.bench.borrowed()?;
        trial.add(borrowed);
    }
    Ok(case.parts.iter().any(|part| part.prepare_for(case.tree).is_some()))
}

pub(super) fn build(trial: &mut Trial, case: &Case, _: &mut Runs) -> Step<bool> {
    // A component that the change leaves alone is built too, since the others may use its output.
    for part in case.session.project.parts() {
        if case.tree.is_base() {
            checks::as_on_base(trial, case, part, Check::Build);
        } else {
            let found = trial.check(case, part, Check::Build)?;
            trial.add(found);
        }
    }
    Ok(case.session.project.parts().any(|part| part.command(Check::Build).is_some()))
}

pub(super) fn ledger(trial: &mut Trial, case: &Case, runs: &mut Runs) -> Step<bool> {
    runs.replay = replay::Plan::of(case);
    for &part in case.parts.iter().filter(|part| part.component.test.is_some()) {
        if trial.is_red() {
            break;
        } else if case.tree.is_base() {
            as_on_base(trial, case, part);
        } else {
            let plan = runs.replay.as_ref().filter(|plan| plan.reaches(case, part));
            runs.suites.extend(schedule::run_suite(trial, case, part, plan)?.map(|run| (part.name().into(), run)));
        }
    }
    if !trial.is_red() {
        trial.add(unmet(case, &trial.bench.ran));
        trial.add(unchecked::unreached(case, runs));
    }
    Ok(case.parts.iter().any(|part| part.component.test.is_some()))
}

/// The baseline has already run this very tree.
fn as_on_base(trial: &mut Trial, case: &Case, part: Part) {
    let tests = &case.record.of(part).tests;
    trial.bench.ran.push(tests.ended.ran.clone());
    let lineage = case.lineage(part, tests);
    trial.add(failed(case, tests, &due(case, &lineage)));
    compare(trial, case, part, &lineage);
}

/// The ledger of one component, with the tracked files and the flakes.
pub(crate) fn weigh(trial: &mut Trial, case: &Case, part: Part, head: &TestRun) -> Step<()> {
    let head = &*with_moved_tests(trial, case, part, head)?;
    let lineage = case.lineage(part, head);
    let written = trial.recheck_files(case)?;
    trial.add(written);
    let (steady, mut flaky) = flakes::sift(trial, case, part, case.tree, due(case, &lineage))?;
    flaky.extend(flakes::retried(trial, case, part, head)?);
    trial.add(failed(case, head, &steady));
    schedule::note_failures(case, part, &steady)?;
    trial.add(flaky.into_iter().map(|flag| flag.log(head.ended.log())));
    compare(trial, case, part, &lineage);
    Ok(())
}

/// All of the ledger but the failing tests.
fn compare(trial: &mut Trial, case: &Case, part: Part, lineage: &Lineage) {
    let head = lineage.head;
    trial.add(ledger::compare(lineage, case.ask.cure_baseline));
    trial.add(absent(case, part, head));
    if !trial.is_red()
        && let Some(why) = unusable::cannot_start(part, head, case.tree)
    {
        let advice = unchecked::sandbox_advice(case, head).map(|advice| format!("{advice}\n")).unwrap_or_default();
        let flag = if case.ask.accept_baseline { Flag::blind(why) } else { Flag::new(Code::BaselineUnusable, why) };
        let help = format!("{advice}mend what stops them; `--accept-baseline` judges by the tests that do start");
        trial.add([flag.help(help).log(head.ended.log())]);
    }
    unchecked::name(trial, case, part, lineage);
}

/// A run, with the results of its tests that moved to other components. They have to run there.
fn with_moved_tests<'a>(trial: &mut Trial, case: &Case, part: Part, head: &'a TestRun) -> Step<Cow<'a, TestRun>> {
    let project = &case.session.project;
    let mut head = Cow::Borrowed(head);
    for other in project.parts().filter(|other| other.name() != part.name()) {
        let owns = |part: Part, file: &str| project.owner(file).is_some_and(|owner| owner.name() == part.name());
        let moves =
            case.inventory.fates.iter().flat_map(|fate| fate.successors.iter().map(|new| (&fate.test.file, &new.file)));
        let moves: BTreeSet<_> = moves.filter(|(old, new)| old != new).collect();
        let homes = moves.into_iter().filter(|(old, new)| owns(part, old) && owns(other, new));
        let files: Vec<_> = homes.map(|(_, new)| new.clone()).collect();
        if !files.is_empty() {
            let run = trial.bench.tests(other, Check::Targets, &Selection::Files(files))?;
            head.to_mut().report.tests.extend(run.green().cloned());
        }
    }
    Ok(head)
}

/// The failures that count: the new ones, and those of required tests however old.
pub(super) fn due<'a>(case: &Case, lineage: &Lineage<'a>) -> Vec<&'a TestResult> {
    let mut due = ledger::new_failures(lineage, case.ask.cure_baseline);
    let required = lineage.head.red().filter(|test| case.requirement(test).is_some());
    due.splice(..0, required);
    let mut seen = HashSet::new();
    due.retain(|test| seen.insert(&test.id));
    due
}

pub(crate) fn failed(case: &Case, run: &TestRun, tests: &[&TestResult]) -> Vec<Flag> {
    let advice = tests.first().and_then(|_| unchecked::sandbox_advice(case, run));
    let mut flags = ledger::failures(run, tests, case.tree);
    for (Flag { finding, .. }, test) in flags.iter_mut().zip(tests) {
        (finding.requirement, finding.help) = (case.requirement(test), advice.clone());
    }
    flags
}

/// Required tests that neither passed nor failed.
fn absent(case: &Case, part: Part, head: &TestRun) -> Vec<Flag> {
    let mut flags = Vec::new();
    for wanted in case.required_of(part) {
        let results: Vec<_> = head.report.tests.iter().filter(|test| test.is(&wanted.file, &wanted.name)).collect();
        let unloaded = head.report.load_errors.iter().find(|error| error.file.as_ref() == Some(&wanted.file));
        let flag = match (
            results.first(),
            unloaded.or(head.report.load_errors.first().filter(|_| head.report.tests.is_empty())),
        ) {
            _ if results.iter().any(|test| test.outcome != Outcome::Skipped) => continue,
            (Some(skipped), _) => {
                Flag::new(Code::AcceptanceNotRun, format!("`{}` must pass, and was skipped", wanted.name))
                    .excerpt(&skipped.message)
            }
            (None, Some(error)) => {
                let own = error.file.as_ref() == Some(&wanted.file);
                flags.push(ledger::load_failure(head, error).requirement(own.then_some(wanted.requirement)));
                continue;
            }
            (None, None) => Flag::new(Code::AcceptanceNotRun, format!("`{}` must pass, and did not run", wanted.name)),
        };
        flags.push(flag.file(Some(&wanted.file)).requirement(Some(wanted.requirement)).log(head.ended.log()));
    }
    flags
}

/// What no single component can see: a required test that none of them runs, or no passing test anywhere.
fn unmet(case: &Case, ran: &[Ran]) -> Vec<Flag> {
    let orphans = case.required.iter().filter(|wanted| case.session.project.owner(&wanted.file).is_none());
    let mut flags: Vec<_> = orphans
        .map(|wanted| {
            let flag =
                Flag::new(Code::AcceptanceNotRun, format!("`{}` is in no component that has tests", wanted.name));
            flag.file(Some(&wanted.file)).requirement(Some(wanted.requirement))
        })
        .collect();
    let suites = || ran.iter().filter(|ran| ran.check == Check::Test);
    if case.ask.scope == Scope::Full && !ran.iter().any(Ran::has_passing_test) {
        let base = case
            .session
            .project
            .parts()
            .map(|part| &case.record.of(part).tests)
            .find(|run| !run.ended.excerpt.is_empty());
        let flag = Flag::new(Code::NoTests, "no test ran and passed, so nothing is proved")
            .help("add a test; if the runner is one that proofrun cannot read, name its JUnit XML or TAP as `report` in proofrun.toml")
            .excerpt(&base.filter(|run| run.report.tests.is_empty()).map(|run| run.ended.account()).unwrap_or_default());
        flags.push(flag.log(suites().find_map(|ran| ran.log.as_deref())));
    }
    flags
}
