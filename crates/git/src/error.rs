//! What can go wrong with a repository.

use std::io;
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
pub enum GitError {
    #[error("cannot run git: {0}; install git 2.32 or later and put it on PATH")]
    NoGit(io::Error),
    #[error("{dir} is not in a git repository's working tree ({detail}); change to one, or run `git init`")]
    NotARepository { dir: PathBuf, detail: String },
    #[error("the repository has no commits yet; commit the project first")]
    NoCommits,
    #[error("`{0}` names no commit in this repository; check the spelling, or fetch it")]
    UnknownRevision(String),
    #[error("{0} is checked out, and proofrun never moves a branch that is; switch to another branch")]
    CheckedOut(String),
    #[error("{what} is over the limit of {} MiB; {advice}", limit >> 20)]
    TooLarge { what: String, limit: u64, advice: &'static str },
    #[error("`git {command}` failed: {detail}")]
    Failed { command: String, detail: String },
    #[error("cannot read the repository's objects: {0}; `git fsck` says whether it is damaged")]
    Store(String),
    #[error("{path}: {error}")]
    Io { path: PathBuf, error: io::Error },
}

impl GitError {
    pub(crate) fn at(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |error| Self::Io { path: path.to_owned(), error }
    }

    pub(crate) fn in_store(error: impl std::fmt::Display) -> Self {
        Self::Store(error.to_string())
    }

    pub(crate) fn oversized(file: impl Into<String>) -> Self {
        Self::TooLarge { what: file.into(), limit: crate::MAX_FILE_BYTES, advice: "keep files of that size in Git LFS" }
    }

    pub(crate) fn unreadable(command: &str) -> Self {
        Self::Failed { command: command.to_owned(), detail: "its output is not in the documented form".to_owned() }
    }
}
