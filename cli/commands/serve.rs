//! `marina serve`: a world that runs until it is told to stop.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::path::{Path, PathBuf};
use std::time::Duration;

use marina_actors::{Config, Entry, Marina, OWNER, Preferences};
use marina_engine::verb::wording::{Document, Tone};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::json;
use tokio::net::TcpListener;
use tokio::sync::oneshot;
use tracing::level_filters::LevelFilter;
use url::Host;

use crate::config::place::Place;
use crate::config::settings;
use crate::gateway::{self, Access, DashboardAddress, Gateway, Hosts, Listener, SPARE_DESCRIPTORS, Settings};
use crate::launch::{Keeping, Launch, World};
use crate::process::error::Error;
use crate::process::signals::Signals;
use crate::remote::{self, SHARED_ADDRESS, Server};
use crate::screen::Screen;

const FOLDER_ADDRESS: &str = "127.0.0.1:0";
/// With the time to stop them and to close connections, shutdown stays under 30 s.
const BACKGROUND_PATIENCE: Duration = Duration::from_secs(22);
const HEALTH_INTERVAL: Duration = Duration::from_millis(250);
const REOPEN_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Clone, clap::Args)]
pub(crate) struct Options {
    /// Serve this folder's world instead of the shared one
    folder: Option<PathBuf>,

    /// Where to listen [default: 127.0.0.1:3300; for a folder, a free port]
    #[arg(long, value_name = "ADDRESS:PORT")]
    listen: Option<String>,

    /// Also take lines of plain text there, as from telnet or nc; on loopback only
    #[arg(long, value_name = "ADDRESS:PORT", value_parser = loopback)]
    telnet: Option<SocketAddr>,

    /// A name that clients reach this server by, such as a proxy's; may be repeated
    #[arg(long = "public-host", value_name = "NAME", value_parser = public_host)]
    public_hosts: Vec<Host>,

    /// Print one JSON line when ready; with a folder, also end when stdin closes
    #[arg(long)]
    json: bool,

    /// Use a throwaway journal, deleted at exit
    #[arg(long, requires = "folder")]
    fresh: bool,
}

/// Where clients find the server. It stays the same when the world is opened again.
struct Port {
    listener: std::net::TcpListener,
    address: SocketAddr,
    owner_path: Option<String>,
    telnet: Option<std::net::TcpListener>,
}

pub(crate) async fn run(options: Options, launch: Launch) -> Result<u8, Error> {
    let mut signals = Signals::listen_as_daemon()?;
    // The program that started it may never read stderr, and a full pipe would stop the world.
    let is_child = options.json && options.folder.is_some();
    let level = settings::log_level(if is_child { LevelFilter::OFF } else { LevelFilter::INFO })?;
    // Reporting a failed write to stderr would panic.
    let log = tracing_subscriber::fmt().with_ansi(false).log_internal_errors(false).with_writer(io::stderr);
    log.with_max_level(level).with_target(false).init();

    let (world, root) = open(&options, &launch).await?;
    let port = match Port::bind(&options).await {
        Ok(port) => port,
        Err(error) => return world.close(std::future::ready(())).await.and(Err(error)),
    };
    let (mut world, mut gateway) = serve(world, &port, &options, &launch).await?;
    tracing::info!(address = %port.address, root, "listening");
    let onlooker = Preferences { listens: false, ..launch.preferences.clone() };
    let mentions = world.marina.connect_owner(onlooker).await?.mentions().await;
    announce(&port, &root, &options, mentions);

    let mut input_ends =
        std::pin::pin!(async { if is_child { end_of_input().await } else { std::future::pending().await } });
    loop {
        tokio::select! {
            () = signals.next() => break,
            () = &mut input_ends => break,
            () = until_write_fails(&world.marina) => {}
        }
        gateway.stop_accepting();
        let reopening = async {
            let closed = world.close(std::future::ready(())).await;
            gateway.close().await;
            // A throwaway journal is gone once it is closed.
            if options.fresh {
                closed.map(|()| None)
            } else {
                Ok(Some(reopen(&port, &options, &launch).await))
            }
        };
        let reopened = tokio::select! {
            () = signals.next() => None,
            () = &mut input_ends => None,
            reopened = reopening => reopened?,
            never = gateway::excuse(listen(&port.listener)?, gateway::UNWELL) => match never {},
        };
        let Some(reopened) = reopened else { return Ok(0) };
        (world, gateway) = reopened;
    }

    tracing::info!("shutting down");
    gateway.stop_accepting();
    let closed =
        world.close(async { drop(tokio::time::timeout(BACKGROUND_PATIENCE, signals.next()).await) }).await;
    gateway.close().await;
    closed.map(|()| 0)
}

/// Waits for a failed write to the journal. It never resolves for damage, which only a repair mends. What can still
/// be read is served meanwhile.
async fn until_write_fails(marina: &Marina) {
    let outage = loop {
        match marina.outage() {
            Some(outage) => break outage,
            None => tokio::time::sleep(HEALTH_INTERVAL).await,
        }
    };
    tracing::error!(cause = outage.cause, "the journal has stopped writing");
    if outage.needs_repair {
        std::future::pending().await
    }
}

/// Nobody knows what a failed write left, so the world goes on as it would after a crash.
async fn reopen(port: &Port, options: &Options, launch: &Launch) -> (World, Gateway) {
    let mut logged = String::new();
    loop {
        tokio::time::sleep(REOPEN_INTERVAL).await;
        match async { serve(open(options, launch).await?.0, port, options, launch).await }.await {
            Ok(served) => {
                tracing::info!("the journal is open again");
                return served;
            }
            Err(why) if why.to_string() == logged => {}
            Err(why) => {
                logged = why.to_string();
                tracing::error!(%why, "the journal cannot be opened yet");
            }
        }
    }
}

async fn open(options: &Options, launch: &Launch) -> Result<(World, String), Error> {
    if let Some(folder) = &options.folder {
        let place = Place::of(folder)?;
        let (config, root) = (Config { is_daemon: true, ..launch.config(&place.root)? }, place.root.clone());
        let keeping = if options.fresh { Keeping::Fresh } else { launch.keeping };
        return Ok((World::open(place, config, keeping, &launch.preferences).await?, root));
    }
    let (roots, root) = settings::roots()?;
    let config = Config { roots, is_shared: true, is_daemon: true, ..launch.config(&root)? };
    match World::open(Place::of(Path::new(&root))?.shared(), config, Keeping::Journal, &launch.preferences)
        .await
    {
        Err(Error::AlreadyOpen { pid }) => Err(Error::AlreadyServed { pid }),
        world => Ok((world?, root)),
    }
}

/// Starts a world's gateway, and closes the world if that fails.
async fn serve(
    world: World,
    port: &Port,
    options: &Options,
    launch: &Launch,
) -> Result<(World, Gateway), Error> {
    match start(&world.marina, port, options, launch).await {
        Ok(gateway) => Ok((world, gateway)),
        Err(error) => world.close(std::future::ready(())).await.and(Err(error)),
    }
}

async fn start(marina: &Marina, port: &Port, options: &Options, launch: &Launch) -> Result<Gateway, Error> {
    let (limits, preferences) = (settings::gateway_limits()?, launch.preferences.clone());
    allow_descriptors((limits.connections as u64).saturating_add(SPARE_DESCRIPTORS));
    if preferences.model.is_some() {
        marina.connect_owner(preferences.clone()).await?.model()?;
    }
    if options.folder.is_none() {
        let (_, token) = marina.enter(Entry::Owner, preferences.clone()).await?;
        remote::appoint_operator(Server::parse(&port.base())?, token)?;
    }
    let hosts = Hosts {
        is_loopback: port.address.ip().to_canonical().is_loopback(),
        public: options.public_hosts.clone(),
    };
    let access = Access::Network { hosts, owner_path: port.owner_path.clone(), is_by_invitation: false };
    let settings = Settings { access, limits, model: preferences.model, profile: preferences.profile };
    marina.wake_agents().await;
    marina.resume_mentions().await;
    marina.arm_automations(settings.model.clone()).await;
    let telnet = port.telnet.iter().map(listen).collect::<Result<Vec<_>, _>>()?;
    let gateway = Gateway::start(marina.clone(), Listener::Network(listen(&port.listener)?), settings);
    let dashboard = DashboardAddress::At(format!("http://{}", reachable(port.address)));
    Ok(telnet
        .into_iter()
        .map(|telnet| Listener::Telnet(telnet, dashboard.clone()))
        .fold(gateway, Gateway::also_on))
}

impl Port {
    async fn bind(options: &Options) -> Result<Self, Error> {
        let usual = if options.folder.is_some() { FOLDER_ADDRESS } else { SHARED_ADDRESS };
        let wanted = options.listen.as_deref().unwrap_or(usual);
        let listener = bind(wanted, "--listen").await?;
        let telnet = match options.telnet {
            Some(address) => Some(bind(&address.to_string(), "--telnet").await?),
            None => None,
        };
        let owner_path = options.folder.is_some().then(unguessable_path).transpose()?;
        let address = listener.local_addr().map_err(Error::io("listen"))?;
        Ok(Self { listener, address, owner_path, telnet })
    }

    fn base(&self) -> String {
        format!("{}{}", reachable(self.address), self.owner_path.as_deref().unwrap_or_default())
    }
}

async fn bind(address: &str, flag: &'static str) -> Result<std::net::TcpListener, Error> {
    let listener = TcpListener::bind(address).await.and_then(TcpListener::into_std);
    listener.map_err(|cause| Error::Listen { address: address.to_owned(), cause, flag })
}

fn listen(listener: &std::net::TcpListener) -> Result<TcpListener, Error> {
    listener.try_clone().and_then(TcpListener::from_std).map_err(Error::io("listen"))
}

fn announce(port: &Port, root: &str, options: &Options, mentions: String) {
    let (base, telnet) = (port.base(), port.telnet.as_ref().and_then(|listener| listener.local_addr().ok()));
    let url = format!("ws://{base}");
    if options.json {
        let mut ready = json!({
            "protocol": "marina.local.v1",
            "url": url,
            "http": format!("http://{base}"),
            "name": OWNER,
            "pid": std::process::id(),
            "folder": root,
        });
        telnet.into_iter().for_each(|address| ready["telnet"] = json!(address));
        return Screen::stdout().json(&ready);
    }
    let (what, how) = match options.folder {
        Some(_) => {
            (root, format!("Whoever has that URL is the folder's owner: marina connect {OWNER} --url {url}"))
        }
        None => ("the shared world", format!("You are its operator: marina connect {OWNER} --url {url}")),
    };
    Screen::stdout().show(
        &Document::of(Tone::Heading, format!("Serving {what} at {url}"))
            .and(Tone::Plain, how)
            .and(Tone::Plain, format!("Dashboard: http://{base}/ (/dashboard in a terminal signs you in)"))
            .maybe(
                Tone::Plain,
                telnet.map(|address| format!("Plain lines: telnet {} {}", address.ip(), address.port())),
            )
            .and(Tone::Plain, mentions),
    );
}

/// How this machine reaches a listener, which may be on every interface.
fn reachable(address: SocketAddr) -> SocketAddr {
    match address.ip() {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => (Ipv4Addr::LOCALHOST, address.port()).into(),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => (Ipv6Addr::LOCALHOST, address.port()).into(),
        _ => address,
    }
}

fn unguessable_path() -> Result<String, Error> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|cause| Error::io("get random bytes")(io::Error::other(cause)))?;
    Ok(format!("/{}", hex::encode(bytes)))
}

fn loopback(address: &str) -> Result<SocketAddr, String> {
    let found =
        address.to_socket_addrs().map_err(|why| format!("{why}. Give one such as 127.0.0.1:4000"))?.next();
    let why = "nothing on it is encrypted, so it must be a loopback address, such as 127.0.0.1:4000";
    found.filter(|address| address.ip().to_canonical().is_loopback()).ok_or(why.to_owned())
}

fn public_host(name: &str) -> Result<Host, &'static str> {
    Host::parse(name).map_err(|_| "give a name alone, such as marina.example.org, with no scheme or port")
}

/// The usual soft limit of 1,024 would be reached before the limit on connections.
fn allow_descriptors(wanted: u64) {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let allowed = maximum.map_or(wanted, |maximum| maximum.min(wanted));
    if current.is_some_and(|current| current < allowed)
        && let Err(error) = setrlimit(Resource::Nofile, Rlimit { current: Some(allowed), maximum })
    {
        tracing::warn!(%error, "cannot raise the limit on open files");
    }
}

async fn end_of_input() {
    let (ended, end) = oneshot::channel();
    std::thread::spawn(move || ended.send(io::copy(&mut io::stdin(), &mut io::sink())));
    drop(end.await);
}
