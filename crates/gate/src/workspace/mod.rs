//! The gate's own checkout, which is put back to the prepared base before each change.

mod checkout;
mod commands;
pub(crate) mod files;
pub(crate) mod install;
pub(crate) mod lfs;
mod open;
mod prepared;
mod reads;
mod slot;
pub(crate) mod standard_library;
mod warm;
mod watch;

pub(crate) use checkout::Workspace;
pub(crate) use commands::TestOptions;
pub(crate) use prepared::Prepared;
pub(crate) use slot::Lane;
pub(crate) use watch::Written;
