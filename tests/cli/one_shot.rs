//! `marina -p`: the exit code and the JSON tell the truth.

use marina_scripted_model::{KEY, Step};
use serde_json::json;

use crate::support::project::*;

const VERDICT: &[&str] = &["status", "exitCode", "verification"];

#[test]
fn a_real_fix_is_verified_in_every_wire_format() {
    let mut project = Project::discount();
    for provider in ["openai", "openai-responses", "anthropic", "gemini", "groq", "openrouter", "ollama"] {
        project.write("src/lib.rs", BROKEN);
        let model = project.script_as(
            provider,
            vec![Step::text("Looking.").and(read("src/lib.rs")), fix().and(verify()), summary()],
        );
        let result = project.task(&[]);
        assert_eq!(fields(&result, VERDICT), json!(["verified", 0, "passed"]), "{provider}: {result}");
        assert_eq!(result["files"], json!([{"path": "src/lib.rs", "added": 1, "removed": 1}]));
        assert_eq!(project.read("src/lib.rs"), BROKEN.replace(BUG, CURE));
        assert_eq!(model.requests().len(), 3, "{provider} was asked after its attempt had ended");
    }
}

#[test]
fn the_result_has_every_documented_field() {
    let mut project = Project::discount();
    let _model = project.script(vec![fix(), summary()]);
    let mut result = project.task(&[]);
    assert!(result["runId"].take().as_str().unwrap().starts_with("run_"));
    assert!(result["durationMs"].take().is_u64());
    assert_eq!(
        result,
        json!({
            "status": "verified", "exitCode": 0, "verification": "passed", "verificationReason": "tests: 3 passed, 0 failed",
            "proof": {"existingTests": "untouched", "regression": "none", "paths": [], "tests": [], "reason": null, "reliesOn": [],
                "fixed": [], "findings": [], "mutants": null},
            "reach": {"text": "tests ran 1 of 1 changed line", "change": "source", "changedLines": 1, "linesRun": 1,
                "notRun": {}, "unmeasured": []},
            "notices": [],
            "summary": "Done. All tests pass.", "knownFailures": [], "flaky": [], "testChanges": null,
            "requirements": null, "reason": null, "assumptions": [], "notDone": [], "budgetForced": null, "taskId": 1, "runId": null,
            "files": [{"path": "src/lib.rs", "added": 1, "removed": 1}], "durationMs": null,
            "cost": {"usd": null, "pricedUsd": 0.0, "calls": 2, "unpricedCalls": 2, "inputTokens": 2000, "cachedInputTokens": 400, "outputTokens": 100},
        })
    );
}

#[test]
fn a_change_that_breaks_a_test_is_turned_back_three_times_and_then_unverified() {
    let mut project = Project::discount();
    project.write("src/lib.rs", BROKEN.replace(BUG, CURE));
    let model = project.script(vec![edit("src/lib.rs", CURE, BUG), summary()]);
    assert_eq!(fields(&project.task(&[]), VERDICT), json!(["unverified", 3, "failed"]));
    assert_eq!(model.requests().len(), 1 + 4);
    assert_has(&model.heard(), "a_quarter_off");

    let _model = project.script(vec![write("NOTES", "tried"), summary()]);
    let allowed = project.marina(&["-p", TASK, "--allow-unverified"]);
    assert_eq!(allowed.code, 0);
    assert_has(&allowed.stderr, "not verified (failed)");
}

#[test]
fn an_edit_after_the_checks_does_not_inherit_them() {
    let mut project = Project::discount();
    let _model = project.script(vec![fix(), verify(), edit("src/lib.rs", "/ 100", "/ 101"), summary()]);
    assert_eq!(fields(&project.task(&[]), VERDICT), json!(["unverified", 3, "failed"]));
}

#[test]
fn an_outside_edit_after_the_checks_does_not_inherit_them() {
    let mut project = Project::discount();
    let source = project.root.join("src/lib.rs");
    let _model = project.script(vec![
        fix().and(write("NOTES", "fixed")),
        verify(),
        summary().before(move || std::fs::write(&source, BROKEN).unwrap()),
    ]);
    assert_eq!(fields(&project.task(&[]), VERDICT), json!(["unverified", 3, "failed"]));
}

#[test]
fn source_that_moves_while_the_checks_run_is_stale_but_their_own_files_are_not() {
    let appends_to = |name: &str| {
        format!(
            "{TESTS}\n#[test]\nfn logs() {{ std::fs::write({name:?}, format!(\"{{:?}}\", std::time::Instant::now())).unwrap(); }}\n"
        )
    };
    let mut project = Project::discount();
    project.write("tests/discount.rs", appends_to("ran.log"));
    let run = Step::call(json!({"action": "run", "command": "test"}));
    let _model = project.script(vec![run, fix(), verify(), verify(), summary()]);
    assert_eq!(fields(&project.task(&[]), VERDICT), json!(["verified", 0, "passed"]));

    project.write("tests/discount.rs", appends_to("data.txt"));
    project.write("data.txt", "input");
    let _model = project.script(vec![write("NOTES", "tried"), summary()]);
    let result = project.task(&[]);
    assert_eq!(fields(&result, VERDICT), json!(["unverified", 3, "stale"]));
    assert_has(result["verificationReason"].as_str().unwrap(), "data.txt changed while the checks ran");
}

#[test]
fn a_project_without_tests_is_turned_back_once() {
    let mut project = Project::committed(&[("notes.txt", "a\n")]);
    let model = project.script(vec![edit("notes.txt", "a", "b"), summary()]);
    assert_eq!(fields(&project.task(&[]), VERDICT), json!(["unverified", 3, "not_run"]));
    assert_eq!(model.requests().len(), 1 + 2);
}

#[test]
fn an_impossible_task_fails_and_keeps_its_edits() {
    let mut project = Project::discount();
    let blocked =
        Step::call(json!({"action": "blocked", "kind": "impossible", "text": "the schema is missing"}));
    let model = project.script(vec![fix(), blocked.and(write("late.txt", "x"))]);
    let result = project.task(&["--allow-unverified"]);
    assert_eq!(
        fields(&result, &["status", "exitCode", "reason"]),
        json!(["failed", 1, "Blocked: the schema is missing"])
    );
    assert_eq!(result["files"][0]["path"], "src/lib.rs");
    assert_eq!((model.requests().len(), project.has("late.txt")), (2, false));
}

/// The time may run out before there is an attempt, so it is doubled until the model has been asked.
#[test]
fn a_silent_model_times_out() {
    for limit_ms in (0..12).map(|round| 10 << round) {
        let mut project = Project::discount();
        let model = project.script(vec![Step::silent()]);
        project.set("MARINA_CODE_TASK_TIMEOUT_MS", &format!("{limit_ms}"));
        assert_eq!(fields(&project.task(&[]), &["status", "exitCode"]), json!(["timeout", 2]), "{limit_ms}");
        if !model.requests().is_empty() {
            return assert_eq!(project.reply("code status")["data"]["attempt"]["status"], "cancelled");
        }
    }
    panic!("the model was never asked");
}

#[test]
fn a_task_comes_from_stdin_and_the_change_is_printed() {
    let mut project = Project::discount();
    let model = project.script(vec![fix(), summary()]);
    let exited = project.piped(&["-p", project.root.to_str().unwrap()], "\u{feff}Fix it.\nMind the 100.\n");
    assert_eq!(exited.code, 0);
    assert_has(&model.heard(), r"Fix it.\nMind the 100.");
    for part in [&format!("+    Some({CURE})"), "Done. All tests pass.", "Verification: passed"] {
        assert_has(&exited.stdout, part);
    }
}

#[test]
fn the_model_flag_wins_and_a_fresh_run_leaves_no_state() {
    let mut project = Project::discount();
    let model = project.script(vec![fix(), summary()]);
    assert_eq!(project.task(&["--fresh", "--model", "openai/org/other"])["exitCode"], 0);
    assert_eq!(model.requests()[0]["model"], "org/other");
    project.set("MARINA_CODE_FRESH", "1");
    project.ok("code observe gone at exit");
    assert_eq!(
        files_under(project.home()).iter().find(|path| path.starts_with(project.home().join(".marina"))),
        None
    );
    assert_eq!(files_under(&project.scratch.path().join("tmp")), Vec::<std::path::PathBuf>::new());
}

#[test]
fn the_key_reaches_neither_checks_nor_disk_nor_the_model() {
    let mut project = Project::discount();
    let probe = "\n#[test]\nfn no_key() { assert!(std::env::var_os(\"OPENAI_API_KEY\").is_none()); }\n";
    project.write("tests/discount.rs", format!("{TESTS}{probe}"));
    project.write("short.txt", KEY);
    project.write("long.txt", format!("{KEY}\n").repeat(400));
    let model = project.script(vec![
        read("short.txt"),
        read("long.txt"),
        write("long.txt", "gone"),
        fix(),
        summary(),
    ]);
    assert_eq!(project.task(&[])["exitCode"], 0);
    project.ok(&format!("code observe my key is {KEY}"));
    assert!(!model.heard().contains(KEY));
    let stored = files_under(&project.home().join(".marina"));
    assert!(stored.len() > 3);
    for path in stored {
        assert!(!String::from_utf8_lossy(&std::fs::read(&path).unwrap()).contains(KEY), "{path:?}");
    }
}

#[test]
fn a_folder_without_git_is_fixed_checked_and_reverted() {
    let mut project = Project::discount();
    std::fs::remove_dir_all(project.root.join(".git")).unwrap();
    assert_has(&project.not_ok("code diff"), "not a Git repository");
    let _model = project.script(vec![fix(), summary()]);
    assert_eq!(
        fields(&project.task(&[]), &["exitCode", "files"]),
        json!([0, [{"path": "src/lib.rs", "added": 1, "removed": 1}]])
    );
    assert_has(&project.ok("code diff"), CURE);
    project.ok("code revert last");
    assert_eq!((project.read("src/lib.rs").as_str(), project.has(".git")), (BROKEN, false));
}

#[test]
fn a_source_file_that_appears_while_the_checks_run_was_not_checked() {
    let project = Project::discount();
    project.write(
        "tests/discount.rs",
        "#[test]\nfn saves() { std::fs::write(\"tests/late.rs\", \"broken(\").unwrap(); }\n",
    );
    assert_has(&project.not_ok("code verify"), "tests/late.rs changed while the checks ran");
}

#[test]
fn an_ignored_file_that_the_coder_wrote_is_listed_and_taken_back_by_undo() {
    let mut project = Project::discount();
    project.write("target/local.cfg", "old\n");
    let undone = edit("tests/discount.rs", "a_quarter", "one_quarter").and(edit(
        "tests/discount.rs",
        "one_quarter",
        "a_quarter",
    ));
    let _model = project.script(vec![edit("target/local.cfg", "old", "new"), undone, summary()]);
    let reply = project.reply("code do Set it up");
    assert_eq!(reply["data"]["files"], json!([{"path": "target/local.cfg", "added": 1, "removed": 1}]));
    assert_has(reply["text"].as_str().unwrap(), "only `code undo` takes these back: target/local.cfg");
    project.ok("code undo");
    assert_eq!(project.read("target/local.cfg"), "old\n");
}

#[test]
fn a_key_is_masked_in_diffs_and_cut_lines_and_its_file_is_never_rewritten_from_the_mask() {
    let mut project = Project::committed(&[("settings", &format!("KEY={KEY}\nMODE=a\n"))]);
    project.write("wide.txt", format!("{}{KEY}\n", "x".repeat(2000 - 18)));
    let model = project.script(vec![
        read("settings"),
        write("settings", "KEY=***\n"),
        read("wide.txt"),
        edit("settings", "=a", "=b"),
        summary(),
    ]);
    let exited = project.marina(&["-p", TASK]);
    assert_eq!(project.read("settings"), format!("KEY={KEY}\nMODE=b\n"));
    let start_of_key = KEY.split_at(16).0;
    assert!(!exited.stdout.contains(start_of_key) && !model.heard().contains(start_of_key), "{exited:?}");
}
