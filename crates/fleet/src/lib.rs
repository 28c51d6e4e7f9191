//! Runs tickets on many machines. This is the only async code, and none of its callers are.
//!
//! Temporal does all the scheduling: a workflow for each ticket hands the run to one worker at a time, and sleeps
//! while it is parked. The run itself lives in a store, as a log that only its latest holder can add to. The
//! submitter never touches the store, and Temporal sees only the ticket and reports.

#![cfg(feature = "temporal")]

mod activity;
mod assignment;
mod client;
mod connection;
mod error;
mod order;
mod origin;
mod report;
mod store;
mod worker;
mod workflow;

pub use client::{Fleet, Submitted};
pub use error::FleetError;
pub use origin::Origin;
pub use report::{Outcome, Report};
pub use worker::{Watcher, Worker};

type Result<T> = std::result::Result<T, FleetError>;
