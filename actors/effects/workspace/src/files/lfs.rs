//! Git LFS pointers, worked out without the `git-lfs` program.

use std::path::{Path, PathBuf};

use marina_engine::project::source::ContentHash;

use crate::Error;
use crate::files::read::hash_file;
use crate::files::root::Files;
use crate::git::{Id, Kind, Mode};

const VERSION_LINE: &str = "version https://git-lfs.github.com/spec/v1\n";
pub(crate) const MAX_POINTER_BYTES: u64 = 1024;

pub(crate) fn is_pointer(bytes: &[u8]) -> bool {
    bytes.len() as u64 <= MAX_POINTER_BYTES && bytes.starts_with(VERSION_LINE.as_bytes())
}

pub(crate) fn pointer(hash: &ContentHash, size: u64) -> Vec<u8> {
    format!("{VERSION_LINE}oid sha256:{}\nsize {size}\n", hash.0).into_bytes()
}

/// Whether the blob `id` is the pointer to the regular file at `path`.
pub(crate) fn points_to(id: Id, files: &mut Files, path: &Path, size: u64) -> Result<bool, Error> {
    Ok(id.format().id(Kind::Blob, &pointer(&hash_file(files, path, Mode::File)?, size)) == id)
}

/// Where LFS keeps a pointer's file, below the Git directory.
pub(crate) fn object_path(pointer: &[u8]) -> Option<PathBuf> {
    let hash = str::from_utf8(pointer).ok()?.lines().find_map(|line| line.strip_prefix("oid sha256:"))?;
    Id::parse(hash.as_bytes())?;
    Some(["lfs/objects", hash.get(..2)?, hash.get(2..4)?, hash].iter().collect())
}
