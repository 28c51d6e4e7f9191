//! A folder that untrusted commands write to, filled from a private repository and read back into it.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::layout::{self, read_optional};
use crate::path::{self, fields, is_within, nul_terminated};
use crate::process::{self, Call};
use crate::snapshot::{Nested, Scan, TemporaryIndex, copy_index, exclude_options};
use crate::{Entry, GitError, Mode, Repo, Result, TreeFiles};

/// Files are their blobs' bytes, apart from the line endings that `.gitattributes` asks for. No filter runs, so
/// Git LFS files are their pointers.
#[derive(Clone, Debug)]
pub struct Worktree {
    pub repo: Repo,
    pub dir: PathBuf,
    /// Where the last reset is remembered, in files that start with this name. Untrusted commands must not reach them.
    pub index: PathBuf,
    /// Gitignore patterns of untracked files to treat as ignored, such as `/node_modules`.
    pub excludes: Vec<String>,
}

/// What a folder may hold before a reset.
#[derive(Clone, Copy, PartialEq)]
enum Found {
    Anything,
    /// No file that the index lacks, unless it is ignored.
    Indexed,
}

impl Worktree {
    /// Both paths must be absolute. Nothing is written until [`Self::reset`].
    pub fn new(repo: &Repo, dir: impl Into<PathBuf>, index: impl Into<PathBuf>) -> Self {
        Self { repo: repo.clone(), dir: dir.into(), index: index.into(), excludes: Vec::new() }
    }

    pub fn excluding(mut self, patterns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.excludes.extend(patterns.into_iter().map(Into::into));
        self
    }

    /// Makes the folder exactly this tree or commit, plus the ignored and excluded files that it already holds.
    ///
    /// A file that the last reset wrote and that is still right keeps its time. Only one reset may run at a time.
    pub fn reset(&self, tree: &str) -> Result<()> {
        if fs::symlink_metadata(&self.dir).is_ok_and(|found| found.is_dir()) {
            return self.reset_from(tree, Found::Anything);
        }
        layout::remove(&self.dir)?;
        layout::remove(&self.index)?;
        self.reset_from(tree, Found::Indexed)
    }

    /// Remembers the last reset, for a folder that is going to be put back as it is now.
    pub fn bookmark(&self) -> Result<()> {
        layout::remove(&self.beside_index("bookmark.tree"))?;
        copy_index(&self.index, &self.beside_index("bookmark")).map_err(GitError::at(&self.index))?;
        layout::replace(&self.beside_index("bookmark.tree"), &read_optional(&self.beside_index("tree"))?)
    }

    /// As [`Self::reset`], with less to look at, once the folder is back as it was at the [`Self::bookmark`].
    pub fn reset_from_bookmark(&self, tree: &str) -> Result<()> {
        // Other ignore rules may uncover files that were there all along.
        let ignores_alike = |marked: String| {
            let changes = self.repo.changes(&marked, tree);
            changes.is_ok_and(|changes| !changes.iter().any(|change| change.path.ends_with(".gitignore")))
        };
        if ignores_alike(self.remembered("bookmark.tree")?)
            && copy_index(&self.beside_index("bookmark"), &self.index).is_ok()
        {
            self.reset_from(tree, Found::Indexed)
        } else {
            self.reset(tree)
        }
    }

    fn reset_from(&self, tree: &str, found: Found) -> Result<()> {
        let modules = self.repo.submodules(tree)?;
        let filled = self.repo.with_submodules_filled(tree, &modules)?;
        for folder in [Some(self.dir.as_path()), self.index.parent()].into_iter().flatten() {
            fs::create_dir_all(folder).map_err(GitError::at(folder))?;
        }
        layout::remove(&self.beside_index("lock"))?;
        layout::remove(&self.beside_index("tree"))?;
        self.fill(&filled, found).or_else(|_| {
            // What is in the way is an index that a power cut tore, or a folder that a command made read-only.
            layout::remove(&self.index)?;
            make_writable(&self.dir);
            self.fill(&filled, Found::Anything)
        })?;
        let remembered = nul_terminated(modules.iter().map(|(path, entry)| format!("{} {path}", entry.id)));
        layout::replace(&self.beside_index("submodules"), &remembered)?;
        layout::replace(&self.beside_index("tree"), filled.as_bytes())
    }

    fn fill(&self, tree: &str, found: Found) -> Result<()> {
        let call = |words| Call::new(self.command(&self.index), words);
        if found == Found::Anything && self.index.exists() {
            // Otherwise a file that was only touched would be written again, and rebuilt.
            call("update-index -q --ignore-submodules --ignore-missing --refresh").run()?;
        }
        call("read-tree --reset -u --no-recurse-submodules --end-of-options").arg(tree).run()?;
        // Removing an untracked `.gitignore` uncovers what it hid.
        while found == Found::Anything
            && call("clean -ffd").args(exclude_options(&self.excludes)).line()?.contains(".gitignore")
        {}
        Ok(())
    }

    /// The files that a reset to `tree` writes, those of its submodules included.
    pub fn files(&self, tree: &str) -> Result<TreeFiles> {
        self.repo.files(&self.repo.with_submodules_filled(tree, &self.repo.submodules(tree)?)?)
    }

    /// What the last reset wrote beside the index, or nothing if that is not known.
    pub(crate) fn remembered(&self, extension: &str) -> Result<String> {
        Ok(path::decode(&read_optional(&self.beside_index(extension))?))
    }

    /// The folder as a tree: the files of the last reset, ignored or not, and the new ones that are not ignored.
    ///
    /// Submodules stay as the last reset had them, whatever happened to their files.
    pub fn snapshot(&self) -> Result<String> {
        let remembered = read_optional(&self.beside_index("submodules"))?;
        let modules = fields(&remembered).filter_map(|record| {
            let (id, path) = record.split_once(' ')?;
            Some((path.to_owned(), Some(Entry { mode: Mode::Submodule, id: id.to_owned() })))
        });
        let modules: Vec<_> = modules.collect();
        let index = TemporaryIndex::copy_of(&self.index, &self.repo)?;
        let git = || self.command(&index.path());
        let (dir, excludes) = (&self.dir, &self.excludes);
        let scan = Scan { git: &git, dir, excludes, hash: self.repo.objects.hash, nested: Nested::Flatten };
        scan.stage(|path| !modules.iter().any(|(module, _)| is_within(path, module)))?;
        scan.set(modules)?;
        Call::new(git(), "write-tree").line()
    }

    pub(crate) fn command(&self, index: &Path) -> Command {
        let mut command = process::sealed(self.repo.git_dir(), &self.dir);
        command.env("GIT_WORK_TREE", &self.dir).env("GIT_INDEX_FILE", index);
        command
    }

    fn beside_index(&self, extension: &str) -> PathBuf {
        self.index.with_added_extension(extension)
    }
}

fn make_writable(folder: &Path) {
    let _ = fs::set_permissions(folder, Permissions::from_mode(0o755));
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            make_writable(&entry.path());
        }
    }
}
