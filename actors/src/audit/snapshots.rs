//! Comparing each snapshot that Marina would load with the replay of its stream, as the records go by.

use std::collections::HashMap;

use marina_engine::base::aggregate::Aggregate;
use marina_engine::base::revision;
use marina_engine::with_aggregate;
use marina_journal::{Audit, Error as JournalError, Record};
use sha2::{Digest, Sha256};

use super::{Error, events};
use crate::real::Snapshots;
use crate::runtime::snapshot::{self, Snapshot};

#[derive(Clone, Copy, Default)]
pub struct SnapshotCounts {
    pub compared: u64,
    /// Torn, written by other rules, or of another history. Marina replays their streams instead.
    pub unused: u64,
}

/// The comparison holds a stream's state only from its first record to that of its snapshot.
pub(super) struct SnapshotCheck {
    files: Snapshots,
    waiting: HashMap<String, Waiting>,
    found: u64,
    compared: u64,
}

struct Waiting {
    header: Snapshot,
    state_hash: [u8; 32],
    replayed: Box<dyn Replay>,
}

impl SnapshotCheck {
    pub(super) fn of(audit: &Audit) -> Self {
        Self { files: Snapshots::of(audit.dir()), waiting: HashMap::new(), found: 0, compared: 0 }
    }

    /// Must be shown every record, in order.
    pub(super) fn see(&mut self, record: &Record) -> Result<(), Error> {
        let Record { seq, stream, version, payload, .. } = record;
        if *version == 1
            && let Some(bytes) = self.files.load(stream)
        {
            self.found += 1;
            self.waiting.extend(Waiting::read(stream, &bytes).map(|waiting| (stream.clone(), waiting)));
        }
        let Some(Waiting { header, state_hash, replayed }) = self.waiting.get_mut(stream) else {
            return Ok(());
        };
        replayed.apply(record)?;
        if *version < header.version {
            return Ok(());
        }
        if *version == header.version && header.follows(snapshot::digest(&events::stamp(record), payload)) {
            if replayed.hash(*seq)? != *state_hash {
                let (stream, file) = (stream.clone(), self.files.path(stream));
                return Err(Error::BadSnapshot { seq: *seq, stream, file });
            }
            self.compared += 1;
        }
        self.waiting.remove(stream);
        Ok(())
    }

    pub(super) fn counts(&self) -> SnapshotCounts {
        SnapshotCounts { compared: self.compared, unused: self.found - self.compared }
    }
}

impl Waiting {
    fn read(stream: &str, bytes: &[u8]) -> Option<Self> {
        let (header, state) = Snapshot::read(bytes).filter(|(header, _)| header.stream == stream)?;
        let replayed = with_aggregate!(stream, A => Box::new(A::default()) as Box<dyn Replay>)?;
        Some(Self { header, state_hash: Sha256::digest(state).into(), replayed })
    }
}

/// Any aggregate. Equal states have equal bytes, since the engine keeps no unordered collection.
trait Replay {
    fn apply(&mut self, record: &Record) -> Result<(), Error>;
    fn hash(&self, seq: u64) -> Result<[u8; 32], Error>;
}

impl<A: Aggregate> Replay for A {
    fn apply(&mut self, record: &Record) -> Result<(), Error> {
        events::evolve(self, record)
    }

    fn hash(&self, seq: u64) -> Result<[u8; 32], Error> {
        let bytes = revision::to_bytes(self).map_err(|cause| JournalError::unreadable(seq, &cause))?;
        Ok(Sha256::digest(bytes).into())
    }
}
