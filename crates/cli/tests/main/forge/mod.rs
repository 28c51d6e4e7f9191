//! Tickets, pull requests and follow-ups, against a real Gitea on loopback.

mod client;
mod gitea;
