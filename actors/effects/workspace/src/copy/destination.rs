//! A directory that is being filled.
//!
//! A path is claimed before it is written, and no claim passes through a file or a link. So nothing
//! is overwritten, and no link that was laid out earlier can lead a write elsewhere.

use std::collections::HashSet;
use std::fs::{self, File, Permissions};
use std::io::{self, BufReader, ErrorKind, Read};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use marina_process::Cancel;
use rayon::prelude::*;

use super::reuse::Pruning;
use crate::Error;
use crate::files::ignore_rules::{IGNORE_FILE, IgnoreRules};
use crate::files::root::{Files, Root};
use crate::git::{Item, Mode};
use crate::limits::{CHUNK_BYTES, MAX_TEXT_BYTES};
use crate::paths::{parents, path_from};

pub(crate) struct Destination {
    path: PathBuf,
    dirs: HashSet<PathBuf>,
    files: HashSet<PathBuf>,
    /// The files that an earlier copy has left as they are wanted.
    reused: HashSet<PathBuf>,
    cancel: Cancel,
}

impl Destination {
    /// Of what `dir` holds, it keeps the files that are among `items`, and removes the rest.
    pub(crate) fn new<'a>(
        dir: &Path,
        items: impl IntoIterator<Item = (&'a Path, Item)>,
        cancel: &Cancel,
    ) -> Result<Self, Error> {
        let path = std::path::absolute(dir).map_err(Error::io("open", dir))?;
        let reused = Pruning { top: &path, wanted: items.into_iter().collect(), cancel }.run();
        let destination = Self { cancel: cancel.clone(), ..Self::holding(path, HashSet::new()) };
        destination.require_wanted()?;
        Ok(Self { reused: reused.map_err(Error::io("clear", dir))?, ..destination })
    }

    fn require_wanted(&self) -> Result<(), Error> {
        if self.cancel.is_cancelled() { Err(Error::Cancelled) } else { Ok(()) }
    }

    /// Whether a file of the tree needs no writing.
    pub(super) fn has_already(&self, path: &Path) -> bool {
        self.reused.contains(path)
    }

    /// A directory that already holds these files.
    pub(super) fn holding(path: PathBuf, files: HashSet<PathBuf>) -> Self {
        let dirs =
            files.iter().flat_map(|file| parents(file)).map(PathBuf::from).chain([PathBuf::new()]).collect();
        Self { path, dirs, files, reused: HashSet::new(), cancel: Cancel::default() }
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    /// Unlike `join`, this adds no slash for the empty path.
    pub(super) fn place_of(&self, path: &Path) -> PathBuf {
        self.path.iter().chain(path).collect()
    }

    pub(super) fn files(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().map(PathBuf::as_path)
    }

    pub(super) fn dirs(&self) -> impl Iterator<Item = &Path> {
        self.dirs.iter().map(PathBuf::as_path)
    }

    /// The rules of the `.gitignore` files that have been written here.
    pub(super) fn ignore_rules(&self, root: &Root) -> Result<IgnoreRules, Error> {
        let (copy, mut rules) = (root.at(&self.path)?, IgnoreRules::default());
        for path in self.files().filter(|path| path.ends_with(IGNORE_FILE)) {
            // Git reads no rules through a link either.
            if let Ok(bytes) = copy.files().read(path, Mode::File, MAX_TEXT_BYTES) {
                rules.add(path, &bytes)?;
            }
        }
        Ok(rules)
    }

    pub(super) fn holds(&self, path: &Path) -> bool {
        self.files.contains(path) || self.dirs.contains(path)
    }

    /// Reserves `path` for a file or a link, and makes its directory. False if something is in the way.
    pub(crate) fn claim(&mut self, path: &Path) -> Result<bool, Error> {
        self.require_wanted()?;
        let parent = path.parent().unwrap_or(path);
        Ok(!self.dirs.contains(path) && self.make_dir(parent)? && self.files.insert(path.into()))
    }

    /// Lays out an item of a tree whose bytes are not stored, or else claims its path. True if it is then to be written.
    pub(super) fn prepare(&mut self, live: &Root, path: &Path, item: Item) -> Result<bool, Error> {
        match item.mode {
            _ if item.is_left_out() => self.link(path, &live.path().join(path)).map(|()| false),
            Mode::Submodule => self.make_dir(path).map(|_| false),
            _ => self.claim(path),
        }
    }

    /// False if something is in the way.
    pub(super) fn make_dir(&mut self, dir: &Path) -> Result<bool, Error> {
        if self.dirs.contains(dir) {
            return Ok(true);
        }
        if self.files.contains(dir) || !self.make_dir(parents(dir).next().unwrap_or(Path::new("")))? {
            return Ok(false);
        }
        let place = self.path.join(dir);
        match fs::create_dir(&place) {
            // An earlier copy may have left it, and where the file system ignores case, two spellings share one.
            Err(_) if place.symlink_metadata().is_ok_and(|found| found.is_dir()) => {}
            result => result.map_err(Error::io("create", &place))?,
        }
        fs::set_permissions(&place, Permissions::from_mode(0o755)).map_err(Error::io("create", &place))?;
        self.dirs.insert(dir.into());
        Ok(true)
    }

    /// Opens a claimed path as a regular file.
    pub(crate) fn create(&self, path: &Path, mode: Mode) -> Result<File, Error> {
        let place = self.path.join(path);
        let permissions = Permissions::from_mode(mode.permissions());
        let create =
            || File::create_new(&place).and_then(|file| file.set_permissions(permissions).map(|()| file));
        create().map_err(Error::io("create", &place))
    }

    /// Fills a claimed path. The content of a link is its target.
    pub(super) fn write(&self, path: &Path, mode: Mode, mut content: impl Read) -> Result<(), Error> {
        self.require_wanted()?;
        if mode == Mode::Link {
            let mut target = Vec::new();
            let linked = content
                .read_to_end(&mut target)
                .and_then(|_| symlink(path_from(&target), self.path.join(path)));
            return linked.map_err(Error::io("copy", path));
        }
        let mut content = BufReader::with_capacity(CHUNK_BYTES, content);
        io::copy(&mut content, &mut self.create(path, mode)?).map(drop).map_err(Error::io("copy", path))
    }

    /// Makes a link, unless something is in the way.
    pub(super) fn link(&mut self, path: &Path, target: &Path) -> Result<(), Error> {
        if self.claim(path)? {
            symlink(target, self.path.join(path)).map_err(Error::io("link", path))?;
        }
        Ok(())
    }

    /// Gives a file that was copied from `root` the time of its original. One that is gone from either needs none.
    pub(super) fn date_like_live(&self, root: &Root, path: &Path) {
        let modified = root.path().join(path).symlink_metadata().and_then(|live| live.modified());
        drop(modified.and_then(|time| File::open(self.path.join(path))?.set_modified(time)));
    }

    /// Copies those of `root`'s files that have room here and can still be opened.
    pub(super) fn copy_live(&mut self, root: &Root, live: Vec<LiveFile>) -> Result<(), Error> {
        let mut claimed = Vec::new();
        for file in live {
            claimed.extend(self.claim(&file.path)?.then_some(file));
        }
        let copy = |files: &mut Files, LiveFile { path, mode, size }: &LiveFile| match files.open(path, *mode)
        {
            Ok(content) => self.write(path, *mode, content.take(*size)),
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::PermissionDenied) => Ok(()),
            Err(error) => Err(Error::io("read", path)(error)),
        };
        claimed.par_iter().try_for_each_init(|| root.files(), copy)
    }
}

pub(super) struct LiveFile {
    pub(super) path: PathBuf,
    pub(super) mode: Mode,
    pub(super) size: u64,
}
