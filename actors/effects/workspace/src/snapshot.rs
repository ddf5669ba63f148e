//! Stores a workspace's raw bytes as a Git tree.
//!
//! Every file that is stored is read every time: a cache keyed on size and time would miss a quick edit. Hashing
//! happens in process, so Git runs only to list the paths, say what it lacks and store that.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Instant;

use marina_engine::project::source::{Snapshot, TreeId};
use rayon::prelude::*;

use crate::files::inventory::{self, Entry, Tracking};
use crate::files::large;
use crate::files::root::{Files, Root, Stat};
use crate::files::walk::heaviest;
use crate::git::{Format, Id, Item, Kind, Mode, Pack, Store, build_trees};
use crate::limits::{SCAN_TIME, SNAPSHOT_TRIES};
use crate::paths::shown;
use crate::{Error, Workspace};

impl Workspace {
    /// Stores the raw bytes of tracked and unignored files, durably, as a tree.
    pub fn snapshot(&self) -> Result<Snapshot, Error> {
        let (root, stores) = (&self.open()?, self.stores()?);
        until_settled(|| {
            let entries = inventory::take(root, stores.repository())?;
            let (format, mut sources) = (stores.private().format(), find(root, &entries)?);
            let large = take_large(root, format, &mut sources)?;
            let files = hash(root, format, sources)?;
            let left_out = large.iter().map(|(source, _)| shown(&source.entry.path)).collect();
            let mut named: Vec<_> =
                large.iter().map(|(source, id)| (&source.entry.path, Item::left_out(*id))).collect();
            let mut nested = Vec::new();
            for entry in &entries {
                if let Tracking::Nested(commit) = entry.tracking {
                    nested.push(shown(&entry.path));
                    let present = matches!(root.files().stat(&entry.path)?, Some(Stat::Directory));
                    named.extend(
                        commit
                            .filter(|_| present)
                            .map(|id| (&entry.path, Item { mode: Mode::Submodule, id })),
                    );
                }
            }
            Ok(Snapshot { tree: store(root, stores.private(), &files, named)?, nested, left_out })
        })
    }
}

pub(crate) fn until_settled<T>(attempt: impl Fn() -> Result<T, Error>) -> Result<T, Error> {
    for _ in 1..SNAPSHOT_TRIES {
        match attempt() {
            Err(Error::Unsettled(_)) => {}
            result => return result,
        }
    }
    attempt()
}

/// A file or link that is there.
#[derive(Clone, Copy)]
pub(crate) struct Source<'a> {
    pub(crate) entry: &'a Entry,
    pub(crate) mode: Mode,
    pub(crate) size: u64,
}

/// Stores the tree of `files` and `items`. The latter are only named, so their bytes are not stored.
pub(crate) fn store<'a>(
    root: &Root,
    store: Store,
    files: &[(Source<'a>, Id)],
    mut items: Vec<(&'a PathBuf, Item)>,
) -> Result<TreeId, Error> {
    items.extend(files.iter().map(|&(source, id)| (&source.entry.path, Item { mode: source.mode, id })));
    items.sort_by_key(|(path, _)| path.as_os_str());
    let (tree, mut trees) = build_trees(store.format(), &items);

    store.once(tree, || {
        let is_indexed =
            |source: &Source, id| matches!(source.entry.tracking, Tracking::Tracked(item) if item.id == id);
        // The project's repository has what its index names.
        let may_lack = |(source, id): &(Source, Id)| store.vault().is_some() || !is_indexed(source, *id);
        let mut blobs: Vec<_> = files.iter().copied().filter(may_lack).collect();
        store.create()?;
        let mut missing =
            store.missing(blobs.iter().map(|blob| blob.1).chain(trees.iter().map(|tree| tree.0)))?;
        // Git claims to have the empty tree even where it does not, and `git fsck` then minds the reference.
        missing.extend(items.is_empty().then_some(tree));
        let indexed = blobs.iter().filter(|(source, id)| is_indexed(source, *id) && missing.contains(id));
        let indexed: Vec<Id> = indexed.map(|(_, id)| *id).collect();
        if store.copy_from_project(&indexed) {
            indexed.iter().for_each(|id| _ = missing.remove(id));
        }
        // Each id is taken once, since equal files share one.
        blobs.retain(|(_, id)| missing.remove(id));
        trees.retain(|(id, _)| missing.remove(id));
        if blobs.is_empty() && !items.is_empty() {
            return store.put(&Vec::from_iter(trees.iter().map(|(id, bytes)| (Kind::Tree, *id, &bytes[..]))));
        }
        let pack = store.new_pack(blobs.len() + trees.len())?;
        fill(root, &pack, &blobs, &trees)?;
        store.store(pack)
    })?;
    Ok(TreeId(tree.to_string()))
}

pub(crate) fn find<'a>(root: &Root, entries: &'a [Entry]) -> Result<Vec<Source<'a>>, Error> {
    if entries.len() as u64 > root.limits.paths {
        let culprit = heaviest(entries.iter().map(|entry| (entry.path.as_path(), 1)));
        return Err(Error::TooManyPaths { limit: root.limits.paths, culprit });
    }
    let stat = |files: &mut Files, entry: &'a Entry| match files.stat(&entry.path)? {
        Some(Stat::Blob { mode, size, .. }) => Ok(Some(Source { entry, mode, size })),
        _ => Ok(None),
    };
    let found = entries.par_iter().map_init(|| root.files(), stat);
    found.filter_map(Result::transpose).collect()
}

/// Takes out of `sources` the files that are too large to store, and hashes them.
pub(crate) fn take_large<'a>(
    root: &Root,
    format: Format,
    sources: &mut Vec<Source<'a>>,
) -> Result<Vec<(Source<'a>, Id)>, Error> {
    let large: Vec<_> = sources.extract_if(.., |source| source.size > root.limits.file_bytes).collect();
    let hash_one = |source: Source<'a>| {
        let path = &source.entry.path;
        let read = || blob_id(&mut root.files(), format, path, source.mode, source.size);
        Ok((source, large::id_of(&root.path().join(path), format, read)?))
    };
    large.into_par_iter().map(hash_one).collect()
}

/// Applies the limit on bytes before any file is read.
pub(crate) fn hash<'a>(
    root: &Root,
    format: Format,
    sources: Vec<Source<'a>>,
) -> Result<Vec<(Source<'a>, Id)>, Error> {
    let total_bytes = root.limits.total_bytes;
    if sources.iter().map(|source| source.size).sum::<u64>() > total_bytes {
        return Err(Error::TreeOverBudget { culprit: heaviest(sizes(&sources)), limit_bytes: total_bytes });
    }
    let started = Instant::now();
    let hash_one = |files: &mut Files, source: &Source<'a>| {
        if started.elapsed() > SCAN_TIME {
            return Err(Error::TooSlow(heaviest(sizes(&sources))));
        }
        Ok((*source, blob_id(files, format, &source.entry.path, source.mode, source.size)?))
    };
    sources.par_iter().map_init(|| root.files(), hash_one).collect()
}

/// The id of a file that was just found to have this mode and size.
pub(crate) fn blob_id(
    files: &mut Files,
    format: Format,
    path: &Path,
    mode: Mode,
    size: u64,
) -> Result<Id, Error> {
    let mut hasher = format.object_hasher(Kind::Blob, size);
    let copied =
        files.open(path, mode).and_then(|file| io::copy(&mut io::Read::take(file, size), &mut hasher));
    if copied.map_err(read_failure(path))? != size {
        return Err(Error::Unsettled(path.into()));
    }
    Ok(hasher.finish())
}

/// Trees go last, so that a crash never leaves a stored tree whose files are not.
fn fill(root: &Root, pack: &Pack, blobs: &[(Source, Id)], trees: &[(Id, Vec<u8>)]) -> Result<(), Error> {
    blobs.par_iter().try_for_each_init(
        || (root.files(), pack.writer()),
        |(files, writer), &(source, id)| {
            let path = &source.entry.path;
            let file = files.open(path, source.mode).map_err(read_failure(path))?;
            let stored = writer.add(Kind::Blob, source.size, file).map_err(Error::io("store", path))?;
            if stored == id { Ok(()) } else { Err(Error::Unsettled(path.clone())) }
        },
    )?;
    let mut writer = pack.writer();
    for (_, bytes) in trees {
        writer.add(Kind::Tree, bytes.len() as u64, &bytes[..]).map_err(Error::io("store", root.path()))?;
    }
    Ok(())
}

fn sizes<'a>(sources: &'a [Source]) -> impl Iterator<Item = (&'a Path, u64)> {
    sources.iter().map(|source| (source.entry.path.as_path(), source.size))
}

fn read_failure(path: &Path) -> impl Fn(io::Error) -> Error {
    move |error| match error.kind() {
        ErrorKind::NotFound => Error::Unsettled(path.into()),
        _ => Error::io("read", path)(error),
    }
}
