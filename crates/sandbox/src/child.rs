//! A running command, and how it ended.

use std::io::{self, PipeReader, Read};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::{self, ChildStderr, ChildStdin, ChildStdout, ExitStatus};
use std::sync::Arc;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, kill_process};
use serde::{Deserialize, Serialize};

use crate::backend::bubblewrap;
use crate::cancel::cut;
use crate::network::Proxy;
use crate::temp::TempFolder;
use crate::{Cancel, Deadline, SandboxError};

/// How long a tree may take to die. Only a process that is stuck in the kernel needs more than a moment.
const GRACE: Duration = Duration::from_secs(20);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ending {
    /// bubblewrap, like a shell, reports death by a signal as 128 plus its number.
    Exited(i32),
    Signalled(i32),
    TimedOut,
    Cancelled,
}

impl Ending {
    pub fn success(self) -> bool {
        self == Self::Exited(0)
    }

    pub fn code(self) -> Option<i32> {
        match self {
            Self::Exited(code) => Some(code),
            _ => None,
        }
    }
}

/// The pipes reach their end when the command does, since nothing that could hold them open is left.
#[derive(Debug)]
pub struct Child {
    /// None if the command was given its input as bytes.
    pub stdin: Option<ChildStdin>,
    pub stdout: Option<ChildStdout>,
    pub stderr: Option<ChildStderr>,
    supervisor: process::Child,
    lifeline: Arc<UnixStream>,
    pub(crate) bubblewrap_status: Option<PipeReader>,
    ending: Option<Ending>,
    _temp: Option<TempFolder>,
    pub(crate) proxy: Option<Proxy>,
}

impl Child {
    pub(crate) fn new(
        mut supervisor: process::Child,
        lifeline: UnixStream,
        bubblewrap_status: Option<PipeReader>,
        temp: Option<TempFolder>,
    ) -> Self {
        Self {
            stdin: supervisor.stdin.take(),
            stdout: supervisor.stdout.take(),
            stderr: supervisor.stderr.take(),
            supervisor,
            lifeline: Arc::new(lifeline),
            bubblewrap_status,
            ending: None,
            _temp: temp,
            proxy: None,
        }
    }

    /// Waits until the whole tree is gone, and ends it at the deadline or on cancellation. The pipes
    /// must be read meanwhile, or a talkative program blocks.
    pub fn wait(&mut self, deadline: Deadline, cancel: &Cancel) -> Result<Ending, SandboxError> {
        if let Some(ending) = self.ending {
            return Ok(ending);
        }
        self.cancel_with(cancel);
        let [ended] = readable([self.ended()], deadline).map_err(SandboxError::Wait)?;
        let ending = match self.collect() {
            Ending::Signalled(_) if cancel.is_cancelled() => Ending::Cancelled,
            Ending::Signalled(_) if !ended => Ending::TimedOut,
            ending => ending,
        };
        if let (Ending::Exited(1..), Some(status)) = (ending, self.bubblewrap_status.take())
            && !bubblewrap::command_started(status)
        {
            return Err(SandboxError::Setup("bwrap failed".into()));
        }
        self.ending = Some(ending);
        Ok(ending)
    }

    /// Ends the tree, and returns when it is gone.
    pub fn kill(&mut self) {
        if self.ending.is_none() {
            self.ending = Some(self.collect());
        }
    }

    /// The hosts that the command has been refused so far, each as the entry of `hosts` that would allow it.
    pub fn refused(&self) -> Vec<String> {
        self.proxy.as_ref().map(Proxy::refused).unwrap_or_default()
    }

    /// Has cancellation end the tree even while nobody is in [`Child::wait`].
    pub(crate) fn cancel_with(&self, cancel: &Cancel) {
        cancel.watch(&self.lifeline);
    }

    /// Becomes readable when the tree is gone.
    pub(crate) fn ended(&self) -> BorrowedFd<'_> {
        self.lifeline.as_fd()
    }

    fn collect(&mut self) -> Ending {
        cut(&self.lifeline);
        if let Ok(None) = self.supervisor.try_wait() {
            // Where signals are not confined, the command may have stopped its supervisor.
            let _ = kill_process(Pid::from_child(&self.supervisor), Signal::CONT);
        }
        let mut status = [0; 4];
        let reported = readable([self.ended()], Deadline::after(GRACE)).is_ok_and(|[ready]| ready)
            && (&*self.lifeline).read_exact(&mut status).is_ok();
        // Both fail only if the supervisor has been reaped already.
        let _ = self.supervisor.kill();
        let _ = self.supervisor.wait();
        let status = ExitStatus::from_raw(if reported { i32::from_ne_bytes(status) } else { libc::SIGKILL });
        status.code().map_or(Ending::Signalled(status.signal().unwrap_or(libc::SIGKILL)), Ending::Exited)
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.kill();
    }
}

/// Which of `sources` can be read without blocking. It is none only if the deadline has passed.
pub(crate) fn readable<const N: usize>(sources: [BorrowedFd<'_>; N], deadline: Deadline) -> io::Result<[bool; N]> {
    let mut polled = sources.map(|source| PollFd::from_borrowed_fd(source, PollFlags::IN));
    loop {
        // macOS counts a time-out in milliseconds, in 32 bits.
        let left = deadline.remaining().min(Duration::from_secs(3600));
        match poll(&mut polled, Some(&Timespec::try_from(left).map_err(io::Error::other)?)) {
            Ok(0) if !deadline.has_passed() => {}
            Ok(_) => return Ok(polled.map(|source| !source.revents().is_empty())),
            Err(rustix::io::Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
    }
}
