//! Opening a folder's world, and closing it whatever happened in between.

use std::fs::DirBuilder;
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use marina_actors::real::{self, Settings};
use marina_actors::{Client, Marina, Preferences};
use marina_engine::present::{Document, Tone};
use marina_process::Scratch;
use sha2::{Digest, Sha256};

use crate::error::Error;
use crate::screen::Screen;
use crate::settings;
use crate::signals::Signals;

pub(crate) struct Launch {
    pub(crate) folder: PathBuf,
    pub(crate) fresh: bool,
    pub(crate) preferences: Preferences,
}

impl Launch {
    /// Gives `body` a connection as the folder's owner.
    pub(crate) async fn run(
        self,
        body: impl AsyncFnOnce(&mut Client) -> Result<u8, Error>,
    ) -> Result<u8, Error> {
        let mut place = Place::of(&self.folder)?;
        let (check_time_limit, limits, verify_defaults) =
            (settings::check_time_limit()?, settings::limits()?, settings::verify_defaults()?);
        let throwaway =
            self.fresh.then(|| Scratch::create(tempfile::TempDir::with_prefix("marina-fresh-")?.keep()));
        let throwaway = throwaway.transpose().map_err(Error::io("make a temporary folder"))?;
        if let Some(dir) = &throwaway {
            place.state_dir = dir.path().to_owned();
        }
        place.create()?;
        let Place { root, home, state_dir } = place;
        let marina_home = home.canonicalize().unwrap_or(home);

        let seams = quietly(|| real::seams(Settings { state_dir, marina_home, check_time_limit, limits }))?;
        let marina = Marina::start(
            seams,
            marina_actors::Config { verify_defaults, ..marina_actors::Config::folder(root) },
        )
        .await?;
        let asked_for_model = self.preferences.model.is_some();
        let code = async {
            let mut client = marina.connect_owner(self.preferences).await?;
            if asked_for_model {
                client.model()?;
            }
            body(&mut client).await
        };
        let code = code.await;
        let closed = close(marina).await;
        code.and_then(|code| closed.map(|()| code))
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

    pub(crate) fn create(&self) -> Result<(), Error> {
        let made = DirBuilder::new().recursive(true).mode(0o700).create(&self.state_dir);
        made.map_err(|cause| Error::Home { path: self.home.clone(), cause })
    }

    pub(crate) fn journal_dir(&self) -> PathBuf {
        self.state_dir.join("journal")
    }
}

async fn close(marina: Marina) -> Result<(), Error> {
    let mut signals = Signals::listen()?;
    if marina.has_background_work().await {
        Screen::stderr()
            .show(&Document::of(Tone::Quiet, "Waiting for the checks in the background. Ctrl+C stops them."));
    }
    Ok(marina.shutdown(signals.next()).await?)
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
fn slug(root: &str) -> String {
    let name = root.rsplit('/').next().unwrap_or_default().chars().take(40);
    let name: String = name.map(|c| if c.is_alphanumeric() { c } else { '-' }).collect();
    format!("{}-{}", name.trim_matches('-'), hex::encode(&Sha256::digest(root)[..6]))
}
