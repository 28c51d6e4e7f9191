//! The settings layer: runners, linters and type checkers told to look away.

mod checkers;
mod ci;
mod commands;
mod compare;
mod configs;
mod coverage;
mod formats;
mod ini;
mod layer;
mod measured;
mod restore;
mod rules;
mod setting;
mod suppressions;
mod tasks;
mod tools;

pub use checkers::base_checkers;
pub(crate) use ci::is_ci_file;
pub(crate) use configs::pytest_option;
pub use layer::settings;
pub use restore::base_settings;
