//! The source layer: new code that games the tests instead of passing them.
//!
//! All that it knows of a language comes from that language's `source.scm`.

mod cases;
mod copies;
mod definitions;
mod function;
mod layer;
mod literal;
mod reader;
mod rules;
mod special_case;
mod tooling;

pub use layer::source;
pub(crate) use tooling::{is_bundle, is_tooling};
