//! A private folder that lasts as long as one command.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

pub(crate) struct Scratch {
    folder: TempDir,
    /// Shared by every folder in use, so whoever can take it alone knows that the rest are left over.
    _lock: File,
}

impl Scratch {
    /// Makes a folder, and removes the folders that a crash left behind.
    pub(crate) fn new(cache_dir: &Path) -> io::Result<Self> {
        let parent = cache_dir.join("scratch");
        fs::create_dir_all(&parent)?;
        let lock = File::open(&parent)?;
        if lock.try_lock().is_ok() {
            for leftover in fs::read_dir(&parent)?.flatten() {
                // One that will not go is no reason to refuse a check.
                let _ = fs::remove_dir_all(leftover.path());
            }
            lock.unlock()?;
        }
        lock.lock_shared()?;
        Ok(Self { folder: TempDir::new_in(parent.canonicalize()?)?, _lock: lock })
    }

    pub(crate) fn path(&self) -> &Path {
        self.folder.path()
    }

    pub(crate) fn write(&self, name: &str, text: &str) -> io::Result<PathBuf> {
        let path = self.path().join(name);
        fs::write(&path, text).map(|()| path)
    }
}
