//! Each mistake gets a short message that names its cause, and changes nothing.

use crate::support::project::*;

#[test]
fn a_bad_start_exits_1_and_says_why() {
    let project = Project::discount();
    for (arguments, cause) in [
        (&["--frobnicate"][..], "--frobnicate"),
        (&["-p", "Fix it"], "ANTHROPIC_API_KEY"),
        (&["-p", "Fix it", "--model", "nosuch/model"], "nosuch"),
        (&["-p", "Fix it", "--model", "groq/model"], "GROQ_API_KEY"),
        (&["-p"], "-p needs a task"),
        (&["-p", "Fix", "the", "bug"], "in quotes"),
        (&["-p", "Fix it", "-c", "code status"], "cannot be used with"),
        (&["--allow-unverified"], "--print"),
        (&["nowhere"], "Cannot open the folder nowhere"),
        (&["Cargo.toml"], "not a directory"),
    ] {
        let exited = project.marina(arguments);
        assert_eq!((exited.code, exited.stdout.as_str()), (1, ""), "{arguments:?}");
        assert_has(&exited.stderr, cause);
    }
}

#[test]
fn a_mistyped_folder_is_not_taken_for_the_task() {
    assert_has(
        &Project::discount().piped(&["-p", "../projcet"], "Fix it").stderr,
        "Cannot open the folder ../projcet",
    );
}

#[test]
fn a_run_that_cannot_start_still_prints_its_json() {
    let mut project = Project::discount();
    assert_has(project.task(&[])["reason"].as_str().unwrap(), "API_KEY");
    project.set("MARINA_CODE_TASK_TIMEOUT_MS", "10m");
    assert_has(project.task(&[])["reason"].as_str().unwrap(), "MARINA_CODE_TASK_TIMEOUT_MS is `10m`");
}

#[test]
fn a_bad_command_changes_nothing() {
    let project = Project::committed(&[("a.txt", "same\nsame\n"), ("b.txt", "b\n")]);
    std::os::unix::fs::symlink(project.home(), project.root.join("out")).unwrap();
    project.commit();
    let half_good = "code patch p\n--- a/b.txt\n+++ b/b.txt\n@@ -1 +1 @@\n-b\n+c\n--- a/a.txt\n+++ b/a.txt\n@@ -1 +1 @@\n-absent\n+x\n";
    for (line, cause) in [
        ("code chekpoint", "`code checkpoint`"),
        ("code read ../home", "outside the workspace"),
        ("code write out/new.txt\nx", "outside the workspace"),
        ("code write .git/config\nx", ".git"),
        ("code edit a.txt same other", "lines 1, 2"),
        (half_good, "a.txt"),
        ("code apply last patch", "no patch yet"),
        ("code revert nothing", "no checkpoint `nothing`"),
        ("code resume code_0000", "no session"),
        ("code run no-such-program", "no-such-program"),
        ("code verify", "not_run"),
        ("code diff nowhere", "`nowhere` does not exist"),
        ("code steer left", "No attempt is active"),
        ("code stop", "Nothing is running"),
    ] {
        let said = project.not_ok(line);
        assert_has(&said, cause);
        assert!(said.len() < 400, "{said}");
    }
    assert_eq!(project.git(&["status", "--porcelain"]), "");
    assert!(!project.home().join("new.txt").exists());
}

#[test]
fn a_patch_that_no_longer_applies_stays_pending() {
    let project = Project::committed(&[("a.txt", "a\n")]);
    project.ok("code patch p\n--- a/a.txt\n+++ b/a.txt\n@@ -1 +1 @@\n-a\n+b\n");
    project.write("a.txt", "moved on\n");
    assert_has(&project.not_ok("code apply"), "a.txt");
    assert_eq!(project.read("a.txt"), "moved on\n");
    assert_has(&project.ok("code patches"), "(pending)");
}

#[test]
fn without_a_coder_a_failed_verb_gives_its_own_reason() {
    let exited = Project::discount().piped(&[], "read nowhere.rs\nmake it faster\n");
    let mut last = exited.stdout.lines().rev();
    assert_has(last.next().unwrap(), "API_KEY");
    assert_has(last.next().unwrap(), "nowhere.rs");
}
