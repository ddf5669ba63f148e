//! Opening a world, and closing it whatever happened in between.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use marina_actors::real::{self, HeadlessOptions, NativeSettings, Settings};
use marina_actors::{Client, Config, Marina, Preferences, dry};
use marina_engine::project::mcp::Brought;
use marina_engine::project::rules::Rule;
use marina_engine::verb::wording::Tone;
use marina_engine::world::approval::ExecMode;
use marina_process::Scratch;

use crate::config::folder_lock::FolderLock;
use crate::config::place::Place;
use crate::config::{moves, settings};
use crate::gateway::{DashboardAddress, Local};
use crate::link::Link;
use crate::link::private_socket::{self, PrivateSocket};
use crate::process::error::Error;
use crate::process::panics::quietly;
use crate::process::signals::Signals;
use crate::screen::Screen;
use crate::wire::Greeting;

/// A holder that is starting or closing has the folder's lock, and no socket.
const HOLDER_PATIENCE: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub(crate) struct Launch {
    pub(crate) folder: PathBuf,
    pub(crate) keeping: Keeping,
    pub(crate) exec_mode: Option<ExecMode>,
    pub(crate) rules: Vec<Rule>,
    pub(crate) allows_edits: bool,
    pub(crate) preferences: Preferences,
    /// An agent of the owner's to be, in place of the owner.
    pub(crate) guest: Option<String>,
    pub(crate) editor_servers: Vec<Brought>,
}

/// What becomes of all that happens in a world.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Keeping {
    Journal,
    /// The world starts empty, and its journal is deleted at exit.
    Fresh,
    /// The world starts from the folder's journal, and none of it really happens.
    DryRun,
}

/// A world that runs in this process.
pub(crate) struct World {
    pub(crate) marina: Marina,
    socket: Option<PrivateSocket>,
    dashboard: DashboardAddress,
    local: Option<Arc<Local>>,
    whereabouts: String,
    _throwaway: Option<Scratch>,
    _lock: Option<FolderLock>,
}

impl Launch {
    /// Gives `body` a connection as the folder's owner.
    pub(crate) async fn run(&self, body: impl AsyncFnOnce(Client) -> Result<u8, Error>) -> Result<u8, Error> {
        self.run_in(self.open().await?, body).await
    }

    /// Like [`Self::run`], as a link that knows where its world is. It is for a conversation, so triggers are armed.
    pub(crate) async fn link(&self, body: impl AsyncFnOnce(Link) -> Result<u8, Error>) -> Result<u8, Error> {
        let world = self.open().await?;
        world.marina.resume_mentions().await;
        world.marina.arm_automations(self.preferences.model.clone()).await;
        let (whereabouts, dashboard) = (world.whereabouts.clone(), world.dashboard.clone());
        self.run_in(world, async |client| {
            body(Link::in_process(client, dashboard).located(whereabouts)).await
        })
        .await
    }

    /// Like [`Self::run`], but if another process holds the folder, `body` is linked to that one.
    pub(crate) async fn share(&self, body: impl AsyncFnOnce(Link) -> Result<u8, Error>) -> Result<u8, Error> {
        let (place, began) = (Place::of(&self.folder)?, Instant::now());
        loop {
            let greeting = Greeting {
                editor_servers: self.editor_servers.clone(),
                ..Greeting::of_terminal(&self.preferences)
            };
            if self.keeping == Keeping::Journal
                && let Some(link) =
                    private_socket::join(place.state_dir(), self.guest.as_deref(), greeting).await?
            {
                let flags = [
                    ("--allow-edits", self.allows_edits),
                    ("--allow-exec", self.exec_mode.is_some()),
                    ("--allow or --allow-host", !self.rules.is_empty()),
                ];
                if let Some((flag, _)) = flags.into_iter().find(|(_, is_given)| *is_given)
                    && !private_socket::is_own(place.state_dir())
                {
                    return Err(Error::Usage(format!(
                        "Another Marina has this folder open, so {flag} is for it to give."
                    )));
                }
                link.require_model(&self.preferences)?;
                return body(link).await;
            }
            match self.open().await {
                Err(Error::AlreadyOpen { .. }) if began.elapsed() < HOLDER_PATIENCE => {}
                world => {
                    let body = async |client| body(Link::in_process(client, DashboardAddress::None)).await;
                    return self.run_in(world?, body).await;
                }
            }
        }
    }

    /// What every kind of world takes from the flags and the settings.
    pub(crate) fn config(&self, root: &str) -> Result<Config, Error> {
        Ok(Config {
            autonomy: settings::autonomy()?,
            caps: settings::caps()?,
            effort: self.preferences.effort.or(settings::effort()?),
            containers: settings::container_policy()?,
            sandboxes: settings::sandbox_policy()?,
            exec_mode: self.exec_mode,
            rules: self.rules.clone(),
            verify_defaults: settings::verify_defaults()?,
            mentions: settings::mentions(),
            ..Config::folder(root.to_owned())
        })
    }

    async fn open(&self) -> Result<World, Error> {
        let place = Place::of(&self.folder)?;
        let config = Config { allows_edits: self.allows_edits, ..self.config(&place.root)? };
        World::open(place, config, self.keeping, &self.preferences).await
    }

    async fn run_in(
        &self,
        world: World,
        body: impl AsyncFnOnce(Client) -> Result<u8, Error>,
    ) -> Result<u8, Error> {
        let code = async {
            let mut client = match &self.guest {
                Some(name) => world.marina.connect_guest(name, self.preferences.clone()).await?,
                None => world.marina.connect_owner(self.preferences.clone()).await?,
            };
            client.bring(self.editor_servers.clone());
            if self.preferences.model.is_some() {
                client.model()?;
            }
            if self.keeping == Keeping::DryRun {
                dry::greet(&world.marina);
            }
            body(client).await
        };
        let code = code.await;
        let closed = world.leave(!matches!(code, Err(Error::Interrupted))).await;
        code.and_then(|code| closed.map(|()| code))
    }
}

impl World {
    pub(crate) async fn open(
        mut place: Place,
        config: Config,
        keeping: Keeping,
        preferences: &Preferences,
    ) -> Result<Self, Error> {
        let is_fresh = keeping != Keeping::Journal;
        let needs_lock = keeping != Keeping::DryRun && !config.is_shared;
        let lock = if needs_lock { Some(FolderLock::take(&place, is_fresh)?) } else { None };
        let mut first_root = place.root.clone();
        if keeping == Keeping::DryRun {
            place = moves::where_kept(place);
        } else if !is_fresh && !config.is_shared {
            let arrival = moves::arrive(&place)?;
            Screen::stderr().say(Tone::Quiet, arrival.news.join("\n"));
            first_root = arrival.first_path;
        }
        let (journal, config) =
            (place.journal_dir(), Config { worktrees: Place::worktrees(&first_root), first_root, ..config });
        let throwaway =
            is_fresh.then(|| Scratch::create(tempfile::TempDir::with_prefix("marina-fresh-")?.keep()));
        let throwaway = throwaway.transpose().map_err(Error::io("make a temporary folder"))?;
        if let Some(dir) = &throwaway {
            place = place.kept_in(dir.path());
        }
        place.create()?;
        let mut whereabouts = format!("Folder: {}\nJournal: {}", place.root, place.journal_dir().display());
        // A throwaway world has no socket for the server to join it by.
        let program = std::env::current_exe().ok().filter(|_| !is_fresh);
        let home = format!("MARINA_HOME={}", crate::process::home::dir()?.display());
        let world_server = program.map(|program| {
            // An agent may give its servers another folder and none of its environment.
            ["env", &home, &program.display().to_string(), "mcp", &place.root, "--worker", "--name"]
                .map(str::to_owned)
                .into()
        });
        let natives = NativeSettings {
            environment: std::env::vars_os().chain([("MARINA_WORKER".into(), "1".into())]).collect(),
            patience: settings::agent_patience()?,
            world_server,
            headless: HeadlessOptions {
                subagents: settings::subagents().unwrap_or_default(),
                logs: place.state_dir().join("mention-logs"),
            },
        };
        let settings = Settings { natives: Some(natives), ..place.settings(&config.roots)? };
        let is_findable = !is_fresh && !config.is_shared;
        let (marina, local) = if keeping == Keeping::DryRun {
            whereabouts = format!("Folder: {}\nJournal: in memory", place.root);
            (dry::start(settings, &journal, config).await?, None)
        } else {
            let marina = Marina::start(quietly(|| real::seams(settings))?, config).await?;
            (marina.clone(), Some(Local::new(marina, preferences.clone())))
        };
        let dashboard = local.as_ref().map_or(DashboardAddress::None, Local::dashboard);
        // Some file systems hold no sockets. There `-c` is told who has the folder, like a second terminal.
        let listen = || PrivateSocket::listen(place.state_dir(), marina.clone(), dashboard.clone()).ok();
        let socket = if is_findable { listen() } else { None };
        whereabouts.extend(socket.iter().map(|socket| format!("\nSocket: {}", socket.path().display())));
        Ok(Self { marina, socket, dashboard, local, whereabouts, _throwaway: throwaway, _lock: lock })
    }

    /// Stops what is running. Background verifications may finish until `impatience` resolves.
    pub(crate) async fn close(self, impatience: impl Future<Output = ()>) -> Result<(), Error> {
        let gateway = self.socket.map(PrivateSocket::withdraw);
        let closed = self.marina.shutdown(impatience).await;
        if let Some(gateway) = gateway {
            gateway.close().await;
        }
        if let Some(local) = self.local {
            local.close().await;
        }
        Ok(closed?)
    }

    /// Closes for a terminal, saying what takes time.
    async fn leave(self, waits_for_guests: bool) -> Result<(), Error> {
        let mut signals = Signals::listen()?;
        let say = |text| Screen::stderr().say(Tone::Quiet, text);
        let mut awaited = self.socket.as_ref().filter(|_| waits_for_guests);
        let (has_jobs, has_checks) = loop {
            if let Some(socket) = awaited {
                let announce =
                    || say("Waiting for another terminal's command in this folder. Ctrl+C stops it.");
                tokio::select! {
                    () = socket.until_guests_leave(announce) => {}
                    () = signals.next() => awaited = None,
                }
            }
            let work = (self.marina.running_mentions().await > 0, self.marina.has_background_work().await);
            // Nothing suspends from here until the socket is withdrawn, so nobody joins a world that is closing.
            if !awaited.is_some_and(PrivateSocket::has_guests) {
                break work;
            }
        };
        if has_jobs {
            say("Stopping the jobs that tags started. `comment list --open` will show how far each came.");
        }
        if self.marina.has_remote_checks() {
            say(
                "The checks go on at their worker. Marina's next start here collects the result, and `code stop` ends them.",
            );
        } else if has_checks {
            say("Waiting for the checks in the background. Ctrl+C stops them.");
        }
        self.close(signals.next()).await
    }
}
