//! What checks did to a candidate's copy. Its `.git` is never asked, since they can alter that too.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use marina_engine::project::source::Capture;
use rayon::prelude::*;

use crate::files::inventory::{self, Entry, Tracking};
use crate::files::lfs;
use crate::files::root::{Files, Root, Stat};
use crate::git::{Item, Mode, Stores};
use crate::paths::{is_at_or_under, parents, shown};
use crate::{Error, capture, snapshot};

/// A candidate as it was laid out.
#[derive(Debug)]
pub(super) struct Original {
    pub(super) copy: Root,
    pub(super) stores: Stores,
    pub(super) capture: Capture,
    pub(super) items: BTreeMap<PathBuf, Item>,
    /// Every file that was written, those of submodules included.
    pub(super) laid: Vec<Laid>,
    /// What it borrowed, which is no part of it even if the checks change what is ignored.
    pub(super) lent: HashSet<PathBuf>,
}

#[derive(Debug)]
pub(super) struct Laid {
    pub(super) path: PathBuf,
    pub(super) item: Item,
    /// The item is a pointer, and the file is what it points to.
    pub(super) is_lfs: bool,
}

impl Original {
    pub(super) fn successor(&self) -> Result<Option<(Capture, Vec<String>)>, Error> {
        snapshot::until_settled(|| {
            let compared = self
                .laid
                .par_iter()
                .map_init(|| self.copy.files(), |files, laid| Ok((!laid.is_intact(files)?).then_some(laid)));
            let changed: Vec<_> = compared.filter_map(Result::transpose).collect::<Result<_, Error>>()?;
            if changed.is_empty() {
                return Ok(None);
            }
            let mut paths: Vec<_> = changed.iter().map(|laid| shown(&laid.path)).collect();
            paths.sort_unstable();
            Ok(Some((self.capture_again(&changed)?, paths)))
        })
    }

    fn capture_again(&self, changed: &[&Laid]) -> Result<Capture, Error> {
        let mut lfs_files: HashSet<_> =
            self.laid.iter().filter(|laid| laid.is_lfs).map(|laid| &laid.path).collect();
        for Laid { path, is_lfs, .. } in changed {
            if let Some(submodule) = self.submodule_around(path) {
                return Err(Error::ChangedSubmodule(submodule.into()));
            } else if *is_lfs && self.copy.files().stat(path)?.is_some() {
                return Err(Error::ChangedLfsFile(path.clone()));
            }
            lfs_files.remove(path);
        }
        let (recorded, files): (Vec<_>, Vec<_>) = (self.items.iter().map(|(path, &item)| (path, item)))
            .partition(|(path, item)| item.mode == Mode::Submodule || lfs_files.contains(path));

        // This leaves out untracked caches, and with them the dependencies that were installed here.
        let mut entries = inventory::take(&self.copy, None)?;
        entries.retain(|entry| {
            !self.items.contains_key(&entry.path)
                && !is_at_or_under(&entry.path, &self.lent)
                && self.submodule_around(&entry.path).is_none()
        });
        entries.extend(
            files
                .into_iter()
                .map(|(path, item)| Entry { path: path.clone(), tracking: Tracking::Tracked(item) }),
        );
        let sources = snapshot::find(&self.copy, &entries)?;
        let tree =
            capture::screen_and_store(&self.copy, self.stores.public()?, sources, recorded, &self.items)?;
        Ok(Capture { tree, ..self.capture.clone() })
    }

    fn submodule_around<'p>(&self, path: &'p Path) -> Option<&'p Path> {
        parents(path).find(|dir| self.items.get(*dir).is_some_and(|item| item.mode == Mode::Submodule))
    }
}

impl Laid {
    fn is_intact(&self, files: &mut Files) -> Result<bool, Error> {
        let (path, id) = (&self.path, self.item.id);
        match files.stat(path)? {
            Some(Stat::Blob { mode, size, .. }) if mode == self.item.mode && self.is_lfs => {
                lfs::points_to(id, files, path, size)
            }
            Some(Stat::Blob { mode, size, .. }) if mode == self.item.mode => {
                Ok(snapshot::blob_id(files, id.format(), path, mode, size)? == id)
            }
            _ => Ok(false),
        }
    }
}
