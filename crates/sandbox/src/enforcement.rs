//! Which promises a back end keeps, as a receipt records them.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Backend {
    Bubblewrap,
    Landlock,
    Seatbelt,
    None,
}

impl fmt::Display for Backend {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(out)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Enforcement {
    pub backend: Backend,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub landlock_abi: Option<u8>,
    /// Files are made, changed and removed only where the policy allows.
    pub confined_writes: bool,
    /// Nor can modes and times be changed elsewhere.
    pub confined_metadata: bool,
    /// Hidden files cannot be read.
    pub hidden_files: bool,
    /// Nor can hidden folders be listed.
    pub hidden_names: bool,
    /// A protected file inside a writable folder stays as it is.
    pub protected_files: bool,
    /// `/tmp` and `/dev/shm` are the command's own.
    pub private_tmp: bool,
    /// A private network reaches neither other machines nor servers on this one.
    pub private_network: bool,
    /// Behind the allow list, even a program that ignores the proxy reaches no other host.
    #[serde(default)]
    pub listed_hosts: bool,
    /// Nor can it connect to any TCP port but the proxy's, and those of listed servers on this machine.
    #[serde(default)]
    pub listed_ports: bool,
    /// Other programs' Unix sockets on disk cannot be reached.
    pub hidden_sockets: bool,
    /// Other processes cannot be signalled, nor their environment read.
    pub isolated_processes: bool,
    /// No process outlives its command, even one that tries to.
    pub ended_processes: bool,
}

impl Enforcement {
    pub(crate) fn all(backend: Backend, kept: bool) -> Self {
        Self {
            backend,
            landlock_abi: None,
            confined_writes: kept,
            confined_metadata: kept,
            hidden_files: kept,
            hidden_names: kept,
            protected_files: kept,
            private_tmp: kept,
            private_network: kept,
            listed_hosts: kept,
            listed_ports: kept,
            hidden_sockets: kept,
            isolated_processes: kept,
            ended_processes: kept,
        }
    }

    /// What is not enforced, in words that follow "commands can".
    pub fn gaps(&self) -> Vec<&'static str> {
        [
            (self.confined_writes, "write anywhere that you can"),
            (self.confined_metadata, "change the modes and times of your files"),
            (self.hidden_files, "read your home folder and proofrun's state"),
            (self.hidden_names, "list the names in hidden folders"),
            (self.protected_files, "change protected files inside the worktree"),
            (self.private_tmp, "share temporary space with other programs"),
            (self.private_network, "reach servers outside the sandbox"),
            (self.listed_hosts, "get around the allow list if they set out to"),
            (self.hidden_sockets, "connect to other programs' Unix sockets"),
            (self.isolated_processes, "signal or inspect your other processes"),
            (self.ended_processes, "leave a process behind if they set out to"),
        ]
        .into_iter()
        .filter_map(|(kept, gap)| (!kept).then_some(gap))
        .collect()
    }
}
