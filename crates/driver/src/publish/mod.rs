//! Everything that a run has to do with a forge or a tracker.

mod announce;
mod clones;
mod follow_up;
mod forks;
mod history;
mod links;
mod propose;
mod report;
mod revise;
mod survey;
mod ticket;

pub(crate) use announce::announce_stop;
pub use forks::destination;
pub(crate) use links::halting;
pub use survey::Origin;
pub(crate) use survey::Survey;
