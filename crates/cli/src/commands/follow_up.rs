//! `proofrun follow-up`: a run that starts from a delivery.

use clap::Args;
use proofrun_driver::Origin;
use proofrun_engine::{Options, Route};

use super::run::Start;
use crate::exit::{Exit, Failure};

#[derive(Args)]
pub(crate) struct FollowUp {
    /// A delivered run's id, or the number or URL of an open pull request that proofrun made
    #[arg(value_name = "RUN|PR")]
    delivery: String,
    /// What to change [default: what the pull request's reviewers and CI ask; else sign your own commits]
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    message: Option<String>,
    #[command(flatten)]
    start: Start,
}

impl FollowUp {
    pub(crate) fn execute(self) -> Result<Exit, Failure> {
        if self.message.as_ref().is_some_and(|text| text.trim().is_empty()) {
            return Err(Failure::bad_input("the text of -m is empty").hint("say what to change, or leave -m out"));
        }
        let origin = Origin::Delivery { name: self.delivery, text: self.message };
        self.start.execute(Route::FollowUp, None, origin, Options::default())
    }
}
