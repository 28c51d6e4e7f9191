//! The engine's routes and bounds, driven without any I/O.

#![allow(clippy::unwrap_used, reason = "a failed set-up should fail the test")]

mod bounds;
mod criteria;
mod proof;
mod publishing;
mod results;
mod routes;
mod script;
mod simulation;
mod tickets;
