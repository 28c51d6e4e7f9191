//! The settings layer: changes that make a runner, a linter or a type checker check less.
//!
//! What each tool's settings mean is data, in `proofrun_languages::settings`.

mod ci;
mod commands;
mod compare;
mod configs;
mod coverage;
mod folder;
mod formats;
mod layer;
mod patterns;
mod restore;
mod setting;
mod shell;
mod suppressions;
mod task_checks;
mod tasks;

pub(crate) use ci::is_ci_file;
pub use ci::{checks_not_run, invocations};
pub(crate) use configs::option_of;
pub use layer::settings;
pub use restore::{base_checkers, base_settings};
