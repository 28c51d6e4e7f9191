//! Runs of a test command: arms every runner's probe, and merges what they record into one report.

mod command;
pub(crate) mod context;
mod direct;
pub(crate) mod records;
mod report;
mod runner;
mod selection;
pub(crate) mod session;
pub(crate) mod setup;
mod test_files;

pub use command::TestCommand;
pub use report::{Cause, LoadError, Outcome, Report, TestResult};
pub(crate) use runner::Runner;
pub use selection::Selection;
pub use setup::environment;
