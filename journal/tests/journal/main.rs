//! The journal through its public interface, on real files and with real processes.
#![cfg(test)]

mod audits;
mod blobs;
mod damage;
mod processes;
mod streams;

use marina_journal::{Append, Error, Journal, NewEvent, Record};

fn append(stream: &str, expected_version: u64, payloads: &[&[u8]]) -> Append {
    let event = |payload: &&[u8]| NewEvent { kind: "Noted".into(), payload: payload.to_vec(), blobs: vec![] };
    Append {
        stream: stream.into(),
        expected_version,
        actor: "ada".into(),
        at_ms: 1_700_000_000_000,
        events: payloads.iter().map(event).collect(),
        unsettled: false,
    }
}

fn commit(journal: &Journal, append: Append) -> Result<u64, Error> {
    pollster::block_on(journal.append(append))
}

fn records(journal: &Journal, stream: &str) -> Vec<Record> {
    journal.read_stream(stream, 0).collect::<Result<_, _>>().unwrap()
}

fn payloads(journal: &Journal, stream: &str) -> Vec<Vec<u8>> {
    records(journal, stream).into_iter().map(|record| record.payload).collect()
}
