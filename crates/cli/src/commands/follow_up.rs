//! `proofrun follow-up`: a run that starts from a pull request.

use clap::Args;
use proofrun_driver::Origin;
use proofrun_engine::{Options, Route};
use proofrun_forge::PullName;

use super::run::Start;
use crate::exit::{Exit, Failure};

#[derive(Args)]
pub(crate) struct FollowUp {
    /// The number or URL of an open pull request that proofrun made
    #[arg(value_name = "PR")]
    pull_request: String,
    #[command(flatten)]
    start: Start,
}

impl FollowUp {
    pub(crate) fn execute(self) -> Result<Exit, Failure> {
        let origin = Origin::PullRequest(PullName::new(&self.pull_request));
        self.start.execute(Route::FollowUp, None, origin, Options::default())
    }
}
