//! Checking a whole history, stored or exported.

use std::io::BufRead;

use marina_journal::{Audit, Chain, Comparison, Error as JournalError, RecordHash};

use super::redact::RedactionCheck;
use super::snapshots::{SnapshotCheck, SnapshotCounts};
use super::{Error, events, export};

pub struct Verified {
    pub records: u64,
    pub head: RecordHash,
    /// The record that has the hash which was asked for.
    pub anchor_seq: Option<u64>,
    /// The numbers of the records that have lost content, each on the record.
    pub redacted: Vec<u64>,
    /// `None` for an export.
    pub sled: Option<Comparison>,
    /// `None` for an export.
    pub snapshots: Option<SnapshotCounts>,
}

/// Checks the chain, every event and blob, snapshots against replay, and sled against the mirror.
/// `anchor` is a head noted earlier.
pub fn verify(audit: &Audit, anchor: Option<RecordHash>) -> Result<Verified, Error> {
    let (mut chain, mut snapshots, mut anchor_seq) = (Chain::default(), SnapshotCheck::of(audit), None);
    let mut redactions = RedactionCheck::default();
    for record in audit.records() {
        let record = record?;
        chain.extend(&record)?;
        events::describe(&record)?;
        for hash in &record.blobs {
            audit.blob(hash).map_err(|cause| JournalError::unreadable(record.seq, &cause))?;
        }
        snapshots.see(&record)?;
        redactions.see(&record)?;
        anchor_seq = anchor_seq.or((anchor == Some(record.hash)).then_some(record.seq));
    }
    // Afterwards: a record reaches sled before the mirror, so sled must have all that were read.
    let sled = Some(audit.compare_with_sled(chain.head().0)?);
    let verified = conclude(&chain, anchor, anchor_seq, redactions.finish()?)?;
    Ok(Verified { sled, snapshots: Some(snapshots.counts()), ..verified })
}

pub fn verify_export(input: impl BufRead, anchor: Option<RecordHash>) -> Result<Verified, Error> {
    let mut anchor_seq = None;
    let (chain, redacted) = export::read(input, |record, _| {
        anchor_seq = anchor_seq.or((anchor == Some(record.hash)).then_some(record.seq));
        Ok(())
    })?;
    conclude(&chain, anchor, anchor_seq, redacted)
}

fn conclude(
    chain: &Chain,
    anchor: Option<RecordHash>,
    anchor_seq: Option<u64>,
    redacted: Vec<u64>,
) -> Result<Verified, Error> {
    let (records, head) = chain.head();
    match (anchor, anchor_seq) {
        (Some(hash), None) => Err(Error::NoHead(hash)),
        _ => Ok(Verified { records, head, anchor_seq, redacted, sled: None, snapshots: None }),
    }
}
