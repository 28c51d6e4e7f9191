//! Patches: for people and models to read, and for `git apply`.

use crate::snapshot::TemporaryIndex;
use crate::{Entry, GitError, Repo, Result, readable};

/// The largest diff that is produced as text.
const MAX_PATCH_BYTES: u64 = 32 << 20;

impl Repo {
    /// A unified diff, with renames. Refuses one over 32 MiB.
    pub fn patch(&self, old: &str, new: &str) -> Result<String> {
        self.diff("-M", old, new)
    }

    /// As [`Self::patch`], but no byte in a file hides its text. It is not for `git apply`.
    pub fn readable_patch(&self, old: &str, new: &str) -> Result<String> {
        let patch = self.patch(old, new)?;
        if !patch.contains("\nBinary files ") && !patch.contains('\0') {
            return Ok(patch);
        }
        let mut edits = [Vec::new(), Vec::new()];
        for change in self.changes(old, new)? {
            for (side, entry) in edits.iter_mut().zip([change.old, change.new]) {
                let Some(entry) = entry.filter(|entry| entry.mode.is_file()) else { continue };
                let bytes = self.blob(&entry.id)?;
                if bytes.contains(&0) {
                    let id = self.write_blob(readable::text_of(&bytes, &entry.id).as_bytes())?;
                    side.push((change.path.clone(), Some(Entry { id, ..entry })));
                }
            }
        }
        let [old_edits, new_edits] = edits;
        // git also calls a file binary for its size alone.
        self.diff("-aM", &self.edit(old, old_edits)?, &self.edit(new, new_edits)?)
    }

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
        self.diff("--binary", old, new)
    }

    fn diff(&self, option: &str, old: &str, new: &str) -> Result<String> {
        let diff =
            self.call("diff-tree -r -p --no-ext-diff --no-textconv").args([option, "--end-of-options", old, new]);
        let advice = "leave generated files out of the change, or split it";
        let patch = diff.bytes_up_to(MAX_PATCH_BYTES)?;
        let patch = patch.ok_or(GitError::TooLarge { what: "the diff".into(), limit: MAX_PATCH_BYTES, advice })?;
        Ok(String::from_utf8_lossy(&patch).into_owned())
    }
}
