//! The runs of the other layers that can be made before the suite's result is known.

use std::collections::BTreeMap;

use proofrun_languages::Selection;
use proofrun_model::Check;

use super::SLOW;
use crate::Ran;
use crate::error::Step;
use crate::evaluation::JudgeInput;
use crate::layers::canary::{CanaryRun, CanaryTree};
use crate::layers::{isolation, replay};
use crate::outcome::TestRun;
use crate::project::Component;
use crate::tree::Tree;
use crate::workspace::Workspace;

#[derive(Default)]
pub(super) struct Aside {
    /// By component.
    pub(super) runs: BTreeMap<String, ComponentRuns>,
    pub(super) ran: Vec<Ran>,
}

#[derive(Default)]
pub(super) struct ComponentRuns {
    pub(super) canary: Option<CanaryRun>,
    pub(super) replay: Option<TestRun>,
    pub(super) without_new_files: Option<(isolation::Plan, TestRun)>,
}

pub(super) fn run(workspace: &mut Workspace, input: &JudgeInput, plan: Option<&replay::Plan>) -> Step<Aside> {
    let mut runs = BTreeMap::new();
    for &component in input.components.iter().filter(|component| component.config.test.is_some()) {
        let plan = plan.filter(|plan| plan.reaches(input, component));
        runs.insert(component.name().into(), of_component(workspace, input, component, plan)?);
    }
    Ok(Aside { runs, ran: std::mem::take(&mut workspace.ran) })
}

fn of_component(
    workspace: &mut Workspace,
    input: &JudgeInput,
    component: Component,
    replay: Option<&replay::Plan>,
) -> Step<ComponentRuns> {
    let mut runs = ComponentRuns::default();
    let isolation = isolation::Plan::ahead(input, component, replay.is_some());
    // The main checkout would be idle sooner than this one, or compiles the canaries along with its suite.
    let mut selections = replay.iter().map(|it| &it.selection).chain(isolation.iter().map(|it| &it.selection));
    let is_busy = input.record.suite_time(component) >= SLOW && selections.any(|it| *it == Selection::All);
    let has_canaries = !is_busy && !input.record.of(component).tests.report.can_exclude_tests();
    if let Some(canaries) = has_canaries.then(|| CanaryTree::ahead(input, component)).flatten() {
        show(workspace, component, &canaries.tree)?;
        runs.canary = Some(canaries.run(workspace, component)?);
    }
    if let Some(plan) = replay {
        show(workspace, component, &plan.tree)?;
        runs.replay = Some(plan.execute(workspace, input, component)?);
    }
    if let Some(plan) = isolation {
        show(workspace, component, &plan.tree(input))?;
        let run = workspace.tests(component, Check::Replay, &plan.selection)?;
        runs.without_new_files = Some((plan, run));
    }
    Ok(runs)
}

/// The build was judged in the main checkout, so it is not listed again.
fn show(workspace: &mut Workspace, component: Component, tree: &Tree) -> Step<()> {
    let listed = workspace.ran.len();
    workspace.replace(component, tree)?;
    workspace.ran.truncate(listed);
    Ok(())
}
