//! Marina's append-only journal: named streams of opaque events, in one hash chain.
//!
//! An append is acknowledged only once it would survive a power cut. sled holds the records and
//! their indexes, big payloads are files named by their hash, and a plain mirror file repeats
//! every record, because sled can lose its tail without noticing. The crate knows no domain type.
//! `docs/internals/journal.md` describes the files and the guarantees.

mod blobs;
mod entries;
mod entry;
mod error;
mod folder;
mod framing;
mod hash;
mod layout;
mod mirror;
mod store;
mod tally;
mod upkeep;
mod writer;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use parking_lot::{MappedRwLockReadGuard, Mutex, RwLock, RwLockReadGuard};

use crate::blobs::Blobs;
pub use crate::entry::Boundary;
pub use crate::error::Error;
use crate::folder::Folder;
pub use crate::hash::{BlobHash, ParseHashError, RecordHash};
use crate::mirror::Mirror;
use crate::store::Store;
pub use crate::upkeep::audit::{Audit, Records};
pub use crate::upkeep::chain::Chain;
pub use crate::upkeep::compare::Comparison;
pub use crate::upkeep::rebuild::{Import, Repair, repair};
pub use crate::upkeep::redaction::{Found, Redaction};
use crate::writer::Queue;

/// The longest payload of one event.
pub const MAX_PAYLOAD_BYTES: usize = 64 << 20;
/// The longest name of a stream, an actor or a kind of event.
pub const MAX_NAME_BYTES: usize = 256;

/// A handle on an open journal. Dropping the last one closes it.
#[derive(Clone)]
pub struct Journal {
    queue: Arc<Queue>,
    shared: Arc<Shared>,
}

/// Events for one stream, stored all together or not at all.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Append {
    pub stream: String,
    /// 0 for a new stream.
    pub expected_version: u64,
    pub actor: String,
    pub at_ms: i64,
    /// At least one event.
    pub events: Vec<NewEvent>,
    /// Whether the stream needs recovery if these turn out to be its last events.
    pub unsettled: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NewEvent {
    pub kind: String,
    pub payload: Vec<u8>,
    /// The blobs that the payload refers to, so that audits and exports can find them.
    pub blobs: Vec<BlobHash>,
}

/// A durable event.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    /// The record's place in the journal, from 1.
    pub seq: u64,
    pub stream: String,
    /// The record's place in the stream, from 1.
    pub version: u64,
    pub actor: String,
    pub at_ms: i64,
    pub kind: String,
    pub payload: Vec<u8>,
    pub blobs: Vec<BlobHash>,
    pub boundary: Boundary,
    pub hash: RecordHash,
    /// The hash of record `seq - 1`; all zeros for the first.
    pub previous: RecordHash,
    /// The payload and the blobs are what a redaction left, and `hash` is that of the original. The payload may be
    /// empty.
    pub is_redacted: bool,
}

impl Record {
    /// A hash of all that it holds now.
    pub fn fingerprint(&self) -> RecordHash {
        entry::Entry::of(self).seal().0
    }
}

/// What the writer thread and the handles both use.
struct Shared {
    /// `None` once closed, so that sled's lock does not last as long as a forgotten handle.
    store: RwLock<Option<Store>>,
    blobs: Blobs,
    durable: Mutex<Durable>,
    /// The failure after which nothing more is written.
    stopped_by: Mutex<Option<Error>>,
}

/// sled shows a batch before it is synced, and part of one that failed. Readers go by this instead.
struct Durable {
    seq: u64,
    unsettled: BTreeSet<String>,
}

impl Journal {
    /// Opens the journal in `dir`, creating it if there is none.
    pub fn open(dir: &Path) -> Result<Journal, Error> {
        let folder = Folder::claim(dir)?;
        let store = Store::open(dir)?;
        let head = store.head()?;
        let mirror = Mirror::open(dir, &store, &head)?;
        let blobs = Blobs::open(dir)?;
        if head.seq == 0 {
            // Not only at creation: a process killed then has left names that were never synced.
            store.sync_names()?;
            folder.sync_names()?;
        }
        let shared = Arc::new(Shared {
            durable: Mutex::new(Durable { seq: head.seq, unsettled: store.unsettled_streams()? }),
            store: RwLock::new(Some(store)),
            blobs,
            stopped_by: Mutex::new(None),
        });
        let queue = Queue::start(folder, Arc::clone(&shared), mirror, head)?;
        Ok(Journal { queue: Arc::new(queue), shared })
    }

    /// Queued when called, in call order; resolves once durable, with the stream's new version.
    /// Dropping the future does not withdraw the append.
    pub fn append(
        &self,
        append: Append,
    ) -> impl Future<Output = Result<u64, Error>> + Send + 'static + use<> {
        let queued = append.validate().and_then(|()| self.queue.push(append));
        async move { queued?.await.unwrap_or(Err(Error::Closed)) }
    }

    /// The stream's records that are durable now, read a stretch at a time. An error is the last item.
    pub fn read_stream(
        &self,
        stream: &str,
        after_version: u64,
    ) -> impl Iterator<Item = Result<Record, Error>> + use<> {
        // This is always the end of an append, so no append is seen in part.
        let durable_seq = self.shared.durable.lock().seq;
        let (journal, stream) = (self.clone(), stream.to_owned());
        let (mut version, mut stretch) = (Some(after_version), Vec::new().into_iter());
        std::iter::from_fn(move || {
            let (after, shared) = (version.take()?, &journal.shared);
            let record = shared.store().and_then(|store| {
                if stretch.len() == 0 {
                    stretch = store.stretch(&stream, after, durable_seq).into_iter();
                }
                let found = stretch.next().transpose()?;
                found.map(|(hash, entry)| entry.into_record(hash, &shared.blobs)).transpose()
            });
            match &record {
                Ok(Some(record)) => version = Some(record.version),
                Err(damage @ Error::Damaged { .. }) => shared.stop(damage.clone()),
                _ => {}
            }
            record.transpose()
        })
    }

    /// The streams whose last durable append was `unsettled`, in order of name.
    pub fn unsettled_streams(&self) -> Result<Vec<String>, Error> {
        let _open = self.shared.store()?;
        Ok(self.shared.durable.lock().unsettled.iter().cloned().collect())
    }

    /// Stores `bytes` once. They are durable on return.
    pub fn put_blob(&self, bytes: &[u8]) -> Result<BlobHash, Error> {
        let _open = self.shared.store()?;
        self.shared.require_writable()?;
        self.shared.blobs.put(bytes)
    }

    /// The content that has this hash, checked against it.
    pub fn blob(&self, hash: &BlobHash) -> Result<Vec<u8>, Error> {
        self.shared.blobs.get(hash)
    }

    /// The failure after which this opening writes nothing more.
    pub fn stopped_by(&self) -> Option<Error> {
        self.shared.stopped_by.lock().clone()
    }

    /// Finishes the queued appends, syncs the mirror and releases the lock, for every handle.
    pub fn close(&self) -> Result<(), Error> {
        self.queue.close()
    }
}

impl std::fmt::Debug for Journal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Journal").field("seq", &self.shared.durable.lock().seq).finish_non_exhaustive()
    }
}

impl Append {
    fn validate(&self) -> Result<(), Error> {
        if self.events.is_empty() {
            return Err(Error::NoEvents { stream: self.stream.clone() });
        }
        let within = |what, bytes, limit| {
            if bytes <= limit { Ok(()) } else { Err(Error::TooLarge { what, bytes, limit }) }
        };
        within("stream name", self.stream.len(), MAX_NAME_BYTES)?;
        within("actor name", self.actor.len(), MAX_NAME_BYTES)?;
        self.events.iter().try_for_each(|event| {
            within("event kind", event.kind.len(), MAX_NAME_BYTES)?;
            within("event payload", event.payload.len(), MAX_PAYLOAD_BYTES)
        })
    }
}

impl Shared {
    /// The journal stays open while the guard lives.
    fn store(&self) -> Result<MappedRwLockReadGuard<'_, Store>, Error> {
        RwLockReadGuard::try_map(self.store.read(), Option::as_ref).map_err(|_| Error::Closed)
    }

    /// After a failed write or sync nobody knows what the files hold, so nothing may build on them.
    fn stop(&self, cause: Error) {
        self.stopped_by.lock().get_or_insert(cause);
    }

    fn require_writable(&self) -> Result<(), Error> {
        self.stopped_by.lock().clone().map_or(Ok(()), |cause| Err(Error::Stopped(Box::new(cause))))
    }
}
