//! `marina -c` in a folder that another process has open.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout};
use std::sync::{Arc, Barrier};

use serde_json::{Value, json};

use crate::support::project::*;
use crate::support::wire::Daemon;

/// A conversation that has started.
fn hold(project: &Project) -> (Child, Lines<BufReader<ChildStdout>>) {
    let mut holder = project.start(&[]);
    let mut lines = BufReader::new(holder.stdout.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().contains("Ctrl+D leaves")));
    (holder, lines)
}

#[test]
fn commands_give_the_same_output_as_when_they_have_the_folder_to_themselves() {
    let project = Project::discount();
    project.write("src/lib.rs", BROKEN.replace(BUG, CURE));
    project.ok("code observe before");
    let commands =
        ["-c", "code diff", "-c", "code read absent", "-c", "code history", "-c", "quit", "-c", "code files"];
    let outputs = || {
        let runs = [
            &commands[..],
            &[&commands[..], &["--json"]].concat(),
            &["-c", "code grep cents", "--profile", "claude"],
            &["-c", "who", "--model", "nowhere/m"],
        ];
        runs.map(|arguments| project.marina(arguments))
            .map(|exited| (exited.code, exited.stdout, exited.stderr))
    };
    let alone = outputs();
    assert_eq!(alone.each_ref().map(|output| output.0), [1, 1, 0, 1]);
    let (holder, _lines) = hold(&project);
    assert_eq!(outputs(), alone);
    assert_has(
        &project.marina(&["-c", "code status", "--allow-exec=auto"]).stderr,
        "Another Marina has this folder open",
    );
    assert_eq!(Exited::of(holder).code, 0);
}

#[test]
fn a_command_waits_for_its_task_and_the_holder_for_the_command() {
    let mut project = Project::discount();
    let gate = Arc::new(Barrier::new(2));
    let held = gate.clone();
    let model = project.script(vec![fix().before(move || _ = held.wait()), summary()]);
    let (mut holder, lines) = hold(&project);
    let guest = project.start(&["--json", "-c", "code do verification:checks -- Fix the discount."]);
    wait_until("the task has started", || model.requests().len() == 1);

    writeln!(holder.stdin.as_ref().unwrap(), "observe meanwhile\n/quit").unwrap();
    let said = BufReader::new(holder.stderr.take().unwrap()).lines().next().unwrap().unwrap();
    assert_has(&said, "Waiting for another terminal's command");
    gate.wait();
    let exited = Exited::of(guest);
    assert_eq!((exited.code, &exited.json()["data"]["verification"]), (0, &json!("passed")));
    assert_has(&exited.stderr, "· edit src/lib.rs");
    assert_eq!(Exited::of(holder).code, 0);
    assert_has(&lines.map(Result::unwrap).collect::<String>(), "Recorded");
}

#[test]
fn commands_that_start_together_all_run_once() {
    let project = Project::loose(&[("a.txt", "")]);
    project.ok("code start");
    let started: Vec<Child> =
        (0..8).map(|number| project.start(&["-c", &format!("code observe n{number}")])).collect();
    for exited in started.into_iter().map(Exited::of) {
        assert_eq!(exited.code, 0, "{exited:?}");
    }
    assert_eq!(project.reply("code artifacts")["data"]["artifacts"].as_array().map(Vec::len), Some(8));
}

#[test]
fn a_home_too_deep_for_a_socket_path_still_works_and_no_token_is_spent() {
    let mut project = Project::loose(&[("a.txt", "")]);
    project.set("MARINA_HOME", project.home().join("deep/".repeat(30)).to_str().unwrap());
    let daemon = Daemon::folder(&project, &[]);
    let token: Value = daemon.owner().session["token"].take();
    project.ok("code observe from outside");
    assert_has(&daemon.auth(&token).ok("/code history"), "from outside");
}

#[test]
fn the_driver_flag_chooses_for_the_session() {
    let project = Project::loose(&[("a.txt", "")]);
    assert_eq!(project.marina(&["--driver", "crew"]).code, 0);
    let (holder, _lines) = hold(&project);
    assert_eq!(project.reply("code driver")["data"]["driver"], "crew");
    let chosen = project.marina(&["--driver", "single", "--json", "-c", "code driver"]);
    assert_eq!(chosen.json()["data"]["driver"], "single");
    assert_eq!(Exited::of(holder).code, 0);
}
