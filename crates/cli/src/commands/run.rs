//! `proofrun run`, `fix` and `resume`: the three ways to drive a run.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::Path;
use std::sync::Arc;

use clap::Args;
use proofrun_config::LimitOverrides;
use proofrun_driver::{Host, Origin, Request, Resumption, Session};
use proofrun_engine::{Grant, MAX_TICKET_BYTES, Options, Route, Ticket};

use super::batch::Batch;
use super::ending::{conclude, failure_in, outcome_of};
use super::fleet::Server;
use crate::exit::{Exit, Failure};
use crate::interrupt::cancel_on_signal;
use crate::terminal::{self, Progress};

#[derive(Args)]
#[group(id = "source", required = true, multiple = false, args = ["tickets", "message", "label"])]
pub(crate) struct Run {
    /// A Markdown file, - for stdin, an issue ('#12', 12 or its URL), or a key such as ENG-123
    #[arg(value_name = "TICKET")]
    tickets: Vec<String>,
    /// The ticket's text
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    message: Option<String>,
    /// The branch or commit to start from [default: HEAD; for a pull request, the default branch]
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// The branch to deliver to [default: named for the ticket]
    #[arg(long, value_name = "NAME", conflicts_with = "label")]
    branch: Option<String>,
    #[command(flatten)]
    course: Course,
    #[command(flatten)]
    start: Start,
    #[command(flatten)]
    batch: Batch,
}

#[derive(Args)]
pub(crate) struct Fix {
    /// A bug report, which is reproduced by a test first [default: fix whatever is red]
    #[arg(short, long, value_name = "REPORT", allow_hyphen_values = true)]
    message: Option<String>,
    /// Deliver to a local branch, and open no pull request
    #[arg(long)]
    no_pr: bool,
    #[command(flatten)]
    start: Start,
}

#[derive(Args)]
pub(crate) struct Resume {
    /// A run's id, or the start of it [default: this repository's latest]
    run: Option<String>,
    /// More attempts for the step that ran out
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=10_000))]
    grant: Option<u32>,
    /// More tokens for the run
    #[arg(long, value_name = "N")]
    grant_tokens: Option<u64>,
    /// More US dollars for the run
    #[arg(long, value_name = "DOLLARS", value_parser = dollars)]
    grant_cost: Option<f64>,
    /// Guidance for the agents; after --approve, it has the plan made again
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    note: Option<String>,
    /// Go on although most tests cannot start before any edit
    #[arg(long)]
    accept_baseline: bool,
    #[command(flatten)]
    server: Server,
    #[command(flatten)]
    drive: Drive,
}

/// The flags that `run` and `submit` share.
#[derive(Args)]
pub(super) struct Course {
    /// Park once there is a plan, until you approve it with `resume`
    #[arg(long)]
    approve: bool,
    /// Go on even if most tests cannot start before any edit
    #[arg(long)]
    accept_baseline: bool,
    /// Deliver to a local branch, and write to no forge or tracker
    #[arg(long)]
    no_pr: bool,
}

/// The flags that `run`, `fix` and `follow-up` share.
#[derive(Args, Clone)]
pub(super) struct Start {
    /// The test command, for a repository that has none yet
    #[arg(long, value_name = "COMMAND")]
    test: Option<String>,
    /// Attempts for each step [default: 3 in run, 5 in fix]
    #[arg(long, value_name = "N", help_heading = "Limits")]
    attempts: Option<u32>,
    /// Model calls in one attempt of the built-in loop [default: 12]
    #[arg(long, value_name = "N", help_heading = "Limits")]
    turns: Option<u32>,
    /// US dollars for the run
    #[arg(long, value_name = "DOLLARS", help_heading = "Limits")]
    cost: Option<f64>,
    /// Tokens for the run [default: 20000000]
    #[arg(long, value_name = "N", help_heading = "Limits")]
    tokens: Option<u64>,
    /// Prepare and measure the base again, even if an earlier run has
    #[arg(long)]
    no_cache: bool,
    /// Leave out the proof layer, which tries the tests on mutants
    #[arg(long)]
    no_proof: bool,
    /// Run agents and tests unconfined, with all your rights
    #[arg(long)]
    no_sandbox: bool,
    #[command(flatten)]
    pub(super) drive: Drive,
}

/// The flags that every way in shares.
#[derive(Args, Clone)]
pub(super) struct Drive {
    /// Who plans, writes tests and implements
    #[arg(long, value_name = "NAME", help_heading = "Agents")]
    agent: Option<String>,
    /// Who reviews [default: another provider's agent, if there is one]
    #[arg(long, value_name = "NAME", help_heading = "Agents")]
    reviewer: Option<String>,
    /// The model of the main agent
    #[arg(long, value_name = "NAME", help_heading = "Agents")]
    model: Option<String>,
    /// Sleep through a usage limit or an outage, and go on
    #[arg(long)]
    pub(super) wait: bool,
    /// Print the outcome as one JSON object
    #[arg(long)]
    pub(super) json: bool,
}

impl Run {
    pub(crate) fn execute(self) -> Result<Exit, Failure> {
        if self.branch.is_some() && self.tickets.len() > 1 {
            return Err(Failure::bad_input("--branch names one branch, and there are several tickets")
                .hint("run each ticket by itself, or leave --branch out"));
        }
        let options = Options { base: self.base.clone(), branch: self.branch.clone(), ..self.course.options() };
        let read = |name: &str| self.start.read(name, &options);
        let drive = &self.start.drive;
        let session = || -> Result<_, Failure> {
            let session = session(Host::load(terminal::tell)?, drive.wait || self.batch.watch)?;
            Ok(Session { shared_limits: Arc::new(self.batch.shared_limits()), ..session })
        };
        let request = match (&self.message, &self.tickets[..]) {
            (Some(text), _) => self.start.request(Route::Run, Some(parse(text.as_bytes())?), Origin::Given, options)?,
            (None, [name]) => read(name)?,
            (None, names) => return self.batch.execute(&session()?, names.into(), &read, drive.json),
        };
        start(&session()?, request, drive.json)
    }
}

impl Fix {
    pub(crate) fn execute(self) -> Result<Exit, Failure> {
        let report = self.message.map(|text| parse(text.as_bytes())).transpose()?;
        self.start.execute(Route::Fix, report, Origin::Given, Options { no_pr: self.no_pr, ..Options::default() })
    }
}

impl Course {
    pub(super) fn options(&self) -> Options {
        let Self { approve, accept_baseline, no_pr } = *self;
        Options { approve, accept_baseline, no_pr, ..Options::default() }
    }
}

impl Start {
    pub(super) fn execute(
        &self,
        route: Route,
        ticket: Option<Ticket>,
        origin: Origin,
        options: Options,
    ) -> Result<Exit, Failure> {
        let request = self.request(route, ticket, origin, options)?;
        start(&session(Host::load(terminal::tell)?, self.drive.wait)?, request, self.drive.json)
    }

    /// The request for a ticket, as the command line names it.
    pub(super) fn read(&self, name: &str, options: &Options) -> Result<Request, Failure> {
        let (ticket, file, origin) = match Origin::of_argument(Path::new(name)) {
            Some(origin) => (None, None, origin),
            None if name == "-" => (Some(parse(&read_stdin()?)?), None, Origin::Given),
            None => (Some(read_file(Path::new(name))?), Path::new(name).canonicalize().ok(), Origin::Given),
        };
        Ok(Request { file, ..self.request(Route::Run, ticket, origin, options.clone())? })
    }

    pub(super) fn request(
        &self,
        route: Route,
        ticket: Option<Ticket>,
        origin: Origin,
        options: Options,
    ) -> Result<Request, Failure> {
        let Self { test, attempts, turns, cost, tokens, no_cache, no_proof, no_sandbox, drive } = self.clone();
        let limits = LimitOverrides { attempts, turns, cost, tokens, ..LimitOverrides::default() };
        limits.check().map_err(|problem| Failure::bad_input(problem.replace("limits.", "--")))?;
        let Drive { agent, reviewer, model, .. } = drive;
        let options = Options { test, no_cache, no_proof, no_sandbox, agent, reviewer, model, ..options };
        Ok(Request { route, ticket, file: None, origin, limits, options })
    }
}

impl Resume {
    pub(crate) fn execute(self) -> Result<Exit, Failure> {
        let grant = Grant {
            attempts: self.grant.unwrap_or_default(),
            tokens: self.grant_tokens.unwrap_or_default(),
            cost: self.grant_cost.unwrap_or_default(),
            note: self.note.filter(|note| !note.trim().is_empty()),
            accept_baseline: self.accept_baseline,
        };
        let Drive { agent, reviewer, model, wait, json } = self.drive;
        let (host, resumption) = (Host::load(terminal::tell)?, Resumption { grant, agent, reviewer, model });
        if self.server.has(&host, self.run.as_deref()) {
            return self.server.resume(host, self.run.as_deref(), resumption, wait, json);
        }
        let session = session(host, wait)?;
        let run = session.host.find(self.run.as_deref(), Path::new("."))?;
        Ok(conclude(&session.resume(&run, resumption)?, json))
    }
}

fn start(session: &Session, request: Request, json: bool) -> Result<Exit, Failure> {
    let ended = session.start(Path::new("."), request).map_err(|error| failure_in(session, error));
    if let Err(failure @ Failure { exit: Exit::Parked, .. }) = &ended
        && json
    {
        terminal::show_json(&outcome_of(None, failure));
    }
    Ok(conclude(&ended?, json))
}

pub(super) fn session(host: Host, wait: bool) -> Result<Session, Failure> {
    Ok(Session {
        host,
        observer: Arc::new(Progress::default()),
        interruption: cancel_on_signal()?,
        shared_limits: Arc::default(),
        wait,
    })
}

pub(super) fn dollars(text: &str) -> Result<f64, &'static str> {
    let amount = text.trim_start_matches('$').parse().ok();
    amount.filter(|cost: &f64| cost.is_finite() && *cost > 0.0).ok_or("give more than zero US dollars, such as 5")
}

pub(super) fn parse(bytes: &[u8]) -> Result<Ticket, Failure> {
    Ticket::parse(bytes).map_err(Failure::bad_input)
}

fn read_file(path: &Path) -> Result<Ticket, Failure> {
    let bytes = File::open(path).and_then(read_ticket).map_err(|error| {
        Failure::bad_input(format!("cannot read the ticket {}: {error}", path.display()))
            .hint("name a Markdown file, an issue ('#12' or its URL) or a key such as ENG-123, or give the text itself with -m")
    })?;
    Ticket::parse(&bytes).map_err(|error| Failure::bad_input(format!("{}: {error}", path.display())))
}

fn read_stdin() -> Result<Vec<u8>, Failure> {
    if io::stdin().is_terminal() {
        terminal::say("Type the ticket, and end it with Ctrl-D.");
    }
    read_ticket(io::stdin()).map_err(|error| Failure::bad_input(format!("cannot read the ticket from stdin: {error}")))
}

/// Reads just enough to know that a ticket is over the limit.
fn read_ticket(source: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take(MAX_TICKET_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}
