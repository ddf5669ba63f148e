//! A whole journal of format 1, as the binary left it after one reviewed task.

use std::fs;
use std::path::{Path, PathBuf};

use super::{HOW_TO_ADD, Update, fixture};
use crate::project::*;

/// Events hold absolute paths, so the journal is recorded where they say nothing about a machine.
const NEUTRAL: &str = "/tmp/marina-format-1";
const NOTE: &str = "the discount is in percent";
/// Long enough to be a blob.
const LONG_LINES: usize = 400;

#[test]
fn a_stored_journal_opens_whole_and_can_be_continued() {
    match Update::asked() {
        Update::Add if !fixture(1, "journal").exists() => record(),
        _ => assert!(fixture(1, "journal").exists(), "{HOW_TO_ADD}"),
    }
    let project = Project::loose(&[]);
    project.ok("code list");
    let journal = journal_dir(&project);
    fs::remove_dir_all(journal.parent().unwrap()).unwrap();
    copy(&fixture(1, "journal"), &journal);

    let log = fs::read_to_string(fixture(1, "log.jsonl")).unwrap();
    assert_eq!(audit(&project, &["log", "--json"]), log);
    assert_has(&project.ok("code thread"), NOTE);
    assert_eq!(project.ok("code show last patch").matches("+a long line").count(), LONG_LINES);
    assert_has(&project.ok("code history"), "edited src/lib.rs");
    assert_eq!(project.reply("code status")["data"]["attempt"]["status"], "submitted");

    project.ok("code observe written by a later Marina");
    assert_has(audit(&project, &["log", "--json"]).strip_prefix(&log).unwrap(), "written by a later Marina");
    audit(&project, &["verify"]);
}

fn record() {
    let mut project = Project::discount();
    let neutral = Path::new(NEUTRAL);
    assert!(!neutral.exists(), "remove {NEUTRAL}, which an earlier recording left");
    copy(project.scratch.path(), neutral);
    project.root = neutral.join(project.root.file_name().unwrap());
    for (name, folder) in [("HOME", "home"), ("TMPDIR", "tmp")] {
        project.set(name, &format!("{NEUTRAL}/{folder}"));
    }
    let _model = project.script(vec![read("src/lib.rs"), fix(), summary()]);
    assert_eq!(project.task(&["--verification", "candidate"])["exitCode"], 0);
    project.ok("code review approve");
    project.ok(&format!("code observe {NOTE}"));
    let lines = "+a long line\n".repeat(LONG_LINES);
    project
        .ok(&format!("code patch long\n--- /dev/null\n+++ b/long.txt\n@@ -0,0 +1,{LONG_LINES} @@\n{lines}"));

    let export = audit(&project, &["export"]);
    for private in [env!("CARGO_MANIFEST_DIR"), &project.env["CARGO_HOME"], &project.env["RUSTUP_HOME"]] {
        assert!(!export.contains(private), "the journal names {private}");
    }
    copy(&journal_dir(&project), &fixture(1, "journal"));
    fs::remove_file(fixture(1, "journal/lock")).unwrap();
    fs::write(fixture(1, "log.jsonl"), audit(&project, &["log", "--json"])).unwrap();
    fs::remove_dir_all(neutral).unwrap();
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
