//! Fills submodules in as plain files, so that builds work and no git ever runs inside one.

use crate::tree::parse_listing;
use crate::{Entry, Mode, Repo, Result};

impl Repo {
    /// The path and commit of each submodule of a tree.
    pub(crate) fn submodules(&self, tree: &str) -> Result<Vec<(String, Entry)>> {
        Ok(parse_listing(&self.about("ls-tree -r -d -z --end-of-options", &[tree])?).collect())
    }

    /// `tree`, with each of `modules` that the user has checked out replaced by its files.
    pub(crate) fn with_submodules_filled(&self, tree: &str, modules: &[(String, Entry)]) -> Result<String> {
        let mut pending = modules.to_vec();
        let mut files = Vec::new();
        while let Some((folder, module)) = pending.pop() {
            if self.call("cat-file -e").arg(&module.id).answer()?.is_none() {
                continue;
            }
            for (path, entry) in self.entries(&module.id)? {
                let path = format!("{folder}/{path}");
                if entry.mode == Mode::Submodule {
                    pending.push((path.clone(), entry.clone()));
                }
                files.push((path, Some(entry)));
            }
        }
        if files.is_empty() { Ok(tree.to_owned()) } else { self.edit(tree, files) }
    }
}
