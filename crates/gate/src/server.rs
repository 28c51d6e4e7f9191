//! The gate's process: answers one request after another, and stops when its caller goes away.

use std::io::{self, Write};
use std::process::{self, ExitCode};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use serde::Serialize;
use serde_json::Value;

use crate::error::Result;
use crate::session::{Cancels, Session};
use crate::watchdog::bounded;
use crate::wire::{Question, Reply, Request};
use crate::{GateError, Provision, Verdict, baseline, evidence, judge, probe, run_tests, tidy, worktree};

/// How long the gate may take to end in order once its caller has gone. What it stores survives a crash anyway.
const GRACE: Duration = Duration::from_secs(3);

/// Answers the requests on standard input. `main` calls this when its argument is [`crate::SUBCOMMAND`].
pub fn serve() -> ExitCode {
    share_one_heap();
    let (sender, requests) = mpsc::channel();
    // The caller holds the other end, so this also ends when the caller is killed.
    thread::spawn(move || {
        let mut latest = Cancels::default();
        for line in io::stdin().lines().map_while(Result::ok) {
            latest = Cancels::default();
            sender.send((line, latest.clone())).ok();
        }
        drop(sender);
        latest.main.cancel();
        latest.aside.cancel();
        // Parsing cannot be cancelled, so the process exits after a while in any case.
        thread::sleep(GRACE);
        process::exit(1);
    });
    for (line, cancels) in requests {
        let request = serde_json::from_str(&line).map_err(GateError::crashed);
        let reply = request.and_then(|request| answer(request, cancels)).map_or_else(Reply::Error, Reply::Answer);
        if send(&reply).is_err() {
            return ExitCode::FAILURE;
        }
    }
    ExitCode::SUCCESS
}

/// glibc gives each thread a heap and keeps what is freed there, which is a quarter of a large check's memory.
fn share_one_heap() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: These only set the allocator's parameters, and no other thread has started.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
        libc::mallopt(libc::M_MMAP_THRESHOLD, 128 * 1024);
    }
}

fn send(reply: &Reply) -> io::Result<()> {
    let mut line = serde_json::to_vec(reply)?;
    line.push(b'\n');
    io::stdout().lock().write_all(&line)
}

fn answer(request: Request, cancels: Cancels) -> Result<Value> {
    let (site, question) = match request {
        Request::PublicKey { key_file } => return json(evidence::public_key(&key_file)),
        Request::About(site, question) => (site, *question),
    };
    let session = || Session::open(&site, cancels, |progress| drop(send(&Reply::Progress(progress))));
    match question {
        Question::Provision => json(provision(baseline::provision(&session()?))),
        Question::ProvisionWorktree { dir, scratch } => json(provision(worktree::provision(&session()?, dir, scratch))),
        Question::CopyPrepared { dir, scratch } => json(provision(worktree::copy_prepared(&session()?, dir, scratch))),
        Question::Baseline => json(baseline::pin(&session()?)),
        Question::Tidy { tree, keep } => json(tidy::tidy(&session()?, &tree, &keep)),
        Question::Probe(ask) => json(bounded(site.timeout, give_up, || probe::probe(&session()?, &ask))),
        Question::Judge(ask) => json(bounded(site.timeout, give_up, || judge::judge(&session()?, &ask))),
        Question::RunTests { tree, files, private } => {
            json(run_tests::take(&session()?, &tree, files.as_deref(), private))
        }
        Question::Sign { evidence, claims, path } => json(evidence::sign(&site, &evidence, claims, &path)),
    }
}

/// The commands that this process started end with it.
fn give_up(verdict: Verdict) {
    send(&json(Ok(verdict)).map_or_else(Reply::Error, Reply::LastAnswer)).ok();
    process::exit(0);
}

fn provision(outcome: Result<()>) -> Result<Provision> {
    match outcome {
        Ok(()) => Ok(Provision::Ready),
        Err(GateError::Unprepared { command, output, log }) => Ok(Provision::Failed { command, output, log }),
        Err(other) => Err(other),
    }
}

fn json(answer: Result<impl Serialize>) -> Result<Value> {
    serde_json::to_value(answer?).map_err(GateError::crashed)
}
