//! The flags of a batch, and the loop that keeps its jobs busy.

use std::collections::VecDeque;
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use clap::Args;
use proofrun_driver::{DriveError, Pace, Session};

use super::intake::{Intake, Order, Reader};
use super::results::{Report, Results};
use crate::commands::run::dollars;
use crate::exit::{Exit, Failure};
use crate::terminal::{Board, Progress, warn};

const MOST_JOBS: i64 = 256;
/// How long Ctrl-C can go unnoticed while nothing runs.
const POLL: Duration = Duration::from_millis(200);

#[derive(Args)]
#[command(next_help_heading = "Several tickets")]
pub(crate) struct Batch {
    /// Every open ticket that has this label
    #[arg(long, value_name = "NAME")]
    pub(crate) label: Option<String>,
    /// Keep looking for tickets with the label, and sleep through usage limits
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
    pub(crate) fn pace(&self) -> Pace {
        let cores = thread::available_parallelism().map_or(1, |cores| cores.get() as u32);
        Pace::new(self.agent_jobs.unwrap_or(self.jobs), self.test_jobs.unwrap_or(cores), self.batch_cost)
    }

    pub(crate) fn execute(
        &self,
        session: &Session,
        names: Vec<String>,
        read: Reader<'_>,
        json: bool,
    ) -> Result<Exit, Failure> {
        let mut intake = Intake::new(session, self.label.as_deref(), read);
        let mut orders = VecDeque::from(intake.take(names)?);
        let board = Board::new(orders.len());
        let mut results = Results::new(&board, json, !self.watch);
        let (sender, reports) = mpsc::channel();
        let (mut started, mut running, mut looked) = (0, 0, Instant::now());
        thread::scope(|scope| {
            loop {
                let goes_on = !session.interruption.is_cancelled() && !results.is_hopeless();
                while let Some(order) = orders.pop_front_if(|_| goes_on && running < self.jobs) {
                    let (sender, number) = (sender.clone(), started);
                    let session = Session { observer: Arc::new(Progress::on(&board)), ..session.clone() };
                    scope.spawn(move || sender.send((number, order.name.clone(), work(&session, order))));
                    (started, running) = (started + 1, running + 1);
                }
                let watches = self.watch && goes_on && session.pace.spent_out().is_none();
                if running == 0 && !watches {
                    break;
                }
                if let Ok((number, name, report)) = reports.recv_timeout(POLL) {
                    running -= 1;
                    results.add(number, name, report);
                }
                if watches && looked.elapsed() >= self.interval {
                    match intake.take(Vec::new()) {
                        Ok(more) => {
                            board.expect(more.len());
                            orders.extend(more);
                        }
                        Err(failure) => board.suspend(|| warn(format!("cannot look for tickets: {}", failure.cause))),
                    }
                    looked = Instant::now();
                }
            }
        });
        results.close(orders.len(), session.interruption.is_cancelled())
    }
}

/// Whatever goes wrong here, a bug included, stays with this ticket.
fn work(session: &Session, order: Order) -> Report {
    let driven = AssertUnwindSafe(|| session.start_once(Path::new("."), order.head, order.request));
    match panic::catch_unwind(driven) {
        Ok(Ok(ended)) => Report::Rested(Box::new(ended.summary)),
        Ok(Err(error)) if error.bars_every_run() => Report::Hopeless(error.into()),
        Ok(Err(error)) => {
            let run = if let DriveError::Midway { run, .. } = &error { Some(run.clone()) } else { None };
            Report::Failed { run, failure: error.into() }
        }
        Err(_) => {
            Report::Failed { run: None, failure: Failure::fault("proofrun met a bug; `proofrun ls` has the run") }
        }
    }
}
