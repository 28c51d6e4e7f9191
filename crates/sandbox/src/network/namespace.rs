//! Listens inside a command's own network from outside it. A socket stays in the namespace where it was made, so a
//! short-lived child enters that namespace, makes the sockets and hands them back. Nothing has to run in the sandbox.

use std::fs::File;
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::net::{SocketAddr, TcpListener};
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::net::UnixStream;

use rustix::io::Errno;
use rustix::net::{
    self, AddressFamily, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, SocketType,
};
use rustix::process::{Pid, WaitOptions, waitpid};
use rustix::thread::{LinkNameSpaceType, move_into_link_name_space};

use crate::supervisor::checked;

/// A listener for each address, in the network of `process`.
pub(crate) fn listen_inside(process: u64, addresses: &[SocketAddr]) -> io::Result<Vec<TcpListener>> {
    let network = File::open(format!("/proc/{process}/ns/net"))?;
    // SAFETY: the request reads no memory, and returns a new descriptor.
    let owner = unsafe { OwnedFd::from_raw_fd(checked(libc::ioctl(network.as_raw_fd(), libc::NS_GET_USERNS))?) };
    let (ours, theirs) = UnixStream::pair()?;
    // SAFETY: the child makes only system calls, and leaves by `_exit`.
    let Some(child) = Pid::from_raw(checked(unsafe { libc::fork() })?) else {
        let error = listen_and_send(&owner, &network, addresses, &theirs).err();
        // SAFETY: as above.
        unsafe { libc::_exit(error.map_or(0, Errno::raw_os_error)) }
    };
    let status = rustix::io::retry_on_intr(|| waitpid(Some(child), WaitOptions::empty()))?;
    match status.and_then(|(_, status)| status.exit_status()) {
        Some(0) => addresses.iter().map(|_| receive(&ours)).collect(),
        error => Err(io::Error::from_raw_os_error(error.unwrap_or(libc::EINTR))),
    }
}

fn listen_and_send(
    owner: &OwnedFd,
    network: &File,
    addresses: &[SocketAddr],
    parent: &UnixStream,
) -> Result<(), Errno> {
    // This fails where bubblewrap needed no user namespace, and the next step then needs none either.
    let _ = move_into_link_name_space(owner.as_fd(), Some(LinkNameSpaceType::User));
    move_into_link_name_space(network.as_fd(), Some(LinkNameSpaceType::Network))?;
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
    net::recvmsg(child, &mut [IoSliceMut::new(&mut [0])], &mut control, RecvFlags::CMSG_CLOEXEC)?;
    let socket = control.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut sockets) => sockets.next(),
        _ => None,
    });
    socket.map(Into::into).ok_or_else(|| io::ErrorKind::UnexpectedEof.into())
}
