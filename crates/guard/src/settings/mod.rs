//! The settings layer: runners, linters and type checkers told to look away.

mod ini;
mod layer;
mod restore;

pub use layer::{LINE_SUPPRESSED, settings};
pub use restore::base_settings;
