//! The only way to the workspace's files.
//!
//! [`Root::resolve`] turns a request into a relative path without links, or refuses it. Every access
//! then walks that path from an open directory and follows no link, so a link that appears between
//! the check and the use leads nowhere.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind, Read};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Component, Path, PathBuf};

use cap_fs_ext::{DirExt, FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::{Dir, Metadata, MetadataExt, OpenOptions};
use marina_engine::project::diff::Diff;
use unicode_normalization::UnicodeNormalization;

use crate::git::Mode;
use crate::limits::{Limits, MAX_LINK_HOPS};
use crate::paths::{is_git, shown};
use crate::{Error, credentials};

/// The ends of the name of a file that a change keeps only while it is committed.
pub(crate) const TEMPORARY_PREFIX: &str = ".marina-";
pub(crate) const TEMPORARY_SUFFIX: &str = ".tmp";

#[derive(Debug)]
pub(crate) struct Root {
    path: PathBuf,
    dir: Dir,
    /// Marina's own directories, where they lie inside the root.
    private: Vec<PathBuf>,
    /// Marina's own directories, wherever they lie.
    own_dirs: [PathBuf; 2],
    pub(crate) limits: Limits,
    pub(crate) withholds_credentials: bool,
    /// Says which resolved paths its reader may not see.
    pub(crate) hides: fn(&Self, &Path) -> bool,
}

impl Root {
    pub(crate) fn open(path: &Path, own_dirs: [&Path; 2], limits: Limits) -> Result<Self, Error> {
        let dir =
            Dir::open_ambient_dir(path, cap_std::ambient_authority()).map_err(Error::io("open", path))?;
        let inside = |dir: &Path| Some(real_path(dir)?.strip_prefix(path).ok()?.to_owned());
        let private = own_dirs.into_iter().filter_map(inside).collect();
        Ok(Self {
            path: path.into(),
            dir,
            private,
            own_dirs: own_dirs.map(Into::into),
            limits,
            withholds_credentials: false,
            hides: |_, _| false,
        })
    }

    /// Whether a resolved path is a credential file that may not be used.
    pub(crate) fn withholds(&self, path: &Path) -> bool {
        self.withholds_credentials && credentials::is_shaped(&self.path().join(path))
    }

    pub(crate) fn require_visible(&self, path: &Path) -> Result<(), Error> {
        if (self.hides)(self, path) { Err(Error::Hidden(path.into())) } else { Ok(()) }
    }

    /// `diff` without the lines of the files that are withheld.
    pub(crate) fn screen(&self, diff: Diff) -> Diff {
        if self.withholds_credentials { credentials::withhold(diff) } else { diff }
    }

    /// Another folder under the same rules.
    pub(crate) fn at(&self, path: &Path) -> Result<Self, Error> {
        Self::open(path, self.own_dirs.each_ref().map(PathBuf::as_path), self.limits)
    }

    /// `request` taken literally, with no link followed, as a path below the root.
    pub(crate) fn literal(&self, request: &str) -> Result<PathBuf, Error> {
        let names = Path::new(request).components().filter(|name| *name != Component::CurDir);
        let path: PathBuf = names.clone().collect();
        if path.as_os_str().is_empty() || names.clone().any(|name| !matches!(name, Component::Normal(_))) {
            Err(Error::NotRelative(request.into()))
        } else if path.iter().any(is_git) {
            Err(Error::InsideGit(request.into()))
        } else if self.is_private(&path) {
            Err(Error::InsideHome(request.into()))
        } else {
            Ok(path)
        }
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// The real path of `request`, which need not exist. The root itself is the empty path.
    pub(crate) fn resolve(&self, request: &str) -> Result<PathBuf, Error> {
        let outside = || Error::Outside(request.into());
        let mut real = PathBuf::new();
        let mut pending = Vec::new();
        self.queue(request.as_ref(), &mut real, &mut pending).ok_or_else(outside)?;
        let mut hops = 0;
        while let Some(name) = pending.pop() {
            if name == ".." {
                if !real.pop() {
                    return Err(outside());
                }
            } else if is_git(&name) {
                return Err(Error::InsideGit(request.into()));
            } else if name != "." {
                real.push(name);
                if self.is_private(&real) {
                    return Err(Error::InsideHome(request.into()));
                }
                let link = self.dir.read_link_contents(&real);
                if link.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotFound)
                    && let Some(mut near) = self.look_alike(&real)
                {
                    near.extend(pending.iter().rev());
                    return Err(Error::NearName { given: request.into(), near });
                }
                if let Ok(target) = link {
                    hops += 1;
                    if hops > MAX_LINK_HOPS {
                        return Err(Error::LinkLoop(request.into()));
                    }
                    real.pop();
                    self.queue(&target, &mut real, &mut pending).ok_or_else(outside)?;
                }
            }
        }
        Ok(real)
    }

    /// A neighbour of the absent `path` that reads the same, as `é` does in its two forms, or a no-break space and a space.
    fn look_alike(&self, path: &Path) -> Option<PathBuf> {
        let plain = |path: &Path| Some(path.file_name()?.to_str()?.nfkc().collect::<String>());
        let wanted = plain(path)?;
        let mut neighbours = self.children(path.parent()?).ok()?.into_iter().map(|(path, _)| path);
        neighbours.find(|other| other != path && plain(other).as_ref() == Some(&wanted))
    }

    pub(crate) fn resolve_existing(&self, request: &str) -> Result<(PathBuf, Stat), Error> {
        let path = self.resolve(request)?;
        let stat = self.files().stat(&path)?.ok_or_else(|| Error::NotFound(request.into()))?;
        self.require_visible(&path).map(|()| (path, stat))
    }

    /// Puts `path`'s names next in line. `None` if it is absolute and not under the root.
    fn queue(&self, mut path: &Path, real: &mut PathBuf, pending: &mut Vec<OsString>) -> Option<()> {
        if path.is_absolute() {
            path = path.strip_prefix(&self.path).ok()?;
            real.clear();
        }
        pending.extend(path.iter().rev().map(OsString::from));
        Some(())
    }

    /// Whether a relative path from Git or a walk is one that the workspace may use.
    pub(crate) fn admits(&self, path: &Path) -> bool {
        !self.is_private(path)
            && !is_temporary(path)
            && path.iter().all(|name| !is_git(name) && name != ".." && name != "/")
    }

    fn is_private(&self, path: &Path) -> bool {
        self.private.iter().any(|dir| path.starts_with(dir))
    }

    /// `None` unless every name in `path` is a real directory.
    pub(crate) fn dir(&self, path: &Path) -> io::Result<Option<Dir>> {
        let mut dir = self.dir.try_clone()?;
        for name in path {
            dir = match dir.open_dir_nofollow(name) {
                Ok(child) => child,
                Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
                Err(_) if dir.symlink_metadata(name).is_ok_and(|found| !found.is_dir()) => return Ok(None),
                Err(error) => return Err(error),
            };
        }
        Ok(Some(dir))
    }

    /// The directory that holds `path`, and its name there.
    pub(crate) fn locate<'p>(&self, path: &'p Path) -> io::Result<(Dir, &'p OsStr)> {
        let (parent, name) = split(path);
        Ok((self.dir(parent)?.ok_or(ErrorKind::NotFound)?, name))
    }

    /// The paths directly in `dir`, each with whether it is a real directory.
    pub(crate) fn children(&self, dir: &Path) -> io::Result<Vec<(PathBuf, bool)>> {
        let entries = self.dir(dir)?.ok_or(ErrorKind::NotFound)?.entries()?;
        entries
            .map(|entry| {
                entry.and_then(|entry| Ok((dir.join(entry.file_name()), entry.file_type()?.is_dir())))
            })
            .collect()
    }

    pub(crate) fn temporaries_near(&self, paths: &[String]) -> Vec<String> {
        let dirs: BTreeSet<_> = paths.iter().flat_map(|path| Path::new(path).ancestors().skip(1)).collect();
        let children = dirs.into_iter().flat_map(|dir| self.children(dir).unwrap_or_default());
        let found: BTreeSet<_> =
            children.filter(|(path, _)| is_temporary(path)).map(|(path, _)| shown(&path)).collect();
        found.into_iter().collect()
    }

    pub(crate) fn files(&self) -> Files<'_> {
        Files { root: self, last: None }
    }
}

/// Looks at files by their real paths. It keeps the last directory open, so sorted paths are cheap.
pub(crate) struct Files<'a> {
    root: &'a Root,
    last: Option<(PathBuf, Option<Dir>)>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Stat {
    /// What Git can store: a regular file or a symbolic link.
    Blob {
        mode: Mode,
        size: u64,
        permissions: u32,
    },
    Directory,
    Special,
}

impl Files<'_> {
    pub(crate) fn stat(&mut self, path: &Path) -> Result<Option<Stat>, Error> {
        let (parent, name) = split(path);
        let Some(dir) = self.enter(parent).map_err(Error::io("open", parent))? else { return Ok(None) };
        match dir.symlink_metadata(name) {
            Ok(metadata) => Ok(Some(Stat::of(&metadata))),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(Error::io("read", path)(error)),
        }
    }

    /// The bytes of something that [`Self::stat`] found to have `mode`. Those of a link are its target.
    pub(crate) fn open(&mut self, path: &Path, mode: Mode) -> io::Result<Box<dyn Read>> {
        let (parent, name) = split(path);
        let dir = self.enter(parent)?.ok_or(ErrorKind::NotFound)?;
        if mode == Mode::Link {
            return Ok(Box::new(io::Cursor::new(dir.read_link_contents(name)?.into_os_string().into_vec())));
        }
        // Without `nonblock`, a FIFO that has taken the file's place would block the open for ever.
        Ok(Box::new(
            dir.open_with(name, OpenOptions::new().read(true).follow(FollowSymlinks::No).nonblock(true))?,
        ))
    }

    pub(crate) fn read(&mut self, path: &Path, mode: Mode, limit_bytes: u64) -> Result<Vec<u8>, Error> {
        let mut bytes = Vec::new();
        let read = self.open(path, mode).and_then(|file| file.take(limit_bytes + 1).read_to_end(&mut bytes));
        if read.map_err(Error::io("read", path))? as u64 > limit_bytes {
            return Err(Error::TooLarge(path.into()));
        }
        Ok(bytes)
    }

    fn enter(&mut self, path: &Path) -> io::Result<Option<&Dir>> {
        if self.last.as_ref().is_none_or(|(last, _)| last.as_os_str() != path.as_os_str()) {
            self.last = Some((path.into(), self.root.dir(path)?));
        }
        Ok(self.last.as_ref().and_then(|(_, dir)| dir.as_ref()))
    }
}

impl Stat {
    fn of(metadata: &Metadata) -> Self {
        let permissions = metadata.mode() & 0o777;
        let mode = match metadata.file_type() {
            kind if kind.is_dir() => return Self::Directory,
            kind if kind.is_symlink() => Mode::Link,
            kind if !kind.is_file() => return Self::Special,
            _ if permissions & 0o100 != 0 => Mode::Executable,
            _ => Mode::File,
        };
        Self::Blob { mode, size: metadata.len(), permissions }
    }
}

fn split(path: &Path) -> (&Path, &OsStr) {
    (path.parent().unwrap_or(path), path.file_name().unwrap_or(".".as_ref()))
}

/// A crash can leave such a file behind, and it is no part of the project.
fn is_temporary(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_bytes();
    name.starts_with(TEMPORARY_PREFIX.as_bytes()) && name.ends_with(TEMPORARY_SUFFIX.as_bytes())
}

/// Like `canonicalize`, for a path whose end may not exist yet.
fn real_path(path: &Path) -> Option<PathBuf> {
    let path = std::path::absolute(path).ok()?;
    path.ancestors().find_map(|base| Some(base.canonicalize().ok()?.join(path.strip_prefix(base).ok()?)))
}
