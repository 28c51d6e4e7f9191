//! Reads many files through one git process.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, ChildStdout, Stdio};
use std::sync::{Mutex, PoisonError};

use crate::{Entry, GitError, MAX_FILE_BYTES, Mode, Repo, Result};

/// A reader of blobs by id. Its process starts with the first read, and ends when it is dropped.
#[derive(Debug)]
pub struct Blobs {
    repo: Repo,
    batch: Mutex<Option<Batch>>,
}

impl Blobs {
    pub(crate) fn new(repo: &Repo) -> Self {
        Self { repo: repo.clone(), batch: Mutex::new(None) }
    }

    /// Refuses a blob of more than [`MAX_FILE_BYTES`].
    pub fn read(&self, id: &str) -> Result<Vec<u8>> {
        self.read_up_to(id, MAX_FILE_BYTES)?.ok_or_else(|| GitError::TooLarge {
            what: format!("the blob {id}"),
            limit: MAX_FILE_BYTES,
            cure: "keep files of that size in Git LFS",
        })
    }

    /// `None` if the blob is larger than `limit`, in which case none of it is read.
    pub fn read_up_to(&self, id: &str, limit: u64) -> Result<Option<Vec<u8>>> {
        let mut slot = self.batch.lock().unwrap_or_else(PoisonError::into_inner);
        let mut batch = slot.take().map_or_else(|| Batch::start(&self.repo), Ok)?;
        let blob = batch
            .read(id, limit)
            .map_err(|error| GitError::Failed { command: "cat-file".to_owned(), detail: error.to_string() })?;
        // After anything but a whole answer the stream is out of step, and the next read starts afresh.
        *slot = blob.is_some().then_some(batch);
        Ok(blob)
    }
}

#[derive(Debug)]
struct Batch {
    child: Child,
    requests: ChildStdin,
    answers: BufReader<ChildStdout>,
}

impl Batch {
    fn start(repo: &Repo) -> Result<Self> {
        let mut command = repo.call("cat-file --batch").command;
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn().map_err(GitError::NoGit)?;
        let (requests, answers) =
            child.stdin.take().zip(child.stdout.take()).ok_or_else(|| GitError::unreadable("cat-file"))?;
        Ok(Self { child, requests, answers: BufReader::new(answers) })
    }

    fn read(&mut self, id: &str, limit: u64) -> io::Result<Option<Vec<u8>>> {
        self.requests.write_all(format!("{id}\n").as_bytes())?;
        let mut header = String::new();
        self.answers.read_line(&mut header)?;
        let size = header.trim_end().split_once(" blob ").and_then(|(_, size)| size.parse::<usize>().ok());
        let size = size.ok_or_else(|| io::Error::other(format!("the repository has no blob {id}")))?;
        if size as u64 > limit {
            return Ok(None);
        }
        let mut blob = vec![0; size + 1];
        self.answers.read_exact(&mut blob)?;
        blob.pop();
        Ok(Some(blob))
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// A tree's files by path, for two git processes however many are read.
#[derive(Debug)]
pub struct TreeFiles {
    pub entries: BTreeMap<String, Entry>,
    pub blobs: Blobs,
}

impl TreeFiles {
    /// Every file and symlink, in order.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().filter(|(_, entry)| entry.mode != Mode::Submodule).map(|(path, _)| path.as_str())
    }

    /// A file's bytes or a symlink's target. `None` if the path is neither.
    pub fn read(&self, path: &str) -> Result<Option<Vec<u8>>> {
        let entry = self.entries.get(path).filter(|entry| entry.mode != Mode::Submodule);
        entry.map(|entry| self.blobs.read(&entry.id)).transpose()
    }
}
