//! Tests of the real binary, from outside. They share one executable because linking is slow.

#![allow(clippy::unwrap_used, reason = "a failed set-up should fail the test")]

mod agents;
mod doctor;
mod forge;
mod stage;
mod usage;
