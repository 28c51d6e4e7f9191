//! The allow list for the network. A proxy in proofrun's own process keeps it, and each back end does what it can to
//! leave a command no other way out.

mod hosts;
#[cfg(target_os = "linux")]
mod namespace;
mod proxy;
mod registries;
mod request;
mod server;
mod upstream;

pub use hosts::{explain_refusal, host_of};
#[cfg(target_os = "linux")]
pub(crate) use namespace::listen_inside;
pub(crate) use proxy::Proxy;
pub use registries::Registries;
pub use request::Request;
pub use server::{Server, Sockets};

#[cfg(not(target_os = "linux"))]
pub(crate) fn listen_inside(_: u64, _: &[std::net::SocketAddr]) -> std::io::Result<Vec<std::net::TcpListener>> {
    Err(std::io::ErrorKind::Unsupported.into())
}
