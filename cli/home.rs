//! Marina's home, and the names by which it knows a project.

use std::fs::DirBuilder;
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::error::Error;

pub(crate) fn project_root(folder: &Path) -> io::Result<String> {
    let root = folder.canonicalize()?;
    if !root.is_dir() {
        return Err(io::ErrorKind::NotADirectory.into());
    }
    root.into_os_string().into_string().map_err(|_| io::Error::other("its path is not valid UTF-8"))
}

pub(crate) fn dir() -> Result<PathBuf, Error> {
    let named = std::env::var_os("MARINA_HOME").filter(|path| !path.is_empty()).map(PathBuf::from);
    let path = named.or_else(|| Some(std::env::home_dir()?.join(".marina")));
    let path = path.ok_or_else(|| Error::Home {
        path: "~/.marina".into(),
        cause: io::Error::other("HOME is not set"),
    })?;
    std::path::absolute(&path).map_err(|cause| Error::Home { path, cause })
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
