//! Network namespaces on systems other than Linux, which have none.

use std::io;
use std::net::{SocketAddr, TcpListener};

pub(crate) enum OwnNetwork {}

impl OwnNetwork {
    pub(crate) fn new(_addresses: Vec<SocketAddr>) -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub(crate) fn enter(&self) -> io::Result<()> {
        match *self {}
    }

    pub(crate) fn listeners(&self) -> io::Result<Vec<TcpListener>> {
        match *self {}
    }
}

pub(crate) fn listen_inside(_process: u64, _addresses: &[SocketAddr]) -> io::Result<Vec<TcpListener>> {
    Err(io::ErrorKind::Unsupported.into())
}
