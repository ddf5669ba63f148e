use std::fs;
use std::path::Path;

use marina_journal::{Error, Journal};
use tempfile::{TempDir, tempdir};

use crate::{append, commit, records};

/// Written in two runs, so that opening compares only the later part of a long mirror.
fn journal_of(count: u64, payload: &[u8]) -> TempDir {
    let dir = tempdir().unwrap();
    for versions in [0..count / 2, count / 2..count] {
        let journal = Journal::open(dir.path()).unwrap();
        for version in versions {
            commit(&journal, append("a", version, &[payload])).unwrap();
        }
    }
    dir
}

fn edit(file: &Path, change: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = fs::read(file).unwrap();
    change(&mut bytes);
    fs::write(file, bytes).unwrap();
}

/// Why the journal does not open, having seen that trying leaves the mirror as it was.
fn damage(dir: &TempDir) -> String {
    let mirror = fs::read(dir.path().join("mirror")).unwrap();
    let causes = [(); 2].map(|()| match Journal::open(dir.path()) {
        Err(Error::Damaged { cause, .. }) => cause,
        other => panic!("expected damage, got {other:?}"),
    });
    assert!(fs::read(dir.path().join("mirror")).unwrap() == mirror);
    causes[0].clone()
}

#[test]
fn a_torn_or_missing_mirror_tail_is_rewritten_from_sled() {
    let dir = journal_of(100, &[9; 500]);
    let file = dir.path().join("mirror");
    let whole = fs::read(&file).unwrap();
    let tears: [fn(&Path); 6] = [
        |file| edit(file, |bytes| bytes.truncate(bytes.len() - 1)),
        |file| edit(file, |bytes| bytes.truncate(20_000)),
        |file| edit(file, |bytes| bytes.truncate(3)),
        |file| edit(file, |bytes| bytes[40_000..44_096].fill(0)),
        |file| edit(file, |bytes| bytes.extend(b"\0\0\0\x50stub")),
        |file| fs::remove_file(file).unwrap(),
    ];
    for (index, tear) in tears.iter().enumerate() {
        tear(&file);
        assert_eq!(records(&Journal::open(dir.path()).unwrap(), "a").len(), 100);
        assert!(fs::read(&file).unwrap() == whole, "tear {index}");
    }
}

#[test]
fn records_appended_after_a_tear_give_the_same_mirror_as_without_it() {
    let dir = journal_of(3, b"x");
    edit(&dir.path().join("mirror"), |bytes| bytes.extend(b"stub"));
    commit(&Journal::open(dir.path()).unwrap(), append("a", 3, &[b"x"])).unwrap();
    let mirror = |dir: TempDir| fs::read(dir.path().join("mirror")).unwrap();
    assert_eq!(mirror(dir), mirror(journal_of(4, b"x")));
}

#[test]
fn an_emptied_or_cut_store_is_never_opened_as_shorter() {
    for (count, kept_percent) in [(2, 0), (100, 0), (100, 50), (100, 90)] {
        let dir = journal_of(count, &[9; 500]);
        edit(&dir.path().join("sled/db"), |bytes| {
            let used = bytes.iter().rposition(|byte| *byte != 0).unwrap();
            bytes.truncate(used * kept_percent / 100);
        });
        assert_ne!(damage(&dir), "");
    }
}

#[test]
fn a_lost_store_is_noticed_even_if_the_mirrors_first_frame_is_damaged_too() {
    let dir = journal_of(2, b"x");
    fs::remove_dir_all(dir.path().join("sled")).unwrap();
    edit(&dir.path().join("mirror"), |bytes| bytes[10] ^= 1);
    assert_eq!(damage(&dir), "sled holds only the first 0 records");
}

#[test]
fn a_mirror_of_other_records_is_not_overwritten() {
    let (dir, other) = (journal_of(4, b"ours"), journal_of(2, b"theirs"));
    fs::copy(other.path().join("mirror"), dir.path().join("mirror")).unwrap();
    assert_eq!(damage(&dir), "sled and the mirror differ at record 1");
}

#[test]
fn a_gap_in_a_stream_is_an_error_that_ends_the_reading_and_all_writing() {
    let dir = journal_of(3, b"x");
    let db = sled::Config::new().path(dir.path().join("copy")).flush_every_ms(None);
    // A copy, since sled may not have let go of the original yet and does not wait for it.
    fs::create_dir(dir.path().join("copy")).unwrap();
    fs::copy(dir.path().join("sled/db"), dir.path().join("copy/db")).unwrap();
    db.open().unwrap().remove(b"sa\xff\0\0\0\0\0\0\0\x02").unwrap().unwrap();
    fs::remove_dir_all(dir.path().join("sled")).unwrap();
    fs::rename(dir.path().join("copy"), dir.path().join("sled")).unwrap();

    let journal = Journal::open(dir.path()).unwrap();
    let read: Vec<_> = journal.read_stream("a", 0).collect();
    assert!(
        matches!(&read[..], [Ok(_), Err(Error::Damaged { cause, .. })] if cause == "stream a lacks version 2"),
        "{read:?}"
    );
    let refused = commit(&journal, append("b", 0, &[b"x"])).unwrap_err().to_string();
    assert!(refused.contains("run `marina journal repair`"), "{refused}");
}

#[test]
fn a_newer_format_is_refused_with_its_number_and_left_untouched() {
    let dir = tempdir().unwrap();
    fs::write(dir.path().join("format"), "3\n").unwrap();
    assert!(matches!(Journal::open(dir.path()), Err(Error::NewerFormat { found: 3, .. })));
    assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 1);
}

#[test]
fn records_of_unknown_format_are_not_guessed_at() {
    let dir = journal_of(2, b"x");
    fs::write(dir.path().join("format"), "").unwrap();
    assert_eq!(damage(&dir), "its format file holds no version");
    fs::remove_file(dir.path().join("format")).unwrap();
    assert_eq!(damage(&dir), "its format file is missing");
}
