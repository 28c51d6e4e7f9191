//! Fills submodules in as plain files, so that builds work and no git ever runs inside one.

use crate::{Entry, Mode, Repo, Result, path};

impl Repo {
    /// The path and commit of each submodule of a tree.
    pub(crate) fn submodules(&self, tree: &str) -> Result<Vec<(String, Entry)>> {
        let mut modules = Vec::new();
        self.walk(tree, |path, mode, id| {
            modules.extend((mode == Mode::Submodule).then(|| (path::decode(path), Entry { mode, id: id.to_string() })));
        })?;
        Ok(modules)
    }

    /// `tree`, with each of `modules` that the user has checked out replaced by its files.
    pub(crate) fn with_submodules_filled(&self, tree: &str, modules: &[(String, Entry)]) -> Result<String> {
        let mut pending = modules.to_vec();
        let mut files = Vec::new();
        while let Some((folder, module)) = pending.pop() {
            if !self.objects.has(&module.id) {
                continue;
            }
            self.walk(&module.id, |path, mode, id| {
                let (path, entry) = (format!("{folder}/{}", path::decode(path)), Entry { mode, id: id.to_string() });
                if mode == Mode::Submodule {
                    pending.push((path.clone(), entry.clone()));
                }
                files.push((path, Some(entry)));
            })?;
        }
        self.edit(tree, files)
    }
}
