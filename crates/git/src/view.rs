//! A git directory for commands in the sandbox, which shows the user's history and nothing of the private repository.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::clone::{git_dir, packed_refs};
use crate::layout::{self, Layout, read_optional};
use crate::process::Call;
use crate::snapshot::{TemporaryIndex, copy_index, patterns};
use crate::{GitError, Result, Worktree, path};

/// What a sandbox needs to know for `git status`, `git diff` and `git describe` to work in a worktree.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct View {
    /// To be visible and read-only: the view, and the object folders that it borrows.
    pub readable: Vec<PathBuf>,
    /// The worktree's `.git` file, to be read-only where the sandbox can do that. proofrun itself never reads it.
    pub git_file: PathBuf,
}

impl Worktree {
    /// Points the folder's `.git` at `view_dir`, where HEAD and the index are at `base`, a commit id of the user's.
    ///
    /// Call it after [`Self::reset`]. Calling it again restores a `.git` that was changed or deleted.
    pub fn attach_view(&self, view_dir: &Path, base: &str) -> Result<View> {
        let objects = self.repo.users_objects()?;
        let is_current = read_optional(&view_dir.join("HEAD"))?.trim_ascii_end() == base.as_bytes();
        if !is_current {
            self.write_view(view_dir, &objects, base)?;
        }
        let git_file = self.dir.join(".git");
        if fs::symlink_metadata(&git_file).is_ok_and(|found| found.is_dir()) {
            layout::remove(&git_file)?;
        }
        layout::replace(&git_file, &[b"gitdir: ", view_dir.as_os_str().as_bytes(), b"\n"].concat())?;

        let readable = [vec![view_dir.to_owned()], layout::with_alternates(&objects)?].concat();
        Ok(View { readable, git_file })
    }

    fn write_view(&self, view_dir: &Path, objects: &Path, base: &str) -> Result<()> {
        // Starting from the worktree's index keeps its file times, without which every `git status` reads every file.
        let index = TemporaryIndex::copy_of(&self.index, &self.repo)?;
        if self.remembered("tree")? != self.repo.tree_of(base)? {
            Call::new(self.command(&index.path()), "read-tree --reset -i --end-of-options").arg(base).run()?;
        }
        layout::remove(&view_dir.join("HEAD"))?;
        fs::create_dir_all(view_dir).map_err(GitError::at(view_dir))?;
        copy_index(&index.path(), &view_dir.join("index")).map_err(GitError::at(view_dir))?;

        let tags = packed_refs(objects, &["refs/tags"])?;
        let layout = Layout {
            sha256: self.repo.is_sha256(),
            core: "bare = false\nquotePath = false",
            alternates: &[objects.to_owned()],
            files: &[("packed-refs", &tags), ("info/exclude", &self.exclude_file()?)],
            shallow_like: git_dir(objects),
            head: base,
        };
        layout.write(view_dir)
    }

    /// The user's own ignore rules, and the worktree's.
    pub(crate) fn exclude_file(&self) -> Result<Vec<u8>> {
        let mut exclude = read_optional(&self.repo.git_dir().join("info/exclude"))?;
        exclude.extend(patterns(&self.excludes).flat_map(|pattern| path::encode(&format!("{pattern}\n"))));
        Ok(exclude)
    }
}
