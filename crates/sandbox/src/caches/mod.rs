//! Package caches of the sandbox's own, filled from the user's without ever writing those.

mod cargo;
mod folder;
mod go;
mod reusable;

pub use folder::Caches;
pub(crate) use folder::users_own;
