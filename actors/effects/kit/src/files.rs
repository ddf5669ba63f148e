//! The private files and folders under Marina's home.

use std::fs::{DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use crate::Error;

pub(crate) fn create_private(dir: &Path) -> Result<(), Error> {
    DirBuilder::new().recursive(true).mode(0o700).create(dir).map_err(Error::io("create", dir))
}

/// Waits for a directory's lock, which lasts as long as the result.
pub(crate) fn lock(dir: &Path) -> Result<File, Error> {
    create_private(dir)?;
    File::open(dir).and_then(|file| file.lock().map(|()| file)).map_err(Error::io("lock", dir))
}

/// An absent file reads as an empty one.
pub(crate) fn read_text(path: &Path, limit_bytes: u64) -> Result<String, Error> {
    let text = match File::open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
        file => file.and_then(|file| io::read_to_string(io::Read::take(file, limit_bytes + 1))),
    };
    let is_within = |text: String| match text.len() as u64 > limit_bytes {
        true => Err(io::Error::other(format!("it is over {} KiB", limit_bytes >> 10))),
        false => Ok(text),
    };
    text.and_then(is_within).map_err(Error::io("read", path))
}

/// All at once, with mode 0600, and through a symbolic link.
pub(crate) fn replace(path: &Path, text: &str) -> Result<(), Error> {
    let write = || {
        let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let dir = path.parent().ok_or(io::ErrorKind::NotFound)?;
        let mut file = tempfile::NamedTempFile::new_in(dir)?;
        file.write_all(text.as_bytes())?;
        file.as_file().sync_all()?;
        file.persist(&path)?;
        File::open(dir)?.sync_all()
    };
    write().map_err(Error::io("write", path))
}
