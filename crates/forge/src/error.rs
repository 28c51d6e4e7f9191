//! What can go wrong with a forge or a tracker.

use jiff::Timestamp;

#[derive(Debug, thiserror::Error)]
pub enum ForgeError {
    #[error("no token for {host}; {advice}")]
    NoToken { host: String, advice: String },
    #[error("{host} refused the token from {origin}; check that it is the right one and has not expired")]
    WrongToken { host: String, origin: String },
    #[error(
        "the token from {origin} lacks a scope or permission on {host}: {needed}; docs/pull-requests.md lists those it needs"
    )]
    MissingScope { host: String, origin: String, needed: String },
    #[error("{what} was not found on {host}; check its name, and that the token from {origin} may read it")]
    NotFound { host: String, origin: String, what: String },
    /// A setting or an argument cannot be used. The text names the cause and the next step.
    #[error("{0}")]
    Unusable(String),
    #[error("{host} refused the request: {detail}")]
    Refused { host: String, detail: String },
    #[error("{host} gave an answer that proofrun cannot read ({detail}); check the `kind` and `url` in your settings")]
    Unreadable { host: String, detail: String },
    #[error("the repository {0} is empty; push its default branch first")]
    Empty(String),
    #[error("git cannot use the remote {remote}: {detail}")]
    Git { remote: String, detail: String },
    #[error(
        "somebody else has pushed to {branch}, and proofrun overwrites nobody's commits; build on theirs with `proofrun follow-up`, or delete that branch"
    )]
    Overtaken { branch: String },
    #[error("the change holds the secret from {origin}, so it was not delivered; replace that secret")]
    Leak { origin: String },
    #[error("cannot reach {host}: {detail}")]
    Unreachable { host: String, detail: String, retry_at: Option<Timestamp> },
    /// A request that creates something may or may not have been carried out.
    #[error("{host} did not confirm a request: {detail}")]
    Unconfirmed { host: String, detail: String },
}

impl ForgeError {
    /// Whether trying later may help, with nothing changed. Anything else needs the user.
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Unreachable { .. } | Self::Unconfirmed { .. })
    }

    /// Says what it was that a request did not find.
    pub(crate) fn about(self, what: impl Into<String>) -> Self {
        match self {
            Self::NotFound { host, origin, .. } => Self::NotFound { host, origin, what: what.into() },
            other => other,
        }
    }
}

pub(crate) type Result<T> = std::result::Result<T, ForgeError>;

/// Takes "not found" for an answer.
pub(crate) fn optional<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(ForgeError::NotFound { .. }) => Ok(None),
        other => other.map(Some),
    }
}

/// Reads the answer to a write that was made to be invalid.
///
/// Services check permissions before contents, so this tells whether a token may write without writing anything.
pub(crate) fn permitted<T>(result: Result<T>) -> Result<()> {
    match result {
        Ok(_) | Err(ForgeError::Refused { .. }) => Ok(()),
        Err(error) => Err(error),
    }
}

/// Repeats `look_then_create` while its creation goes unconfirmed. The look keeps a repeat from making two.
pub(crate) fn exactly_once<T>(mut look_then_create: impl FnMut() -> Result<T>) -> Result<T> {
    for _ in 0..2 {
        match look_then_create() {
            Err(ForgeError::Unconfirmed { .. }) => {}
            settled => return settled,
        }
    }
    look_then_create()
}
