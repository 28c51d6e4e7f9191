//! Tickets, pull requests and follow-ups, against a real Gitea on loopback.

mod client;
mod follow_ups;
mod gitea;
mod labels;
mod relay;
mod shop;
mod tickets;
#[cfg(feature = "temporal")]
mod workers;
