//! Reading one file.

use std::io;
use std::path::Path;

use marina_engine::project::source::{ContentHash, Excerpt, FileDigest, LineRange};
use sha2::{Digest, Sha256};

use crate::files::root::{Files, Root, Stat};
use crate::files::text::{Text, shown_line};
use crate::git::Mode;
use crate::limits::{MAX_READ_BYTES, MAX_READ_LINE_BYTES, MAX_READ_LINES, MAX_TEXT_BYTES};
use crate::paths::shown;
use crate::{Error, Workspace};

impl Workspace {
    pub fn read(&self, request: &str, range: Option<LineRange>) -> Result<Excerpt, Error> {
        let root = &self.open()?;
        let LineRange { first, last } = range.unwrap_or(LineRange { first: 1, last: None });
        let last = last.unwrap_or(u64::MAX);
        if first == 0 || last < first {
            return Err(Error::EmptyRange);
        }
        let path = root.resolve(request)?;
        let file = load(root, &path)?.ok_or_else(|| Error::NotFound(request.into()))?;
        let text = Text::parse(&path, &file.bytes)?;
        let total_lines = text.lines().count() as u64;
        if first > total_lines.max(1) {
            return Err(Error::PastEnd { path, first, total: total_lines });
        }
        let mut used_bytes = 0;
        let lines = (text.lines().zip(1..=last).skip(first as usize - 1).take(MAX_READ_LINES))
            .map(|(line, _)| shown_line(line.text, MAX_READ_LINE_BYTES))
            .take_while(|line| {
                used_bytes += line.len() + 1;
                used_bytes <= MAX_READ_BYTES
            })
            .collect();
        Ok(Excerpt {
            path: shown(&path),
            first_line: first,
            lines,
            total_lines,
            hash: hash_bytes(&file.bytes),
        })
    }

    /// A regular file's bytes, with their digest under its real path.
    pub fn read_bytes(&self, request: &str, limit_bytes: u64) -> Result<(Vec<u8>, FileDigest), Error> {
        let root = &self.open()?;
        let path = root.resolve(request)?;
        let Loaded { bytes, .. } = load(root, &path)?.ok_or_else(|| Error::NotFound(request.into()))?;
        let digest = FileDigest { path: shown(&path), bytes: bytes.len() as u64, sha256: hash_bytes(&bytes) };
        if digest.bytes > limit_bytes {
            Err(Error::TooLong { path, limit_bytes })
        } else {
            Ok((bytes, digest))
        }
    }

    /// `None` if the file is absent.
    pub fn hash(&self, request: &str) -> Result<Option<ContentHash>, Error> {
        let root = &self.open()?;
        let path = root.resolve(request)?;
        let mut files = root.files();
        regular(&mut files, &path)?.map(|(mode, _)| hash_file(&mut files, &path, mode)).transpose()
    }
}

/// A regular file, whole.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Loaded {
    pub(crate) bytes: Vec<u8>,
    pub(crate) mode: Mode,
    /// `None` for a file that is yet to be created.
    pub(crate) permissions: Option<u32>,
}

pub(crate) fn load(root: &Root, path: &Path) -> Result<Option<Loaded>, Error> {
    let mut files = root.files();
    let Some((mode, permissions)) = regular(&mut files, path)? else { return Ok(None) };
    if root.withholds(path) {
        return Err(Error::Withheld(path.into()));
    }
    root.require_visible(path)?;
    Ok(Some(Loaded { bytes: files.read(path, mode, MAX_TEXT_BYTES)?, mode, permissions: Some(permissions) }))
}

fn regular(files: &mut Files<'_>, path: &Path) -> Result<Option<(Mode, u32)>, Error> {
    match files.stat(path)? {
        None => Ok(None),
        Some(Stat::Directory) if path.as_os_str().is_empty() => Err(Error::IsDirectory(".".into())),
        Some(Stat::Directory) => Err(Error::IsDirectory(path.into())),
        Some(Stat::Special) => Err(Error::NotRegular(path.into())),
        // The path was resolved, so this link is newer than the request.
        Some(Stat::Blob { mode: Mode::Link, .. }) => Err(Error::Changed(path.into())),
        Some(Stat::Blob { mode, permissions, .. }) => Ok(Some((mode, permissions))),
    }
}

pub(crate) fn hash_bytes(bytes: &[u8]) -> ContentHash {
    ContentHash(hex::encode(Sha256::digest(bytes)))
}

pub(crate) fn hash_file(files: &mut Files<'_>, path: &Path, mode: Mode) -> Result<ContentHash, Error> {
    let mut hasher = Sha256::new();
    let copied = files.open(path, mode).and_then(|mut file| io::copy(&mut file, &mut hasher));
    copied.map_err(Error::io("read", path))?;
    Ok(ContentHash(hex::encode(hasher.finalize())))
}
