//! Why the gate gave no answer.

use std::io;
use std::path::{Path, PathBuf};

use proofrun_model::Finding;
use proofrun_sandbox::SandboxError;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum GateError {
    /// Only the user can fix it: no test command, a bad `proofrun.toml`, a missing tool.
    #[error("{0}")]
    Configuration(String),
    /// `prepare` failed on the base, so nothing can be compared with it.
    #[error("`{command}` failed on the base; fix it, or set `prepare` in proofrun.toml\n{output}")]
    Unprepared { command: String, output: String, log: PathBuf },
    #[error("cancelled")]
    Cancelled,
    /// The gate's process died, or could not do its work. This says nothing about the change, so ask again.
    #[error("the gate failed: {0}")]
    Crashed(String),
}

pub(crate) type Result<T, E = GateError> = std::result::Result<T, E>;

impl GateError {
    pub(crate) fn crashed(cause: impl std::fmt::Display) -> Self {
        Self::Crashed(cause.to_string())
    }
}

impl From<SandboxError> for GateError {
    fn from(error: SandboxError) -> Self {
        Self::crashed(error)
    }
}

/// Why the work on a request ended early.
#[derive(Debug)]
pub(crate) enum Halt {
    Error(GateError),
    /// It is decided: a command passed its timeout, or the change cannot be prepared.
    Red(Box<Finding>),
}

/// The result of anything that runs a project's command.
pub(crate) type Step<T> = std::result::Result<T, Halt>;

impl From<GateError> for Halt {
    fn from(error: GateError) -> Self {
        Self::Error(error)
    }
}

impl From<Finding> for Halt {
    fn from(finding: Finding) -> Self {
        Self::Red(Box::new(finding))
    }
}

/// Names the file in an I/O error.
pub(crate) trait AtPath<T> {
    fn at(self, path: &Path) -> Result<T>;
}

impl<T> AtPath<T> for io::Result<T> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|error| GateError::Crashed(format!("{}: {error}", path.display())))
    }
}
