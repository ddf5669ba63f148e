//! Checking records from anywhere, such as an export, by sealing each one again.

use std::collections::HashMap;

use crate::entry::{Boundary, Entry, PutBlob};
use crate::{BlobHash, Error, MAX_NAME_BYTES, MAX_PAYLOAD_BYTES, Record, RecordHash};

/// The records so far, as much of them as the next must agree with: the head, and a number for each stream.
#[derive(Default)]
pub struct Chain {
    seq: u64,
    head: RecordHash,
    versions: HashMap<String, u64>,
    /// The stream whose append has not ended.
    appending: Option<String>,
}

impl Chain {
    /// Refuses a record that does not come next, or whose content does not give its hash. For a redacted
    /// record the caller must find its [`Record::fingerprint`] on the record.
    pub fn extend(&mut self, record: &Record) -> Result<(), Error> {
        self.admit(record, &|bytes| Ok(BlobHash::of(bytes))).map(drop)
    }

    /// The number of records and the last one's hash.
    pub fn head(&self) -> (u64, RecordHash) {
        (self.seq, self.head)
    }

    /// Refuses a chain that stops within an append.
    pub fn require_whole(&self) -> Result<(), Error> {
        let fault = "is missing from its append".into();
        if self.appending.is_some() { Err(Error::BadRecord { seq: self.seq + 1, fault }) } else { Ok(()) }
    }

    pub(crate) fn admit(&mut self, record: &Record, put: PutBlob) -> Result<Entry, Error> {
        let seq = self.seq + 1;
        let require = |holds: bool, fault: &str| {
            if holds { Ok(()) } else { Err(Error::BadRecord { seq, fault: fault.into() }) }
        };
        require(record.seq == seq, "is missing")?;
        require(record.previous == self.head, "does not follow the one before it")?;
        let names = [&record.stream, &record.actor, &record.kind];
        let fits = names.iter().all(|name| name.len() <= MAX_NAME_BYTES);
        require(fits && record.payload.len() <= MAX_PAYLOAD_BYTES, "is larger than a journal allows")?;
        let mut entry = Entry::of(record);
        entry.shrink_with(put)?;
        if record.is_redacted {
            entry = entry.standing_in_for(record.hash);
        }
        require(entry.seal().0 == record.hash, "does not match its hash")?;
        let version = self.versions.get(&record.stream).map_or(1, |last| last + 1);
        require(record.version == version, "is out of order in its stream")?;
        require(
            self.appending.as_ref().is_none_or(|stream| *stream == record.stream),
            "interrupts an append",
        )?;

        self.versions.insert(record.stream.clone(), version);
        self.appending = (record.boundary == Boundary::Continues).then(|| record.stream.clone());
        (self.seq, self.head) = (seq, record.hash);
        Ok(entry)
    }
}
