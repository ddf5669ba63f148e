//! Notices that nothing in a folder has changed, without reading a file or listing a directory.

use std::ffi::{CStr, CString, OsStr};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use rayon::prelude::*;
use rustix::fs::{self, AtFlags, Dir, FileType, OFlags};

use crate::git::Mode;

/// A file system's clock is this coarse, so a later change to a newer file could leave its stamp as it is.
const SETTLING_TIME: Duration = Duration::from_millis(20);
/// The same, where times are whole seconds.
const COARSE_SETTLING_TIME: Duration = Duration::from_secs(2);

/// What changes whenever a file does, or a directory's list of names. No program can set a change time back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Stamp {
    inode: u64,
    changed: (i64, i64),
    pub(super) size: u64,
    kind: u32,
}

/// One directory, with its entries.
#[derive(Debug)]
pub(super) struct Listed {
    pub(super) path: PathBuf,
    pub(super) own: Stamp,
    entries: Vec<(CString, Stamp)>,
}

impl Stamp {
    #[allow(clippy::unnecessary_cast, reason = "the fields' types differ between systems")]
    fn of(stat: &fs::Stat) -> Self {
        let changed = (stat.st_ctime as i64, stat.st_ctime_nsec as i64);
        Self { inode: stat.st_ino as u64, changed, size: stat.st_size as u64, kind: stat.st_mode as u32 }
    }

    fn at(dir: &OwnedFd, name: &CStr) -> Option<Self> {
        fs::statat(dir, name, AtFlags::SYMLINK_NOFOLLOW).ok().map(|stat| Self::of(&stat))
    }

    pub(super) fn is_dir(self) -> bool {
        FileType::from_raw_mode(self.kind as _) == FileType::Directory
    }

    pub(super) fn permissions(self) -> u32 {
        self.kind & 0o777
    }

    /// `None` for what Git cannot store.
    pub(super) fn mode(self) -> Option<Mode> {
        match FileType::from_raw_mode(self.kind as _) {
            FileType::Symlink => Some(Mode::Link),
            FileType::RegularFile => Some(if self.kind & 0o100 == 0 { Mode::File } else { Mode::Executable }),
            _ => None,
        }
    }

    /// Whether every change after `time` shows in the stamp.
    pub(super) fn is_settled_at(self, time: SystemTime) -> bool {
        let (seconds, nanoseconds) = (self.changed.0.unsigned_abs(), self.changed.1 as u32);
        let settling = if nanoseconds == 0 { COARSE_SETTLING_TIME } else { SETTLING_TIME };
        SystemTime::UNIX_EPOCH + Duration::new(seconds, nanoseconds) + settling < time
    }
}

impl Listed {
    /// `None` if it cannot be read.
    pub(super) fn of(root: &Path, path: PathBuf) -> Option<Self> {
        let dir = open(&root.join(&path))?;
        let own = Stamp::of(&fs::fstat(&dir).ok()?);
        let names = Dir::read_from(&dir).ok()?.flatten().map(|entry| entry.file_name().to_owned());
        let names = names.filter(|name| ![c".", c".."].contains(&name.as_c_str()));
        let entries = names.filter_map(|name| Stamp::at(&dir, &name).map(|stamp| (name, stamp))).collect();
        Some(Self { path, own, entries })
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = (PathBuf, Stamp)> {
        self.entries.iter().map(|(name, stamp)| (self.path.join(OsStr::from_bytes(name.to_bytes())), *stamp))
    }

    pub(super) fn is_settled_at(&self, time: SystemTime) -> bool {
        self.files().map(|(_, stamp)| stamp).chain([&self.own]).all(|stamp| stamp.is_settled_at(time))
    }

    fn files(&self) -> impl Iterator<Item = &(CString, Stamp)> {
        self.entries.iter().filter(|(_, stamp)| !stamp.is_dir())
    }

    fn is_unchanged(&self, root: &Path) -> bool {
        open(&root.join(&self.path)).is_some_and(|dir| {
            fs::fstat(&dir).is_ok_and(|stat| Stamp::of(&stat) == self.own)
                && self.files().all(|(name, stamp)| Stamp::at(&dir, name) == Some(*stamp))
        })
    }
}

pub(super) fn are_unchanged(root: &Path, dirs: &[Listed]) -> bool {
    dirs.par_iter().all(|dir| dir.is_unchanged(root))
}

fn open(path: &Path) -> Option<OwnedFd> {
    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    fs::open(path, flags, fs::Mode::empty()).ok()
}
