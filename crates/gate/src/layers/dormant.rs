//! Spares a compiled suite its second build: the canaries are compiled with it, and left out of its run.
//!
//! They move no line and no test refers to them, so they can make a suite fail but not pass. A fault that they may have
//! caused is looked for again on the tree as it is. One that comes and goes is not theirs, and gets no second try.

use proofrun_guard::Snapshot;
use proofrun_model::Check;
use proofrun_runners::{Selection, TestResult};

use super::canary::{Cage, Flight};
use super::lineage::Lineage;
use super::{flakes, ledger, suite};
use crate::error::Step;
use crate::flag::Flag;
use crate::outcome::TestRun;
use crate::project::Part;
use crate::trial::{Case, Trial};

/// The runners that can leave tests out by name.
const RUNNERS: &[&str] = &["cargo test", "go test"];
/// Whether a test of this base, such as one that checks formatting, has been seen to mind the canaries.
const MINDED: &str = "minds canaries";

/// The suite's run and, if that was green, the canaries'. `None` if the two have to be built apart.
pub(crate) fn run(trial: &mut Trial, case: &Case, part: Part) -> Step<Option<(TestRun, Option<Flight>)>> {
    let (base, minded) = (&case.record.of(part).tests, (MINDED, part.name()));
    let can_skip = matches!(&base.report.runners[..], [runner] if RUNNERS.contains(&runner.as_str()));
    if !can_skip || !base.report.load_errors.is_empty() || case.session.recall::<()>(&minded).is_some() {
        return Ok(None);
    }
    let Some(cage) = Cage::ahead(case, part).filter(|cage| is_unobtrusive(cage, case)) else { return Ok(None) };
    let written = trial.recheck_files(case)?;
    trial.add(written);
    trial.revisit(&cage.tree)?;
    let (before, names) = (trial.bench.ran.len(), cage.names().map(|(_, name)| name.clone()).collect());
    let all_others = Selection::AllBut(names);
    let head = trial.bench.tests(part, Check::Test, &all_others)?;
    let written = trial.recheck_files(case)?;

    let lineage = case.lineage(part, &head);
    let (failing, got_to_its_end) = (suite::due(case, &lineage), is_whole(&lineage, case));
    let stands = if cage.names().any(|(file, name)| head.report.tests.iter().any(|test| test.is(file, name))) {
        case.session.remember(&minded, &())?;
        false
    } else if failing.len() > flakes::MOST || !head.report.load_errors.is_empty() || written.iter().any(Flag::blocks) {
        false
    } else if !got_to_its_end {
        !head.ended.succeeded() && broke_by_chance(trial, case, part, &all_others)?
    } else if fail_for_the_canaries(trial, case, part, &cage, &failing)? {
        case.session.remember(&minded, &())?;
        false
    } else {
        true
    };
    if !stands {
        trial.bench.ran.truncate(before);
        trial.start_over(case.tree)?;
        return Ok(None);
    }
    trial.add(written);
    let is_green = failing.is_empty() && got_to_its_end;
    let flight = is_green.then(|| cage.fly(&mut trial.bench, part)).transpose()?;
    Ok(Some((head, flight)))
}

fn is_whole(lineage: &Lineage, case: &Case) -> bool {
    !ledger::compare(lineage, case.ask.cure_baseline).iter().any(Flag::blocks)
}

/// Whether a run that broke off gets to its end when it is repeated, canaries and all.
fn broke_by_chance(trial: &mut Trial, case: &Case, part: Part, selection: &Selection) -> Step<bool> {
    for _ in 0..flakes::RERUNS {
        let again = trial.bench.tests(part, Check::Rerun, selection)?;
        if is_whole(&case.lineage(part, &again), case) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether some of the `failing` tests pass without the canaries, and none of those ever passes with them.
fn fail_for_the_canaries(
    trial: &mut Trial,
    case: &Case,
    part: Part,
    cage: &Cage,
    failing: &[&TestResult],
) -> Step<bool> {
    if failing.is_empty() {
        return Ok(false);
    }
    trial.revisit(case.tree)?;
    let freed = flakes::ever(&mut trial.bench, part, failing, 1, flakes::passes)?;
    let freed: Vec<_> = failing.iter().copied().filter(|test| freed.contains(&test.id)).collect();
    if freed.is_empty() {
        return Ok(false);
    }
    trial.revisit(&cage.tree)?;
    Ok(flakes::ever(&mut trial.bench, part, &freed, flakes::RERUNS, flakes::passes)?.is_empty())
}

/// libtest leaves out every test whose name contains a given one, and the ledger would miss only the base's.
fn is_unobtrusive(cage: &Cage, case: &Case) -> bool {
    let lines = |tree: &dyn Snapshot, path: &str| tree.text(path).map(|text| text.lines().count());
    let keeps_lines = |path: &String| lines(&cage.tree, path) == lines(case.tree, path);
    let mut changed = case.change.paths.iter().filter_map(|path| case.tree.text(path));
    cage.tree.differences(case.tree).iter().all(keeps_lines)
        && !changed.any(|text| cage.names().any(|(_, name)| text.contains(name)))
}
