//! A `.git` folder for a checkout of the gate, as a fresh clone of the tree under test would have it.

use std::fs;
use std::path::{Path, PathBuf};

use gix_object::{FindExt, Kind};

use crate::layout::{self, Layout};
use crate::process::{self, Call};
use crate::snapshot::copy_index;
use crate::{GitError, Repo, Result, Worktree};

/// None of the user's branches is moved, since a check may compare the tree with one of them.
const BRANCH: &str = "refs/heads/change-under-test";

/// What a clone gets from the user's repository.
#[derive(Clone, Debug)]
pub struct Origin {
    objects: PathBuf,
    /// Its branches and tags, as in `packed-refs`.
    refs: Vec<u8>,
}

impl Origin {
    /// The user's repository behind a private one.
    pub fn of(repo: &Repo) -> Result<Self> {
        let objects = repo.users_objects()?;
        Ok(Self { refs: packed_refs(&objects, &["refs/heads", "refs/remotes", "refs/tags"])?, objects })
    }

    /// Its tags, from which a project may take its version.
    pub fn tags(&self) -> Vec<String> {
        String::from_utf8_lossy(&self.refs)
            .lines()
            .filter(|row| row.contains(" refs/tags/"))
            .map(String::from)
            .collect()
    }

    /// The object folders that a clone borrows, which its commands have to be able to read.
    pub fn object_folders(&self) -> Result<Vec<PathBuf>> {
        layout::with_alternates(&self.objects)
    }
}

/// The refs in these folders of the user's repository, as the file `packed-refs` has them.
pub(crate) fn packed_refs(objects: &Path, folders: &[&str]) -> Result<Vec<u8>> {
    let mut git = process::as_user(git_dir(objects));
    git.arg("--git-dir").arg(git_dir(objects));
    Call::new(git, "for-each-ref").arg("--format=%(objectname) %(refname)").args(folders).bytes()
}

pub(crate) fn git_dir(objects: &Path) -> &Path {
    objects.parent().unwrap_or(objects)
}

impl Repo {
    pub(crate) fn users_objects(&self) -> Result<PathBuf> {
        let first = layout::alternates(&self.git_dir().join("objects"))?.into_iter().next();
        first.ok_or_else(|| GitError::UnknownRevision("HEAD".into()))
    }

    /// Where the user's repository keeps the content of a Git LFS pointer, if it was ever downloaded.
    pub fn lfs_object(&self, sha256: &[u8; 32]) -> Result<PathBuf> {
        let name: String = sha256.iter().map(|byte| format!("{byte:02x}")).collect();
        Ok(git_dir(&self.users_objects()?).join("lfs/objects").join(&name[..2]).join(&name[2..4]).join(name))
    }
}

impl Worktree {
    /// Replaces the folder's `.git`. It is then on a branch whose tip holds the folder's files, on top of `base`.
    ///
    /// `store_tree` writes the tree of those files to the new repository, and returns its id. Nothing else of the
    /// private repository gets there. Commands may write the folder, since proofrun reads nothing back from it.
    pub fn write_clone(
        &self,
        origin: &Origin,
        base: &str,
        store_tree: impl FnOnce(&Repo) -> Result<String>,
    ) -> Result<()> {
        let folder = self.dir.join(".git");
        layout::remove(&folder)?;
        let layout = Layout {
            sha256: self.repo.is_sha256(),
            // A file that is put back from a copy keeps only its size and time.
            core: "bare = false\nquotePath = false\ncheckStat = minimal\ntrustctime = false",
            alternates: std::slice::from_ref(&origin.objects),
            files: &[("packed-refs", &origin.refs), ("info/exclude", &self.exclude_file()?)],
            shallow_like: git_dir(&origin.objects),
            head: &format!("ref: {BRANCH}"),
        };
        layout.write(&folder)?;
        let clone = Repo::open(&folder)?.disposable();
        let tree = store_tree(&clone)?;
        let tip = if tree == clone.tree_of(base)? { base.to_owned() } else { commit(&clone, &tree, base)? };
        let branch = folder.join(BRANCH);
        for made in [branch.parent().unwrap_or(&folder), &folder.join("hooks")] {
            fs::create_dir_all(made).map_err(GitError::at(made))?;
        }
        layout::replace(&branch, format!("{tip}\n").as_bytes())?;
        // The worktree's own index has the files' times, so that git reads only those that have changed since.
        copy_index(&self.index, &folder.join("index")).map_err(GitError::at(&self.index))?;
        let mut git = process::sealed(&folder, &self.dir);
        git.env("GIT_WORK_TREE", &self.dir).args(["-c", "core.fsync=none", "-c", "core.logAllRefUpdates=false"]);
        Call::new(git, "reset -q --no-recurse-submodules").run()
    }
}

/// It has its parent's author and message, so that a linter of commits finds nothing that the base lacks.
fn commit(clone: &Repo, tree: &str, parent: &str) -> Result<String> {
    let (id, mut bytes) = (clone.objects.id(parent)?, Vec::new());
    let old = clone.objects.handle().find_commit(&id, &mut bytes).map_err(GitError::in_store)?;
    let head = format!("tree {tree}\nparent {parent}\nauthor {}\ncommitter {}\n\n", old.author, old.committer);
    Ok(clone.store(Kind::Commit, &[head.as_bytes(), old.message].concat())?.to_string())
}
