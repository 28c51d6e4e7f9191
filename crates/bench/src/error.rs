//! Why a benchmark, or one of its tasks, cannot go on.

use std::io;
use std::path::{Path, PathBuf};

use proofrun_driver::DriveError;
use proofrun_engine::Halt;
use proofrun_gate::GateError;
use proofrun_git::GitError;

#[derive(Debug, thiserror::Error)]
pub enum BenchError {
    #[error("{0}")]
    Input(String),
    /// The task cannot be scored on this machine.
    #[error("{0}")]
    Unfit(String),
    /// A usage limit, an outage, a refused login or Ctrl-C, which every other task would meet too.
    #[error("{}", .0.detail)]
    Halted(Halt),
    #[error("{}: {error}", path.display())]
    File { path: PathBuf, error: io::Error },
    #[error(transparent)]
    Drive(#[from] DriveError),
    #[error(transparent)]
    Gate(#[from] GateError),
    #[error(transparent)]
    Git(#[from] GitError),
}

impl BenchError {
    pub(crate) fn at(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |error| Self::File { path: path.into(), error }
    }

    /// Whether it concerns this task alone, so that the others can go on.
    pub(crate) fn is_the_tasks_own(&self) -> bool {
        !matches!(
            self,
            Self::Input(_)
                | Self::Halted(_)
                | Self::File { .. }
                | Self::Drive(DriveError::Agent(_) | DriveError::Sandbox(_))
        )
    }
}
