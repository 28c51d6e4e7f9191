//! `proofrun completions` and `man`: what a package installs beside the binary.

use std::fs;
use std::path::PathBuf;

use clap::{Args, CommandFactory};
use clap_complete::Shell;

use crate::Cli;
use crate::exit::{Exit, Failure};
use crate::terminal::show;

#[derive(Args)]
pub(crate) struct Completions {
    /// The shell that will read it
    shell: Shell,
}

#[derive(Args)]
pub(crate) struct Man {
    /// Such as ~/.local/share/man/man1
    dir: PathBuf,
}

impl Completions {
    pub(crate) fn execute(self) -> Result<Exit, Failure> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "proofrun", &mut script);
        show(String::from_utf8_lossy(&script).trim_end());
        Ok(Exit::Success)
    }
}

impl Man {
    pub(crate) fn execute(self) -> Result<Exit, Failure> {
        let written = fs::create_dir_all(&self.dir).and_then(|()| clap_mangen::generate_to(Cli::command(), &self.dir));
        written.map(|()| Exit::Success).map_err(|error| {
            Failure::bad_input(format!("cannot write to {}: {error}", self.dir.display())).hint("name another folder")
        })
    }
}
