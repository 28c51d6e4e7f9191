//! What can go wrong around a command. A command that merely fails is an `Ending`, not an error.

use std::io;
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
pub enum SandboxError {
    #[error("PROOFRUN_SANDBOX is `{0}`; set it to bubblewrap, landlock or seatbelt, or unset it")]
    UnknownBackend(String),
    #[error("no sandbox works here ({tried}); {advice}, or pass --no-sandbox to run commands unconfined")]
    Unavailable { tried: String, advice: &'static str },
    #[error("`{0}` was not found; install it, or put its folder on PATH")]
    ProgramNotFound(String),
    #[error("cannot start `{program}`: {source}")]
    Start { program: String, source: io::Error },
    #[error("the sandbox could not start the command ({0}); `proofrun doctor` checks the sandbox")]
    Setup(String),
    #[error("lost track of a sandboxed command: {0}")]
    Wait(#[source] io::Error),
    #[error("cannot use {}: {source}", path.display())]
    File { path: PathBuf, source: io::Error },
    #[error("{} has no usable saved copy; prepare it again", .0.display())]
    NotSaved(PathBuf),
}

/// Names the file that an I/O error is about.
pub(crate) trait At<T> {
    fn at(self, path: &Path) -> Result<T, SandboxError>;
}

impl<T, E: Into<io::Error>> At<T> for Result<T, E> {
    fn at(self, path: &Path) -> Result<T, SandboxError> {
        self.map_err(|source| SandboxError::File { path: path.into(), source: source.into() })
    }
}
