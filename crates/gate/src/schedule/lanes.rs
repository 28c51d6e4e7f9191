//! Decides whether a change's runs may go side by side, and which other checkouts are worth having for that.

use std::thread;
use std::time::Duration;

use proofrun_config::Network;
use proofrun_model::Check;

use super::SLOW;
use crate::GateError;
use crate::error::Result;
use crate::evaluation::JudgeInput;
use crate::project::Component;
use crate::workspace::{Lane, Prepared, Workspace};

/// Whether runs in two checkouts cannot meet, and there is a core for each.
pub(super) fn are_possible(workspace: &Workspace) -> bool {
    let (session, walls) = (workspace.session, workspace.session.site.sandbox.enforcement());
    let shares_nothing = |it: Component| !it.config.exclusive && it.config.network == Network::Private;
    session.project.each_component().all(shares_nothing)
        && session.site.allowed.write.is_empty()
        && walls.private_network
        && walls.private_tmp
        && workspace.has_other_lanes()
        && !session.cancels.aside.is_cancelled()
        && thread::available_parallelism().is_ok_and(|cores| cores.get() > 1)
}

/// They may need a copy of the base's install, so no change may be shown yet.
pub(super) fn open(workspace: &mut Workspace, input: &JudgeInput) -> Result<Vec<Lane>> {
    let is_reused = workspace.was_installed_before()?;
    let is_worth_it = are_possible(workspace)
        && is_worth_copying(workspace, input, is_reused)
        && is_worth_compiling(workspace)
        && set_up_time(workspace, input) * 3 <= input.suite_time();
    if !is_worth_it {
        return Ok(Vec::new());
    }
    let lanes = if input.ask.proof.is_some() { vec![Lane::Aside, Lane::Proof] } else { vec![Lane::Aside] };
    if workspace.install_time().is_none() {
        return Ok(lanes);
    }
    let prepared = &Prepared::of(workspace)?;
    let copied = thread::scope(|scope| {
        let copies: Vec<_> = lanes.iter().map(|lane| scope.spawn(move || prepared.copy_to_lane(*lane))).collect();
        copies.into_iter().try_for_each(|copy| copy.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    });
    match copied {
        // It could not be copied, and cannot be made again now.
        Err(GateError::Unprepared { .. }) => Ok(Vec::new()),
        copied => copied.map(|()| lanes),
    }
}

/// What each checkout has to repeat for this change: an install of its own, and the builds that tests need.
fn set_up_time(workspace: &Workspace, input: &JudgeInput) -> Duration {
    let install =
        workspace.install_time().filter(|_| !workspace.installs_alike(&input.session.project.base, input.tree));
    let built = input.session.project.each_component().filter(|component| component.needs_build());
    let builds = built.filter_map(|component| input.record.of(component).checks.get(&Check::Build));
    install.unwrap_or_default() + Duration::from_millis(builds.map(|run| run.ended.ran.millis).sum())
}

/// A copy takes a fraction of an install's time. A quick suite makes up for that only over several changes.
fn is_worth_copying(workspace: &Workspace, input: &JudgeInput, is_reused: bool) -> bool {
    let Some(install) = workspace.install_time() else { return true };
    let suite = input.suite_time();
    let pays_in_time = is_reused
        && suite * 30 >= install
        && (suite >= SLOW || workspace.installs_alike(&input.session.project.base, input.tree));
    suite >= SLOW.max(install) || pays_in_time
}

/// A compiler's caches name their place, so each checkout has to compile the dependencies for itself.
fn is_worth_compiling(workspace: &Workspace) -> bool {
    !workspace.session.project.compiles()
        || workspace.cold_and_warm_time().is_some_and(|(cold, warm)| warm >= SLOW && cold <= warm * 5)
}
