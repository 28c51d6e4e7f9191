//! Builds a change and runs its suite, then the layers that ask whether that result can be believed.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::thread;
use std::time::Duration;

use proofrun_config::Network;
use proofrun_model::{Check, Code};
use proofrun_runners::{Outcome, Selection, TestName, TestResult, normalize};

use super::lineage::Lineage;
use super::{canary, checks, company, dormant, flakes, ledger, replay};
use crate::Ran;
use crate::bench::{Bench, Lane};
use crate::error::{Halt, Step};
use crate::flag::Flag;
use crate::outcome::TestRun;
use crate::project::Part;
use crate::store::{self, digest};
use crate::trial::{Case, Trial};

/// A suite that takes longer is worth an extra start of its runner.
const SLOW: Duration = Duration::from_secs(3);

/// The runs that were made beside the suite's.
#[derive(Default)]
struct Aside {
    canary: Option<canary::Flight>,
    replay: Option<TestRun>,
    ran: Vec<Ran>,
}

pub(crate) fn run(trial: &mut Trial, case: &Case, parts: &[Part]) -> Step<()> {
    if case.tree.is_base() {
        parts.iter().for_each(|part| unchanged(trial, case, *part));
        return Ok(());
    }
    warm_up(trial, case)?;
    trial.build(case, case.tree, parts)?;
    let plan = replay::Plan::of(case);
    for &part in parts.iter().filter(|part| part.component.test.is_some()) {
        if !trial.is_red() {
            component(trial, case, part, plan.as_ref().filter(|plan| plan.reaches(part)))?;
        }
    }
    Ok(())
}

/// The baseline has already run this very tree.
fn unchanged(trial: &mut Trial, case: &Case, part: Part) {
    let fared = case.record.of(part);
    if let Some(build) = fared.checks.get(&Check::Build).filter(|build| !build.ended.did_not_run()) {
        trial.bench.ran.push(build.ended.ran.clone());
        trial.add(checks::red(Check::Build, build).into_iter().filter(|_| case.cure));
    }
    if part.component.test.is_some() {
        trial.bench.ran.push(fared.tests.ended.ran.clone());
        let lineage = Lineage::new(&fared.tests, &fared.tests, case.change, case.inventory);
        trial.add(failed(case, &fared.tests, &due(case, &lineage)));
        trial.add(ledger::compare(&lineage, case.cure));
        trial.add(absent(case, part, &fared.tests));
    }
}

/// A bench that has never run the base, because the baseline was cached, would compile everything for every change.
fn warm_up(trial: &mut Trial, case: &Case) -> Step<()> {
    let project = &case.session.project;
    if case.record.time() < SLOW || !project.parts().any(|part| part.compiles()) || trial.bench.is_warm()? {
        return Ok(());
    }
    let (nothing, ran) =
        (Selection::Tests(vec![TestName { file: None, name: "no_test_has_this_name".into() }]), trial.bench.ran.len());
    trial.bench.on_base(|bench| {
        for part in project.parts().filter(|part| part.compiles()) {
            bench.check(part, Check::Build)?;
            if part.component.test.is_some() {
                bench.tests(part, Check::Build, &nothing)?;
            }
        }
        Ok(())
    })?;
    trial.bench.ran.truncate(ran);
    Ok(())
}

fn component(trial: &mut Trial, case: &Case, part: Part, plan: Option<&replay::Plan>) -> Step<()> {
    trial.revisit(case, case.tree)?;
    targets_first(trial, case, part)?;
    if trial.is_red() {
        return Ok(());
    }
    let (head, aside) = match dormant::run(trial, case, part)? {
        Some((head, canary)) => {
            weigh(trial, case, part, &head)?;
            (head, Aside { canary, ..Aside::default() })
        }
        None => whole_suite(trial, case, part, plan)?,
    };
    if trial.is_red() {
        return Ok(());
    }
    trial.bench.ran.extend(aside.ran);
    let lineage = Lineage::new(&case.record.of(part).tests, &head, case.change, case.inventory);
    let leaning = canary::run(trial, case, part, &lineage, aside.canary)?;
    if let Some(plan) = plan.filter(|_| !trial.is_red()) {
        replay::run(trial, case, part, &lineage, plan, aside.replay)?;
    }
    if trial.is_red() { Ok(()) } else { company::run(trial, case, part, &lineage, plan, leaning) }
}

/// Runs and weighs the suite, with the small runs beside it where they can be.
fn whole_suite(trial: &mut Trial, case: &Case, part: Part, plan: Option<&replay::Plan>) -> Step<(TestRun, Aside)> {
    let time_box = trial.bench.time_box;
    let (head, aside) = thread::scope(|scope| {
        let aside = may_overlap(trial, case, part).then(|| scope.spawn(|| run_aside(case, part, plan, time_box)));
        let head = trial
            .bench
            .tests(part, Check::Test, &Selection::All)
            .and_then(|head| weigh(trial, case, part, &head).map(|()| head));
        if head.is_err() || trial.is_red() {
            case.session.cancels.aside.cancel();
        }
        (head, aside.map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))))
    });
    let head = head?;
    match aside.filter(|_| !trial.is_red()) {
        Some(Err(Halt::Error(error))) => Err(error.into()),
        // It ran out of time while it shared the machine, so it gets a turn of its own.
        None | Some(Err(Halt::Red(_))) => Ok((head, Aside::default())),
        Some(Ok(aside)) => Ok((head, aside)),
    }
}

/// The ledger, with the tracked files and the flakes.
pub(crate) fn weigh(trial: &mut Trial, case: &Case, part: Part, head: &TestRun) -> Step<()> {
    let head = &*with_emigrants(trial, case, part, head)?;
    let lineage = Lineage::new(&case.record.of(part).tests, head, case.change, case.inventory);
    let written = trial.recheck_files(case)?;
    trial.add(written);
    let (steady, flaky) = flakes::sift(trial, case, part, case.tree, due(case, &lineage))?;
    trial.add(failed(case, head, &steady));
    store::save(&last_failures(case, part), &steady.iter().take(flakes::MOST).collect::<Vec<_>>())?;
    trial.add(flaky.into_iter().map(|flag| flag.log(head.ended.log())));
    trial.add(ledger::compare(&lineage, case.cure));
    trial.add(absent(case, part, head));
    Ok(())
}

/// A run, with the results of its tests that moved to other components. They have to run there.
fn with_emigrants<'a>(trial: &mut Trial, case: &Case, part: Part, head: &'a TestRun) -> Step<Cow<'a, TestRun>> {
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
    let mut due = ledger::new_failures(lineage, case.cure);
    let required = lineage.head.red().filter(|test| case.requirement(test).is_some());
    due.splice(..0, required);
    let mut seen = std::collections::HashSet::new();
    due.retain(|test| seen.insert(&test.id));
    due
}

fn failed(case: &Case, run: &TestRun, tests: &[&TestResult]) -> Vec<Flag> {
    let flags = ledger::failures(run, tests, case.tree);
    flags.into_iter().zip(tests).map(|(flag, test)| flag.requirement(case.requirement(test))).collect()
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
pub(crate) fn unmet(case: &Case, ran: &[Ran], is_full: bool) -> Vec<Flag> {
    let orphans = case.required.iter().filter(|wanted| case.session.project.owner(&wanted.file).is_none());
    let mut flags: Vec<_> = orphans
        .map(|wanted| {
            let flag =
                Flag::new(Code::AcceptanceNotRun, format!("`{}` is in no component that has tests", wanted.name));
            flag.file(Some(&wanted.file)).requirement(Some(wanted.requirement))
        })
        .collect();
    let suites = || ran.iter().filter(|ran| ran.check == Check::Test);
    if is_full && !suites().any(|ran| ran.counts.is_some_and(|counts| counts.passed > 0)) {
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

/// Where this run keeps the tests that its last attempt broke.
fn last_failures(case: &Case, part: Part) -> PathBuf {
    case.session.site.evidence.join(format!("failing-{}.json", &digest(&part.name())[..16]))
}

/// On a slow suite, tries the tests that the change is for or last broke, and spares the rest while those are red.
fn targets_first(trial: &mut Trial, case: &Case, part: Part) -> Step<()> {
    let base = &case.record.of(part).tests;
    if Duration::from_millis(base.ended.ran.millis) < SLOW {
        return Ok(());
    }
    let broken: Vec<TestResult> = store::load(&last_failures(case, part)).unwrap_or_default();
    let uncured = base.red().filter(|_| case.cure).take(flakes::MOST);
    let known: Vec<_> = uncured.chain(&broken).filter(|test| !flakes::is_listed(part, test)).collect();
    // Whole files, since an old test may need those before it.
    let required = case.required_of(part).into_iter().map(|test| test.file.clone());
    let files: BTreeSet<_> = required.chain(known.iter().filter_map(|test| test.file.clone())).collect();
    let spares_some = base.report.tests.iter().any(|test| test.file.as_ref().is_some_and(|file| !files.contains(file)));
    if files.is_empty() || !spares_some {
        return Ok(());
    }
    let run = trial.bench.tests(part, Check::Targets, &Selection::Files(files.into_iter().collect()))?;
    // One that fails in another way may only be missing the company of the other files.
    let as_before = |test: &TestResult| {
        known.iter().any(|old| old.id == test.id && normalize(&old.message) == normalize(&test.message))
    };
    let red: Vec<_> = run.red().filter(|test| case.requirement(test).is_some() || as_before(test)).collect();
    trial.add(failed(case, &run, &red));
    Ok(())
}

/// Whether a second checkout is cheap, and two runs at once cannot meet.
fn may_overlap(trial: &Trial, case: &Case, part: Part) -> bool {
    let site = case.session.site;
    let is_light =
        |part: Part| part.prepare(&site.checkout).is_none() && part.component.build.is_none() && !part.compiles();
    let is_apart =
        !part.component.exclusive && part.component.network == Network::Private && site.allowed.write.is_empty();
    let walls = site.sandbox.enforcement();
    case.session.project.parts().all(is_light)
        && trial.bench.has_aside_lane()
        && !trial.bench.prepared_again()
        && is_apart
        && walls.private_network
        && walls.private_tmp
        && thread::available_parallelism().is_ok_and(|cores| cores.get() > 1)
}

fn run_aside(case: &Case, part: Part, plan: Option<&replay::Plan>, time_box: Duration) -> Step<Aside> {
    let mut bench = Bench::new(case.session, Lane::Aside);
    bench.time_box = time_box;
    let mut aside = Aside::default();
    if let Some(cage) = canary::Cage::ahead(case, part) {
        bench.show(&cage.tree)?;
        aside.canary = Some(cage.fly(&mut bench, part)?);
    }
    if let Some(plan) = plan {
        bench.show(&plan.tree)?;
        aside.replay = Some(bench.tests(part, Check::Replay, &plan.selection)?);
    }
    Ok(Aside { ran: bench.ran, ..aside })
}
