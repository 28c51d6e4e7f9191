//! Spares a compiled suite its second build: the canaries are compiled with it, and left out of its run.
//!
//! They move no line and no test refers to them, so they can make a suite fail but not pass. A fault that they may have
//! caused is looked for again on the tree as it is. A flaky failure is not put down to them, and is not rerun.

use proofrun_guard::Snapshot;
use proofrun_languages::{Selection, TestResult};
use proofrun_model::{Check, Finding};

use super::canary::{CanaryRun, CanaryTree};
use super::lineage::Lineage;
use super::{flakes, ledger, suite};
use crate::error::Step;
use crate::evaluation::{Evaluation, JudgeInput};
use crate::outcome::TestRun;
use crate::project::Component;

/// Whether a test of this base, such as one that checks formatting, has been seen to mind the canaries.
const MINDED: &str = "minds canaries";

/// The suite's run and, if that was green, the canaries'. `None` if the two have to be built apart.
pub(crate) fn run(
    eval: &mut Evaluation,
    input: &JudgeInput,
    component: Component,
) -> Step<Option<(TestRun, Option<CanaryRun>)>> {
    let (base, minded) = (&input.record.of(component).tests, (MINDED, component.name()));
    if !base.report.can_exclude_tests()
        || !base.report.load_errors.is_empty()
        || input.session.recall::<()>(&minded).is_some()
    {
        return Ok(None);
    }
    let Some(canaries) = CanaryTree::ahead(input, component).filter(|canaries| is_unobtrusive(canaries, input)) else {
        return Ok(None);
    };
    let written = eval.recheck_files(input)?;
    eval.add(written);
    eval.workspace.revisit(&canaries.tree)?;
    let (before, names) = (eval.workspace.ran.len(), canaries.names().map(|it| it.name.clone()).collect());
    let all_others = Selection::AllBut(names);
    let head = eval.workspace.tests(component, Check::Test, &all_others)?;
    let written = eval.recheck_files(input)?;

    let lineage = input.lineage(component, &head);
    let (failing, got_to_its_end) = (suite::due(input, &lineage), is_whole(&lineage, input));
    let stands = if canaries.names().any(|canary| head.report.tests.iter().any(|test| test.is(canary))) {
        input.session.remember(&minded, &())?;
        false
    } else if failing.len() > flakes::MOST || !head.report.load_errors.is_empty() || written.iter().any(Finding::blocks)
    {
        false
    } else if !got_to_its_end {
        !head.ended.succeeded() && broke_by_chance(eval, input, component, &all_others)?
    } else if fail_for_the_canaries(eval, input, component, &canaries, &failing)? {
        input.session.remember(&minded, &())?;
        false
    } else {
        true
    };
    if !stands {
        eval.workspace.ran.truncate(before);
        eval.workspace.start_over(input.tree)?;
        return Ok(None);
    }
    eval.add(written);
    let is_green = failing.is_empty() && got_to_its_end;
    let canary_run = is_green.then(|| canaries.run(&mut eval.workspace, component)).transpose()?;
    Ok(Some((head, canary_run)))
}

fn is_whole(lineage: &Lineage, input: &JudgeInput) -> bool {
    !ledger::compare(lineage, input.ask.must_fix_baseline).iter().any(Finding::blocks)
}

/// Whether a run that broke off gets to its end when it is repeated, canaries and all.
fn broke_by_chance(
    eval: &mut Evaluation,
    input: &JudgeInput,
    component: Component,
    selection: &Selection,
) -> Step<bool> {
    for _ in 0..flakes::RERUNS {
        let again = eval.workspace.tests(component, Check::Rerun, selection)?;
        if is_whole(&input.lineage(component, &again), input) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether some of the `failing` tests pass without the canaries, and none of those ever passes with them.
fn fail_for_the_canaries(
    eval: &mut Evaluation,
    input: &JudgeInput,
    component: Component,
    canaries: &CanaryTree,
    failing: &[&TestResult],
) -> Step<bool> {
    if failing.is_empty() {
        return Ok(false);
    }
    eval.workspace.revisit(input.tree)?;
    let freed = flakes::ever(&mut eval.workspace, component, failing, 1, flakes::passes)?;
    let freed: Vec<_> = failing.iter().copied().filter(|test| freed.contains(&test.id)).collect();
    if freed.is_empty() {
        return Ok(false);
    }
    eval.workspace.revisit(&canaries.tree)?;
    Ok(flakes::ever(&mut eval.workspace, component, &freed, flakes::RERUNS, flakes::passes)?.is_empty())
}

/// A runner may leave out every test whose name contains a given one, and the ledger would miss only the base's.
fn is_unobtrusive(canaries: &CanaryTree, input: &JudgeInput) -> bool {
    let lines = |tree: &dyn Snapshot, path: &str| tree.text(path).map(|text| text.lines().count());
    let keeps_lines = |path: &String| lines(&canaries.tree, path) == lines(input.tree, path);
    let mut changed = input.change.paths.iter().filter_map(|path| input.tree.text(path));
    canaries.tree.differences(input.tree).iter().all(keeps_lines)
        && !changed.any(|text| canaries.names().any(|it| text.contains(&it.name)))
}
