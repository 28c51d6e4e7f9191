//! Why a key or a receipt cannot be used.

use std::io;
use std::path::{Path, PathBuf};

use crate::PublicKey;

#[derive(Debug, thiserror::Error)]
pub enum ReceiptError {
    #[error("{path}: {error}")]
    Io { path: PathBuf, error: io::Error },
    #[error("{0} does not hold a signing key; restore it, or delete it to have a new one made")]
    DamagedKey(PathBuf),
    #[error("not a public key; `proofrun key` prints one, which starts with `ed25519:`")]
    NotAPublicKey,
    #[error("not a receipt: {0}")]
    Malformed(String),
    #[error("the receipt is of the unknown type `{0}`; a newer proofrun may know it")]
    UnknownType(String),
    #[error("the signature does not match: the receipt was changed after it was signed")]
    BadSignature,
    #[error("the receipt is signed by {0}, which is not a trusted key")]
    Untrusted(Box<PublicKey>),
}

impl ReceiptError {
    pub(crate) fn at(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |error| Self::Io { path: path.to_owned(), error }
    }

    pub(crate) fn malformed(problem: impl ToString) -> Self {
        Self::Malformed(problem.to_string())
    }
}
