//! Stages a folder's changes into a copy of an index, so that looking changes nothing and takes no lock.

use std::collections::BTreeSet;
use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use proofrun_languages::Ecosystem;
use tempfile::TempDir;

use crate::layout::unless_missing;
use crate::path::{fields, nul_terminated, os_path};
use crate::process::Call;
use crate::{Entry, GitError, Repo, Result};

/// The folder of a worktree that is never collected.
pub const SCRATCH_DIR: &str = ".proofrun";

/// The largest file that a change may add or edit, and the most that GitHub accepts.
pub const MAX_FILE_BYTES: u64 = 100 << 20;

const MAX_CHANGE_BYTES: u64 = 2048 << 20;

/// What nobody means to commit, whether or not the project ignores it. Each language adds its own.
const LITTER: [&str; 2] = ["/.proofrun", ".DS_Store"];

/// The gitignore patterns of untracked files that are neither collected nor cleaned away.
pub(crate) fn patterns(excludes: &[String]) -> impl Iterator<Item = &str> {
    let litter = LITTER.into_iter().chain(Ecosystem::list(|it| it.paths.litter));
    litter.map(|pattern| -> &str { pattern }).chain(excludes.iter().map(String::as_str))
}

pub(crate) fn exclude_options(excludes: &[String]) -> impl Iterator<Item = PathBuf> {
    patterns(excludes).map(|pattern| os_path(&format!("--exclude={pattern}")))
}

pub(crate) struct TemporaryIndex(TempDir);

impl TemporaryIndex {
    pub(crate) fn empty(repo: &Repo) -> Result<Self> {
        repo.temporary_folder().map(Self)
    }

    pub(crate) fn copy_of(index: &Path, repo: &Repo) -> Result<Self> {
        let copy = Self::empty(repo)?;
        unless_missing(copy_index(index, &copy.path())).map_err(GitError::at(index))?;
        Ok(copy)
    }

    pub(crate) fn path(&self) -> PathBuf {
        self.0.path().join("index")
    }
}

/// Keeps the time of the index, from which git knows which entries are too recent to trust.
pub(crate) fn copy_index(from: &Path, to: &Path) -> io::Result<()> {
    let mut from = File::open(from)?;
    let mut to = File::create(to)?;
    io::copy(&mut from, &mut to)?;
    to.set_modified(from.metadata()?.modified()?)
}

/// What to do with a repository inside the folder.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Nested {
    /// It is the user's own business. A submodule is recorded at its HEAD.
    Skip,
    /// Its files are part of the change, and its metadata is not.
    Flatten,
}

pub(crate) struct Scan<'a> {
    /// git, aimed at the folder and at an index that may be changed.
    pub(crate) git: &'a dyn Fn() -> Command,
    pub(crate) dir: &'a Path,
    pub(crate) excludes: &'a [String],
    pub(crate) hash: gix_hash::Kind,
    pub(crate) nested: Nested,
}

impl Scan<'_> {
    /// Brings the index up to date with those changed paths that are `wanted`.
    pub(crate) fn stage(&self, wanted: impl Fn(&str) -> bool) -> Result<()> {
        let (mut present, mut gone, mut sizes) = (Vec::new(), Vec::new(), Vec::new());
        for path in self.changed_paths()?.into_iter().filter(|path| wanted(path)) {
            match self.metadata(&path) {
                Some(found) if found.is_file() || found.is_symlink() => {
                    sizes.push((path.clone(), found.len()));
                    present.push(path);
                }
                Some(_) if self.nested == Nested::Skip && self.metadata(&format!("{path}/.git")).is_some() => {
                    present.push(path);
                }
                _ => gone.push((path, None)),
            }
        }
        self.refuse_oversized(sizes)?;
        self.set(gone)?;
        self.drop_unchanged(&mut present)?;
        if !present.is_empty() {
            self.call("update-index --add --remove --replace -z --stdin").input(nul_terminated(present)).run()?;
        }
        Ok(())
    }

    /// git calls a file modified if it was committed with other line endings than `.gitattributes` asks for. One that is
    /// byte for byte its blob stays as it is.
    fn drop_unchanged(&self, paths: &mut Vec<String>) -> Result<()> {
        let as_indexed = |path: &String| {
            let found = self.metadata(path).filter(|found| found.is_file() && found.len() <= MAX_FILE_BYTES)?;
            let bytes = fs::read(self.dir.join(os_path(path))).ok().filter(|bytes| bytes.contains(&b'\r'))?;
            let id = gix_object::compute_hash(self.hash, gix_object::Kind::Blob, &bytes).ok()?;
            let mode = if found.permissions().mode() & 0o100 == 0 { "100644" } else { "100755" };
            Some(format!("{mode} {id} 0\t{path}"))
        };
        let suspects: BTreeSet<_> = paths.iter().filter_map(as_indexed).collect();
        if !suspects.is_empty() {
            let indexed = self.call("ls-files -z --stage").bytes()?;
            let rows = fields(&indexed).filter(|row| suspects.contains(row));
            let unchanged: BTreeSet<_> = rows.filter_map(|row| Some(row.split_once('\t')?.1.to_owned())).collect();
            paths.retain(|path| !unchanged.contains(path));
        }
        Ok(())
    }

    pub(crate) fn set(&self, entries: Vec<(String, Option<Entry>)>) -> Result<()> {
        if entries.is_empty() {
            return Ok(());
        }
        let rows = entries.into_iter().map(|(path, entry)| match entry {
            Some(entry) => format!("{} {}\t{path}", entry.mode.kind().as_octal_str(), entry.id),
            None => format!("0 {}\t{path}", self.hash.null()),
        });
        self.call("update-index -z --index-info").input(nul_terminated(rows)).run()
    }

    fn call(&self, words: &'static str) -> Call {
        Call::new((self.git)(), words)
    }

    fn changed_paths(&self) -> Result<BTreeSet<String>> {
        let mut opened = BTreeSet::new();
        loop {
            let list = self.call("ls-files -z --modified --others --exclude-standard");
            let list = list.args(exclude_options(self.excludes));
            let (repositories, paths): (BTreeSet<_>, _) = fields(&list.bytes()?).partition(|path| path.ends_with('/'));
            if self.nested == Nested::Skip || repositories.is_subset(&opened) {
                return Ok(paths);
            }
            // git lists the files of a nested repository once the index has an entry there. Having no file, that
            // entry is then removed like any other.
            let placeholder = Some(Entry::file(self.hash.empty_tree().to_string()));
            self.set(repositories.iter().map(|dir| (format!("{dir}{SCRATCH_DIR}"), placeholder.clone())).collect())?;
            opened.extend(repositories);
        }
    }

    /// What is at `path`, unless the way there leads through a symlink.
    fn metadata(&self, path: &str) -> Option<Metadata> {
        let at = |path: &str| fs::symlink_metadata(self.dir.join(os_path(path))).ok();
        let mut parents = path.match_indices('/').map(|(end, _)| &path[..end]);
        parents.all(|parent| at(parent).is_some_and(|found| found.is_dir())).then(|| at(path))?
    }

    fn refuse_oversized(&self, mut sizes: Vec<(String, u64)>) -> Result<()> {
        let excess = |sizes: &[(String, u64)]| {
            let advice = "delete it, or add it to .gitignore";
            let (largest, size) = sizes.iter().max_by_key(|(_, size)| size)?;
            if *size > MAX_FILE_BYTES {
                return Some(GitError::TooLarge { what: largest.clone(), limit: MAX_FILE_BYTES, advice });
            }
            let what = format!("the new content, such as {largest},");
            let total: u64 = sizes.iter().map(|(_, size)| size).sum();
            (total > MAX_CHANGE_BYTES).then_some(GitError::TooLarge { what, limit: MAX_CHANGE_BYTES, advice })
        };
        if excess(&sizes).is_none() {
            return Ok(());
        }
        // Of a file in Git LFS only a pointer is stored.
        let paths = nul_terminated(sizes.iter().map(|(path, _)| path));
        let filters: Vec<_> = fields(&self.call("check-attr -z --stdin filter").input(paths).bytes()?).collect();
        let pointers: BTreeSet<_> = filters.chunks_exact(3).filter(|row| row[2] == "lfs").map(|row| &row[0]).collect();
        sizes.retain(|(path, _)| !pointers.contains(path));
        excess(&sizes).map_or(Ok(()), Err)
    }
}
