//! What a change renames or moves throughout, and the base's tests as they read once that is done to them.

mod detect;
mod rewrite;

pub(crate) use detect::Renames;
pub(crate) use rewrite::splice;
