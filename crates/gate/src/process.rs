//! The gate's processes as their caller has them: started on demand, and kept between questions.

use std::env;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use proofrun_config::is_account_variable;
use proofrun_model::locked;
use proofrun_sandbox::Cancel;
use serde::de::DeserializeOwned;

use crate::error::Result;
use crate::wire::{Reply, Request};
use crate::{GateError, Progress};

/// The argument that makes this program call [`crate::serve`].
pub const SUBCOMMAND: &str = "__gate";

/// How long a cancellation can go unnoticed.
const CANCEL_POLL: Duration = Duration::from_millis(50);
/// A process looks up where the machine's tools are only once, so a worker must not keep it for good.
const LIFETIME: Duration = Duration::from_secs(60);

/// Processes that have answered, and wait for another question. They end with the last clone.
#[derive(Clone, Default)]
pub struct Pool(Arc<Mutex<Vec<Process>>>);

impl Pool {
    pub(crate) fn ask<T: DeserializeOwned>(
        &self,
        request: &Request,
        withheld: &[String],
        cancel: &Cancel,
        listener: &dyn Fn(&Progress),
    ) -> Result<T> {
        if request.opens_key() {
            // No process both reads the key and starts a project's commands.
            return Process::start(withheld)?.ask(request, cancel, listener);
        }
        let mut process = self.take(withheld).map_or_else(|| Process::start(withheld), Ok)?;
        let answer = process.ask(request, cancel, listener)?;
        locked(&self.0).push(process);
        Ok(answer)
    }

    fn take(&self, withheld: &[String]) -> Option<Process> {
        let mut idle = locked(&self.0);
        idle.retain_mut(|process| process.started.elapsed() < LIFETIME && matches!(process.child.try_wait(), Ok(None)));
        let index = idle.iter().rposition(|process| process.withheld == withheld)?;
        Some(idle.remove(index))
    }
}

struct Process {
    child: Child,
    started: Instant,
    /// The variables that it was started without.
    withheld: Vec<String>,
    replies: Receiver<String>,
    stderr: Option<JoinHandle<Vec<u8>>>,
}

impl Process {
    fn start(withheld: &[String]) -> Result<Self> {
        let mut child = command(withheld)?.spawn().map_err(GateError::crashed)?;
        let (output, mut errors) = child.stdout.take().zip(child.stderr.take()).expect("both streams are piped");
        let (sender, replies) = mpsc::channel();
        thread::spawn(move || {
            BufReader::new(output).lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        let stderr = thread::spawn(move || {
            let mut bytes = Vec::new();
            errors.read_to_end(&mut bytes).map(|_| bytes).unwrap_or_default()
        });
        Ok(Self { child, started: Instant::now(), withheld: withheld.into(), replies, stderr: Some(stderr) })
    }

    fn ask<T: DeserializeOwned>(
        &mut self,
        request: &Request,
        cancel: &Cancel,
        listener: &dyn Fn(&Progress),
    ) -> Result<T> {
        let mut line = serde_json::to_vec(request).map_err(GateError::crashed)?;
        line.push(b'\n');
        // A gate that died before reading is reported below, by its exit status.
        self.child.stdin.as_mut().map(|input| input.write_all(&line));
        while !cancel.is_cancelled() {
            match self.replies.recv_timeout(CANCEL_POLL).map(|line| serde_json::from_str(&line)) {
                Ok(Ok(Reply::Progress(progress))) => listener(&progress),
                Ok(Ok(Reply::Answer(value))) => return serde_json::from_value(value).map_err(GateError::crashed),
                Ok(Ok(Reply::LastAnswer(value))) => {
                    self.child.wait().ok();
                    return serde_json::from_value(value).map_err(GateError::crashed);
                }
                Ok(Ok(Reply::Error(error))) => return Err(error),
                Err(RecvTimeoutError::Timeout) => {}
                Ok(Err(_)) | Err(RecvTimeoutError::Disconnected) => return Err(self.crash()),
            }
        }
        Err(GateError::Cancelled)
    }

    fn crash(&mut self) -> GateError {
        let status = self.child.wait().map_or_else(|error| error.to_string(), |status| status.to_string());
        let said = self.stderr.take().and_then(|reader| reader.join().ok()).unwrap_or_default();
        let cause = format!("it ended with {status} before answering\n{}", String::from_utf8_lossy(&said));
        GateError::Crashed(cause.trim_end().into())
    }
}

impl Drop for Process {
    /// Waiting closes its input, at which it ends itself and whatever it runs.
    fn drop(&mut self) {
        self.child.wait().ok();
    }
}

fn command(withheld: &[String]) -> Result<Command> {
    let own = env::current_exe().map_err(GateError::crashed)?;
    // The link still leads to this very program after an upgrade has replaced its file in mid-run.
    let mut command = Command::new(if cfg!(target_os = "linux") { Path::new("/proc/self/exe") } else { &own });
    command.arg0(&own);
    // In a group of its own, Ctrl-C reaches it as a cancellation and is not taken for a crash.
    command.arg(SUBCOMMAND).process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let names = env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    for name in names.filter(|name| is_account_variable(name) || withheld.contains(name)) {
        command.env_remove(name);
    }
    Ok(command)
}
