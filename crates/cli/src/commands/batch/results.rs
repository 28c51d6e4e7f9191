//! One line for each ticket of a batch, and the exit status of them all.

use std::collections::BTreeMap;
use std::mem;

use proofrun_driver::Summary;
use serde_json::json;

use crate::commands::ending::{exit_of, outcome_of};
use crate::exit::{Exit, Failure};
use crate::terminal::display::{plural, standing};
use crate::terminal::{Board, inert, report, say, show, show_json, warn};

/// How a ticket ended.
pub(super) enum Report {
    Rested(Box<Summary>),
    Failed {
        run: Option<String>,
        failure: Failure,
    },
    /// No ticket can start, for a reason that has nothing to do with this one.
    Fatal(Failure),
}

pub(super) struct Results<'a> {
    board: &'a Board,
    json: bool,
    /// Whether lines keep the order of the tickets, rather than coming as runs end.
    in_order: bool,
    /// Whether there is a cost limit, and the user has not been told that some calls escape it.
    trusts_limit: bool,
    /// Reports that are ahead of their turn, by the number of their ticket.
    early: BTreeMap<usize, (String, Report)>,
    exits: Vec<Exit>,
    fatal: Option<Failure>,
}

impl<'a> Results<'a> {
    pub(super) fn new(board: &'a Board, json: bool, in_order: bool, trusts_limit: bool) -> Self {
        Self { board, json, in_order, trusts_limit, early: BTreeMap::new(), exits: Vec::new(), fatal: None }
    }

    pub(super) fn is_fatal(&self) -> bool {
        self.fatal.is_some()
    }

    /// Takes the report of a ticket. They are numbered from 0, as they start.
    pub(super) fn add(&mut self, number: usize, name: String, outcome: Report) {
        let board = self.board;
        board.inc(1);
        if matches!(&outcome, Report::Rested(run) if run.cost.is_none()) && mem::take(&mut self.trusts_limit) {
            board.suspend(|| {
                warn(
                    "--batch-cost cannot count calls whose price is unknown; give the agent a `price`, or use --tokens",
                )
            });
        }
        self.early.insert(if self.in_order { number } else { self.exits.len() }, (name, outcome));
        while let Some((name, outcome)) = self.early.remove(&self.exits.len()) {
            let exit = board.suspend(|| self.print(&name, outcome));
            self.exits.push(exit);
        }
    }

    fn print(&mut self, ticket: &str, outcome: Report) -> Exit {
        match outcome {
            Report::Rested(run) => {
                if self.json {
                    let mut line = json!(run);
                    line["ticket"] = ticket.into();
                    show_json(&line);
                } else {
                    let place = run.pull_request.as_ref().or(run.branch.as_ref()).or(run.unverified.as_ref());
                    let line =
                        format!("{}  {}  {ticket}  {}", run.id, standing(&run), place.map_or("", String::as_str));
                    show(inert(line.trim_end()));
                }
                exit_of(&run)
            }
            Report::Failed { run, failure } => {
                if self.json {
                    let mut line = outcome_of(run.as_deref(), &failure);
                    line["ticket"] = ticket.into();
                    show_json(&line);
                }
                report(&Failure { cause: format!("{ticket}: {}", failure.cause), ..failure });
                failure.exit
            }
            Report::Fatal(failure) => self.fatal.get_or_insert(failure).exit,
        }
    }

    /// The worst of the exit statuses: an interruption, bad input, a stop, and then a park.
    pub(super) fn close(self, unstarted: usize, is_interrupted: bool) -> Result<Exit, Failure> {
        self.board.finish_and_clear();
        if let Some(failure) = self.fatal {
            return Err(failure);
        }
        let count = |exit| self.exits.iter().filter(|each| **each == exit).count();
        let (delivered, all) = (count(Exit::Success), self.exits.len() + unstarted);
        say(format_args!("\nDelivered {delivered} of {}.", plural(all as u64, "ticket")));
        if unstarted + count(Exit::Parked) + count(Exit::Interrupted) > 0 {
            say("The same command goes on with the rest, and repeats nothing. With --wait, it sleeps through limits.");
        }
        if count(Exit::Refused) > 0 {
            say("`proofrun show RUN` says why a run stopped, and how to go on.");
        }
        let worst = [Exit::BadInput, Exit::Refused, Exit::Parked].into_iter().find(|exit| count(*exit) > 0);
        let otherwise = if unstarted > 0 { Exit::Refused } else { Exit::Success };
        Ok(if is_interrupted { Exit::Interrupted } else { worst.unwrap_or(otherwise) })
    }
}
