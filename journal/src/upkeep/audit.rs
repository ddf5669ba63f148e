//! Reading a journal through its mirror: without the lock, beside a running writer, changing nothing.

use std::path::{Path, PathBuf};

use crate::blobs::Blobs;
use crate::entries::Entries;
use crate::layout::{MIRROR, SLED};
use crate::upkeep::compare::{self, Comparison};
use crate::{BlobHash, Error, Record, folder, tally};

/// A read-only view of a journal.
pub struct Audit {
    dir: PathBuf,
}

impl Audit {
    pub fn open(dir: &Path) -> Result<Audit, Error> {
        folder::require_present(dir)?;
        let audit = Audit { dir: dir.to_owned() };
        // A writer that is creating the journal makes sled first.
        if dir.join(SLED).exists() && !audit.has_writer() && !dir.join(MIRROR).exists() {
            return Err(Error::Damaged { dir: audit.dir, cause: "its mirror is missing".into() });
        }
        Ok(audit)
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn records(&self) -> Records {
        Records {
            dir: self.dir.clone(),
            failed: false,
            at_least: tally::read(&self.dir),
            entries: Entries::new(&self.dir),
            blobs: Blobs::at(&self.dir),
        }
    }

    /// The content that has this hash, checked against it.
    pub fn blob(&self, hash: &BlobHash) -> Result<Vec<u8>, Error> {
        Blobs::at(&self.dir).get(hash)
    }

    /// Whether some process has the journal open now.
    pub fn has_writer(&self) -> bool {
        folder::is_held(&self.dir)
    }

    /// The id of the process that has the journal open.
    pub fn writer(&self) -> Option<u32> {
        folder::last_holder(&self.dir).filter(|_| self.has_writer())
    }

    /// Checks that sled holds the mirror's first `records` records, and indexes them.
    pub fn compare_with_sled(&self, records: u64) -> Result<Comparison, Error> {
        compare::compare(&self.dir, records)
    }
}

/// Every record of every whole append, each checked against its hash and the one before it.
/// After `None`, a later call gives what has been appended since. After an error there is nothing more.
pub struct Records {
    dir: PathBuf,
    at_least: u64,
    entries: Entries,
    blobs: Blobs,
    failed: bool,
}

impl Records {
    /// At the mirror's end, the error if fewer records were read than the tally has.
    fn cut_short(&self) -> Option<Error> {
        let (read, all) = (self.entries.last_seq(), self.at_least);
        (read < all).then(|| Error::Damaged {
            dir: self.dir.clone(),
            cause: format!("record {} is missing from the mirror, which held {all}", read + 1),
        })
    }
}

impl Iterator for Records {
    type Item = Result<Record, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.failed {
            return None;
        }
        let next = self.entries.next().or_else(|| self.cut_short().map(Err))?;
        let record = next.and_then(|(hash, entry)| {
            let seq = entry.seq;
            entry.into_record(hash, &self.blobs).map_err(|error| Error::unreadable(seq, &error))
        });
        self.failed = record.is_err();
        Some(record)
    }
}
