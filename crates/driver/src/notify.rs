//! Calls the user's notification command. It is theirs, so it runs unconfined, and its failure changes no outcome.

use std::io::{self, Seek, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};

use crate::{Session, Summary};

const TIMEOUT: Duration = Duration::from_secs(30);

pub(crate) fn send(session: &Session, summary: &Summary) {
    let Some(command) = &session.host.user.notify else { return };
    match call(command, summary) {
        Ok(Some(status)) if status.success() => {}
        Ok(Some(status)) => session.observer.warn(&format!("the notify command ended with {status}")),
        Ok(None) => session.observer.warn("the notify command was ended after 30 s"),
        Err(error) => session.observer.warn(&format!("the notify command could not be run: {error}")),
    }
}

fn call(command: &str, summary: &Summary) -> io::Result<Option<ExitStatus>> {
    let mut input = tempfile::tempfile()?;
    writeln!(input, "{}", serde_json::to_string(summary)?)?;
    input.rewind()?;
    // Its output goes to stderr, since stdout may be owed to `--json`.
    let mut child =
        Command::new("/bin/sh").args(["-c", command]).stdin(input).stdout(io::stderr()).process_group(0).spawn()?;
    let group = Pid::from_child(&child);
    let (sender, ended) = mpsc::channel();
    thread::spawn(move || sender.send(child.wait()));
    match ended.recv_timeout(TIMEOUT) {
        Ok(status) => status.map(Some),
        Err(_) => kill_process_group(group, Signal::KILL).map(|()| None).map_err(Into::into),
    }
}
