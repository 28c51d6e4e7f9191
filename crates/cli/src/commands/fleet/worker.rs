//! `proofrun worker`. Each line of its log starts with a run's id.

use std::sync::Arc;
use std::thread;

use proofrun_driver::{Host, Observer, Session, SharedLimits};
use proofrun_fleet::{Report, Watcher};

use super::Worker;
use crate::commands::run::session;
use crate::exit::{Exit, Failure};
use crate::terminal::display::plural;
use crate::terminal::submitted::standing;
use crate::terminal::{Board, Progress, inert, say};

impl Worker {
    pub(crate) fn execute(self) -> Result<Exit, Failure> {
        let cores = thread::available_parallelism().map_or(1, |cores| cores.get() as u32);
        let shared_limits = Arc::new(SharedLimits::of_worker(self.test_jobs.unwrap_or(cores)));
        let (session, log) = (
            Session { shared_limits, ..session(Host::load(crate::terminal::tell)?, false)? },
            Arc::new(Log(Board::hidden())),
        );
        let address = self.server.temporal.as_deref();
        let worker = proofrun_fleet::Worker::new(session, address, &self.store, self.no_sandbox, log)?;
        say(inert(&format!("taking {} at a time from {}", plural(self.jobs.into(), "run"), worker.task_queue())));
        worker.serve(self.jobs as usize)?;
        Ok(Exit::Success)
    }
}

struct Log(Board);

impl Watcher for Log {
    fn watch(&self) -> Arc<dyn Observer> {
        Arc::new(Progress::on(&self.0))
    }

    fn rested(&self, report: &Report) {
        let place = report.pull_request.as_ref().or(report.branch.as_ref()).map(String::as_str);
        let more = place.or_else(|| report.detail.as_ref()?.lines().next()).unwrap_or_default();
        self.0.suspend(|| say(inert(format!("{} {} {more}", report.id, standing(report)).trim_end())));
    }
}
