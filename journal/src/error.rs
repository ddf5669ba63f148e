use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::BlobHash;
use crate::layout::FORMAT;

/// `Clone`, since one failed commit answers every append in its group.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "the journal is open in {}; close that first",
        pid.map_or("another process".into(), |pid| format!("process {pid}"))
    )]
    Locked { pid: Option<u32> },
    #[error("the journal in {} has format {found}, and this Marina reads format {FORMAT}; upgrade Marina", dir.display())]
    NewerFormat { dir: PathBuf, found: u32 },
    #[error("the journal in {} is damaged: {cause}; run `marina journal repair`", dir.display())]
    Damaged { dir: PathBuf, cause: String },
    #[error("there is no journal in {}; Marina starts one when it first opens the folder", dir.display())]
    Absent { dir: PathBuf },
    #[error("record {seq} {fault}")]
    BadRecord { seq: u64, fault: String },
    #[error(
        "neither sled nor the mirror holds record {seq} intact, so nothing was changed; restore the journal from a backup or an export"
    )]
    Lost { seq: u64 },
    #[error("the journal in {} already has records, and an import needs an empty one", dir.display())]
    NotEmpty { dir: PathBuf },
    #[error("stream {stream} is at version {actual}, not {expected}; read it again")]
    Conflict { stream: String, expected: u64, actual: u64 },
    #[error("an append to stream {stream} holds no event; it needs at least one")]
    NoEvents { stream: String },
    #[error("the {what} is {bytes} bytes, and the journal takes at most {limit}")]
    TooLarge { what: &'static str, bytes: usize, limit: usize },
    #[error("the journal has too much waiting to be written; try again")]
    Busy,
    #[error(
        "blob {0} is missing from the journal; restore it from a backup, or give it up with `marina journal redact {0}`"
    )]
    MissingBlob(BlobHash),
    #[error(
        "blob {0} no longer matches its hash; restore it from a backup, or give it up with `marina journal redact {0}`"
    )]
    AlteredBlob(BlobHash),
    #[error("cannot use {}: {cause}", path.display())]
    Io { path: PathBuf, cause: Arc<io::Error> },
    #[error(
        "the journal stopped writing ({0}); fix that and start Marina again, which `marina serve` does by itself"
    )]
    Stopped(Box<Error>),
    #[error("the journal is closed")]
    Closed,
}

impl Error {
    /// Names the record that `cause`, such as a missing blob, keeps from being read.
    pub fn unreadable(seq: u64, cause: &impl std::fmt::Display) -> Error {
        Error::BadRecord { seq, fault: format!("cannot be read: {cause}") }
    }

    /// Wraps an I/O error, for `map_err`.
    pub(crate) fn io(path: &Path) -> impl Fn(io::Error) -> Error {
        move |cause| Error::Io { path: path.to_owned(), cause: Arc::new(cause) }
    }
}
