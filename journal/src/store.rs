//! The records and their indexes in one sled tree. No other module calls sled.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::entry::{self, Boundary, Content, Entry};
use crate::layout::SLED;
use crate::{Append, Error, NewEvent, RecordHash, folder};

/// sled's default is 1 GiB. A stream is read once, when its actor loads, so little is worth keeping.
const CACHE_BYTES: u64 = 4 << 20;
/// How many records of a stream are read at a time. Nothing of sled is held in between, so a reader never delays closing.
const STRETCH_RECORDS: usize = 64;
const RECORDS_PER_COLLECTION: usize = 16;
const HEAD_KEY: &[u8] = b"h";
const UNSETTLED_PREFIX: &[u8] = b"u";

pub(crate) struct Store {
    journal: PathBuf,
    db: sled::Db,
    /// sled's own file. On Linux its `flush` is `sync_file_range`, which a power cut undoes.
    file: File,
}

/// The end of the journal, rewritten by every commit.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Head {
    pub(crate) seq: u64,
    pub(crate) hash: RecordHash,
    /// The length of a mirror that holds every record.
    pub(crate) mirror_bytes: u64,
    /// How much of the mirror a power cut can no longer tear.
    pub(crate) mirror_synced_bytes: u64,
}

#[derive(Default)]
pub(crate) struct Batch {
    writes: sled::Batch,
    records: usize,
}

impl Store {
    pub(crate) fn open(journal: &Path) -> Result<Store, Error> {
        let dir = journal.join(SLED);
        fs::create_dir_all(&dir).map_err(Error::io(&dir))?;
        let path = dir.join("db");
        let file = folder::open_or_create(&path)?;
        // sled tries its lock only once, and its threads or a forked child may outlast the last holder.
        if !folder::lock_patiently(&file).map_err(Error::io(&path))? {
            return Err(Error::Locked { pid: None });
        }
        remove_unfinished_page_tables(&dir).map_err(Error::io(&dir))?;
        file.unlock().map_err(Error::io(&path))?;
        let config = sled::Config::new().path(&dir).cache_capacity(CACHE_BYTES).flush_every_ms(None);
        let db = guarded(journal, || config.open()).map_err(|error| match error {
            // A cut or altered file also reaches us as an I/O error.
            Error::Io { cause, .. } if !blames_the_disk(cause.kind()) => {
                Error::Damaged { dir: journal.to_owned(), cause: format!("sled cannot open it ({cause})") }
            }
            other => other,
        })?;
        // A killed writer may have left a batch that is readable but not yet durable.
        file.sync_data().map_err(Error::io(&path))?;
        Ok(Store { journal: journal.to_owned(), db, file })
    }

    /// sled syncs neither its settings nor its directory.
    pub(crate) fn sync_names(&self) -> Result<(), Error> {
        let dir = self.journal.join(SLED);
        folder::sync(&dir.join("conf"))?;
        folder::sync(&dir)
    }

    pub(crate) fn commit(&self, mut batch: Batch, head: &Head) -> Result<(), Error> {
        batch.writes.insert(HEAD_KEY, entry::encode(head));
        guarded(&self.journal, || {
            self.db.apply_batch(batch.writes)?;
            release_old_pages(batch.records);
            self.db.flush()?;
            Ok(self.file.sync_data()?)
        })
    }

    /// sled flushes as it is dropped, and panics if that fails.
    pub(crate) fn close(self) -> Result<(), Error> {
        guarded(&self.journal, || {
            drop(self.db);
            Ok(())
        })
    }

    pub(crate) fn head(&self) -> Result<Head, Error> {
        match guarded(&self.journal, || self.db.get(HEAD_KEY))? {
            Some(bytes) => entry::decode(&bytes).ok_or_else(|| self.damaged("its head is unreadable")),
            None => Ok(Head::default()),
        }
    }

    /// The stored bytes of a record that must exist.
    pub(crate) fn stored(&self, seq: u64) -> Result<sled::IVec, Error> {
        guarded(&self.journal, || self.db.get(record_key(seq)))?.ok_or_else(|| self.missing(seq))
    }

    pub(crate) fn entry(&self, seq: u64) -> Result<(RecordHash, Entry), Error> {
        self.unseal(seq, &self.stored(seq)?)
    }

    fn unseal(&self, seq: u64, stored: &[u8]) -> Result<(RecordHash, Entry), Error> {
        Entry::unseal(stored).ok_or_else(|| self.damaged(format!("record {seq} does not match its hash")))
    }

    fn missing(&self, seq: u64) -> Error {
        self.damaged(format!("record {seq} is missing"))
    }

    /// 0 for a stream with no records.
    pub(crate) fn version(&self, stream: &str) -> Result<u64, Error> {
        let last = guarded(&self.journal, || self.db.get_lt(version_key(stream, u64::MAX)))?;
        let prefix = stream_prefix(stream);
        let version = last.as_ref().and_then(|(key, _)| key.strip_prefix(prefix.as_slice()));
        version.map_or(Ok(0), |version| self.number(version))
    }

    /// The sequence number that the index has for this version of the stream.
    pub(crate) fn seq_of(&self, stream: &str, version: u64) -> Result<Option<u64>, Error> {
        guarded(&self.journal, || self.db.get(version_key(stream, version)))?
            .map(|seq| self.number(&seq))
            .transpose()
    }

    /// The stream's next records after `version`, up to `last_seq`: [`STRETCH_RECORDS`] of them, unless it ends or fails.
    pub(crate) fn stretch(
        &self,
        stream: &str,
        version: u64,
        last_seq: u64,
    ) -> Vec<Result<(RecordHash, Entry), Error>> {
        let keys = version_key(stream, version.saturating_add(1))..=version_key(stream, u64::MAX);
        let listed = || self.db.range(keys).values().take(STRETCH_RECORDS).collect::<sled::Result<Vec<_>>>();
        let seqs =
            guarded(&self.journal, listed).and_then(|seqs| seqs.iter().map(|seq| self.number(seq)).collect());
        let seqs: Vec<u64> = match seqs {
            Ok(seqs) => seqs,
            Err(error) => return vec![Err(error)],
        };
        // Going on to the next key is much cheaper than a lookup, and a stream's records often lie side by side.
        let mut cursor = None;
        let mut read = |(seq, version): (u64, u64)| {
            let mut records = match cursor.take() {
                Some((next, records)) if next == seq => records,
                _ => self.db.range(record_key(seq)..),
            };
            let found = guarded(&self.journal, || records.next().transpose())?;
            cursor = Some((seq + 1, records));
            let stored =
                found.filter(|(key, _)| **key == record_key(seq)).ok_or_else(|| self.missing(seq))?;
            let (hash, entry) = self.unseal(seq, &stored.1)?;
            if entry.stream != stream || entry.version != version {
                return Err(self.damaged(format!("stream {stream} lacks version {version}")));
            }
            Ok((hash, entry))
        };
        seqs.into_iter()
            .take_while(|seq| *seq <= last_seq)
            .zip(version.saturating_add(1)..)
            .map(&mut read)
            .collect()
    }

    pub(crate) fn unsettled_streams(&self) -> Result<BTreeSet<String>, Error> {
        let name = |key: sled::IVec| String::from_utf8_lossy(&key[UNSETTLED_PREFIX.len()..]).into_owned();
        guarded(&self.journal, || {
            self.db.scan_prefix(UNSETTLED_PREFIX).keys().map(|key| key.map(name)).collect()
        })
    }

    pub(crate) fn damaged(&self, cause: impl Into<String>) -> Error {
        Error::Damaged { dir: self.journal.clone(), cause: cause.into() }
    }

    /// The error for a record beyond `head` that is known to have been committed.
    pub(crate) fn ends_early(&self, head: &Head) -> Error {
        self.damaged(format!("sled holds only the first {} records", head.seq))
    }

    fn number(&self, bytes: &[u8]) -> Result<u64, Error> {
        bytes.try_into().map(u64::from_be_bytes).map_err(|_| self.damaged("its stream index is unreadable"))
    }
}

impl Head {
    /// The entry that follows this head for one event of `append`. It ends a settled append, and is not yet shrunk.
    pub(crate) fn next_entry(&self, append: &Append, version: u64, event: NewEvent) -> Entry {
        Entry {
            seq: self.seq + 1,
            previous: self.hash,
            stream: append.stream.clone(),
            version,
            actor: append.actor.clone(),
            at_ms: append.at_ms,
            kind: event.kind,
            boundary: Boundary::EndsSettled,
            payload: Content::Inline(event.payload),
            references: Content::references(&event.blobs),
        }
    }
}

impl Batch {
    pub(crate) fn add(&mut self, entry: &Entry, stored: Vec<u8>) {
        self.records += 1;
        self.writes.insert(&record_key(entry.seq), stored);
        self.writes.insert(version_key(&entry.stream, entry.version), &entry.seq.to_be_bytes());
    }

    pub(crate) fn set_unsettled(&mut self, stream: &str, unsettled: bool) {
        let key = [UNSETTLED_PREFIX, stream.as_bytes()].concat();
        if unsettled { self.writes.insert(key, &[]) } else { self.writes.remove(key) }
    }
}

/// sled saves its page table at every opening, through a draft. If a kill or a full disk leaves that behind,
/// sled takes it for the newest table and calls the whole store corrupt.
fn remove_unfinished_page_tables(dir: &Path) -> io::Result<()> {
    fs::read_dir(dir)?.try_for_each(|entry| {
        let path = entry?.path();
        if path.extension().is_some_and(|end| end == "generating") { fs::remove_file(path) } else { Ok(()) }
    })
}

/// sled copies a page for every write, and frees old copies at a pace set by the number of calls.
/// Large batches outrun that: without this, writing a million records takes gigabytes.
fn release_old_pages(records: usize) {
    for _ in 0..records.div_ceil(RECORDS_PER_COLLECTION) {
        crossbeam_epoch::pin().flush();
    }
}

fn record_key(seq: u64) -> [u8; 9] {
    let mut key = [b'e'; 9];
    key[1..].copy_from_slice(&seq.to_be_bytes());
    key
}

/// 0xFF is in no UTF-8 text, so no stream's prefix begins another's.
fn stream_prefix(stream: &str) -> Vec<u8> {
    [b"s", stream.as_bytes(), b"\xff"].concat()
}

fn version_key(stream: &str, version: u64) -> Vec<u8> {
    [&stream_prefix(stream)[..], &version.to_be_bytes()].concat()
}

/// Calls sled, which answers most damage with a panic.
fn guarded<T>(journal: &Path, call: impl FnOnce() -> sled::Result<T>) -> Result<T, Error> {
    let damaged = |cause| Error::Damaged { dir: journal.to_owned(), cause };
    match catch_unwind(AssertUnwindSafe(call)) {
        Ok(Ok(value)) => Ok(value),
        Ok(Err(sled::Error::Io(error))) => {
            // An error that sled has passed between its threads is worded as a struct dump.
            let is_dump = error.raw_os_error().is_none() && blames_the_disk(error.kind());
            Err(Error::io(&journal.join(SLED))(if is_dump { error.kind().into() } else { error }))
        }
        Ok(Err(sled::Error::Corruption { .. })) => Err(damaged("sled finds its files corrupt".into())),
        Ok(Err(error)) => Err(damaged(format!("sled cannot read it ({error})"))),
        Err(_) => Err(damaged("sled crashed on it".into())),
    }
}

fn blames_the_disk(kind: ErrorKind) -> bool {
    use ErrorKind::{FileTooLarge, PermissionDenied, QuotaExceeded, ReadOnlyFilesystem, StorageFull};
    matches!(kind, StorageFull | QuotaExceeded | FileTooLarge | PermissionDenied | ReadOnlyFilesystem)
}
