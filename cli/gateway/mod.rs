//! A world's listening side: `marina.wire.v1` over WebSocket, and the dashboard and the few HTTP pages beside it.
//!
//! It decides who may connect and how much they may send. What a command does is the world's business.

mod access;
mod account;
mod catalog;
mod coding;
mod connection;
mod conversation;
mod dashboard;
mod encode;
mod http;
pub(crate) mod jobs;
mod local;
mod login;
mod pages;
mod phases;
mod telnet;
mod throttle;

use std::convert::Infallible;
use std::io;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use marina_actors::Marina;
use marina_engine::base::ids::Name;
use marina_engine::world::dialect::Profile;
use rustix::process::{Resource, getrlimit};
use tokio::net::{TcpListener, TcpStream, UnixListener, UnixStream};
use tokio::sync::{Semaphore, watch};
use tokio::task::JoinHandle;
use tokio_util::either::Either;
use tokio_util::sync::CancellationToken;

pub(crate) use self::access::{Access, Hosts};
use self::account::Ends;
pub(crate) use self::conversation::{Conversation, Ended};
pub(crate) use self::dashboard::DashboardAddress;
pub(crate) use self::encode::Encoder;
pub(crate) use self::http::UNWELL;
pub(crate) use self::local::Local;
use self::throttle::Throttle;

/// How long connections have, at the very end, to take their last frames.
const FAREWELL_TIME: Duration = Duration::from_secs(1);
/// Accepting fails when descriptors run out, and would fail again at once.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);
/// For the journal, checks and models, beside the connections. Under a low limit, half of all.
pub(crate) const SPARE_DESCRIPTORS: u64 = 1024;
/// Each needs a descriptor while it is told why. Further ones are only closed.
const TURNED_AWAY_AT_ONCE: usize = 16;
const FULL: &str =
    "The server has as many connections as MARINA_MAX_CONNECTIONS and its limit on open files allow.";
const FAILED_LOGINS_PER_MINUTE: u32 = 10;
/// A resident may send this many seconds' worth of commands at once.
const BURST_SECONDS: u32 = 4;

pub(crate) struct Gateway {
    shared: Arc<Shared>,
    accepting: Vec<JoinHandle<()>>,
}

pub(crate) struct Settings {
    pub(crate) access: Access,
    pub(crate) limits: Limits,
    /// For connections that choose none.
    pub(crate) model: Option<String>,
    pub(crate) profile: Option<Profile>,
}

pub(crate) struct Limits {
    pub(crate) connections: usize,
    /// For each resident. `None` lifts the limit.
    pub(crate) commands_per_second: Option<u32>,
    /// How long a connection may be silent.
    pub(crate) idle_time: Duration,
}

pub(crate) enum Listener {
    Network(TcpListener),
    Private(UnixListener),
    /// Its connections carry lines of text.
    Telnet(TcpListener, DashboardAddress),
}

struct Shared {
    marina: Marina,
    settings: Settings,
    commands: Option<Throttle<Name>>,
    failed_logins: Throttle<IpAddr>,
    connections: watch::Sender<usize>,
    closing: CancellationToken,
}

/// A place among the connections, given back when dropped.
struct ConnectionSlot(Arc<Shared>);

type Stream = Either<TcpStream, UnixStream>;

impl Default for Limits {
    fn default() -> Self {
        Self { connections: 4096, commands_per_second: Some(50), idle_time: Duration::from_secs(255) }
    }
}

impl Gateway {
    pub(crate) fn start(marina: Marina, listener: Listener, settings: Settings) -> Self {
        let commands = settings.limits.commands_per_second;
        let shared = Arc::new(Shared {
            commands: commands
                .map(|rate| Throttle::new(rate.saturating_mul(BURST_SECONDS), Duration::from_secs(1) / rate)),
            failed_logins: Throttle::new(
                FAILED_LOGINS_PER_MINUTE,
                Duration::from_secs(60) / FAILED_LOGINS_PER_MINUTE,
            ),
            connections: watch::Sender::new(0),
            closing: CancellationToken::new(),
            marina,
            settings,
        });
        Self { accepting: Vec::new(), shared }.also_on(listener)
    }

    pub(crate) fn also_on(mut self, listener: Listener) -> Self {
        self.accepting.push(tokio::spawn(accept(listener, self.shared.clone())));
        self
    }

    pub(crate) fn has_connections(&self) -> bool {
        *self.shared.connections.borrow() > 0
    }

    pub(crate) async fn until_deserted(&self) {
        drop(self.shared.connections.subscribe().wait_for(|&count| count == 0).await);
    }

    /// Lets nobody new in. Those who are connected stay, and hear how their commands end.
    pub(crate) fn stop_accepting(&self) {
        self.accepting.iter().for_each(JoinHandle::abort);
    }

    pub(crate) async fn close(self) {
        self.stop_accepting();
        self.shared.closing.cancel();
        drop(tokio::time::timeout(FAREWELL_TIME, self.until_deserted()).await);
    }
}

/// Answers every request with 503 and `why`, for as long as it is awaited.
pub(crate) async fn excuse(listener: TcpListener, why: &'static str) -> Infallible {
    let turns = Arc::new(Semaphore::new(TURNED_AWAY_AT_ONCE));
    loop {
        match listener.accept().await {
            Ok((stream, _)) => turn_away(Either::Left(stream), why, &turns),
            Err(_) => tokio::time::sleep(ACCEPT_PAUSE).await,
        }
    }
}

fn turn_away(stream: Stream, why: &'static str, turns: &Arc<Semaphore>) {
    if let Ok(turn) = turns.clone().try_acquire_owned() {
        tokio::spawn(async move {
            http::turn_away(stream, why).await;
            drop(turn);
        });
    }
}

async fn accept(listener: Listener, shared: Arc<Shared>) {
    // Most folders are opened and closed without a single connection.
    let (mut routes, turns) = (None, Arc::new(Semaphore::new(TURNED_AWAY_AT_ONCE)));
    loop {
        match listener.accept().await {
            Ok((stream, ends)) => match ConnectionSlot::take(&shared) {
                Some(slot) if let Listener::Telnet(_, dashboard) = &listener => {
                    if let (Either::Left(stream), Some(ends)) = (stream, ends) {
                        tokio::spawn(telnet::serve(stream, ends, slot, dashboard.clone()));
                    }
                }
                Some(slot) => {
                    let routes = routes.get_or_insert_with(|| http::routes(&shared)).clone();
                    tokio::spawn(http::serve(stream, ends, slot, routes));
                }
                None => {
                    tracing::warn!(address = ?ends.map(|ends| ends.client.ip()), "turned away: the limit on connections is reached");
                    turn_away(stream, FULL, &turns);
                }
            },
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                tokio::time::sleep(ACCEPT_PAUSE).await;
            }
        }
    }
}

impl Listener {
    async fn accept(&self) -> io::Result<(Stream, Option<Ends>)> {
        match self {
            Self::Network(listener) | Self::Telnet(listener, _) => {
                let (stream, client) = listener.accept().await?;
                let ends = Ends { client, server: stream.local_addr()? };
                // It fails only for a peer that has already gone.
                drop(stream.set_nodelay(true));
                Ok((Either::Left(stream), Some(ends)))
            }
            Self::Private(listener) => Ok((Either::Right(listener.accept().await?.0), None)),
        }
    }
}

impl ConnectionSlot {
    fn take(shared: &Arc<Shared>) -> Option<Self> {
        let descriptors = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        let room =
            usize::try_from(descriptors - SPARE_DESCRIPTORS.min(descriptors / 2)).unwrap_or(usize::MAX);
        let is_taken = shared.connections.send_if_modified(|count| {
            let is_free = *count < shared.settings.limits.connections.min(room);
            *count += usize::from(is_free);
            is_free
        });
        is_taken.then(|| Self(shared.clone()))
    }
}

impl Drop for ConnectionSlot {
    fn drop(&mut self) {
        self.0.connections.send_modify(|count| *count -= 1);
    }
}
