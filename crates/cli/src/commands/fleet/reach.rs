//! Lists, shows, cancels and resumes submitted runs.

use std::path::Path;

use proofrun_driver::{Host, Resumption};
use proofrun_fleet::{Fleet, FleetError, Origin, Outcome, Report};

use super::Server;
use crate::exit::{Exit, Failure};
use crate::interrupt::cancel_on_signal;
use crate::terminal::display::local_time;
use crate::terminal::submitted::{closing, standing};
use crate::terminal::{inert, say, show, show_json};

impl Server {
    pub(super) fn connect(&self, host: Host) -> Result<Fleet, Failure> {
        Ok(Fleet::connect(host, self.temporal.as_deref())?)
    }

    /// Says how many there were.
    pub(crate) fn list(&self, host: Host, all: bool, limit: u32, json: bool) -> Result<usize, Failure> {
        let origin = (!all).then(|| Origin::of(Path::new("."))).transpose()?.map(|(origin, _)| origin);
        let runs = self.connect(host)?.list(origin.as_ref(), limit as usize)?;
        let width = runs.iter().map(|run| standing(run).len()).max().unwrap_or_default();
        for run in &runs {
            if json {
                show_json(run);
                continue;
            }
            let started = local_time(run.started_at);
            let place = if all { format!("  ({})", run.repository.as_str()) } else { String::new() };
            show(inert(&format!("{}  {started}  {:width$}  {}{place}", run.id, standing(run), run.title)));
        }
        Ok(runs.len())
    }

    pub(crate) fn show(&self, host: Host, run: Option<&str>, json: bool) -> Result<Exit, Failure> {
        print(&find(&self.connect(host)?, run)?, None, json);
        Ok(Exit::Success)
    }

    pub(crate) fn cancel(&self, host: Host, run: Option<&str>, json: bool) -> Result<Exit, Failure> {
        let fleet = self.connect(host)?;
        print(&fleet.cancel(&find(&fleet, run)?)?, None, json);
        Ok(Exit::Success)
    }

    pub(crate) fn resume(
        &self,
        host: Host,
        run: Option<&str>,
        resumption: Resumption,
        wait: bool,
        json: bool,
    ) -> Result<Exit, Failure> {
        let fleet = self.connect(host)?;
        let report = fleet.resume(&find(&fleet, run)?, resumption)?;
        if wait {
            return follow(&fleet, &[(report.id, None)], json);
        }
        print(&report, None, json);
        Ok(Exit::Success)
    }
}

fn find(fleet: &Fleet, run: Option<&str>) -> Result<Report, Failure> {
    if let Some(prefix) = run {
        return Ok(fleet.find(prefix)?);
    }
    let latest = fleet.list(Some(&Origin::of(Path::new("."))?.0), 1)?.pop();
    let latest = latest.ok_or_else(|| Failure::bad_input("nothing has been submitted for this repository yet"))?;
    Ok(fleet.find(&latest.id)?)
}

/// Prints each run, with the name of its ticket, once it and those before it have ended.
pub(super) fn follow(fleet: &Fleet, runs: &[(String, Option<String>)], json: bool) -> Result<Exit, Failure> {
    let (interruption, mut exit) = (cancel_on_signal()?, Exit::Success);
    for (run, ticket) in runs {
        let Some(report) = fleet.wait(run, &interruption)? else {
            say("The runs go on. `submit --wait` waits for them again, and `cancel` stops one.");
            return Ok(Exit::Interrupted);
        };
        print(&report, ticket.as_deref(), json);
        exit = match report.outcome {
            Outcome::Delivered | Outcome::NothingToDo => exit,
            Outcome::Parked if exit != Exit::Refused => Exit::Parked,
            _ => Exit::Refused,
        };
    }
    Ok(exit)
}

pub(super) fn print(report: &Report, ticket: Option<&str>, json: bool) {
    if !json {
        return show(format_args!("{}\n", closing(report)));
    }
    let mut line = serde_json::json!(report);
    if let Some(name) = ticket {
        line["ticket"] = name.into();
    }
    show_json(&line);
}

impl From<FleetError> for Failure {
    fn from(error: FleetError) -> Self {
        if error.is_bad_input() { Self::bad_input(error) } else { Self::fault(error) }
    }
}
