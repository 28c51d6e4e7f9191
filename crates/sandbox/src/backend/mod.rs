//! Each back end's translation of a layout.

pub(crate) mod bubblewrap;
#[cfg_attr(not(target_os = "linux"), path = "no_landlock.rs")]
pub(crate) mod landlock;
pub(crate) mod seatbelt;
