//! Notices what commands did to a checkout: the tracked files that they wrote, and the litter that they left.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::hash::{BuildHasher, Hash, RandomState};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use proofrun_git::{Mode, os_path};
use proofrun_languages::Ecosystem;
use serde::{Deserialize, Serialize};

use super::files::clear;
use crate::error::Result;
use crate::tree::Tree;

/// Stands for a value in eight bytes, since a checkout may have very many files. Its key is drawn by chance.
fn fingerprint(value: impl Hash) -> u64 {
    static KEY: LazyLock<RandomState> = LazyLock::new(RandomState::new);
    KEY.hash_one(value)
}

/// The tracked files of a checkout, as they were before some commands ran.
pub(crate) struct Watch {
    tree: Tree,
    stamps: Vec<u64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Written {
    /// They now differ from the tree.
    pub(crate) altered: BTreeSet<String>,
    /// They were written, and hold what they held before.
    pub(crate) touched: BTreeSet<String>,
}

impl Written {
    pub(crate) fn has(&self, path: &str) -> bool {
        self.altered.contains(path) || self.touched.contains(path)
    }

    pub(crate) fn extend(&mut self, more: &Self) {
        self.altered.extend(more.altered.iter().cloned());
        self.touched.extend(more.touched.iter().cloned());
    }
}

/// Of the inode, its change time (which no command can set back), the size and the mode.
fn stamp(root: &Path, path: &str) -> u64 {
    let found = fs::symlink_metadata(root.join(os_path(path))).ok();
    fingerprint(found.map(|found| (found.ino(), found.ctime(), found.ctime_nsec(), found.len(), found.mode())))
}

impl Watch {
    pub(crate) fn start(root: &Path, tree: &Tree) -> Self {
        Self { stamps: tree.files().map(|path| stamp(root, path)).collect(), tree: tree.clone() }
    }

    /// What was written since the start, or since the last look.
    pub(crate) fn look(&mut self, root: &Path) -> Result<Written> {
        let mut written = Written::default();
        for (path, before) in self.tree.files().zip(&mut self.stamps) {
            let after = stamp(root, path);
            if after != *before {
                let kind = if holds(root, &self.tree, path)? { &mut written.touched } else { &mut written.altered };
                kind.insert(path.into());
                *before = after;
            }
        }
        Ok(written)
    }
}

fn holds(root: &Path, tree: &Tree, path: &str) -> Result<bool> {
    let (Some(content), on_disk) = (tree.get(path), root.join(os_path(path))) else { return Ok(false) };
    let wanted = tree.bytes(&content)?;
    if content.mode() == Mode::Symlink {
        return Ok(fs::read_link(&on_disk).is_ok_and(|target| target.as_os_str().as_bytes() == wanted));
    }
    // Reading a pipe or a huge file that was put in its place would never end.
    let plausible =
        fs::symlink_metadata(&on_disk).is_ok_and(|found| found.is_file() && found.len() <= 2 * wanted.len() as u64);
    let bare = |bytes: Vec<u8>| bytes.into_iter().filter(|byte| *byte != b'\r');
    Ok(plausible && fs::read(&on_disk).is_ok_and(|found| bare(found).eq(bare(wanted))))
}

/// The paths of a checkout, apart from its tools' own output folders.
pub(crate) struct Census {
    outputs: GlobSet,
    known: HashSet<u64>,
}

impl Census {
    /// `outputs` are gitignore patterns.
    pub(crate) fn take(root: &Path, outputs: &[String]) -> Self {
        let mut globs = GlobSetBuilder::new();
        let bytecode = Ecosystem::bytecodes().map(|it| -> &str { it.folder });
        for pattern in outputs.iter().map(|pattern| pattern.trim_end_matches('/')).chain(bytecode) {
            let anchored =
                if pattern.contains('/') { pattern.trim_start_matches('/').into() } else { format!("**/{pattern}") };
            if let Ok(glob) = GlobBuilder::new(&anchored).literal_separator(true).build() {
                globs.add(glob);
            }
        }
        let mut census = Self { outputs: globs.build().unwrap_or_default(), known: HashSet::new() };
        census.known = census.walk(root).map(fingerprint).collect();
        census
    }

    /// Removes what appeared since. A suite that cannot run twice in one folder would otherwise fail on every change.
    pub(crate) fn sweep(&self, root: &Path) -> Result<()> {
        let litter: Vec<_> = self
            .walk(root)
            .filter(|path| !self.known.contains(&fingerprint(path)) && !self.is_output(root, path))
            .collect();
        litter.iter().try_for_each(|path| clear(path))
    }

    fn is_output(&self, root: &Path, path: &Path) -> bool {
        path.strip_prefix(root).is_ok_and(|path| self.outputs.is_match(path))
    }

    /// Files are many, so they are held against the patterns only once they turn out to be new.
    fn walk(&self, root: &Path) -> impl Iterator<Item = PathBuf> {
        walkdir::WalkDir::new(root)
            .into_iter()
            .filter_entry(move |entry| !entry.file_type().is_dir() || !self.is_output(root, entry.path()))
            .flatten()
            .map(walkdir::DirEntry::into_path)
    }
}
