//! Files, search, patches and Git for one project folder.
//!
//! A [`Workspace`] reads the folder, stores it as Git trees and changes it. A change is prepared
//! first, which checks everything and writes nothing, so that its caller can record the intent; it
//! is then committed whole or not at all. No path may leave the folder or enter `.git`, and the
//! user's index, HEAD and configuration are never written. Every call blocks.

mod change;
mod diff;
mod error;
mod git;
mod inventory;
mod limits;
mod list;
mod read;
mod root;
mod search;
mod snapshot;
mod text;
mod walk;

use std::path::PathBuf;
use std::sync::Arc;

use marina_engine::source::{
    Change, ContentHash, Diff, Excerpt, GitState, LineRange, Listing, Matches, Snapshot, TreeId,
};

pub use change::Prepared;
pub use error::Error;

use git::{Locator, Repository, Stores};
use root::Root;

/// One project folder. Paths given to it are relative to its root, or absolute and inside it.
#[derive(Clone, Debug)]
pub struct Workspace(Arc<Places>);

#[derive(Debug)]
struct Places {
    root: PathBuf,
    state_dir: PathBuf,
    marina_home: PathBuf,
    locator: Locator,
}

impl Workspace {
    /// `root` must be canonical. `state_dir` is created when it is first needed. Neither it nor
    /// `marina_home` counts as part of the workspace, even inside `root`.
    pub fn new(root: PathBuf, state_dir: PathBuf, marina_home: PathBuf) -> Self {
        Self(Arc::new(Places { root, state_dir, marina_home, locator: Locator::default() }))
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

    /// The working files against HEAD, whether staged, unstaged or untracked.
    pub fn diff(&self, path: Option<&str>) -> Result<Diff, Error> {
        let root = self.open()?;
        let scope = root.resolve(path.unwrap_or("."))?;
        diff::uncommitted(&root, &self.stores(self.repository()?), &scope)
    }

    /// Stores the raw bytes of tracked and unignored files, durably, as a tree.
    pub fn snapshot(&self) -> Result<Snapshot, Error> {
        snapshot::take(&self.open()?, &self.stores(self.repository()?))
    }

    /// Keeps `tree` across `git gc`, as `refs/marina/checkpoints/<name>`.
    pub fn retain(&self, tree: &TreeId, name: &str) -> Result<(), Error> {
        self.stores(self.repository()?).retain(tree, name)
    }

    pub fn compare(&self, from: &TreeId, to: &TreeId, path: Option<&str>) -> Result<Diff, Error> {
        let scope = self.open()?.resolve(path.unwrap_or("."))?;
        if from == to {
            return Ok(Diff::default());
        }
        diff::between(&self.stores(self.repository()?), from, to, &scope)
    }

    /// Checks all of `change` and works out its result, without changing any file of the workspace.
    pub fn prepare(&self, change: &Change) -> Result<Prepared, Error> {
        change::prepare(self.open()?, change, || Ok(self.stores(self.repository()?)))
    }

    fn open(&self) -> Result<Root, Error> {
        Root::open(&self.0.root, [&self.0.marina_home, &self.0.state_dir])
    }

    fn repository(&self) -> Result<Option<Repository>, Error> {
        self.0.locator.find(&self.0.root)
    }

    /// Files can be listed and searched where Git is missing or refuses the repository.
    fn repository_for_browsing(&self) -> Option<Repository> {
        self.repository().ok().flatten()
    }

    fn stores(&self, repository: Option<Repository>) -> Stores {
        Stores::new(repository, &self.0.state_dir)
    }
}
