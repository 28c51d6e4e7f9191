//! One module for each command.

use clap::Subcommand;

use crate::exit::{Exit, Failure};

#[derive(Subcommand)]
pub(crate) enum Command {}

impl Command {
    pub(crate) fn execute(self) -> Result<Exit, Failure> {
        match self {}
    }
}
