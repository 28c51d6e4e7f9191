//! The source layer: new code that games the tests instead of passing them.
//!
//! All that it knows of a language comes from that language's `source.scm`.

mod copies;
mod definitions;
mod examples;
mod function;
mod layer;
mod literals;
mod rules;
mod special_case;
mod tooling;

pub use layer::source;
pub(crate) use tooling::{is_bundle, is_tooling};
