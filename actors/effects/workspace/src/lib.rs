//! Files, search, patches and Git for one project folder.
//!
//! A [`Workspace`] reads the folder, stores it as Git trees, lays out copies of it for checks to run
//! in, and changes it. A change is prepared first, which checks everything and writes nothing, so
//! that its caller can record the intent; it is then committed whole or not at all. No path may leave
//! the folder or enter `.git`, and only [`Workspace::commit`] writes the user's index or HEAD. Every
//! call blocks. Each module adds its own operations to [`Workspace`].

mod browse;
mod capture;
mod change;
mod committed;
mod copy;
mod credentials;
mod delivery;
mod diff;
mod error;
mod files;
mod git;
mod history;
mod limits;
mod paths;
mod snapshot;
mod survey;
mod worktree;

use std::path::PathBuf;
use std::sync::Arc;

use marina_engine::project::ownership::Rewrite;
use marina_engine::project::source::TreeId;
use marina_process::Cancel;

pub use self::history::amend::Amendment;
pub use self::history::checkpoints::{expire, follow_move};
pub use self::history::heartbeat::Heartbeat;
pub use capture::Parcel;
pub use change::Prepared;
pub use copy::Copy;
pub use credentials::is_shaped as is_credential_file;
pub use error::Error;
pub use git::tree_of_commit;
pub use limits::Limits;

use self::files::inventory::{self, Tracking};
use self::files::root::Root;
use self::files::walk;
use git::{Repository, Stores};

/// One project folder. Paths given to it are relative to its root, or absolute and inside it.
#[derive(Clone, Debug)]
pub struct Workspace {
    places: Arc<Places>,
    limits: Limits,
    /// The folder of the repositories that hold checkpoints.
    vaults: PathBuf,
    withholds_credentials: bool,
    hides_ignored: bool,
    /// Stops the laying out of a copy.
    cancel: Cancel,
}

#[derive(Debug)]
struct Places {
    root: PathBuf,
    state_dir: PathBuf,
    marina_home: PathBuf,
    comparisons: diff::Comparisons,
    surveyor: survey::Surveyor,
    /// Each heartbeat holds one while it lasts.
    commands: Arc<()>,
}

impl Workspace {
    /// `root` must be canonical. `state_dir` is created when it is first needed. Neither it nor
    /// `marina_home` counts as part of the workspace, even inside `root`.
    pub fn new(root: PathBuf, state_dir: PathBuf, marina_home: PathBuf) -> Self {
        let vaults = state_dir.join("checkpoints");
        let (comparisons, surveyor, commands) = Default::default();
        let places = Arc::new(Places { root, state_dir, marina_home, comparisons, surveyor, commands });
        let (limits, cancel) = Default::default();
        Self { places, limits, vaults, withholds_credentials: false, hides_ignored: false, cancel }
    }

    /// Keeps checkpoints in `vaults`, in place of a folder in `state_dir`.
    #[must_use]
    pub fn keeping_checkpoints_in(self, vaults: PathBuf) -> Self {
        Self { vaults, ..self }
    }

    /// The same folder, in which neither credential files nor ignored files can be used.
    #[must_use]
    pub fn for_visitors(&self) -> Self {
        Self { hides_ignored: true, ..self.withholding_credentials() }
    }

    /// The same folder, in which files named like credentials cannot be read, searched, diffed or edited.
    #[must_use]
    pub fn withholding_credentials(&self) -> Self {
        Self { withholds_credentials: true, ..self.clone() }
    }

    /// The same folder, whose copies are given up once `cancel` is set.
    #[must_use]
    pub fn cancelled_by(&self, cancel: &Cancel) -> Self {
        Self { cancel: cancel.clone(), ..self.clone() }
    }

    /// Another folder, with the same limits and the same place for state.
    #[must_use]
    pub fn at(&self, root: PathBuf) -> Self {
        Self::new(root, self.places.state_dir.clone(), self.places.marina_home.clone())
            .with_limits(self.limits)
            .keeping_checkpoints_in(self.vaults.clone())
    }

    pub fn with_limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Whether `path` names something that the workspace may use.
    pub fn exists(&self, path: &str) -> bool {
        self.open().is_ok_and(|root| root.resolve_existing(path).is_ok())
    }

    /// The temporary files that an interrupted change left near `paths`. One may be the only copy of a
    /// file that the change was deleting.
    pub fn leftovers(&self, paths: &[String]) -> Vec<String> {
        self.open().map(|root| root.temporaries_near(paths)).unwrap_or_default()
    }

    /// The workspace's part of the commit at HEAD, if there is one.
    pub fn head_tree(&self) -> Result<Option<TreeId>, Error> {
        let Some(repository) = self.repository()? else { return Ok(None) };
        let place = format!("HEAD:{}", repository.subfolder().display());
        Ok(repository.resolve(&place)?.map(|tree| TreeId(tree.to_string())))
    }

    /// The folder by which its checkpoints are known: its repository's main working tree, or else itself.
    pub fn project(&self) -> Result<PathBuf, Error> {
        Ok(self.repository()?.map_or(self.places.root.clone(), |repository| repository.home().into()))
    }

    /// Stores the files of a change as they are and as they will be. It writes none of the workspace's.
    pub fn keep(&self, change: &Prepared) -> Result<Vec<Rewrite>, Error> {
        change.keep(self.stores()?.private())
    }

    /// Whether it holds a repository that Git does not ignore, other than a submodule whose settings lie in `.git`.
    pub fn has_nested_repository(&self) -> Result<bool, Error> {
        let Some(repository) = self.repository()?.as_ref().map(Repository::whole) else { return Ok(false) };
        let has_own_settings = |folder: PathBuf| {
            let link = std::fs::read_to_string(folder.join(".git")).unwrap_or_default();
            let settings = folder.join(link.trim_end().strip_prefix("gitdir: ").unwrap_or(".git"));
            settings.canonicalize().is_ok_and(|real| !real.starts_with(repository.home().join(".git")))
        };
        let entries = inventory::take_with_caches(&self.whole(&repository)?.0, &repository)?;
        let mut nested = entries.iter().filter(|entry| matches!(entry.tracking, Tracking::Nested(_)));
        Ok(nested.any(|entry| has_own_settings(repository.dir.join(&entry.path))))
    }

    /// The secrets in its credential files, and in the addresses that Git's settings and the environment hold.
    pub fn secrets(&self) -> Vec<String> {
        let texts = self
            .credential_files()
            .into_iter()
            .map(|path| credentials::text_of(&self.places.root.join(path)));
        let settings =
            self.repository_for_browsing().map(|own| credentials::text_of(&own.home().join(".git/config")));
        let variables = std::env::vars_os().filter_map(|(_, value)| value.into_string().ok());
        let addresses = variables.chain(settings).filter(|text| text.contains("://"));
        let in_addresses = addresses.flat_map(|text| credentials::unnamed_secrets(&text));
        texts.flat_map(|text| credentials::secrets_in(&text)).chain(in_addresses).collect()
    }

    /// The bytes at each path, or `None` where no file is. Those of a link are its target.
    pub fn file_at(&self, tree: &TreeId, paths: &[String]) -> Result<Vec<Option<Vec<u8>>>, Error> {
        let root = self.open()?;
        let paths: Vec<_> = paths.iter().map(|path| root.literal(path)).collect::<Result<_, _>>()?;
        self.stores()?.with_holder(tree, |store, id| store.look_up(id, &paths))
    }

    fn credential_files(&self) -> Vec<PathBuf> {
        let Places { root, marina_home, .. } = &*self.places;
        credentials::files_under(root, |dir| {
            dir.ends_with(".git") || dir == marina_home || walk::is_cache(dir)
        })
    }

    fn candidate_repository(&self) -> Result<Repository, Error> {
        self.repository()?.ok_or(Error::NothingToCapture)
    }

    /// The files and objects of the repository from its root, which may lie above the workspace.
    fn whole(&self, repository: &Repository) -> Result<(Root, Stores), Error> {
        let whole = repository.whole();
        Ok((self.open()?.at(&whole.dir)?, self.stores_of(Some(whole))))
    }

    fn open(&self) -> Result<Root, Error> {
        let mut root =
            Root::open(&self.places.root, [&self.places.marina_home, &self.places.state_dir], self.limits)?;
        root.withholds_credentials = self.withholds_credentials;
        if self.hides_ignored {
            root.hides = walk::is_ignored;
            // Seen from inside an ignored folder, no file is ignored.
            let own = &self.places.root;
            let top = own.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(own);
            if top != own
                && walk::is_ignored(&self.at(top.to_owned()).open()?, own.strip_prefix(top).unwrap_or(top))
            {
                return Err(Error::Hidden(own.clone()));
            }
        }
        Ok(root)
    }

    fn repository(&self) -> Result<Option<Repository>, Error> {
        git::locate(&self.places.root)
    }

    /// Files can be listed and searched where Git is missing or refuses the repository.
    fn repository_for_browsing(&self) -> Option<Repository> {
        self.repository().ok().flatten()
    }

    fn stores(&self) -> Result<Stores, Error> {
        Ok(self.stores_of(self.repository()?))
    }

    fn stores_of(&self, repository: Option<Repository>) -> Stores {
        Stores::new(&self.places.root, repository, &self.vaults, &self.places.state_dir)
    }
}
