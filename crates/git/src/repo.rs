//! A private repository: trees and commits that only proofrun reads and writes.

use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::layout::Layout;
use crate::objects::Objects;
use crate::process::{self, Call};
use crate::{Checkout, GitError, Identity, Result};

/// Outranks every `.gitattributes`. Line endings stay the project's to choose; nothing else may come between a blob
/// and its file, or hide a file from a diff.
const ATTRIBUTES: &[u8] = b"* -filter -ident !working-tree-encoding !diff !merge\n";

/// Objects are synced because the journal, which is durable, names them.
const CORE: &str = "bare = true\nhooksPath = /dev/null\nquotePath = false\nsafecrlf = false\nprecomposeUnicode = true\n\
                    bigFileThreshold = 16m\nfsync = objects,reference\nfsyncMethod = batch";

#[derive(Clone, Debug)]
pub struct Repo {
    git_dir: PathBuf,
    pub(crate) objects: Objects,
    /// Whether its objects have to survive a power cut.
    pub(crate) is_durable: bool,
}

impl Repo {
    /// Makes a repository that borrows the objects of `checkout` and its submodules, or brings one up to date.
    ///
    /// In a partial clone, call [`Checkout::fetch_missing_files`] for any commit but HEAD.
    pub fn create(git_dir: &Path, checkout: &Checkout) -> Result<Self> {
        let git_dir = std::path::absolute(git_dir).map_err(GitError::at(git_dir))?;
        checkout.fetch_missing_files("HEAD")?;
        let modules = checkout.submodules()?;
        let lenders = [checkout].into_iter().chain(modules.iter().filter(|module| module.sha256 == checkout.sha256));
        let layout = Layout {
            sha256: checkout.sha256,
            core: CORE,
            alternates: &lenders.map(|lender| lender.common_dir.join("objects")).collect::<Vec<_>>(),
            files: &[("info/attributes", ATTRIBUTES), ("info/exclude", &checkout.personal_excludes()?)],
            shallow_like: &checkout.common_dir,
            head: "ref: refs/heads/unborn",
        };
        layout.write(&git_dir)?;
        Self::at(git_dir, checkout.sha256)
    }

    pub fn open(git_dir: &Path) -> Result<Self> {
        let git_dir = std::path::absolute(git_dir).map_err(GitError::at(git_dir))?;
        let config = git_dir.join("config");
        let sha256 = std::fs::read_to_string(&config).map_err(GitError::at(&config))?.contains("sha256");
        Self::at(git_dir, sha256)
    }

    fn at(git_dir: PathBuf, sha256: bool) -> Result<Self> {
        Ok(Self { objects: Objects::open(&git_dir, sha256)?, git_dir, is_durable: true })
    }

    pub(crate) fn disposable(self) -> Self {
        Self { is_durable: false, ..self }
    }

    pub fn git_dir(&self) -> &Path {
        &self.git_dir
    }

    /// git in this repository, with a cleared environment and no configuration of the user's.
    pub fn command(&self) -> Command {
        process::sealed(&self.git_dir, &self.git_dir)
    }

    pub(crate) fn call(&self, words: &'static str) -> Call {
        Call::new(self.command(), words)
    }

    pub(crate) fn temporary_folder(&self) -> Result<TempDir> {
        TempDir::with_prefix_in("tmp-", &self.git_dir).map_err(GitError::at(&self.git_dir))
    }

    pub(crate) fn is_sha256(&self) -> bool {
        self.objects.hash == gix_hash::Kind::Sha256
    }

    /// Commits as proofrun at `time` (seconds since 1970), moving no ref. The same arguments give the same id.
    pub fn commit(&self, tree: &str, parents: &[&str], message: &str, time: i64) -> Result<String> {
        let (identity, call) = (Identity::fallback(), commit_tree(self.command(), tree, parents, message));
        identity.sign_as("COMMITTER", time, identity.sign_as("AUTHOR", time, call)).line()
    }
}

pub(crate) fn commit_tree(git: Command, tree: &str, parents: &[&str], message: &str) -> Call {
    let message = format!("{}\n", message.replace('\0', "").trim_end());
    Call::new(git, "commit-tree").arg(tree).args(parents.iter().flat_map(|parent| ["-p", parent])).input(message)
}
