//! Merges two commits without a working tree.

use crate::path::fields;
use crate::{GitError, Repo, Result};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Merge {
    /// Conflicts are marked in its files, with the two commits as they were named.
    pub tree: String,
    /// `None` for a clean merge. Some conflicts, such as those of renamed folders, name no file.
    pub conflicts: Option<Vec<String>>,
}

impl Repo {
    /// Needs git 2.38. No merge driver runs, since a private repository has no configuration.
    pub fn merge(&self, ours: &str, theirs: &str) -> Result<Merge> {
        let merge = self.call("merge-tree --write-tree --name-only --no-messages -z --end-of-options");
        let (output, clean) = merge.args([ours, theirs]).verdict()?;
        let mut fields = fields(&output).filter(|field| !field.is_empty());
        let tree = fields.next().ok_or_else(|| GitError::unreadable("merge-tree"))?;
        Ok(Merge { tree, conflicts: (!clean).then(|| fields.collect()) })
    }
}
