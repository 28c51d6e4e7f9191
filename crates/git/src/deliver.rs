//! The only writes to the user's repository: objects, a commit, and a branch that is not checked out.

use std::fs::File;

use serde::{Deserialize, Serialize};

use crate::path::fields;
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
        let folder = repo.temporary_folder()?;
        let prefix = folder.path().join("new");
        let name = repo.call("pack-objects --quiet --revs --local").arg(&prefix).input(format!("{object}\n")).line()?;
        let pack = folder.path().join(format!("new-{name}.pack"));
        let pack = File::open(&pack).map_err(GitError::at(&pack))?;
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

    /// Moves a full ref name from `expected` (`None`: it must not exist) to `new`. Repeating it does nothing.
    pub fn update_ref(&self, name: &str, new: &str, expected: Option<&str>) -> Result<()> {
        let update = self.call("update-ref --no-deref -m proofrun --").args([name, new, expected.unwrap_or("")]);
        let moved = if self.is_checked_out(name)? {
            Err(GitError::CheckedOut(name.to_owned()))
        } else {
            update.shielded().run()
        };
        moved.or_else(|error| if self.find(name)?.is_some_and(|current| current == new) { Ok(()) } else { Err(error) })
    }

    /// Removes a full ref name, if it still is at `expected`.
    pub fn delete_ref(&self, name: &str, expected: &str) -> Result<()> {
        if self.is_checked_out(name)? {
            return Err(GitError::CheckedOut(name.to_owned()));
        }
        self.call("update-ref --no-deref -d --").args([name, expected]).shielded().run()
    }

    /// Whether any of the repository's worktrees is on this full ref name.
    pub fn is_checked_out(&self, name: &str) -> Result<bool> {
        if !name.starts_with("refs/heads/") {
            return Ok(false);
        }
        let listed = self.call("for-each-ref --format=%(if)%(worktreepath)%(then)%(refname)%00%(end) --").arg(name);
        Ok(fields(&listed.bytes()?).any(|found| found.trim() == name))
    }
}
