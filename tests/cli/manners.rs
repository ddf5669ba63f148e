//! What any command-line program owes: its flags, its output and its signals.

use std::process::Stdio;
use std::sync::mpsc;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::support::project::*;

const MARINA: &str = env!("CARGO_BIN_EXE_marina");

#[test]
fn a_subcommand_refuses_and_does_not_list_an_option_that_it_would_ignore() {
    let project = Project::loose(&[]);
    for (arguments, problem) in [
        (&["--name", "Ada", "journal", "verify"][..], "--name cannot stand before `journal`"),
        (&["journal", "stats", "--tui"], "`marina journal` takes no --tui."),
        (&["--agent", "claude", "secret", "list"], "--agent cannot stand before `secret`"),
        (&["acp", "--driver", "crew"], "`marina acp` takes no --driver."),
    ] {
        let exited = project.marina(arguments);
        assert_eq!(exited.code, 1);
        assert_has(&exited.stderr, problem);
    }
    let lists_model =
        |words: &[&str]| project.marina(&[words, &["--help"]].concat()).stdout.contains("--model");
    assert_eq!([&["journal", "log"][..], &["secret"], &["mcp"]].map(lists_model), [false, false, true]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_result_that_cannot_be_written_is_a_failure() {
    let full = std::fs::File::create("/dev/full").unwrap();
    let project = Project::loose(&[]);
    let output = project.program(MARINA).args(["-c", "look", "--json"]).stdout(full).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert_has(&String::from_utf8_lossy(&output.stderr), "Cannot write the result: No space left");
}

#[test]
fn a_task_under_nohup_outlasts_a_hangup() {
    let (mut project, (tell, told)) = (Project::discount(), mpsc::channel());
    let told = std::sync::Mutex::new(told);
    let hang_up = move || kill_process(told.lock().unwrap().recv().unwrap(), Signal::HUP).unwrap();
    let _model = project.script(vec![fix().before(hang_up), summary()]);
    let mut nohup = project.program("nohup");
    nohup
        .args([MARINA, "-p", TASK, "--json"])
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let child = nohup.spawn().unwrap();
    tell.send(Pid::from_child(&child)).unwrap();
    assert_eq!(fields(&Exited::of(child).json(), &["status", "exitCode"]), json!(["verified", 0]));
}

#[test]
fn a_memorys_kind_is_always_a_word() {
    let project = Project::loose(&[]);
    project.ok("code skill add tidy Keep it short.");
    let listed = project.reply("code skill list");
    assert_eq!(
        fields(&listed["data"]["memories"][0], &["kind", "name"]),
        json!(["skill", "tidy"]),
        "{listed}"
    );
}
