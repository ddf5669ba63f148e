//! Files that a manifest names one by one: their digests, and a copy of just them.

use std::collections::HashMap;
use std::io::{self, BufReader, Read, Write};
use std::path::{Path, PathBuf};

use marina_engine::project::source::{ContentHash, FileDigest};
use sha2::{Digest, Sha256};

use crate::Error;
use crate::copy::Destination;
use crate::files::root::{Root, Stat};
use crate::git::Mode;
use crate::limits::CHUNK_BYTES;
use crate::paths::parents;

pub(crate) fn digests(root: &Root, requests: &[String]) -> Result<Vec<FileDigest>, Error> {
    find_all(root, requests)?.iter().map(|file| file.stream(root, io::sink())).collect()
}

pub(crate) fn lay_out(root: &Root, requests: &[String], dir: &Path) -> Result<Vec<FileDigest>, Error> {
    let mut destination = Destination::new(dir)?;
    let mut copied = HashMap::new();
    let copy_one = |file: Named| {
        if destination.claim(&file.path)? {
            let output = destination.create(&file.path, file.mode)?;
            copied.insert(file.path.clone(), file.stream(root, output)?);
        }
        // A file that is named twice is copied once.
        let digest = copied.get(&file.path).ok_or_else(|| Error::Unsettled(file.path.clone()))?;
        Ok(FileDigest { path: file.request.into(), ..digest.clone() })
    };
    find_all(root, requests)?.into_iter().map(copy_one).collect()
}

pub(crate) fn read_whole(
    root: &Root,
    request: &str,
    limit_bytes: u64,
) -> Result<(String, FileDigest), Error> {
    let file = Named::find(root, request)?;
    if file.size > limit_bytes {
        return Err(Error::TooLong { path: file.path, limit_bytes });
    }
    let mut bytes = Vec::new();
    let digest = file.stream(root, &mut bytes)?;
    let text = String::from_utf8(bytes).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        Error::NotUtf8 { path: file.path, line: memchr::memchr_iter(b'\n', valid).count() + 1 }
    })?;
    Ok((text, digest))
}

/// Applies the limits before any file is read.
fn find_all<'a>(root: &Root, requests: &'a [String]) -> Result<Vec<Named<'a>>, Error> {
    let (file_limit, total_limit) = (root.limits.delivery_file_bytes, root.limits.delivery_total_bytes);
    let mut total_bytes: u64 = 0;
    let find = |request: &'a String| {
        let file = Named::find(root, request)?;
        total_bytes = total_bytes.saturating_add(file.size);
        if file.size > file_limit {
            Err(Error::DeliveryFileOverBudget { path: file.path, limit_bytes: file_limit })
        } else if total_bytes > total_limit {
            Err(Error::DeliveryOverBudget { path: file.path, limit_bytes: total_limit })
        } else {
            Ok(file)
        }
    };
    requests.iter().map(find).collect()
}

/// A regular file that is reached through no link.
struct Named<'a> {
    request: &'a str,
    path: PathBuf,
    mode: Mode,
    size: u64,
}

impl<'a> Named<'a> {
    fn find(root: &Root, request: &'a str) -> Result<Self, Error> {
        let path = root.literal(request)?;
        let mut files = root.files();
        for link in parents(&path).chain([path.as_path()]) {
            if let Some(Stat::Blob { mode: Mode::Link, .. }) = files.stat(link)? {
                return Err(Error::ThroughLink { path: request.into(), link: link.into() });
            }
        }
        match files.stat(&path)? {
            Some(Stat::Blob { mode, size, .. }) if mode.is_regular() => {
                Ok(Self { request, path, mode, size })
            }
            Some(Stat::Directory) => Err(Error::NotOneFile(path)),
            Some(_) => Err(Error::NotRegular(path)),
            None => Err(Error::NotFound(path)),
        }
    }

    fn stream(&self, root: &Root, output: impl Write) -> Result<FileDigest, Error> {
        let mut tee = Tee { output, hasher: Sha256::new() };
        // The byte past the end shows a file that has grown since the limits were applied.
        let copied = root.files().open(&self.path, self.mode).and_then(|file| {
            io::copy(&mut BufReader::with_capacity(CHUNK_BYTES, file.take(self.size + 1)), &mut tee)
        });
        if copied.map_err(Error::io("read", &self.path))? != self.size {
            return Err(Error::Unsettled(self.path.clone()));
        }
        let sha256 = ContentHash(hex::encode(tee.hasher.finalize()));
        Ok(FileDigest { path: self.request.into(), bytes: self.size, sha256 })
    }
}

struct Tee<W> {
    output: W,
    hasher: Sha256,
}

impl<W: Write> Write for Tee<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.hasher.update(bytes);
        self.output.write_all(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }
}
