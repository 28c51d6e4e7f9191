//! What `cargo test` and nextest share: the `cargo` shim, test binaries, compile errors and the layout of modules.

mod binary;
mod compile;
mod modules;
mod shim;

pub(super) use binary::{Binary, libtest_text};
pub(super) use modules::Modules;
pub(super) use shim::{Invocation, arm};
