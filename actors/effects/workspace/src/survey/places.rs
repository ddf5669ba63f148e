//! Sorts all that is in a folder by what becomes of it around a command.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use marina_engine::project::ownership::is_named_like_build_output;
use rayon::prelude::*;

use super::stamps::{Listed, Stamp};
use crate::copy::is_installed;
use crate::files::inventory::{Entry, Tracking};
use crate::files::root::Root;
use crate::files::walk::is_cache;
use crate::git::{Mode, is_repository};
use crate::limits::{
    MAX_SAVED_IGNORED_BYTES, MAX_SAVED_IGNORED_FILE_BYTES, MAX_SAVED_IGNORED_FILES, MAX_SAVED_OUTPUT_FILES,
};
use crate::paths::parents;

/// A directory of one of these names, or with one of these files, holds what tools make, unless Git has a file in it.
const TOOLS_FOLDERS: &str = ".next .nuxt .svelte-kit .turbo .angular .parcel-cache .gradle .tox .nox .cache .yarn \
    .hypothesis .nyc_output .libs .deps autom4te.cache CMakeFiles";
const BUILD_MARKERS: [&str; 2] = ["CMakeCache.txt", "build.ninja"];
const BUILT_ENDINGS: [&str; 5] = ["lo", "pyc", "class", "gcda", "gcno"];
/// Data has these endings too, so such a file is built only if it starts as machine code does.
const LIBRARY_ENDINGS: [&str; 5] = ["o", "a", "so", "dylib", "node"];
const MACHINE_CODE: [&[u8; 4]; 3] = [b"\x7fELF", b"\xcf\xfa\xed\xfe", b"!<ar"];

#[derive(Default)]
pub(super) struct Places {
    /// Every directory that was looked into.
    pub(super) dirs: Vec<Listed>,
    pub(super) saved: Vec<(PathBuf, Stamp)>,
    /// Too large to save, or a repository of its own.
    pub(super) unsaved: Vec<PathBuf>,
    /// Not saved, since a build or an install makes it again.
    pub(super) remade: Vec<PathBuf>,
    /// Those of the last that hold installed packages.
    pub(super) packages: Vec<PathBuf>,
}

impl Places {
    /// `included` are the paths that a snapshot has.
    pub(super) fn of(root: &Root, included: &[Entry]) -> Self {
        let files = included.iter().filter(|entry| !matches!(entry.tracking, Tracking::Nested(_)));
        let files: HashSet<&Path> = files.map(|entry| entry.path.as_path()).collect();
        let source_dirs: HashSet<&Path> =
            included.iter().flat_map(|entry| parents(&entry.path)).chain([Path::new("")]).collect();
        let mut places = Self::default();
        let dirs: Vec<Listed> =
            source_dirs.par_iter().filter_map(|dir| Listed::of(root.path(), dir.into())).collect();
        let mut ignored = Vec::new();
        for (path, stamp) in dirs.iter().flat_map(Listed::entries).filter(|(path, _)| root.admits(path)) {
            match stamp.mode() {
                Some(_) if files.contains(path.as_path()) && stamp.size > root.limits.file_bytes => {
                    places.unsaved.push(path)
                }
                Some(_) if files.contains(path.as_path()) => places.saved.push((path, stamp)),
                _ if stamp.is_dir() && source_dirs.contains(path.as_path()) => {}
                _ => ignored.push((path, stamp)),
            }
        }
        places.dirs = dirs;
        places.add_ignored(root, ignored);
        places
    }

    /// Each of `tops` is saved whole or not at all, the smallest first. People keep their own results in `out` or
    /// `build` too, so such a folder is saved while it is small.
    fn add_ignored(&mut self, root: &Root, tops: Vec<(PathBuf, Stamp)>) {
        let mut found: Vec<_> = tops
            .into_par_iter()
            .map(|(path, stamp)| {
                let is_output = stamp.is_dir() && is_named_like_build_output(&path);
                let most = if is_output { MAX_SAVED_OUTPUT_FILES } else { MAX_SAVED_IGNORED_FILES };
                let is_small =
                    |own: &Self| own.unsaved.is_empty() && own.bytes() <= MAX_SAVED_IGNORED_FILE_BYTES;
                (
                    Self::under(root, path.clone(), stamp, most).filter(|own| !is_output || is_small(own)),
                    path,
                    is_output,
                )
            })
            .collect();
        found.sort_by_cached_key(|(places, path, is_output)| {
            (*is_output, places.as_ref().map(Self::bytes), path.clone())
        });
        let (mut files, mut bytes) = (0, 0);
        for (places, top, is_output) in found {
            let fits = |own: &Self| {
                files + own.saved.len() <= MAX_SAVED_IGNORED_FILES
                    && bytes + own.bytes() <= MAX_SAVED_IGNORED_BYTES
            };
            let Some(own) = places.filter(fits) else {
                if is_output { &mut self.remade } else { &mut self.unsaved }.push(top);
                continue;
            };
            (files, bytes) = (files + own.saved.len(), bytes + own.bytes());
            self.dirs.extend(own.dirs);
            self.saved.extend(own.saved);
            self.unsaved.extend(own.unsaved);
            self.remade.extend(own.remade);
            self.packages.extend(own.packages);
        }
    }

    /// `None` if there is too much to save.
    fn under(root: &Root, top: PathBuf, stamp: Stamp, most_files: usize) -> Option<Self> {
        let (mut places, mut pending) = (Self::default(), vec![(top, stamp)]);
        while let Some((path, stamp)) = pending.pop() {
            let live = root.path().join(&path);
            match stamp.mode() {
                _ if places.saved.len() + places.dirs.len() > most_files => return None,
                Some(mode) if is_built(&live, mode) => places.remade.push(path),
                Some(_) if stamp.size > MAX_SAVED_IGNORED_FILE_BYTES || !is_readable(&live) => {
                    places.unsaved.push(path)
                }
                Some(_) => places.saved.push((path, stamp)),
                None if !stamp.is_dir() => {}
                None if holds_packages(&live) => {
                    places.packages.push(path.clone());
                    places.remade.push(path);
                }
                None if is_repository(&live) => places.unsaved.push(path),
                None if is_build_folder(&live) => places.remade.push(path),
                None => {
                    let listed = Listed::of(root.path(), path)?;
                    pending.extend(listed.entries().filter(|(path, _)| root.admits(path)));
                    places.dirs.push(listed);
                }
            }
        }
        Some(places)
    }

    fn bytes(&self) -> u64 {
        self.saved.iter().map(|(_, stamp)| stamp.size).sum()
    }
}

fn holds_packages(dir: &Path) -> bool {
    is_installed(dir) || ["pyvenv.cfg", "conda-meta"].iter().any(|marker| dir.join(marker).exists())
}

fn is_build_folder(dir: &Path) -> bool {
    TOOLS_FOLDERS.split_whitespace().any(|name| dir.ends_with(name))
        || dir.extension().is_some_and(|ending| ending == "egg-info")
        || is_cache(dir)
        || BUILD_MARKERS.iter().any(|marker| dir.join(marker).exists())
}

fn is_built(file: &Path, mode: Mode) -> bool {
    let is_program = || {
        let mut start = [0; 4];
        let read =
            std::fs::File::open(file).and_then(|mut file| std::io::Read::read_exact(&mut file, &mut start));
        read.is_ok() && MACHINE_CODE.contains(&&start)
    };
    let ends_in = |endings: &[&str]| file.extension().is_some_and(|own| endings.iter().any(|it| own == *it));
    ends_in(&BUILT_ENDINGS)
        || (mode == Mode::Executable || mode == Mode::File && ends_in(&LIBRARY_ENDINGS)) && is_program()
}

fn is_readable(file: &Path) -> bool {
    file.is_symlink() || rustix::fs::access(file, rustix::fs::Access::READ_OK).is_ok()
}
