//! Why an audit has no answer.

use std::path::PathBuf;
use std::{fmt, io};

use marina_journal::{BlobHash, RecordHash};

#[derive(Debug)]
pub enum Error {
    Journal(marina_journal::Error),
    NoRecord { seq: u64, last: u64 },
    NoStream { stream: String, at: Option<u64> },
    NoAttempt(String),
    NoHead(RecordHash),
    NoBlob(BlobHash),
    NothingToRedact(u64),
    BadExport { line: u64, fault: String },
    BadSnapshot { seq: u64, stream: String, file: PathBuf },
    Read(io::Error),
    Write(io::Error),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Journal(error) => error.fmt(f),
            Self::NoRecord { seq, last } => {
                write!(f, "there is no record {seq}; the journal has {last}, from 1")
            }
            Self::NoStream { stream, at } => {
                let when = at.map(|seq| format!(" at record {seq}")).unwrap_or_default();
                write!(f, "there is no stream {stream}{when}; `marina journal streams` lists them")
            }
            Self::NoAttempt(id) => {
                write!(f, "there is no attempt {id}; `marina journal log --type AttemptStarted` lists them")
            }
            Self::NoHead(hash) => {
                write!(f, "no record has the hash {hash}; this history was cut or rewritten, or is another's")
            }
            Self::NoBlob(hash) => {
                write!(f, "there is no blob {hash}; `marina journal show <seq>` lists a record's")
            }
            Self::NothingToRedact(seq) => {
                write!(f, "record {seq} holds only names, numbers and paths, which the world is rebuilt from")
            }
            Self::BadExport { line, fault } => write!(f, "line {line} of the export: {fault}"),
            Self::BadSnapshot { seq, stream, file } => write!(
                f,
                "the snapshot of {stream} differs from its replay at record {seq}; with Marina closed, \
                delete {}, which is only a cache",
                file.display()
            ),
            Self::Read(cause) => write!(f, "cannot read the export: {cause}"),
            Self::Write(cause) => write!(f, "cannot write the output: {cause}"),
        }
    }
}

impl std::error::Error for Error {}

impl From<marina_journal::Error> for Error {
    fn from(error: marina_journal::Error) -> Self {
        Self::Journal(error)
    }
}
