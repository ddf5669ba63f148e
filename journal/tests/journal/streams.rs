use marina_journal::{Append, Boundary, Error, Journal, MAX_NAME_BYTES, MAX_PAYLOAD_BYTES, Record};
use tempfile::tempdir;

use crate::{append, commit, payloads, records};

#[test]
fn records_of_all_streams_form_one_chain_across_reopening() {
    let dir = tempdir().unwrap();
    let path = dir.path().join("projects/new/journal");
    let journal = Journal::open(&path).unwrap();
    assert_eq!(commit(&journal, append("a", 0, &[b"1", b"2"])).unwrap(), 2);
    assert_eq!(commit(&journal, append("ab", 0, &[b"3"])).unwrap(), 1);
    drop(journal);
    let journal = Journal::open(&path).unwrap();
    assert_eq!(commit(&journal, append("a", 2, &[b"4"])).unwrap(), 3);

    let (a, ab) = (records(&journal, "a"), records(&journal, "ab"));
    assert_eq!(a.iter().map(|r| (r.seq, r.version)).collect::<Vec<_>>(), [(1, 1), (2, 2), (4, 3)]);
    assert_eq!(a[0].previous.to_string(), "0".repeat(64));
    assert_eq!([a[1].previous, a[2].previous], [a[0].hash, ab[0].hash]);
    let expected = Record {
        is_redacted: false,
        seq: 3,
        stream: "ab".into(),
        version: 1,
        actor: "ada".into(),
        at_ms: 1_700_000_000_000,
        kind: "Noted".into(),
        payload: b"3".to_vec(),
        blobs: vec![],
        boundary: Boundary::EndsSettled,
        hash: ab[0].hash,
        previous: a[1].hash,
    };
    assert_eq!(ab, [expected]);
}

#[test]
fn a_reader_sees_what_followed_its_version_and_was_durable_when_it_began() {
    let dir = tempdir().unwrap();
    let journal = Journal::open(dir.path()).unwrap();
    commit(&journal, append("a", 0, &[b"1", b"2", b"3"])).unwrap();
    let reader = journal.read_stream("a", 1);
    commit(&journal, append("a", 3, &[b"4"])).unwrap();
    assert_eq!(reader.map(|record| record.unwrap().version).collect::<Vec<_>>(), [2, 3]);
    assert_eq!(journal.read_stream("a", u64::MAX).count(), 0);
    assert_eq!(journal.read_stream("", 0).count(), 0);
}

#[test]
fn of_queued_appends_that_expect_one_version_only_the_first_is_stored() {
    let dir = tempdir().unwrap();
    let journal = Journal::open(dir.path()).unwrap();
    // Queued faster than they can be synced, so that rivals share a commit.
    let rivals: Vec<_> = (0..200)
        .map(|version| [b"won", b"not"].map(|text| journal.append(append("a", version, &[text]))))
        .collect();
    for (version, [first, second]) in (0..).zip(rivals) {
        assert_eq!(
            pollster::block_on(second).unwrap_err().to_string(),
            format!("stream a is at version {}, not {version}; read it again", version + 1)
        );
        assert_eq!(pollster::block_on(first).unwrap(), version + 1);
    }
    assert_eq!(payloads(&journal, "a"), vec![b"won"; 200]);
}

#[test]
fn a_stream_is_unsettled_as_its_last_accepted_append_says() {
    let dir = tempdir().unwrap();
    let journal = Journal::open(dir.path()).unwrap();
    for stream in ["c", "b", "a"] {
        commit(&journal, Append { unsettled: true, ..append(stream, 0, &[b"intent"]) }).unwrap();
    }
    commit(&journal, append("b", 1, &[b"outcome"])).unwrap();
    commit(&journal, append("c", 7, &[b"refused"])).unwrap_err();
    assert_eq!(journal.unsettled_streams().unwrap(), ["a", "c"]);
    journal.close().unwrap();
    assert_eq!(Journal::open(dir.path()).unwrap().unsettled_streams().unwrap(), ["a", "c"]);
}

#[test]
fn closing_stores_what_was_queued_and_ends_every_handle() {
    let dir = tempdir().unwrap();
    let journal = Journal::open(dir.path()).unwrap();
    let other = journal.clone();
    (0..50).for_each(|version| drop(journal.append(append("a", version, &[b"x"]))));
    let mut reader = other.read_stream("a", 0);
    journal.close().unwrap();

    assert_eq!(records(&Journal::open(dir.path()).unwrap(), "a").len(), 50);
    assert!(matches!(commit(&other, append("a", 50, &[b"x"])), Err(Error::Closed)));
    assert!(matches!(other.put_blob(b"x"), Err(Error::Closed)));
    assert!(matches!((reader.next(), reader.next()), (Some(Err(Error::Closed)), None)));
    other.close().unwrap();
}

#[test]
fn an_append_past_a_limit_is_refused_whole() {
    let dir = tempdir().unwrap();
    let journal = Journal::open(dir.path()).unwrap();
    let refusal = |append| commit(&journal, append).unwrap_err().to_string();
    assert_eq!(
        refusal(append("a", 0, &[b"small", &vec![0; MAX_PAYLOAD_BYTES + 1]])),
        "the event payload is 67108865 bytes, and the journal takes at most 67108864"
    );
    assert_eq!(
        refusal(append(&"n".repeat(MAX_NAME_BYTES + 1), 0, &[b"x"])),
        "the stream name is 257 bytes, and the journal takes at most 256"
    );
    assert_eq!(refusal(append("a", 0, &[])), "an append to stream a holds no event; it needs at least one");
    assert_eq!(commit(&journal, append("a", 0, &[b"x"])).unwrap(), 1);
}
