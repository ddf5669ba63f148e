//! The coder's conduct: its bounds, its provider's faults, steering and stopping.

use std::io::Write;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::sync::{Arc, Barrier};

use marina_scripted_model::Step;
use serde_json::json;

use crate::support::project::*;

fn notes() -> Project {
    Project::committed(&[("notes.txt", "one\ntwo\n")])
}

#[test]
fn the_coder_stays_inside_the_workspace() {
    let mut project = notes();
    let outside = project.scratch.path().join("outside");
    std::fs::create_dir(&outside).unwrap();
    std::fs::write(outside.join("private.txt"), "not for the model").unwrap();
    symlink(&outside, project.root.join("link")).unwrap();
    let mut steps = vec![read("../outside/private.txt"), read("link/private.txt"), read(".git/config")];
    steps.extend(["../a", "link/b", ".git/hooks/pre-commit"].map(|path| write(path, "x")));
    steps.extend([Step::call(json!({"action": "run", "command": "touch .git/c"})), summary()]);
    let model = project.script(steps);
    assert_eq!(project.reply("code do Look around")["data"]["files"], json!([]));
    assert!(
        !model.heard().contains("not for the model") && !model.heard().contains("repositoryformatversion")
    );
    assert_eq!(
        ["../a", "link/b", ".git/hooks/pre-commit", ".git/c"].map(|path| project.has(path)),
        [false; 4]
    );
}

#[test]
fn an_edit_changes_no_other_byte() {
    let mut project = Project::committed(&[("run me.sh", "\u{feff}one\r\ntwo\r\nthree")]);
    let script = project.root.join("run me.sh");
    std::fs::set_permissions(&script, PermissionsExt::from_mode(0o755)).unwrap();
    let _model = project.script(vec![
        edit("run me.sh", "one\ntwo", "one\n$1 $$").and(edit("run me.sh", "three", "3")),
        summary(),
    ]);
    project.ok("code do Edit it");
    assert_eq!(project.read("run me.sh"), "\u{feff}one\r\n$1 $$\r\n3");
    assert_eq!(script.metadata().unwrap().permissions().mode() & 0o777, 0o755);
}

#[test]
fn the_coder_replaces_only_a_file_that_it_has_seen_as_it_is() {
    let mut project = notes();
    let path = project.root.join("notes.txt");
    let after_outside_edit =
        write("notes.txt", "late\n").before(move || std::fs::write(&path, "mine\n").unwrap());
    let _model =
        project.script(vec![write("notes.txt", "blind\n"), read("notes.txt"), after_outside_edit, summary()]);
    project.ok("code do Rewrite it");
    assert_eq!(project.read("notes.txt"), "mine\n");

    let _model = project.script(vec![
        read("notes.txt"),
        write("notes.txt", "a\n"),
        write("notes.txt", "b\n"),
        summary(),
    ]);
    project.ok("code do Rewrite it");
    assert_eq!(project.read("notes.txt"), "b\n");
}

#[test]
fn passing_faults_are_retried_and_a_cut_call_runs_nothing() {
    let mut project = notes();
    let busy = Step::status(429, json!({"error": {"message": "slow down"}})).retry_after(0);
    let model = project.script(vec![
        busy,
        write("half.txt", "x").cut(),
        Step::raw_call("{\"action\": \"read\", "),
        summary(),
    ]);
    project.ok("code do Try");
    assert_eq!((model.requests().len(), project.has("half.txt")), (4, false));
    assert_has(&model.heard(), "The arguments are not a JSON object");
}

#[test]
fn a_refused_key_and_a_long_wait_are_not_retried() {
    let mut project = notes();
    let body = || json!({"error": {"message": "no"}});
    for (step, cause) in [
        (Step::status(401, body()), "OPENAI_API_KEY"),
        (Step::status(429, body()).retry_after(86_400), "86400 s"),
    ] {
        let model = project.script(vec![step]);
        let result = project.task(&[]);
        assert_eq!((&result["exitCode"], model.requests().len()), (&json!(1), 1));
        assert_has(result["reason"].as_str().unwrap(), cause);
    }
}

#[test]
fn an_answer_in_plain_words_is_held_to_the_contract() {
    let mut project = Project::discount();
    let model = project.script(vec![
        write("NOTES", "a note"),
        Step::text("It is fine already."),
        fix(),
        Step::text("Fixed now."),
    ]);
    let exited = project.marina(&["-p", TASK]);
    assert_eq!((exited.code, exited.stdout.matches("Fixed now.").count()), (0, 1), "{exited:?}");
    assert_has(&model.requests()[2].to_string(), "a_quarter_off");
}

#[test]
fn a_model_that_says_nothing_fails_the_attempt() {
    let mut project = notes();
    let model = project.script(vec![Step::text("")]);
    assert_has(project.task(&[])["reason"].as_str().unwrap(), "3 empty answers");
    assert_eq!(model.requests().len(), 3);
}

#[test]
fn a_sentence_is_a_task_and_a_follow_up_knows_the_one_before() {
    let mut project = notes();
    let _model = project.script(vec![Step::text("It counts to two.")]);
    let exited = project.piped(&[], "read the notes and explain them\n");
    assert_has(&exited.stdout, "Verification: not_applicable");
    let model = project.script(vec![summary()]);
    project.piped(&[], "test that it counts to three\n");
    for part in ["read the notes and explain them", "It counts to two.", "test that it counts to three"] {
        assert_has(&model.heard(), part);
    }
}

#[test]
fn a_sentence_steers_the_working_coder() {
    let mut project = notes();
    let gate = Arc::new(Barrier::new(2));
    let held = gate.clone();
    let model =
        project.script(vec![summary().before(move || (0..2).for_each(|_| _ = held.wait())), summary()]);
    let mut child = project.start(&[]);
    let mut input = child.stdin.take().unwrap();
    writeln!(input, "Count higher").unwrap();
    gate.wait();
    writeln!(input, "stop at three, please\ncode write steered.txt\nx\n.").unwrap();
    wait_until("the steering is in", || project.has("steered.txt"));
    gate.wait();
    drop(input);
    assert_eq!(Exited::of(child).code, 0);
    assert_eq!(model.requests().len(), 2);
    assert_has(&model.requests()[1].to_string(), "stop at three, please");
    assert_has(&project.ok("code thread"), "stop at three, please");
}

#[test]
fn stop_ends_the_attempt_keeps_its_changes_and_asks_the_model_no_more() {
    let mut project = notes();
    let model = project.script(vec![edit("notes.txt", "two", "2"), Step::silent()]);
    let mut child = project.start(&[]);
    let mut input = child.stdin.take().unwrap();
    writeln!(input, "Use digits").unwrap();
    wait_until("the model is asked again", || model.requests().len() == 2);
    writeln!(input, "done\nstart another\nstop").unwrap();
    drop(input);
    let exited = Exited::of(child);
    assert_eq!(exited.stdout.matches("is still active").count(), 2);
    for part in ["Stopped run_", "notes.txt  +1 −1"] {
        assert_has(&exited.stdout, part);
    }
    assert_eq!(project.reply("code status")["data"]["attempt"]["status"], "cancelled");
    assert_eq!((model.requests().len(), project.read("notes.txt").as_str()), (2, "one\n2\n"));
}

#[test]
fn reading_part_of_a_file_does_not_allow_replacing_it() {
    let mut project = notes();
    let part = Step::call(json!({"action": "read", "path": "notes.txt", "lines": "1-1"}));
    let _model = project.script(vec![part, write("notes.txt", "1\n"), summary()]);
    project.ok("code do Use digits");
    assert_eq!(project.read("notes.txt"), "one\ntwo\n");
}

#[test]
fn a_timeout_during_the_opening_checkpoint_asks_no_model() {
    let mut project = notes();
    let (bin, real) = (
        project.home().join("bin"),
        project.program("sh").args(["-c", "command -v git"]).output().unwrap().stdout,
    );
    std::fs::create_dir(&bin).unwrap();
    std::fs::write(
        bin.join("git"),
        format!("#!/bin/sh\nsleep 1\nexec {} \"$@\"\n", String::from_utf8(real).unwrap().trim()),
    )
    .unwrap();
    std::fs::set_permissions(bin.join("git"), PermissionsExt::from_mode(0o755)).unwrap();
    project.set("PATH", &format!("{}:{}", bin.display(), project.env["PATH"]));
    project.set("MARINA_CODE_TASK_TIMEOUT_MS", "1000");
    let model = project.script(vec![summary()]);
    assert_eq!(
        (fields(&project.task(&[]), &["status", "exitCode"]), model.requests().len()),
        (json!(["timeout", 2]), 0)
    );
}
