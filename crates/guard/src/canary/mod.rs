//! The canary layer: tests that must fail, planted beside tests that passed.

mod plant;
mod twin;

pub use plant::{Canary, Planted, canary};
pub use twin::{Twin, twins};
