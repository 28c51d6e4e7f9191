//! Compares the files that changed with the files that were planned. The diff is believed, not the agent.

use proofrun_engine::{Plan, Route, State, Task, is_declared};
use proofrun_gate::Finding;
use proofrun_git::Change;
use proofrun_guard::{Kind, classify};
use proofrun_languages::is_lock_file;
use proofrun_model::{Code, Declaration};

use crate::overlay::Overlay;

pub(crate) struct Reconciled {
    pub(crate) findings: Vec<Finding>,
    /// The unplanned files that have a reason.
    pub(crate) extra_files: Vec<Declaration>,
    /// Whether the next unit has tests, and its files have changed already.
    pub(crate) next_started: bool,
}

/// `changed` is the whole change so far, since one unit may do its sibling's work.
pub(crate) fn reconcile(
    state: &State,
    plan: &Plan,
    overlay: &Overlay,
    frozen: &[String],
    changed: &[Change],
) -> Reconciled {
    let changed: Vec<_> = changed.iter().filter(|change| !frozen.contains(&change.path)).collect();
    let units: Vec<_> = plan.units.iter().map(|unit| unit.expects()).collect();
    let (mut findings, mut extra_files) = (Vec::new(), Vec::new());
    for Change { path, old, .. } in &changed {
        // A `fix` has no planner to have named its new files.
        let is_new_in_fix = state.spec.route == Route::Fix && old.is_none();
        // A follow-up has no test author, and its implementer is asked for tests.
        let is_new_test = state.spec.follow_up.is_some() && old.is_none() && classify(path) == Kind::Test;
        if is_new_test
            || (!is_new_in_fix && units.iter().any(|expects| expects(path)))
            || overlay.holds(path)
            || is_lock_file(path)
        {
            continue;
        }
        let mut excuses = state.building.extra_files.iter().chain(&state.building.test_changes);
        match excuses.find(|excuse| is_declared(excuse, path)) {
            Some(excuse) => extra_files.push(Declaration { path: path.clone(), reason: excuse.reason.clone() }),
            None => {
                let why = if is_new_in_fix { "this file is new" } else { "this file changed, and is not in the plan" };
                let finding = Finding::new(Code::UnplannedFile, why).file(Some(path));
                findings.push(finding.help("undo the change, or give its reason in `extra_files`"));
            }
        }
    }
    let started =
        |index: usize| units.get(index).is_some_and(|expects| changed.iter().any(|change| expects(&change.path)));
    let is_due = |criterion: &u32, index| plan.due(*criterion) == index;
    let mut next_started = false;
    if let Task::Unit(index) = state.building_task() {
        next_started = started(index + 1) && overlay.can_test(index + 1);
        // No test can fail for such a criterion, so doing nothing would pass.
        let untested = plan.proofs.iter().any(|proof| is_due(&proof.criterion, index));
        if untested && !started(index) && extra_files.is_empty() {
            findings.push(no_change("none of this unit's files has changed"));
        }
    }
    Reconciled { findings, extra_files, next_started }
}

pub(crate) fn no_change(message: &str) -> Finding {
    Finding::new(Code::NoChange, message).help("make the change, or answer `blocked` if none is needed")
}
