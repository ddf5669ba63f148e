//! The terminal's commands and sentences, with input and output redirected.

use marina_scripted_model::Step;
use serde_json::json;

use crate::support::project::*;

#[test]
fn a_sentence_that_begins_with_a_verb_is_a_task() {
    for sentence in [
        "test that the parser handles tabs",
        "revert my last change",
        "run the tests and fix what fails",
        "undo the damage in the parser",
        "see src/lib.rs for the bug",
    ] {
        let mut project = Project::discount();
        let without_a_coder = project.piped(&[], sentence).stdout;
        assert!(!without_a_coder.contains("cargo test"), "{without_a_coder}");
        let model = project.script(vec![Step::text("Noted.")]);
        assert_has(&project.piped(&[], sentence).stdout, "Task 1 · ");
        assert_has(&model.heard(), sentence);
        assert_eq!(
            project.reply("code artifacts kind output")["data"],
            json!({"artifacts": [], "omitted": 0})
        );
    }
}

#[test]
fn slash_commands_work_as_plain_text() {
    let project = Project::discount();
    project.write("AGENTS.md", "Be brief.");
    let first = project.reply("code start first")["data"]["session"]["id"].as_str().unwrap().to_owned();
    let second = project.reply("code start second")["data"]["session"]["id"].as_str().unwrap().to_owned();
    project.ok(&format!("code resume {first}"));
    let lines = "/continue\n/memory save prices are in cents\n/memory recall cents\n/project\n\
        code recipe save default git diff --check\n/project\n/checks\n/help\n/view world\n/quit\n/cost\n";
    let shown = project.piped(&[], lines).stdout;
    for part in [
        &format!("Resuming session {second}"),
        "#1 (importance 5, owner): prices are in cents",
        "Instructions: AGENTS.md",
        "The saved default recipe checks only whitespace.",
        "This session has no verification yet.",
        "Describe a task in your own words, or:",
        "Views need a terminal.",
    ] {
        assert_has(&shown, part);
    }
    assert!(!shown.contains('\x1b') && !shown.contains("Today (UTC"));
}

#[test]
fn a_redirected_yes_is_no_consent() {
    let mut project = Project::discount();
    let _model =
        project.script(vec![Step::call(json!({"action": "run", "command": "touch made"})), summary()]);
    let mut child = project.start(&["--allow-exec"]);
    let mut input = child.stdin.take().unwrap();
    std::io::Write::write_all(&mut input, b"make a file\n").unwrap();
    wait_until("it asks", || project.ok("code approvals").contains("touch made"));
    std::io::Write::write_all(&mut input, b"/view approvals\ny\nyes\n/status\n/quit\n").unwrap();
    assert_has(&Exited::of(child).stdout, "Paused until approval_");
    assert!(!project.has("made"));
}

#[test]
fn the_fullscreen_workspace_needs_a_terminal() {
    let exited = Project::loose(&[]).marina(&["--tui"]);
    assert_eq!((exited.code, exited.stdout.as_str()), (1, ""));
    assert_has(&exited.stderr, "--tui is for a conversation whose input and output are a terminal.");
}

#[test]
fn completions_and_the_man_page_come_from_the_arguments() {
    let project = Project::loose(&[]);
    project.write("marina.bash", project.marina(&["completions", "bash"]).stdout);
    let ask = "source marina.bash; COMP_WORDS=(marina --tu); COMP_CWORD=1; _marina marina --tu marina; echo $COMPREPLY";
    if available(&["bash", "--version"]) {
        assert_eq!(project.program("bash").args(["-c", ask]).output().unwrap().stdout, b"--tui\n");
    }
    let page = project.marina(&["man"]).stdout;
    [".TH marina 1", "\\-\\-tui", ".SH \"MARINA JOURNAL VERIFY\""]
        .into_iter()
        .for_each(|part| assert_has(&page, part));
}

#[test]
fn a_task_that_could_never_be_verified_is_refused_before_it_costs() {
    let mut project = Project::loose(&[("a.txt", "a")]);
    let model = project.script(vec![summary()]);
    assert_has(&project.piped(&[], "/task fix it").stdout, "A candidate needs a Git repository");
    assert_eq!(model.heard(), "");
}
