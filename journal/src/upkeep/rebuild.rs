//! Building sled and the mirror anew from records, for a repair, an import or a redaction.
//!
//! Both are built aside and then moved in, the mirror first. A crash before that move changes nothing,
//! and one after it leaves a whole mirror, from which a repair finishes the job.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use crate::blobs::Blobs;
use crate::entries::Entries;
use crate::entry::{Boundary, Entry};
use crate::folder::{self, Folder, unless_absent};
use crate::layout::{BLOBS, MIRROR, SLED, TALLY};
use crate::store::{Batch, Head, Store};
use crate::upkeep::compare;
use crate::{Chain, Error, Record, RecordHash, framing, mirror, tally};

const STAGING: &str = "staging";
/// Derived from the records by whoever reads them, so they go when the records are replaced.
const SNAPSHOTS: &str = "snapshots";
const BATCH_BYTES: u64 = 1 << 20;
/// How much of a damaged mirror's end is searched for the last record that it held.
const SEARCHED_TAIL_BYTES: u64 = 1 << 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Repair {
    pub records: u64,
    /// How many of them only the old sled could give.
    pub from_sled: u64,
    /// The mirror ended in unreadable bytes, and sled had no record in their place.
    pub dropped_tail: bool,
    /// The folder that holds what was replaced.
    pub kept: PathBuf,
}

/// Rebuilds the journal from its mirror, and from the old sled where the mirror gives out.
/// A repair refuses to leave out a record that either is known to have held.
pub fn repair(dir: &Path) -> Result<Repair, Error> {
    unless_damaged(folder::require_present(dir))?;
    let mut rebuild = Rebuild::begin(Folder::lock(dir)?)?;
    let (mut mirror_is_damaged, mut entries) = (false, Entries::new(dir));
    for mirrored in &mut entries {
        match mirrored {
            Ok((_, entry)) => rebuild.push(&entry)?,
            Err(Error::Damaged { .. }) => mirror_is_damaged = true,
            Err(other) => return Err(other),
        }
    }
    mirror_is_damaged |= entries.ends_in_zeros;
    let mirrored = rebuild.head.seq;
    let held_by_sled = rebuild.continue_from_sled()?;
    let path = dir.join(MIRROR);
    let held_by_mirror = if mirror_is_damaged { last_seq_in(&path).map_err(Error::io(&path))? } else { 0 };
    let records = rebuild.head.seq;
    let nothing_is_readable = records == 0 && (mirror_is_damaged || held_by_sled.is_none());
    let held = held_by_mirror.max(held_by_sled.unwrap_or(0)).max(tally::read(dir));
    if records < held || nothing_is_readable {
        return Err(Error::Lost { seq: records + 1 });
    }

    let kept = make_keeping_folder(dir)?;
    if mirror_is_damaged {
        let copy = kept.join(MIRROR);
        fs::copy(&path, &copy).map_err(Error::io(&copy))?;
        folder::sync(&copy)?;
    }
    folder::write_format(dir)?;
    rebuild.install(Some(&kept))?;
    let from_sled = records - mirrored;
    Ok(Repair { records, from_sled, dropped_tail: mirror_is_damaged && from_sled == 0, kept })
}

/// Records on their way into an empty journal. Dropped before [`Import::finish`], it leaves the journal empty.
pub struct Import {
    rebuild: Rebuild,
    blobs: Blobs,
    chain: Chain,
}

impl Import {
    pub fn begin(dir: &Path) -> Result<Import, Error> {
        let folder = Folder::claim(dir)?;
        let not_empty = || Err(Error::NotEmpty { dir: dir.to_owned() });
        if folder::has_mirrored_records(dir) {
            return not_empty();
        }
        if dir.join(SLED).exists() {
            let copy = compare::copy_of_sled(dir, dir)?;
            let store = Store::open(copy.path());
            if !store.and_then(|store| store.head()).is_ok_and(|head| head.seq == 0) {
                return not_empty();
            }
        }
        let rebuild = Rebuild::begin(folder)?;
        Ok(Import { blobs: Blobs::open(&rebuild.staging.0)?, rebuild, chain: Chain::default() })
    }

    /// Adds the next record, with the content of the blobs that it refers to.
    pub fn push(&mut self, record: &Record, blobs: &[Vec<u8>]) -> Result<(), Error> {
        let entry = self.chain.admit(record, &|bytes| self.blobs.put(bytes))?;
        let given = blobs.iter().map(|bytes| self.blobs.put(bytes)).collect::<Result<Vec<_>, _>>()?;
        if let Some(missing) = record.blobs.iter().find(|hash| !given.contains(hash)) {
            return Err(Error::unreadable(record.seq, &Error::MissingBlob(*missing)));
        }
        self.rebuild.push(&entry)
    }

    pub fn finish(self) -> Result<(), Error> {
        self.chain.require_whole()?;
        let from = self.rebuild.staging.0.join(BLOBS);
        let to = self.rebuild.folder.dir().join(BLOBS);
        let move_blobs = || {
            fs::create_dir_all(&to)?;
            fs::read_dir(&from)?.try_for_each(|blob| {
                let name = blob?.file_name();
                fs::rename(from.join(&name), to.join(&name))
            })
        };
        move_blobs().map_err(Error::io(&to))?;
        folder::sync(&to)?;
        self.rebuild.install(None).map(drop)
    }
}

/// The fields drop in this order: the files close, then go, and only then is the lock released.
pub(crate) struct Rebuild {
    store: Store,
    mirror: BufWriter<File>,
    batch: Batch,
    pub(crate) head: Head,
    staging: Staging,
    folder: Folder,
}

struct Staging(PathBuf);

impl Drop for Staging {
    fn drop(&mut self) {
        // The next rebuild clears whatever stays.
        let _ = fs::remove_dir_all(&self.0);
    }
}

impl Rebuild {
    pub(crate) fn begin(folder: Folder) -> Result<Rebuild, Error> {
        let staging = Staging(folder.dir().join(STAGING));
        unless_absent(fs::remove_dir_all(&staging.0)).map_err(Error::io(&staging.0))?;
        let store = Store::open(&staging.0)?;
        let mirror = BufWriter::new(folder::open_or_create(&staging.0.join(MIRROR))?);
        Ok(Rebuild { head: store.head()?, store, mirror, batch: Batch::default(), staging, folder })
    }

    pub(crate) fn push(&mut self, entry: &Entry) -> Result<(), Error> {
        let (hash, stored) = entry.seal();
        let frame = framing::frame(&stored);
        self.mirror.write_all(&frame).map_err(Error::io(&self.staging.0))?;
        self.batch.add(entry, stored);
        if entry.boundary != Boundary::Continues {
            self.batch.set_unsettled(&entry.stream, entry.boundary == Boundary::EndsUnsettled);
        }
        let before = self.head.mirror_bytes;
        let mirror_bytes = before + frame.len() as u64;
        // The whole mirror is synced before anyone opens this store.
        self.head = Head { seq: entry.seq, hash, mirror_bytes, mirror_synced_bytes: mirror_bytes };
        if mirror_bytes / BATCH_BYTES > before / BATCH_BYTES {
            self.store.commit(std::mem::take(&mut self.batch), &self.head)?;
        }
        Ok(())
    }

    /// Adds the old sled's further records while they extend the chain. Returns its length, if it can tell.
    fn continue_from_sled(&mut self) -> Result<Option<u64>, Error> {
        let copy = compare::copy_of_sled(self.folder.dir(), &self.staging.0)?;
        let Some(old) = unless_damaged(Store::open(copy.path()))? else { return Ok(None) };
        let held = unless_damaged(old.head())?.map(|head| head.seq);
        let (mut append, mut last): (_, (u64, RecordHash)) = (Vec::new(), (self.head.seq, self.head.hash));
        while let Ok((hash, entry)) = old.entry(last.0 + 1)
            && (entry.seq, entry.previous) == (last.0 + 1, last.1)
        {
            last = (entry.seq, hash);
            let ends = entry.boundary != Boundary::Continues;
            append.push(entry);
            if ends {
                append.drain(..).try_for_each(|entry| self.push(&entry))?;
            }
        }
        // Only a copy, and all that it could give has been taken.
        drop(old.close());
        Ok(held)
    }

    /// Replaces the journal's sled and mirror. The old sled goes into `keep`, or is deleted.
    pub(crate) fn install(mut self, keep: Option<&Path>) -> Result<Folder, Error> {
        let (staging, dir) = (&self.staging.0, self.folder.dir());
        self.store.commit(self.batch, &self.head)?;
        self.store.sync_names()?;
        self.store.close()?;
        self.mirror.flush().and_then(|()| self.mirror.get_ref().sync_all()).map_err(Error::io(staging))?;

        let snapshots = dir.join(SNAPSHOTS);
        unless_absent(fs::remove_dir_all(&snapshots)).map_err(Error::io(&snapshots))?;
        // An import may be shorter than what was here before, and must not be measured against that.
        unless_absent(fs::remove_file(dir.join(TALLY))).map_err(Error::io(dir))?;
        fs::rename(staging.join(MIRROR), dir.join(MIRROR)).map_err(Error::io(dir))?;
        folder::sync(dir)?;
        let (sled, aside) = (dir.join(SLED), keep.map_or(staging.join("old"), |keep| keep.join(SLED)));
        unless_absent(fs::rename(&sled, aside)).map_err(Error::io(&sled))?;
        keep.map_or(Ok(()), folder::sync)?;
        fs::rename(staging.join(SLED), &sled).map_err(Error::io(&sled))?;
        self.folder.sync_names()?;
        tally::write(dir, self.head.seq)?;
        Ok(self.folder)
    }
}

fn last_seq_in(mirror: &Path) -> io::Result<u64> {
    let (mut file, mut tail) = (File::open(mirror)?, Vec::new());
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(SEARCHED_TAIL_BYTES)))?;
    file.read_to_end(&mut tail)?;
    // With no whole frame in all that, the number lost is unknown.
    let unknown = if tail.len() as u64 == SEARCHED_TAIL_BYTES { u64::MAX } else { 0 };
    Ok(mirror::last_seq_within(&tail).unwrap_or(unknown))
}

fn make_keeping_folder(dir: &Path) -> Result<PathBuf, Error> {
    let mut number = 1;
    loop {
        let kept = dir.join(format!("damaged-{number}"));
        match fs::create_dir(&kept) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => number += 1,
            made => return made.map(|()| kept).map_err(Error::io(dir)),
        }
    }
}

fn unless_damaged<T>(result: Result<T, Error>) -> Result<Option<T>, Error> {
    match result {
        Err(Error::Damaged { .. }) => Ok(None),
        other => other.map(Some),
    }
}
