//! Removes a run's files. Its journal, its receipt and its branches stay.

use proofrun_engine::Rest;
use proofrun_git::Checkout;
use proofrun_sandbox::remove_tree;

use crate::host::has_work;
use crate::{DriveError, Host, Result, Standing, Summary, branches};

#[derive(Debug, PartialEq)]
pub enum Cleaned {
    Removed,
    AlreadyGone,
    /// Why it was left.
    Kept(&'static str),
}

impl Host {
    /// Work that exists nowhere else goes only with `force`.
    pub fn clean(&self, run: &Summary, force: bool) -> Result<Cleaned> {
        let folder = self.folder(&run.id);
        if !folder.git_dir().is_dir() {
            return Ok(Cleaned::AlreadyGone);
        }
        let _lock = match folder.lock() {
            Err(DriveError::Busy(_)) => return Ok(Cleaned::Kept("it is running")),
            lock => lock?,
        };
        let state = self.state(run)?;
        let checkout = Checkout::discover(&run.repository).ok();
        let objection = match (&state.rest, &run.commit) {
            (Some(Rest::Finished), Some(commit)) => {
                let is_kept = checkout.as_ref().is_some_and(|checkout| is_on_a_branch(checkout, commit));
                (!is_kept).then_some("its commits are on no branch")
            }
            (Some(Rest::Finished), None) => None,
            _ if run.outcome == Standing::Stopped && !has_work(&state) => None,
            _ => Some("it is unfinished, and could no longer be resumed"),
        };
        if let Some(objection) = objection.filter(|_| !force) {
            return Ok(Cleaned::Kept(objection));
        }
        let pin = branches::pin_name(&run.id);
        if let Some(checkout) = checkout
            && let Some(commit) = checkout.find(&pin)?
        {
            branches::remove(&checkout, &pin, &commit)?;
        }
        remove_tree(&folder.root).map_err(DriveError::at(&folder.root))?;
        Ok(Cleaned::Removed)
    }
}

fn is_on_a_branch(checkout: &Checkout, commit: &str) -> bool {
    let mut git = checkout.command();
    git.args(["for-each-ref", "--count=1", "--contains", commit, "refs/heads", "refs/remotes", "refs/tags"]);
    git.output().is_ok_and(|output| !output.stdout.is_empty())
}
