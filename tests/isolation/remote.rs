//! A candidate's checks on workers, through a real Temporal server.

use std::io::Write;
use std::net::{TcpListener, TcpStream};

use serde_json::{Value, json};

use crate::support::project::*;
use crate::support::temporal::Temporal;
use crate::support::wire::Daemon;

const SOURCE: &str = "def double(n):  # bytes that only Git carries\n    return n * 2\n";
const TEST: &str = "import unittest\nfrom maths import double\n\nclass Doubling(unittest.TestCase):\n    \
    def test_three(self):\n        self.assertEqual(double(3), 6)\n";

fn with_temporal(test: impl FnOnce(&mut Project, &Temporal)) {
    let Some(temporal) = Temporal::start().filter(|_| available(&["python3", "--version"])) else { return };
    let mut project = Project::committed(&[("maths.py", SOURCE), ("test_maths.py", TEST)]);
    temporal.serve(&mut project);
    test(&mut project, &temporal);
}

/// Each run of the project's tests calls here, and goes on when it is sent a byte.
fn gate(project: &Project) -> TcpListener {
    let gate = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = gate.local_addr().unwrap().port();
    project.write(
        "test_maths.py",
        format!("import socket\nsocket.create_connection(('127.0.0.1', {port})).recv(1)\n{TEST}"),
    );
    gate.set_nonblocking(true).unwrap();
    gate
}

fn next_run(gate: &TcpListener) -> TcpStream {
    let mut run = None;
    wait_until("the tests run", || {
        run = gate.accept().ok();
        run.is_some()
    });
    run.unwrap().0
}

fn outcome(data: &Value) -> Value {
    json!([data["status"], data["executionRunner"]["worker"]])
}

#[test]
fn a_worker_checks_the_candidates_own_bytes_and_is_named_in_the_receipt() {
    with_temporal(|project, temporal| {
        assert_has(&project.ok("code workspace runner"), "No worker is there");
        let _worker = temporal.worker("one");
        let passed = project.reply("code verify candidate");
        assert_eq!(outcome(&passed["data"]), json!(["passed", "one"]), "{passed}");
        assert_eq!(passed["data"]["tests"], json!({"passed": 1, "failed": 0, "skipped": 0}));

        let id = passed["data"]["id"].as_str().unwrap();
        let history = temporal.ask(&["workflow", "show", "--workflow-id", id, "--detailed"]).unwrap();
        assert_has(&history, passed["data"]["candidate"]["tree"].as_str().unwrap());
        assert!(!history.contains("only Git carries"));

        project.write("maths.py", SOURCE.replace('*', "+"));
        let failed = project.reply("code verify candidate");
        assert_eq!(outcome(&failed["data"]), json!(["failed", "one"]));
        assert_has(failed["text"].as_str().unwrap(), "5 != 6");
        assert_eq!(outcome(&project.reply("code verify")["data"]), json!(["failed", null]));
        assert_eq!(project.git(&["ls-remote", &temporal.trees]), "");
    });
}

#[test]
fn of_two_workers_one_is_killed_mid_check_and_nothing_is_run_again() {
    with_temporal(|project, temporal| {
        project.set("MARINA_TEMPORAL_SILENCE_MS", "6000");
        let gate = gate(project);
        let mut workers = vec![("one", temporal.worker("one")), ("two", temporal.worker("two"))];
        let verify = || project.start(&["-c", "code verify candidate", "--json"]);

        let (waiting, _run) = (verify(), next_run(&gate));
        let busy = workers.iter().position(|(_, worker)| worker.log().contains("checking")).unwrap();
        let (lost, _) = workers.remove(busy);
        let reply = Exited::of(waiting).json();
        assert_eq!(reply["data"]["status"], "error");
        assert_has(
            reply["text"].as_str().unwrap(),
            &format!("{lost} was lost while it checked. The outcome is unknown"),
        );
        assert!(!workers[0].1.log().contains("checking") && gate.accept().is_err());

        let waiting = verify();
        next_run(&gate).write_all(b"!").unwrap();
        assert_eq!(outcome(&Exited::of(waiting).json()["data"]), json!(["passed", workers[0].0]));
    });
}

#[test]
fn a_restarted_daemon_collects_the_result_without_running_anything_again() {
    with_temporal(|project, temporal| {
        let (gate, worker) = (gate(project), temporal.worker("one"));
        for (round, is_killed) in [(1, true), (2, false)] {
            let mut daemon = Daemon::folder(project, &[]);
            daemon.owner().start("code verify candidate", json!({}));
            let mut run = next_run(&gate);
            if !is_killed {
                assert_eq!(daemon.stop(), Some(0));
            }
            drop(daemon);

            let daemon = Daemon::folder(project, &[]);
            let mut owner = daemon.owner();
            run.write_all(b"!").unwrap();
            wait_until("the result is collected", || {
                owner.details("code show last verification")["status"] != "running"
            });
            assert_eq!(outcome(&owner.details("code show last verification")), json!(["passed", "one"]));
            assert_eq!(
                owner.details("code artifacts kind verification")["artifacts"].as_array().unwrap().len(),
                round
            );
            assert_eq!(worker.log().matches("checking").count(), round);
        }
        assert_eq!(project.marina(&["journal", "uncertain", "--json"]).stdout, "");
    });
}

#[test]
fn a_stop_ends_the_check_on_its_worker() {
    with_temporal(|project, temporal| {
        let (gate, worker) = (gate(project), temporal.worker("one"));
        let daemon = Daemon::folder(project, &[]);
        let mut owner = daemon.owner();
        owner.start("code verify candidate", json!({}));
        let _run = next_run(&gate);
        owner.ok("code stop");
        wait_until("the worker gives up", || worker.log().contains("called off"));
    });
}

#[test]
fn a_worker_runs_nothing_from_a_tree_with_another_hash() {
    with_temporal(|project, temporal| {
        let waiting = project.start(&["-c", "code verify candidate", "--json"]);
        let mut listed = String::new();
        wait_until("the tree is offered", || {
            listed = project.git(&["ls-remote", &temporal.trees]);
            !listed.is_empty()
        });
        let forger = Project::committed(&[("test_maths.py", "")]);
        forger.git(&[
            "push",
            "-qf",
            &temporal.trees,
            &format!("HEAD:{}", listed.split('\t').nth(1).unwrap()),
        ]);
        let _worker = temporal.worker("one");
        let reply = Exited::of(waiting).json();
        assert_eq!(
            fields(&reply["data"], &["status", "tests"]),
            json!(["error", {"passed": 0, "failed": 0, "skipped": 0}])
        );
        assert_has(reply["text"].as_str().unwrap(), "the remote has the tree");
    });
}

#[test]
fn without_its_server_nothing_is_checked_here_in_its_place() {
    let Some(temporal) = Temporal::start() else { return };
    let mut project = Project::committed(&[("maths.py", SOURCE), ("test_maths.py", TEST)]);
    assert_has(&project.not_ok("code workspace runner temporal"), "MARINA_TEMPORAL_TREES");
    temporal.serve(&mut project);
    drop(temporal);
    let reply = project.reply("code verify candidate");
    assert_eq!(reply["data"]["status"], "error");
    assert_has(reply["text"].as_str().unwrap(), "Cannot reach Temporal at http://127.0.0.1:");
}

#[test]
fn a_dependency_that_the_worker_lacks_is_not_run_and_a_deleted_module_fails() {
    with_temporal(|project, temporal| {
        let _worker = temporal.worker("one");
        project.write("maths.py", format!("import only_installed_here\n{SOURCE}"));
        let reply = project.reply("code verify candidate");
        assert_eq!(reply["data"]["status"], "not_run", "{reply}");
        for part in ["On the worker one: Python lacks only_installed_here.", "VIRTUAL_ENV"] {
            assert_has(reply["text"].as_str().unwrap(), part);
        }
        std::fs::remove_file(project.root.join("maths.py")).unwrap();
        assert_eq!(project.reply("code verify candidate")["data"]["status"], "failed");
    });
}

#[test]
fn ctrl_c_says_that_the_checks_go_on() {
    with_temporal(|project, temporal| {
        let (gate, _worker) = (gate(project), temporal.worker("one"));
        let (waiting, mut run) = (project.start(&["-c", "code verify candidate"]), next_run(&gate));
        rustix::process::kill_process(
            rustix::process::Pid::from_child(&waiting),
            rustix::process::Signal::INT,
        )
        .unwrap();
        assert_has(&Exited::of(waiting).stderr, "The checks go on at their worker");
        run.write_all(b"!").unwrap();
        wait_until("the result is collected", || {
            project.reply("code show last verification")["data"]["status"] == "passed"
        });
    });
}
