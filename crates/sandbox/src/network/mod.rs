//! The allow list for the network. A proxy in proofrun's own process keeps it, and each back end does what it can to
//! leave a command no other way out.

mod hosts;
#[cfg_attr(not(target_os = "linux"), path = "no_namespace.rs")]
mod namespace;
mod proxy;
mod registries;
mod request;
mod server;
mod upstream;

pub use hosts::{explain_refusal, host_of};
pub(crate) use namespace::{OwnNetwork, listen_inside};
pub(crate) use proxy::Proxy;
pub use registries::{Registries, is_archive};
pub use request::Request;
pub use server::{Server, Sockets};
