//! The gate from its client's side: real repositories, real runners, the real sandbox and the gate's own process.

// The lint's exception for tests does not know a harness of one's own.
#![allow(clippy::unwrap_used)]

/// Lists functions as tests, under their module's name.
macro_rules! claims {
    ($($name:ident),* $(,)?) => {
        pub(crate) const CLAIMS: &[(&str, fn())] = &[$((concat!(module_path!(), "::", stringify!($name)), $name)),*];
    };
}

mod baseline;
mod blind;
mod checks;
mod compiled;
mod dependencies;
mod economy;
mod flakes;
mod fresh;
mod held_out;
mod layers;
mod overlap;
mod probe;
mod process;
mod proof;
mod rewrites;
mod shop;
mod stock;
mod workspace;

use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};

fn main() -> ExitCode {
    if std::env::args().nth(1).is_some_and(|argument| argument == proofrun_gate::SUBCOMMAND) {
        return proofrun_gate::serve();
    }
    let modules = [
        baseline::CLAIMS,
        workspace::CLAIMS,
        blind::CLAIMS,
        checks::CLAIMS,
        compiled::CLAIMS,
        dependencies::CLAIMS,
        economy::CLAIMS,
        flakes::CLAIMS,
        fresh::CLAIMS,
        held_out::CLAIMS,
        layers::CLAIMS,
        overlap::CLAIMS,
        probe::CLAIMS,
        process::CLAIMS,
        proof::CLAIMS,
        rewrites::CLAIMS,
        stock::CLAIMS,
    ];
    let trial = |&(name, claim): &(&str, fn())| {
        Trial::test(name.trim_start_matches("main::"), move || {
            claim();
            Ok(())
        })
    };
    libtest_mimic::run(&Arguments::from_args(), modules.into_iter().flatten().map(trial).collect()).exit_code()
}
