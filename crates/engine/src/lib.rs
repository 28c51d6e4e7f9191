//! Folds a run's history into a state and picks the next step, without I/O.
//!
//! A run is a list of [`Event`]s. [`State::apply`] folds them into a state, and [`decide`] reads it to say what
//! happens next. Its decisions are events too, so a later version never reinterprets an old run.

mod attempts;
mod criteria;
mod decide;
mod escapes;
mod event;
mod fold;
mod follow_up;
mod hollow;
mod outcomes;
mod plan;
mod results;
mod spec;
mod state;
mod step;
mod ticket;

pub use attempts::{Attempts, Setback};
pub use criteria::Criterion;
pub use decide::{Decision, decide};
pub use escapes::without_escapes;
pub use event::{Event, FORMAT_NOTE, Grant, Halt, Reason, Spent, Who};
pub use follow_up::{Answer, Earlier, FollowUp};
pub use plan::{Plan, Proof, ProofKind, Unit, UnitKind};
pub use results::{Claim, Dispute, Implemented, Objection, Review, Written, blocked, is_declared, schema};
pub use spec::{Options, Route, RunSpec};
pub use state::{Building, Delivery, Open, Planning, Rest, Reviewing, State, Testing};
pub use step::{
    Call, Conversation, Failure, HeldOut, Job, Occasion, Outcome, Pass, Proved, Publication, Question, Step, Suite,
    Task, Verify,
};
pub use ticket::{MAX_TICKET_BYTES, Ticket, TicketError, unticked};
