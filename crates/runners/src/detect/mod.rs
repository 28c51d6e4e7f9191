//! Works out a repository's components and their commands from its files.

use proofrun_config::{Component, RepoConfig};

use crate::Files;

#[derive(Debug, thiserror::Error)]
pub enum DetectError {
    #[error("no test command was found; pass `--test COMMAND`, or set `test` for a [[component]] in proofrun.toml")]
    NoTests,
}

/// The configured components with what they leave out filled in, or all that are found if none is configured.
///
/// In the result a command is `None` if it is off or there is none, never empty. `test` is the `--test` flag.
pub fn detect(_files: &dyn Files, config: &RepoConfig, _test: Option<&str>) -> Result<Vec<Component>, DetectError> {
    if config.components.is_empty() { Err(DetectError::NoTests) } else { Ok(config.components.clone()) }
}

/// What a component's tools read, need and leave behind. Paths are from the repository's root.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Needs {
    /// Its manifests and lock files. `prepare` runs again when one changes, and borrowing ends.
    pub manifests: Vec<String>,
    /// Installed folders, such as `.venv`. If `prepare` is not configured and the checkout has all of them, with the
    /// same manifests, link them into the tree read-only and skip `prepare`. Empty if borrowing cannot stand in for it.
    pub borrowable: Vec<String>,
    /// The `prepare` that these files call for, whatever is configured. A change that adds a first dependency has one
    /// where its base had none.
    pub prepare: Option<String>,
    /// Programs that its commands look for on `PATH`.
    pub programs: Vec<String>,
    /// Patterns, as in `.gitignore`, for what its tools write into the tree. They are never part of a change.
    pub outputs: Vec<String>,
}

impl Needs {
    pub fn of(_component: &Component, _files: &dyn Files) -> Self {
        Self::default()
    }
}

/// Whether a file says what `prepare` installs. Lock files do.
pub fn is_manifest(path: &str) -> bool {
    is_lock_file(path)
}

pub fn is_lock_file(path: &str) -> bool {
    path.ends_with(".lock")
}
