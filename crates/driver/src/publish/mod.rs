//! Everything that a run has to do with a forge or a tracker.

mod announce;
mod clones;
mod follow_up;
mod forks;
mod history;
mod links;
mod preflight;
mod propose;
mod report;
mod revise;
mod ticket;

pub(crate) use announce::announce_stop;
pub use forks::destination;
pub(crate) use links::halt_on_forge_error;
pub use preflight::Origin;
pub(crate) use preflight::Preflight;
