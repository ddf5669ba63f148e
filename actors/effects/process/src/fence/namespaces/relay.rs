//! The only way out of a fence's network, which has nothing but a loopback.
//!
//! The relay listens inside at each address where the machine's own loopback has a server, and at the address of each
//! allowed host, and copies every connection's bytes to the real one. For a server in the fence it does the reverse.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream, UdpSocket};
use std::os::fd::{AsFd, OwnedFd};
use std::sync::{Arc, Weak};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::net::{bind, connect, listen, sockopt};

use super::sockets::{Inside, Kind};
use super::{listening, names};
use crate::fence::Hosts;

const NAME_PORT: u16 = 53;
/// How often to look for servers that have come or gone.
const LOOK_INTERVAL: Duration = Duration::from_millis(100);
/// Further connections wait.
const MAX_CONNECTIONS: usize = 256;
const BACKLOG: i32 = 1024;

/// Relays until it is dropped.
pub(super) struct Relay {
    inside: Arc<Inside>,
    thread: Option<JoinHandle<()>>,
}

/// Where the connections to one listener go.
#[derive(Clone, PartialEq)]
enum Route {
    /// To the same address on the machine.
    Loopback,
    /// To the same address in the fence.
    Inward,
    Host(String),
}

struct Routes {
    inside: Arc<Inside>,
    hosts: Arc<Hosts>,
    /// The diagnostics of the machine's network, and for a server those of the fence's.
    diagnostics: (OwnedFd, Option<OwnedFd>),
    name_server: UdpSocket,
    named: BTreeMap<String, Ipv4Addr>,
    listeners: BTreeMap<SocketAddr, (TcpListener, Route)>,
    /// Each connection, by its end in the fence.
    connections: Vec<Weak<Connection>>,
}

struct Connection {
    inner: TcpStream,
    outer: std::sync::OnceLock<TcpStream>,
}

impl Relay {
    /// The command starts once the machine's servers can be reached. If they cannot, it fails to start.
    pub(super) fn start(inside: Inside, hosts: Arc<Hosts>, is_server: bool) -> io::Result<Self> {
        let inside = Arc::new(inside);
        let own = Arc::clone(&inside);
        let thread = thread::Builder::new().name("marina-relay".into()).spawn(move || {
            drop(Routes::open(Arc::clone(&own), hosts, is_server).and_then(Routes::serve));
            own.hang_up();
        })?;
        Ok(Self { inside, thread: Some(thread) })
    }
}

impl Drop for Relay {
    /// Once this returns, a server's ports are free on the machine again.
    fn drop(&mut self) {
        self.inside.hang_up();
        drop(self.thread.take().map(JoinHandle::join));
    }
}

impl Routes {
    fn open(inside: Arc<Inside>, hosts: Arc<Hosts>, is_server: bool) -> io::Result<Self> {
        let diagnostics =
            (Kind::Diagnostics.open()?, is_server.then(|| inside.open(Kind::Diagnostics)).transpose()?);
        let name_server = inside.open(Kind::Udp4)?;
        bind(&name_server, &SocketAddr::from((Ipv4Addr::LOCALHOST, NAME_PORT)))?;
        let name_server = UdpSocket::from(name_server);
        name_server.set_nonblocking(true)?;
        let (named, listeners, connections) = Default::default();
        let mut routes = Self { inside, hosts, diagnostics, name_server, named, listeners, connections };
        for address in names::addresses(&routes.hosts) {
            routes.listen_for(&address.to_string(), address);
        }
        routes.follow_servers()?;
        routes.inside.start_command().map(|()| routes)
    }

    /// The channel to the keeper becomes readable only by ending.
    fn serve(mut self) -> io::Result<()> {
        let (patience, mut looked) =
            (Timespec::try_from(LOOK_INTERVAL).map_err(io::Error::other)?, Instant::now());
        loop {
            self.connections.retain(|connection| connection.strong_count() > 0);
            let has_room = self.connections.len() < MAX_CONNECTIONS;
            let listeners =
                self.listeners.values().filter(|_| has_room).map(|(listener, _)| listener.as_fd());
            let sockets = [self.inside.as_fd(), self.name_server.as_fd()].into_iter().chain(listeners);
            let mut watched: Vec<_> =
                sockets.map(|socket| PollFd::from_borrowed_fd(socket, PollFlags::IN)).collect();
            rustix::io::retry_on_intr(|| poll(&mut watched, Some(&patience)))?;
            let has_ended = !watched[0].revents().is_empty();
            self.answer_questions();
            // Also at the end, since a command may send something and exit before its connection is accepted.
            self.accept();
            if has_ended {
                let outer_ends = self.connections.iter().filter_map(Weak::upgrade);
                outer_ends.for_each(|own| drop(own.outer.get().map(|outer| outer.shutdown(Shutdown::Read))));
                return Ok(());
            } else if looked.elapsed() >= LOOK_INTERVAL {
                // The servers that are known stay reachable, and the next look may do better.
                drop(self.follow_servers());
                looked = Instant::now();
            }
        }
    }

    fn follow_servers(&mut self) -> io::Result<()> {
        if let Some(diagnostics) = &self.diagnostics.1 {
            self.mirror(listening::on_loopback(diagnostics)?, &Route::Inward);
        }
        let mut servers = listening::on_loopback(&self.diagnostics.0)?;
        servers
            .retain(|server| server.port() != NAME_PORT && !self.hosts.shut_ports.contains(&server.port()));
        self.mirror(servers, &Route::Loopback);
        Ok(())
    }

    /// Listens for just these servers on the other side. The relay's own listeners are among them, and are passed over.
    fn mirror(&mut self, servers: BTreeSet<SocketAddr>, route: &Route) {
        self.listeners.retain(|address, (_, own)| own != route || servers.contains(address));
        for address in servers {
            self.listen(address, route.clone());
        }
    }

    /// An address that is taken belongs to whoever has it.
    fn listen(&mut self, address: SocketAddr, route: Route) {
        let open = || {
            let kind = kind_for(address);
            let socket = if route == Route::Inward { kind.open() } else { self.inside.open(kind) }?;
            sockopt::set_socket_reuseaddr(&socket, true)?;
            bind(&socket, &address)?;
            listen(&socket, BACKLOG)?;
            let listener = TcpListener::from(socket);
            listener.set_nonblocking(true).map(|()| listener)
        };
        if !self.listeners.contains_key(&address)
            && let Ok(listener) = open()
        {
            self.listeners.insert(address, (listener, route));
        }
    }

    fn listen_for(&mut self, host: &str, address: Ipv4Addr) {
        for port in self.hosts.ports_of(host) {
            self.listen((address, port).into(), Route::Host(host.to_owned()));
        }
    }

    /// A few at a time, so that a flood of them starves nothing else.
    fn answer_questions(&mut self) {
        let mut question = [0; 1500];
        for _ in 0..64 {
            let Ok((count, asker)) = self.name_server.recv_from(&mut question) else { return };
            if let Some(answer) = names::answer(&question[..count], |host| self.admit(host)) {
                drop(self.name_server.send_to(&answer, asker));
            }
        }
    }

    fn admit(&mut self, host: String) -> Option<Ipv4Addr> {
        if self.hosts.ports_of(&host).is_empty() {
            self.hosts.deny(host);
            return None;
        }
        let address = self.named.get(&host).copied().or(names::address_after(self.named.len()))?;
        self.listen_for(&host, address);
        self.named.insert(host, address);
        Some(address)
    }

    fn accept(&mut self) {
        for (&address, (listener, route)) in &self.listeners {
            while self.connections.len() < MAX_CONNECTIONS
                && let Ok((accepted, _)) = listener.accept()
            {
                // A client learns of a failure by its connection closing.
                let Ok(connection) = self.connection(accepted, address, route).map(Arc::new) else {
                    continue;
                };
                self.connections.push(Arc::downgrade(&connection));
                let (route, connect) = (route.clone(), self.hosts.connect);
                drop(thread::Builder::new().spawn(move || {
                    connection.carry(|| match &route {
                        Route::Host(host) => connect(host, address.port()),
                        Route::Loopback | Route::Inward => TcpStream::connect(address),
                    })
                }));
            }
        }
    }

    fn connection(&self, accepted: TcpStream, address: SocketAddr, route: &Route) -> io::Result<Connection> {
        if *route != Route::Inward {
            return Ok(Connection { inner: accepted, outer: Default::default() });
        }
        let inner = self.inside.open(kind_for(address))?;
        // A server that takes no more connections must not hold the relay up.
        sockopt::set_socket_timeout(&inner, sockopt::Timeout::Send, Some(LOOK_INTERVAL))?;
        connect(&inner, &address)?;
        sockopt::set_socket_timeout(&inner, sockopt::Timeout::Send, None)?;
        Ok(Connection { inner: inner.into(), outer: accepted.into() })
    }
}

impl Connection {
    /// Copies both ways until both sides have finished. `connect` gives the outer end, unless there is one.
    fn carry(&self, connect: impl FnOnce() -> io::Result<TcpStream>) -> io::Result<()> {
        let outer = match self.outer.get() {
            Some(outer) => outer,
            None => connect().map(|outer| self.outer.get_or_init(|| outer))?,
        };
        let copy = |mut from: &TcpStream, mut to: &TcpStream| {
            let copied = to.set_nodelay(true).and_then(|()| io::copy(&mut from, &mut to));
            drop(to.shutdown(if copied.is_ok() { Shutdown::Write } else { Shutdown::Both }));
        };
        thread::scope(|scope| {
            thread::Builder::new().spawn_scoped(scope, || copy(outer, &self.inner))?;
            copy(&self.inner, outer);
            Ok(())
        })
    }
}

fn kind_for(address: SocketAddr) -> Kind {
    if address.is_ipv4() { Kind::Tcp4 } else { Kind::Tcp6 }
}
