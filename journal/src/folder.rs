//! Who may use a journal's folder: one process, and only one that knows its format.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::Error;
use crate::layout::{FORMAT, MIRROR};

/// A child between `fork` and `exec` shares its parent's locks, even after the parent has let go.
const LOCK_PATIENCE: Duration = Duration::from_millis(500);
const LOCK_RETRY_INTERVAL: Duration = Duration::from_millis(2);

/// Holds the folder's lock until dropped.
pub(crate) struct Folder {
    dir: PathBuf,
    lock: File,
}

impl Folder {
    pub(crate) fn claim(dir: &Path) -> Result<Folder, Error> {
        // Before the lock, so that a newer journal is left untouched.
        format_of(dir)?;
        let folder = Folder::lock(dir)?;
        // Durable before any new record, so that an older Marina refuses the journal and misreads nothing.
        if format_of(dir)? != Some(FORMAT) {
            write_format(dir)?;
            sync(dir)?;
        }
        Ok(folder)
    }

    /// Whatever the format file says: a repair has to get past a damaged one.
    pub(crate) fn lock(dir: &Path) -> Result<Folder, Error> {
        fs::create_dir_all(dir).map_err(Error::io(dir))?;
        let path = dir.join("lock");
        let mut lock = open_or_create(&path)?;
        if !lock_patiently(&lock).map_err(Error::io(&path))? {
            return Err(Error::Locked { pid: last_holder(dir) });
        }
        // A fixed width replaces the last holder's pid in one write.
        lock.write_all(format!("{:<10}\n", std::process::id()).as_bytes()).map_err(Error::io(&path))?;
        Ok(Folder { dir: dir.to_owned(), lock })
    }

    pub(crate) fn dir(&self) -> &Path {
        &self.dir
    }

    /// Makes the folder's entries durable, and the path to it, any part of which may be new.
    pub(crate) fn sync_names(&self) -> Result<(), Error> {
        sync(&self.dir)?;
        let dir = self.dir.canonicalize().map_err(Error::io(&self.dir))?;
        // A parent that we may not open is not one that we created.
        let mut parents = dir.ancestors().skip(1).map_while(|parent| File::open(parent).ok());
        parents.try_for_each(|parent| match parent.sync_all() {
            Err(error) if matches!(error.kind(), ErrorKind::InvalidInput | ErrorKind::ReadOnlyFilesystem) => {
                Ok(())
            }
            result => result.map_err(Error::io(&dir)),
        })
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        // Unlike closing, this also takes the lock from forked children. If it fails, closing follows.
        let _ = self.lock.unlock();
    }
}

/// Asks the lock itself, since a pid outlives its process. An opener's patience covers the instant that takes.
pub(crate) fn is_held(dir: &Path) -> bool {
    File::open(dir.join("lock"))
        .is_ok_and(|lock| matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

pub(crate) fn last_holder(dir: &Path) -> Option<u32> {
    fs::read_to_string(dir.join("lock")).ok()?.trim().parse().ok()
}

pub(crate) fn require_present(dir: &Path) -> Result<(), Error> {
    format_of(dir)?.map(drop).ok_or_else(|| Error::Absent { dir: dir.to_owned() })
}

fn format_of(dir: &Path) -> Result<Option<u32>, Error> {
    let damaged = |cause: &str| Error::Damaged { dir: dir.to_owned(), cause: cause.into() };
    // Looked at first: a journal being created elsewhere gets its format before any record.
    let has_records = has_mirrored_records(dir);
    let path = dir.join("format");
    match fs::read(&path) {
        Ok(bytes) => match String::from_utf8_lossy(&bytes).trim().parse() {
            Ok(found @ 1..=FORMAT) => Ok(Some(found)),
            Ok(found) if found > FORMAT => Err(Error::NewerFormat { dir: dir.to_owned(), found }),
            _ => Err(damaged("its format file holds no version")),
        },
        Err(error) if error.kind() != ErrorKind::NotFound => Err(Error::io(&path)(error)),
        Err(_) if has_records => Err(damaged("its format file is missing")),
        Err(_) => Ok(None),
    }
}

pub(crate) fn has_mirrored_records(dir: &Path) -> bool {
    fs::metadata(dir.join(MIRROR)).is_ok_and(|mirror| mirror.len() > 0)
}

pub(crate) fn write_format(dir: &Path) -> Result<(), Error> {
    let draft = dir.join("format.new");
    fs::write(&draft, format!("{FORMAT}\n")).map_err(Error::io(&draft))?;
    sync(&draft)?;
    fs::rename(&draft, dir.join("format")).map_err(Error::io(&draft))
}

/// False if another holder keeps the lock.
pub(crate) fn lock_patiently(file: &File) -> io::Result<bool> {
    let deadline = Instant::now() + LOCK_PATIENCE;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(true),
            Err(TryLockError::Error(error)) => return Err(error),
            Err(TryLockError::WouldBlock) if Instant::now() >= deadline => return Ok(false),
            Err(TryLockError::WouldBlock) => std::thread::sleep(LOCK_RETRY_INTERVAL),
        }
    }
}

pub(crate) fn open_or_create(path: &Path) -> Result<File, Error> {
    File::options().read(true).write(true).create(true).truncate(false).open(path).map_err(Error::io(path))
}

/// Syncs a file or a directory.
pub(crate) fn sync(path: &Path) -> Result<(), Error> {
    File::open(path).and_then(|file| file.sync_all()).map_err(Error::io(path))
}

pub(crate) fn unless_absent(result: io::Result<()>) -> io::Result<()> {
    result.or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}
