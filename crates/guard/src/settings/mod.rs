//! The settings layer: runners, linters and type checkers told to look away.

mod checkers;
mod commands;
mod compare;
mod configs;
mod coverage;
mod formats;
mod ini;
mod layer;
mod restore;
mod rules;
mod setting;
mod suppressions;
mod tasks;
mod tools;

pub use checkers::base_checkers;
pub(crate) use configs::pytest_option;
pub use layer::settings;
pub use restore::base_settings;
