//! The git crate against real repositories.
#![allow(clippy::unwrap_used)]

mod checkout;
mod message;
mod project;
mod repo;
mod transfer;
mod worktree;
