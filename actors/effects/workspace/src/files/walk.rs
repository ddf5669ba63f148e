//! Finds files in process, by Git's ignore rules, with or without a repository.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Instant;

use ignore::{DirEntry, WalkBuilder, WalkState};
use parking_lot::Mutex;

use crate::Error;
use crate::files::root::{Root, Stat};
use crate::git::{Repository, is_repository, locate};
use crate::limits::{MAX_BROWSED_PATHS, SCAN_TIME};
use crate::paths::parents;

/// An untracked directory with one of these names, or one of these files in it, is a tool's cache.
pub(crate) const CACHE_NAMES: [&str; 2] = ["node_modules", "__pycache__"];
const CACHE_MARKERS: [&str; 2] = ["CACHEDIR.TAG", "pyvenv.cfg"];

pub(crate) struct Entry {
    pub(crate) path: PathBuf,
    pub(crate) kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    File,
    Link,
    Directory,
    /// A nested repository that was not entered.
    Repository,
}

/// Everything below the directory `scope`, in no order, nested repositories included.
pub(crate) fn browse(
    root: &Root,
    repository: Option<&Repository>,
    scope: &Path,
) -> Result<Vec<Entry>, Error> {
    let walk = Walk::browsing(root, repository, scope);
    let mut entries = walk.unignored()?;
    if !entries.iter().any(|entry| entry.path == scope) {
        entries = Walk { repository: None, ..walk }.from(scope)?;
    }
    entries.retain(|entry| entry.path != scope);
    Ok(entries)
}

/// Whether a path that exists is ignored.
pub(crate) fn is_ignored(root: &Root, path: &Path) -> bool {
    let repository = locate(root.path()).ok().flatten();
    let walk = Walk::browsing(root, repository.as_ref(), path);
    !walk.unignored().is_ok_and(|entries| entries.iter().any(|entry| entry.path == path))
}

/// Everything in a folder that has no repository, in no order.
pub(crate) fn unversioned(root: &Root) -> Result<Vec<Entry>, Error> {
    let scope = Path::new("");
    let walk = Walk { root, repository: None, scope, enter_nested: false, limit: root.limits.paths };
    walk.from(scope).map_err(|error| match error {
        Error::TooManyToBrowse { limit, culprit } => Error::TooManyPaths { limit, culprit },
        other => other,
    })
}

struct Walk<'a> {
    root: &'a Root,
    repository: Option<&'a Repository>,
    scope: &'a Path,
    enter_nested: bool,
    limit: u64,
}

impl<'a> Walk<'a> {
    fn browsing(root: &'a Root, repository: Option<&'a Repository>, scope: &'a Path) -> Self {
        Self { root, repository, scope, enter_nested: true, limit: MAX_BROWSED_PATHS as u64 }
    }

    /// No ignore rule applies to a tracked file.
    fn unignored(&self) -> Result<Vec<Entry>, Error> {
        let tracked =
            || self.repository.and_then(|found| found.tracked_though_ignored().ok()).unwrap_or_default();
        // Starting at the root lets each `.gitignore` on the way apply.
        let (entries, tracked) = rayon::join(|| self.from(Path::new("")), tracked);
        let (mut entries, mut missed, mut files) = (entries?, BTreeMap::new(), self.root.files());
        for path in tracked.iter().filter(|path| path.starts_with(self.scope) && self.root.admits(path)) {
            let Ok(Some(Stat::Blob { mode, .. })) = files.stat(path) else { continue };
            missed.insert(path.as_path(), if mode.is_regular() { Kind::File } else { Kind::Link });
            missed.extend(
                parents(path).filter(|dir| dir.starts_with(self.scope)).map(|dir| (dir, Kind::Directory)),
            );
        }
        entries.iter().for_each(|entry| _ = missed.remove(entry.path.as_path()));
        entries.extend(missed.into_iter().map(|(path, kind)| Entry { path: path.into(), kind }));
        Ok(entries)
    }

    fn from(&self, start: &Path) -> Result<Vec<Entry>, Error> {
        let started = Instant::now();
        let tracked = OnceLock::new();
        let found = Mutex::new(Vec::new());
        let mut builder = WalkBuilder::new(self.root.path().join(start));
        let in_repository = self.repository.is_some();
        builder.hidden(false).ignore(false).parents(in_repository).require_git(in_repository);
        builder.current_dir(self.root.path()).build_parallel().run(|| {
            Box::new(|entry| {
                // Like Git, pass over a directory that cannot be read and a pattern that is malformed.
                let Ok(entry) = entry else { return WalkState::Continue };
                let Some(entry) = self.admit(&entry, &tracked) else { return WalkState::Skip };
                let next = if entry.kind == Kind::Repository { WalkState::Skip } else { WalkState::Continue };
                let mut found = found.lock();
                if entry.path.starts_with(self.scope) {
                    found.push(entry);
                }
                if found.len() as u64 > self.limit || started.elapsed() > SCAN_TIME {
                    WalkState::Quit
                } else {
                    next
                }
            })
        });
        let found = found.into_inner();
        let culprit = || heaviest(found.iter().map(|entry| (entry.path.as_path(), 1)));
        if found.len() as u64 > self.limit {
            return Err(Error::TooManyToBrowse { limit: self.limit, culprit: culprit() });
        }
        if started.elapsed() > SCAN_TIME {
            return Err(Error::TooSlow(culprit()));
        }
        Ok(found)
    }

    fn admit(&self, entry: &DirEntry, tracked: &OnceLock<HashSet<PathBuf>>) -> Option<Entry> {
        let path = entry.path().strip_prefix(self.root.path()).ok().filter(|path| self.root.admits(path))?;
        // Git is asked only once a cache is met, which in most projects is never.
        let is_tracked = || {
            let ask = || self.repository.and_then(|found| found.tracked_dirs().ok()).unwrap_or_default();
            tracked.get_or_init(ask).contains(path)
        };
        let kind = match entry.file_type()? {
            _ if self.scope.starts_with(path) => Kind::Directory,
            _ if !path.starts_with(self.scope) => return None,
            kind if kind.is_file() => Kind::File,
            kind if kind.is_symlink() => Kind::Link,
            kind if !kind.is_dir() => return None,
            _ if is_cache(entry.path()) && !is_tracked() => return None,
            _ if !self.enter_nested && is_repository(entry.path()) => Kind::Repository,
            _ => Kind::Directory,
        };
        Some(Entry { path: path.into(), kind })
    }
}

pub(crate) fn is_cache(dir: &Path) -> bool {
    CACHE_NAMES.iter().any(|name| dir.ends_with(name))
        || CACHE_MARKERS.iter().any(|marker| dir.join(marker).is_file())
}

/// The top-level name with the most weight under it: the one to blame for a broken limit.
pub(crate) fn heaviest<'a>(weights: impl Iterator<Item = (&'a Path, u64)>) -> PathBuf {
    let mut totals = BTreeMap::new();
    for (path, weight) in weights {
        *totals.entry(path.iter().next().unwrap_or(".".as_ref())).or_insert(0) += weight;
    }
    totals.into_iter().max_by_key(|&(_, total)| total).map_or(".".into(), |(name, _)| name.into())
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_walk_past_its_limit_names_the_fullest_folder() {
        let dir = tempfile::tempdir().unwrap();
        fs::create_dir(dir.path().join("logs")).unwrap();
        for name in (0..20).map(|n| format!("logs/{n}")).chain(["main.rs".into()]) {
            fs::write(dir.path().join(name), "").unwrap();
        }
        let root = Root::open(dir.path(), [Path::new("/"); 2], crate::Limits::default()).unwrap();
        let scope = Path::new("");
        let walk = Walk { root: &root, repository: None, scope, enter_nested: false, limit: 10 };
        assert_eq!(
            walk.from(scope).err().unwrap().to_string(),
            "There are over 10 files here, most in `logs`. Add it to .gitignore, or open a smaller folder."
        );
    }
}
