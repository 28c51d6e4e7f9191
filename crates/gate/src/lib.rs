//! Judges a git tree against its base by running its checks.
//!
//! The gate knows nothing of agents or tickets. A [`Gate`] is a client: its questions go to another process,
//! which is this program again, started with [`SUBCOMMAND`] so that it calls [`serve`]. One that does nothing else
//! opens the signing key, and it signs only the evidence that the gate stored for a pass at full scope.

mod baseline;
mod borrow;
mod cache;
mod client;
mod declarations;
mod error;
mod evaluation;
mod evidence;
mod executor;
mod hosts;
mod judge;
mod layers;
mod outcome;
mod probe;
mod process;
mod project;
mod proof;
mod protocol;
mod relocate;
mod run_tests;
mod schedule;
mod secrets;
mod server;
mod session;
mod signature;
mod store;
mod tidy;
mod toolchain;
mod tree;
mod unusable;
mod watchdog;
mod wire;
mod workspace;
mod worktree;

pub use cache::{CacheFolder, CacheLease, disk_usage, trim_cache};
pub use client::{Gate, public_key};
pub use error::GateError;
pub use process::{Pool, SUBCOMMAND};
pub use project::{Project, Surroundings};
pub use proofrun_model::Finding;
pub use protocol::{
    Acceptance, Baseline, Frozen, Judge, Probe, Progress, ProofRequest, Provision, Ran, Scope, Site, Tidied, Verdict,
};
pub use run_tests::TestResults;
pub use secrets::{Leak, find_leaks, without_leaks};
pub use server::serve;
pub use toolchain::require_tools;
