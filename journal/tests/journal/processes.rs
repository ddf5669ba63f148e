use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use marina_journal::{Append, Error, Journal};
use tempfile::tempdir;

use crate::{append, commit, payloads, records};

const WRITER_DIR: &str = "JOURNAL_TEST_WRITER_DIR";

/// Each append is these three events, the second of them big enough for a blob.
fn three_events(version: u64) -> [Vec<u8>; 3] {
    [1, 600, 2].map(|copies| version.to_be_bytes().repeat(copies))
}

/// Ends when it is killed, or when nobody reads its output any more.
fn write_for_ever(dir: &Path) -> ! {
    let journal = Journal::open(dir).unwrap();
    let mut version = records(&journal, "a").len() as u64;
    loop {
        let events = three_events(version);
        let events = append("a", version, &events.each_ref().map(Vec::as_slice));
        version = commit(&journal, Append { unsettled: version % 2 == 1, ..events }).unwrap();
        println!("\nacknowledged {version}");
    }
}

fn start_writer(dir: &Path) -> (Child, impl Iterator<Item = u64> + use<>) {
    let mut child = Command::new(std::env::current_exe().unwrap())
        .args(["--nocapture", "a_killed_writer_loses_nothing"])
        .env(WRITER_DIR, dir)
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let lines = BufReader::new(child.stdout.take().unwrap()).lines();
    (child, lines.filter_map(|line| line.unwrap().strip_prefix("acknowledged ")?.parse().ok()))
}

#[test]
fn a_killed_writer_loses_nothing_acknowledged_and_leaves_no_half_append() {
    if let Some(dir) = std::env::var_os(WRITER_DIR) {
        write_for_ever(dir.as_ref());
    }
    let dir = tempdir().unwrap();
    for round in 0..12 {
        let (mut writer, mut acknowledgements) = start_writer(dir.path());
        let seen = acknowledgements.nth(round).unwrap();
        writer.kill().unwrap();
        writer.wait().unwrap();
        let acknowledged = acknowledgements.last().unwrap_or(seen);

        let journal = Journal::open(dir.path()).unwrap();
        let stored = payloads(&journal, "a");
        let count = stored.len() as u64;
        assert!([acknowledged, acknowledged + 3].contains(&count), "{count} after {acknowledged}");
        assert!(stored == (0..count).step_by(3).flat_map(three_events).collect::<Vec<_>>());
        assert_eq!(journal.unsettled_streams().unwrap().is_empty(), count % 2 == 1);
    }
}

#[test]
fn a_second_opener_is_told_who_holds_the_journal() {
    let dir = tempdir().unwrap();
    let (mut writer, mut acknowledgements) = start_writer(dir.path());
    acknowledgements.next().unwrap();
    let second = Journal::open(dir.path());
    writer.kill().unwrap();
    writer.wait().unwrap();
    assert!(matches!(second, Err(Error::Locked { pid }) if pid == Some(writer.id())), "{second:?}");

    let _holder = Journal::open(dir.path()).unwrap();
    assert_eq!(
        Journal::open(dir.path()).unwrap_err().to_string(),
        format!("the journal is open in process {}; close that first", std::process::id())
    );
}

#[test]
fn reopening_succeeds_while_another_thread_starts_processes() {
    let dir = tempdir().unwrap();
    std::thread::scope(|scope| {
        let reopener = scope.spawn(|| {
            for version in 0..30 {
                let journal = Journal::open(dir.path()).unwrap();
                assert_eq!(commit(&journal, append("a", version, &[b"x"])).unwrap(), version + 1);
            }
        });
        while !reopener.is_finished() {
            Command::new(std::env::current_exe().unwrap()).arg("--list").output().unwrap();
        }
    });
}
