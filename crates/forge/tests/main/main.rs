//! Each service's client against a scripted server on loopback. A real Gitea is in the binary's own tests.

#![allow(clippy::unwrap_used, reason = "a failed set-up should fail the test")]

mod body;
mod github;
mod gitlab;
mod jira;
mod linear;
mod published;
mod push;
mod server;
mod tokens;
mod transport;
mod workflow;
