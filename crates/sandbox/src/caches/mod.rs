//! Package caches of the sandbox's own, filled from the user's without ever writing those.

mod cargo;
mod folder;
mod go;
mod home;
mod npm;

pub use folder::Caches;
pub(crate) use folder::users_own;
pub(crate) use home::without_git_settings;
