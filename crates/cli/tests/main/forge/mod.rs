//! Tickets, pull requests and follow-ups, against a real Gitea on loopback.

#[path = "../../../../page/tests/main/browser.rs"]
mod browser;
mod client;
mod follow_ups;
mod forks;
mod gitea;
mod labels;
mod page;
mod relay;
mod shop;
mod tickets;
#[cfg(feature = "temporal")]
mod workers;
