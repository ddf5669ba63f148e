//! The loop by hand. Each command runs in its own process, so every step is also a rebuild from the journal.

use serde_json::json;

use crate::support::project::*;

const PATCH: &str = concat!("code patch Take a share\n", include_str!("../../fixtures/demo/fix.patch"));

#[test]
fn patch_apply_verify() {
    let project = Project::discount();
    let counts = |passed, failed| json!({"passed": passed, "failed": failed, "skipped": 0});
    assert_eq!(
        fields(&project.reply("code verify")["data"], &["status", "tests"]),
        json!(["failed", counts(2, 1)])
    );
    assert_has(&project.ok(PATCH), "1 file · +1 −1");
    assert_eq!(project.read("src/lib.rs"), BROKEN);
    assert_has(&project.ok("code patches"), "Take a share (pending)");
    project.ok("code apply last patch");
    assert_has(&project.not_ok("code apply last patch"), "already applied");
    assert_eq!(
        fields(&project.reply("code verify")["data"], &["status", "tests"]),
        json!(["passed", counts(3, 0)])
    );
    assert_has(&project.ok("code show last verification"), "test a_quarter_off ... ok");

    assert_eq!(project.reply("code status")["data"]["verification"], "passed");
    project.write("README", "later");
    assert_eq!(project.reply("code status")["data"]["verification"], "stale");
}

#[test]
fn a_rejected_patch_is_never_applied() {
    let project = Project::discount();
    project.ok(PATCH);
    project.ok("code reject take a share");
    assert_has(&project.not_ok("code apply"), "already rejected");
    assert_has(&project.ok("code show last patch"), CURE);
    assert_eq!(project.read("src/lib.rs"), BROKEN);
}

#[test]
fn revert_restores_files_leaves_git_alone_and_can_be_taken_back() {
    let project = Project::discount();
    for name in ["staged.txt", "notes.txt", "target/kept"] {
        project.write(name, "before");
    }
    project.git(&["add", "staged.txt"]);
    let git_state =
        || (std::fs::read(project.root.join(".git/index")).unwrap(), project.git(&["rev-parse", "HEAD"]));
    let before = git_state();
    project.ok("code checkpoint Before it all");
    for name in ["src/lib.rs", "notes.txt", "target/kept", "新しい.txt"] {
        project.write(name, "after");
    }
    let reverted = project.ok("code revert before it all");
    assert_eq!(
        ["src/lib.rs", "notes.txt", "target/kept"].map(|name| project.read(name)),
        [BROKEN, "before", "after"]
    );
    assert!(!project.has("新しい.txt"));
    assert_eq!(git_state(), before);

    project.git(&["gc", "-q", "--prune=now"]);
    project.ok(reverted.rsplit_once(": ").unwrap().1);
    assert_eq!(["src/lib.rs", "notes.txt", "新しい.txt"].map(|name| project.read(name)), ["after"; 3]);
}

#[test]
fn looking_around() {
    let project = Project::committed(&[("a.txt", "one\ntwo\nthree\n"), ("my dir/b.txt", "two path:x\n")]);
    assert_eq!(project.ok("code files"), "a.txt\nmy dir/\nmy dir/b.txt");
    assert_eq!(project.ok("code read a.txt:2-2"), "2|two\nLines 2-2 of 3 in a.txt.");
    assert_eq!(project.ok("code search two"), "a.txt:2:two\nmy dir/b.txt:1:two path:x");
    assert_eq!(project.ok("code search path:\"my dir\" -- path:x"), "my dir/b.txt:1:two path:x");
    assert_eq!(project.ok("code diff"), "No changes.");

    project.ok("code edit a.txt two 2");
    project.git(&["add", "a.txt"]);
    project.ok("code write größe.txt\nnew\n");
    let diff = project.reply("code diff");
    let files =
        json!([{"path": "a.txt", "added": 1, "removed": 1}, {"path": "größe.txt", "added": 1, "removed": 0}]);
    assert_eq!(diff["data"]["files"], files);
    assert_has(diff["text"].as_str().unwrap(), "-two\n+2\n");
    assert_has(&project.ok("code run git status --short"), "M  a.txt");
}

#[test]
fn sessions_keep_their_own_records() {
    let project = Project::discount();
    let first =
        project.reply("code start Fix the parser")["data"]["session"]["id"].as_str().unwrap().to_owned();
    for line in [
        "code observe it starts at zero",
        "code plan count from one",
        "code decision keep the API",
        "code task Write docs",
    ] {
        project.ok(line);
    }
    project.ok("code done Counted from one");
    project.ok("code start Something else");
    assert!(!project.ok("code history").contains("zero"));
    let listed = project.reply("code list")["data"]["sessions"]
        .as_array()
        .unwrap()
        .iter()
        .map(|s| fields(s, &["title", "status"]))
        .collect::<Vec<_>>();
    assert_eq!(listed, [json!(["Something else", "open"]), json!(["Fix the parser", "closed"])]);

    assert_has(
        &project.ok(&format!("code resume {}", first.split_at(10).0)),
        &format!("Resuming session {first}"),
    );
    assert_has(&project.ok("code history"), "it starts at zero");
    assert_eq!(project.ok("code task"), "1  open  Write docs");
    let thread = project.ok("code thread");
    let notes: Vec<&str> = thread.lines().skip(1).step_by(2).collect();
    assert_eq!(notes, ["it starts at zero", "count from one", "keep the API", "Counted from one"]);
}

#[test]
fn a_saved_default_recipe_overrides_detection() {
    let project = Project::discount();
    assert_has(&project.ok("code doctor"), "cargo test");
    project.ok("code recipe save default typecheck then test no_discount");
    assert_has(&project.ok("code onboard"), "typecheck then test no_discount (the saved default recipe)");
    assert_eq!(project.reply("code verify")["data"]["tests"]["passed"], 1);
    assert_eq!(project.reply("code recipe run detected")["data"]["status"], "failed");
    project.ok("code recipe delete default");
    assert_eq!(project.reply("code verify")["data"]["status"], "failed");
}

#[test]
fn the_doctor_names_a_saved_recipe_that_cannot_run() {
    let project = Project::committed(&[("package.json", r#"{"scripts": {"test": "node --test"}}"#)]);
    project.ok("code recipe save default lint then test");

    let refused = project.reply("code verify");
    let report = project.reply("code doctor");

    let reason = refused["data"]["reason"].as_str().unwrap();
    let problem = format!("The saved default recipe, `lint then test`, cannot run. {reason}");
    assert_eq!(report["data"], serde_json::json!({"checks": null, "checksProblem": problem}));
}

#[test]
fn a_filter_that_matches_no_test_is_not_a_pass() {
    let project = Project::discount();
    assert_eq!(project.reply("code test mistyped")["data"]["status"], "not_run");
    project.ok("code build");
}

#[test]
fn several_commands_each_get_a_line_and_one_failure_fails_the_run() {
    let project = Project::discount();
    let exited = project.marina(&["-c", "code read nowhere", "-c", "code observe still runs", "--json"]);
    let oks: Vec<_> = exited
        .stdout
        .lines()
        .map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap()["ok"].clone())
        .collect();
    assert_eq!((exited.code, oks), (1, vec![json!(false), json!(true)]));
}

#[test]
fn redirected_output_is_plain_and_foreign_escape_codes_stay_text() {
    let project = Project::committed(&[("odd.txt", "\x1b[2Jvisible\n")]);
    let exited = project.piped(
        &[],
        "read odd.txt\r\nedit odd.txt 'visible' seen\r\ndiff\r\nexit\r\nexit\r\nobserve never\r\n",
    );
    assert_eq!(exited.code, 0);
    assert_has(&exited.stdout, "1|␛[2Jvisible");
    assert_has(&exited.stdout, "+␛[2Jseen");
    assert!(!exited.stdout.contains('\x1b') && !exited.stdout.contains("Recorded"));
}
