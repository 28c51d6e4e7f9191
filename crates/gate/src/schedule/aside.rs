//! The runs of the other layers that can be made before the suite's result is known.

use std::collections::BTreeMap;

use proofrun_languages::Selection;
use proofrun_model::Check;

use crate::error::Step;
use crate::evaluation::JudgeInput;
use crate::layers::canary::{CanaryRun, CanaryTree};
use crate::layers::{isolation, replay};
use crate::outcome::TestRun;
use crate::project::Component;
use crate::tree::Tree;
use crate::workspace::{Workspace, Written};
use crate::{Ran, Scope};

/// What one job gave for each component, and its commands.
pub(super) type Done<T> = (BTreeMap<String, T>, Vec<Ran>);
/// The base's tests, and the old tests without the new files.
pub(super) type Replays = (Option<TestRun>, Option<(isolation::Plan, TestRun)>);

pub(super) struct Aside<'a, 's> {
    pub(super) workspace: Workspace<'s>,
    input: &'a JudgeInput<'a>,
    /// Each component that has tests, with the plans that reach it.
    plans: Vec<Plans<'a>>,
}

struct Plans<'a> {
    component: Component<'a>,
    replay: Option<&'a replay::Plan>,
    isolation: Option<isolation::Plan>,
    /// The old tests all run here, so the main checkout is idle sooner, and takes the shorter runs.
    is_long: bool,
}

impl<'a, 's> Aside<'a, 's> {
    pub(super) fn new(workspace: Workspace<'s>, input: &'a JudgeInput, plan: Option<&'a replay::Plan>) -> Self {
        let plans = |&component: &Component<'a>| {
            let replay = plan.filter(|plan| plan.reaches(input, component));
            let isolation = isolation::Plan::ahead(input, component, replay.is_some());
            let mut selections = replay.iter().map(|it| &it.selection).chain(isolation.iter().map(|it| &it.selection));
            Plans { component, replay, is_long: selections.any(|it| *it == Selection::All), isolation }
        };
        Self {
            workspace,
            input,
            plans: input.components.iter().filter(|it| it.config.test.is_some()).map(plans).collect(),
        }
    }

    /// A compiler may have built them along with the suite.
    pub(super) fn canaries(&mut self) -> Step<Done<Option<CanaryRun>>> {
        self.for_each(|workspace, input, &mut Plans { component, is_long, .. }| {
            let is_left = is_long || input.record.of(component).tests.report.can_exclude_tests();
            let Some(canaries) = (!is_left).then(|| CanaryTree::ahead(input, component)).flatten() else {
                return Ok(None);
            };
            show(workspace, component, &canaries.tree)?;
            canaries.run(workspace, component).map(Some)
        })
    }

    pub(super) fn replays(&mut self) -> Step<Done<Replays>> {
        self.for_each(|workspace, input, plans| {
            let (component, mut runs) = (plans.component, Replays::default());
            if let Some(plan) = plans.replay {
                show(workspace, component, &plan.tree)?;
                runs.0 = Some(plan.execute(workspace, input, component)?);
            }
            if let Some(plan) = plans.isolation.take() {
                show(workspace, component, &plan.tree(input))?;
                let run = workspace.tests(component, Check::Replay, &plan.selection)?;
                runs.1 = Some((plan, run));
            }
            Ok(runs)
        })
    }

    /// The type checks and linters that pass on a tree that nothing has run in, and write no tracked file. Any other is
    /// left to the main checkout, and so are all that may need a compiler's caches, a build or another install.
    pub(super) fn checks(&mut self) -> Step<Vec<Ran>> {
        let (Self { workspace, input, plans }, mut passed) = (self, Vec::new());
        let is_light = input.session.project.each_component().all(|it| !it.compiles() && it.config.build.is_none())
            && plans.iter().all(|it| !it.is_long);
        if input.ask.scope != Scope::Full || !input.secret.files.is_empty() || !is_light {
            return Ok(passed);
        }
        for Plans { component, .. } in plans {
            let base = input.record.of(*component).checks.iter();
            for (check, _) in base.filter(|(_, run)| run.ended.succeeded()) {
                if workspace.prepared_again() {
                    return Ok(passed);
                }
                workspace.show(input.tree)?;
                let run = workspace.check(*component, *check)?.filter(|run| run.ended.succeeded());
                let is_clean = workspace.written()? == Written::default();
                passed.extend(run.filter(|_| is_clean).map(|run| run.ended.ran));
            }
        }
        Ok(passed)
    }

    fn for_each<T>(&mut self, run: impl Fn(&mut Workspace, &JudgeInput, &mut Plans) -> Step<T>) -> Step<Done<T>> {
        let mut runs = BTreeMap::new();
        for plans in &mut self.plans {
            runs.insert(plans.component.name().into(), run(&mut self.workspace, self.input, plans)?);
        }
        Ok((runs, std::mem::take(&mut self.workspace.ran)))
    }
}

/// The build was judged in the main checkout, so it is not listed again.
fn show(workspace: &mut Workspace, component: Component, tree: &Tree) -> Step<()> {
    workspace.warm_up()?;
    let listed = workspace.ran.len();
    workspace.replace(component, tree)?;
    workspace.ran.truncate(listed);
    Ok(())
}
