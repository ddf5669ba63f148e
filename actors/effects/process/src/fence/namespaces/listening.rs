//! The loopback addresses at which something listens for TCP. The kernel's socket diagnostics list just those, where
//! `/proc/net/tcp` takes milliseconds to go through every connection.

use std::collections::BTreeSet;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::fd::OwnedFd;

use rustix::net::{RecvFlags, SendFlags, recv, send};

const SOCK_DIAG_BY_FAMILY: u16 = 20;
const TCP_LISTEN: u32 = 10;
/// The sizes of a `nlmsghdr`, and of that with an `inet_diag_req_v2`.
const HEADER_BYTES: usize = 16;
const REQUEST_BYTES: usize = 72;

/// In the network of the `diagnostics` socket. A server at every address counts as one at `localhost`.
pub(super) fn on_loopback(diagnostics: &OwnedFd) -> io::Result<BTreeSet<SocketAddr>> {
    let mut found = BTreeSet::new();
    // A kernel may be built without IPv6.
    let of_ipv6 = listeners(diagnostics, libc::AF_INET6).unwrap_or_default();
    for listener in listeners(diagnostics, libc::AF_INET)?.into_iter().chain(of_ipv6) {
        let (four, six) = (IpAddr::V4(Ipv4Addr::LOCALHOST), IpAddr::V6(Ipv6Addr::LOCALHOST));
        let addresses = match listener.ip().to_canonical() {
            IpAddr::V4(Ipv4Addr::UNSPECIFIED) => vec![four],
            IpAddr::V6(Ipv6Addr::UNSPECIFIED) => vec![four, six],
            own => Vec::from_iter(own.is_loopback().then_some(own)),
        };
        found.extend(addresses.into_iter().map(|address| SocketAddr::new(address, listener.port())));
    }
    Ok(found)
}

fn listeners(diagnostics: &OwnedFd, family: i32) -> io::Result<Vec<SocketAddr>> {
    let mut request = [0; REQUEST_BYTES];
    request[..4].copy_from_slice(&(REQUEST_BYTES as u32).to_ne_bytes());
    request[4..6].copy_from_slice(&SOCK_DIAG_BY_FAMILY.to_ne_bytes());
    request[6..8].copy_from_slice(&((libc::NLM_F_REQUEST | libc::NLM_F_DUMP) as u16).to_ne_bytes());
    request[16..18].copy_from_slice(&[family as u8, libc::IPPROTO_TCP as u8]);
    request[20..24].copy_from_slice(&(1u32 << TCP_LISTEN).to_ne_bytes());
    send(diagnostics, &request, SendFlags::empty())?;
    let (mut found, mut buffer) = (Vec::new(), vec![0; 32 << 10]);
    loop {
        let (count, _) = recv(diagnostics, &mut buffer, RecvFlags::empty())?;
        let mut rest = &buffer[..count];
        while let Some(([a, b, c, d, e, f, ..], body)) = rest.split_first_chunk::<HEADER_BYTES>() {
            match i32::from(u16::from_ne_bytes([*e, *f])) {
                libc::NLMSG_DONE => return Ok(found),
                libc::NLMSG_ERROR => {
                    return Err(io::Error::other("the kernel does not list listening sockets"));
                }
                _ => found.extend(address_in(body, family)),
            }
            let length = (u32::from_ne_bytes([*a, *b, *c, *d]) as usize).next_multiple_of(4);
            rest = rest.get(length.max(HEADER_BYTES)..).unwrap_or_default();
        }
    }
}

/// An `inet_diag_msg` has the port at byte 4, and the address at byte 8.
fn address_in(message: &[u8], family: i32) -> Option<SocketAddr> {
    let (port, address) = (u16::from_be_bytes(*message.get(4..)?.first_chunk()?), message.get(8..)?);
    let address = match family {
        libc::AF_INET => IpAddr::from(*address.first_chunk::<4>()?),
        _ => IpAddr::from(*address.first_chunk::<16>()?),
    };
    Some(SocketAddr::new(address, port))
}
