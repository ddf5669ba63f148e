//! Lays out a snapshot amid everything else that a run in the live folder would see.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use marina_engine::project::source::TreeId;
use rayon::prelude::*;

use super::destination::LiveFile;
use super::git_dir::GitDir;
use super::ignored::Ignored;
use super::{Copy, Destination, dependencies};
use crate::files::inventory::{self, Entry, Tracking};
use crate::files::root::{Root, Stat};
use crate::files::walk::heaviest;
use crate::git::{Id, Item, Mode, Repository};
use crate::paths::{located, relative};
use crate::{Error, Workspace};

impl Workspace {
    /// Makes `dir`, which may hold an earlier copy, hold only a snapshot amid the live folder's surroundings: the rest of the
    /// repository, nested repositories, installed dependencies, empty directories, and the ignored files
    /// that are not at or under `withheld`.
    pub fn lay_out_tree(&self, tree: &TreeId, withheld: &[String], dir: &Path) -> Result<Copy, Error> {
        let own = self.repository()?;
        let (root, stores) = &match &own {
            Some(repository) => self.whole(repository)?,
            None => (self.open()?, self.stores_of(None)),
        };
        let subfolder = own.as_ref().map_or(Path::new(""), Repository::subfolder);
        let tree = stores.tree(tree)?;
        let items: Vec<_> = tree.items.iter().map(|(path, &item)| (subfolder.join(path), item)).collect();
        let admitted = items.iter().filter(|(path, _)| root.admits(path));
        let mut destination =
            Destination::new(dir, admitted.clone().map(|(path, item)| (&**path, *item)), &self.cancel)?;
        destination.make_dir(subfolder)?;
        let mut files = Vec::new();
        for (path, item) in admitted {
            if destination.prepare(root, path, *item)? && !destination.has_already(path) {
                files.push((path, item));
            }
        }
        let blobs = tree.store.blobs(files.iter().map(|(_, item)| item.id))?;
        files
            .par_iter()
            .try_for_each(|(path, item)| destination.write(path, item.mode, blobs[&item.id].clone()))?;

        let entries = inventory::take(root, stores.repository())?;
        let outside = || entries.iter().filter(|entry| !entry.path.starts_with(subfolder));
        let mut around: Vec<_> = outside().map(|entry| entry.path.clone()).collect();
        around.extend(nested_files(root, &entries)?);
        destination.copy_live(root, measure(root, around)?)?;

        let (rules, withheld) = (destination.ignore_rules(root)?, located(subfolder, withheld));
        let source = entries.iter().map(|entry| entry.path.as_path()).chain(destination.files()).collect();
        let ignored = Ignored::find(root, &rules, &source, |path| !withheld.contains(path));
        let installed = dependencies::lend(root, &rules, &withheld, &mut destination)?;
        ignored.lend(root, &mut destination)?;

        if let Some(repository) = stores.repository() {
            let held = items.iter().map(|(path, item)| (path.as_path(), *item));
            // A tree from before `git init` may use another hash function, which no index can mix in.
            let index = held
                .filter(|(_, item)| item.id.format() == repository.format)
                .chain(outside().filter_map(indexed));
            let head = repository.resolve("HEAD")?.map(|commit| commit.to_string());
            let known: HashSet<Id> = entries.iter().filter_map(indexed).map(|(_, item)| item.id).collect();
            let unknown =
                tree.items.values().filter(|item| item.mode != Mode::Submodule && !known.contains(&item.id));
            let more_objects = Some((tree.store.git_dir(), unknown.map(|item| item.id).collect::<Vec<_>>()))
                .filter(|(_, ids)| !ids.is_empty() && tree.store.format() == repository.format);
            GitDir { repository, head, more_objects, index: index.collect() }
                .create_in(destination.path())?;
        }
        let dependencies = installed.iter().map(|path| relative(subfolder, path)).collect();
        Ok(Copy { project_dir: destination.place_of(subfolder), dependencies, original: None })
    }
}

/// The included files of the repositories among `entries`, at any depth.
fn nested_files(root: &Root, entries: &[Entry]) -> Result<Vec<PathBuf>, Error> {
    let mut paths = Vec::new();
    for Entry { path, .. } in entries.iter().filter(|entry| matches!(entry.tracking, Tracking::Nested(_))) {
        if matches!(root.files().stat(path)?, Some(Stat::Directory)) {
            let inner = root.at(&root.path().join(path))?;
            // One that Git refuses can still be walked.
            let repository = Repository::rooted_at(inner.path()).ok().flatten();
            let entries = inventory::take(&inner, repository.as_ref())?;
            let deeper = nested_files(&inner, &entries)?;
            paths.extend(
                entries.into_iter().map(|entry| entry.path).chain(deeper).map(|file| path.join(file)),
            );
        }
    }
    Ok(paths)
}

fn measure(root: &Root, paths: Vec<PathBuf>) -> Result<Vec<LiveFile>, Error> {
    let (mut files, mut found) = (root.files(), Vec::new());
    for path in paths {
        if let Some(Stat::Blob { mode, size, .. }) = files.stat(&path)? {
            found.push(LiveFile { path, mode, size });
        }
    }
    let limit_bytes = root.limits.total_bytes;
    if found.iter().map(|file| file.size).sum::<u64>() > limit_bytes {
        let culprit = heaviest(found.iter().map(|file| (file.path.as_path(), file.size)));
        return Err(Error::TreeOverBudget { culprit, limit_bytes });
    }
    Ok(found)
}

fn indexed(entry: &Entry) -> Option<(&Path, Item)> {
    match entry.tracking {
        Tracking::Tracked(item) | Tracking::Unwatched(item) => Some((&entry.path, item)),
        Tracking::Nested(Some(id)) => Some((&entry.path, Item { mode: Mode::Submodule, id })),
        Tracking::Nested(None) | Tracking::Unmerged | Tracking::Untracked => None,
    }
}
