//! Short-lived folders with short paths. A Unix socket's path holds about 100 bytes, so a `TMPDIR` deep
//! inside proofrun's state would break every suite that makes one.

use std::fs::{self, File};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Once;
use std::time::Duration;

use crate::error::At;
use crate::{SandboxError, remove_tree};

const PREFIX: &str = "proofrun.tmp.";

#[derive(Debug)]
pub(crate) struct TempFolder {
    path: PathBuf,
    /// Tells `sweep` in other processes that the folder is in use.
    _lock: File,
}

impl TempFolder {
    pub(crate) fn create() -> Result<Self, SandboxError> {
        // Inside another sandbox only TMPDIR may be writable.
        Self::create_in(Path::new("/tmp")).or_else(|_| Self::create_in(&std::env::temp_dir()))
    }

    fn create_in(parent: &Path) -> Result<Self, SandboxError> {
        static SWEPT: Once = Once::new();
        let parent = parent.canonicalize().at(parent)?;
        let private = fs::Permissions::from_mode(0o700);
        let path = tempfile::Builder::new().prefix(PREFIX).permissions(private).tempdir_in(&parent).at(&parent)?.keep();
        let lock = File::open(&path).at(&path)?;
        lock.lock_shared().at(&path)?;
        SWEPT.call_once(|| sweep(&parent));
        Ok(Self { path, _lock: lock })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for TempFolder {
    fn drop(&mut self) {
        // What cannot be removed now is left to a later sweep.
        let _ = remove_tree(&self.path);
    }
}

/// Removes the folders that a killed proofrun left. A young one may not have been locked yet.
fn sweep(parent: &Path) {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        if !entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes()) {
            continue;
        }
        let Ok(found) = entry.metadata() else { continue };
        let age = found.modified().ok().and_then(|time| time.elapsed().ok()).unwrap_or_default();
        if found.is_dir()
            && found.uid() == rustix::process::geteuid().as_raw()
            && age > Duration::from_secs(60)
            && File::open(entry.path()).is_ok_and(|folder| folder.try_lock().is_ok())
        {
            let _ = remove_tree(&entry.path());
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::SystemTime;

    use super::*;

    #[test]
    fn a_sweep_removes_only_old_folders_that_nobody_holds() {
        let parent = tempfile::tempdir().unwrap();
        let held = TempFolder::create_in(parent.path()).unwrap();
        let [left, young, foreign] =
            ["proofrun.tmp.left", "proofrun.tmp.young", "other"].map(|name| parent.path().join(name));
        for folder in [&left, &young, &foreign] {
            fs::create_dir(folder).unwrap();
        }
        for folder in [held.path(), &left, &foreign] {
            File::open(folder).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
        }
        sweep(parent.path());
        assert_eq!([held.path(), &left, &young, &foreign].map(Path::exists), [true, false, true, true]);
    }
}
