//! Replacing what records hold, so that the old content is in none of the journal's files and every hash stays.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::blobs::Blobs;
use crate::entries::Entries;
use crate::entry::{Content, Entry};
use crate::folder::{self, Folder};
use crate::mirror::Mirror;
use crate::store::Store;
use crate::upkeep::rebuild::Rebuild;
use crate::{Append, BlobHash, Error, Record};

/// A redaction under way, which holds the journal's lock. Dropped before [`Redaction::finish`], it changes no record.
pub struct Redaction {
    dir: PathBuf,
    folder: Folder,
    blobs: Blobs,
}

pub struct Found {
    /// The record, whose payload is empty if that was in a blob which is lost.
    pub record: Record,
    /// The blob that holds the payload, if it is a long one.
    pub payload_blob: Option<BlobHash>,
}

impl Redaction {
    pub fn begin(dir: &Path) -> Result<Redaction, Error> {
        folder::require_present(dir)?;
        let (folder, store) = (Folder::claim(dir)?, Store::open(dir)?);
        // Opening brings the mirror up to date, and the rest reads only that.
        let mirrored = store.head().and_then(|head| Mirror::open(dir, &store, &head));
        store.close().and(mirrored)?;
        Ok(Redaction { dir: dir.to_owned(), folder, blobs: Blobs::open(dir)? })
    }

    pub fn records(&self) -> impl Iterator<Item = Result<Found, Error>> {
        Entries::new(&self.dir).map(|mirrored| {
            let (hash, mut entry) = mirrored?;
            let payload_blob = entry.payload.blob();
            match payload_blob.map(|blob| self.blobs.get(&blob)) {
                Some(Err(Error::MissingBlob(_) | Error::AlteredBlob(_))) => {
                    entry.payload = Content::Inline(Vec::new())
                }
                Some(Err(other)) => return Err(other),
                Some(Ok(_)) | None => {}
            }
            Ok(Found { record: entry.into_record(hash, &self.blobs)?, payload_blob })
        })
    }

    pub fn has_blob(&self, hash: &BlobHash) -> bool {
        self.blobs.has(hash)
    }

    pub fn put_blob(&self, bytes: &[u8]) -> Result<BlobHash, Error> {
        self.blobs.put(bytes)
    }

    /// Puts each of `substitutes` in place of the record of its number, adds `note`, and removes the blobs in
    /// `unused`. Returns the number of the note's last record.
    pub fn finish(
        self,
        substitutes: &BTreeMap<u64, Record>,
        mut note: Append,
        unused: &[BlobHash],
    ) -> Result<u64, Error> {
        let mut rebuild = Rebuild::begin(self.folder)?;
        for mirrored in Entries::new(&self.dir) {
            let (hash, mut entry) = mirrored?;
            if let Some(substitute) = substitutes.get(&entry.seq) {
                entry = Entry::of(substitute);
                entry.shrink(&self.blobs)?;
                entry = entry.standing_in_for(hash);
            }
            rebuild.push(&entry)?;
        }
        for (version, event) in (note.expected_version + 1..).zip(std::mem::take(&mut note.events)) {
            let mut entry = rebuild.head.next_entry(&note, version, event);
            entry.shrink(&self.blobs)?;
            rebuild.push(&entry)?;
        }
        let last = rebuild.head.seq;
        let _locked = rebuild.install(None)?;
        unused.iter().try_for_each(|hash| self.blobs.remove(hash)).map(|()| last)
    }
}
