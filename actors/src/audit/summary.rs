//! Counts over the whole journal.

use std::collections::BTreeMap;

use marina_journal::{Audit, Boundary, RecordHash};

use super::Error;

#[derive(Default)]
pub struct Stream {
    pub version: u64,
    pub first_seq: u64,
    pub last_seq: u64,
    pub last_at_ms: i64,
    /// The stream's last append left work open.
    pub unsettled: bool,
}

#[derive(Default)]
pub struct Stats {
    pub records: u64,
    pub streams: u64,
    pub event_bytes: u64,
    /// The times of the first record and the last.
    pub span_ms: Option<(i64, i64)>,
    pub head: Option<RecordHash>,
    pub by_type: BTreeMap<String, u64>,
}

pub fn streams(audit: &Audit) -> Result<BTreeMap<String, Stream>, Error> {
    let mut streams = BTreeMap::<String, Stream>::new();
    for record in audit.records() {
        let record = record?;
        let stream =
            streams.entry(record.stream).or_insert(Stream { first_seq: record.seq, ..Stream::default() });
        (stream.version, stream.last_seq, stream.last_at_ms) = (record.version, record.seq, record.at_ms);
        stream.unsettled = record.boundary == Boundary::EndsUnsettled;
    }
    Ok(streams)
}

pub fn stats(audit: &Audit) -> Result<Stats, Error> {
    let mut stats = Stats::default();
    for record in audit.records() {
        let record = record?;
        (stats.records, stats.head) = (record.seq, Some(record.hash));
        stats.streams += u64::from(record.version == 1);
        stats.event_bytes += record.payload.len() as u64;
        stats.span_ms.get_or_insert((record.at_ms, record.at_ms)).1 = record.at_ms;
        *stats.by_type.entry(record.kind).or_default() += 1;
    }
    Ok(stats)
}
