//! Everything that a run has to do with a forge or a tracker.

mod announce;
mod clones;
mod follow_up;
mod history;
mod links;
mod propose;
mod report;
mod survey;

pub(crate) use announce::announce_stop;
pub(crate) use links::halting;
pub use links::home;
pub use survey::Origin;
pub(crate) use survey::Survey;
