//! The store on disk: the journal, and the snapshots beside it.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use marina_engine::base::aggregate::{Stamp, Timestamp};
use marina_engine::base::ids::{BlobId, Name};
use marina_engine::base::refusal::Refusal;
use marina_journal::{Audit, Error, Journal, Records};

use super::Snapshots;
use crate::runtime::seams::{Append, Entry, Outage, Pending, Store};

const SNAPSHOT_INTERVAL: u64 = 256;

pub(super) struct Disk {
    dir: PathBuf,
    journal: Journal,
    snapshots: Snapshots,
}

impl Disk {
    pub(super) fn open(dir: &Path) -> Result<Self, Error> {
        Ok(Self { dir: dir.to_owned(), journal: Journal::open(dir)?, snapshots: Snapshots::of(dir) })
    }
}

impl Store for Disk {
    fn append(&self, append: Append) -> Pending<'static, Result<u64, Refusal>> {
        let handle = self.journal.clone();
        Box::pin(async move {
            // Other actors that are ready decide first. Their appends then reach the writer with this one, and share its sync.
            tokio::task::yield_now().await;
            handle.append(append).await.map_err(journal)
        })
    }

    fn read(&self, stream: &str, after_version: u64) -> Box<dyn Iterator<Item = Result<Entry, Refusal>>> {
        Box::new(self.journal.read_stream(stream, after_version).map(|record| {
            let record = record.map_err(reading)?;
            let stamp = Stamp { by: Name(record.actor), at: Timestamp(record.at_ms) };
            Ok(Entry { version: record.version, stamp, payload: record.payload })
        }))
    }

    fn unsettled_streams(&self) -> Result<Vec<String>, Refusal> {
        self.journal.unsettled_streams().map_err(journal)
    }

    fn put_blob(&self, bytes: &[u8]) -> Result<BlobId, Refusal> {
        self.journal.put_blob(bytes).map(|hash| BlobId(hash.to_string())).map_err(journal)
    }

    fn blob(&self, id: &BlobId) -> Result<Vec<u8>, Refusal> {
        self.journal.blob(&id.0.parse().map_err(journal)?).map_err(reading)
    }

    fn snapshot_interval(&self) -> u64 {
        SNAPSHOT_INTERVAL
    }

    fn load_snapshot(&self, stream: &str) -> Option<Vec<u8>> {
        self.snapshots.load(stream)
    }

    fn save_snapshot(&self, stream: &str, bytes: &[u8]) {
        if let Err(why) = self.snapshots.save(stream, bytes) {
            tracing::warn!(stream, %why, "a snapshot was not saved");
        }
    }

    fn records(&self) -> Result<Records, Refusal> {
        Audit::open(&self.dir).map(|audit| audit.records()).map_err(journal)
    }

    fn outage(&self) -> Option<Outage> {
        let cause = self.journal.stopped_by()?;
        Some(Outage { needs_repair: matches!(cause, Error::Damaged { .. }), cause: cause.to_string() })
    }

    fn close(&self) -> Result<(), Refusal> {
        self.journal.close().map_err(journal)
    }
}

fn reading(error: Error) -> Refusal {
    match error {
        Error::MissingBlob(_) | Error::AlteredBlob(_) => Refusal::Unreadable(error.to_string()),
        other => journal(other),
    }
}

fn journal(error: impl Display) -> Refusal {
    Refusal::Journal(error.to_string())
}
