//! Files that a manifest names one by one: their digests, and a copy of just them.

use std::collections::HashMap;
use std::io::{self, BufReader, Read, Write};
use std::path::{Path, PathBuf};

use marina_engine::project::source::{ContentHash, FileDigest};

use crate::copy::Destination;
use crate::files::root::{Root, Stat};
use crate::git::{Format, Hashed, Mode};
use crate::limits::CHUNK_BYTES;
use crate::paths::parents;
use crate::{Error, Workspace};

impl Workspace {
    /// Each path must be relative and name a regular file, through no symbolic link.
    pub fn digests(&self, requests: &[String]) -> Result<Vec<FileDigest>, Error> {
        let root = &self.open()?;
        find_all(root, requests)?.iter().map(|file| file.stream(root, io::sink())).collect()
    }

    /// Copies just these files into `dir`. The digests are of the bytes that were copied.
    pub fn lay_out_files(&self, requests: &[String], dir: &Path) -> Result<Vec<FileDigest>, Error> {
        let root = &self.open()?;
        let mut destination = Destination::new(dir, [], &self.cancel)?;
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

    /// A file's text and the digest of the same bytes, under the rules of [`Self::digests`].
    pub fn read_whole(&self, request: &str, limit_bytes: u64) -> Result<(String, FileDigest), Error> {
        let root = &self.open()?;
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
        let mut hashed = Hashed { inner: output, hasher: Format::Sha256.hasher() };
        // The byte past the end shows a file that has grown since the limits were applied.
        let copied = root.files().open(&self.path, self.mode).and_then(|file| {
            io::copy(&mut BufReader::with_capacity(CHUNK_BYTES, file.take(self.size + 1)), &mut hashed)
        });
        if copied.map_err(Error::io("read", &self.path))? != self.size {
            return Err(Error::Unsettled(self.path.clone()));
        }
        let sha256 = ContentHash(hashed.hasher.finish().to_string());
        Ok(FileDigest { path: self.request.into(), bytes: self.size, sha256 })
    }
}
