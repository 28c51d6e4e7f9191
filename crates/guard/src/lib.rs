//! Reads syntax trees to tell whether a change weakens tests or games them. Nothing here runs a command.

mod canary;
mod change;
mod classify;
mod inventory;
mod readers;
mod renames;
mod replay;
mod reported;
mod settings;
mod source;
mod text;
mod unread;

pub use canary::{Canary, Planted, Twin, canary, twins};
pub use change::{Change, Memory, Snapshot};
pub use classify::{Kind, classify};
pub use inventory::{Fate, Inventory, MovedValue, Rewrite, TestRef, ValueChange, find_test, inventory, tests_in};
pub use replay::{Edit, has_same_examples, replay};
pub use settings::{base_checkers, base_settings, checks_not_run, invocations, settings};
pub use source::source;
pub use unread::{Unread, unread, unread_among};
