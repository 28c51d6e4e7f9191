//! Makes, lists and trims a folder, and replaces a file in one step.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// Creates a folder and its missing parents, each for this user alone.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    fs::DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// The paths in a folder, if it can be read.
pub fn entries(folder: impl AsRef<Path>) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// Deletes the entries of a folder that have not changed for `age`. One that is left costs only space, so errors are ignored.
pub fn remove_older_than(folder: &Path, age: Duration) {
    for path in entries(folder) {
        let idle = fs::symlink_metadata(&path).and_then(|found| found.modified()).map(|time| time.elapsed());
        if matches!(idle, Ok(Ok(idle)) if idle > age) {
            let _ = fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
        }
    }
}

/// A reader sees all of the file or none, and a link at `path` is replaced, not followed. Only its owner can read it.
pub fn replace_file(path: &Path, bytes: &[u8]) -> io::Result<()> {
    replace_file_with(path, bytes, |_| Ok(()))
}

/// The same, with `finish` called before the rename: [`File::sync_all`] for a file that has to survive a power cut.
pub fn replace_file_with(path: &Path, bytes: &[u8], finish: impl FnOnce(&File) -> io::Result<()>) -> io::Result<()> {
    let mut draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    draft.write_all(bytes)?;
    finish(draft.as_file())?;
    draft.persist(path)?;
    Ok(())
}
