//! What can go wrong with the journal.

use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum JournalError {
    #[error("cannot open the journal at {path}: {cause}; check that XDG_STATE_HOME is writable and has room")]
    Open { path: PathBuf, cause: String },
    #[error("the journal has format {found}, and this proofrun reads up to {}; upgrade proofrun", crate::FORMAT)]
    Newer { found: u32 },
    #[error("cannot use the journal: {0}")]
    Sqlite(#[from] rusqlite::Error),
    #[error("the journal of run {run} was altered or damaged at event {seq}, so it cannot be trusted; start a new run")]
    Broken { run: String, seq: u32 },
}
