//! The ways in which a call to an agent can end.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Ending {
    /// The agent says that it is done. Its result is JSON, but is not yet known to have the right shape.
    Stopped {
        result: Option<Value>,
    },
    /// It stopped, and what it gave as its result cannot be read.
    Malformed {
        problem: String,
    },
    /// The built-in loop has made all the model calls that it may.
    TurnCap,
    TimedOut,
    Crashed {
        detail: String,
    },
    /// A usage limit, or no credits.
    Limit {
        resets_at: Option<Timestamp>,
        detail: String,
    },
    /// A passing fault outlasted every retry.
    Unreachable {
        detail: String,
    },
    /// The key or login was refused.
    AuthFailed {
        #[serde(rename = "cure")]
        advice: String,
    },
    OverBudget,
    Cancelled,
}

impl fmt::Display for Ending {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Stopped { result: Some(result) } => write!(out, "stopped, with the result {result}"),
            Self::Stopped { result: None } => write!(out, "stopped"),
            Self::Malformed { problem } => write!(out, "gave a malformed result: {problem}"),
            Self::TurnCap => write!(out, "used all its turns"),
            Self::TimedOut => write!(out, "ran out of time"),
            Self::Crashed { detail } => write!(out, "failed: {detail}"),
            Self::Limit { resets_at: Some(time), detail } => write!(out, "reached a limit, until {time}: {detail}"),
            Self::Limit { resets_at: None, detail } => write!(out, "reached a limit: {detail}"),
            Self::Unreachable { detail } => write!(out, "could not reach its model: {detail}"),
            Self::AuthFailed { advice } => write!(out, "was refused: {advice}"),
            Self::OverBudget => write!(out, "used up the run's budget"),
            Self::Cancelled => write!(out, "was cancelled"),
        }
    }
}
