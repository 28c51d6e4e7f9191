//! `proofrun ls`, `show`, `log` and `diff`: reading runs without changing them.

use std::path::Path;
use std::thread;
use std::time::Duration;

use clap::Args;
use proofrun_driver::{Host, Standing, Summary, describe_setback};
use proofrun_engine::{Event, State};
use proofrun_git::Checkout;
use proofrun_journal::Entry;
use serde_json::{Value, json};

use super::fleet::Server;
use crate::exit::{Exit, Failure};
use crate::terminal::display::{escapes_shown, local_time, spending, standing};
use crate::terminal::{self, inert, show, show_json};

/// One run, named or implied.
#[derive(Args)]
pub(crate) struct Target {
    /// A run's id, or the start of it [default: this repository's latest]
    pub(super) run: Option<String>,
    /// Print JSON
    #[arg(long)]
    pub(super) json: bool,
}

/// One run, which may have been submitted to workers.
#[derive(Args)]
pub(crate) struct Anywhere {
    #[command(flatten)]
    pub(super) target: Target,
    #[command(flatten)]
    pub(super) server: Server,
}

#[derive(Args)]
pub(crate) struct Ls {
    /// The runs of every repository
    #[arg(short, long)]
    all: bool,
    /// How many of the newest to list
    #[arg(short = 'n', long, value_name = "N", default_value_t = 50)]
    limit: u32,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    server: Server,
}

#[derive(Args)]
pub(crate) struct Log {
    #[command(flatten)]
    target: Target,
    /// Keep printing events until the run rests
    #[arg(short, long)]
    follow: bool,
    /// Print every prompt, reply and output whole, as --json does
    #[arg(long)]
    full: bool,
}

impl Anywhere {
    pub(crate) fn show(self) -> Result<Exit, Failure> {
        let (host, run) = (Host::load(terminal::tell)?, self.target.run.as_deref());
        if self.server.has(&host, run) { self.server.show(host, run, self.target.json) } else { self.target.show() }
    }
}

impl Target {
    pub(super) fn find(&self) -> Result<(Host, Summary), Failure> {
        let host = Host::load(terminal::tell)?;
        let run = host.find(self.run.as_deref(), Path::new("."))?;
        Ok((host, run))
    }

    fn show(self) -> Result<Exit, Failure> {
        let (host, run) = self.find()?;
        let state = host.state(&run)?;
        if self.json {
            show_json(&details(&run, &state));
            return Ok(Exit::Success);
        }
        show(terminal::closing(&run, &state));
        if state.total_spent().tokens > 0 {
            show("\nSpent on each step:");
            state.spent.iter().for_each(|(role, spent)| show(format_args!("  {role:<12} {}", spending(spent))));
        }
        Ok(Exit::Success)
    }

    pub(crate) fn diff(self) -> Result<Exit, Failure> {
        let (host, run) = self.find()?;
        let patch = host.diff(&run)?;
        if self.json {
            show_json(&json!({"id": run.id, "verified": run.outcome == Standing::Delivered, "diff": patch}));
        } else if let Some(patch) = patch.strip_suffix('\n') {
            // A patch that is piped has to apply, so only a terminal gets it made inert.
            show(if console::user_attended() { inert(&escapes_shown(patch)) } else { patch.into() });
        }
        Ok(Exit::Success)
    }
}

/// For a command about every repository's runs, which may be given anywhere.
pub(super) fn follow_moves(host: &Host) -> Result<(), Failure> {
    Ok(Checkout::discover(Path::new(".")).map_or(Ok(()), |checkout| host.follow_moves(&checkout))?)
}

/// The newest runs of this repository, or of all.
pub(super) fn listed_runs(host: &Host, all: bool, limit: u32) -> Result<Vec<Summary>, Failure> {
    if all {
        follow_moves(host)?;
    }
    Ok(host.list((!all).then_some(Path::new(".")), limit)?)
}

fn details(run: &Summary, state: &State) -> Value {
    let attempts = state.attempts.iter().map(|(task, attempts)| {
        let tried = attempts.tried.iter().map(|(summary, setback)| json!({"summary": summary, "failure": describe_setback(setback)}));
        let tried: Vec<_> = tried.collect();
        json!({"task": task.to_string(), "spent": attempts.spent, "allowed": state.attempts_allowed(*task), "tried": tried})
    });
    let steps = state
        .spent
        .iter()
        .map(|(role, spent)| json!({"role": role, "tokens": spent.tokens, "cost": spent.whole_cost()}));
    let mut details = json!(run);
    let more = [
        ("base", json!(state.spec.base)),
        ("limits", json!(state.spec.limits)),
        ("criteria", json!(state.spec.ticket.as_ref().map(|_| state.criteria()))),
        ("set_aside", json!(state.set_aside())),
        ("advice", json!(state.advice)),
        ("format", json!(state.formatted)),
        ("plan", json!(state.planning.plan)),
        ("tests", json!(state.testing.suite.as_ref().map(|suite| &suite.claims))),
        ("proof_findings", json!(state.proof().map(|proof| &proof.gaps))),
        ("attempts", attempts.collect()),
        ("spending", steps.collect()),
    ];
    more.into_iter().for_each(|(name, value)| details[name] = value);
    details
}

impl Ls {
    pub(crate) fn execute(self) -> Result<Exit, Failure> {
        let host = Host::load(terminal::tell)?;
        let submitted = || self.server.list(host.clone(), self.all, self.limit, self.json);
        if self.server.temporal.is_some() {
            if submitted()? == 0 {
                terminal::say("No runs yet. Queue one with `proofrun submit`.");
            }
            return Ok(Exit::Success);
        }
        let mut runs = listed_runs(&host, self.all, self.limit)?;
        let mut listed = 0;
        if host.user.temporal.address.is_some() {
            runs.retain(|run| !run.on_workers);
            match submitted() {
                Ok(count) => listed = count,
                Err(failure) => terminal::warn(format_args!("submitted runs are left out: {}", failure.cause)),
            }
        }
        if self.json {
            runs.iter().for_each(show_json);
            return Ok(Exit::Success);
        }
        if runs.is_empty() && listed == 0 {
            terminal::say("No runs yet. Start one with `proofrun run` or `proofrun fix`.");
        }
        let width = runs.iter().map(|run| standing(run).len()).max().unwrap_or_default();
        for run in &runs {
            let started = local_time(run.started_at);
            let place = if self.all { format!("  ({})", run.repository.display()) } else { String::new() };
            show(inert(&format!("{}  {started}  {:width$}  {}{place}", run.id, standing(run), run.title)));
        }
        Ok(Exit::Success)
    }
}

impl Log {
    pub(crate) fn execute(self) -> Result<Exit, Failure> {
        let (host, run) = self.target.find()?;
        let mut seen = None;
        loop {
            // Asked before reading, so that the last events of a run that ends meanwhile are not missed.
            let goes_on = self.follow && host.is_driven(&run.id);
            seen = host.trail(&run.id, seen.as_ref(), |entry, event| self.print(entry, &event))?;
            if !goes_on {
                return Ok(Exit::Success);
            }
            thread::sleep(Duration::from_millis(200));
        }
    }

    /// The body is printed byte for byte after the fields of the chain, so that a reader can check the hashes.
    fn print(&self, entry: &Entry, event: &Event) {
        if self.target.json {
            let Entry { seq, at, body, hash } = entry;
            show(format_args!(r#"{{"seq":{seq},"at":"{at}","hash":"{hash}",{}"#, &body[1..]));
        } else {
            show(terminal::trail_entry(&entry.at, event, self.full));
        }
    }
}
