//! Confines commands, bounds their time and output, and ends their process trees.
//!
//! A [`Policy`] says what a [`Command`] may touch, and a [`Sandbox`] enforces it: [`Sandbox::run`] for
//! a command whose output goes to a log, [`Sandbox::spawn`] for a program to talk to. A program that
//! holds much memory calls [`supervise_if_asked`] first.

mod backend;
mod caches;
mod cancel;
mod capture;
mod child;
mod command;
mod credentials;
mod denial;
mod enforcement;
mod environment;
mod error;
mod folder;
mod home;
mod launch;
mod layout;
mod lines;
mod logins;
mod network;
mod policy;
mod programs;
mod restorable;
mod sandbox;
mod settings;
mod supervisor;
mod temp;
mod trees;
mod trial;

pub use caches::Caches;
pub use cancel::{Cancel, Deadline};
pub use capture::{Finished, LOG_LIMIT};
pub use child::{Child, Ending};
pub use command::Command;
pub use denial::explain_denial;
pub use enforcement::{Backend, Enforcement};
pub use error::SandboxError;
pub use folder::Folder;
pub use network::{Registries, Request, Server, Sockets, explain_refusal, host_of, is_archive};
pub use policy::{Network, Policy};
pub use restorable::Restorable;
pub use sandbox::Sandbox;
pub use settings::{login_variables, mirror_logins};
pub use supervisor::supervise_if_asked;
pub use trees::remove_tree;
