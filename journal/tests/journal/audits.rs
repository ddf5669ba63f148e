use std::fs;
use std::path::Path;

use marina_journal::{Append, Audit, Comparison, Error, Import, Journal, Record, Repair, repair};
use tempfile::{TempDir, tempdir};

use crate::{append, commit, records};

/// Two appends of two records each. The second has a payload in a blob, and leaves its stream unsettled.
fn journal() -> TempDir {
    let dir = tempdir().unwrap();
    let journal = Journal::open(dir.path()).unwrap();
    commit(&journal, append("a", 0, &[b"1", b"2"])).unwrap();
    commit(&journal, Append { unsettled: true, ..append("b", 0, &[&[3; 9000], b"4"]) }).unwrap();
    dir
}

fn mirrored(dir: &Path) -> Result<Vec<Record>, Error> {
    Audit::open(dir)?.records().collect()
}

fn flip(file: &Path, index: usize) {
    let mut bytes = fs::read(file).unwrap();
    bytes[index] ^= 1;
    fs::write(file, bytes).unwrap();
}

#[test]
fn a_reader_sees_whole_appends_only_and_goes_on_when_the_rest_arrives() {
    let dir = journal();
    let file = dir.path().join("mirror");
    let (bytes, all) = (fs::read(&file).unwrap(), mirrored(dir.path()).unwrap());
    // As while the appends are being written, before any sync.
    fs::remove_file(dir.path().join("tally")).unwrap();
    for length in 0..bytes.len() {
        fs::write(&file, &bytes[..length]).unwrap();
        let mut reader = Audit::open(dir.path()).unwrap().records();
        let mut seen: Vec<_> = reader.by_ref().map(Result::unwrap).collect();
        assert!([0, 2].contains(&seen.len()), "cut at {length}");
        fs::write(&file, &bytes).unwrap();
        seen.extend(reader.map(Result::unwrap));
        assert_eq!(seen, all);
    }
}

#[test]
fn no_flipped_bit_in_the_mirror_passes_for_an_intact_journal() {
    let dir = journal();
    let file = dir.path().join("mirror");
    for index in 0..fs::read(&file).unwrap().len() {
        flip(&file, index);
        let read = mirrored(dir.path());
        assert!(matches!(read, Err(Error::Damaged { .. })), "byte {index}: {read:?}");
        flip(&file, index);
    }
}

#[test]
fn no_cut_of_a_synced_mirror_reads_as_a_shorter_journal() {
    let dir = journal();
    let file = dir.path().join("mirror");
    let bytes = fs::read(&file).unwrap();
    for length in 0..bytes.len() {
        fs::write(&file, &bytes[..length]).unwrap();
        let read = mirrored(dir.path());
        assert!(matches!(read, Err(Error::Damaged { .. })), "cut at {length}: {read:?}");
    }
}

#[test]
fn sled_may_be_ahead_of_a_mirror_that_was_never_synced() {
    let dir = journal();
    for file in ["mirror", "tally"] {
        fs::write(dir.path().join(file), b"").unwrap();
    }
    assert_eq!(mirrored(dir.path()).unwrap(), []);
    assert_eq!(
        Audit::open(dir.path()).unwrap().compare_with_sled(0).unwrap(),
        Comparison::Agrees { ahead: 4 }
    );
}

#[test]
fn a_repair_takes_from_sled_what_the_mirror_lost() {
    let dir = journal();
    let file = dir.path().join("mirror");
    let whole = fs::read(&file).unwrap();
    flip(&file, 10);
    let (damaged, kept) = (fs::read(&file).unwrap(), dir.path().join("damaged-1"));
    let expected = Repair { records: 4, from_sled: 4, dropped_tail: false, kept: kept.clone() };
    assert_eq!(repair(dir.path()).unwrap(), expected);
    assert_eq!([fs::read(file).unwrap(), fs::read(kept.join("mirror")).unwrap()], [whole, damaged]);
    assert_eq!(Journal::open(dir.path()).unwrap().unsettled_streams().unwrap(), ["b"]);
}

#[test]
fn a_repair_that_would_shorten_the_journal_changes_nothing() {
    let dir = journal();
    let file = dir.path().join("mirror");
    flip(&file, 10);
    fs::write(dir.path().join("sled/db"), b"").unwrap();
    let before = fs::read(&file).unwrap();
    assert!(matches!(repair(dir.path()), Err(Error::Lost { seq: 1 })));
    assert_eq!((fs::read(file).unwrap(), dir.path().join("damaged-1").exists()), (before, false));
}

#[test]
fn a_repair_replaces_a_lost_sled_and_format_file() {
    let dir = journal();
    fs::remove_dir_all(dir.path().join("sled")).unwrap();
    fs::remove_file(dir.path().join("format")).unwrap();
    assert_eq!(repair(dir.path()).unwrap().records, 4);
    assert_eq!(records(&Journal::open(dir.path()).unwrap(), "b"), mirrored(dir.path()).unwrap()[2..]);
}

#[test]
fn an_import_gives_the_same_mirror_or_nothing() {
    let (source, target) = (journal(), tempdir().unwrap());
    let all = mirrored(source.path()).unwrap();
    let import = |records: &[Record]| {
        let mut import = Import::begin(target.path())?;
        records.iter().try_for_each(|record| import.push(record, &[]))?;
        import.finish()
    };
    assert_eq!(import(&all[..3]).unwrap_err().to_string(), "record 4 is missing from its append");
    assert_eq!(records(&Journal::open(target.path()).unwrap(), "a"), []);

    import(&all).unwrap();
    let mirror = |dir: &TempDir| fs::read(dir.path().join("mirror")).unwrap();
    assert_eq!(mirror(&target), mirror(&source));
    assert_eq!(records(&Journal::open(target.path()).unwrap(), "b"), all[2..]);
    assert!(matches!(import(&all), Err(Error::NotEmpty { .. })));
}

#[test]
fn a_repair_and_an_import_remove_the_snapshots() {
    let (repaired, imported) = (journal(), tempdir().unwrap());
    let snapshots = [&repaired, &imported].map(|dir| dir.path().join("snapshots"));
    for folder in &snapshots {
        fs::create_dir(folder).unwrap();
        fs::write(folder.join("a"), "stale").unwrap();
    }
    repair(repaired.path()).unwrap();
    Import::begin(imported.path()).unwrap().finish().unwrap();
    assert_eq!(snapshots.map(|folder| folder.exists()), [false, false]);
}

#[test]
fn an_unreadable_copy_is_damage_only_if_nobody_is_writing() {
    let dir = journal();
    let (writer, audit) = (Journal::open(dir.path()).unwrap(), Audit::open(dir.path()).unwrap());
    fs::remove_file(dir.path().join("sled/db")).unwrap();
    assert!(matches!(audit.compare_with_sled(4), Ok(Comparison::Incomplete { from_seq: 1, .. })));
    drop(writer);
    assert!(matches!(audit.compare_with_sled(4), Err(Error::Damaged { .. })));
}
