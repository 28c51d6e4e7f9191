//! `proofrun check`: the gate alone, on anybody's change.

mod annotations;
mod command;
mod inspection;
mod job_summary;
mod sarif;

pub(crate) use command::{Args, execute};
pub(crate) use inspection::{GateOptions, Inspection, Subject, judge, summary};
