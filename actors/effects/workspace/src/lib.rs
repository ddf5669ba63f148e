//! Files, search, patches and Git for one project folder.
//!
//! A [`Workspace`] reads the folder, stores it as Git trees, lays out copies of it for checks to run
//! in, and changes it. A change is prepared first, which checks everything and writes nothing, so
//! that its caller can record the intent; it is then committed whole or not at all. No path may leave
//! the folder or enter `.git`, and the user's index, HEAD and configuration are never written. Every
//! call blocks.

mod browse;
mod capture;
mod change;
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
mod worktree;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use marina_engine::evidence::borrowing::Lending;
use marina_engine::project::ownership::{Act, Rewrite, Share};
use marina_engine::project::source::{
    Candidate, Capture, Change, ContentHash, Excerpt, FileDigest, GitState, LineRange, Listing, Matches,
    Retention, Snapshot, TreeId, Worktree,
};

pub use self::history::amend::Amendment;
pub use self::history::checkpoints::{expire, follow_move};
pub use self::history::heartbeat::Heartbeat;
pub use capture::Parcel;
pub use change::Prepared;
pub use copy::Copy;
pub use error::Error;
pub use git::tree_of_commit;
pub use limits::Limits;

use self::browse::{list, search};
use self::files::root::Root;
use self::files::{read, walk};
use self::history::{amend, checkpoints, heartbeat, share};
use git::{Locator, Repository, Stores};
use marina_engine::project::diff::Diff;

/// One project folder. Paths given to it are relative to its root, or absolute and inside it.
#[derive(Clone, Debug)]
pub struct Workspace {
    places: Arc<Places>,
    limits: Limits,
    /// The folder of the repositories that hold checkpoints.
    vaults: PathBuf,
    withholds_credentials: bool,
    hides_ignored: bool,
}

#[derive(Debug)]
struct Places {
    root: PathBuf,
    state_dir: PathBuf,
    marina_home: PathBuf,
    locator: Locator,
    comparisons: diff::Comparisons,
}

impl Workspace {
    /// `root` must be canonical. `state_dir` is created when it is first needed. Neither it nor
    /// `marina_home` counts as part of the workspace, even inside `root`.
    pub fn new(root: PathBuf, state_dir: PathBuf, marina_home: PathBuf) -> Self {
        let vaults = state_dir.join("checkpoints");
        let places = Arc::new(Places {
            root,
            state_dir,
            marina_home,
            locator: Locator::default(),
            comparisons: Default::default(),
        });
        Self { places, limits: Limits::default(), vaults, withholds_credentials: false, hides_ignored: false }
    }

    /// In place of a folder in `state_dir`.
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

    /// Everything under `dir` that is not ignored. An ignored `dir` is listed, since it was asked for.
    pub fn list(&self, dir: Option<&str>) -> Result<Listing, Error> {
        list::list(&self.open()?, self.repository_for_browsing().as_ref(), dir)
    }

    pub fn read(&self, path: &str, range: Option<LineRange>) -> Result<Excerpt, Error> {
        read::read(&self.open()?, path, range)
    }

    /// Lines that hold `query` literally or match it as a regex, in any case unless it has a capital.
    pub fn search(&self, query: &str, path: Option<&str>) -> Result<Matches, Error> {
        search::search(&self.open()?, self.repository_for_browsing().as_ref(), query, path)
    }

    /// `None` if the file is absent.
    pub fn hash(&self, path: &str) -> Result<Option<ContentHash>, Error> {
        read::hash(&self.open()?, path)
    }

    /// The temporary files that an interrupted change left near `paths`. One may be the only copy of a
    /// file that the change was deleting.
    pub fn leftovers(&self, paths: &[String]) -> Vec<String> {
        self.open().map(|root| root.temporaries_near(paths)).unwrap_or_default()
    }

    pub fn git_state(&self) -> Result<GitState, Error> {
        let root = self.open()?;
        match self.repository() {
            Ok(Some(repository)) => diff::git_state(&root, &self.stores(Some(repository))),
            Ok(None) => Ok(match git::probe(root.path()) {
                Ok(()) => GitState::NoRepository,
                Err(error) => GitState::Unavailable { reason: error.to_string() },
            }),
            Err(error) => Ok(GitState::Unavailable { reason: error.to_string() }),
        }
    }

    /// The workspace's part of the commit at HEAD, if there is one.
    pub fn head_tree(&self) -> Result<Option<TreeId>, Error> {
        let Some(repository) = self.repository()? else { return Ok(None) };
        let place = format!("HEAD:{}", repository.subfolder().display());
        Ok(repository.resolve(&place)?.map(|tree| TreeId(tree.to_string())))
    }

    /// The working files against HEAD, whether staged, unstaged or untracked.
    pub fn diff(&self, path: Option<&str>) -> Result<Diff, Error> {
        let root = self.open()?;
        let scope = root.resolve(path.unwrap_or("."))?;
        diff::uncommitted(&root, &self.stores(self.repository()?), &scope).map(|diff| root.screen(diff))
    }

    /// Stores the raw bytes of tracked and unignored files, durably, as a tree.
    pub fn snapshot(&self) -> Result<Snapshot, Error> {
        snapshot::take(&self.open()?, &self.stores(self.repository()?))
    }

    /// Keeps a snapshot as a checkpoint.
    pub fn retain(&self, tree: &TreeId, name: &str, retention: Retention) -> Result<(), Error> {
        checkpoints::retain(&self.stores(self.repository()?), tree, name, retention)
    }

    /// Moves the checkpoints that format 1 kept elsewhere, such as in the project's repository.
    pub fn move_checkpoints_home(&self) -> Result<(), Error> {
        checkpoints::move_home(&self.stores(self.repository()?), &self.places.state_dir)
    }

    /// The folder by which its checkpoints are known: its repository's main working tree, or else itself.
    pub fn project(&self) -> Result<PathBuf, Error> {
        Ok(self.repository()?.map_or(self.places.root.clone(), |repository| repository.home().into()))
    }

    /// Stores the files of a change as they are and as they will be. It writes none of the workspace's.
    pub fn keep(&self, change: &Prepared) -> Result<Vec<Rewrite>, Error> {
        change.keep(self.stores(self.repository()?).private())
    }

    /// To be held while a command runs.
    pub fn heartbeat(&self) -> Heartbeat {
        Heartbeat::start(self.places.state_dir.clone())
    }

    /// Which of the differences between two snapshots come of `acts`. The trees that say so are kept as checkpoints are.
    pub fn share(&self, start: &TreeId, end: &TreeId, acts: &[Act]) -> Result<Share, Error> {
        let stores = self.stores(self.repository()?);
        let is_later =
            |path: &Path| heartbeat::is_later(&self.places.root.join(path), &self.places.state_dir);
        let share = share::take(&self.open()?, &stores, [start, end], acts, &is_later)?;
        for tree in
            BTreeSet::from([&share.before, &share.after, end]).into_iter().filter(|tree| *tree != start)
        {
            checkpoints::retain(&stores, tree, &tree.0, Retention::Expiring)?;
        }
        Ok(share)
    }

    /// The secrets in its credential files.
    pub fn secrets(&self) -> Vec<String> {
        let Places { root, marina_home, .. } = &*self.places;
        credentials::secrets_under(root, |dir| {
            dir.ends_with(".git") || dir == marina_home || walk::is_cache(dir)
        })
    }

    pub fn compare(&self, from: &TreeId, to: &TreeId, path: Option<&str>) -> Result<Diff, Error> {
        self.compare_up_to(from, to, path, limits::MAX_DIFF_BYTES)
    }

    /// With far more of its text, for a reader who turns pages.
    pub fn compare_at_length(&self, from: &TreeId, to: &TreeId) -> Result<Diff, Error> {
        self.compare_up_to(from, to, None, limits::MAX_PAGED_DIFF_BYTES)
    }

    fn compare_up_to(
        &self,
        from: &TreeId,
        to: &TreeId,
        path: Option<&str>,
        bytes: usize,
    ) -> Result<Diff, Error> {
        let root = self.open()?;
        let scope = root.resolve(path.unwrap_or("."))?;
        if from == to {
            return Ok(Diff::default());
        }
        let diff =
            self.places.comparisons.between(&self.stores(self.repository()?), from, to, scope, bytes)?;
        Ok(root.screen(diff))
    }

    /// Checks all of `change` and works out its result, without changing any file of the workspace.
    pub fn prepare(&self, change: &Change) -> Result<Prepared, Error> {
        change::prepare(self.open()?, change, || Ok(self.stores(self.repository()?)))
    }

    /// Stores the raw bytes of the whole repository's tracked and unignored files, or refuses where a
    /// tree could not stand for them.
    pub fn capture(&self) -> Result<Capture, Error> {
        let repository = self.candidate_repository()?;
        let (root, stores) = self.whole(&repository)?;
        capture::take(&root, &stores, repository.subfolder())
    }

    /// Commits the tree on top of its base, at `refs/marina/candidates/<name>`.
    pub fn retain_candidate(&self, capture: &Capture, name: &str) -> Result<Candidate, Error> {
        capture::retain(&self.candidate_repository()?, capture, name)
    }

    /// Whether the ref still points at the recorded commit.
    pub fn is_retained(&self, candidate: &Candidate) -> Result<bool, Error> {
        self.repository()?.map_or(Ok(false), |repository| capture::is_retained(&repository, candidate))
    }

    /// Deletes the ref, unless it is gone or someone has moved it.
    pub fn retire(&self, candidate: &Candidate) -> Result<(), Error> {
        self.repository()?.map_or(Ok(()), |repository| capture::retire(&repository, candidate))
    }

    /// Puts a captured tree on a remote, as a commit with no parent.
    pub fn push_tree(&self, tree: &TreeId, parcel: Parcel<'_>) -> Result<(), Error> {
        parcel.push(&self.candidate_repository()?, tree)
    }

    pub fn withdraw_tree(&self, parcel: Parcel<'_>) -> Result<(), Error> {
        parcel.withdraw(&self.candidate_repository()?)
    }

    /// Makes this folder a repository that holds `tree`, and refuses a parcel that is another.
    pub fn fetch_tree(&self, tree: &TreeId, parcel: Parcel<'_>) -> Result<(), Error> {
        parcel.fetch(&self.places.root, tree, |repository| self.stores(Some(repository)))
    }

    /// Fills the empty `dir` with exactly what was captured, and what it is lent.
    pub fn lay_out_candidate(&self, capture: &Capture, lending: &Lending, dir: &Path) -> Result<Copy, Error> {
        let (root, stores) = self.whole(&self.candidate_repository()?)?;
        copy::of_candidate(&root, stores, capture, lending, dir)
    }

    /// The ignored files and empty directories that a copy of `capture` could be lent, by their paths from here.
    pub fn lendable(&self, capture: &Capture) -> Result<Vec<String>, Error> {
        let (root, stores) = self.whole(&self.candidate_repository()?)?;
        copy::lendable(&root, &stores, capture)
    }

    /// Fills the empty `dir` with a snapshot amid the live folder's surroundings: the rest of the
    /// repository, nested repositories, installed dependencies, empty directories, and the ignored files
    /// that are not at or under `withheld`.
    pub fn lay_out_tree(&self, tree: &TreeId, withheld: &[String], dir: &Path) -> Result<Copy, Error> {
        let repository = self.repository()?;
        let (root, stores) = match &repository {
            Some(repository) => self.whole(repository)?,
            None => (self.open()?, self.stores(None)),
        };
        let subfolder = repository.as_ref().map_or(Path::new(""), Repository::subfolder);
        copy::of_snapshot(&root, &stores, subfolder, tree, withheld, dir)
    }

    /// Copies just these files into `dir`. The digests are of the bytes that were copied.
    pub fn lay_out_files(&self, paths: &[String], dir: &Path) -> Result<Vec<FileDigest>, Error> {
        delivery::lay_out(&self.open()?, paths, dir)
    }

    /// Each path must be relative and name a regular file, through no symbolic link.
    pub fn digests(&self, paths: &[String]) -> Result<Vec<FileDigest>, Error> {
        delivery::digests(&self.open()?, paths)
    }

    /// A file's text and the digest of the same bytes, under the rules of [`Self::digests`].
    pub fn read_whole(&self, path: &str, limit_bytes: u64) -> Result<(String, FileDigest), Error> {
        delivery::read_whole(&self.open()?, path, limit_bytes)
    }

    /// A regular file's bytes, with their digest under its real path.
    pub fn read_bytes(&self, path: &str, limit_bytes: u64) -> Result<(Vec<u8>, FileDigest), Error> {
        read::bytes(&self.open()?, path, limit_bytes)
    }

    /// The bytes at each path, or `None` where no file is. Those of a link are its target.
    pub fn file_at(&self, tree: &TreeId, paths: &[String]) -> Result<Vec<Option<Vec<u8>>>, Error> {
        let root = self.open()?;
        let paths: Vec<_> = paths.iter().map(|path| root.literal(path)).collect::<Result<_, _>>()?;
        self.stores(self.repository()?).with_holder(tree, |store, id| store.look_up(id, &paths))
    }

    /// Stores `tree` with `changes` made in order. No file of the workspace is touched.
    pub fn amend(
        &self,
        tree: &TreeId,
        from: &TreeId,
        changes: &[(String, Amendment)],
    ) -> Result<TreeId, Error> {
        amend::amend(&self.open()?, &self.stores(self.repository()?), tree, from, changes)
    }

    /// Checks HEAD out at `path`, on no branch.
    pub fn add_worktree(&self, path: &Path) -> Result<Worktree, Error> {
        worktree::add(self.repository()?, path)
    }

    /// What the whole repository ignores, without caches and installed packages.
    pub fn ignored_files(&self) -> Result<Vec<String>, Error> {
        self.repository()?.map_or(Ok(Vec::new()), |repository| worktree::ignored(&repository.whole()))
    }

    /// Its files go too, whatever they hold. It is refused if its HEAD has moved.
    pub fn remove_worktree(&self, worktree: &Worktree) -> Result<(), Error> {
        worktree::remove(self.repository()?, worktree)
    }

    fn candidate_repository(&self) -> Result<Repository, Error> {
        self.repository()?.ok_or(Error::NothingToCapture)
    }

    /// The files and objects of the repository from its root, which may lie above the workspace.
    fn whole(&self, repository: &Repository) -> Result<(Root, Stores), Error> {
        let whole = repository.whole();
        Ok((self.open()?.at(&whole.dir)?, self.stores(Some(whole))))
    }

    fn open(&self) -> Result<Root, Error> {
        let mut root =
            Root::open(&self.places.root, [&self.places.marina_home, &self.places.state_dir], self.limits)?;
        root.withholds_credentials = self.withholds_credentials;
        if self.hides_ignored {
            root.hides = walk::is_ignored;
            // Seen from inside an ignored folder, no file is ignored.
            let top = self
                .places
                .root
                .ancestors()
                .find(|folder| folder.join(".git").exists())
                .unwrap_or(&self.places.root);
            let inside = self.places.root.strip_prefix(top).unwrap_or(top);
            if top != self.places.root && walk::is_ignored(&self.at(top.to_owned()).open()?, inside) {
                return Err(Error::Hidden(self.places.root.clone()));
            }
        }
        Ok(root)
    }

    fn repository(&self) -> Result<Option<Repository>, Error> {
        self.places.locator.find(&self.places.root)
    }

    /// Files can be listed and searched where Git is missing or refuses the repository.
    fn repository_for_browsing(&self) -> Option<Repository> {
        self.repository().ok().flatten()
    }

    fn stores(&self, repository: Option<Repository>) -> Stores {
        Stores::new(&self.places.root, repository, &self.vaults, &self.places.state_dir)
    }
}
