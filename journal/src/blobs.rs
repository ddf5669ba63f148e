//! Files named by the hash of their content.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::layout::BLOBS;
use crate::{BlobHash, Error, folder};

pub(crate) struct Blobs {
    dir: PathBuf,
    /// Apart from `dir`, so that what a crash leaves is found without listing every blob.
    drafts: PathBuf,
}

impl Blobs {
    /// Touches nothing, so it needs no lock.
    pub(crate) fn at(journal: &Path) -> Blobs {
        Blobs { dir: journal.join(BLOBS), drafts: journal.join("drafts") }
    }

    pub(crate) fn open(journal: &Path) -> Result<Blobs, Error> {
        let blobs = Blobs::at(journal);
        for dir in [&blobs.dir, &blobs.drafts] {
            fs::create_dir_all(dir).map_err(Error::io(dir))?;
        }
        fs::read_dir(&blobs.drafts)
            .and_then(|mut drafts| drafts.try_for_each(|draft| fs::remove_file(draft?.path())))
            .map_err(Error::io(&blobs.drafts))?;
        Ok(blobs)
    }

    pub(crate) fn put(&self, bytes: &[u8]) -> Result<BlobHash, Error> {
        let hash = BlobHash::of(bytes);
        let path = self.path(&hash);
        // Comparing content replaces an altered copy, which a new record must not come to depend on.
        if !fs::read(&path).is_ok_and(|stored| stored == bytes) {
            let write = || {
                let mut draft = NamedTempFile::new_in(&self.drafts)?;
                draft.write_all(bytes)?;
                draft.as_file().sync_data()?;
                Ok(draft.persist(&path)?)
            };
            write().map_err(Error::io(&path))?;
        }
        // Even for a copy that was there: whoever wrote it may not have got this far.
        folder::sync(&self.dir)?;
        Ok(hash)
    }

    pub(crate) fn get(&self, hash: &BlobHash) -> Result<Vec<u8>, Error> {
        let path = self.path(hash);
        match fs::read(&path) {
            Ok(bytes) if BlobHash::of(&bytes) == *hash => Ok(bytes),
            Ok(_) => Err(Error::AlteredBlob(*hash)),
            Err(error) if error.kind() == ErrorKind::NotFound => Err(Error::MissingBlob(*hash)),
            Err(error) => Err(Error::io(&path)(error)),
        }
    }

    pub(crate) fn has(&self, hash: &BlobHash) -> bool {
        self.path(hash).exists()
    }

    pub(crate) fn remove(&self, hash: &BlobHash) -> Result<(), Error> {
        folder::unless_absent(fs::remove_file(self.path(hash))).map_err(Error::io(&self.dir))?;
        folder::sync(&self.dir)
    }

    fn path(&self, hash: &BlobHash) -> PathBuf {
        self.dir.join(hash.to_string())
    }
}
