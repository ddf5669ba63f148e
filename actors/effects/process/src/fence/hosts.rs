//! The hosts that a fenced command may reach, and those that it asked for in vain.

use std::io;
use std::net::TcpStream;

use parking_lot::Mutex;

const KEPT_DENIALS: usize = 8;

pub struct Hosts {
    /// Each a name in lower case or an IPv4 address, with a port.
    pub(super) allowed: Vec<(String, u16)>,
    pub(super) connect: fn(&str, u16) -> io::Result<TcpStream>,
    /// Ports of the machine's loopback that lead on to any host, as a proxy's does.
    pub(super) shut_ports: Vec<u16>,
    denied: Mutex<Vec<String>>,
}

impl Default for Hosts {
    fn default() -> Self {
        Self::new(Vec::new(), |host, port| TcpStream::connect((host, port)), Vec::new())
    }
}

impl Hosts {
    /// `connect` is called outside the fence, for each connection to an allowed host.
    pub fn new(
        allowed: Vec<(String, u16)>,
        connect: fn(&str, u16) -> io::Result<TcpStream>,
        shut_ports: Vec<u16>,
    ) -> Self {
        Self { allowed, connect, shut_ports, denied: Mutex::default() }
    }

    /// The first few names that were looked up and are not allowed.
    pub fn denied(&self) -> Vec<String> {
        self.denied.lock().clone()
    }

    pub(super) fn ports_of(&self, host: &str) -> Vec<u16> {
        self.allowed.iter().filter(|(own, _)| own == host).map(|(_, port)| *port).collect()
    }

    pub(super) fn deny(&self, host: String) {
        let mut denied = self.denied.lock();
        if denied.len() < KEPT_DENIALS && !denied.contains(&host) {
            denied.push(host);
        }
    }
}
