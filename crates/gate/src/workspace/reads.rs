//! Sees which tracked files a command reads, and which folders it lists, by their access times.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use proofrun_git::os_path;
use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, UTIME_OMIT, utimensat};

use crate::tree::Tree;

/// Whatever asks git about the commit reads this.
pub(super) const GIT_HEAD: &str = ".git/HEAD";

/// The files of a checkout, and its folders with a closing `/`. The root is `./`.
pub(super) struct Reads(BTreeSet<String>);

impl Reads {
    /// `None` on a file system that does not record reads.
    pub(super) fn start(root: &Path, tree: &Tree) -> Option<Self> {
        let files = tree.files().chain([GIT_HEAD]).map(String::from);
        let paths: BTreeSet<_> = files.chain(tree.files().flat_map(folders_of).map(String::from)).collect();
        mark_unread(root, GIT_HEAD)?;
        fs::read(root.join(GIT_HEAD)).ok().filter(|_| was_read(root, GIT_HEAD))?;
        paths.iter().try_for_each(|path| mark_unread(root, path))?;
        Some(Self(paths))
    }

    /// One that was replaced or removed counts as read.
    pub(super) fn finish(mut self, root: &Path) -> BTreeSet<String> {
        self.0.retain(|path| was_read(root, path));
        self.0
    }
}

/// From the nearest to the root.
pub(super) fn folders_of(path: &str) -> impl Iterator<Item = &str> {
    path.rmatch_indices('/').map(|(at, _)| &path[..=at]).chain(["./"])
}

/// Even under `relatime`, the next read updates an access time that is older than the file.
fn mark_unread(root: &Path, path: &str) -> Option<()> {
    let (long_ago, unchanged) = (Timespec { tv_sec: 0, tv_nsec: 0 }, Timespec { tv_sec: 0, tv_nsec: UTIME_OMIT });
    let times = Timestamps { last_access: long_ago, last_modification: unchanged };
    utimensat(CWD, root.join(os_path(path)), &times, AtFlags::SYMLINK_NOFOLLOW).ok()
}

fn was_read(root: &Path, path: &str) -> bool {
    !fs::symlink_metadata(root.join(os_path(path))).is_ok_and(|found| found.atime() == 0)
}
