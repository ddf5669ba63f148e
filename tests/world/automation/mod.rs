//! Automations: their runs here, and what starts one in `triggers`.

mod triggers;

use serde_json::{Value, json};

use crate::durability::crash::wait_for_the_check_to_die;
use crate::support::project::*;
use crate::support::wire::{Daemon, Wire};

const MANUAL: &str = include_str!("../../../docs/guides/automation.md");

/// A test that says its process id, and then never ends.
const ENDLESS_TEST: &str = r#"
#[test]
fn endless() {
    std::fs::write("target/next", std::process::id().to_string()).unwrap();
    std::fs::rename("target/next", "target/pid").unwrap();
    loop { std::thread::park(); }
}
"#;

/// A file with one automation, named `job`.
pub(crate) fn job(rest: &str) -> String {
    format!("[[automation]]\nname = 'job'\n{rest}\n")
}

fn added(project: Project, rest: &str) -> Project {
    project.write("auto.toml", job(rest));
    project.ok("auto add auto.toml");
    project
}

fn plain() -> Project {
    Project::committed(&[("a.txt", "a\n")])
}

/// Its status, and that of each try.
fn course(run: &Value) -> Value {
    json!([
        run["status"],
        run["steps"].as_array().unwrap().iter().map(|own| &own["status"]).collect::<Vec<_>>()
    ])
}

/// Waits until the latest run of `name` is that one, with that status.
#[track_caller]
fn reached(wire: &mut Wire, name: &str, number: u64, status: &str) -> Value {
    let mut run = Value::Null;
    let is_reached = comes_true(|| {
        std::thread::sleep(std::time::Duration::from_millis(40));
        run = wire.details(&format!("auto runs {name}"))["runs"][0].clone();
        run["number"] == number && run["status"] == status
    });
    assert!(is_reached, "run {number} is not {status}: {run}");
    run
}

#[test]
fn the_manuals_nightly_check_starts_a_fix_and_parks_for_review() {
    let block =
        |kind: &str| MANUAL.split(&format!("```{kind}\n")).nth(1).unwrap().split("```").next().unwrap();
    let mut project = Project::discount();
    project.write("automations.toml", block("toml"));
    let model = project.script(vec![read("src/lib.rs"), fix(), summary()]);
    let lines = block("text").lines().map(|line| line.split("  #").next().unwrap().trim());
    let replies: Vec<Value> = lines.map(|line| project.reply(line)).collect();
    let [added, parked, listed, answered] = replies.as_slice() else { panic!("{replies:?}") };

    assert_eq!(
        fields(&added["data"]["automations"][0], &["on", "status"]),
        json!(["cron 0 3 * * *", "unarmed"])
    );
    assert_eq!(course(&parked["data"]["run"]), json!(["parked", ["failed", "done", "parked"]]));
    assert_has(listed["text"].as_str().unwrap(), "/auto answer nightly yes ticket:1");
    let run = &answered["data"]["run"];
    assert_eq!(course(run), json!(["succeeded", ["failed", "done", "done", "done"]]));
    assert_has(&project.read("src/lib.rs"), CURE);
    project.ok(&format!("code resume {}", run["session"].as_str().unwrap()));
    let review = project.reply("code review")["data"].take();
    assert_eq!(json!([review["attempt"]["review"], review["verification"]]), json!(["approved", "passed"]));

    let asked = model.requests().len();
    assert_eq!(course(&project.reply("auto run nightly")["data"]["run"]), json!(["succeeded", ["done"]]));
    assert_eq!(model.requests().len(), asked);
}

#[test]
fn a_bad_file_is_refused_with_its_line_and_adds_nothing() {
    let project = plain();
    let text =
        job("steps = ['look']") + "[[automation]]\nname = 'b'\non = { cron = 'soon' }\nsteps = ['look']";
    project.write("my jobs.toml", format!("\u{feff}{}", text.replace('\n', "\r\n")));
    assert_has(&project.not_ok("auto add my jobs.toml"), "my jobs.toml, line 6: `soon` is not a schedule");
    assert_has(&project.not_ok("auto add absent.toml"), "absent.toml");
    assert_eq!(project.reply("auto list")["data"]["automations"], json!([]));
}

#[test]
fn a_change_to_the_file_counts_only_once_it_is_added() {
    let project = added(plain(), "steps = [\"code write b.txt\\nfirst\"]");
    project.write("auto.toml", job("steps = [\"code write b.txt\\nsecond\"]"));
    project.ok("auto run job");
    assert_eq!(project.read("b.txt"), "first");
    project.ok("auto add auto.toml");
    assert_eq!(project.reply("auto run job")["data"]["run"]["number"], 2);
    assert_eq!(project.read("b.txt"), "second");
    assert_eq!(project.reply("code list")["data"]["sessions"].as_array().unwrap().len(), 0);
}

#[test]
fn a_command_is_tried_again_only_where_it_has_retries() {
    let project =
        added(plain(), "steps = [{ run = 'code read b.txt', retries = 1 }, 'look']\nrecover = ['look']");
    let failed = project.reply("auto run job");
    assert_eq!(
        json!([failed["ok"], course(&failed["data"]["run"])]),
        json!([false, ["failed", ["refused", "refused"]]])
    );
}

#[test]
fn a_parked_run_survives_a_kill_and_any_terminal_answers_it() {
    let project =
        added(plain(), "steps = [{ ask = 'Write it?' }, { pause = '1h' }, \"code write b.txt\\nb\"]");
    let daemon = Daemon::folder(&project, &[]);
    let (mut first, mut second) = (daemon.owner(), daemon.owner());
    assert_eq!(first.details("auto run job")["run"]["parked"]["question"], "Write it?");
    second.wait(|frame| frame["data"]["message"].as_str().is_some_and(|text| text.contains("Write it?")));
    drop(daemon);

    assert_has(&project.not_ok("auto run job"), "still open");
    assert_has(&project.ok("auto answer job yes ticket:1 go ahead"), "owner said yes. go ahead");
    assert_has(&project.not_ok("auto answer job yes ticket:1"), "does not wait for that answer");
    assert!(!project.has("b.txt"));
    let terminal = project.piped(&[], "/auto answer job yes\n");
    assert_has(&terminal.stdout, "Run 1 of job: succeeded");
    assert_eq!(project.read("b.txt"), "b");

    project.ok("auto run job");
    assert_eq!(
        course(&project.reply("auto answer job no")["data"]["run"]),
        json!(["cancelled", ["declined"]])
    );
    project.ok("auto run job");
    project.ok("auto remove job");
    assert_has(&project.not_ok("auto runs job"), "no automation job");
}

#[test]
fn a_pause_ends_in_the_next_process_that_stays() {
    let project = added(plain(), "steps = [{ pause = '1ms' }, 'look']");
    assert_eq!(project.reply("auto run job")["data"]["run"]["status"], "parked");
    assert_eq!(project.reply("auto runs job")["data"]["runs"][0]["status"], "parked");
    let daemon = Daemon::folder(&project, &[]);
    reached(&mut daemon.owner(), "job", 1, "succeeded");
}

#[test]
fn a_command_under_way_is_stopped_by_a_cancel_and_orphaned_by_a_kill_or_a_quit() {
    let project = Project::discount();
    project.write("tests/discount.rs", ENDLESS_TEST);
    let project = added(project, "steps = [{ run = 'code verify', retries = 3 }]\nrecover = ['look']");
    for (number, ending) in [(1, "cancel"), (2, "kill"), (3, "quit")] {
        let mut daemon = Daemon::folder(&project, &[]);
        let mut owner = daemon.owner();
        owner.ok("auto run job");
        wait_until("the test has started", || project.has("target/pid"));
        owner.ok("code observe my own commands do not wait");
        assert_has(&owner.not_ok("auto remove job"), "auto cancel job");
        match ending {
            "cancel" => {
                owner.ok("auto cancel job");
                reached(&mut owner, "job", number, "cancelled");
            }
            "quit" => assert_eq!(daemon.stop(), Some(0)),
            _ => {}
        }
        drop(daemon);
        wait_for_the_check_to_die(&project);
        std::fs::remove_file(project.root.join("target/pid")).unwrap();
    }
    let runs = project.reply("auto runs job")["data"]["runs"].take();
    let orphaned = json!(["orphaned", ["interrupted"]]);
    assert_eq!([course(&runs[0]), course(&runs[1])], [orphaned.clone(), orphaned]);
    assert_eq!(runs[2]["steps"].as_array().unwrap().len(), 1);
    assert_has(&project.ok("tell inbox"), "Run 2 of job ended as orphaned at `code verify`");
}

#[test]
fn steps_run_with_the_gates_that_their_author_holds_then() {
    let project = plain();
    project.write("auto.toml", job("steps = [\"code write b.txt\\nb\"]"));
    project.write("page.toml", job("on = { http = 'http://127.0.0.1/' }\nsteps = ['look']"));
    let daemon = Daemon::shared(&project, &[]);
    let (mut owner, mut ada, mut bob) = (daemon.owner(), daemon.login("Ada"), daemon.login("Bob"));
    owner.ok("resident grant Ada code.exec");
    owner.ok("resident grant Bob code.exec");
    assert_has(&ada.not_ok("auto add page.toml"), "code.exec.unrestricted");
    ada.ok("auto add auto.toml");
    assert_eq!(bob.details("auto list")["automations"], json!([]));
    for verb in ["run", "runs", "pause", "cancel", "remove"] {
        assert_has(&bob.not_ok(&format!("auto {verb} job")), "You have no automation job");
    }

    owner.ok("resident revoke Ada code.exec");
    owner.ok("auto run job");
    let run = reached(&mut ada, "job", 1, "failed");
    assert_has(run["steps"][0]["output"].as_str().unwrap(), "code.exec gate, which Ada does not hold");
    assert_eq!(
        (project.has("b.txt"), owner.details("code approvals")["requests"].take()),
        (false, json!([]))
    );
    owner.ok("resident grant Ada code.exec");
    ada.ok("auto run job");
    reached(&mut ada, "job", 2, "succeeded");
    assert_eq!(project.read("b.txt"), "b");
}

#[test]
fn checks_that_did_not_run_start_no_recovery() {
    let project = added(plain(), "steps = ['code verify']\nrecover = ['code observe recovered']");
    assert_eq!(course(&project.reply("auto run job")["data"]["run"]), json!(["failed", ["refused"]]));
}

#[test]
fn a_run_keeps_its_exec_mode_through_a_restart_and_its_question_greets_the_next_terminal() {
    let project =
        added(plain(), "steps = ['code exec-mode auto', { ask = 'Shall I?' }, 'code run touch made']");
    project.ok("auto run job");
    if available(&["tmux", "-V"]) {
        let terminal = crate::support::tmux::Terminal::open(&project, &[]);
        terminal.see("Shall I?");
        terminal.press(&["C-d"]);
        terminal.see("left with 0");
    }
    project.ok("auto answer job yes");
    assert!(project.has("made"));
}

#[test]
fn a_runs_task_and_the_owners_never_overlap() {
    let mut project = added(plain(), "steps = ['code do Nightly work']");
    let model = project.script(vec![marina_scripted_model::Step::silent()]);
    let daemon = Daemon::folder(&project, &[]);
    let mut owner = daemon.owner();
    owner.ok("code do Mine");
    owner.ok("auto run job");
    wait_until("the owner's task has asked", || model.requests().len() == 1);
    assert!(!model.heard().contains("Nightly work"));

    owner.ok("code stop");
    wait_until("the run's task has asked", || model.heard().contains("Nightly work"));
    assert_has(&owner.not_ok("code do Mine again"), "auto cancel job");
}
