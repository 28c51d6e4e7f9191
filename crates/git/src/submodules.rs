//! Fills submodules in as plain files, so that builds work and no git ever runs inside one.

use crate::{Checkout, Entry, Mode, Repo, Result, path};

impl Checkout {
    /// A snapshot of this checkout, with each submodule that has uncommitted edits at a commit in `repo` that holds
    /// them. Also gives the paths of those submodules.
    pub fn with_submodule_edits(&self, repo: &Repo, snapshot: &str) -> Result<(String, Vec<String>)> {
        let modules = if self.root.join(".gitmodules").is_file() { repo.submodules(snapshot)? } else { Vec::new() };
        let mut edits = Vec::new();
        for (path, entry) in modules.into_iter().filter(|(_, entry)| repo.objects.has(&entry.id)) {
            let dir = self.root.join(path::os_path(&path));
            let Some(module) = Self::discover(&dir).ok().filter(|module| module.root == dir) else { continue };
            let (tree, _) = module.with_submodule_edits(repo, &module.snapshot(repo)?)?;
            if tree != repo.tree_of(&entry.id)? {
                let id = repo.commit(&tree, &[&entry.id], "Uncommitted edits", 0)?;
                edits.push((path, Some(Entry { id, ..entry })));
            }
        }
        let paths = edits.iter().map(|(path, _)| path.clone()).collect();
        Ok((repo.edit(snapshot, edits)?, paths))
    }
}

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
