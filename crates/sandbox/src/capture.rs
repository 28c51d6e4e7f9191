//! A command's output: streamed to a log of bounded size, in bounded memory.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{self, PipeReader, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::child::readable;
use crate::error::At;
use crate::{Cancel, Child, Deadline, Ending, SandboxError};

/// The most output that a log holds, in bytes. A verbose suite of 20,000 tests prints about 2 MiB.
pub const LOG_LIMIT: u64 = 64 << 20;
const LOG_TAIL: usize = 4 << 20;
const LOG_HEAD: u64 = LOG_LIMIT - LOG_TAIL as u64;
const OUTPUT_HEAD: usize = 64 << 10;
const OUTPUT_TAIL: usize = 192 << 10;

#[derive(Clone, Debug, PartialEq)]
pub struct Finished {
    pub ending: Ending,
    /// The output, or past 256 KiB its head and tail around a line that says how much is left out.
    pub output: String,
    pub elapsed: Duration,
    /// See [`Child::refused`].
    pub refused: Vec<String>,
}

pub(crate) struct Capture {
    path: PathBuf,
    log: File,
    printed: u64,
    head: Vec<u8>,
    /// The last bytes after `head`.
    tail: VecDeque<u8>,
}

impl Capture {
    pub(crate) fn create(path: &Path) -> Result<Self, SandboxError> {
        if let Some(folder) = path.parent() {
            fs::create_dir_all(folder).at(folder)?;
        }
        // The flags refuse a link or a FIFO that an earlier command left in the log's place.
        let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK;
        let log = File::options().write(true).create(true).truncate(true).custom_flags(flags).open(path).at(path)?;
        Ok(Self { path: path.into(), log, printed: 0, head: Vec::new(), tail: VecDeque::new() })
    }

    /// Records what the command prints until it has ended.
    pub(crate) fn follow(
        &mut self,
        mut pipe: PipeReader,
        child: &mut Child,
        deadline: Deadline,
        cancel: &Cancel,
    ) -> Result<Ending, SandboxError> {
        child.cancel_with(cancel);
        let mut buffer = vec![0; 64 << 10];
        while !deadline.has_passed() {
            let [printing, ended] = readable([pipe.as_fd(), child.ended()], deadline).map_err(SandboxError::Wait)?;
            if ended || (printing && !self.take(&mut pipe, &mut buffer)?) {
                break;
            }
        }
        let ending = child.wait(deadline, cancel);
        // A pipe holds 1 MiB at most. The bound is for a writer that a weak back end let escape.
        let enough = self.printed + (2 << 20);
        while self.printed < enough
            && readable([pipe.as_fd()], Deadline::after(Duration::ZERO)).map_err(SandboxError::Wait)? == [true]
            && self.take(&mut pipe, &mut buffer)?
        {}
        ending
    }

    /// Reads once, and returns whether the pipe is still open.
    fn take(&mut self, pipe: &mut PipeReader, buffer: &mut [u8]) -> Result<bool, SandboxError> {
        match pipe.read(buffer) {
            Ok(length) => self.record(&buffer[..length]).at(&self.path).map(|()| length > 0),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => Ok(true),
            Err(error) => Err(SandboxError::Wait(error)),
        }
    }

    fn record(&mut self, bytes: &[u8]) -> io::Result<()> {
        let room = LOG_HEAD.saturating_sub(self.printed).min(bytes.len() as u64);
        self.log.write_all(&bytes[..room as usize])?;
        self.printed += bytes.len() as u64;
        let (head, rest) = bytes.split_at(bytes.len().min(OUTPUT_HEAD - self.head.len()));
        self.head.extend(head);
        // The log's tail needs keeping only once the log has stopped growing.
        let kept = if self.printed > LOG_HEAD { LOG_TAIL } else { OUTPUT_TAIL };
        self.tail.drain(..(self.tail.len() + rest.len()).saturating_sub(kept));
        self.tail.extend(rest);
        Ok(())
    }

    pub(crate) fn finish(
        mut self,
        ending: Result<Ending, SandboxError>,
        elapsed: Duration,
        refused: Vec<String>,
    ) -> Result<Finished, SandboxError> {
        let tail = self.tail.make_contiguous();
        let unwritten = last(tail, self.printed.saturating_sub(LOG_HEAD), LOG_TAIL);
        self.log.write_all(&unwritten).at(&self.path)?;
        let rest = last(tail, self.printed - self.head.len() as u64, OUTPUT_TAIL);
        let output = String::from_utf8_lossy(&[self.head, rest].concat()).into_owned();
        let ending = ending.map_err(|error| match error {
            SandboxError::Setup(_) if !output.is_empty() => SandboxError::Setup(output.trim().into()),
            other => other,
        })?;
        Ok(Finished { ending, output, elapsed, refused })
    }
}

/// The last `wanted` bytes of the output, or past `limit` a note and as many as fit.
fn last(tail: &[u8], wanted: u64, limit: usize) -> Vec<u8> {
    let kept = wanted.min(limit as u64);
    let note = match wanted - kept {
        0 => String::new(),
        cut => format!("\n[proofrun: {cut} bytes of output are left out here]\n"),
    };
    [note.as_bytes(), &tail[tail.len() - kept as usize..]].concat()
}
