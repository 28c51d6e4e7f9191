//! The questions that the gate asks of a change. [`list`] has them in order.

pub(crate) mod canary;
pub(crate) mod checks;
pub(crate) mod flakes;
pub(crate) mod held_out;
pub(crate) mod isolation;
pub(crate) mod ledger;
pub(crate) mod lineage;
pub(crate) mod list;
mod reading;
pub(crate) mod replay;
pub(crate) mod single_build;
mod static_checks;
pub(crate) mod suite;
mod unchecked;
