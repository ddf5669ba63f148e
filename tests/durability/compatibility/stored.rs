//! A whole journal of each format, as its release left it after one reviewed task.

use std::fs;
use std::path::{Path, PathBuf};

use marina_engine::base::gate::Gate;
use marina_engine::base::ids::ApprovalId;
use marina_engine::base::revision::Revision;
use marina_engine::base::text::Stored;
use marina_engine::world::approval::{AfterApproval, Ask, Event};
use marina_journal::{Append, Journal, NewEvent};

use super::fixture;
use crate::support::project::*;

const NOTE: &str = "the discount is in percent";
/// Long enough to be a blob.
const LONG_LINES: usize = 400;

#[test]
fn a_stored_journal_of_each_format_opens_whole_and_can_be_continued() {
    (1..).take_while(|format| Revision::numbered(*format).is_some()).for_each(open_and_continue);
}

fn open_and_continue(format: u64) {
    let project = Project::loose(&[]);
    project.ok("code list");
    let journal = journal_dir(&project);
    fs::remove_dir_all(journal.parent().unwrap()).unwrap();
    copy(&fixture(format, "journal"), &journal);

    let log = fs::read_to_string(fixture(format, "log.jsonl")).unwrap();
    assert_eq!(audit(&project, &["log", "--json"]), log);
    // The trailer holds a hash of every byte before it.
    let export = audit(&project, &["export"]);
    assert_eq!(
        export.lines().last(),
        fs::read_to_string(fixture(format, "export-trailer.jsonl")).unwrap().lines().last()
    );
    let elsewhere = Project::loose(&[("export.jsonl", &export)]);
    audit(&elsewhere, &["import", "export.jsonl"]);
    assert_eq!(audit(&elsewhere, &["log", "--json"]), log);

    assert_has(&project.ok("code thread"), NOTE);
    assert_eq!(project.ok("code show last patch").matches("+a long line").count(), LONG_LINES);
    assert_has(&project.ok("code history"), "edited src/lib.rs");
    assert_eq!(project.reply("code status")["data"]["attempt"]["status"], "submitted");

    project.ok("code observe written by a later Marina");
    assert_has(audit(&project, &["log", "--json"]).strip_prefix(&log).unwrap(), "written by a later Marina");
    audit(&project, &["verify"]);
    elsewhere.write("export.jsonl", audit(&project, &["export"]));
    audit(&elsewhere, &["verify", "--file", "export.jsonl"]);
}

#[test]
fn a_command_that_format_1_held_as_a_line_still_runs() {
    let project = Project::committed(&[]);
    project.ok("code list");
    let line = "code write held.txt\nfrom format 1";
    let ask = Ask {
        gates: [Gate::Exec].into(),
        headline: "code write held.txt".to_owned(),
        text: Stored::Inline(line.to_owned()),
        patch: None,
        argv: None,
        place: None,
        after: AfterApproval::Replay { model: None, call: None },
    };
    let held = Event::ApprovalRequested { id: ApprovalId("approval_1".to_owned()), ask: Box::new(ask) };
    let events = vec![NewEvent {
        kind: "ApprovalRequested".to_owned(),
        payload: Revision::FIRST.encode(&held).unwrap(),
        blobs: Vec::new(),
    }];
    let journal = Journal::open(&journal_dir(&project)).unwrap();
    let append = Append {
        stream: "approvals/main".to_owned(),
        expected_version: 0,
        actor: "owner".to_owned(),
        at_ms: 0,
        events,
        unsettled: false,
    };
    pollster::block_on(journal.append(append)).unwrap();
    journal.close().unwrap();
    drop(journal);

    project.ok("code approve approval_1");
    assert_eq!(project.read("held.txt"), "from format 1");
}

#[track_caller]
fn audit(project: &Project, arguments: &[&str]) -> String {
    let exited = project.marina(&[&["journal"], arguments].concat());
    assert_eq!((exited.code, exited.stderr.as_str()), (0, ""));
    exited.stdout
}

fn journal_dir(project: &Project) -> PathBuf {
    let mut worlds = fs::read_dir(project.home().join(".marina/projects")).unwrap();
    worlds.next().unwrap().unwrap().path().join("journal")
}

fn copy(from: &Path, to: &Path) {
    if from.is_file() {
        fs::create_dir_all(to.parent().unwrap()).unwrap();
        fs::copy(from, to).unwrap();
        return;
    }
    fs::create_dir_all(to).unwrap();
    for name in fs::read_dir(from).unwrap().map(|entry| entry.unwrap().file_name()) {
        copy(&from.join(&name), &to.join(&name));
    }
}
