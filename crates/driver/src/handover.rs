//! Hands a stopped run's work to the user, and takes their edits back.

use proofrun_engine::{Event, Implemented, Rest};
use proofrun_gate::without_leaks;
use proofrun_git::{Checkout, Repo, find_declarations, one_line};
use proofrun_model::Declaration;

use crate::agent_workspace::AgentWorkspace;
use crate::folder::RunFolder;
use crate::logbook::Logbook;
use crate::overlay::Overlay;
use crate::run::RunWorkspace;
use crate::{Result, branches, crash};

/// Unpins a finished run's base, or puts a stopped run's work on a branch. Repeating it changes nothing.
pub(crate) fn settle(log: &mut Logbook, checkout: &Checkout, repo: &Repo) -> Result<()> {
    let state = &log.state;
    match &state.rest {
        Some(Rest::Finished) => branches::remove(checkout, &branches::pin_name(&log.id), &state.spec.base),
        Some(Rest::Halted(halt)) if !halt.reason.parks() && state.is_building() && state.delivery.branch.is_none() => {
            let subject = format!("UNVERIFIED: {}", one_line(state.spec.title()));
            let (id, reason) = (&log.id, halt.reason);
            let message = format!(
                "{subject}\n\nproofrun stopped ({reason}) before this work had passed its gate and review.\n\
                 Commit your own edits on top, and `proofrun resume {id}` takes them up.\n"
            );
            hand_over(log, checkout, repo, &message)
        }
        _ => Ok(()),
    }
}

/// A parked run is about to go on, so it keeps its worktree and what is installed there.
pub(crate) fn remove_agent_workspace(log: &Logbook, folder: &RunFolder, removing: &dyn Fn(&str)) -> Result<()> {
    if log.state.halt().is_some_and(|halt| halt.reason.parks()) {
        Ok(())
    } else {
        AgentWorkspace::remove(folder, removing)
    }
}

/// The work as the user gets it. Held-out tests stay behind, since an implementer can read the user's objects, and
/// secrets are masked, since the branch may be pushed.
fn shared_work(log: &Logbook, repo: &Repo) -> Result<String> {
    Ok(without_leaks(repo, &log.state.spec.base_tree, &Overlay::new(repo, &log.state)?.joined()?, &log.secrets)?)
}

fn hand_over(log: &mut Logbook, checkout: &Checkout, repo: &Repo, message: &str) -> Result<()> {
    let (state, spec) = (&log.state, &log.state.spec);
    let tree = shared_work(log, repo)?;
    let mut previous = state.delivery.unverified.as_ref().map(|(_, commit)| commit.clone());
    previous = previous.map(|commit| checkout.find(&commit)).transpose()?.flatten();
    let parent = previous.clone().unwrap_or_else(|| spec.base.clone());
    if checkout.tree_of(&parent)? == tree {
        return Ok(());
    }
    let commit = repo.commit(&tree, &[&parent], message, log.started_at.as_second())?;
    crash::effect(|| checkout.import(repo, &commit))?;
    let wanted = format!("unverified/{}-{}", spec.branch.trim_start_matches("proofrun/"), log.id);
    let branch = branches::place(checkout, &wanted, &commit, previous.as_slice())?;
    log.record(Event::HandedOver { branch, commit })
}

/// Takes up commits on the unverified branch, or else edits in the run's own worktree.
pub(crate) fn take_edits(log: &mut Logbook, workspace: &RunWorkspace) -> Result<()> {
    let RunWorkspace { folder, checkout, repo, project, .. } = workspace;
    let agent_workspace = AgentWorkspace::new(folder, repo, project);
    if !log.state.is_building() {
        return Ok(());
    }
    if let Some((branch, handed)) = log.state.delivery.unverified.clone()
        && let Some(tip) = checkout.find(&branches::full_name(&branch))?.filter(|tip| *tip != handed)
    {
        let messages = checkout.messages(&format!("{}..{tip}", log.state.spec.base))?;
        let test_changes = messages.iter().flat_map(|message| find_declarations(message)).collect();
        edited(log, repo, rebased(log, repo, &handed, &tip)?, test_changes)?;
        log.record(Event::HandedOver { branch, commit: tip })?;
    } else if let Some(tree) = agent_workspace.edits()? {
        edited(log, repo, tree, Vec::new())?;
    } else {
        return Ok(());
    }
    agent_workspace.invalidate()
}

/// The user's edits since `handed`, on the work as it is now. A conflict stays marked, for the gate to refuse.
fn rebased(log: &Logbook, repo: &Repo, handed: &str, tip: &str) -> Result<String> {
    let (ours, theirs) = (shared_work(log, repo)?, repo.tree_of(tip)?);
    if ours == repo.tree_of(handed)? {
        return Ok(theirs);
    }
    let on_top = |tree: &str| repo.commit(tree, &[handed], "Work", log.started_at.as_second());
    Ok(repo.merge(&on_top(&ours)?, &on_top(&theirs)?)?.tree)
}

fn edited(log: &mut Logbook, repo: &Repo, tree: String, test_changes: Vec<Declaration>) -> Result<()> {
    let changes = repo.changes(&log.state.building.work, &tree)?;
    let extra_files =
        changes.into_iter().map(|change| Declaration { path: change.path, reason: "The user edited it.".into() });
    let summary = Some("The user's edits.".into());
    let reasons = Implemented { summary, extra_files: extra_files.collect(), test_changes, ..Implemented::default() };
    log.record(Event::Edited { tree, reasons })
}
