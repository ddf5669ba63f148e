//! A build folder that a project's copies share.
//!
//! Every file of a copy is new, and build tools go by modification times. So each file is given the time
//! at which its content last changed, as the build folder has seen it. Content that returns to an
//! earlier state is a change like any other.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::{self, File, TryLockError};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::thread::sleep;
use std::time::{Duration, SystemTime};

use marina_engine::project::check::Exit;
use marina_process::Cancel;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use walkdir::{DirEntry, WalkDir};

use crate::unstarted::{Unstarted, unwritable};

const RECORD: &str = "sources.json";
const LOCK_POLL: Duration = Duration::from_millis(20);
/// The coarsest clock of any file system.
const COARSE_TICK: Duration = Duration::from_secs(2);

/// Holds the build folder for one command, and on release notes what it was built from.
pub(crate) struct Builds {
    folder: PathBuf,
    top: PathBuf,
    sources: Sources,
    _lock: File,
}

/// The sources by absolute path, since a build remembers where it was made.
type Sources = BTreeMap<String, Source>;

#[derive(Serialize, Deserialize)]
struct Source {
    /// `None` if it changed during the build, so that nobody knows what was built.
    sha256: Option<[u8; 32]>,
    since: SystemTime,
    #[serde(skip)]
    change_time: (i64, i64),
}

impl Builds {
    /// `top` is the copy. A change to a file that the tool is not known to follow rebuilds everything.
    pub(crate) fn claim(
        folder: &Path,
        top: &Path,
        follows: fn(&Path) -> bool,
        cancel: &Cancel,
    ) -> Result<Self, Unstarted> {
        let lock = lock(folder, cancel)?;
        let sources = date_sources(folder, top, follows).map_err(unwritable(top))?;
        Ok(Self { folder: folder.to_owned(), top: top.to_owned(), sources, _lock: lock })
    }

    fn release(&mut self) -> io::Result<()> {
        for entry in entries(&self.top) {
            let (path, now) = (key(&entry), change_time(entry.path())?);
            if self.sources.get(&path).is_none_or(|source| source.change_time != now) {
                self.sources
                    .insert(path, Source { sha256: None, since: SystemTime::now(), change_time: now });
            }
        }
        fs::write(self.folder.join(RECORD), serde_json::to_vec(&self.sources)?)
    }
}

impl Drop for Builds {
    fn drop(&mut self) {
        // Without a record, the next run rebuilds the whole workspace.
        let _ = self.release();
    }
}

fn lock(folder: &Path, cancel: &Cancel) -> Result<File, Unstarted> {
    let lock = fs::create_dir_all(folder).and_then(|()| File::open(folder)).map_err(unwritable(folder))?;
    loop {
        match lock.try_lock() {
            Ok(()) => return Ok(lock),
            Err(TryLockError::Error(error)) => return Err(unwritable(folder)(error)),
            Err(_) if cancel.is_cancelled() => return Err(Unstarted::Because(Exit::Cancelled)),
            Err(TryLockError::WouldBlock) => sleep(LOCK_POLL),
        }
    }
}

fn date_sources(folder: &Path, top: &Path, follows: fn(&Path) -> bool) -> io::Result<Sources> {
    let record = folder.join(RECORD);
    let mut before: Sources =
        fs::read(&record).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default();
    // Emptied first, so that after a crash nothing is trusted.
    fs::write(&record, "")?;
    if change_time(&record)?.1 == 0 || change_time(top)?.1 == 0 {
        sleep(COARSE_TICK);
    }
    let mut found = Vec::new();
    let mut is_followed = true;
    for entry in entries(top) {
        let sha256 = Some(digest(&entry)?);
        let since = before.remove(&key(&entry)).filter(|it| it.sha256 == sha256).map(|it| it.since);
        is_followed &= since.is_some()
            || entry.file_type().is_dir()
            || entry.file_type().is_file() && follows(entry.path());
        found.push((entry, sha256, since));
    }
    let (now, nothing_vanished) = (SystemTime::now(), before.is_empty());
    let date = |(entry, sha256, since): (DirEntry, _, Option<SystemTime>)| {
        let since = since.filter(|_| is_followed && nothing_vanished).unwrap_or(now);
        if !entry.path_is_symlink() {
            File::open(entry.path())?.set_modified(since)?;
        }
        Ok((key(&entry), Source { sha256, since, change_time: change_time(entry.path())? }))
    };
    found.into_iter().map(date).collect()
}

fn entries(top: &Path) -> impl Iterator<Item = DirEntry> {
    WalkDir::new(top).into_iter().filter_entry(|entry| is_source(entry.file_name())).flatten().filter(
        |entry| {
            let kind = entry.file_type();
            kind.is_file() || kind.is_dir() || kind.is_symlink()
        },
    )
}

/// Cargo is lent its lockfile for the time of a build.
fn is_source(name: &OsStr) -> bool {
    ![".git", "node_modules", "Cargo.lock"].iter().any(|other| name == *other)
}

fn digest(entry: &DirEntry) -> io::Result<[u8; 32]> {
    let mut hasher = Sha256::new();
    if entry.path_is_symlink() {
        hasher.update(fs::read_link(entry.path())?.as_os_str().as_bytes());
    } else if entry.file_type().is_file() {
        hasher.update(entry.metadata()?.mode().to_le_bytes());
        io::copy(&mut File::open(entry.path())?, &mut hasher)?;
    }
    Ok(hasher.finalize().into())
}

fn key(entry: &DirEntry) -> String {
    entry.path().as_os_str().as_bytes().escape_ascii().to_string()
}

fn change_time(path: &Path) -> io::Result<(i64, i64)> {
    path.symlink_metadata().map(|file| (file.ctime(), file.ctime_nsec()))
}
