//! How a command ends: its exit status, and the error that explains a bad one.

use std::fmt::Display;

use proofrun_driver::DriveError;
use proofrun_engine::{Halt, Reason};
use proofrun_gate::GateError;
use proofrun_git::GitError;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
    /// Delivered, nothing to do, passed or verified.
    Success = 0,
    /// Stopped, rejected or not verified.
    Refused = 1,
    /// Bad usage, input or configuration.
    BadInput = 2,
    Parked = 75,
    Interrupted = 130,
}

/// An error on its way to the terminal: the cause, then what to do next.
#[derive(Debug)]
pub(crate) struct Failure {
    pub(crate) exit: Exit,
    pub(crate) cause: String,
    pub(crate) hints: Vec<String>,
}

impl Failure {
    /// Something that the user gave is wrong.
    pub(crate) fn bad_input(cause: impl Display) -> Self {
        Self { exit: Exit::BadInput, cause: cause.to_string(), hints: Vec::new() }
    }

    /// The input was fine, and the work could not be done: a full disk, say.
    pub(crate) fn fault(cause: impl Display) -> Self {
        Self { exit: Exit::Refused, ..Self::bad_input(cause) }
    }

    pub(crate) fn hint(mut self, hint: impl Display) -> Self {
        self.hints.push(hint.to_string());
        self
    }
}

impl From<proofrun_config::ConfigError> for Failure {
    fn from(error: proofrun_config::ConfigError) -> Self {
        Self::bad_input(error)
    }
}

impl From<DriveError> for Failure {
    fn from(error: DriveError) -> Self {
        let failure = if error.is_bad_input() { Self::bad_input(&error) } else { Self::fault(&error) };
        match error {
            _ if error.is_outage() => Self { exit: Exit::Parked, ..failure }
                .hint("nothing has begun, so repeat the command later; `run --wait` does that by itself"),
            DriveError::Midway { run, cause } => match *cause {
                DriveError::StateDeleted(_) => failure,
                DriveError::Journal(_) => {
                    failure.hint(format!("`proofrun resume {run}` goes on from what can be read"))
                }
                _ => failure.hint(format!("nothing is lost; once that is fixed, go on with `proofrun resume {run}`")),
            },
            DriveError::NoAccess(_) => {
                failure.hint("with `--no-pr`, the run delivers to a local branch and writes to no service")
            }
            _ => failure,
        }
    }
}

impl From<Halt> for Failure {
    fn from(halt: Halt) -> Self {
        let exit = match halt.reason {
            Reason::Interrupted => Exit::Interrupted,
            reason if reason.parks() => Exit::Parked,
            _ => Exit::Refused,
        };
        Self { exit, ..Self::fault(halt.detail) }
    }
}

impl From<GitError> for Failure {
    fn from(error: GitError) -> Self {
        DriveError::from(error).into()
    }
}

impl From<GateError> for Failure {
    fn from(error: GateError) -> Self {
        match error {
            GateError::Cancelled => Self { exit: Exit::Interrupted, ..Self::fault(error) },
            GateError::Crashed(_) => Self::fault(error),
            _ => Self::bad_input(error),
        }
    }
}
