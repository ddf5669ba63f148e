//! Candidates, background requests and review.

use std::io::{BufRead, BufReader, Write};
use std::process::Child;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::support::project::*;
use crate::support::wire::Daemon;

fn fixed() -> Project {
    let project = Project::discount();
    project.write("src/lib.rs", BROKEN.replace(BUG, CURE));
    project
}

fn candidate(project: &Project) -> Value {
    project.reply("code verify candidate")["data"].take()
}

fn temporary_entries(project: &Project) -> usize {
    std::fs::read_dir(&project.env["TMPDIR"])
        .unwrap()
        .filter(|entry| entry.as_ref().unwrap().file_name().to_string_lossy().starts_with("marina"))
        .count()
}

/// A project whose test says that it has started, and then waits to be released.
fn held() -> Project {
    let mut project = fixed();
    project.set("MARINA_CODE_WRITABLE_PATHS", &project.env["HOME"].clone());
    let (started, release) = (project.home().join("started"), project.home().join("release"));
    let wait = format!(
        "while !std::path::Path::new({release:?}).exists() {{ std::thread::sleep(std::time::Duration::from_millis(10)); }}"
    );
    project.write(
        "tests/discount.rs",
        format!("#[test]\nfn held() {{ std::fs::write({started:?}, \"\").unwrap(); {wait} }}\n"),
    );
    project
}

fn start_held(project: &Project, lines: &str) -> Child {
    let child = project.start(&[]);
    writeln!(child.stdin.as_ref().unwrap(), "{lines}").unwrap();
    wait_until("the check has started", || project.home().join("started").exists());
    child
}

fn release(project: &Project) {
    std::fs::write(project.home().join("release"), "").unwrap();
}

#[test]
fn the_tree_is_the_one_git_would_make_and_git_is_left_alone() {
    let project = fixed();
    project.write("new file.bin", [0, 1]);
    std::os::unix::fs::symlink("src/lib.rs", project.root.join("alias")).unwrap();
    let index = std::fs::read(project.root.join(".git/index")).unwrap();
    let data = candidate(&project);
    assert_eq!(std::fs::read(project.root.join(".git/index")).unwrap(), index);
    assert_eq!((project.has("target"), temporary_entries(&project)), (false, 0));
    project.git(&["add", "-A"]);
    assert_eq!(
        (&data["status"], &data["candidate"]["tree"]),
        (&json!("passed"), &json!(project.git(&["write-tree"])))
    );
    project.git(&["gc", "-q", "--prune=now"]);
    assert_eq!(
        project.git(&["rev-parse", &format!("{}^{{tree}}", data["candidate"]["ref"].as_str().unwrap())]),
        data["candidate"]["tree"]
    );
}

#[test]
fn neither_assume_unchanged_nor_the_build_cache_hides_an_edit() {
    let project = fixed();
    project.commit();
    assert_eq!(candidate(&project)["status"], "passed");
    project.git(&["update-index", "--assume-unchanged", "src/lib.rs"]);
    let good = project.read("src/lib.rs");
    project.write("src/lib.rs", good.replace("/ 100", "/ 101"));
    assert_eq!(candidate(&project)["status"], "failed");
    project.write("src/lib.rs", good);
    assert_eq!(candidate(&project)["status"], "passed");
}

#[test]
fn it_works_before_the_first_commit_in_a_worktree_and_in_a_subfolder() {
    let mut project = fixed();
    std::fs::remove_dir_all(project.root.join(".git")).unwrap();
    assert_has(&project.not_ok("code verify candidate"), "Git repository");
    project.git(&["init", "-q", "-b", "main"]);
    assert_eq!(fields(&candidate(&project), &["status"]), json!(["passed"]));

    std::fs::create_dir(project.root.join("part")).unwrap();
    for name in ["Cargo.toml", "src", "tests"] {
        std::fs::rename(project.root.join(name), project.root.join("part").join(name)).unwrap();
    }
    project.commit();
    project.git(&["worktree", "add", "-q", "../linked"]);
    project.root = project.root.with_file_name("linked").join("part");
    let data = candidate(&project);
    assert_eq!(
        (&data["status"], &data["candidate"]["tree"]),
        (&json!("passed"), &json!(project.git(&["rev-parse", "HEAD^{tree}"])))
    );
}

#[test]
fn a_new_secret_or_a_limit_refuses_the_capture_by_name() {
    let mut project = fixed();
    project.write(".env.local", "TOKEN=1");
    let data = candidate(&project);
    assert_eq!(fields(&data, &["status", "candidate"]), json!(["not_run", null]));
    assert_has(data["reason"].as_str().unwrap(), ".env.local");
    project.commit();
    project.set("MARINA_CODE_CAPTURE_MAX_PATHS", "2");
    assert_has(&project.not_ok("code verify candidate"), "MARINA_CODE_CAPTURE_MAX_PATHS");
}

#[test]
fn broken_infrastructure_is_an_error_and_a_missing_runner_is_not_run() {
    let mut project = Project::committed(&[("package.json", r#"{"scripts": {"test": "no-such-runner"}}"#)]);
    assert_eq!(candidate(&project)["status"], "not_run");
    project.set("TMPDIR", "/nonexistent/tmp");
    assert_eq!(candidate(&project)["status"], "error");
}

#[test]
fn the_whitespace_fallback_is_labelled_and_never_passes() {
    let project = Project::committed(&[("notes.txt", "a\n")]);
    project.write("notes.txt", "b\n");
    let data = candidate(&project);
    assert_eq!(data["status"], "not_run");
    assert_has(data["reason"].as_str().unwrap(), "whitespace-only");
    project.write("notes.txt", "b \n");
    assert_eq!(candidate(&project)["status"], "not_run", "untidy whitespace is no failing test");
}

#[test]
fn checks_that_change_the_source_leave_an_unverified_successor() {
    let project = fixed();
    project.write("data.txt", "before");
    project.write(
        "tests/discount.rs",
        "#[test]\nfn rewrites() { std::fs::write(\"data.txt\", \"after\").unwrap(); }\n",
    );
    let reply = project.reply("code verify candidate");
    assert_eq!(reply["ok"], false);
    assert_eq!(
        project.git(&["show", &format!("{}:data.txt", reply["data"]["successor"]["ref"].as_str().unwrap())]),
        "after"
    );
    assert_eq!(
        (project.read("data.txt").as_str(), &project.reply("code status")["data"]["verification"]),
        ("before", &json!("stale"))
    );
}

#[test]
fn approval_rereads_the_source_and_the_ref() {
    let mut project = Project::discount();
    let _model = project.script(vec![fix(), summary()]);
    project.set("MARINA_CODE_VERIFICATION", "candidate");
    let run = project.task(&[])["runId"].as_str().unwrap().to_owned();
    assert_eq!(project.reply("code status")["data"]["readiness"], "ready_for_review");
    let (approve, good) = (format!("code review approve {run}"), project.read("src/lib.rs"));

    project.write("src/lib.rs", format!("{good}// later\n"));
    assert_eq!(project.reply("code review")["data"]["verification"], "stale");
    assert_has(&project.not_ok(&approve), "the source changed after the checks (changed: src/lib.rs). ");
    project.write("src/lib.rs", good);

    let kept = project.reply("code review")["data"]["candidate"].take();
    let [reference, commit] = ["ref", "commit"].map(|field| kept[field].as_str().unwrap());
    project.git(&["update-ref", "-d", reference, commit]);
    assert_eq!(project.reply("code review")["data"]["verification"], "unavailable");
    assert!(!project.not_ok(&approve).contains(".."));
    project.git(&["update-ref", reference, commit]);

    let approved = project.ok(&approve);
    assert_has(&approved, "submitted, then approved\n");
    assert_has(&approved, "Approved as verified by owner");
    assert_has(&project.ok("code task"), "1  completed");
    assert_has(&project.not_ok("code review reject"), "already approved");
}

#[test]
fn a_rejection_reopens_the_task_and_keeps_the_change() {
    let mut project = Project::discount();
    let _model = project.script(vec![fix(), summary()]);
    project.ok("code do verification:checks -- Fix it");
    assert_eq!(project.reply("code review reject")["data"]["attempt"]["review"], "rejected");
    assert_has(&project.ok("code task"), "1  open");
    assert_has(&project.read("src/lib.rs"), CURE);
}

#[test]
fn the_oldest_uncited_candidates_are_retired() {
    let mut project = Project::committed(&[("notes.txt", "a\n")]);
    let _model = project.script(vec![write("more.txt", "b\n"), summary()]);
    project.task(&["--verification", "candidate"]);
    let cited = project.reply("code review")["data"]["candidate"]["ref"].take();
    let uncited = candidate(&project)["candidate"]["ref"].take();
    project.marina(&["-c", "code verify candidate"].repeat(64));
    let refs = project.git(&["for-each-ref", "--format=%(refname)", "refs/marina/candidates/"]);
    let is_kept = |reference: &Value| refs.lines().any(|line| line == *reference);
    assert_eq!((refs.lines().count(), is_kept(&cited), is_kept(&uncited)), (64, true, false));
}

#[test]
fn a_background_request_answers_at_once_and_leaves_the_resident_free() {
    let project = held();
    let mut child = start_held(&project, "verify candidate");
    let mut input = child.stdin.take().unwrap();
    writeln!(input, "show last verification\nverify start\ncode write meanwhile.txt\nx\n.").unwrap();
    wait_until("the write has passed the running check", || project.has("meanwhile.txt"));
    release(&project);
    drop(input);
    let said = Exited::of(child).stdout;
    for part in [
        "Receipt: verification_",
        "code verify candidate: running",
        "is running in this workspace",
        "Verification passed",
    ] {
        assert_has(&said, part);
    }
    assert_eq!(project.reply("code status")["data"]["verification"], "stale");
}

#[test]
fn closing_the_session_stops_the_checks_that_have_not_started() {
    let project = held();
    project.ok("code recipe save default test then build");
    let mut child = start_held(&project, "verify start");
    let mut input = child.stdin.take().unwrap();
    writeln!(input, "done").unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    let session = lines.find_map(|line| Some(line.strip_prefix("Session closed: ")?.to_owned())).unwrap();
    release(&project);
    drop(input);
    child.wait().unwrap();
    project.ok(&format!("code resume {session}"));
    let shown = project.reply("code show last verification");
    assert_eq!(
        fields(&shown["data"], &["status", "reason"]),
        json!(["error", "Nothing further was started, because the session was closed."])
    );
    assert!(
        shown["data"]["tests"]["passed"] == 1 && !shown["text"].as_str().unwrap().contains("cargo build")
    );
}

#[test]
fn stop_ends_a_wait_for_the_workspace_and_leaves_the_other_sessions_work_alone() {
    let project = held();
    let daemon = Daemon::folder(&project, &[]);
    let (mut checker, mut waiter) = (daemon.owner(), daemon.owner());
    checker.ok("code start one");
    waiter.ok("code start two");
    checker.ok("code verify start");
    wait_until("the check has started", || project.home().join("started").exists());
    for line in ["code write late.txt\nlate", "code verify"] {
        let waiting = waiter.start(line, json!({}));
        wait_until("there is a wait to stop", || waiter.command("code stop").ok);
        assert_eq!(
            waiter.finish(&waiting).output["data"]["text"],
            "Nothing further was started, because it was stopped."
        );
    }
    release(&project);
    wait_until("the checks have passed", || checker.details("code status")["verification"] == "passed");
    assert!(!project.has("late.txt"));
}

#[test]
fn a_file_that_is_written_during_live_checks_is_not_vouched_for() {
    let project = held();
    let daemon = Daemon::folder(&project, &[]);
    let mut owner = daemon.owner();
    owner.ok("code recipe save default test then build");
    let receipt = owner.details("code verify start")["id"].take();
    wait_until("the check has started", || project.home().join("started").exists());
    let writing = owner.start("code write cases/b.json\nfalse", json!({}));
    owner.wait(|frame| {
        frame["data"]["text"].as_str().is_some_and(|text| text.contains("waiting for another command"))
    });
    release(&project);
    assert!(owner.finish(&writing).ok);
    let show = format!("code show {}", receipt.as_str().unwrap());
    wait_until("the checks have passed", || owner.details(&show)["status"] == "passed");
    assert_eq!(
        owner.details(&show)["checks"][0]["exit"],
        json!({"kind": "exited", "code": 0, "signal": null, "text": "exit 0"})
    );
    assert_eq!(owner.details("code status")["verification"], "stale");
}

#[test]
fn a_coders_wait_for_the_workspace_ends_with_its_attempt() {
    let mut project = held();
    let (started, asked) = (project.home().join("started"), project.home().join("asked"));
    let (checks_run, has_asked) = (started.clone(), asked.clone());
    let _model = project.script(vec![write("late.txt", "late").before(move || {
        std::fs::write(&has_asked, "").unwrap();
        wait_until("the check has started", || checks_run.exists());
    })]);
    let daemon = Daemon::folder(&project, &[]);
    let (mut checker, mut owner) = (daemon.owner(), daemon.owner());
    checker.ok("code start one");
    owner.ok("code start two");
    owner.ok("agent spawn helper");
    owner.ok("code assign helper Write a file.");
    wait_until("the coder has begun", || asked.exists());
    checker.ok("code verify start");
    owner.wait(|frame| {
        frame["data"]["text"].as_str().is_some_and(|text| text.contains("waiting for another command"))
    });
    owner.ok("agent stop helper");
    assert_eq!(owner.run_result()["outcome"], "cancelled");
    release(&project);
    assert!(!project.has("late.txt"));
}

#[test]
fn shutdown_drains_a_background_request() {
    let project = held();
    let mut child = start_held(&project, "verify start");
    kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    assert!(
        BufReader::new(child.stderr.take().unwrap())
            .lines()
            .any(|line| line.unwrap().starts_with("Waiting for the checks"))
    );
    release(&project);
    child.wait().unwrap();
    assert_eq!(project.reply("code show last verification")["data"]["status"], "passed");
}

#[test]
fn a_kill_leaves_an_interrupted_receipt_and_no_directory() {
    let project = held();
    let mut child = start_held(&project, "verify candidate");
    assert_eq!(temporary_entries(&project), 1);
    child.kill().unwrap();
    child.wait().unwrap();
    wait_until("the copy is gone", || temporary_entries(&project) == 0);
    assert_eq!(project.reply("code show last verification")["data"]["status"], "interrupted");
    release(&project);
    assert_eq!(candidate(&project)["status"], "passed");
}

#[test]
fn an_operator_default_narrows_the_scope_until_a_command_overrides_it() {
    if !available(&["python3", "--version"]) {
        return;
    }
    let case = |module: &str, value| {
        format!(
            "import unittest, {module}\nclass T(unittest.TestCase):\n    def test(self): self.assertEqual({module}.X, {value})\n"
        )
    };
    let (a, b) = (case("a", 1), case("b", 2));
    let mut project = Project::committed(&[
        ("setup.cfg", ""),
        ("a.py", "X = 0\n"),
        ("b.py", "X = 0\n"),
        ("test_a.py", &a),
        ("test_b.py", &b),
    ]);
    project.set("MARINA_CODE_VERIFY_SCOPE", "changed");
    assert_eq!(project.reply("code verify")["data"]["status"], "not_run");
    project.write("a.py", "X = 1\n");
    assert_eq!(project.reply("code verify")["data"]["status"], "passed");
    assert_eq!(project.reply("code verify scope:full")["data"]["status"], "failed");
    project.set("MARINA_CODE_VERIFY_SCOPE", "some");
    assert_has(
        &project.not_ok("code verify"),
        "MARINA_CODE_VERIFY_SCOPE is `some`, but it must be one of: auto, changed",
    );
}
