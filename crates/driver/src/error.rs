//! Why a run cannot start or go on. A run that stops or parks is an outcome, not an error.

use std::io;
use std::path::{Path, PathBuf};

use proofrun_agents::{AgentError, SinkError};
use proofrun_config::ConfigError;
use proofrun_engine::TicketError;
use proofrun_forge::ForgeError;
use proofrun_gate::GateError;
use proofrun_git::GitError;
use proofrun_journal::JournalError;
use proofrun_receipt::ReceiptError;
use proofrun_sandbox::SandboxError;

#[derive(Debug, thiserror::Error)]
pub enum DriveError {
    #[error(transparent)]
    Agent(#[from] AgentError),
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Forge(#[from] ForgeError),
    /// The check of a service failed, and a run with `--no-pr` would not need it.
    #[error(transparent)]
    NoAccess(ForgeError),
    #[error(transparent)]
    Gate(#[from] GateError),
    #[error(transparent)]
    Git(#[from] GitError),
    #[error(transparent)]
    Journal(#[from] JournalError),
    #[error(transparent)]
    Receipt(#[from] ReceiptError),
    #[error(transparent)]
    Sandbox(#[from] SandboxError),
    #[error(transparent)]
    Ticket(#[from] TicketError),
    #[error("{}: {error}", path.display())]
    File { path: PathBuf, error: io::Error },
    #[error("this repository has no runs yet; start one with `proofrun run` or `proofrun fix`")]
    NoRuns,
    #[error("no run starts with `{0}`; `proofrun ls --all` lists them")]
    UnknownRun(String),
    #[error("`{prefix}` could be {}; type more of it", ids.join(" or "))]
    AmbiguousRun { prefix: String, ids: Vec<String> },
    #[error("another process is driving run {0}; watch it with `proofrun log {0} --follow`, or `proofrun cancel {0}`")]
    Busy(String),
    /// What was asked for cannot be done here. The text names the cause and the next step.
    #[error("{0}")]
    Usage(String),
    #[error("the files of run {0} have been removed; start a new run")]
    Cleaned(String),
    #[error(
        "the repository of run {run} is no longer at {}; repeat the command inside it, wherever it is now",
        path.display()
    )]
    RepositoryGone { run: String, path: PathBuf },
    #[error("the run's files in {} were deleted while it was under way, so it cannot be resumed; start a new run", .0.display())]
    StateDeleted(PathBuf),
    #[error("run {run} holds an event that this proofrun cannot read ({cause}); upgrade proofrun")]
    Unreadable { run: String, cause: String },
    #[error("run {0} belongs to workers, and this is only a copy; reach it with --temporal ADDRESS")]
    OnWorkers(String),
    /// The observer could not keep the run safe off this machine.
    #[error(transparent)]
    Unsecured(Box<dyn std::error::Error + Send + Sync>),
    /// Something failed while the run was under way.
    #[error("{cause}")]
    Midway { run: String, cause: Box<Self> },
}

/// The driver's sinks fail only with its own errors.
impl From<SinkError> for DriveError {
    fn from(SinkError(cause): SinkError) -> Self {
        cause.downcast().map_or_else(Self::Unsecured, |ours| *ours)
    }
}

impl DriveError {
    /// Whether the user's input, configuration or tools are at fault.
    pub fn is_bad_input(&self) -> bool {
        match self {
            Self::Midway { cause, .. } => matches!(**cause, Self::Gate(GateError::Configuration(_))),
            Self::Gate(error) => matches!(error, GateError::Configuration(_)),
            Self::Git(error) => !matches!(error, GitError::Failed { .. } | GitError::Io { .. }),
            Self::Journal(error) => !matches!(error, JournalError::Sqlite { .. } | JournalError::Damaged { .. }),
            Self::Forge(error) | Self::NoAccess(error) => !error.is_transient(),
            Self::File { .. } | Self::Unsecured(_) | Self::StateDeleted(_) => false,
            _ => true,
        }
    }

    /// Whether a forge or a tracker could not be reached before a run began, so that trying later may help.
    pub fn is_outage(&self) -> bool {
        matches!(self, Self::Forge(error) | Self::NoAccess(error) if error.is_transient())
    }

    /// Whether the cause lies with the machine or the repository, so that no other ticket could start either.
    pub fn bars_every_run(&self) -> bool {
        matches!(self, Self::Agent(_) | Self::Config(_) | Self::Sandbox(_) | Self::Gate(GateError::Configuration(_)))
    }

    /// Whether one run's events cannot be used, which says nothing about the other runs.
    pub(crate) fn is_unreadable_run(&self) -> bool {
        matches!(self, Self::Journal(JournalError::Broken { .. }) | Self::Unreadable { .. } | Self::UnknownRun(_))
    }

    pub(crate) fn at(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |error| Self::File { path: path.into(), error }
    }
}
