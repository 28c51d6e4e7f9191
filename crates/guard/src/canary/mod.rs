//! The canary layer: tests that must fail, planted beside tests that passed.

mod anchor;
mod go;
mod names;
mod pester;
mod plant;
mod python;
mod rust;
mod script;
mod twin;

pub use plant::{Canary, Passed, Planted, canary};
pub use twin::{Twin, twins};
