//! Submitted runs, against a real Temporal server and a real S3 server on loopback, with only the model scripted.

mod handovers;
mod servers;
mod submissions;
pub(crate) mod team;
