//! `proofrun submit` and `worker`, and the way by which `ls`, `show`, `cancel` and `resume` reach submitted runs.

#![cfg_attr(not(feature = "temporal"), allow(dead_code, reason = "the flags are parsed, and then refused"))]

#[cfg(not(feature = "temporal"))]
mod absent;
#[cfg(feature = "temporal")]
mod reach;
#[cfg(feature = "temporal")]
mod submit;
#[cfg(feature = "temporal")]
mod worker;

use std::path::Path;

use clap::Args;
use proofrun_driver::{DriveError, Host};

use super::batch::jobs;
use super::run::{Course, Start};

#[derive(Args)]
#[command(mut_arg("wait", |arg| arg.help("Wait until every run has ended, and exit 0 only if all were delivered")))]
#[command(mut_arg("json", |arg| arg.help("Print one JSON object a line")))]
#[command(mut_arg("no_pr", |arg| arg.help("Push the branch, and write to no forge or tracker")))]
#[command(mut_arg("no_sandbox", |arg| arg.hide(true)))]
pub(crate) struct Submit {
    /// Markdown files, - for stdin, issues ('#12', 12 or their URLs), or keys such as ENG-123
    #[arg(value_name = "TICKET", required_unless_present_any = ["message", "label"])]
    tickets: Vec<String>,
    /// A ticket's text
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    message: Option<String>,
    /// Every open ticket that has this label
    #[arg(long, value_name = "NAME")]
    label: Option<String>,
    #[command(flatten)]
    server: Server,
    /// A ticket gets one run in each round, so another number runs it afresh
    #[arg(long, value_name = "N", default_value_t = 1)]
    round: u32,
    #[command(flatten)]
    course: Course,
    #[command(flatten)]
    start: Start,
}

#[derive(Args)]
pub(crate) struct Worker {
    #[command(flatten)]
    server: Server,
    /// Where runs are checkpointed, the same for every worker: file:///FOLDER or s3://BUCKET/PREFIX
    #[arg(long, value_name = "URL")]
    store: String,
    /// How many runs to drive at once
    #[arg(short, long, value_name = "N", default_value_t = 1, value_parser = jobs())]
    jobs: u32,
    /// How many of them install, build or test at a time [default: one for each core]
    #[arg(long, value_name = "N", value_parser = jobs())]
    test_jobs: Option<u32>,
    /// Run agents and tests unconfined, with all this worker's rights
    #[arg(long)]
    no_sandbox: bool,
}

#[derive(Args)]
pub(crate) struct Server {
    /// The Temporal server of the workers, as HOST:PORT [default: `address` under [temporal] in your config.toml]
    #[arg(long, value_name = "ADDRESS")]
    pub(super) temporal: Option<String>,
}

impl Server {
    /// Whether a run is to be looked for among the submitted. The flag says so outright, and the setting if it is not here.
    pub(super) fn has(&self, host: &Host, run: Option<&str>) -> bool {
        let is_elsewhere = || match host.find(run, Path::new(".")) {
            Ok(run) => run.on_workers,
            Err(error) => matches!(error, DriveError::UnknownRun(_) | DriveError::NoRuns),
        };
        self.temporal.is_some() || (host.user.temporal.address.is_some() && is_elsewhere())
    }
}
