//! Carries out the steps that the engine picks.
//!
//! The driver is where the journal, the agents, the gate and git meet. It decides nothing about routes or
//! bounds, and it prints nothing: an [`Observer`] hears of each event.

mod bare;
mod branches;
mod clean;
mod crash;
mod desk;
mod error;
mod feedback;
mod folder;
mod handover;
mod held_out;
mod host;
mod layers;
mod logbook;
mod moves;
mod notify;
mod outage;
mod pace;
mod prompts;
mod publish;
mod reconcile;
mod redact;
mod resume;
mod run;
mod secrets;
mod start;
mod steps;
mod summary;
mod transcript;
mod travel;
mod turnstile;

pub use bare::{Bare, BareEnd};
pub use clean::{Cleaned, describe_cache};
pub use error::DriveError;
pub use feedback::{describe_objection, describe_setback};
pub use host::{Host, Message};
pub use logbook::Observer;
pub use pace::Pace;
pub use publish::{Origin, home};
pub use resume::Resumption;
pub use run::{Ended, Session};
pub use start::{Request, new_id};
pub use summary::{Standing, Summary};
pub use travel::{Packer, Parcel};

type Result<T> = std::result::Result<T, DriveError>;
