//! Reads syntax trees to tell whether a change weakens tests or games them. Nothing here runs a command.

mod canary;
mod change;
mod classify;
mod inventory;
mod issue;
mod readers;
mod replay;
mod settings;
mod source;
pub mod syntax;

pub use canary::{Canary, Passed, Planted, canary};
pub use change::{Change, Memory, Snapshot};
pub use classify::{Kind, classify};
pub use inventory::{Fate, Inventory, TestRef, find_test, inventory, tests_in};
pub use issue::Issue;
pub use replay::{Edit, replay};
pub use settings::{LINE_SUPPRESSED, base_settings, settings};
pub use source::source;
