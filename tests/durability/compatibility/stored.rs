//! A whole journal of format 1, as its release left it after one reviewed task.

use std::fs;
use std::path::{Path, PathBuf};

use super::fixture;
use crate::support::project::*;

const NOTE: &str = "the discount is in percent";
/// Long enough to be a blob.
const LONG_LINES: usize = 400;

#[test]
fn a_stored_journal_opens_whole_and_can_be_continued() {
    let project = Project::loose(&[]);
    project.ok("code list");
    let journal = journal_dir(&project);
    fs::remove_dir_all(journal.parent().unwrap()).unwrap();
    copy(&fixture(1, "journal"), &journal);

    let log = fs::read_to_string(fixture(1, "log.jsonl")).unwrap();
    assert_eq!(audit(&project, &["log", "--json"]), log);
    // The trailer holds a hash of every byte before it.
    let export = audit(&project, &["export"]);
    assert_eq!(
        export.lines().last(),
        fs::read_to_string(fixture(1, "export-trailer.jsonl")).unwrap().lines().last()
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
