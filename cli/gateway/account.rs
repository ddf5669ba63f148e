//! Whether the other end of a TCP connection belongs to the account that runs this server.

use std::net::{IpAddr, SocketAddr};

const ESTABLISHED: &str = "01";

#[derive(Clone, Copy)]
pub(super) struct Ends {
    pub(super) client: SocketAddr,
    pub(super) server: SocketAddr,
}

impl Ends {
    /// This check may block. Only Linux lists its sockets with their owners, so elsewhere the answer is no.
    pub(super) fn is_own_account(self) -> bool {
        let own = rustix::process::geteuid().as_raw();
        let is_in = |table: &str, is_v6: bool| {
            std::fs::read_to_string(table).is_ok_and(|sockets| self.owner_among(&sockets, is_v6) == Some(own))
        };
        self.client.ip().to_canonical().is_loopback()
            && (is_in("/proc/net/tcp", false) || is_in("/proc/net/tcp6", true))
    }

    fn owner_among(self, sockets: &str, is_v6: bool) -> Option<u32> {
        let ends = [self.client, self.server].map(|end| as_listed(end, is_v6));
        sockets.lines().find_map(|line| match line.split_whitespace().collect::<Vec<_>>()[..] {
            // A socket that its owner has closed has no inode, and is listed as root's.
            [_, client, server, ESTABLISHED, _, _, _, owner, _, inode, ..]
                if [client, server] == ends && inode != "0" =>
            {
                owner.parse().ok()
            }
            _ => None,
        })
    }
}

/// The kernel prints each four bytes of an address as one number.
fn as_listed(end: SocketAddr, is_v6: bool) -> String {
    let bytes = match end.ip().to_canonical() {
        IpAddr::V4(address) if is_v6 => address.to_ipv6_mapped().octets().to_vec(),
        IpAddr::V4(address) => address.octets().to_vec(),
        IpAddr::V6(address) => address.octets().to_vec(),
    };
    let words = bytes.as_chunks().0.iter().map(|word| format!("{:08X}", u32::from_ne_bytes(*word)));
    format!("{}:{:04X}", words.collect::<Vec<_>>().concat(), end.port())
}

#[cfg(all(test, target_endian = "little"))]
mod tests {
    use super::*;

    #[test]
    fn only_the_clients_open_socket_names_its_owner() {
        let ends =
            Ends { client: "127.0.0.1:40000".parse().unwrap(), server: "127.0.0.1:3300".parse().unwrap() };
        let row = |from: &str, to: &str, state: &str, owner: u32, inode: u32| {
            format!(
                "  1: 0100007F:{from} 0100007F:{to} {state} 00000000:00000000 00:00000000 00000000 {owner} 0 {inode} 1\n"
            )
        };
        let servers = row("0CE4", "9C40", "01", 1000, 7);
        let owners = [
            row("9C40", "0CE4", "01", 1001, 8),
            row("9C40", "0CE4", "05", 0, 0),
            row("9C40", "0CE4", "01", 0, 0),
        ]
        .map(|clients| ends.owner_among(&(servers.clone() + &clients), false));
        assert_eq!(owners, [Some(1001), None, None]);
    }
}
