//! Snapshots as files beside the journal. None is synced, since a torn one fails its checksum.

use std::path::{Path, PathBuf};
use std::{fs, io};

use sha2::{Digest, Sha256};

pub(crate) struct Snapshots(PathBuf);

impl Snapshots {
    pub(crate) fn of(journal: &Path) -> Self {
        Self(journal.join("snapshots"))
    }

    pub(crate) fn load(&self, stream: &str) -> Option<Vec<u8>> {
        fs::read(self.path(stream)).ok()
    }

    pub(super) fn save(&self, stream: &str, bytes: &[u8]) -> io::Result<()> {
        fs::create_dir_all(&self.0)?;
        fs::write(self.path(stream), bytes)
    }

    pub(crate) fn path(&self, stream: &str) -> PathBuf {
        self.0.join(hex::encode(Sha256::digest(stream)))
    }
}
