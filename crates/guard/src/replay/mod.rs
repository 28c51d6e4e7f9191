//! The edits that put the base's tests on the change's source.

mod inline;
mod plan;

pub use inline::has_same_examples;
pub use plan::{Edit, replay};
