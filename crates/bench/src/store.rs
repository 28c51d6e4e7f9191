//! The output folder: one process at a time, and each file replaced in one step.

use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{BenchError, Result};

const LOCK: &str = "bench.lock";
const SETUP: &str = "setup.json";

pub(crate) struct Store {
    pub(crate) root: PathBuf,
    _lock: File,
}

impl Store {
    pub(crate) fn open(dir: &Path) -> Result<Self> {
        let bad = |problem: String| BenchError::Input(format!("--out: {} {problem}", dir.display()));
        let root = fs::create_dir_all(dir).and_then(|()| dir.canonicalize());
        let root = root.map_err(|error| bad(format!("cannot be made: {error}")))?;
        let path = root.join(LOCK);
        if !path.exists() && fs::read_dir(&root).map_err(BenchError::at(&root))?.next().is_some() {
            return Err(bad("holds other files; name a new or empty folder".into()));
        }
        let lock = File::create(&path).map_err(BenchError::at(&path))?;
        match lock.try_lock() {
            Ok(()) => Ok(Self { root, _lock: lock }),
            Err(TryLockError::WouldBlock) => Err(bad("is in use by another benchmark; wait for it to end".into())),
            Err(TryLockError::Error(error)) => Err(BenchError::File { path, error }),
        }
    }

    /// Records what is being measured. Once an agent has been called, it must stay the same.
    pub(crate) fn record_setup(&self, setup: &Value, is_binding: bool) -> Result<()> {
        match self.load::<Value>(SETUP)? {
            Some(stored) if is_binding && stored != *setup => Err(BenchError::Input(format!(
                "the results here are for other agents or limits, which {} lists; use those, or another --out",
                self.root.join(SETUP).display()
            ))),
            _ => self.save(SETUP, setup),
        }
    }

    pub(crate) fn load<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let path = self.root.join(name);
        let bytes = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            bytes => bytes.map_err(BenchError::at(&path))?,
        };
        let damaged = |error| BenchError::Input(format!("{} is damaged ({error}); remove it", path.display()));
        serde_json::from_slice(&bytes).map_err(damaged)
    }

    pub(crate) fn save(&self, name: &str, value: &impl Serialize) -> Result<()> {
        self.write(name, &(serde_json::to_string_pretty(value).expect("results have string keys") + "\n"))
    }

    pub(crate) fn write(&self, name: &str, text: &str) -> Result<()> {
        let path = self.root.join(name);
        let folder = path.parent().expect("it is in the output folder");
        fs::create_dir_all(folder)
            .and_then(|()| proofrun_model::replace_file_with(&path, text.as_bytes(), fs::File::sync_data))
            .map_err(BenchError::at(&path))
    }
}
