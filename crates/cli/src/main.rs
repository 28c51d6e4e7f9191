//! The `proofrun` binary. It owns the terminal: no other crate prints.

mod commands;
mod exit;
mod interrupt;
mod target;
mod terminal;

use std::process::ExitCode;

use clap::Parser;

/// Takes a ticket to a verified, signed branch with coding agents, unattended.
#[derive(Parser)]
#[command(name = "proofrun", version, max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

fn main() -> ExitCode {
    proofrun_sandbox::supervise_if_asked();
    if std::env::args_os().nth(1).is_some_and(|first| first == proofrun_gate::SUBCOMMAND) {
        return proofrun_gate::serve();
    }
    let exit = Cli::parse().command.execute().unwrap_or_else(|failure| {
        terminal::report(&failure);
        failure.exit
    });
    ExitCode::from(exit as u8)
}
