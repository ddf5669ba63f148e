//! The files of a folder as they were last seen. An event only says where to look again, so one that is
//! late, doubled or about an ignored file changes nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::Metadata;
use std::ops::Bound;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::{Walk, WalkBuilder};
use notify::event::ModifyKind;
use notify::{ErrorKind, Event, EventKind, RecommendedWatcher, RecursiveMode, Watcher};

use crate::Error;

const WATCHED_FILES: usize = 200_000;
const NEVER_WATCHED: [&str; 3] = [".git", "node_modules", "__pycache__"];

/// Paths are from the root, whose own path is empty.
pub(crate) struct Index {
    root: PathBuf,
    excluded: PathBuf,
    watcher: RecommendedWatcher,
    files: BTreeMap<PathBuf, Stamp>,
}

#[derive(PartialEq)]
struct Stamp {
    inode: u64,
    bytes: u64,
    modified: (i64, i64),
}

impl Index {
    pub(crate) fn new(root: PathBuf, excluded: PathBuf, watcher: RecommendedWatcher) -> Self {
        Self { root, excluded, watcher, files: BTreeMap::new() }
    }

    pub(crate) fn everything() -> BTreeSet<PathBuf> {
        [PathBuf::new()].into()
    }

    /// The files and folders that an event may have changed.
    pub(crate) fn touched_by(&self, event: notify::Result<Event>) -> BTreeSet<PathBuf> {
        let Some(event) = event.ok().filter(|event| !event.need_rescan()) else { return Self::everything() };
        let is_in_place =
            matches!(event.kind, EventKind::Modify(ModifyKind::Data(_) | ModifyKind::Metadata(_)));
        let paths = event.paths.iter().filter_map(|path| path.strip_prefix(&self.root).ok());
        // A new file has an event of its own, so a write to an unknown one is a write to an ignored one.
        let paths = paths.filter(|path| !is_in_place || self.files.contains_key(*path));
        paths
            .map(|path| path.parent().filter(|_| path.ends_with(".gitignore")).unwrap_or(path).into())
            .collect()
    }

    /// Looks again at all that is in or under `scopes`, and gives the files that differ.
    pub(crate) fn refresh(&mut self, scopes: BTreeSet<PathBuf>) -> Result<Vec<PathBuf>, Error> {
        let (scopes, mut found) = (Arc::new(scopes), BTreeMap::new());
        // Like Git, this passes over what cannot be read.
        for entry in self.walk(scopes.clone()).flatten() {
            let Ok(path) = entry.path().strip_prefix(&self.root) else { continue };
            let Some(metadata) = entry.metadata().ok().filter(|_| is_within(&scopes, path)) else { continue };
            if metadata.is_dir() {
                self.watch(entry.path())?;
            } else if found.len() < WATCHED_FILES {
                found.insert(path.to_owned(), Stamp::of(&metadata));
            } else {
                return Err(Error::TooManyFiles(WATCHED_FILES));
            }
        }
        let mut changed = Vec::new();
        for scope in scopes.iter() {
            let known = self.files.range::<Path, _>(from(scope)).map(|(path, _)| path);
            let known = known.take_while(|path| path.starts_with(scope));
            let gone: Vec<_> = known.filter(|path| !found.contains_key(*path)).cloned().collect();
            for path in &gone {
                self.files.remove(path);
            }
            changed.extend(gone);
        }
        found.retain(|path, stamp| self.files.get(path) != Some(stamp));
        changed.extend(found.keys().cloned());
        self.files.extend(found);
        Ok(changed)
    }

    /// The walk starts at the root whatever the scopes, so that each `.gitignore` on the way applies.
    fn walk(&self, scopes: Arc<BTreeSet<PathBuf>>) -> Walk {
        let (root, excluded) = (self.root.clone(), self.excluded.clone());
        let in_repository = root.ancestors().any(|folder| folder.join(".git").exists());
        let mut builder = WalkBuilder::new(&root);
        builder.hidden(false).ignore(false).parents(in_repository).require_git(in_repository);
        builder.current_dir(&root).filter_entry(move |entry| {
            let Ok(path) = entry.path().strip_prefix(&root) else { return false };
            let leads_there =
                scopes.range::<Path, _>(from(path)).next().is_some_and(|to| to.starts_with(path));
            (leads_there || is_within(&scopes, path))
                && entry.path() != excluded
                && is_source(&entry.file_name().to_string_lossy())
        });
        builder.build()
    }

    /// Folder by folder, so that an ignored one costs nothing. The walk lists a folder only after this, so
    /// no new file falls between the two.
    fn watch(&mut self, folder: &Path) -> Result<(), Error> {
        match self.watcher.watch(folder, RecursiveMode::NonRecursive) {
            Err(why) if matches!(why.kind, ErrorKind::MaxFilesWatch) || folder == self.root => {
                Err(why.into())
            }
            _ => Ok(()),
        }
    }
}

impl Stamp {
    fn of(file: &Metadata) -> Self {
        Self { inode: file.ino(), bytes: file.len(), modified: (file.mtime(), file.mtime_nsec()) }
    }
}

/// Marina's own writes pass through temporary files beside their targets.
fn is_source(name: &str) -> bool {
    let is_temporary = name.starts_with(".marina-") && name.ends_with(".tmp");
    !is_temporary && !NEVER_WATCHED.contains(&name)
}

fn is_within(scopes: &BTreeSet<PathBuf>, path: &Path) -> bool {
    path.ancestors().any(|folder| scopes.contains(folder))
}

/// Paths sort by component, so all that is under a folder directly follows it.
fn from(path: &Path) -> (Bound<&Path>, Bound<&Path>) {
    (Bound::Included(path), Bound::Unbounded)
}
