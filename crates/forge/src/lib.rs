//! Issue trackers and pull request hosts. This is the only code that holds account tokens.
//!
//! [`Services`] decides which host gets which token, and hands out a [`Tracker`] for a ticket and a [`Forge`] with
//! its git [`Remote`] for a repository. Every write looks first, so that any of them can be repeated after a crash.

mod address;
mod adf;
mod api;
mod body;
mod ci;
mod comments;
mod error;
mod fault;
mod feedback;
mod forge;
mod gitea;
mod github;
mod gitlab;
mod inert;
mod jira;
mod linear;
mod pull;
mod readiness;
mod remote;
mod replies;
mod services;
mod tracker;

pub use address::{Project, TicketId, TicketName};
pub use api::Retries;
pub use body::{Report, Suite};
pub use ci::{ci_summary, failure_text};
pub use comments::{Commented, with_comments, without_comments};
pub use error::ForgeError;
pub use feedback::{Feedback, Thread, answer, check_replying, feedback};
pub use forge::{Check, CheckState, Forge, GATE_STATUS, Proposal, PullRequest, PullState, Remark};
pub use proofrun_secrets::Secrets;
pub use pull::{propose, reopen_unless_decided};
pub use readiness::{DraftReason, Review, draft_reasons};
pub use remote::Remote;
pub use services::Services;
pub use tracker::{Labelled, Notice, Ticket, Tracker, notify, notify_pull};
