//! Orders and overlaps a suite's runs so that a verdict comes sooner. Nothing here decides one.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::thread;
use std::time::Duration;

use proofrun_config::Network;
use proofrun_model::Check;
use proofrun_runners::{Selection, TestName, TestResult, normalize};

use crate::Ran;
use crate::bench::{Bench, Lane};
use crate::error::{Halt, Result, Step};
use crate::layers::list::SuiteRun;
use crate::layers::{canary, dormant, flakes, replay, suite};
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

/// Runs and weighs a component's suite on the change. `None` if that blocks.
pub(crate) fn run_suite(
    trial: &mut Trial,
    case: &Case,
    part: Part,
    plan: Option<&replay::Plan>,
) -> Step<Option<SuiteRun>> {
    trial.revisit(case.tree)?;
    targets_first(trial, case, part)?;
    if trial.is_red() {
        return Ok(None);
    }
    let (head, aside) = match dormant::run(trial, case, part)? {
        Some((head, canary)) => {
            suite::weigh(trial, case, part, &head)?;
            (head, Aside { canary, ..Aside::default() })
        }
        None => whole_suite(trial, case, part, plan)?,
    };
    if trial.is_red() {
        return Ok(None);
    }
    trial.bench.ran.extend(aside.ran);
    Ok(Some(SuiteRun { head, canary: aside.canary, replay: aside.replay, leaning: false }))
}

/// Keeps the tests that this attempt broke, for [`targets_first`].
pub(crate) fn note_failures(case: &Case, part: Part, failing: &[&TestResult]) -> Result<()> {
    store::save(&last_failures(case, part), &failing.iter().take(flakes::MOST).collect::<Vec<_>>())
}

/// A bench that has never run the base, because the baseline was cached, would compile everything for every change.
pub(crate) fn warm_up(trial: &mut Trial, case: &Case) -> Step<()> {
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

/// Runs and weighs the suite, with the small runs beside it where they can be.
fn whole_suite(trial: &mut Trial, case: &Case, part: Part, plan: Option<&replay::Plan>) -> Step<(TestRun, Aside)> {
    let time_box = trial.bench.time_box;
    let (head, aside) = thread::scope(|scope| {
        let aside = may_overlap(trial, case, part).then(|| scope.spawn(|| run_aside(case, part, plan, time_box)));
        let head = trial
            .bench
            .tests(part, Check::Test, &Selection::All)
            .and_then(|head| suite::weigh(trial, case, part, &head).map(|()| head));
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
    let uncured = base.red().filter(|_| case.ask.cure_baseline).take(flakes::MOST);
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
    trial.add(suite::failed(case, &run, &red));
    Ok(())
}

/// Whether a second checkout is cheap, and two runs at once cannot meet.
fn may_overlap(trial: &Trial, case: &Case, part: Part) -> bool {
    let site = case.session.site;
    let is_light = |part: Part| part.component.prepare.is_none() && part.component.build.is_none() && !part.compiles();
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
