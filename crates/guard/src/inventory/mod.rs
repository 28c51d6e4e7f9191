//! The inventory layer: which old tests does a change keep, which does it plainly weaken, and which does it rewrite?
//!
//! Syntax decides only the first two. The gate settles a rewrite by running it. Nothing here names a language: each
//! has a `tests.scm` in `crates/languages`.

mod bindings;
mod calls;
mod cases;
mod claims;
mod compare;
mod data;
mod disarmed;
mod discovery;
mod doctests;
mod edit;
mod fate;
mod layer;
mod needed;
mod project;
mod reach;
mod reader;
mod report;
mod reshaped;
mod steps;
mod strength;
mod tokens;
mod values;

pub(crate) use discovery::{is_test_name, runs_examples};
pub use fate::{Fate, Inventory, MovedValue, Rewrite, TestRef, ValueChange};
pub use layer::{find_test, inventory, tests_in};
