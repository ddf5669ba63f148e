//! A journal in memory, which starts as a copy of one on disk.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use marina_engine::base::aggregate::{Stamp, Timestamp};
use marina_engine::base::ids::{BlobId, Name};
use marina_engine::base::refusal::Refusal;
use marina_journal::{Audit, Boundary, Error};
use parking_lot::Mutex;
use sha2::{Digest, Sha256};

use crate::runtime::seams::{Append, Entry, Pending, Store};

#[derive(Default)]
pub(super) struct Memory {
    /// The journal that was copied, whose blobs stay on disk.
    original: Option<Audit>,
    streams: Mutex<BTreeMap<String, Stream>>,
    blobs: Mutex<HashMap<BlobId, Vec<u8>>>,
}

#[derive(Default)]
struct Stream {
    entries: Vec<Entry>,
    is_unsettled: bool,
}

impl Memory {
    /// Copying takes no lock, so another Marina may have the journal open.
    pub(super) fn copy_of(journal: &Path) -> Result<Self, Refusal> {
        let original = match Audit::open(journal) {
            Err(Error::Absent { .. }) => return Ok(Self::default()),
            opened => opened.map_err(damaged)?,
        };
        let mut streams: BTreeMap<String, Stream> = BTreeMap::new();
        for record in original.records() {
            let record = record.map_err(damaged)?;
            let stream = streams.entry(record.stream).or_default();
            stream.push(record.actor, record.at_ms, record.payload);
            stream.is_unsettled = record.boundary == Boundary::EndsUnsettled;
        }
        Ok(Self { original: Some(original), streams: Mutex::new(streams), ..Self::default() })
    }
}

impl Stream {
    fn push(&mut self, actor: String, at_ms: i64, payload: Vec<u8>) {
        let (version, stamp) =
            (self.entries.len() as u64 + 1, Stamp { by: Name(actor), at: Timestamp(at_ms) });
        self.entries.push(Entry { version, stamp, payload });
    }
}

impl Store for Memory {
    fn append(
        &self,
        Append { stream, actor, at_ms, events, unsettled, .. }: Append,
    ) -> Pending<'static, Result<u64, Refusal>> {
        let mut streams = self.streams.lock();
        let stream = streams.entry(stream).or_default();
        events.into_iter().for_each(|event| stream.push(actor.clone(), at_ms, event.payload));
        stream.is_unsettled = unsettled;
        Box::pin(std::future::ready(Ok(stream.entries.len() as u64)))
    }

    fn read(&self, stream: &str, after_version: u64) -> Box<dyn Iterator<Item = Result<Entry, Refusal>>> {
        let entries = self.streams.lock().get(stream).map(|stream| stream.entries.clone());
        Box::new(entries.into_iter().flatten().filter(move |entry| entry.version > after_version).map(Ok))
    }

    fn unsettled_streams(&self) -> Result<Vec<String>, Refusal> {
        let streams = self.streams.lock();
        Ok(streams.iter().filter(|(_, stream)| stream.is_unsettled).map(|(name, _)| name.clone()).collect())
    }

    fn put_blob(&self, bytes: &[u8]) -> Result<BlobId, Refusal> {
        let id = BlobId(hex::encode(Sha256::digest(bytes)));
        self.blobs.lock().insert(id.clone(), bytes.to_vec());
        Ok(id)
    }

    fn blob(&self, id: &BlobId) -> Result<Vec<u8>, Refusal> {
        match (self.blobs.lock().get(id), &self.original) {
            (Some(bytes), _) => Ok(bytes.clone()),
            (None, Some(original)) => original.blob(&id.0.parse().map_err(damaged)?).map_err(damaged),
            (None, None) => Err(Refusal::Internal("a blob is missing")),
        }
    }

    fn snapshot_interval(&self) -> u64 {
        u64::MAX
    }

    fn load_snapshot(&self, _: &str) -> Option<Vec<u8>> {
        None
    }

    fn save_snapshot(&self, _: &str, _: &[u8]) {}

    fn close(&self) -> Result<(), Refusal> {
        Ok(())
    }
}

fn damaged(error: impl std::fmt::Display) -> Refusal {
    Refusal::Journal(error.to_string())
}
