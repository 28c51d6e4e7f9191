//! JSON files that only the gate reads, named by what they depend on.

use std::fs::{self, File};
use std::io::BufReader;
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
    serde_json::from_reader(BufReader::new(File::open(path).ok()?)).ok()
}

/// Replaces the file in one step, so that a reader sees all of it or none.
pub(crate) fn save(path: &Path, value: &impl Serialize) -> Result<()> {
    let folder = path.parent().expect("a stored file is in a folder");
    fs::create_dir_all(folder).at(folder)?;
    proofrun_model::replace_file(path, &serde_json::to_vec(value).map_err(GateError::crashed)?).at(path)
}
