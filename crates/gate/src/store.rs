//! JSON files that only the gate reads, named by what they depend on.

use std::fs;
use std::io::{BufWriter, Write};
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

use crate::GateError;
use crate::error::{AtPath, Result};

/// The SHA-256 of a value's JSON, in hex.
pub(crate) fn digest(value: &impl Serialize) -> String {
    hex::encode(Sha256::digest(serde_json::to_vec(value).expect("keys are strings and paths are text")))
}

/// `None` for a file that is missing or that another version wrote: what it held is then worked out again.
pub(crate) fn load<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

/// Replaces the file in one step, so that a reader sees all of it or none.
pub(crate) fn save(path: &Path, value: &impl Serialize) -> Result<()> {
    let folder = path.parent().expect("a stored file is in a folder");
    fs::create_dir_all(folder).at(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder).at(folder)?;
    let mut writer = BufWriter::new(&mut draft);
    serde_json::to_writer(&mut writer, value).map_err(GateError::crashed)?;
    writer.flush().at(path)?;
    drop(writer);
    draft.persist(path).map_err(|failure| failure.error).at(path)?;
    Ok(())
}

/// Deletes all but the newest `keep` files of a folder. Losing one costs only time, so errors are ignored.
pub(crate) fn trim(folder: &Path, keep: usize) {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut files: Vec<_> =
        entries.filter_map(|entry| Some((entry.metadata().ok()?.modified().ok()?, entry.path()))).collect();
    files.sort();
    for (_, path) in files.iter().rev().skip(keep) {
        fs::remove_file(path).ok();
    }
}
