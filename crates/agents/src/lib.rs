//! Coding agents behind one trait: proofrun's own turn loop, the well-known agent programs, and any command.
//!
//! An agent gives opinions and edits a worktree. Whether its work is any good is for the gate to say.

mod agent;
mod builtin;
mod catalog;
mod command;
mod ending;
mod environment;
mod error;
mod fault;
mod identity;
mod json;
mod launch;
mod prices;
mod programs;
mod record;
mod retries;
mod roster;
mod transcript;
mod usage;

pub use agent::{Agent, Call, MAX_RESULT_BYTES, Sink};
pub use catalog::present;
pub use ending::Ending;
pub use environment::Environment;
pub use error::{AgentError, SinkError};
pub use identity::Identity;
pub use record::{Record, Reply, ToolCall};
pub use roster::{Choice, Roster};
pub use usage::{Budget, Usage};
