//! Finds the repository that a workspace belongs to.

use std::collections::HashSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::{Format, Git, Id, records};
use crate::Error;
use crate::paths::{parents, path_from};

/// Only `git gc --prune=now` removes objects this new, and it can do so just after any snapshot too.
const TRUSTED_AS_STORED: Duration = Duration::from_secs(1);

#[derive(Clone, Debug)]
pub(crate) struct Repository {
    /// The workspace's root. Git runs there, so the paths it prints are the workspace's.
    pub(crate) dir: PathBuf,
    pub(crate) format: Format,
    /// The root of the working tree.
    top: PathBuf,
    /// The tree that was last found whole in it, and when.
    last_stored: Arc<Mutex<Option<(Id, Instant)>>>,
}

impl Repository {
    pub(crate) fn git(&self, name: &'static str) -> Git {
        Git::new(&self.dir, name)
    }

    /// The same repository, seen from the root of its working tree.
    pub(crate) fn whole(&self) -> Self {
        Self { dir: self.top.clone(), ..self.clone() }
    }

    /// The workspace's place in the working tree; empty at its root.
    pub(crate) fn subfolder(&self) -> &Path {
        self.dir.strip_prefix(&self.top).unwrap_or(Path::new(""))
    }

    /// Runs `store`, unless it has just succeeded for the same tree. A submission hashes the same files several times.
    pub(crate) fn store_once(
        &self,
        tree: Id,
        store: impl FnOnce() -> Result<(), Error>,
    ) -> Result<(), Error> {
        let last = || self.last_stored.lock().unwrap_or_else(PoisonError::into_inner);
        if !last().is_some_and(|(stored, at)| stored == tree && at.elapsed() < TRUSTED_AS_STORED) {
            store()?;
            *last() = Some((tree, Instant::now()));
        }
        Ok(())
    }

    /// The repository whose working tree starts exactly at `dir`.
    pub(crate) fn rooted_at(dir: &Path) -> Result<Option<Self>, Error> {
        let found = if is_repository(dir) { Self::discover(dir)? } else { None };
        Ok(found.filter(|found| found.top == dir))
    }

    /// `None` if nothing has that name, as with `HEAD` before the first commit.
    pub(crate) fn resolve(&self, revision: &str) -> Result<Option<Id>, Error> {
        let git = self.git("rev-parse").args(["--quiet", "--verify", "--end-of-options", revision]);
        Ok(git.answer()?.and_then(|id| Id::parse(id.trim_ascii_end())))
    }

    /// Where the objects are, which linked worktrees share.
    pub(crate) fn common_dir(&self) -> Result<PathBuf, Error> {
        let output = self.git("rev-parse").args(["--path-format=absolute", "--git-common-dir"]).output()?;
        Ok(path_from(output.strip_suffix(b"\n").unwrap_or(&output)))
    }

    /// Every directory with a tracked file somewhere under it.
    pub(crate) fn tracked_dirs(&self) -> Result<HashSet<PathBuf>, Error> {
        let paths: Vec<_> = records(&self.git("ls-files").args(["-z"]).output()?).map(path_from).collect();
        let dirs: HashSet<_> = paths.iter().flat_map(|path| parents(path)).collect();
        Ok(dirs.into_iter().map(PathBuf::from).collect())
    }

    fn discover(dir: &Path) -> Result<Option<Self>, Error> {
        let git =
            Git::new(dir, "rev-parse").args(["--is-inside-work-tree", "--show-object-format", "--show-cdup"]);
        let captured = git.capture()?;
        // Git has no exit code of its own for this.
        if String::from_utf8_lossy(&captured.stderr).contains("not a git repository") {
            return Ok(None);
        }
        let output = git.accept(captured)?;
        let (format, up) = match output.split(|&byte| byte == b'\n').collect::<Vec<_>>()[..] {
            [b"false", ..] => return Ok(None),
            [b"true", b"sha1", up, ..] => (Format::Sha1, up),
            [b"true", b"sha256", up, ..] => (Format::Sha256, up),
            _ => return Err(git.unreadable()),
        };
        let top = dir.ancestors().nth(path_from(up).iter().count()).ok_or_else(|| git.unreadable())?;
        Ok(Some(Self { dir: dir.into(), format, top: top.into(), last_stored: Arc::default() }))
    }

    fn ignores_workspace(&self) -> Result<bool, Error> {
        Ok(self.dir != self.top && self.git("check-ignore").args(["--quiet", "."]).answer()?.is_some())
    }
}

/// Remembers a repository for as long as the nearest `.git` stays the same file.
#[derive(Debug, Default)]
pub(crate) struct Locator(Mutex<Option<(Marker, Repository)>>);

/// The path and inode of a `.git`.
type Marker = (PathBuf, u64);

impl Locator {
    pub(crate) fn find(&self, root: &Path) -> Result<Option<Repository>, Error> {
        let marker = root.ancestors().filter(|dir| is_repository(dir)).find_map(|dir| {
            let git = dir.join(".git");
            let inode = git.metadata().ok()?.ino();
            Some((git, inode))
        });
        let Some(marker) = marker else { return Ok(None) };
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if known.as_ref().is_none_or(|(seen, _)| *seen != marker) {
            *known = Repository::discover(root)?.map(|repository| (marker, repository));
        }
        let Some((_, repository)) = known.clone() else { return Ok(None) };
        drop(known);
        Ok((!repository.ignores_workspace()?).then_some(repository))
    }
}

pub(crate) fn is_repository(dir: &Path) -> bool {
    let git = dir.join(".git");
    git.is_file() || git.join("HEAD").exists()
}
