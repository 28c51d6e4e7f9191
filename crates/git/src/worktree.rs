//! A folder that untrusted commands write to, filled from a private repository and read back into it.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::layout::{self, read_optional};
use crate::path::{fields, is_within, nul_terminated};
use crate::process::{self, Call};
use crate::snapshot::{Nested, Scan, TemporaryIndex, exclude_options};
use crate::{Entry, GitError, Mode, Repo, Result};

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
        let modules = self.repo.submodules(tree)?;
        let filled = self.repo.with_submodules_filled(tree, &modules)?;
        if !fs::symlink_metadata(&self.dir).is_ok_and(|found| found.is_dir()) {
            layout::remove(&self.dir)?;
            layout::remove(&self.index)?;
        }
        for folder in [Some(self.dir.as_path()), self.index.parent()].into_iter().flatten() {
            fs::create_dir_all(folder).map_err(GitError::at(folder))?;
        }
        layout::remove(&self.beside_index("lock"))?;
        self.fill(&filled).or_else(|_| {
            // What is in the way is an index that a power cut tore, or a folder that a command made read-only.
            layout::remove(&self.index)?;
            make_writable(&self.dir);
            self.fill(&filled)
        })?;
        let remembered = nul_terminated(modules.iter().map(|(path, entry)| format!("{} {path}", entry.id)));
        layout::replace(&self.beside_index("submodules"), &remembered)
    }

    fn fill(&self, tree: &str) -> Result<()> {
        let call = |words| Call::new(self.command(&self.index), words);
        if self.index.exists() {
            // Otherwise a file that was only touched would be written again, and rebuilt.
            call("update-index -q --ignore-submodules --ignore-missing --refresh").run()?;
        }
        call("read-tree --reset -u --no-recurse-submodules --end-of-options").arg(tree).run()?;
        // Removing an untracked `.gitignore` uncovers what it hid.
        while call("clean -ffd").args(exclude_options(&self.excludes)).line()?.contains(".gitignore") {}
        Ok(())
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
        let scan = Scan { git: &git, dir, excludes, sha256: self.repo.sha256, nested: Nested::Flatten };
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
