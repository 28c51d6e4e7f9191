//! The edits that put the base's tests on the change's source.

mod inline;
mod plan;

pub use plan::{Edit, replay};
