//! A project folder, and where its world is kept.

use std::path::{Path, PathBuf};

use marina_actors::real::{self, Settings};

use crate::config;
use crate::config::harness::HarnessStore;
use crate::config::settings;
use crate::process::error::Error;
use crate::process::home::{self, project_root, slug};

pub(crate) struct Place {
    pub(crate) root: String,
    home: PathBuf,
    state_dir: PathBuf,
}

impl Place {
    pub(crate) fn of(folder: &Path) -> Result<Self, Error> {
        let root = project_root(folder).map_err(|cause| Error::Folder { path: folder.to_owned(), cause })?;
        distrust(root.as_ref());
        let home = home::dir()?;
        Ok(Self { state_dir: home.join("projects").join(slug(&root)), root, home })
    }

    /// The shared world, seen from the same folder.
    pub(crate) fn shared(self) -> Self {
        Self { state_dir: self.home.join("world"), ..self }
    }

    /// A world that is kept in `state_dir` instead.
    pub(crate) fn kept_in(self, state_dir: &Path) -> Self {
        Self { state_dir: state_dir.to_owned(), ..self }
    }

    #[cfg(feature = "temporal")]
    pub(crate) fn of_checker(self, name: &str) -> Self {
        Self { state_dir: self.home.join("workers").join(name), ..self }
    }

    /// For the real effects, without native agents. The place must have been created.
    pub(crate) fn settings(&self, roots: &[String]) -> Result<Settings, Error> {
        let marina_home = self.marina_home();
        let setting = |variable: &str| config::lookup(variable).map(|given| (given.place, given.value));
        Ok(Settings {
            state_dir: self.state_dir.clone(),
            check_time_limit: settings::check_time_limit()?,
            limits: settings::limits()?,
            guards: settings::guards()?,
            data_roots: real::data_roots(roots, &marina_home, setting)?,
            containers: settings::containers()?,
            models: config::models()?,
            mcp: config::mcp_servers(),
            natives: None,
            chrome: settings::chrome(),
            temporal: settings::temporal()?,
            sandboxes: settings::sandboxes()?,
            marina_home,
        })
    }

    pub(crate) fn marina_home(&self) -> PathBuf {
        self.home.canonicalize().unwrap_or(self.home.clone())
    }

    pub(crate) fn create(&self) -> Result<(), Error> {
        let made = home::create_private(&self.state_dir);
        made.map_err(Error::home(&self.home))
    }

    pub(crate) fn store(&self) -> HarnessStore {
        HarnessStore(self.state_dir.join("harnesses.json"))
    }

    /// Not under Marina's home, which checks may not enter, and not among the caches, which may be deleted.
    /// Worktrees go by the project's `first_path`, so that they stay its own when it moves.
    pub(crate) fn worktrees(first_path: &str) -> Option<String> {
        let named = std::env::var_os("XDG_DATA_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
        let data = named.or_else(|| Some(std::env::home_dir()?.join(".local/share")))?;
        let path = data.join("marina/worktrees").join(slug(first_path));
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

/// Call it before Git runs for a folder, so that no `git` is taken from where the folder's commands can write.
pub(crate) fn distrust(folder: &Path) {
    // A folder or a setting that cannot be read is reported by whatever needs it.
    let Ok(root) = folder.canonicalize() else { return };
    let writable = super::settings::guards().map(|guards| guards.writable_paths).unwrap_or_default();
    marina_actors::real::distrust(&root, &writable);
}
