//! Sockets of the fence's network, for Marina to use. A socket stays in the network where it was made, so the
//! keeper makes each one and passes it out.

use std::io::{self, IoSlice, IoSliceMut, Write};
use std::mem::MaybeUninit;
use std::net::{Ipv4Addr, Shutdown};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;

use rustix::net::{
    AddressFamily, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, SocketFlags, SocketType, netlink, recvmsg, sendmsg, socket_with,
};

use super::checked;

/// Asks for no socket, and lets the command start.
const START: u8 = u8::MAX;

#[derive(Clone, Copy)]
pub(super) enum Kind {
    Tcp4,
    Tcp6,
    Udp4,
    /// For asking the kernel which ports are listened on.
    Diagnostics,
}

impl Kind {
    const ALL: [Self; 4] = [Self::Tcp4, Self::Tcp6, Self::Udp4, Self::Diagnostics];

    /// A socket of the network that the calling process is in.
    pub(super) fn open(self) -> io::Result<OwnedFd> {
        let (family, kind, protocol) = match self {
            Self::Tcp4 => (AddressFamily::INET, SocketType::STREAM, None),
            Self::Tcp6 => (AddressFamily::INET6, SocketType::STREAM, None),
            Self::Udp4 => (AddressFamily::INET, SocketType::DGRAM, None),
            Self::Diagnostics => (AddressFamily::NETLINK, SocketType::DGRAM, Some(netlink::SOCK_DIAG)),
        };
        Ok(socket_with(family, kind, SocketFlags::CLOEXEC, protocol)?)
    }
}

/// Marina's end of the channel to the keeper.
pub(super) struct Inside(UnixStream);

impl Inside {
    pub(super) fn new(channel: UnixStream) -> Self {
        Self(channel)
    }

    /// One thread at a time may ask.
    pub(super) fn open(&self, kind: Kind) -> io::Result<OwnedFd> {
        (&self.0).write_all(&[kind as u8])?;
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut passed = RecvAncillaryBuffer::new(&mut space);
        rustix::io::retry_on_intr(|| {
            recvmsg(&self.0, &mut [IoSliceMut::new(&mut [0])], &mut passed, RecvFlags::CMSG_CLOEXEC)
        })?;
        let socket = passed.drain().find_map(|message| match message {
            RecvAncillaryMessage::ScmRights(mut sockets) => sockets.next(),
            _ => None,
        });
        socket.ok_or_else(|| io::Error::other("no socket could be made in the fence"))
    }

    pub(super) fn start_command(&self) -> io::Result<()> {
        (&self.0).write_all(&[START])
    }

    /// The keeper then ends the command, if that is still running. The channel also becomes readable.
    pub(super) fn hang_up(&self) {
        drop(self.0.shutdown(Shutdown::Both));
    }
}

impl AsFd for Inside {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// In the keeper: answers one request. False means that the command may start.
pub(super) fn serve(channel: BorrowedFd<'_>) -> io::Result<bool> {
    let mut request = [0];
    if rustix::io::read(channel, &mut request)? == 0 {
        return Err(rustix::io::Errno::PIPE.into());
    }
    let Some(kind) = Kind::ALL.get(usize::from(request[0])) else { return Ok(false) };
    let socket = kind.open().ok();
    let sockets = socket.as_ref().map(AsFd::as_fd);
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut passed = SendAncillaryBuffer::new(&mut space);
    passed.push(SendAncillaryMessage::ScmRights(sockets.as_slice()));
    sendmsg(channel, &[IoSlice::new(&request)], &mut passed, SendFlags::NOSIGNAL)?;
    Ok(true)
}

/// In the keeper: switches the new network's loopback on, and gives it these addresses too.
pub(super) fn raise_loopback(addresses: &[Ipv4Addr]) -> io::Result<()> {
    let socket = Kind::Udp4.open()?;
    let order = |alias: Option<u8>, code, fill: &dyn Fn(&mut libc::ifreq)| {
        // SAFETY: zero bytes are a valid request, and the call reads no more than one.
        unsafe {
            let mut request: libc::ifreq = std::mem::zeroed();
            let name = alias.map_or([b'l', b'o', 0, 0], |letter| [b'l', b'o', b':', letter]);
            request.ifr_name[..name.len()].copy_from_slice(&name.map(|byte| byte as libc::c_char));
            fill(&mut request);
            checked(libc::ioctl(socket.as_raw_fd(), code as libc::Ioctl, &request).into()).map(drop)
        }
    };
    order(None, libc::SIOCSIFFLAGS, &|request| request.ifr_ifru.ifru_flags = libc::IFF_UP as libc::c_short)?;
    addresses.iter().zip(b'a'..=b'z').try_for_each(|(address, letter)| {
        // As in a `sockaddr_in`: two bytes of port, and then the address.
        let mut sa_data = [0; 14];
        sa_data[2..6].copy_from_slice(&address.octets().map(|byte| byte as libc::c_char));
        let address = libc::sockaddr { sa_family: libc::AF_INET as libc::sa_family_t, sa_data };
        order(Some(letter), libc::SIOCSIFADDR, &|request| request.ifr_ifru.ifru_addr = address)
    })
}
