//! Why workers cannot be reached, or cannot work. A run that stops or parks is an outcome, not an error.

use std::error::Error;
use std::iter;

use proofrun_driver::DriveError;
use proofrun_git::GitError;

#[derive(Debug, thiserror::Error)]
pub enum FleetError {
    /// A setting or an argument cannot be used. The text names the cause and the next step.
    #[error("{0}")]
    Unusable(String),
    #[error("cannot use Temporal at {address}: {cause}")]
    Temporal { address: String, cause: String },
    #[error("cannot use the store: {0}")]
    Store(#[from] object_store::Error),
    #[error("{path} in the store cannot be read ({cause}); upgrade this worker, or submit with another --round")]
    Unreadable { path: String, cause: String },
    #[error("another worker has taken the run over")]
    Superseded,
    #[error(transparent)]
    Drive(#[from] DriveError),
    #[error(transparent)]
    Git(#[from] GitError),
    #[error(transparent)]
    System(#[from] std::io::Error),
}

impl FleetError {
    /// Whether the user's input or configuration is at fault.
    pub fn is_bad_input(&self) -> bool {
        match self {
            Self::Drive(error) => error.is_bad_input(),
            Self::Unusable(_) | Self::Unreadable { .. } | Self::Git(_) => true,
            Self::Temporal { .. } | Self::Store(_) | Self::Superseded | Self::System(_) => false,
        }
    }

    /// Takes off the wrappers that an error gets on its way through a run.
    pub(crate) fn bare(self) -> Self {
        match self {
            Self::Drive(DriveError::Midway { cause, .. }) if matches!(*cause, DriveError::Unsecured(_)) => {
                Self::Drive(*cause).bare()
            }
            Self::Drive(DriveError::Unsecured(cause)) => {
                cause.downcast().map_or_else(|other| Self::Drive(DriveError::Unsecured(other)), |ours| *ours)
            }
            other => other,
        }
    }
}

/// The SDK's own messages are debug dumps, and what a person needs is at the bottom.
pub(crate) fn root_cause(error: &(dyn Error + 'static)) -> String {
    let root = iter::successors(Some(error), |error| (*error).source()).last().unwrap_or(error);
    match root.downcast_ref::<temporalio_client::tonic::Status>() {
        Some(status) => format!("{} ({:?})", status.message(), status.code()),
        None => root.to_string(),
    }
}
