//! One world at a time works in a folder, whichever journal it keeps.

use std::fs::{File, TryLockError};
use std::time::{Duration, Instant};

use marina_actors::audit::Audit;

use crate::config::place::Place;
use crate::process::error::Error;

/// A child between `fork` and `exec` shares the locks of a parent that has just died.
const PATIENCE: Duration = Duration::from_millis(500);
const RETRY_INTERVAL: Duration = Duration::from_millis(5);

/// The lock is on the folder itself, so that a throwaway world leaves no file anywhere.
pub(crate) struct FolderLock(File);

impl FolderLock {
    pub(crate) fn take(place: &Place) -> Result<Self, Error> {
        let folder = File::open(&place.root)
            .map_err(|cause| Error::Folder { path: place.root.clone().into(), cause })?;
        let began = Instant::now();
        // Some network file systems lock no folders. There the journal's own lock is all there is.
        while let Err(TryLockError::WouldBlock) = folder.try_lock() {
            if began.elapsed() >= PATIENCE {
                let pid = Audit::open(&place.journal_dir()).ok().and_then(|journal| journal.writer());
                return Err(Error::AlreadyOpen { pid });
            }
            std::thread::sleep(RETRY_INTERVAL);
        }
        Ok(Self(folder))
    }
}

impl Drop for FolderLock {
    fn drop(&mut self) {
        // Unlike closing, this also takes the lock from forked children.
        drop(self.0.unlock());
    }
}
