//! Which paths belong to a workspace: the tracked ones, and the untracked ones that are not ignored.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use marina_process::Ending;

use crate::Error;
use crate::files::root::Root;
use crate::files::walk::{self, CACHE_NAMES, Kind};
use crate::git::{Id, Item, Mode, Repository, records};
use crate::limits::SCAN_TIME;
use crate::paths::{parents, path_from};

pub(crate) struct Entry {
    pub(crate) path: PathBuf,
    pub(crate) tracking: Tracking,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Tracking {
    /// A file as the index has it. The file may be gone.
    Tracked(Item),
    /// Marked assume-unchanged or skip-worktree, so Git does not look at the file.
    Unwatched(Item),
    /// A file in a merge conflict.
    Unmerged,
    Untracked,
    /// A repository of its own. A submodule has the commit that the index records for it.
    Nested(Option<Id>),
}

/// Sorted by the bytes of the paths.
pub(crate) fn take(root: &Root, repository: Option<&Repository>) -> Result<Vec<Entry>, Error> {
    Ok(sorted(match repository {
        Some(repository) => from_git(root, repository)?,
        None => from_walk(root)?,
    }))
}

/// Like [`take`], but with the caches that no rule ignores, as `git add -A` would have it.
pub(crate) fn take_with_caches(root: &Root, repository: &Repository) -> Result<Vec<Entry>, Error> {
    let mut entries = list_files(root, repository, &[])?;
    entries.retain(|entry| root.admits(&entry.path));
    Ok(sorted(entries))
}

/// The files as Git's index has them.
pub(crate) fn indexed(root: &Root, repository: &Repository) -> Result<BTreeMap<PathBuf, Item>, Error> {
    let files = take(root, Some(repository))?.into_iter().filter_map(|entry| match entry.tracking {
        Tracking::Tracked(item) | Tracking::Unwatched(item) => Some((entry.path, item)),
        _ => None,
    });
    Ok(files.collect())
}

fn sorted(mut entries: Vec<Entry>) -> Vec<Entry> {
    entries.sort_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
    // The index holds a conflicted path several times.
    entries.dedup_by(|a, b| a.path.as_os_str() == b.path.as_os_str());
    entries
}

fn from_walk(root: &Root) -> Result<Vec<Entry>, Error> {
    let entries = walk::unversioned(root)?.into_iter().filter_map(|walk::Entry { path, kind }| match kind {
        Kind::Directory => None,
        Kind::Repository => Some(Entry { path, tracking: Tracking::Nested(None) }),
        Kind::File | Kind::Link => Some(Entry { path, tracking: Tracking::Untracked }),
    });
    Ok(entries.collect())
}

fn from_git(root: &Root, repository: &Repository) -> Result<Vec<Entry>, Error> {
    // Excluding caches by name spares Git a long walk, but is wrong for a project that tracks one.
    let mut entries = list_files(root, repository, &CACHE_NAMES)?;
    let tracked_dirs: HashSet<PathBuf> = {
        let tracked = entries.iter().filter(|entry| !entry.is_untracked());
        let mut last_dirs: Vec<_> = tracked.filter_map(|entry| entry.path.parent()).collect();
        last_dirs.dedup();
        last_dirs.into_iter().flat_map(Path::ancestors).map(PathBuf::from).collect()
    };
    let is_tracked = |name: &&str| tracked_dirs.iter().any(|dir| dir.ends_with(name));
    if CACHE_NAMES.iter().any(is_tracked) {
        let untracked: Vec<_> = CACHE_NAMES.into_iter().filter(|name| !is_tracked(name)).collect();
        entries = list_files(root, repository, &untracked)?;
    }
    let mut caches = HashMap::new();
    let mut is_cache = |dir: &Path| match caches.get(dir) {
        Some(&known) => known,
        None => *(caches.entry(dir.to_owned()))
            .or_insert(!tracked_dirs.contains(dir) && walk::is_cache(&root.path().join(dir))),
    };
    entries.retain(|entry| {
        root.admits(&entry.path) && !(entry.is_untracked() && parents(&entry.path).any(&mut is_cache))
    });
    Ok(entries)
}

fn list_files(root: &Root, repository: &Repository, excluded_dirs: &[&str]) -> Result<Vec<Entry>, Error> {
    let git = (repository.git("ls-files").time_limit(SCAN_TIME))
        .args(["-z", "-v", "--stage", "--others", "--exclude-standard"])
        .args(excluded_dirs.iter().map(|name| format!("--exclude={name}/")));
    let captured = git.capture()?;
    if captured.ending == Ending::TimedOut {
        return Err(Error::TooSlow(root.path().into()));
    }
    records(&git.accept(captured)?)
        .map(|record| Entry::parse(record).ok_or_else(|| git.unreadable()))
        .collect()
}

impl Entry {
    /// `? <path>`, or `<tag> <mode> <id> <stage>\t<path>`.
    fn parse(record: &[u8]) -> Option<Self> {
        if let Some(path) = record.strip_prefix(b"? ") {
            return Some(match path.strip_suffix(b"/") {
                Some(dir) => Self { path: path_from(dir), tracking: Tracking::Nested(None) },
                None => Self { path: path_from(path), tracking: Tracking::Untracked },
            });
        }
        let mut fields = record.splitn(5, |byte| b" \t".contains(byte));
        let tag = fields.next()?;
        let item = Item { mode: Mode::parse(fields.next()?)?, id: Id::parse(fields.next()?)? };
        let tracking = match tag {
            b"M" | b"m" => Tracking::Unmerged,
            _ if item.mode == Mode::Submodule => Tracking::Nested(Some(item.id)),
            b"H" => Tracking::Tracked(item),
            _ => Tracking::Unwatched(item),
        };
        Some(Self { path: path_from(fields.nth(1)?), tracking })
    }

    fn is_untracked(&self) -> bool {
        matches!(self.tracking, Tracking::Untracked | Tracking::Nested(None))
    }
}
