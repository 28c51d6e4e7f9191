//! The settings layer: changes that make a runner, a linter or a type checker check less.
//!
//! `reader` turns CI scripts and tasks into commands, and `checks` pairs the base's commands with the change's. For each
//! pair, `setup` gathers a tool's settings from its files and its options, and `compare` says whether they ask less.
//! What each setting means is data, in `proofrun_languages::settings`.

mod checks;
mod ci;
mod command;
mod compare;
mod configs;
mod context;
mod coverage;
mod formats;
mod invocations;
mod layer;
mod patterns;
mod reader;
mod restore;
mod setting;
mod setup;
mod shell;
mod suppressions;
mod tasks;

pub(crate) use ci::is_ci_file;
pub(crate) use configs::option_of;
pub use invocations::{checks_not_run, invocations};
pub use layer::settings;
pub use restore::{base_checkers, base_settings};
