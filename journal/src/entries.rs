//! Reads the mirror from its start, without the lock.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufReader, ErrorKind, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use crate::entry::{Boundary, Entry, MAX_STORED_BYTES};
use crate::framing::{self, FRAMING_BYTES};
use crate::layout::MIRROR;
use crate::{Error, RecordHash, mirror, tally};

/// The least that a disk writes at once.
const SECTOR_BYTES: usize = 512;

/// Every entry of every whole append, each checked against its hash and the one before it. It holds one
/// append at a time. After `None`, a later call gives what has been appended since.
#[derive(Default)]
pub(crate) struct Entries {
    dir: PathBuf,
    /// Dropped at the end, since an opening may rewrite the tail and a repair may replace the file.
    file: Option<BufReader<File>>,
    /// Where the last whole append ends.
    offset: u64,
    last: (u64, RecordHash),
    ready: VecDeque<(RecordHash, Entry)>,
    failed: bool,
    /// Whether reading stopped at bytes that a power cut kept from the disk.
    pub(crate) ends_in_zeros: bool,
}

impl Entries {
    pub(crate) fn new(dir: &Path) -> Entries {
        Entries { dir: dir.to_owned(), ..Entries::default() }
    }

    /// The number of the last record of the last whole append that was read.
    pub(crate) fn last_seq(&self) -> u64 {
        self.last.0
    }

    fn read_append(&mut self) -> Result<(), Error> {
        let path = self.dir.join(MIRROR);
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
            let Some(stored) = framing::unframe(&frame) else {
                let was_synced = seq <= tally::read(&self.dir);
                self.ends_in_zeros =
                    !was_synced && is_unwritten(frame, &mut file).map_err(Error::io(&path))?;
                return if self.ends_in_zeros {
                    Ok(())
                } else {
                    Err(damaged("fails its checksum in the mirror"))
                };
            };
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

/// A file system may record a file's new length before its new bytes, which then read as zeros: whole sectors of
/// them, or all up to the end. That can only be so near the end, since the rest was synced.
fn is_unwritten(frame: Vec<u8>, rest: &mut impl Read) -> io::Result<bool> {
    let (frame_bytes, mut tail) = (frame.len(), frame);
    let read = rest.take(mirror::LONGEST_UNSYNCED_TAIL_BYTES).read_to_end(&mut tail)?;
    let is_hole = |start: usize| tail[start..].iter().take(SECTOR_BYTES).all(|byte| *byte == 0);
    Ok((read as u64) < mirror::LONGEST_UNSYNCED_TAIL_BYTES && (0..frame_bytes).any(is_hole))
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
