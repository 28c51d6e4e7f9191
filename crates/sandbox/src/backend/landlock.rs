//! Landlock: the kernel refuses whatever no rule allows. It needs nothing installed.
//!
//! A right on a folder covers everything below it and cannot be taken back further down. So a folder
//! with something hidden in it gets no rule, and each of its other entries gets one instead.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};

use landlock::{
    ABI, Access as _, AccessFs, AccessNet, BitFlags, CompatLevel, Compatible, NetPort, PathBeneath, Ruleset,
    RulesetAttr, RulesetCreatedAttr, RulesetError, Scope,
};
use proofrun_model::entries;
use rustix::fs::{FileType, Mode, OFlags};
use rustix::thread::{CapabilitySet, CapabilitySets};

use crate::layout::{Access, Layout};
use crate::supervisor::checked;
use crate::{Backend, Enforcement};

/// Before that, a process can empty any file that its user may write.
const OLDEST: u8 = 3;
const PORTS_SINCE: u8 = 4;
const SCOPES_SINCE: u8 = 6;
const SOCKETS_SINCE: u8 = 9;
const UDP_SINCE: u8 = 10;

/// `/dev/shm` holds Python's locks. The other devices, such as disks, stay closed even to root.
const DEVICES: &[&str] = &[
    "/dev/null",
    "/dev/zero",
    "/dev/full",
    "/dev/random",
    "/dev/urandom",
    "/dev/tty",
    "/dev/ptmx",
    "/dev/pts",
    "/dev/shm",
];

/// The kernel's Landlock version.
pub(crate) fn abi() -> Result<u8, String> {
    const ASK_VERSION: libc::c_uint = 1;
    // SAFETY: with this flag the call reads no memory and makes nothing.
    let version = unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0usize, 0usize, ASK_VERSION) };
    match u8::try_from(version) {
        Ok(abi @ OLDEST..) => Ok(abi),
        Ok(abi) => Err(format!("this kernel has version {abi} of it, and {OLDEST} came with Linux 6.2")),
        Err(_) => Err(format!("this kernel does not offer it: {}", io::Error::last_os_error())),
    }
}

pub(crate) fn enforcement(abi: u8, own_network: bool) -> Enforcement {
    Enforcement {
        landlock_abi: Some(abi),
        confined_writes: true,
        hidden_files: true,
        private_network: own_network,
        listed_hosts: own_network,
        listed_ports: own_network || abi >= PORTS_SINCE,
        hidden_sockets: abi >= SOCKETS_SINCE,
        isolated_processes: abi >= SCOPES_SINCE,
        // Before that, a command can kill its supervisor.
        ended_processes: abi >= SCOPES_SINCE,
        ..Enforcement::all(Backend::Landlock, false)
    }
}

/// A ruleset that is built before the fork, so that entering it takes only system calls.
pub(crate) struct Restriction {
    ruleset: OwnedFd,
}

impl Restriction {
    /// With `ports`, connections can be made to those alone. Landlock does not see addresses.
    pub(crate) fn new(abi: u8, layout: &Layout, ports: Option<&[u16]>) -> Result<Self, String> {
        let mut layout = layout.clone();
        let devices = DEVICES.iter().map(|device| (*device, Access::Write));
        for (path, access) in devices.chain([("/dev", Access::Hidden)]) {
            layout.rules.entry(path.into()).or_insert(crate::layout::Rule { access, folder: true });
        }
        let ruleset = ruleset(abi, &grants(&layout, &|folder| entries(folder).collect()), ports)
            .map_err(|error| error.to_string())?;
        Ok(Self { ruleset: ruleset.ok_or("this kernel does not offer Landlock")? })
    }

    /// Confines the calling process for good. It is called between `fork` and `exec`.
    pub(crate) fn enter(&self) -> io::Result<()> {
        rustix::thread::set_no_new_privs(true)?;
        // With no new privileges, root does not get these back on `exec`.
        let none = CapabilitySet::empty();
        rustix::thread::set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?;
        // SAFETY: the descriptor is an open ruleset, and the call reads no memory.
        checked(unsafe { libc::syscall(libc::SYS_landlock_restrict_self, self.ruleset.as_raw_fd(), 0) } as i32)?;
        Ok(())
    }
}

fn ruleset(version: u8, grants: &[(PathBuf, Access)], ports: Option<&[u16]>) -> Result<Option<OwnedFd>, RulesetError> {
    let abi = ABI::from(i32::from(version.min(SOCKETS_SINCE)));
    let all = AccessFs::from_all(abi);
    // Listing stays open everywhere: many tools list the folders above the one they work in.
    let handled = all & !AccessFs::ReadDir;
    let mut ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement).handle_access(handled)?;
    if version >= SCOPES_SINCE {
        ruleset = ruleset.scope(Scope::Signal | Scope::AbstractUnixSocket)?;
    }
    let ports = ports.filter(|_| version >= PORTS_SINCE);
    if ports.is_some() {
        ruleset = ruleset.handle_access(AccessNet::ConnectTcp)?;
    }
    if ports.is_some() && version >= UDP_SINCE {
        ruleset = ruleset.handle_access(AccessNet::ConnectSendUdp)?;
    }
    let mut ruleset = ruleset.create()?;
    for port in ports.unwrap_or_default() {
        ruleset = ruleset.add_rule(NetPort::new(*port, AccessNet::ConnectTcp))?;
    }
    for (path, access) in grants {
        // A link needs no rule, and following one could allow what it points to.
        let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let Ok(file) = rustix::fs::open(path, flags, Mode::empty()) else { continue };
        let rights: BitFlags<AccessFs> = if *access == Access::Write { all } else { AccessFs::from_read(abi) };
        let rights = match rustix::fs::fstat(&file).map(|found| FileType::from_raw_mode(found.st_mode)) {
            Ok(FileType::Directory) => rights,
            Ok(FileType::Symlink) | Err(_) => continue,
            Ok(_) => rights & AccessFs::from_file(abi),
        };
        ruleset = ruleset.add_rule(PathBeneath::new(file, rights & handled))?;
    }
    Ok(ruleset.into())
}

/// The paths to allow, given a way to list a folder.
fn grants(layout: &Layout, list: &dyn Fn(&Path) -> Vec<PathBuf>) -> Vec<(PathBuf, Access)> {
    let hidden: Vec<_> = layout.changes().filter(|(_, rule)| !rule.access.visible()).map(|(path, _)| path).collect();
    let root = Path::new("/");
    let mut waiting: Vec<_> = layout.changes().map(|(path, rule)| (path.to_path_buf(), rule.access)).collect();
    waiting.push((root.into(), layout.access(root)));
    let mut grants = Vec::new();
    while let Some((path, access)) = waiting.pop() {
        if !access.visible() {
            continue;
        }
        if hidden.iter().any(|secret| secret.starts_with(&path)) {
            let alike = list(&path).into_iter().filter(|entry| layout.access(entry) == access);
            waiting.extend(alike.map(|entry| (entry, access)));
        } else {
            grants.push((path, access));
        }
    }
    grants
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_that_holds_a_secret_is_allowed_entry_by_entry() {
        let disk = ["/usr", "/home", "/home/code", "/home/.ssh", "/home/state", "/home/state/key", "/home/state/work"];
        let list = |folder: &Path| disk.iter().map(PathBuf::from).filter(|it| it.parent() == Some(folder)).collect();
        let layout = Layout::example(&[
            ("/home/.ssh", Access::Hidden),
            ("/home/state", Access::Hidden),
            ("/home/state/work", Access::Write),
        ]);
        let mut found = grants(&layout, &list);
        found.sort_by(|one, other| one.0.cmp(&other.0));
        let expected = [("/home/code", Access::Read), ("/home/state/work", Access::Write), ("/usr", Access::Read)];
        assert_eq!(found, expected.map(|(path, access)| (PathBuf::from(path), access)));
    }
}
