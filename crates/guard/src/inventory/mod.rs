//! The inventory layer: is each assertion and case of the base still there, as strong, and still reached?

mod fate;
mod layer;

pub use fate::{Fate, Inventory, TestRef};
pub use layer::{find_test, inventory, tests_in};
