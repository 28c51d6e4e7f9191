//! The HTTP client and retry rules shared by models and forges.

mod client;
mod retry;

pub use client::{agent, is_loopback};
pub use retry::{Backoff, error_is_transient, retry_after, status_is_transient};
