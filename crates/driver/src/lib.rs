//! Carries out the steps that the engine picks.
//!
//! The driver is where the journal, the agents, the gate and git meet. It decides nothing about routes or
//! bounds, and it prints nothing: an [`Observer`] hears of each event.

mod agent_workspace;
mod bare;
mod branches;
mod clean;
mod commit_message;
mod crash;
mod error;
mod feedback;
mod folder;
mod handover;
mod held_out;
mod host;
mod logbook;
mod moves;
mod notify;
mod overlay;
mod prompts;
mod publish;
mod reconcile;
mod redact;
mod resume;
mod run;
mod secrets;
mod semaphore;
mod setup;
mod shared_limits;
mod standalone;
mod start;
mod steps;
mod summary;
mod transcript;
mod travel;
mod waiting;

pub use bare::Bare;
pub use clean::{Cleaned, describe_cache};
pub use error::DriveError;
pub use feedback::{describe_objection, describe_setback, details};
pub use host::{Host, Message};
pub use logbook::Observer;
pub use publish::{Origin, destination};
pub use resume::Resumption;
pub use run::{Ended, Session};
pub use setup::Drafted;
pub use shared_limits::SharedLimits;
pub use standalone::BareEnd;
pub use start::{Request, new_id};
pub use summary::{Standing, Summary};
pub use travel::{Packer, Parcel};

type Result<T> = std::result::Result<T, DriveError>;
