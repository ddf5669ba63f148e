//! Why an audit has no answer.

use std::io;
use std::path::PathBuf;

use marina_journal::{BlobHash, RecordHash};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Journal(#[from] marina_journal::Error),
    #[error("there is no record {seq}; the journal has {last}, from 1")]
    NoRecord { seq: u64, last: u64 },
    #[error(
        "there is no stream {stream}{}; `marina journal streams` lists them",
        at.map(|seq| format!(" at record {seq}")).unwrap_or_default()
    )]
    NoStream { stream: String, at: Option<u64> },
    #[error("there is no attempt {0}; `marina journal log --type AttemptStarted` lists them")]
    NoAttempt(String),
    #[error("no record has the hash {0}; this history was cut or rewritten, or is another's")]
    NoHead(RecordHash),
    #[error("there is no blob {0}; `marina journal show <seq>` lists a record's")]
    NoBlob(BlobHash),
    #[error("record {0} holds only names, numbers and paths, which the world is rebuilt from")]
    NothingToRedact(u64),
    #[error("line {line} of the export: {fault}")]
    BadExport { line: u64, fault: String },
    #[error(
        "the snapshot of {stream} differs from its replay at record {seq}; with Marina closed, \
         delete {file}, which is only a cache"
    )]
    BadSnapshot { seq: u64, stream: String, file: PathBuf },
    #[error("cannot read the export: {0}")]
    Read(io::Error),
    #[error("cannot write the output: {0}")]
    Write(io::Error),
}
