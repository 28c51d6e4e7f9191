//! The inventory layer: is each assertion and case of the base still there, as strong, and still reached?

mod compare;
mod data;
mod fate;
mod layer;
mod lines;
mod pool;
mod reach;
mod report;
mod setting;
mod strength;

pub use fate::{Fate, Inventory, TestRef};
pub use layer::{find_test, inventory, tests_in};
pub(crate) use reach::runs_examples;
