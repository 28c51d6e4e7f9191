//! Measures an agent on tasks in SWE-bench's format: once bare, and once through proofrun.
//!
//! A task's `patch` and `test_patch` are only ever written to the scorer's own repository and checkout, which lie in
//! the output folder. That folder, the tasks file and the clones are hidden from every agent and command.

mod arms;
mod bench;
mod error;
mod names;
mod results;
mod scorer;
mod sources;
mod store;
mod tasks;

pub use bench::{Bench, Order};
pub use error::BenchError;
pub use results::{Arm, ArmResult, Bill, Report, Row, Tally, Verdict};

type Result<T> = std::result::Result<T, BenchError>;
