//! A stream's state at one version, so that loading it need not replay all of it. It is only a cache.

use marina_engine::base::aggregate::{Aggregate, RULES, Stamp};
use marina_engine::base::revision;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

#[derive(Serialize, Deserialize)]
pub(crate) struct Snapshot {
    rules: u64,
    pub(crate) stream: String,
    pub(crate) version: u64,
    /// Of the event at `version`, since a journal that was put back from a backup can have another there.
    last_event: [u8; 32],
}

impl Snapshot {
    /// A checksum, this header, and then the state.
    pub(crate) fn write<A: Aggregate>(
        stream: &str,
        version: u64,
        last_event: [u8; 32],
        state: &A,
    ) -> Option<Vec<u8>> {
        let header = Self { rules: RULES, stream: stream.to_owned(), version, last_event };
        let body = revision::to_bytes(&(header, state)).ok()?;
        Some([Sha256::digest(&body).as_slice(), &body].concat())
    }

    /// The header and the encoded state. `None` if it is torn, or if other rules wrote it.
    pub(crate) fn read(bytes: &[u8]) -> Option<(Self, &[u8])> {
        let (checksum, body) = bytes.split_first_chunk::<32>()?;
        let (header, state) = revision::from_first_bytes::<Self>(body).ok()?;
        (header.rules == RULES && Sha256::digest(body).as_slice() == checksum).then_some((header, state))
    }

    pub(crate) fn follows(&self, last_event: [u8; 32]) -> bool {
        self.last_event == last_event
    }
}

pub(crate) fn digest(stamp: &Stamp, payload: &[u8]) -> [u8; 32] {
    Sha256::new().chain_update(stamp.at.0.to_be_bytes()).chain_update(payload).finalize().into()
}
