//! What can go wrong with the journal.

use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum JournalError {
    #[error("cannot open the journal at {path}: {cause}; check that XDG_STATE_HOME is writable and has room")]
    Open { path: PathBuf, cause: String },
    #[error("the journal has format {found}, and this proofrun reads up to {}; upgrade proofrun", crate::FORMAT)]
    Newer { found: u32 },
    #[error("cannot use the journal at {path}: {cause}")]
    Sqlite { path: PathBuf, cause: rusqlite::Error },
    #[error("the journal at {path} is damaged ({cause}); the next command repairs it, once no run is under way")]
    Damaged { path: PathBuf, cause: String },
    #[error(
        "run {run} was altered or damaged at event {seq} in {path}, so it cannot be trusted; \
         `proofrun log {run}` shows the events before that, and a new run takes its place"
    )]
    Broken { path: PathBuf, run: String, seq: u32 },
}
