//! Judges a git tree against its base by running its checks.
//!
//! The gate knows nothing of agents or tickets. A [`Gate`] is a client: each question goes to a process of its own,
//! which is this program again, started with [`SUBCOMMAND`] so that it calls [`serve`]. Only that process opens the
//! signing key, and it signs only the evidence that it stored itself for a pass at full scope.

mod baseline;
mod bench;
mod borrow;
mod client;
mod declarations;
mod error;
mod evidence;
mod flag;
mod judge;
mod layers;
mod manifests;
mod outcome;
mod place;
mod probe;
mod project;
mod protocol;
mod roll_call;
mod server;
mod session;
mod store;
mod tidy;
mod toolchain;
mod tree;
mod trial;
mod wire;
mod worktree;

pub use client::{Gate, SUBCOMMAND, public_key};
pub use error::GateError;
pub use project::{Project, Surroundings};
pub use protocol::{
    Acceptance, Baseline, Counts, Declaration, Finding, Frozen, Judge, Probe, Progress, Provision, Ran, Scope, Site,
    Verdict,
};
pub use roll_call::RollCall;
pub use server::serve;
pub use toolchain::require_tools;
