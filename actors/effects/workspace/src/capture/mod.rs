//! Stores a whole repository as a candidate for verification.
//!
//! A capture is a snapshot that must stand for the source on its own, so it refuses whatever a tree
//! would misrepresent. Every refusal comes before the first object is stored.

mod attributes;
mod links;
mod retention;
mod submodule;
mod transfer;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use marina_engine::project::source::{Capture, TreeId};

pub use transfer::Parcel;

use crate::files::inventory::{self, Entry, Tracking};
use crate::files::lfs;
use crate::files::root::Root;
use crate::git::{Id, Item, Repository, Store, Stores};
use crate::paths::shown;
use crate::snapshot::{self, Source};
use crate::{Error, Workspace};

type Items = BTreeMap<PathBuf, Item>;

impl Workspace {
    /// Stores the raw bytes of the whole repository's tracked and unignored files, or refuses where a
    /// tree could not stand for them.
    pub fn capture(&self) -> Result<Capture, Error> {
        let own = self.candidate_repository()?;
        let ((root, stores), subfolder) = (&self.whole(&own)?, own.subfolder());
        let repository = stores.repository().ok_or(Error::NothingToCapture)?;
        require_portable(subfolder)?;
        snapshot::until_settled(|| {
            let (base, entries) = rayon::join(
                || full_checkout_head(repository),
                || inventory::take_with_caches(root, repository),
            );
            let (base, entries) = (base?, entries?);
            Ok(Capture {
                tree: store_working_tree(root, stores, repository, base, &entries)?,
                base: base.map(|commit| commit.to_string()),
                repository: shown(root.path()),
                subfolder: shown(subfolder),
            })
        })
    }
}

fn full_checkout_head(repository: &Repository) -> Result<Option<Id>, Error> {
    let sparse = repository.git("config").args(["--type=bool", "--get", "core.sparseCheckout"]).answer()?;
    if sparse.is_some_and(|value| value.starts_with(b"true")) {
        return Err(Error::SparseCheckout);
    }
    repository.resolve("HEAD")
}

fn store_working_tree(
    root: &Root,
    stores: &Stores,
    repository: &Repository,
    base: Option<Id>,
    entries: &[Entry],
) -> Result<TreeId, Error> {
    if let Some(entry) = entries.iter().find(|entry| entry.tracking == Tracking::Unmerged) {
        return Err(Error::Unmerged(entry.path.clone()));
    }
    let (sources, conversions) =
        rayon::join(|| snapshot::find(root, entries), || attributes::Conversions::of(repository, entries));
    let (lfs_files, sources) = conversions?.set_lfs_apart(sources?)?;

    // Most repositories have nothing to compare with the base, and are spared listing it.
    let is_compared = |entry: &Entry| {
        matches!(entry.tracking, Tracking::Nested(_)) || crate::credentials::is_shaped(&entry.path)
    };
    let committed = match base {
        Some(base) if !lfs_files.is_empty() || entries.iter().any(is_compared) => {
            stores.tree(&TreeId(base.to_string()))?.items
        }
        _ => Items::new(),
    };
    let mut recorded = submodule::clean_ones(root, stores, entries, &committed)?;
    for source in lfs_files {
        recorded.push((&source.entry.path, unchanged_lfs_file(root, source, &committed)?));
    }
    screen_and_store(root, stores.public()?, sources, recorded, &committed)
}

/// The working file may be the real one or, where it was never fetched, the pointer itself.
fn unchanged_lfs_file(root: &Root, source: Source, committed: &Items) -> Result<Item, Error> {
    let (Source { entry: Entry { path, .. }, mode, size }, mut files) = (source, root.files());
    match committed.get(path) {
        Some(&Item { id, .. })
            if lfs::points_to(id, &mut files, path, size)?
                || snapshot::blob_id(&mut files, id.format(), path, mode, size)? == id =>
        {
            Ok(Item { mode, id })
        }
        _ => Err(Error::ChangedLfsFile(path.clone())),
    }
}

/// Stores `sources` beside `recorded`. A credential passes only as `known` already has it.
pub(crate) fn screen_and_store<'a>(
    root: &Root,
    store: Store,
    mut sources: Vec<Source<'a>>,
    mut recorded: Vec<(&'a PathBuf, Item)>,
    known: &Items,
) -> Result<TreeId, Error> {
    let paths = sources.iter().map(|source| &source.entry.path);
    paths.chain(recorded.iter().map(|&(path, _)| path)).try_for_each(|path| require_portable(path))?;
    for (Source { entry, mode, .. }, id) in snapshot::take_large(root, store.format(), &mut sources)? {
        let is_stored = matches!(entry.tracking, Tracking::Tracked(indexed) if indexed.id == id);
        recorded.push((&entry.path, if is_stored { Item { mode, id } } else { Item::left_out(id) }));
    }
    let files = snapshot::hash(root, store.format(), sources)?;
    for (Source { entry: Entry { path, .. }, mode, .. }, id) in &files {
        // A link holds no secret of its own, whatever its name.
        if mode.is_regular()
            && crate::credentials::is_shaped(path)
            && known.get(path).is_none_or(|item| item.id != *id)
        {
            return Err(Error::Credential(path.clone()));
        }
    }
    links::require_internal(root, &files)?;
    snapshot::store(root, store, &files, recorded)
}

fn require_portable(path: &Path) -> Result<(), Error> {
    match path.to_str() {
        Some(text) if !text.contains('\n') => Ok(()),
        _ => Err(Error::UnportablePath(path.into())),
    }
}
