//! The two ways in which a task is given to the agent. Each goes on from wherever it was left.

use std::path::Path;

use proofrun_config::LimitOverrides;
use proofrun_driver::{Bare, BareEnd, DriveError, Ended, Origin, Request, Resumption, Session, Standing};
use proofrun_engine::{Halt, Options, Reason, Route, Spent, Ticket};
use proofrun_git::{Checkout, GitError};

use crate::results::Work;
use crate::scorer::Scorer;
use crate::{BenchError, Result};

/// All that an arm is given. The task's patches and test names are no part of it.
pub(crate) struct Assignment<'a> {
    pub(crate) session: &'a Session,
    pub(crate) checkout: &'a Checkout,
    pub(crate) ticket: &'a Ticket,
    pub(crate) limits: &'a LimitOverrides,
    pub(crate) options: &'a Options,
}

impl Assignment<'_> {
    pub(crate) fn bare(&self, folder: &Path) -> Result<(Work, Spent)> {
        let Bare { end, patch, spent } =
            self.session.bare(folder, self.checkout, self.ticket, self.limits, self.options)?;
        let gave_up = match end {
            BareEnd::Done => None,
            BareEnd::GaveUp(why) => Some(why),
            BareEnd::Halted(halt) => return Err(halt_error(halt)),
        };
        Ok((Work { gave_up, patch }, spent))
    }

    pub(crate) fn through_proofrun(&self, run: &str, scorer: &Scorer) -> Result<(Work, Spent)> {
        let Self { session, checkout, .. } = self;
        let Ended { summary, state } = match session.host.find(Some(run), &checkout.root) {
            Err(DriveError::UnknownRun(_)) => session.start_as(run, &checkout.root, self.request())?,
            earlier => session.resume(&earlier?, Resumption::default())?,
        };
        let gave_up = match state.halt() {
            Some(halt)
                if summary.outcome == Standing::Parked
                    || matches!(halt.reason, Reason::AuthFailed | Reason::ProvisionFailed) =>
            {
                return Err(halt_error(halt.clone()));
            }
            halt => halt.map(|halt| format!("{}: {}", halt.reason, halt.detail)),
        };
        let commit = summary.commit.or(state.delivery.unverified.clone().map(|(_, commit)| commit));
        let patch = match commit.map(|commit| scorer.patch_to(&commit)) {
            Some(Err(BenchError::Git(GitError::TooLarge { .. }))) | None => String::new(),
            Some(patch) => patch?,
        };
        Ok((Work { gave_up, patch }, state.total_spent()))
    }

    fn request(&self) -> Request {
        let (ticket, limits, options) = (Some(self.ticket.clone()), self.limits.clone(), self.options.clone());
        Request { route: Route::Run, ticket, file: None, origin: Origin::Given, limits, options }
    }
}

/// A halt such as an outage is not scored against the agent.
fn halt_error(halt: Halt) -> BenchError {
    if halt.reason == Reason::ProvisionFailed { BenchError::Unfit(halt.detail) } else { BenchError::Halted(halt) }
}
