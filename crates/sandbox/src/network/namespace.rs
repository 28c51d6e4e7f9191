//! A command's own network. A socket stays in the namespace where it was made, so the proxy's are made in there and
//! handed back, and nothing of proofrun's has to run in the sandbox.

use std::ffi::CStr;
use std::fs::File;
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::net::{SocketAddr, TcpListener};
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::net::UnixStream;

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use rustix::net::{
    self, AddressFamily, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, SocketType,
};
use rustix::process::{Pid, WaitOptions, waitpid};
use rustix::thread::{LinkNameSpaceType, move_into_link_name_space};

use crate::supervisor::checked;

/// A network that a command makes for itself just before it starts, for Landlock.
pub(crate) struct OwnNetwork {
    addresses: Vec<SocketAddr>,
    /// The files that keep the user's ids in a user namespace, and their text.
    maps: [(&'static CStr, String); 3],
    ours: UnixStream,
    theirs: UnixStream,
}

impl OwnNetwork {
    pub(crate) fn new(addresses: Vec<SocketAddr>) -> io::Result<Self> {
        let (user, group) = (rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw());
        let maps = [
            (c"/proc/self/setgroups", "deny".into()),
            (c"/proc/self/uid_map", format!("{user} {user} 1")),
            (c"/proc/self/gid_map", format!("{group} {group} 1")),
        ];
        let (ours, theirs) = UnixStream::pair()?;
        Ok(Self { addresses, maps, ours, theirs })
    }

    /// Called between `fork` and `exec`.
    pub(crate) fn enter(&self) -> io::Result<()> {
        // SAFETY: neither call reads memory, nor unshares the table of descriptors.
        if unsafe { libc::unshare(libc::CLONE_NEWNET) } != 0 {
            // SAFETY: as above.
            checked(unsafe { libc::unshare(libc::CLONE_NEWUSER | libc::CLONE_NEWNET) })?;
            for (file, text) in &self.maps {
                rustix::io::write(rustix::fs::open(*file, OFlags::WRONLY, Mode::empty())?, text.as_bytes())?;
            }
        }
        let socket = net::socket(AddressFamily::INET, SocketType::DGRAM, None)?;
        // SAFETY: all zeros is a valid `ifreq`, which outlives the call.
        unsafe {
            let mut loopback: libc::ifreq = std::mem::zeroed();
            (loopback.ifr_name[0], loopback.ifr_name[1]) = (b'l' as _, b'o' as _);
            loopback.ifr_ifru.ifru_flags = libc::IFF_UP as _;
            checked(libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &raw const loopback))?;
        }
        Ok(listen_and_send(&self.addresses, &self.theirs)?)
    }

    /// A listener for each address, once the command has started.
    pub(crate) fn listeners(&self) -> io::Result<Vec<TcpListener>> {
        self.addresses.iter().map(|_| receive(&self.ours)).collect()
    }
}

/// A listener for each address, in the network that bubblewrap has made for `process`. A short-lived child enters it.
pub(crate) fn listen_inside(process: u64, addresses: &[SocketAddr]) -> io::Result<Vec<TcpListener>> {
    let network = File::open(format!("/proc/{process}/ns/net"))?;
    // SAFETY: the request reads no memory, and returns a new descriptor.
    let owner = unsafe { OwnedFd::from_raw_fd(checked(libc::ioctl(network.as_raw_fd(), libc::NS_GET_USERNS))?) };
    let (ours, theirs) = UnixStream::pair()?;
    // SAFETY: the child makes only system calls, and leaves by `_exit`.
    let Some(child) = Pid::from_raw(checked(unsafe { libc::fork() })?) else {
        let error = join(&owner, &network).and_then(|()| listen_and_send(addresses, &theirs)).err();
        // SAFETY: as above.
        unsafe { libc::_exit(error.map_or(0, Errno::raw_os_error)) }
    };
    let status = rustix::io::retry_on_intr(|| waitpid(Some(child), WaitOptions::empty()))?;
    match status.and_then(|(_, status)| status.exit_status()) {
        Some(0) => addresses.iter().map(|_| receive(&ours)).collect(),
        error => Err(io::Error::from_raw_os_error(error.unwrap_or(libc::EINTR))),
    }
}

fn join(owner: &OwnedFd, network: &File) -> Result<(), Errno> {
    // This fails where bubblewrap needed no user namespace, and the next step then needs none either.
    let _ = move_into_link_name_space(owner.as_fd(), Some(LinkNameSpaceType::User));
    move_into_link_name_space(network.as_fd(), Some(LinkNameSpaceType::Network))
}

fn listen_and_send(addresses: &[SocketAddr], parent: &UnixStream) -> Result<(), Errno> {
    for address in addresses {
        let family = if address.is_ipv4() { AddressFamily::INET } else { AddressFamily::INET6 };
        let socket = net::socket(family, SocketType::STREAM, None)?;
        net::bind(&socket, address)?;
        net::listen(&socket, 1024)?;
        let (sockets, mut space) = ([socket.as_fd()], [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))]);
        let mut control = SendAncillaryBuffer::new(&mut space);
        control.push(SendAncillaryMessage::ScmRights(&sockets));
        net::sendmsg(parent, &[IoSlice::new(&[0])], &mut control, SendFlags::DONTWAIT)?;
    }
    Ok(())
}

fn receive(child: &UnixStream) -> io::Result<TcpListener> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    net::recvmsg(child, &mut [IoSliceMut::new(&mut [0])], &mut control, RecvFlags::CMSG_CLOEXEC | RecvFlags::DONTWAIT)?;
    let socket = control.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut sockets) => sockets.next(),
        _ => None,
    });
    socket.map(Into::into).ok_or_else(|| io::ErrorKind::UnexpectedEof.into())
}
