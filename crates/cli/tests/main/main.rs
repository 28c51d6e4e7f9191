//! Tests of the real binary, from outside. They share one executable because linking is slow.

#![allow(clippy::unwrap_used, reason = "a failed set-up should fail the test")]

mod action;
mod agents;
mod bench;
mod check;
mod doctor;
#[cfg(feature = "temporal")]
mod fleet;
mod forge;
mod hook;
mod hook_agents;
mod init;
mod manual;
mod page;
mod proof;
mod runs;
mod sandbox_access;
mod sandbox_database;
mod stage;
mod tutorial;
mod usage;
mod verify;
