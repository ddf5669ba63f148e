//! Deaths and signals: children end too, and nothing uncertain is repeated.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::Child;

use marina_scripted_model::ScriptedModel;
use rustix::process::{Pid, Signal, kill_process, test_kill_process};
use serde_json::json;

use super::kills::round::has_children;
use crate::support::project::*;

const SLOW_TEST: &str = r#"
#[test]
fn slow() {
    let mut child = std::process::Command::new("sleep").arg("600").spawn().unwrap();
    let earlier = std::fs::read_to_string("target/pids").unwrap_or_default();
    std::fs::write("target/pids.new", format!("{earlier}{} {}\n", std::process::id(), child.id())).unwrap();
    std::fs::rename("target/pids.new", "target/pids").unwrap();
    child.wait().unwrap();
}
"#;

/// A task whose check has started and will not end by itself.
fn stuck_in_a_check() -> (Project, ScriptedModel, Child) {
    let mut project = Project::discount();
    project.write("tests/discount.rs", SLOW_TEST);
    let model = project.script(vec![fix(), verify(), summary()]);
    let child = project.start(&["-p", TASK, "--json"]);
    wait_until("the check has started", || project.has("target/pids"));
    (project, model, child)
}

/// A process in the fence does not know its id on the machine, so it is found by its folder.
pub(crate) fn wait_for_the_check_to_die(project: &Project) {
    wait_until("nothing runs in the project", || !has_children(project));
}

/// An orphan may stay a zombie where nothing reaps it.
pub(crate) fn wait_for_the_end_of(pid: &str) {
    let is_zombie =
        || std::fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| stat.contains(") Z "));
    let is_gone = || test_kill_process(Pid::from_raw(pid.parse().unwrap()).unwrap()).is_err();
    wait_until("the process is gone", || is_gone() || is_zombie());
}

#[test]
fn a_kill_during_a_check_is_recovered_as_interrupted() {
    let (project, model, mut child) = stuck_in_a_check();
    child.kill().unwrap();
    child.wait().unwrap();
    wait_for_the_check_to_die(&project);

    let status = project.reply("code status");
    assert_eq!(
        (&status["data"]["attempt"]["status"], &status["data"]["verification"]),
        (&json!("interrupted"), &json!("missing"))
    );
    assert_has(status["text"].as_str().unwrap(), "Outcome unknown: coder1 was running the checks");
    assert_has(&project.ok("code history"), "edited src/lib.rs");
    assert_eq!((project.read("target/pids").lines().count(), model.requests().len()), (1, 2));

    project.write("tests/discount.rs", TESTS);
    assert_eq!(project.reply("code verify")["data"]["status"], "passed");
}

#[test]
fn a_signal_stops_the_task_and_its_check() {
    let (project, _model, child) = stuck_in_a_check();
    kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    let result = Exited::of(child).json();
    assert_eq!(fields(&result, &["status", "exitCode", "verification"]), json!(["failed", 1, "error"]));
    assert_eq!(result["files"][0]["path"], "src/lib.rs");
    wait_for_the_check_to_die(&project);
    assert_eq!(project.reply("code status")["data"]["attempt"]["status"], "cancelled");
}

#[test]
fn a_check_past_its_time_limit_fails_and_leaves_no_process() {
    let mut project = Project::discount();
    project.write("tests/discount.rs", SLOW_TEST);
    project.ok("code run cargo build --tests");
    project.set("MARINA_CODE_CHECK_TIMEOUT_MS", "3000");
    let data = &project.reply("code verify")["data"];
    assert_eq!(data["status"], "failed");
    assert_has(data["reason"].as_str().unwrap(), "timed out");
    if project.has("target/pids") {
        wait_for_the_check_to_die(&project);
    }
}

#[test]
fn a_second_marina_is_told_who_holds_the_folder_and_a_dead_one_does_not_block() {
    let project = Project::discount();
    let mut first = project.start(&[]);
    writeln!(first.stdin.as_ref().unwrap(), "observe acknowledged").unwrap();
    let mut lines = BufReader::new(first.stdout.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().starts_with("Recorded")));

    for second in [project.marina(&[]), project.marina(&["-p", TASK])] {
        assert_eq!(second.code, 1);
        assert_has(&second.stderr, &format!("already open in this folder, as process {}", first.id()));
    }

    first.kill().unwrap();
    first.wait().unwrap();
    assert_has(&project.ok("code history"), "acknowledged");
}

#[test]
fn an_apply_that_was_cut_short_is_reported_with_what_is_on_disk_now() {
    let long = format!("old\n{}", "a line of filler\n".repeat(60_000));
    let project = Project::loose(&[("a.txt", "old\n"), ("b.txt", "old\n"), ("c.txt", &long)]);
    let hunk = |name| format!("--- a/{name}\n+++ b/{name}\n@@ -1 +1 @@\n-old\n+new\n");
    project.ok(&format!("code patch three files\n{}", ["a.txt", "b.txt", "c.txt"].map(hunk).concat()));

    // The journal fits this limit and the last file does not, so the kernel ends Marina as it writes that.
    let limited = "ulimit -c 0; ulimit -f 1800; exec \"$0\" -c 'code apply'";
    let died = project.program("sh").args(["-c", limited, env!("CARGO_BIN_EXE_marina")]).output().unwrap();
    assert_eq!(died.status.signal(), Some(libc::SIGXFSZ), "{died:?}");
    let names = std::fs::read_dir(&project.root).unwrap().map(|entry| entry.unwrap().file_name());
    let mut staged: Vec<_> =
        names.map(|name| name.into_string().unwrap()).filter(|name| !name.ends_with(".txt")).collect();
    staged.sort();
    assert_eq!(staged.len(), 3);
    let status = project.ok("code status");
    assert_has(&status, "Outcome unknown: owner was ");
    assert_has(&status, "\n  As before: a.txt, b.txt, c.txt\n");
    assert_has(&status, &format!("\n  Old or new content, set aside: {}\n", staged.join(", ")));

    // One rename is made as Marina would have made it, and someone edits another file.
    std::fs::rename(project.root.join(&staged[0]), project.root.join("a.txt")).unwrap();
    project.write("b.txt", "by hand\n");
    let status = project.reply("code status");
    assert_has(
        status["text"].as_str().unwrap(),
        "\n  Changed as intended: a.txt\n  As before: c.txt\n  Neither as before nor as intended: b.txt\n",
    );
    let now = |path, now| json!({"path": path, "now": now});
    assert_eq!(
        fields(&status["data"]["uncertain"][0], &["files", "leftovers"]),
        json!([[now("a.txt", "changed"), now("b.txt", "neither"), now("c.txt", "unchanged")], staged[1..]])
    );
    assert_eq!(["a.txt", "b.txt", "c.txt"].map(|name| project.read(name)), ["new\n", "by hand\n", &long]);
}
