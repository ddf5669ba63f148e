//! Makes durable what a command has changed. Few programs sync their files, and a power cut could leave them empty
//! although the journal says that the command has ended.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::{Path, PathBuf};

use marina_engine::project::source::TreeId;

use crate::{Error, Workspace};

/// With more files and folders than this, syncing everything at once is quicker.
const MAX_SINGLE_SYNCS: usize = 200;

impl Workspace {
    /// Syncs the files that differ between two surveys, and their folders.
    pub fn sync_changes(&self, before: &TreeId, after: &TreeId) -> Result<(), Error> {
        let stores = self.stores()?;
        let (before, after) = (stores.tree(before)?, stores.tree(after)?);
        let changed = before.differences(&after).into_iter().flat_map(Path::ancestors);
        let places: BTreeSet<PathBuf> = changed.map(|path| self.places.root.join(path)).collect();
        if places.len() > MAX_SINGLE_SYNCS {
            rustix::fs::sync();
            return Ok(());
        }
        // A deletion or a link lasts with its folder. Some file systems cannot sync one, and nothing can be done then.
        let is_plain =
            |place: &&PathBuf| place.symlink_metadata().is_ok_and(|it| it.is_file() || it.is_dir());
        places
            .iter()
            .filter(is_plain)
            .for_each(|place| drop(File::open(place).and_then(|file| file.sync_all())));
        Ok(())
    }
}
