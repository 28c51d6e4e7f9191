//! The hash-chained record of every run, in SQLite.
//!
//! The journal stores events as JSON and knows nothing of their meaning. Each append is on disk before it
//! returns.

mod chain;
mod error;
mod repair;
mod schema;
mod store;

pub use chain::Entry;
pub use error::JournalError;
pub use repair::Repaired;
pub use schema::FORMAT;
pub use store::{Journal, Listing};
