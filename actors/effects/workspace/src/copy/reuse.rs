//! Turns an earlier copy into the beginning of a new one. Writing and deleting every file is what makes a copy of a
//! large project slow, and from one run of a proof to the next only a few differ.
//!
//! Checks have run there, so nothing is trusted: a file stays only if its bytes are those wanted now.

use std::collections::{HashMap, HashSet};
use std::fs::{self, DirEntry, File, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use marina_process::Cancel;
use rayon::prelude::*;

use crate::git::{Item, Kind};

pub(super) struct Pruning<'a> {
    pub(super) top: &'a Path,
    pub(super) wanted: HashMap<&'a Path, Item>,
    pub(super) cancel: &'a Cancel,
}

impl Pruning<'_> {
    /// Removes all but the wanted files, and returns those that were there.
    pub(super) fn run(&self) -> io::Result<HashSet<PathBuf>> {
        fs::set_permissions(self.top, Permissions::from_mode(0o700))?;
        let dirs = self.wanted.keys().flat_map(|path| path.ancestors().skip(1)).collect();
        Ok(self.prune(Path::new(""), &dirs)?.into_iter().collect())
    }

    fn prune(&self, dir: &Path, dirs: &HashSet<&Path>) -> io::Result<Vec<PathBuf>> {
        let entries: Vec<DirEntry> = fs::read_dir(self.top.join(dir))?.collect::<Result<_, _>>()?;
        let prune_one = |entry: &DirEntry| {
            let (path, kind) = (dir.join(entry.file_name()), entry.file_type()?);
            match self.wanted.get(path.as_path()) {
                _ if self.cancel.is_cancelled() => Err(ErrorKind::Interrupted.into()),
                _ if kind.is_dir() && dirs.contains(path.as_path()) => self.prune(&path, dirs),
                _ if kind.is_dir() => fs::remove_dir_all(entry.path()).map(|()| Vec::new()),
                Some(&item) if kind.is_file() && renew(&entry.path(), item).unwrap_or(false) => {
                    Ok(vec![path])
                }
                _ => fs::remove_file(entry.path()).map(|()| Vec::new()),
            }
        };
        Ok(entries.par_iter().map(prune_one).collect::<io::Result<Vec<_>>>()?.concat())
    }
}

/// If the file is as a new copy would have it, gives it the present time too, since build tools go by that.
fn renew(path: &Path, item: Item) -> io::Result<bool> {
    let mut file = File::open(path)?;
    let found = file.metadata()?;
    if !item.mode.is_regular() || found.mode() & 0o7777 != item.mode.permissions() || found.nlink() != 1 {
        return Ok(false);
    }
    let mut hasher = item.id.format().object_hasher(Kind::Blob, found.len());
    io::copy(&mut file, &mut hasher)?;
    if hasher.finish() != item.id {
        return Ok(false);
    }
    file.set_modified(SystemTime::now()).map(|()| true)
}
