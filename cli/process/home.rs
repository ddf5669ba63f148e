//! Marina's home, and the names by which it knows a project.

use std::ffi::OsStr;
use std::fs::DirBuilder;
use std::io;
use std::io::{Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::process::error::Error;

pub(crate) fn project_root(folder: &Path) -> io::Result<String> {
    let root = folder.canonicalize()?;
    if !root.is_dir() {
        return Err(io::ErrorKind::NotADirectory.into());
    }
    root.into_os_string().into_string().map_err(|_| io::Error::other("its path is not valid UTF-8"))
}

pub(crate) fn dir() -> Result<PathBuf, Error> {
    let given = std::env::var_os("MARINA_HOME").unwrap_or_default();
    let named = match given.as_bytes().trim_ascii() {
        b"" => Path::new("~/.marina"),
        path => Path::new(OsStr::from_bytes(path)),
    };
    // A unit file or an editor's settings pass a `~` on unexpanded.
    let path = expanded(named).ok_or_else(|| Error::home(named)(io::Error::other("HOME is not set")))?;
    std::path::absolute(&path).map_err(|cause| Error::Home { path, cause })
}

/// `path` with the user's home in place of a leading `~`. `None` if that is needed and unknown.
pub(crate) fn expanded(path: &Path) -> Option<PathBuf> {
    path.strip_prefix("~").map_or(Some(path.to_owned()), |rest| Some(std::env::home_dir()?.join(rest)))
}

/// Replaces a file whole or not at all, with mode 0600.
pub(crate) fn replace_file(path: &Path, text: &str) -> io::Result<()> {
    let mut draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    draft.write_all(text.as_bytes())?;
    draft.as_file().sync_all()?;
    Ok(draft.persist(path).map(drop)?)
}

/// Reads a text file that has at most `mebibytes`.
pub(crate) fn read_small(path: &Path, mebibytes: u64) -> io::Result<String> {
    let text = io::read_to_string(std::fs::File::open(path)?.take((mebibytes << 20) + 1))?;
    if text.len() as u64 > mebibytes << 20 {
        return Err(io::Error::other(format!("it is larger than {mebibytes} MiB")));
    }
    Ok(text)
}

/// The state folders of all the projects that have a world.
pub(crate) fn projects(home: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(home.join("projects")).into_iter().flatten().flatten();
    entries.map(|entry| entry.path()).collect()
}

/// A file in the home that people write, in the letter case that they gave it.
pub(crate) fn file(name: &str) -> Result<PathBuf, Error> {
    let home = dir()?;
    let exact = home.join(name);
    let entries = std::fs::read_dir(home).into_iter().flatten().flatten();
    let other =
        entries.filter(|entry| entry.file_name().eq_ignore_ascii_case(name)).map(|entry| entry.path()).min();
    Ok(other.filter(|_| !exact.exists()).unwrap_or(exact))
}

/// Makes a folder, and any above it, that only the user can enter.
pub(crate) fn create_private(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

/// The folder's name, for people, and a hash of its path, for telling namesakes apart.
pub(crate) fn slug(root: &str) -> String {
    let name = root.rsplit('/').next().unwrap_or_default().chars().take(40);
    let name: String = name.map(|c| if c.is_alphanumeric() { c } else { '-' }).collect();
    format!("{}-{}", name.trim_matches('-'), hex::encode(&Sha256::digest(root)[..6]))
}
