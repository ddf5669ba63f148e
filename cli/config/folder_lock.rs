//! One world at a time works in a folder, whichever journal it keeps.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::time::{Duration, Instant};

use marina_actors::audit::Audit;

use crate::config::place::Place;
use crate::process::error::Error;

/// A child between `fork` and `exec` shares the locks of a parent that has just died.
const PATIENCE: Duration = Duration::from_millis(500);
const RETRY_INTERVAL: Duration = Duration::from_millis(5);

/// The locks are on the folders themselves, so that a throwaway world leaves no file anywhere.
pub(crate) struct FolderLock(Vec<File>);

impl FolderLock {
    /// A throwaway world is on no other world's record, so it also gives way to one that is open further up in its
    /// repository.
    pub(crate) fn take(place: &Place, is_throwaway: bool) -> Result<Self, Error> {
        let root = Path::new(&place.root);
        let mut held = Self(vec![lock(root, File::try_lock)?]);
        let levels =
            root.ancestors().position(|folder| folder.join(".git").exists()).filter(|_| is_throwaway);
        for above in root.ancestors().skip(1).take(levels.unwrap_or(0)) {
            held.0.push(lock(above, File::try_lock_shared)?);
        }
        Ok(held)
    }
}

fn lock(path: &Path, try_lock: fn(&File) -> Result<(), TryLockError>) -> Result<File, Error> {
    let folder = File::open(path).map_err(|cause| Error::Folder { path: path.into(), cause })?;
    let began = Instant::now();
    // Some network file systems lock no folders. There the journal's own lock is all there is.
    while let Err(TryLockError::WouldBlock) = try_lock(&folder) {
        if began.elapsed() >= PATIENCE {
            let pid = Audit::open(&Place::of(path)?.journal_dir()).ok().and_then(|journal| journal.writer());
            return Err(Error::AlreadyOpen { pid });
        }
        std::thread::sleep(RETRY_INTERVAL);
    }
    Ok(folder)
}

impl Drop for FolderLock {
    fn drop(&mut self) {
        // Unlike closing, this also takes the lock from forked children.
        self.0.iter().for_each(|folder| drop(folder.unlock()));
    }
}
