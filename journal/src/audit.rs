//! Reading a journal through its mirror: without the lock, beside a running writer, changing nothing.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufReader, ErrorKind, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use crate::blobs::Blobs;
use crate::compare::{self, Comparison};
use crate::entry::{Boundary, Entry, MAX_STORED_BYTES};
use crate::framing::{self, FRAMING_BYTES};
use crate::mirror;
use crate::{BlobHash, Error, Record, RecordHash, folder, tally};

/// A read-only view of a journal.
pub struct Audit {
    dir: PathBuf,
}

impl Audit {
    pub fn open(dir: &Path) -> Result<Audit, Error> {
        if !folder::has_format(dir)? {
            return Err(Error::Absent { dir: dir.to_owned() });
        }
        let audit = Audit { dir: dir.to_owned() };
        // A writer that is creating the journal makes sled first.
        if dir.join(crate::store::DIR).exists() && !audit.has_writer() && !dir.join(mirror::FILE).exists() {
            return Err(Error::Damaged { dir: audit.dir, cause: "its mirror is missing".into() });
        }
        Ok(audit)
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn records(&self) -> Records {
        Records {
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

    /// Checks that sled holds the mirror's first `records` records, and indexes them.
    pub fn compare_with_sled(&self, records: u64) -> Result<Comparison, Error> {
        compare::compare(&self.dir, records)
    }
}

/// Every record of every whole append, each checked against its hash and the one before it.
/// After `None`, a later call gives what has been appended since. After an error there is nothing more.
pub struct Records {
    at_least: u64,
    entries: Entries,
    blobs: Blobs,
}

impl Records {
    /// To be asked at the mirror's end.
    fn cut_short(&self) -> Option<Error> {
        let (Entries { dir, last: (read, _), failed, .. }, all) = (&self.entries, self.at_least);
        (!failed && *read < all).then(|| Error::Damaged {
            dir: dir.clone(),
            cause: format!("record {} is missing from the mirror, which held {all}", read + 1),
        })
    }
}

impl Iterator for Records {
    type Item = Result<Record, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        let next = self.entries.next().or_else(|| self.cut_short().map(Err))?;
        let record = next.and_then(|(hash, entry)| {
            let seq = entry.seq;
            entry.into_record(hash, &self.blobs).map_err(|error| Error::unreadable(seq, &error))
        });
        self.entries.failed = record.is_err();
        Some(record)
    }
}

/// Like [`Records`], as they are stored. It holds one append at a time.
pub(crate) struct Entries {
    dir: PathBuf,
    /// Dropped at the end, since an opening may rewrite the tail and a repair may replace the file.
    file: Option<BufReader<File>>,
    /// Where the last whole append ends.
    offset: u64,
    last: (u64, RecordHash),
    ready: VecDeque<(RecordHash, Entry)>,
    failed: bool,
}

impl Entries {
    pub(crate) fn new(dir: &Path) -> Entries {
        let last = (0, RecordHash::ORIGIN);
        Entries { dir: dir.to_owned(), file: None, offset: 0, last, ready: VecDeque::new(), failed: false }
    }

    fn read_append(&mut self) -> Result<(), Error> {
        let path = self.dir.join(mirror::FILE);
        let mut file = match self.file.take().map_or_else(|| open_at(&path, self.offset), Ok) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
            file => file.map_err(Error::io(&path))?,
        };
        let (mut offset, mut last, mut append) = (self.offset, self.last, VecDeque::new());
        loop {
            let seq = last.0 + 1;
            let damaged =
                |fault| Error::Damaged { dir: self.dir.clone(), cause: format!("record {seq} {fault}") };
            let (frame, is_cut) = read_frame(&mut file).map_err(Error::io(&path))?;
            // An altered length can also reach past the end, but then whole frames follow it.
            if is_cut && mirror::last_seq_within(&frame).is_none_or(|later| later <= seq) {
                return Ok(());
            }
            let stored =
                framing::unframe(&frame).ok_or_else(|| damaged("fails its checksum in the mirror"))?;
            let (hash, entry) =
                Entry::unseal(stored).ok_or_else(|| damaged("does not match its hash in the mirror"))?;
            if (entry.seq, entry.previous) != (seq, last.1) {
                return Err(damaged("does not follow the one before it in the mirror"));
            }
            let ends = entry.boundary != Boundary::Continues;
            (offset, last) = (offset + frame.len() as u64, (seq, hash));
            append.push_back((hash, entry));
            if ends {
                (self.file, self.offset, self.last, self.ready) = (Some(file), offset, last, append);
                return Ok(());
            }
        }
    }
}

impl Iterator for Entries {
    type Item = Result<(RecordHash, Entry), Error>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.failed {
            return None;
        }
        if self.ready.is_empty()
            && let Err(error) = self.read_append()
        {
            self.failed = true;
            return Some(Err(error));
        }
        self.ready.pop_front().map(Ok)
    }
}

fn open_at(path: &Path, offset: u64) -> io::Result<BufReader<File>> {
    let mut file = File::open(path)?;
    file.seek(SeekFrom::Start(offset))?;
    Ok(BufReader::new(file))
}

/// The bytes of the next frame, unchecked, and whether the file ended before the frame did.
fn read_frame(file: &mut impl Read) -> io::Result<(Vec<u8>, bool)> {
    let mut frame = Vec::new();
    file.take(size_of::<u32>() as u64).read_to_end(&mut frame)?;
    let Some(length) = frame.first_chunk().map(|length| u32::from_be_bytes(*length) as usize) else {
        return Ok((frame, true));
    };
    if length > MAX_STORED_BYTES {
        return Ok((frame, false));
    }
    let missing = length + FRAMING_BYTES - frame.len();
    frame.reserve(missing);
    let read = file.take(missing as u64).read_to_end(&mut frame)?;
    Ok((frame, read < missing))
}
