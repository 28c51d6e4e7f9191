//! The hash chain. Each entry's hash covers the one before it, so the last names the whole history.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// From 1.
    pub seq: u32,
    /// RFC 3339, in UTC.
    pub at: String,
    /// The event, as JSON.
    pub body: String,
    pub hash: String,
}

impl Entry {
    /// The entry that follows `previous` in the chain of `run`.
    pub(crate) fn after(run: &str, previous: Option<(u32, &str)>, at: String, body: String) -> Self {
        let (seq, link) = previous.map_or((1, run), |(seq, hash)| (seq + 1, hash));
        let hash = hex::encode(Sha256::digest(format!("{link}\n{seq}\n{at}\n{body}")));
        Self { seq, at, body, hash }
    }
}
