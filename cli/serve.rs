//! `marina serve`: a world that runs until it is told to stop.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::time::Duration;

use marina_actors::{Config, Entry, OWNER};
use marina_engine::present::{Document, Tone};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::json;
use tokio::net::TcpListener;
use tokio::sync::oneshot;
use tracing::level_filters::LevelFilter;
use url::Host;

use crate::error::Error;
use crate::gateway::{Access, Gateway, Hosts, Listener, Settings};
use crate::launch::{Keeping, Launch, World};
use crate::place::Place;
use crate::remote::{self, SHARED_ADDRESS, Server};
use crate::screen::Screen;
use crate::settings;
use crate::signals::Signals;

const FOLDER_ADDRESS: &str = "127.0.0.1:0";
/// With the time to stop them and to close connections, shutdown stays under 30 s.
const BACKGROUND_PATIENCE: Duration = Duration::from_secs(22);
/// For the journal, checks and models, beside the connections.
const SPARE_DESCRIPTORS: u64 = 1024;

#[derive(Clone, clap::Args)]
pub(crate) struct Options {
    /// Serve this folder's world instead of the shared one
    folder: Option<PathBuf>,

    /// Where to listen [default: 127.0.0.1:3300; for a folder, a free port]
    #[arg(long, value_name = "ADDRESS:PORT")]
    listen: Option<String>,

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

pub(crate) async fn run(options: Options, launch: Launch) -> Result<u8, Error> {
    let mut signals = Signals::listen_as_daemon()?;
    // The program that started it may never read stderr, and a full pipe would stop the world.
    let is_child = options.json && options.folder.is_some();
    let level = settings::log_level(if is_child { LevelFilter::OFF } else { LevelFilter::INFO })?;
    // Reporting a failed write to stderr would panic.
    let log = tracing_subscriber::fmt().with_ansi(false).log_internal_errors(false).with_writer(io::stderr);
    log.with_max_level(level).with_target(false).init();

    let (world, root) = open(&options, &launch).await?;
    let gateway = match start(&world, &root, &options, launch).await {
        Ok(gateway) => gateway,
        Err(error) => return world.close(std::future::ready(())).await.and(Err(error)),
    };
    tokio::select! {
        () = signals.next() => {}
        () = end_of_input(), if is_child => {}
    }

    tracing::info!("shutting down");
    gateway.stop_accepting();
    let closed =
        world.close(async { drop(tokio::time::timeout(BACKGROUND_PATIENCE, signals.next()).await) }).await;
    gateway.close().await;
    closed.map(|()| 0)
}

async fn open(options: &Options, launch: &Launch) -> Result<(World, String), Error> {
    if let Some(folder) = &options.folder {
        let place = Place::of(folder)?;
        let (config, root) = (Config { is_daemon: true, ..launch.config(&place.root)? }, place.root.clone());
        return Ok((
            World::open(
                place,
                config,
                if options.fresh { Keeping::Fresh } else { launch.keeping },
                &launch.preferences,
            )
            .await?,
            root,
        ));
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

async fn start(world: &World, root: &str, options: &Options, launch: Launch) -> Result<Gateway, Error> {
    let (limits, preferences) = (settings::gateway_limits()?, launch.preferences);
    allow_descriptors((limits.connections as u64).saturating_add(SPARE_DESCRIPTORS));
    let usual = if options.folder.is_some() { FOLDER_ADDRESS } else { SHARED_ADDRESS };
    let wanted = options.listen.as_deref().unwrap_or(usual);
    let unusable = |cause| Error::Listen { address: wanted.to_owned(), cause };
    let listener = TcpListener::bind(wanted).await.map_err(unusable)?;
    let address = listener.local_addr().map_err(unusable)?;

    let owner = world.marina.connect_owner(preferences.clone()).await?;
    if preferences.model.is_some() {
        owner.model()?;
    }
    let mentions = owner.mentions().await;
    drop(owner);
    let owner_path = options.folder.is_some().then(unguessable_path).transpose()?;
    let base = format!("{}{}", reachable(address), owner_path.as_deref().unwrap_or_default());
    if options.folder.is_none() {
        let (_, token) = world.marina.enter(Entry::Owner, preferences.clone()).await?;
        remote::appoint_operator(Server::parse(&base)?, token)?;
    }
    let hosts = Hosts {
        is_loopback: address.ip().to_canonical().is_loopback(),
        public: options.public_hosts.clone(),
    };
    let access = Access::Network { hosts, owner_path, is_by_invitation: false };
    let settings = Settings { access, limits, model: preferences.model, profile: preferences.profile };
    world.marina.wake_agents().await;
    world.marina.resume_mentions().await;
    world.marina.arm_automations(settings.model.clone()).await;
    let gateway = Gateway::start(world.marina.clone(), Listener::Network(listener), settings);
    tracing::info!(%address, root, "listening");
    announce(&base, root, options, mentions);
    Ok(gateway)
}

fn announce(base: &str, root: &str, options: &Options, mentions: String) {
    let url = format!("ws://{base}");
    if options.json {
        return Screen::stdout().json(&json!({
            "protocol": "marina.local.v1",
            "url": url,
            "http": format!("http://{base}"),
            "name": OWNER,
            "pid": std::process::id(),
            "folder": root,
        }));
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
