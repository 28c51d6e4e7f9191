//! Everything that is shown to a person. Results go to stdout, and progress and errors to stderr.

mod board;
mod closing;
pub(crate) mod finding;
mod progress;
pub(crate) mod proof;
mod streams;
#[cfg(feature = "temporal")]
pub(crate) mod submitted;
mod trail;

pub(crate) use board::{Board, board};
pub(crate) use closing::closing;
pub(crate) use progress::Progress;
pub(crate) use proofrun_display as display;
pub(crate) use streams::{color, inert, report, say, show, show_json, status, tell, under_actions, warn};
pub(crate) use trail::trail_entry;
