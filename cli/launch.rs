//! Opening a world, and closing it whatever happened in between.

use std::fs::DirBuilder;
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use marina_actors::real::{self, HeadlessOptions, NativeSettings, Settings};
use marina_actors::{Client, Config, Marina, Preferences, dry};
use marina_engine::approval::ExecMode;
use marina_engine::present::{Document, Tone};
use marina_process::Scratch;
use sha2::{Digest, Sha256};

use crate::configuration;
use crate::error::Error;
use crate::gateway::Door;
use crate::harness::Shelf;
use crate::link::Link;
use crate::private_socket::{self, PrivateSocket};
use crate::screen::Screen;
use crate::settings;
use crate::signals::Signals;

/// A holder that is starting or closing has the folder's lock, and no socket.
const HOLDER_PATIENCE: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub(crate) struct Launch {
    pub(crate) folder: PathBuf,
    pub(crate) keeping: Keeping,
    pub(crate) exec_mode: Option<ExecMode>,
    pub(crate) allows_edits: bool,
    pub(crate) preferences: Preferences,
    /// An agent of the owner's to be, in place of the owner.
    pub(crate) guest: Option<String>,
}

/// What becomes of all that happens in a world.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Keeping {
    Journal,
    /// It starts empty, and its journal is deleted at exit.
    Fresh,
    /// It starts from the folder's journal, and none of it really happens.
    DryRun,
}

/// A world that runs in this process.
pub(crate) struct World {
    pub(crate) marina: Marina,
    socket: Option<PrivateSocket>,
    door: Door,
    whereabouts: String,
    _throwaway: Option<Scratch>,
}

impl Launch {
    /// Gives `body` a connection as the folder's owner.
    pub(crate) async fn run(&self, body: impl AsyncFnOnce(Client) -> Result<u8, Error>) -> Result<u8, Error> {
        self.run_in(self.open().await?, body).await
    }

    /// The same, as a link that knows where its world is. It is for a conversation, so triggers are armed.
    pub(crate) async fn link(&self, body: impl AsyncFnOnce(Link) -> Result<u8, Error>) -> Result<u8, Error> {
        let world = self.open().await?;
        world.marina.resume_mentions().await;
        world.marina.arm_automations(self.preferences.model.clone()).await;
        let (whereabouts, door) = (world.whereabouts.clone(), world.door.clone());
        self.run_in(world, async |client| body(Link::in_process(client, door).located(whereabouts)).await)
            .await
    }

    /// Like [`Self::run`], but if another process holds the folder, `body` is linked to that one.
    pub(crate) async fn share(&self, body: impl AsyncFnOnce(Link) -> Result<u8, Error>) -> Result<u8, Error> {
        let (state_dir, began) = (Place::of(&self.folder)?.state_dir, Instant::now());
        loop {
            if self.keeping == Keeping::Journal
                && let Some(link) =
                    private_socket::join(&state_dir, self.guest.as_deref(), &self.preferences).await?
            {
                if self.exec_mode.is_some() || self.allows_edits {
                    let flag = if self.allows_edits { "--allow-edits" } else { "--allow-exec" };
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
                    return self
                        .run_in(world?, async |client| body(Link::in_process(client, Door::Shut)).await)
                        .await;
                }
            }
        }
    }

    /// What every kind of world takes from the flags and the settings.
    pub(crate) fn config(&self, root: &str) -> Result<Config, Error> {
        Ok(Config {
            autonomy: settings::autonomy()?,
            caps: settings::caps()?,
            containers: settings::container_policy()?,
            sandboxes: settings::sandbox_policy()?,
            exec_mode: self.exec_mode.unwrap_or_default(),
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
            let client = match &self.guest {
                Some(name) => world.marina.connect_guest(name, self.preferences.clone()).await?,
                None => world.marina.connect_owner(self.preferences.clone()).await?,
            };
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
        let (is_fresh, journal) = (keeping != Keeping::Journal, place.journal_dir());
        let config = Config { worktrees: place.worktrees(), ..config };
        let throwaway =
            is_fresh.then(|| Scratch::create(tempfile::TempDir::with_prefix("marina-fresh-")?.keep()));
        let throwaway = throwaway.transpose().map_err(Error::io("make a temporary folder"))?;
        if let Some(dir) = &throwaway {
            place.state_dir = dir.path().to_owned();
        }
        place.create()?;
        let mut whereabouts = format!("Folder: {}\nJournal: {}", place.root, place.journal_dir().display());
        // A throwaway world has no socket for the server to join it by.
        let program = std::env::current_exe().ok().filter(|_| !is_fresh);
        let world_server = program.map(|program| {
            [&program.display().to_string(), "mcp", &place.root, "--worker", "--name"]
                .map(str::to_owned)
                .into()
        });
        let natives = NativeSettings {
            environment: std::env::vars_os().collect(),
            patience: settings::agent_patience()?,
            world_server,
            headless: HeadlessOptions {
                subagents: settings::subagents().unwrap_or_default(),
                logs: place.state_dir.join("mention-logs"),
            },
        };
        let settings = Settings { natives: Some(natives), ..place.settings(&config.roots)? };
        let is_findable = !is_fresh && !config.is_shared;
        let (marina, door) = if keeping == Keeping::DryRun {
            whereabouts = format!("Folder: {}\nJournal: in memory", place.root);
            (dry::start(settings, &journal, config).await?, Door::Shut)
        } else {
            let marina = Marina::start(quietly(|| real::seams(settings))?, config).await?;
            (marina.clone(), Door::local(marina, preferences.clone()))
        };
        // Some file systems hold no sockets. There `-c` is told who has the folder, like a second terminal.
        let socket = is_findable
            .then(|| PrivateSocket::listen(&place.state_dir, marina.clone(), door.clone()).ok())
            .flatten();
        whereabouts.extend(socket.iter().map(|socket| format!("\nSocket: {}", socket.path().display())));
        Ok(Self { marina, socket, door, whereabouts, _throwaway: throwaway })
    }

    /// Stops what is running. Background verifications may finish until `impatience` resolves.
    pub(crate) async fn close(self, impatience: impl Future<Output = ()>) -> Result<(), Error> {
        let gateway = self.socket.map(PrivateSocket::withdraw);
        let closed = self.marina.shutdown(impatience).await;
        if let Some(gateway) = gateway {
            gateway.close().await;
        }
        self.door.close().await;
        Ok(closed?)
    }

    /// Closes for a terminal, saying what takes time.
    async fn leave(self, waits_for_guests: bool) -> Result<(), Error> {
        let mut signals = Signals::listen()?;
        let say = |text| Screen::stderr().show(&Document::of(Tone::Quiet, text));
        if waits_for_guests && let Some(socket) = &self.socket {
            let announce = || say("Waiting for another terminal's command in this folder. Ctrl+C stops it.");
            tokio::select! {
                () = socket.until_guests_leave(announce) => {}
                () = signals.next() => {}
            }
        }
        if self.marina.running_mentions().await > 0 {
            say("Stopping the jobs that tags started. `comment list --open` will show how far each came.");
        }
        if self.marina.has_background_work().await {
            say("Waiting for the checks in the background. Ctrl+C stops them.");
        }
        self.close(signals.next()).await
    }
}

/// A project folder, and where its world is kept.
pub(crate) struct Place {
    pub(crate) root: String,
    home: PathBuf,
    state_dir: PathBuf,
}

impl Place {
    pub(crate) fn of(folder: &Path) -> Result<Self, Error> {
        let root = project_root(folder).map_err(|cause| Error::Folder { path: folder.to_owned(), cause })?;
        let home = home()?;
        Ok(Self { state_dir: home.join("projects").join(slug(&root)), root, home })
    }

    /// The shared world, seen from the same folder.
    pub(crate) fn shared(self) -> Self {
        Self { state_dir: self.home.join("world"), ..self }
    }

    #[cfg(feature = "temporal")]
    pub(crate) fn of_worker(self, name: &str) -> Self {
        Self { state_dir: self.home.join("workers").join(name), ..self }
    }

    /// For the real effects, without native agents. The place must have been created.
    pub(crate) fn settings(&self, roots: &[String]) -> Result<Settings, Error> {
        let marina_home = self.home.canonicalize().unwrap_or(self.home.clone());
        let setting =
            |variable: &str| configuration::lookup(variable).map(|given| (given.place, given.value));
        Ok(Settings {
            state_dir: self.state_dir.clone(),
            check_time_limit: settings::check_time_limit()?,
            limits: settings::limits()?,
            guards: settings::guards()?,
            data_roots: real::data_roots(roots, &marina_home, setting)?,
            containers: settings::containers()?,
            models: configuration::models()?,
            mcp: configuration::mcp_servers(),
            natives: None,
            chrome: settings::chrome(),
            temporal: settings::temporal()?,
            sandboxes: settings::sandboxes()?,
            marina_home,
        })
    }

    pub(crate) fn create(&self) -> Result<(), Error> {
        let made = DirBuilder::new().recursive(true).mode(0o700).create(&self.state_dir);
        made.map_err(|cause| Error::Home { path: self.home.clone(), cause })
    }

    pub(crate) fn shelf(&self) -> Shelf {
        Shelf(self.state_dir.join("harnesses.json"))
    }

    /// Not under Marina's home, which checks may not enter, and not among the caches, which may be deleted.
    fn worktrees(&self) -> Option<String> {
        let named = std::env::var_os("XDG_DATA_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
        let path = named
            .or_else(|| Some(std::env::home_dir()?.join(".local/share")))?
            .join("marina/worktrees")
            .join(slug(&self.root));
        let real = |known: &Path| Some(known.canonicalize().ok()?.join(path.strip_prefix(known).ok()?));
        Some(path.ancestors().find_map(real)?.to_str()?.trim_end_matches('/').to_owned())
    }

    pub(crate) fn state_dir(&self) -> &Path {
        &self.state_dir
    }

    pub(crate) fn journal_dir(&self) -> PathBuf {
        self.state_dir.join("journal")
    }
}

/// sled meets some damage with a panic, which the journal turns into an error worth more than a backtrace.
pub(crate) fn quietly<T>(use_sled: impl FnOnce() -> T) -> T {
    let hook = std::panic::take_hook();
    std::panic::set_hook(Box::new(|_| {}));
    let result = use_sled();
    std::panic::set_hook(hook);
    result
}

pub(crate) fn project_root(folder: &Path) -> io::Result<String> {
    let root = folder.canonicalize()?;
    if !root.is_dir() {
        return Err(io::ErrorKind::NotADirectory.into());
    }
    root.into_os_string().into_string().map_err(|_| io::Error::other("its path is not valid UTF-8"))
}

pub(crate) fn home() -> Result<PathBuf, Error> {
    let named = std::env::var_os("MARINA_HOME").filter(|path| !path.is_empty()).map(PathBuf::from);
    let path = named.or_else(|| Some(std::env::home_dir()?.join(".marina")));
    let path = path.ok_or_else(|| Error::Home {
        path: "~/.marina".into(),
        cause: io::Error::other("HOME is not set"),
    })?;
    std::path::absolute(&path).map_err(|cause| Error::Home { path, cause })
}

/// The folder's name, for people, and a hash of its path, for telling namesakes apart.
pub(crate) fn slug(root: &str) -> String {
    let name = root.rsplit('/').next().unwrap_or_default().chars().take(40);
    let name: String = name.map(|c| if c.is_alphanumeric() { c } else { '-' }).collect();
    format!("{}-{}", name.trim_matches('-'), hex::encode(&Sha256::digest(root)[..6]))
}
