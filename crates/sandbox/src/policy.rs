//! What a command may touch.

use std::path::PathBuf;

use crate::{Caches, Registries};

/// Whatever is not named here is read-only, except that the user's home, proofrun's own folders and
/// the machine's temporary and runtime folders are always hidden.
///
/// Paths are absolute, may name files or folders, and are ignored if they do not exist. They nest to any
/// depth, and the most specific one wins. For one path, `protected` beats `writable`, which beats
/// `readable`, which beats `hidden`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Policy {
    pub writable: Vec<PathBuf>,
    /// Visible even inside something hidden. Inside something writable, it stays writable.
    pub readable: Vec<PathBuf>,
    pub hidden: Vec<PathBuf>,
    /// Read-only even inside something writable, where [`Enforcement::protected_files`](crate::Enforcement) holds.
    pub protected: Vec<PathBuf>,
    pub network: Network,
    /// What [`Network::Listed`] allows besides `registries`: `example.com`, `example.com:8443` or `*.example.com`.
    pub hosts: Vec<String>,
    pub registries: Registries,
    /// A writable folder, made on demand. The sandbox uses the names `tmp`, `home` and `cache` in it.
    pub scratch: PathBuf,
    /// Whether the user's settings for package mirrors keep the passwords that the base of `registries` can need.
    pub mirror_logins: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Network {
    /// A loopback of the command's own, and nothing else.
    #[default]
    Private,
    /// As `Private`, with a proxy that leads to the policy's hosts and registries.
    Listed,
    /// As `Host`, with a proxy that adds each host that it leads to to the policy's registries.
    Observed,
    Host,
}

impl Network {
    /// Whether the command has the machine's own network.
    pub(crate) fn is_open(self) -> bool {
        matches!(self, Self::Observed | Self::Host)
    }
}

impl Policy {
    /// A policy with a private network, under which only `scratch` is writable.
    pub fn new(scratch: impl Into<PathBuf>) -> Self {
        Self { scratch: scratch.into(), ..Self::default() }
    }

    #[must_use]
    pub fn write(mut self, path: impl Into<PathBuf>) -> Self {
        self.writable.push(path.into());
        self
    }

    #[must_use]
    pub fn read(mut self, path: impl Into<PathBuf>) -> Self {
        self.readable.push(path.into());
        self
    }

    #[must_use]
    pub fn hide(mut self, path: impl Into<PathBuf>) -> Self {
        self.hidden.push(path.into());
        self
    }

    #[must_use]
    pub fn protect(mut self, path: impl Into<PathBuf>) -> Self {
        self.protected.push(path.into());
        self
    }

    #[must_use]
    pub fn network(mut self, network: Network) -> Self {
        self.network = network;
        self
    }

    pub(crate) fn keeps_login_in(&self, variable: &str) -> bool {
        self.mirror_logins && self.registries.installers.reads(variable)
    }

    /// The package caches that commands under this policy use.
    pub fn caches(&self) -> Caches {
        Caches::of(&self.scratch)
    }
}
