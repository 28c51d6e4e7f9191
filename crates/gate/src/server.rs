//! The gate's process: reads one request, answers it, and stops when its caller goes away.

use std::io::{self, Write};
use std::process::{self, ExitCode};
use std::thread;
use std::time::Duration;

use serde::Serialize;
use serde_json::Value;

use crate::error::Result;
use crate::session::{Cancels, Session};
use crate::wire::{Question, Reply, Request};
use crate::{GateError, Provision, baseline, evidence, judge, probe, roll_call, tidy, worktree};

/// How long the gate may take to end in order once its caller has gone. What it stores survives a crash anyway.
const GRACE: Duration = Duration::from_secs(3);

/// Answers the request on standard input. `main` calls this when its argument is [`crate::SUBCOMMAND`].
pub fn serve() -> ExitCode {
    let mut line = String::new();
    let request = io::stdin().read_line(&mut line).map_err(GateError::crashed);
    let request = request.and_then(|_| serde_json::from_str(&line).map_err(GateError::crashed));
    let cancels = Cancels::default();
    let raised = cancels.clone();
    // The caller holds the other end, so this also ends when the caller is killed.
    thread::spawn(move || {
        io::copy(&mut io::stdin(), &mut io::sink()).ok();
        raised.main.cancel();
        raised.aside.cancel();
        // Reading a huge change looks at no flag.
        thread::sleep(GRACE);
        process::exit(1);
    });
    let reply = request.and_then(|request| answer(request, cancels)).map_or_else(Reply::Error, Reply::Answer);
    if send(&reply).is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn send(reply: &Reply) -> io::Result<()> {
    let mut line = serde_json::to_vec(reply)?;
    line.push(b'\n');
    io::stdout().lock().write_all(&line)
}

fn answer(request: Request, cancels: Cancels) -> Result<Value> {
    let (site, question) = match request {
        Request::PublicKey { key_file } => return json(evidence::public_key(&key_file)),
        Request::About(site, question) => (site, question),
    };
    let session = || Session::open(&site, cancels, |progress| drop(send(&Reply::Progress(progress))));
    match question {
        Question::Provision => json(provision(baseline::provision(&session()?))),
        Question::ProvisionWorktree { dir, scratch } => json(provision(worktree::provision(&session()?, dir, scratch))),
        Question::Baseline => json(baseline::pin(&session()?)),
        Question::Tidy { tree, keep } => json(tidy::tidy(&session()?, &tree, &keep)),
        Question::Probe(ask) => json(probe::probe(&session()?, &ask)),
        Question::Judge(ask) => json(judge::judge(&session()?, &ask)),
        Question::RollCall { tree, files } => json(roll_call::take(&session()?, &tree, files.as_deref())),
        Question::Sign { evidence, claims, path } => json(evidence::sign(&site, &evidence, claims, &path)),
    }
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
