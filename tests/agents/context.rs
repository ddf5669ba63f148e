//! What the coder's requests hold: their size, their prefix, compaction and the project's instructions.

use marina_scripted_model::{ScriptedModel, Step};
use serde_json::{Value, json};

use crate::support::project::*;
use crate::support::wire::Daemon;

/// A request for a summary is the only one that says this.
const SUMMARISE: &str = "Summarise this coding conversation";

fn big_files(count: usize) -> Project {
    let project = Project::committed(&[("AGENTS.md", "RULE: tabs never.")]);
    (0..count).for_each(|number| {
        project.write(&format!("{number}.txt"), format!("line of file {number}\n").repeat(400))
    });
    project
}

fn reads(files: std::ops::Range<usize>) -> Vec<Step> {
    files.map(|number| read(&format!("{number}.txt"))).collect()
}

fn turns(model: &ScriptedModel) -> Vec<Value> {
    model.requests().into_iter().filter(|request| request["tools"].is_array()).collect()
}

fn extends(later: &Value, earlier: &Value) -> bool {
    later["tools"] == earlier["tools"]
        && later["messages"].as_array().unwrap().starts_with(earlier["messages"].as_array().unwrap())
}

fn overflow() -> Step {
    Step::status(400, json!({"error": {"message": "too long", "code": "context_length_exceeded"}}))
}

fn archives(project: &Project) -> Vec<String> {
    let listed = project.reply("code artifacts archive")["data"]["artifacts"].take();
    listed.as_array().unwrap().iter().map(|archive| archive["id"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn the_first_request_is_small_and_each_extends_the_last_across_tasks_and_restarts() {
    let mut project = Project::discount();
    let model = project.script(vec![
        read("src/lib.rs"),
        fix().and(summary()).and(read("Cargo.toml")),
        Step::text("Nothing more."),
    ]);
    assert_eq!(project.task(&[])["exitCode"], 0);
    project.ok("code do Anything else?");
    let requests = model.requests();
    assert!(requests[0].to_string().len() < 10_000, "{}", requests[0].to_string().len());
    assert_eq!(requests.windows(2).map(|pair| extends(&pair[1], &pair[0])).collect::<Vec<_>>(), [true, true]);
    assert_has(&requests[2].to_string(), "Not run: the attempt had ended.");
}

#[test]
fn a_task_of_300_turns_runs_through_compactions_and_keeps_its_task_and_steering() {
    let mut project = big_files(300);
    let root = project.root.clone();
    let steered =
        Step::text("").before(move || wait_until("it is steered", || root.join("steered").exists()));
    let model = project.cast(vec![
        (SUMMARISE, vec![Step::text("SUMMARY of the reading.")]),
        ("", [vec![steered], reads(0..300), vec![Step::text("Read them all.")]].concat()),
    ]);
    let daemon = Daemon::folder(&project, &[]);
    let mut owner = daemon.owner();
    owner.ok("code do owner:unattended -- TASK: read every file");
    wait_until("it asks", || !model.heard().is_empty());
    owner.ok("code steer STEERING: in order");
    project.write("steered", "");
    assert_eq!(owner.run_result()["outcome"], "submitted");

    let (turns, archives) = (turns(&model), archives(&project));
    let breaks = turns.windows(2).filter(|pair| !extends(&pair[1], &pair[0])).count();
    assert!(
        turns.len() == 302 && archives.len() >= 5 && breaks == archives.len(),
        "{} {breaks} {archives:?}",
        turns.len()
    );
    for request in turns[1..].iter().map(Value::to_string) {
        let counts = ["TASK: read every file", "Nobody can answer", "STEERING: in order", "RULE: tabs never"]
            .map(|text| request.matches(text).count());
        assert!(counts == [1; 4] && request.len() < 128_000 * 4, "{counts:?} in {} bytes", request.len());
    }
    assert_has(&turns[301].to_string(), "SUMMARY of the reading.");
    assert_has(&project.ok(&format!("code show {}", archives[0])), "400|line of file 0\n");
}

#[test]
fn an_overflow_compacts_without_a_model_when_none_answers() {
    let mut project = big_files(12);
    let model = project.cast(vec![
        (SUMMARISE, vec![overflow()]),
        ("", [reads(0..12), vec![overflow(), write("0.txt", "replaced"), Step::text("Done.")]].concat()),
    ]);
    project.ok("code do TASK: read");
    let [refused, retried, last] = [12, 13, 14].map(|turn| turns(&model)[turn].to_string());
    assert!(retried.len() < refused.len() / 2);
    for kept in ["TASK: read", "RULE: tabs never", "0.txt", "line of file 11"] {
        assert_has(&retried, kept);
    }
    assert!(!last.contains("Written."), "it replaced a file that it no longer has");
    assert_has(&project.ok("code artifacts archive"), "without a model");
}

#[test]
fn an_overflow_that_no_compaction_can_mend_fails_the_attempt() {
    let mut project = big_files(0);
    let model = project.script(vec![overflow()]);
    assert_has(&project.not_ok("code do A task"), "too long");
    assert_eq!(model.requests().len(), 1);
}

#[test]
fn a_task_too_long_for_the_window_does_not_fail_the_next_one() {
    let mut project = big_files(0);
    let model = project
        .cast(vec![(SUMMARISE, vec![overflow()]), ("", vec![overflow(), overflow(), Step::text("Done.")])]);
    project.not_ok(&format!("code do {}", "word ".repeat(20_000)));
    project.ok("code do TASK: a short one");
    let last = turns(&model)[2].to_string();
    assert!(last.len() < 10_000 && last.contains("TASK: a short one"), "{last}");
}

#[test]
fn in_a_small_window_results_are_cut_to_fit_and_no_compaction_drops_them_unread() {
    let mut project = big_files(8);
    project.write("long.txt", format!("FIRST\n{}LAST\n", "a line in the middle\n".repeat(1500)));
    project.set("MARINA_MODELS", "'openai/scripted' = { window = 8192 }");
    let long = read("long.txt").and(write("long.txt", "replaced"));
    let model = project.cast(vec![
        (SUMMARISE, vec![Step::text("SUMMARY.")]),
        ("", [reads(0..8), vec![long, Step::text("Done.")]].concat()),
    ]);
    project.ok("code do Read");
    let turns: Vec<String> = turns(&model).iter().map(Value::to_string).collect();
    for number in 0..8 {
        assert_has(&turns[number + 1], &format!("400|line of file {number}"));
    }
    for kept in ["SUMMARY.", "|FIRST", "|LAST", "fewer `lines`"] {
        assert_has(&turns[9], kept);
    }
    assert!(project.read("long.txt").starts_with("FIRST"), "it replaced a file that it saw only part of");
}

#[test]
fn compact_on_request_leaves_a_short_conversation_alone_and_waits_for_the_coder() {
    let mut project = big_files(6);
    let steps = [vec![Step::text("Hello.")], reads(0..6), vec![Step::text("Read."), Step::silent()]].concat();
    let model = project.cast(vec![(SUMMARISE, vec![Step::text("SUMMARY.")]), ("", steps)]);
    project.ok("code do Say hello");
    assert_has(&project.ok("code compact"), "left as it is");
    project.ok("code do TASK: read");
    let archive = project.reply("code compact")["data"]["archive"].take();
    let page = project.reply(&format!("code show {} lines:2-2", archive.as_str().unwrap()));
    assert_eq!(page["data"]["lines"], json!(["Say hello"]));

    let daemon = Daemon::folder(&project, &[]);
    let mut owner = daemon.owner();
    owner.ok("code do Go on");
    wait_until("it asks", || turns(&model).len() == 9);
    assert_has(&owner.not_ok("code compact"), "still active");
    let request = turns(&model)[8].to_string();
    assert_eq!(
        ["SUMMARY.", "TASK: read", "line of file 0"].map(|text| request.contains(text)),
        [true, true, false]
    );
}

#[test]
fn instructions_arrive_by_scope_once_and_again_when_they_change() {
    let long = format!("LONG {} BEYOND", "x".repeat(5000));
    let mut project = Project::committed(&[
        ("CLAUDE.md", "\u{feff}ROOT one\r\ntwo"),
        ("AGENTS.md", "\u{feff}ROOT one\r\ntwo"),
        ("api/agents.MD", "API rule"),
        ("api/.marina.md", &long),
        ("api/a.py", ""),
        ("api/b.py", ""),
        ("web/AGENTS.md", "WEB rule"),
        ("secret.txt", "LINKED"),
    ]);
    std::os::unix::fs::symlink("../secret.txt", project.root.join("api/CLAUDE.md")).unwrap();
    let file = project.root.join("api/agents.MD");
    let change = move || std::fs::write(&file, "CHANGED rule").unwrap();
    let files = Step::call(json!({"action": "files", "path": "api"}));
    let model =
        project.script(vec![read("api/a.py"), read("api/b.py"), files.before(change), Step::text("Done.")]);
    project.ok("code do Look");

    let marks = ["ROOT one\\ntwo", "API rule", "LONG", "CHANGED rule", "WEB", "BEYOND", "LINKED"];
    let counts = |request: &Value| marks.map(|mark| request.to_string().matches(mark).count());
    let (first, inspected) = ([1, 0, 0, 0, 0, 0, 0], [1, 1, 1, 0, 0, 1, 0]);
    assert_eq!(
        model.requests().iter().map(counts).collect::<Vec<_>>(),
        [first, inspected, inspected, [1, 1, 1, 1, 0, 1, 0]]
    );
    assert_has(&model.heard(), "api/CLAUDE.md. They were not loaded: it is named like a file of credentials");
    let logged = project.marina(&["journal", "log", "--type", "InstructionsGiven", "--json"]).stdout;
    assert_has(&logged, &hex::encode(<sha2::Sha256 as sha2::Digest>::digest("API rule")));
}

#[test]
fn instructions_along_one_path_stop_at_64_kib() {
    let mut project = Project::committed(&[("a/b/c/d/file", "")]);
    for folder in ["", "a/", "a/b/", "a/b/c/", "a/b/c/d/"] {
        project.write(&format!("{folder}AGENTS.md"), "~".repeat(16 << 10));
    }
    let model = project.script(vec![read("a/b/c/d/file"), Step::text("Done.")]);
    project.ok("code do Look");
    let last = model.requests()[1].to_string();
    assert_eq!(last.matches('~').count(), 64 << 10);
    assert_has(&last, "a/b/c/d/ and below (0 bytes; read the file for the other 16384)");
}

#[test]
fn a_failure_in_the_middle_of_long_output_comes_first_and_show_has_the_rest() {
    let project = Project::loose(&[]);
    let script = "code run sh -c 'seq 4000; echo FAILED test_needle; seq 4000; exit 1'";
    let reply = project.marina(&["--allow-exec", "-c", script, "--json"]).json();
    let text = reply["text"].as_str().unwrap();
    assert_eq!(text.lines().nth(2), Some("4001: FAILED test_needle"), "{text}");
    assert_eq!(
        project.reply("code show last lines:4000-4002")["data"]["lines"],
        json!(["4000", "FAILED test_needle", "1"])
    );
    assert_has(&project.not_ok("code show last lines:9000"), "only 8001 lines");
}

#[test]
fn a_new_file_brings_the_instructions_of_its_folder() {
    let mut project = Project::committed(&[("api/AGENTS.md", "API rule")]);
    let model = project.script(vec![write("api/new.txt", "one\n"), Step::text("Done.")]);
    project.task(&[]);
    let counts =
        model.requests().iter().map(|own| own.to_string().matches("API rule").count()).collect::<Vec<_>>();
    assert_eq!(counts[..2], [0, 1]);
}
