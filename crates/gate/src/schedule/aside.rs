//! The runs of the other layers that can be made before the suite's result is known.

use std::collections::BTreeMap;

use proofrun_languages::Selection;
use proofrun_model::Check;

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

/// Where the old tests all run here, the main checkout is idle sooner and takes the canaries. A compiler may have built
/// them along with the suite.
pub(super) fn canaries(workspace: &mut Workspace, input: &JudgeInput, plan: Option<&replay::Plan>) -> Step<Aside> {
    for_each(workspace, input, plan, |workspace, component, replay, isolation| {
        let mut selections = replay.iter().map(|it| &it.selection).chain(isolation.iter().map(|it| &it.selection));
        let is_left =
            selections.any(|it| *it == Selection::All) || input.record.of(component).tests.report.can_exclude_tests();
        let mut runs = ComponentRuns::default();
        if let Some(canaries) = (!is_left).then(|| CanaryTree::ahead(input, component)).flatten() {
            show(workspace, component, &canaries.tree)?;
            runs.canary = Some(canaries.run(workspace, component)?);
        }
        Ok(runs)
    })
}

/// The base's tests, and the old tests without the new files.
pub(super) fn replays(workspace: &mut Workspace, input: &JudgeInput, plan: Option<&replay::Plan>) -> Step<Aside> {
    for_each(workspace, input, plan, |workspace, component, replay, isolation| {
        let mut runs = ComponentRuns::default();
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
    })
}

/// Calls `run` for each component that has tests, with the plans that reach it.
fn for_each(
    workspace: &mut Workspace,
    input: &JudgeInput,
    plan: Option<&replay::Plan>,
    run: impl Fn(&mut Workspace, Component, Option<&replay::Plan>, Option<isolation::Plan>) -> Step<ComponentRuns>,
) -> Step<Aside> {
    let mut runs = BTreeMap::new();
    for &component in input.components.iter().filter(|component| component.config.test.is_some()) {
        let replay = plan.filter(|plan| plan.reaches(input, component));
        let isolation = isolation::Plan::ahead(input, component, replay.is_some());
        runs.insert(component.name().into(), run(workspace, component, replay, isolation)?);
    }
    Ok(Aside { runs, ran: std::mem::take(&mut workspace.ran) })
}

/// The build was judged in the main checkout, so it is not listed again.
fn show(workspace: &mut Workspace, component: Component, tree: &Tree) -> Step<()> {
    workspace.warm_up()?;
    let listed = workspace.ran.len();
    workspace.replace(component, tree)?;
    workspace.ran.truncate(listed);
    Ok(())
}
