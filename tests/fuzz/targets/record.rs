//! Bytes as an event of each aggregate, as a record, and as a whole mirror.
#![no_main]

use std::fs;
use std::sync::LazyLock;

use marina_engine::agents::agent;
use marina_engine::base::aggregate::Fact;
use marina_engine::base::revision::Revision;
use marina_engine::evidence::verification;
use marina_engine::project::workspace;
use marina_engine::world::{approval, board, channel, crew, inbox, pool, resident};
use marina_engine::{session, world};
use marina_journal::Audit;
use sha2::{Digest, Sha256};
use tempfile::TempDir;

static JOURNAL: LazyLock<TempDir> = LazyLock::new(|| {
    let dir = TempDir::new().unwrap();
    fs::write(dir.path().join("format"), "1\n").unwrap();
    dir
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| match input {
    [0, mirror @ ..] => read(mirror),
    [1, record @ ..] => read(&frame(record)),
    // Record 1 and its predecessor's hash, which a fuzzer would hardly guess.
    [2, fields @ ..] => read(&frame(&[&[1][..], &[0; 32], fields].concat())),
    [_, payload @ ..] => decode_as_each(payload),
    [] => {}
});

/// With a true hash and checksum, so that the bytes reach the decoder.
fn frame(record: &[u8]) -> Vec<u8> {
    let length = u32::try_from(Sha256::output_size() + record.len()).unwrap();
    let framed = [&length.to_be_bytes()[..], &Sha256::digest(record), record].concat();
    [&framed[..], &crc32fast::hash(&framed).to_be_bytes()].concat()
}

fn read(mirror: &[u8]) {
    fs::write(JOURNAL.path().join("mirror"), mirror).unwrap();
    for (record, seq) in Audit::open(JOURNAL.path()).unwrap().records().flatten().zip(1..) {
        assert_eq!(record.seq, seq);
        decode_as_each(&record.payload);
    }
}

fn decode_as_each(payload: &[u8]) {
    decode::<world::Event>(payload);
    decode::<resident::Event>(payload);
    decode::<workspace::Event>(payload);
    decode::<session::Event>(payload);
    decode::<verification::Event>(payload);
    decode::<inbox::Event>(payload);
    decode::<channel::Event>(payload);
    decode::<board::Event>(payload);
    decode::<pool::Event>(payload);
    decode::<agent::Event>(payload);
    decode::<crew::Event>(payload);
    decode::<approval::Event>(payload);
    decode::<marina_engine::agents::ledger::Event>(payload);
    decode::<marina_engine::evidence::baseline::Event>(payload);
    decode::<marina_engine::world::redaction::Event>(payload);
}

/// Whatever decodes must survive an export, which is JSON.
fn decode<E: Fact + PartialEq>(payload: &[u8]) {
    if let Ok((event, _)) = Revision::decode::<E>(payload) {
        assert_eq!(serde_json::from_value::<E>(serde_json::to_value(&event).unwrap()).unwrap(), event);
    }
}
