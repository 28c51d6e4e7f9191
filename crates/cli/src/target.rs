//! The branch that a change is meant for, and where the change left it.

use proofrun_git::Checkout;

use crate::exit::Failure;

pub(crate) struct Target {
    /// As a person would write it, such as `origin/main`.
    pub(crate) name: String,
    pub(crate) commit: String,
}

impl Target {
    /// What `--base` names, or else the default branch. `head` is the commit of the change.
    pub(crate) fn find(checkout: &Checkout, base: Option<&str>, head: &str) -> Result<Self, Failure> {
        let Some(base) = base else { return Self::default_branch(checkout, head) };
        // A clone has a local branch only for what was checked out.
        for name in [base.to_owned(), format!("origin/{base}")] {
            if let Some(commit) = checkout.find(&name)? {
                return Ok(Self { name, commit });
            }
        }
        let failure = Failure::bad_input(format!("`{base}` names no commit in this repository"));
        let has_origin = checkout.remote_url("origin")?.is_some();
        Err(if has_origin {
            failure.hint(fetch_hint(checkout))
        } else {
            failure.hint("check the spelling of `--base`")
        })
    }

    fn default_branch(checkout: &Checkout, head: &str) -> Result<Self, Failure> {
        let Some(branch) = checkout.default_branch()? else {
            let failure = Failure::bad_input("cannot tell which is the default branch");
            let failure = if checkout.is_shallow() { failure.hint(fetch_hint(checkout)) } else { failure };
            return Err(failure.hint("name the branch that the change is meant for with `--base BRANCH`"));
        };
        // A local `main` that is ahead of `origin/main` is the target, unless it holds the change: then nothing would differ.
        let reference = match (&branch.local, &branch.remote) {
            (Some(local), Some(remote))
                if checkout.is_ancestor(remote, local)? && !checkout.is_ancestor(head, local)? =>
            {
                local
            }
            _ => branch.reference(),
        };
        let name = reference.trim_start_matches("refs/heads/").trim_start_matches("refs/remotes/");
        Ok(Self { name: name.to_owned(), commit: checkout.resolve(reference)? })
    }

    /// The merge base: whatever the target has gained since is no part of the change.
    pub(crate) fn fork_point(&self, checkout: &Checkout, head: &str) -> Result<String, Failure> {
        checkout.merge_base(&self.commit, head)?.ok_or_else(|| {
            if checkout.is_shallow() {
                Failure::bad_input(format!("this shallow clone lacks the commit where the change left {}", self.name))
                    .hint(fetch_hint(checkout))
            } else {
                Failure::bad_input(format!("the change shares no history with {}", self.name))
                    .hint("name the branch that it is meant for with `--base BRANCH`")
            }
        })
    }

    /// As [`Self::fork_point`], allowing for a merge that is in the files and not yet committed.
    pub(crate) fn fork_point_of_working_tree(&self, checkout: &Checkout, head: &str) -> Result<String, Failure> {
        let fork = self.fork_point(checkout, head)?;
        if checkout.git_dir.join("MERGE_HEAD").exists()
            && let Some(merged) = checkout.merge_base(&self.commit, "MERGE_HEAD")?
            && checkout.is_ancestor(&fork, &merged)?
        {
            return Ok(merged);
        }
        Ok(fork)
    }
}

/// Names the command that brings every branch and its history, also into a clone of one branch.
pub(crate) fn fetch_hint(checkout: &Checkout) -> String {
    let fetch = "origin '+refs/heads/*:refs/remotes/origin/*'";
    if checkout.is_shallow() {
        format!("fetch the history with `git fetch --unshallow {fetch}`, or set `fetch-depth: 0` in actions/checkout")
    } else {
        format!("if it is a branch of the remote, run `git fetch {fetch}`")
    }
}

/// The start of an object id, as git abbreviates it.
pub(crate) fn short(id: &str) -> &str {
    id.get(..10).unwrap_or(id)
}
