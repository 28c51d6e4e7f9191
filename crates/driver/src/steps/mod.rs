//! Takes one step, and says what came of it. Any step can be taken again after a crash.

mod agent;
mod checks;
mod deliver;
mod proof;

pub(crate) use agent::halt_of;
use proofrun_engine::{Event, Halt, Outcome, Reason, Step};
use proofrun_gate::GateError;

use crate::Result;
use crate::publish::halt_on_forge_error;
use crate::run::Run;
use crate::semaphore::{Priority, Turn};

impl Run<'_> {
    /// Returns the event that ends the step, or that halts the run with the step still open.
    pub(crate) fn take(&mut self, step: &Step) -> Result<Event> {
        let _turn = match step {
            // These go first: they are usually cached, and the run's agent waits for them.
            Step::Provision | Step::Baseline => Some(self.turn_at_checks(None)?),
            Step::Probe if self.session.shared_limits.is_draining() => Some(self.turn_at_checks(None)?),
            Step::Probe | Step::Verify(_) => Some(self.turn_at_checks(Some(self.since))?),
            _ => None,
        };
        match step {
            Step::Provision => self.provision(),
            Step::Baseline => self.baseline(),
            Step::Agent(call) => self.consult(call),
            Step::Probe => self.probe().map(ended),
            Step::Verify(verify) => self.verify(verify).map(ended),
            Step::Sign => self.sign().map(ended),
            Step::Commit => self.commit().map(ended),
            Step::Promote => halt_on_forge_error(self.promote().map(ended), &self.cancel),
            Step::Publish => self.publish(),
            Step::Announce => self.announce(),
        }
    }
}

impl<'a> Run<'a> {
    /// Waits until this run may install, build or test. Older runs go first, so that a batch does not move in step.
    fn turn_at_checks(&self, priority: Priority) -> Result<Turn<'a>> {
        Ok(self.session.shared_limits.checks.enter(priority, &self.cancel).ok_or(GateError::Cancelled)?)
    }
}

fn ended(outcome: Outcome) -> Event {
    Event::Ended { outcome }
}

pub(crate) fn unprovisioned(command: &str, output: &str) -> Halt {
    Halt::new(Reason::ProvisionFailed, format!("`{command}` failed:\n{}", output.trim_end()))
}
