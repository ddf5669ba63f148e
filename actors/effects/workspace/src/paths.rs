//! Paths below a workspace's root, as names alone. Nothing here reads a disk.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

/// The directories above a relative path, nearest first, without the root.
pub(crate) fn parents(path: &Path) -> impl Iterator<Item = &Path> {
    path.ancestors().skip(1).filter(|dir| !dir.as_os_str().is_empty())
}

pub(crate) fn is_at_or_under(path: &Path, places: &HashSet<PathBuf>) -> bool {
    path.ancestors().any(|place| places.contains(place))
}

/// `path` with each `..` taken out, together with the name before it.
pub(crate) fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => drop(plain.pop()),
            Component::CurDir => {}
            name => plain.push(name),
        }
    }
    plain
}

/// The opposite of [`relative`], for each of `paths`.
pub(crate) fn located(from: &Path, paths: &[String]) -> HashSet<PathBuf> {
    paths.iter().map(|path| without_dots(&from.join(path))).collect()
}

/// The way between two paths: how many directories to go up, and the path down from there.
pub(crate) fn way(from: &Path, to: &Path) -> (usize, PathBuf) {
    let shared = from.iter().zip(to).take_while(|(a, b)| a == b).count();
    (from.iter().count() - shared, to.iter().skip(shared).collect())
}

/// `to` as it is written in the directory `from`.
pub(crate) fn relative(from: &Path, to: &Path) -> String {
    let (up, down) = way(from, to);
    "../".repeat(up) + &shown(&down)
}

/// A path as the engine's values hold it.
pub(crate) fn shown(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

pub(crate) fn path_from(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

/// Whether a name is `.git` in any letter case, because some file systems ignore it.
pub(crate) fn is_git(name: &OsStr) -> bool {
    name.eq_ignore_ascii_case(".git")
}
