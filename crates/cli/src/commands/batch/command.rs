//! The flags of a batch, and the loop that keeps its jobs busy.

use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use clap::Args;
use proofrun_driver::{DriveError, Session, SharedLimits};

use super::intake::{Intake, Order, Reader};
use super::results::{Report, Results};
use crate::commands::ending::failure_in;
use crate::commands::run::dollars;
use crate::exit::{Exit, Failure};
use crate::terminal::{Progress, board, warn};

const MOST_JOBS: i64 = 256;
/// How long Ctrl-C can go unnoticed while nothing runs.
const POLL: Duration = Duration::from_millis(200);

#[derive(Args)]
#[command(next_help_heading = "Several tickets")]
pub(crate) struct Batch {
    /// Every open ticket that has this label
    #[arg(long, value_name = "NAME")]
    pub(crate) label: Option<String>,
    /// Keep looking for new and edited tickets with the label, and sleep through usage limits
    #[arg(long, requires = "label")]
    pub(crate) watch: bool,
    /// How often --watch looks
    #[arg(long, value_name = "TIME", default_value = "1m", value_parser = interval, requires = "watch")]
    interval: Duration,
    /// How many tickets are worked on at a time
    #[arg(short, long, value_name = "N", default_value_t = 1, value_parser = jobs())]
    jobs: u32,
    /// How many agents work at a time [default: --jobs]
    #[arg(long, value_name = "N", value_parser = jobs())]
    agent_jobs: Option<u32>,
    /// How many runs install, build or test at a time [default: one for each core]
    #[arg(long, value_name = "N", value_parser = jobs())]
    test_jobs: Option<u32>,
    /// US dollars for all the runs together
    #[arg(long, value_name = "DOLLARS", value_parser = dollars)]
    batch_cost: Option<f64>,
}

pub(crate) fn jobs() -> impl clap::builder::TypedValueParser<Value = u32> {
    clap::value_parser!(u32).range(1..=MOST_JOBS)
}

fn interval(text: &str) -> Result<Duration, String> {
    let time = humantime::parse_duration(text).map_err(|error| error.to_string())?;
    let is_sane = (Duration::from_secs(1)..=Duration::from_secs(24 * 3600)).contains(&time);
    is_sane.then_some(time).ok_or_else(|| "give a time from 1s to 24h, such as 5m".into())
}

impl Batch {
    pub(crate) fn shared_limits(&self) -> SharedLimits {
        let cores = thread::available_parallelism().map_or(1, |cores| cores.get() as u32);
        SharedLimits::new(self.agent_jobs.unwrap_or(self.jobs), self.test_jobs.unwrap_or(cores), self.batch_cost)
    }

    pub(crate) fn execute(
        &self,
        session: &Session,
        names: Vec<String>,
        read: Reader<'_>,
        json: bool,
    ) -> Result<Exit, Failure> {
        let mut intake = Intake::open(session, names, self.label.as_deref(), read)?;
        let board = board(intake.waiting());
        let mut results = Results::new(&board, json, !self.watch, self.batch_cost.is_some());
        let (sender, reports) = mpsc::channel();
        let (mut started, mut looked) = (0, Instant::now());
        let is_interrupted = || session.interruption.is_cancelled();
        // Past the cost limit, a batch still starts each ticket, so that each gets its line of output. A watch ends.
        let spent_out = || session.shared_limits.spent_out().filter(|_| self.watch);
        thread::scope(|scope| {
            loop {
                let goes_on = !is_interrupted() && !results.is_fatal() && spent_out().is_none();
                while goes_on
                    && intake.running() < self.jobs as usize
                    && let Some(order) = intake.start_next()
                {
                    let (sender, number) = (sender.clone(), started);
                    let session = Session { observer: Arc::new(Progress::on(&board)), ..session.clone() };
                    scope.spawn(move || sender.send((number, order.name.clone(), work(&session, order))));
                    started += 1;
                }
                let watches = self.watch && goes_on;
                if intake.running() == 0 && !watches {
                    break;
                }
                if intake.waiting() == 0 && !watches {
                    session.shared_limits.drain();
                }
                if let Ok((number, name, report)) = reports.recv_timeout(POLL) {
                    intake.ended(&name);
                    results.add(number, name, report);
                }
                if watches && looked.elapsed() >= self.interval {
                    if let Some(failure) = intake.look_again().err().filter(|_| !is_interrupted()) {
                        board.suspend(|| warn(format!("cannot look for tickets: {}", failure.cause)));
                    }
                    board.set_length((started + intake.waiting()) as u64);
                    looked = Instant::now();
                }
            }
        });
        if let Some(halt) = spent_out() {
            board.suspend(|| warn(format!("the watch ends here. {}", halt.detail)));
        }
        results.close(intake.waiting(), is_interrupted())
    }
}

/// Whatever goes wrong here, a bug included, stays with this ticket.
fn work(session: &Session, order: Order) -> Report {
    let driven = AssertUnwindSafe(|| session.start_once(Path::new("."), order.head, order.request));
    match panic::catch_unwind(driven) {
        Ok(Ok(ended)) => Report::Rested(Box::new(ended.summary)),
        Ok(Err(error)) if error.bars_every_run() => Report::Fatal(error.into()),
        Ok(Err(error)) => {
            let run = if let DriveError::Midway { run, .. } = &error { Some(run.clone()) } else { None };
            Report::Failed { run, failure: failure_in(session, error) }
        }
        Err(_) => {
            Report::Failed { run: None, failure: Failure::fault("proofrun met a bug; `proofrun ls` has the run") }
        }
    }
}
