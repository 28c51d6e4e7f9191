//! `proofrun run` with several tickets, or a label: each is a run of its own, on a thread of this process.

mod command;
mod intake;
mod results;

pub(super) use command::{Batch, jobs};
