//! Patches that `git apply` takes.

use crate::snapshot::TemporaryIndex;
use crate::{GitError, MAX_PATCH_BYTES, Repo, Result};

impl Repo {
    /// `tree` with `patch` applied. An empty patch changes nothing.
    pub fn apply(&self, tree: &str, patch: &str) -> Result<String> {
        if patch.trim().is_empty() {
            return self.tree_of(tree);
        }
        let index = TemporaryIndex::empty(self)?;
        let call = |words| self.call(words).env("GIT_INDEX_FILE", index.path());
        call("read-tree --end-of-options").arg(tree).run()?;
        let end = if patch.ends_with('\n') { "" } else { "\n" };
        call("apply --cached --whitespace=nowarn").input([patch, end].concat()).run()?;
        call("write-tree").line()
    }

    /// The patch that turns `old` into `new`, binary files included.
    pub fn full_patch(&self, old: &str, new: &str) -> Result<String> {
        let diff = self.call("diff-tree -r -p --binary --no-ext-diff --no-textconv --end-of-options").args([old, new]);
        let cure = "leave generated files out of the change";
        let patch = diff.bytes_up_to(MAX_PATCH_BYTES)?;
        let patch = patch.ok_or(GitError::TooLarge { what: "the diff".into(), limit: MAX_PATCH_BYTES, cure })?;
        Ok(String::from_utf8_lossy(&patch).into_owned())
    }
}
