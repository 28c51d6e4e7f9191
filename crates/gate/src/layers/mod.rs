//! The questions that the gate asks by running something, one to a file.

pub(crate) mod canary;
pub(crate) mod checkers;
pub(crate) mod checks;
pub(crate) mod company;
mod dormant;
pub(crate) mod flakes;
pub(crate) mod held_out;
pub(crate) mod ledger;
pub(crate) mod lineage;
pub(crate) mod replay;
pub(crate) mod suite;
