//! Runs each claim on each back end, as the current user and, for root, as an ordinary user too.
//!
//! The sandbox reads its process's environment, so each claim runs in a copy of this program that has a
//! scratch home folder and dummy secrets.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod allow_list;
mod builds;
mod caches;
mod denials;
mod files;
mod harness;
mod home;
mod network;
mod output;
mod processes;
mod programs;
mod restorable;
mod selection;
mod site;

fn main() -> std::process::ExitCode {
    proofrun_sandbox::supervise_if_asked();
    let claims = [
        allow_list::CLAIMS,
        builds::CLAIMS,
        caches::CLAIMS,
        denials::CLAIMS,
        files::CLAIMS,
        home::CLAIMS,
        network::CLAIMS,
        output::CLAIMS,
        processes::CLAIMS,
        programs::CLAIMS,
        restorable::CLAIMS,
        selection::CLAIMS,
    ];
    harness::run(&claims.concat())
}
