//! What is kept of the base's build and tests: only caches whose tools track their own inputs.
//!
//! Everything else that those commands wrote is dropped, since a change could pass on it where a fresh clone fails.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use proofrun_languages::ecosystem::{Ecosystem, Edit};
use proofrun_sandbox::{Caches, is_archive};
use walkdir::WalkDir;

use super::files::clear;
use crate::error::Result;
use crate::tree::Tree;

/// The clock that stamps files lags a tick behind the one that programs read.
const TICK: Duration = Duration::from_millis(20);

/// Compilers' caches in the checkout at `root`.
pub(super) fn build_caches(root: &Path) -> Vec<PathBuf> {
    Ecosystem::all().filter_map(|it| it.builds.find_caches).flat_map(|find| find(root)).collect()
}

/// The folders of bytecode below `root`, cleared of all but that of sources which are older than `since`.
///
/// An interpreter checks only a source's size and second, which a file that is generated twice may well keep.
pub(super) fn bytecode(root: &Path, since: SystemTime) -> Result<Vec<PathBuf>> {
    let since = (since - TICK).duration_since(UNIX_EPOCH).unwrap_or_default();
    let is_older = |source: PathBuf| {
        let changed = |found: fs::Metadata| Duration::new(found.ctime() as u64, found.ctime_nsec() as u32);
        fs::metadata(source).is_ok_and(|found| changed(found) < since)
    };
    let mut folders = Vec::new();
    for folder in WalkDir::new(root).into_iter().flatten().filter(|entry| entry.file_type().is_dir()) {
        let Some(bytecode) = Ecosystem::bytecodes().find(|it| folder.file_name() == it.folder) else { continue };
        for path in fs::read_dir(folder.path()).into_iter().flatten().flatten().map(|entry| entry.path()) {
            let module = path.file_prefix().filter(|_| path.extension().is_some_and(|it| it == bytecode.extension));
            if !module.is_some_and(|it| is_older(folder.path().with_file_name(it).with_extension(bytecode.source))) {
                clear(&path)?;
            }
        }
        folders.push(folder.into_path());
    }
    Ok(folders)
}

/// Makes the tools forget what they made of `old`, wherever they would miss that `new` differs.
pub(super) fn invalidate(build_caches: &[PathBuf], caches: &Caches, old: &Tree, new: &Tree) -> Result<()> {
    let changed = new.differences(old);
    let (old, new) = (&old.for_detection(), &new.for_detection());
    let edit = Edit { old, new, changed: &changed, build_caches, caches: caches.dir() };
    let mut stale: Vec<_> = Ecosystem::all().filter_map(|it| it.builds.stale).flat_map(|stale| stale(&edit)).collect();
    // Package managers take a release to be the same for ever, even one that is a file in the repository.
    if changed.iter().any(|path| is_archive(path)) {
        let compiled: Vec<_> = Ecosystem::all().filter_map(|it| it.builds.standard_library.as_ref()).collect();
        stale
            .extend(caches.reusable().into_iter().filter(|cache| !compiled.iter().any(|it| cache.ends_with(it.cache))));
    }
    stale.iter().try_for_each(|path| clear(path))
}
