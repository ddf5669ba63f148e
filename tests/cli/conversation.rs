//! A conversation over several tasks: the person's own commands, its window, going back, and starting anew.

use marina_scripted_model::{ScriptedModel, Step};
use serde_json::json;

use crate::support::project::*;

/// Runs a task that writes one file, and gives its last request.
fn task(project: &mut Project, name: &str) -> String {
    let model = project.script(vec![write(name, name), Step::text(&format!("Made {name}."))]);
    project.ok(&format!("code do make {name}"));
    last(&model)
}

fn last(model: &ScriptedModel) -> String {
    model.requests().pop().unwrap().to_string()
}

fn has(heard: &str) -> [bool; 3] {
    ["ALPHA", "BETA", "GAMMA"].map(|word| heard.contains(word))
}

#[test]
fn a_rewind_goes_back_in_the_conversation_the_files_or_both_and_erases_nothing() {
    let mut project = Project::committed(&[]);
    ["ALPHA", "BETA", "GAMMA"].iter().for_each(|name| drop(task(&mut project, name)));
    project.write("mine", "kept");
    assert_has(&project.ok("code rewind"), "   2  make BETA");
    project.ok("code rewind 3 files");
    assert_eq!(has(&task(&mut project, "four")), [true; 3]);
    assert_has(&project.ok("code rewind 4 conversation"), "No file was changed");
    assert_eq!(["BETA", "GAMMA", "four"].map(|name| project.has(name)), [true, false, true]);

    project.ok("code rewind 2");
    assert_eq!(project.git(&["status", "--short"]), "?? ALPHA\n?? mine");
    assert_eq!(has(&task(&mut project, "five")), [true, false, false]);
    assert_has(&project.not_ok("code rewind 2"), "is not in this conversation");
    assert_has(&project.ok("code task"), "make GAMMA");
}

#[test]
fn a_rewind_that_stops_halfway_says_what_it_took_back() {
    let mut project = Project::committed(&[]);
    ["ALPHA", "BETA"].iter().for_each(|name| drop(task(&mut project, name)));
    project.write("ALPHA", "mine");
    let said = project.not_ok("code rewind 1");
    ["BETA", "stopped halfway", "ALPHA"].iter().for_each(|part| assert_has(&said, part));
    assert_eq!((project.read("ALPHA"), project.has("BETA")), ("mine".to_owned(), false));
}

#[test]
fn a_rewind_reaches_back_through_a_compaction() {
    let mut project = Project::committed(&[("long", &"some words\n".repeat(2000))]);
    task(&mut project, "ALPHA");
    let _model = project.script(vec![read("long"), Step::text("BETA"), Step::text("GAMMA")]);
    project.ok("code do look");
    assert_has(&project.ok("code compact"), "Compacted");
    project.ok("code rewind 2");
    let heard = task(&mut project, "next");
    assert_eq!((has(&heard), heard.contains("compacted")), ([true, false, false], false));
}

#[test]
fn clear_starts_a_titled_session_with_the_same_settings_and_resume_goes_back() {
    let mut project = Project::committed(&[]);
    task(&mut project, "ALPHA");
    project.ok("code effort high");
    let context = project.reply("code context")["data"].clone();
    let parts: u64 =
        context["parts"].as_array().unwrap().iter().map(|part| part["tokens"].as_u64().unwrap()).sum();
    assert_eq!(fields(&context, &["tokens", "windowTokens"]), json!([parts, 128_000]));

    project.ok("code clear");
    let heard = task(&mut project, "BETA");
    assert_eq!((heard.contains("make ALPHA"), heard.contains("\"high\"")), (false, true));
    let listed = project.piped(&[], "/resume\n/resume 2\n/permissions\n").stdout;
    ["make BETA\n   2  code_", "› make ALPHA\nMade ALPHA.", "fenced", "There are no rules"]
        .iter()
        .for_each(|part| assert_has(&listed, part));
}

#[test]
fn a_bang_runs_the_persons_own_command_and_the_next_task_sees_its_output() {
    let mut project = Project::committed(&[]);
    let model = project.script(vec![summary()]);
    let shown = project.piped(&[], "!git commit -q --allow-empty -m x --dry-run; echo river | tr a-z A-Z; touch .git/mine\nown the bug\n").stdout;
    assert!(shown.contains("RIVER") && project.has(".git/mine"), "{shown}");
    ["RIVER", "own the bug"].iter().for_each(|part| assert_has(&last(&model), part));
}

#[test]
fn a_script_gets_the_result_alone_or_an_event_a_line() {
    let mut project = Project::discount();
    let _model = project.script(vec![verify(), Step::text("Looking.").and(fix()), summary()]);
    let exited = project.marina(&["-p", TASK]);
    assert!(exited.stdout.starts_with("diff --git") && !exited.stdout.contains("Looking."), "{exited:?}");
    assert_has(&exited.stdout, "3 tests pass, 0 failed; tests/discount.rs::");
    assert_has(&exited.stdout, " failed before this change");
    ["Looking.", "· edit src/lib.rs"].iter().for_each(|part| assert_has(&exited.stderr, part));

    let lines: String = (0..20).map(|number| format!("line {number}\n")).collect();
    let mut project = Project::committed(&[("old.txt", &lines)]);
    let _model = project.script(vec![sh("mv old.txt new.txt; echo more >> new.txt"), summary()]);
    let exited = project.marina(&[
        "-p",
        TASK,
        "--output-format",
        "stream-json",
        "--allow-exec=auto",
        "--check",
        "true",
    ]);
    let events: Vec<serde_json::Value> =
        exited.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(
        [&events[0]["type"], &events[2]["type"], &events.last().unwrap()["type"]],
        ["code_lifecycle", "agent_output", "result"]
    );
    assert_has(&exited.stderr, "1 file · +1 −0\n  old.txt → new.txt  +1 −0 (renamed)");
    project.write("../renamed.patch", project.ok("code diff") + "\n");
    assert_has(&project.read("../renamed.patch"), "rename from old.txt\nrename to new.txt");
    project.git(&["apply", "--cached", "../renamed.patch"]);
}

#[test]
fn text_that_is_piped_late_still_reaches_the_coder_and_too_much_is_refused() {
    let mut project = Project::committed(&[]);
    let model = project.script(vec![sh("until [ -e go ]; do sleep 0.05; done"), summary(), summary()]);
    let mut child = project.start(&["-p", TASK, "--ask", "--allow-exec=auto"]);
    wait_until("the task has started", || !model.requests().is_empty());
    std::io::Write::write_all(&mut child.stdin.take().unwrap(), b"LATE").unwrap();
    wait_until("it has been taken", || project.ok("code thread").contains("LATE"));
    project.write("go", "");
    Exited::of(child);
    assert_has(&last(&model), "LATE");
    assert_has(
        &project.piped(&["-p", TASK], &"x".repeat((256 << 10) + 1)).stderr,
        "over the limit of 256 KiB",
    );
}
