//! Makes a build tool see changes in the live folder that it would miss.
//!
//! Such a tool rebuilds only for a file that is newer than the last build, so one that was restored with
//! an old time leaves the old code running. We remember each file's inode and change time, which no
//! tool can set back, and give the current time to those that changed without getting it. A content
//! hash would not do: a file may be changed, built by its owner and restored between two of our runs.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use crate::Runner;
use crate::project::files::MAX_WALK_ENTRIES;
use crate::unstarted::{Unstarted, unwritable};

/// The kernel's clock for files is coarser than the one that a program reads.
const SAME_MOMENT: Duration = Duration::from_millis(20);

/// The sources of one tool's builds, as they are now.
#[derive(Serialize, Deserialize)]
pub(crate) struct Stamps {
    taken: Duration,
    is_whole: bool,
    files: BTreeMap<PathBuf, Stamp>,
}

/// Times are since the epoch.
#[derive(PartialEq, Serialize, Deserialize)]
struct Stamp {
    inode: u64,
    bytes: u64,
    modified: Duration,
    changed: Duration,
}

impl Stamps {
    pub(crate) fn take(paths: impl IntoIterator<Item = PathBuf>) -> Self {
        let taken = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let mut paths = paths.into_iter().filter(|path| path.to_str().is_some());
        let stamped = |path: PathBuf| Stamp::of(&path).map(|stamp| (path, stamp));
        let files = paths.by_ref().take(MAX_WALK_ENTRIES).filter_map(stamped).collect();
        Self { taken, is_whole: paths.next().is_none(), files }
    }

    /// Refreshes the files that changed unseen since `tool` last ran here, or else `distrusted` if that is not known.
    pub(crate) fn expose(
        mut self,
        runner: &Runner,
        tool: &str,
        distrusted: impl IntoIterator<Item = PathBuf>,
    ) -> Result<(), Unstarted> {
        let path = runner.cache_for(tool).with_extension("json");
        let before = fs::read(&path).ok().and_then(|bytes| serde_json::from_slice::<Self>(&bytes).ok());
        let hidden =
            before.filter(|before| before.is_whole && self.is_whole).map(|it| self.hidden_since(&it));
        if !hidden.is_some_and(|files| files.iter().all(|file| self.refresh(file).is_ok())) {
            for file in distrusted.into_iter().filter(|file| file.is_file()) {
                self.refresh(&file).map_err(unwritable(&file))?;
            }
        }
        self.save(&runner.cache_dir, &path).map_err(unwritable(&path))
    }

    /// The files that changed other than by a plain write, which the tool notices by itself.
    fn hidden_since(&self, before: &Self) -> Vec<PathBuf> {
        let was_written = |stamp: &Stamp| {
            stamp.modified.abs_diff(stamp.changed) < SAME_MOMENT && stamp.modified > before.taken
        };
        let changed = self.files.iter().filter(|&(path, stamp)| before.files.get(path) != Some(stamp));
        changed.filter(|(_, stamp)| !was_written(stamp)).map(|(path, _)| path.clone()).collect()
    }

    fn refresh(&mut self, path: &Path) -> io::Result<()> {
        File::open(path)?.set_modified(SystemTime::now())?;
        self.files.extend(Stamp::of(path).map(|stamp| (path.to_owned(), stamp)));
        Ok(())
    }

    fn save(&self, folder: &Path, path: &Path) -> io::Result<()> {
        fs::create_dir_all(folder)?;
        let file = NamedTempFile::new_in(folder)?;
        fs::write(&file, serde_json::to_vec(self)?)?;
        Ok(file.persist(path).map(drop)?)
    }
}

impl Stamp {
    /// Follows links, as build tools do.
    fn of(path: &Path) -> Option<Self> {
        let file = path.metadata().ok().filter(fs::Metadata::is_file)?;
        let time = |seconds: i64, nanoseconds: i64| {
            Duration::new(seconds.try_into().unwrap_or(0), nanoseconds.try_into().unwrap_or(0))
        };
        Some(Self {
            inode: file.ino(),
            bytes: file.len(),
            modified: time(file.mtime(), file.mtime_nsec()),
            changed: time(file.ctime(), file.ctime_nsec()),
        })
    }
}
