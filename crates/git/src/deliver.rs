//! The only writes to the user's repository: objects, a commit, and a branch that is not checked out.

use std::collections::BTreeMap;
use std::io::Seek;

use serde::{Deserialize, Serialize};

use crate::process::Call;
use crate::{Checkout, GitError, Repo, Result, repo};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    pub name: String,
    pub email: String,
}

impl Identity {
    /// Who commits in private repositories, and for a user who has told git no name.
    pub fn fallback() -> Self {
        Self { name: "proofrun".to_owned(), email: "proofrun@localhost".to_owned() }
    }

    /// `role` is `AUTHOR` or `COMMITTER`.
    pub(crate) fn sign_as(&self, role: &str, time: i64, call: Call) -> Call {
        call.env(&format!("GIT_{role}_NAME"), &self.name)
            .env(&format!("GIT_{role}_EMAIL"), &self.email)
            .env(&format!("GIT_{role}_DATE"), format!("@{time} +0000"))
    }
}

/// Where a ref was when it was looked at.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tip {
    pub commit: String,
    /// Whether any of the repository's worktrees is on it.
    pub is_checked_out: bool,
}

impl Checkout {
    /// The author that the user configured. A name that git would guess from the machine does not count.
    pub fn identity(&self) -> Option<Identity> {
        self.identity_as("AUTHOR")
    }

    fn identity_as(&self, role: &str) -> Option<Identity> {
        let mut command = self.command();
        command.args(["-c", "user.useConfigOnly=true"]);
        let line = Call::new(command, "var").arg(format!("GIT_{role}_IDENT")).line().ok()?;
        let (name, rest) = line.split_once(" <")?;
        Some(Identity { name: name.to_owned(), email: rest.split_once('>')?.0.to_owned() })
    }

    /// Copies what a tree or commit needs from `repo` into the user's object store, and nothing else of `repo`.
    pub fn import(&self, repo: &Repo, object: &str) -> Result<()> {
        let mut pack = tempfile::tempfile_in(repo.git_dir()).map_err(GitError::at(repo.git_dir()))?;
        let packer = repo.call("pack-objects --quiet --revs --local --stdout").input(format!("{object}\n"));
        packer.write_to(&pack)?;
        pack.rewind().map_err(GitError::at(repo.git_dir()))?;
        self.call("unpack-objects -q").input_file(pack).shielded().run()
    }

    /// Commits an imported tree as the user, at `time` (seconds since 1970), moving no ref and running no hook.
    ///
    /// The same arguments give the same id, unless the user signs commits with a scheme that is not repeatable.
    pub fn commit(&self, tree: &str, parents: &[&str], message: &str, time: i64) -> Result<String> {
        let author = self.identity().unwrap_or_else(Identity::fallback);
        let committer = self.identity_as("COMMITTER").unwrap_or_else(|| author.clone());
        let signs = self.call("config --type=bool --get commit.gpgSign").answer()?.is_some_and(|set| set == "true");
        let mut command = self.command();
        command.args(["-c", "i18n.commitEncoding=UTF-8"]);
        let call = repo::commit_tree(command, tree, parents, message).args(signs.then_some("-S"));
        committer.sign_as("COMMITTER", time, author.sign_as("AUTHOR", time, call)).line()
    }

    /// Points a ref of proofrun's own, outside `refs/heads`, at `commit`, wherever it was.
    pub fn set_ref(&self, name: &str, commit: &str) -> Result<()> {
        self.call("update-ref --no-deref -m proofrun --").args([name, commit]).shielded().run()
    }

    /// The refs with these full names, and those in folders of these names.
    pub fn refs(&self, names: &[&str]) -> Result<BTreeMap<String, Tip>> {
        let words = "for-each-ref --format=%(refname):%(objectname):%(if)%(worktreepath)%(then)out%(end) --";
        let listed = self.call(words).args(names).line()?;
        let tips = listed.lines().filter_map(|line| {
            let (name, rest) = line.split_once(':')?;
            let (commit, out) = rest.split_once(':')?;
            Some((name.to_owned(), Tip { commit: commit.to_owned(), is_checked_out: !out.is_empty() }))
        });
        Ok(tips.collect())
    }

    /// Moves a full ref name from where it was `seen` (`None`: it did not exist) to `new`, or removes it.
    pub fn move_ref(&self, name: &str, seen: Option<&Tip>, new: Option<&str>) -> Result<()> {
        if seen.is_some_and(|tip| tip.is_checked_out) {
            return Err(GitError::CheckedOut(name.to_owned()));
        }
        let old = seen.map_or("", |tip| &tip.commit);
        let update = match new {
            Some(new) => self.call("update-ref --no-deref -m proofrun --").args([name, new, old]),
            None => self.call("update-ref --no-deref -d --").args([name, old]),
        };
        update.shielded().run()
    }
}
