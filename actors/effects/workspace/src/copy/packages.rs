//! Lends a `node_modules`, which is far too large to copy, through links.
//!
//! A package manager links a repository's own packages into it. Followed from a copy, those links
//! would run the live source, so they are aimed at the copy instead.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use super::Destination;
use crate::Error;
use crate::root::Root;

pub(super) const DIR_NAME: &str = "node_modules";

pub(super) fn link(
    root: &Root,
    dir: &Path,
    withheld: &[PathBuf],
    destination: &mut Destination,
) -> Result<(), Error> {
    let withheld = withheld.iter().filter(|path| path.starts_with(dir));
    let mut exceptions: HashMap<_, _> = withheld.map(|path| (path.clone(), None)).collect();
    for (link, target) in links_back(root, dir) {
        exceptions.entry(link).or_insert(Some(target));
    }
    mirror(root, dir, &exceptions, destination)
}

/// One link to the live `path` if it holds no exception, and otherwise a directory of links. An
/// exception is a link to a place in the copy, or is left out.
fn mirror(
    root: &Root,
    path: &Path,
    exceptions: &HashMap<PathBuf, Option<PathBuf>>,
    destination: &mut Destination,
) -> Result<(), Error> {
    match exceptions.get(path) {
        Some(Some(target)) => destination.link(path, &destination.place_of(target)),
        Some(None) => Ok(()),
        None if exceptions.keys().any(|exception| exception.starts_with(path)) => {
            destination.make_dir(path)?;
            children(root, path).try_for_each(|(child, _)| mirror(root, &child, exceptions, destination))
        }
        None => destination.link(path, &root.path().join(path)),
    }
}

/// The links that lead to the repository's own source, each with where it leads.
fn links_back(root: &Root, dir: &Path) -> Vec<(PathBuf, PathBuf)> {
    let holds_packages = |name: &OsStr| name == ".bin" || name.as_encoded_bytes().starts_with(b"@");
    let mut links = Vec::new();
    for (path, kind) in children(root, dir) {
        if kind.is_symlink() {
            let target = path.to_str().and_then(|path| root.resolve(path).ok());
            let own = target.filter(|target| !target.iter().any(|name| name == DIR_NAME));
            links.extend(own.map(|target| (path, target)));
        } else if kind.is_dir() && path.file_name().is_some_and(holds_packages) {
            links.extend(links_back(root, &path));
        }
    }
    links
}

/// Unlike [`Root::children`], this follows links, as `node_modules` may itself be one.
fn children(root: &Root, dir: &Path) -> impl Iterator<Item = (PathBuf, fs::FileType)> {
    let entries = fs::read_dir(root.path().join(dir)).into_iter().flatten().flatten();
    entries.filter_map(move |entry| Some((dir.join(entry.file_name()), entry.file_type().ok()?)))
}
