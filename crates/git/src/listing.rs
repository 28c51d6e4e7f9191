//! Every file of a tree, packed closely enough to hold for a very large one.

use std::ops::Range;

use gix_hash::ObjectId;

use crate::{Entry, Mode, Repo, Result, path};

#[derive(Debug)]
pub struct TreeFiles {
    pub repo: Repo,
    /// All the paths, end to end.
    names: String,
    /// In the order of their paths.
    rows: Vec<(Range<u32>, Mode, ObjectId)>,
}

impl Repo {
    /// Every file, symlink and submodule of a tree or commit.
    pub fn files(&self, tree: &str) -> Result<TreeFiles> {
        let (mut names, mut rows) = (String::new(), Vec::new());
        self.walk(tree, |path, mode, id| {
            let start = names.len() as u32;
            names.push_str(&path::decode(path));
            rows.push((start..names.len() as u32, mode, id));
        })?;
        rows.sort_unstable_by_key(|(range, ..)| name(&names, range));
        rows.shrink_to_fit();
        names.shrink_to_fit();
        Ok(TreeFiles { repo: self.clone(), names, rows })
    }

    /// Visits all but the folders.
    pub(crate) fn walk(&self, tree: &str, mut visit: impl FnMut(&[u8], Mode, ObjectId)) -> Result<()> {
        let mut pending = vec![(Vec::new(), self.objects.root(tree)?)];
        while let Some((folder, id)) = pending.pop() {
            for entry in self.objects.folder(id)?.entries {
                match Mode::of(entry.mode) {
                    Some(mode) => visit(&[&folder, &entry.filename[..]].concat(), mode, entry.oid),
                    None => pending.push(([&folder, &entry.filename[..], b"/"].concat(), entry.oid)),
                }
            }
        }
        Ok(())
    }
}

fn name<'a>(names: &'a str, range: &Range<u32>) -> &'a str {
    &names[range.start as usize..range.end as usize]
}

impl TreeFiles {
    pub fn get(&self, path: &str) -> Option<Entry> {
        let (_, mode, id) = &self.rows[self.position(path)?];
        Some(Entry { mode: *mode, id: id.to_string() })
    }

    pub fn has(&self, path: &str) -> bool {
        self.position(path).is_some()
    }

    fn position(&self, path: &str) -> Option<usize> {
        self.rows.binary_search_by_key(&path, |(range, ..)| name(&self.names, range)).ok()
    }

    /// Every file and symlink, in order.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.rows.iter().filter(|(_, mode, _)| *mode != Mode::Submodule).map(|(range, ..)| name(&self.names, range))
    }

    /// A file's bytes or a symlink's target. `None` if the path is neither.
    pub fn read(&self, path: &str) -> Result<Option<Vec<u8>>> {
        let entry = self.get(path).filter(|entry| entry.mode != Mode::Submodule);
        entry.map(|entry| self.repo.blob(&entry.id)).transpose()
    }
}
