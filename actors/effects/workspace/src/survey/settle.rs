//! Makes durable what a command has changed. Few programs sync their files, and a power cut could leave them empty
//! although the journal says that the command has ended.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use marina_engine::project::source::TreeId;

use crate::files::sync::sync;
use crate::{Error, Workspace};

/// With more files and folders than this, syncing their whole file system is quicker.
const MAX_SINGLE_SYNCS: usize = 200;

impl Workspace {
    /// Syncs the files that differ between two surveys, and their folders.
    pub fn sync_changes(&self, before: &TreeId, after: &TreeId) -> Result<(), Error> {
        let stores = self.stores()?;
        let (before, after) = (stores.tree(before)?, stores.tree(after)?);
        let changed = before.differences(&after).into_iter().flat_map(Path::ancestors);
        let places: BTreeSet<PathBuf> = changed.map(|path| self.places.root.join(path)).collect();
        if places.len() > MAX_SINGLE_SYNCS {
            return sync_everything(&self.places.root).map_err(Error::io("sync", &self.places.root));
        }
        places.iter().try_for_each(|place| sync_if_plain(place).map_err(Error::io("sync", place)))
    }
}

#[cfg(target_os = "linux")]
fn sync_everything(root: &Path) -> io::Result<()> {
    Ok(rustix::fs::syncfs(File::open(root)?)?)
}

/// Here `sync` only starts the writes, and the folder's own sync waits for the drive.
#[cfg(not(target_os = "linux"))]
fn sync_everything(root: &Path) -> io::Result<()> {
    rustix::fs::sync();
    sync_if_plain(root)
}

/// A deletion or a link lasts with its folder. A file that Marina may not read is in no checkpoint or verdict.
fn sync_if_plain(place: &Path) -> io::Result<()> {
    let is_plain = place.symlink_metadata().is_ok_and(|it| it.is_file() || it.is_dir());
    match is_plain.then(|| File::open(place)) {
        None => Ok(()),
        Some(Err(why)) if matches!(why.kind(), ErrorKind::NotFound | ErrorKind::PermissionDenied) => Ok(()),
        Some(opened) => sync(&opened?),
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    /// Nothing under `/proc` can be synced.
    #[test]
    fn a_file_that_cannot_be_synced_is_an_error_and_such_a_folder_is_not() {
        let outcome = |place: &str| sync_if_plain(Path::new(place)).map_err(|why| why.kind());
        assert_eq!(outcome("/proc/version"), Err(ErrorKind::InvalidInput));
        assert_eq!(outcome("/proc"), Ok(()));
        assert_eq!(outcome("/proc/nothing"), Ok(()));
    }
}
