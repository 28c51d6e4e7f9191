//! `proofrun hook`: `check --strict` as the stop hook of an agent that a person drives.

mod agent;
mod event;
mod install;
mod session;
mod settings;

use clap::Subcommand;

use crate::exit::{Exit, Failure};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Have an agent's work checked whenever it stops
    Install(install::Args),
    /// Remove the hook, and leave the other settings
    Uninstall(install::Place),
    /// What the agent calls, with its event on stdin
    #[command(hide = true)]
    Run(event::Options),
}

impl Command {
    pub(crate) fn execute(&self) -> Result<Exit, Failure> {
        match self {
            Self::Install(args) => install::install(args)?,
            Self::Uninstall(place) => install::uninstall(place)?,
            Self::Run(options) => event::answer(options),
        }
        Ok(Exit::Success)
    }
}
