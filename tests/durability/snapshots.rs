//! Snapshots: Marina loads them, `verify` checks them, and none outlives the records that it came from.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::durability::journal::{journal_dir, refusal, rows, text};
use crate::durability::store_faults::alter;
use crate::support::project::*;

/// The version at which a stream gets its first snapshot.
const DUE: usize = 256;
const CHECKSUM_BYTES: usize = 32;
const TRUE_TITLE: &str = "the true title";
const FAKE_TITLE: &str = "the fake title";

/// A session with records before and after its snapshot, and that snapshot's file.
fn long_session() -> (Project, PathBuf) {
    let project = Project::loose(&[]);
    project.ok(&format!("code start {TRUE_TITLE}"));
    observe(&project, "early", DUE + 10);
    let [file] = files_under(&journal_dir(&project).join("snapshots")).try_into().unwrap();
    (project, file)
}

fn observe(project: &Project, word: &str, notes: usize) {
    let lines: Vec<_> = (0..notes).map(|number| format!("code observe {word} {number}")).collect();
    let arguments: Vec<_> = lines.iter().flat_map(|line| ["-c", line]).collect();
    assert_eq!(project.marina(&arguments).code, 0);
}

fn change_title(bytes: &mut Vec<u8>) {
    let at = (0..bytes.len()).find(|at| bytes[*at..].starts_with(TRUE_TITLE.as_bytes())).unwrap();
    bytes.splice(at..at + TRUE_TITLE.len(), FAKE_TITLE.bytes());
}

/// As a fault in the rules would leave it: whole, and wrong.
fn falsify(bytes: &mut Vec<u8>) {
    change_title(bytes);
    let checksum = Sha256::digest(&bytes[CHECKSUM_BYTES..]);
    bytes[..CHECKSUM_BYTES].copy_from_slice(&checksum);
}

fn counts(project: &Project) -> Value {
    rows(project, &["verify"])[0]["snapshots"].take()
}

#[test]
fn a_snapshot_that_differs_from_replay_fails_verify_until_it_is_deleted() {
    let (project, file) = long_session();
    assert_eq!(counts(&project), json!({"compared": 1, "unused": 0}));
    alter(&file, falsify);
    assert_has(&project.ok("code status"), FAKE_TITLE);

    let record = &rows(&project, &["log", "--stream", "session"])[DUE - 1];
    let (stream, seq) = (record["stream"].as_str().unwrap(), &record["seq"]);
    assert_eq!(
        refusal(&project, &["verify"]),
        format!(
            "the snapshot of {stream} differs from its replay at record {seq}; with Marina closed, delete {}, \
            which is only a cache.",
            file.display()
        )
    );
    fs::remove_file(&file).unwrap();
    assert_has(&project.ok("code status"), TRUE_TITLE);
    assert_eq!(counts(&project), json!({"compared": 1, "unused": 0}));
}

#[test]
fn a_torn_snapshot_is_no_damage_and_is_replaced() {
    let (project, file) = long_session();
    for tear in [change_title, Vec::clear] {
        alter(&file, tear);
        assert_eq!(counts(&project), json!({"compared": 0, "unused": 1}));
        assert_has(&project.ok("code status"), TRUE_TITLE);
        assert_eq!(counts(&project), json!({"compared": 1, "unused": 0}));
    }
}

#[test]
fn a_snapshot_from_after_a_backup_is_not_loaded_over_it() {
    let (project, file) = long_session();
    project.write("../backup.jsonl", text(&project, &["export"]));
    observe(&project, "abandoned", DUE);
    let mut later = fs::read(&file).unwrap();
    falsify(&mut later);
    fs::remove_dir_all(journal_dir(&project)).unwrap();
    text(&project, &["import", "../backup.jsonl"]);

    // First it is ahead of its stream, and then the stream has another event at its version.
    for _ in 0..2 {
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(&file, &later).unwrap();
        assert_eq!(counts(&project), json!({"compared": 0, "unused": 1}));
        assert_has(&project.ok("code status"), TRUE_TITLE);
        observe(&project, "instead", DUE);
    }
}

#[test]
fn a_repair_and_an_import_leave_no_snapshot() {
    for command in [&["repair"][..], &["import", "../world.jsonl"]] {
        let (project, file) = long_session();
        alter(&file, falsify);
        if command[0] == "import" {
            project.write("../world.jsonl", text(&project, &["export"]));
            fs::remove_dir_all(journal_dir(&project).join("sled")).unwrap();
            fs::remove_file(journal_dir(&project).join("mirror")).unwrap();
        }
        text(&project, command);
        assert_eq!(counts(&project), json!({"compared": 0, "unused": 0}));
        assert_has(&project.ok("code status"), TRUE_TITLE);
    }
}
