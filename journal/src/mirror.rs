//! A plain file that repeats every record as a checksummed frame.
//!
//! A frame is written only after its commit. So the mirror may lag behind sled, and is then caught
//! up; but a whole frame that sled lacks proves that sled lost it.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::entry::{Entry, MAX_STORED_BYTES};
use crate::framing::{FRAMING_BYTES, frame, unframe};
use crate::layout::MIRROR;
use crate::store::{Head, Store};
use crate::{Error, folder, tally};

const SYNC_INTERVAL: Duration = Duration::from_secs(1);
/// Bounds the tail that the next opening compares with sled.
const MAX_UNSYNCED_BYTES: u64 = 1 << 20;
/// A sync falls due only after a whole group of appends, so this leaves room for one.
pub(crate) const LONGEST_UNSYNCED_TAIL_BYTES: u64 = 4 * MAX_UNSYNCED_BYTES;
/// Any stretch of a mirror this long holds a whole frame.
const OVERLAP_BYTES: u64 = 2 * (MAX_STORED_BYTES + FRAMING_BYTES) as u64;

pub(crate) struct Mirror {
    dir: PathBuf,
    path: PathBuf,
    file: File,
    records: u64,
    bytes: u64,
    synced_bytes: u64,
    sync_due: Option<Instant>,
}

/// Where a record's frame begins.
#[derive(Clone, Copy)]
struct Position {
    seq: u64,
    offset: u64,
}

impl Mirror {
    /// Compares the mirror's tail with sled, and rewrites it from where it is torn or missing.
    pub(crate) fn open(dir: &Path, store: &Store, head: &Head) -> Result<Mirror, Error> {
        let path = dir.join(MIRROR);
        let file = folder::open_or_create(&path)?;
        let bytes = file.metadata().map_err(Error::io(&path))?.len();
        let mut mirror = Mirror {
            dir: dir.to_owned(),
            path,
            file,
            records: head.seq,
            bytes,
            synced_bytes: 0,
            sync_due: None,
        };
        if head.seq < tally::read(dir) || bytes > head.mirror_bytes + OVERLAP_BYTES {
            return Err(store.ends_early(head));
        }

        let trusted_bytes = bytes.min(head.mirror_synced_bytes).saturating_sub(OVERLAP_BYTES);
        let mut at = position_before(trusted_bytes, store, head)?;
        let tail = mirror.read_from(at.offset).map_err(Error::io(&mirror.path))?;
        let mut rest = tail.as_slice();
        while at.seq <= head.seq {
            let frame = frame(&store.stored(at.seq)?);
            let Some(after) = rest.strip_prefix(frame.as_slice()) else { break };
            rest = after;
            at = Position { seq: at.seq + 1, offset: at.offset + frame.len() as u64 };
        }
        if at.seq <= head.seq || !rest.is_empty() {
            require_nothing_lost(rest, store, head)?;
            mirror.rewrite_from(at, store, head)?;
            folder::sync(dir)?;
        }
        mirror.sync()?;
        Ok(mirror)
    }

    pub(crate) fn append(&mut self, frames: &[u8], last_seq: u64) -> Result<(), Error> {
        self.file.write_all(frames).map_err(Error::io(&self.path))?;
        self.records = last_seq;
        self.bytes += frames.len() as u64;
        let now = Instant::now();
        let due = self.sync_due.get_or_insert(now + SYNC_INTERVAL);
        if self.bytes - self.synced_bytes >= MAX_UNSYNCED_BYTES {
            *due = now;
        }
        Ok(())
    }

    /// `None` while everything is synced.
    pub(crate) fn sync_due(&self) -> Option<Instant> {
        self.sync_due
    }

    pub(crate) fn synced_bytes(&self) -> u64 {
        self.synced_bytes
    }

    pub(crate) fn sync(&mut self) -> Result<(), Error> {
        self.sync_due = None;
        self.file.sync_data().map_err(Error::io(&self.path))?;
        self.synced_bytes = self.bytes;
        tally::write(&self.dir, self.records)
    }

    fn read_from(&mut self, offset: u64) -> io::Result<Vec<u8>> {
        let mut tail = Vec::new();
        self.file.seek(SeekFrom::Start(offset))?;
        self.file.read_to_end(&mut tail)?;
        Ok(tail)
    }

    fn rewrite_from(&mut self, at: Position, store: &Store, head: &Head) -> Result<(), Error> {
        let failed = Error::io(&self.path);
        self.file.seek(SeekFrom::Start(at.offset)).map_err(&failed)?;
        let mut out = BufWriter::new(&self.file);
        for seq in at.seq..=head.seq {
            // Through `entry`, so that a damaged record is never given a good checksum.
            let (_, stored) = store.entry(seq)?.1.seal();
            out.write_all(&frame(&stored)).map_err(&failed)?;
        }
        out.flush().map_err(&failed)?;
        self.bytes = head.mirror_bytes;
        self.file.set_len(self.bytes).map_err(&failed)
    }
}

/// The last frame that begins at or before `offset`, found by walking back from the head.
fn position_before(offset: u64, store: &Store, head: &Head) -> Result<Position, Error> {
    if offset == 0 {
        return Ok(Position { seq: 1, offset: 0 });
    }
    let mut at = Position { seq: head.seq + 1, offset: head.mirror_bytes };
    while at.offset > offset {
        at.seq -= 1;
        at.offset = at.offset.saturating_sub((store.stored(at.seq)?.len() + FRAMING_BYTES) as u64);
    }
    Ok(at)
}

/// Bytes about to be overwritten may hold no whole record, at any offset, that sled lacks.
fn require_nothing_lost(doomed: &[u8], store: &Store, head: &Head) -> Result<(), Error> {
    for stored in (0..doomed.len()).filter_map(|start| unframe(&doomed[start..])) {
        let Some((_, Entry { seq, .. })) = Entry::unseal(stored) else { continue };
        if seq > head.seq {
            return Err(store.ends_early(head));
        }
        if store.stored(seq)? != stored {
            return Err(store.damaged(format!("sled and the mirror differ at record {seq}")));
        }
    }
    Ok(())
}

/// The highest sequence number among the whole frames that begin anywhere in `bytes`.
pub(crate) fn last_seq_within(bytes: &[u8]) -> Option<u64> {
    let frames = (0..bytes.len()).filter_map(|start| unframe(&bytes[start..]));
    frames.filter_map(Entry::unseal).map(|(_, entry)| entry.seq).max()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::entry::Boundary;
    use crate::{Append, Journal, NewEvent};

    #[test]
    fn frames_show_each_appends_end_and_flag_while_the_journal_is_open() {
        let dir = tempfile::tempdir().unwrap();
        let journal = Journal::open(dir.path()).unwrap();
        for (expected_version, count, unsettled) in [(0, 2, true), (2, 1, false)] {
            let events = vec![NewEvent { kind: "k".into(), payload: vec![], blobs: vec![] }; count];
            let append = Append {
                stream: "s".into(),
                expected_version,
                actor: "a".into(),
                at_ms: 0,
                events,
                unsettled,
            };
            pollster::block_on(journal.append(append)).unwrap();
        }

        let bytes = std::fs::read(dir.path().join(MIRROR)).unwrap();
        let mut rest = bytes.as_slice();
        let mut boundaries = Vec::new();
        while let Some(stored) = unframe(rest) {
            boundaries.push(Entry::unseal(stored).unwrap().1.boundary);
            rest = &rest[stored.len() + FRAMING_BYTES..];
        }
        assert_eq!(boundaries, [Boundary::Continues, Boundary::EndsUnsettled, Boundary::EndsSettled]);
        assert!(rest.is_empty());
    }
}
