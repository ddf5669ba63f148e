use std::fs;

use marina_journal::{BlobHash, Error, Journal};
use tempfile::tempdir;

use crate::{append, commit, payloads, records};

#[test]
fn a_blob_is_stored_once_under_its_sha256() {
    let dir = tempdir().unwrap();
    let journal = Journal::open(dir.path()).unwrap();
    let hash = journal.put_blob(b"abc").unwrap();
    let digits = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    assert_eq!((hash.to_string(), digits.parse()), (digits.to_owned(), Ok(hash)));
    assert_eq!(journal.put_blob(b"abc").unwrap(), hash);
    assert_eq!(journal.blob(&hash).unwrap(), b"abc");
    assert_eq!(fs::read_dir(dir.path().join("blobs")).unwrap().count(), 1);
}

#[test]
fn big_payloads_and_long_blob_lists_come_back_whole_and_stay_out_of_sled() {
    let dir = tempdir().unwrap();
    let journal = Journal::open(dir.path()).unwrap();
    let sent = [0, 3_800, 4_096, 3 << 20].map(|bytes| vec![7; bytes]);
    let mut big = append("a", 0, &sent.each_ref().map(Vec::as_slice));
    let references: Vec<_> = (0..=255).map(|byte| BlobHash::of(&[byte])).collect();
    big.events[1].blobs = references.clone();
    commit(&journal, big).unwrap();
    journal.close().unwrap();

    let journal = Journal::open(dir.path()).unwrap();
    assert!(payloads(&journal, "a") == sent);
    assert_eq!(records(&journal, "a")[1].blobs, references);
    assert_eq!(fs::read_dir(dir.path().join("sled/blobs")).unwrap().count(), 0);
}

#[test]
fn an_altered_or_missing_blob_is_an_error_until_it_is_stored_again() {
    let dir = tempdir().unwrap();
    let journal = Journal::open(dir.path()).unwrap();
    let payload = [1; 5_000];
    commit(&journal, append("a", 0, &[&payload])).unwrap();
    let hash = BlobHash::of(&payload);
    let file = dir.path().join("blobs").join(hash.to_string());

    fs::remove_file(&file).unwrap();
    assert!(matches!(journal.read_stream("a", 0).next(), Some(Err(Error::MissingBlob(h))) if h == hash));
    fs::write(&file, [2; 5_000]).unwrap();
    assert!(matches!(journal.blob(&hash), Err(Error::AlteredBlob(h)) if h == hash));
    journal.put_blob(&payload).unwrap();
    assert_eq!(payloads(&journal, "a"), [payload]);
}

#[test]
fn nothing_is_written_after_a_commit_fails_until_reopening() {
    let dir = tempdir().unwrap();
    let journal = Journal::open(dir.path()).unwrap();
    commit(&journal, append("a", 0, &[b"kept"])).unwrap();
    fs::remove_dir(dir.path().join("drafts")).unwrap();
    assert!(matches!(commit(&journal, append("a", 1, &[b"half", &[1; 5_000]])), Err(Error::Io { .. })));

    fs::create_dir(dir.path().join("drafts")).unwrap();
    assert!(matches!(commit(&journal, append("b", 0, &[b"x"])), Err(Error::Stopped(_))));
    assert!(matches!(journal.put_blob(b"x"), Err(Error::Stopped(_))));
    assert_eq!(payloads(&journal, "a"), [b"kept"]);
    assert!(matches!(journal.close(), Err(Error::Stopped(_))));
    assert_eq!(commit(&Journal::open(dir.path()).unwrap(), append("a", 1, &[b"next"])).unwrap(), 2);
}
