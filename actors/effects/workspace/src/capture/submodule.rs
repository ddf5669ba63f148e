//! A tree holds only a submodule's commit, so the submodule must be exactly that commit.

use std::path::{Path, PathBuf};

use marina_engine::project::source::TreeId;

use super::Items;
use crate::Error;
use crate::diff::{StatCache, changed_paths};
use crate::files::inventory::{self, Entry, Tracking};
use crate::files::root::{Root, Stat};
use crate::git::{Id, Item, Mode, Repository, Stores};

/// The submodules among `entries` that are there, or a refusal of the first that is not as `committed`.
pub(super) fn clean_ones<'a>(
    root: &Root,
    stores: &Stores,
    entries: &'a [Entry],
    committed: &Items,
) -> Result<Vec<(&'a PathBuf, Item)>, Error> {
    let mut clean = Vec::new();
    for Entry { path, tracking } in entries {
        match *tracking {
            Tracking::Nested(None) => return Err(Error::NestedRepository(path.clone())),
            Tracking::Nested(Some(id)) if matches!(root.files().stat(path)?, Some(Stat::Directory)) => {
                let item = Item { mode: Mode::Submodule, id };
                if committed.get(path) != Some(&item) || !is_clean(root, stores, path, id)? {
                    return Err(Error::ChangedSubmodule(path.clone()));
                }
                clean.push((path, item));
            }
            _ => {}
        }
    }
    Ok(clean)
}

fn is_clean(outer: &Root, stores: &Stores, path: &Path, commit: Id) -> Result<bool, Error> {
    let Some(repository) = Repository::rooted_at(&outer.path().join(path))? else {
        // It was never checked out, so any file in it is one that no tree holds.
        return Ok(outer.children(path).map_err(Error::io("read", path))?.is_empty());
    };
    let (root, stores) = (outer.at(&repository.dir)?, stores.of(repository.clone()));
    if repository.resolve("HEAD")? != Some(commit)
        || !changed_paths(&root, &stores, Some(commit), StatCache::Distrusted)?.is_empty()
    {
        return Ok(false);
    }
    let committed = stores.tree(&TreeId(commit.to_string()))?.items;
    let expected = committed.values().filter(|item| item.mode == Mode::Submodule).count();
    match clean_ones(&root, &stores, &inventory::take(&root, Some(&repository))?, &committed) {
        Ok(inner) => Ok(inner.len() == expected),
        Err(Error::ChangedSubmodule(_) | Error::NestedRepository(_)) => Ok(false),
        Err(error) => Err(error),
    }
}
