//! Runs of a test command: arms every runner's probe, and merges what they record into one report.

mod command;
mod direct;
mod homes;
pub(crate) mod records;
mod report;
pub(crate) mod rig;
mod runner;
mod selection;
pub(crate) mod session;
pub(crate) mod site;

pub use command::TestCommand;
pub use report::{Cause, LoadError, Outcome, Report, TestResult};
pub use rig::environment;
pub(crate) use runner::Runner;
pub use selection::{Selection, TestName};
