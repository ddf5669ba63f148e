//! Sandboxes, through the real binary and a real Podman.

mod flywheel;
mod projects;
mod services;

use serde_json::{Value, json};

use self::flywheel::{Flywheel, TOKEN};
use crate::support::podman::{IMAGE, Podman};
use crate::support::project::*;
use crate::support::wire::Daemon;

fn with_podman(test: impl FnOnce(&mut Project, &Podman)) {
    let mut project = Project::committed(&[("a.txt", "a\n")]);
    if let Some(podman) = Podman::set_up(&mut project, &[]) {
        project.set("MARINA_SANDBOX_IMAGE", IMAGE);
        test(&mut project, &podman);
    }
}

fn enter(project: &Project) {
    project.ok("code sandbox start");
    project.ok("code sandbox use");
}

fn shell(script: &str) -> String {
    format!("code run --argv {}", json!(["sh", "-c", script]))
}

fn state(project: &Project) -> Value {
    project.reply("code sandbox status")["data"]["sandbox"]["state"].take()
}

fn blob(project: &Project, reply: &Value) -> Vec<u8> {
    let mut command = project.program(env!("CARGO_BIN_EXE_marina"));
    let output =
        command.args(["journal", "blob", reply["data"]["sha256"].as_str().unwrap()]).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    output.stdout
}

#[test]
fn a_sandbox_runs_anything_keeps_its_files_and_has_nothing_of_the_host() {
    with_podman(|project, podman| {
        project.set("PLAIN_SETTING", "of-the-host");
        project.ok("code sandbox start");
        project.ok("code run touch on-the-host");
        std::fs::remove_file(project.root.join("on-the-host")).unwrap();
        assert_has(&project.not_ok("code sandbox start"), "already");
        project.ok("code sandbox use");
        let look = "touch kept; echo $PWD: $(ls) net=$(ls /sys/class/net) leaks=$(env | grep -c of-the-host)
            grep CapEff /proc/self/status";
        assert_has(
            &project.ok(&shell(look)),
            "/workspace: kept projects net=lo leaks=0\nCapEff:\t0000000000000000",
        );
        assert_has(&project.not_ok(&shell("exit 125")), "exit 125");
        assert_has(&project.ok("code sandbox network status"), "none, verified");
        assert_has(&project.not_ok("code run login --password hunter2"), "credential");
        assert_has(&project.not_ok("code sandbox credentials bind github"), "broker");
        assert_eq!(project.reply("code verify")["data"]["status"], "not_run");

        project.ok("code sandbox hibernate");
        assert_has(&project.not_ok("code run touch asleep"), "code sandbox resume");
        project.ok("code sandbox resume");
        assert_has(&project.ok("code run ls"), "kept");

        assert_has(&project.not_ok("code sandbox stop"), "code sandbox stop confirm");
        project.ok("code sandbox stop confirm");
        assert_has(&project.not_ok("code run git status"), "There is no sandbox");
        project.ok("code sandbox local");
        assert_eq!((project.git(&["status", "--porcelain"]).as_str(), podman.containers(project)), ("", 0));
        project.ok("code run git status --short");
    });
}

#[test]
fn a_missing_image_leaves_nothing_and_a_sandbox_that_vanished_is_noticed() {
    with_podman(|project, podman| {
        project.set("MARINA_SANDBOX_IMAGE", "");
        assert_has(&project.not_ok("code sandbox start"), "MARINA_SANDBOX_IMAGE");
        project.set("MARINA_SANDBOX_IMAGE", IMAGE);
        enter(project);
        project.ok("code project init lost");
        let podman_does = |words: &[&str]| project.program("podman").args(words).output().unwrap();
        podman_does(&["stop", "--all"]);
        assert_has(&project.not_ok("code run touch made"), "code sandbox status");
        assert_eq!(state(project), "hibernated");
        podman_does(&["rm", "--all"]);
        assert_eq!(
            (state(project), podman.containers(project), project.has("made")),
            (Value::Null, 0, false)
        );

        project.ok("code sandbox start");
        assert_has(&project.ok("code project list"), "stale");
        assert_eq!(project.reply("code project reconcile")["data"]["forgotten"], json!(["lost"]));
    });
}

#[test]
fn a_command_past_its_time_is_ended_in_the_sandbox() {
    with_podman(|project, _| {
        enter(project);
        project.set("MARINA_CODE_CHECK_TIMEOUT_MS", "3000");
        assert_has(&project.not_ok("code run sleep 612"), "timed out");
        project.set("MARINA_CODE_CHECK_TIMEOUT_MS", "");
        assert_has(&project.ok(&shell("echo left=$(ps | grep -c 'sleep 61[2]')")), "left=0");
    });
}

#[test]
fn each_resident_has_their_own_within_the_operators_limits() {
    with_podman(|project, _| {
        project.set("MARINA_SANDBOX_MAX_RUNNING_SANDBOXES", "1");
        project.set("MARINA_FLYWHEEL_IDLE_HIBERNATE_MS", "1");
        let daemon = Daemon::shared(project, &[]);
        let (mut owner, mut ada) = (daemon.owner(), daemon.login("Ada"));
        owner.ok("resident grant ada code.exec");
        for line in ["code sandbox start", "code sandbox use", "code run touch hers"] {
            ada.ok(line);
        }
        assert_has(&owner.not_ok("code sandbox start"), "sandboxes running");
        ada.not_ok("code sandbox ops reclaim confirm");

        for (line, state) in
            [("code sandbox ops reclaim", "running"), ("code sandbox ops reclaim confirm", "hibernated")]
        {
            assert_eq!(
                fields(&owner.details(line)["reclaimed"][0], &["owner", "state"]),
                json!(["Ada", state])
            );
        }
        owner.ok("code sandbox start");
        owner.ok("code sandbox use");
        owner.not_ok("code run ls hers");
        assert_has(&ada.not_ok("code sandbox resume"), "sandboxes running");
        assert_eq!(owner.details("code sandbox ops inventory")["sandboxes"].as_array().unwrap().len(), 2);
    });
}

#[test]
fn the_coder_runs_its_commands_in_the_sandbox() {
    with_podman(|project, _| {
        enter(project);
        let run = marina_scripted_model::Step::call(json!({"action": "run", "command": "touch by-coder"}));
        let model = project.script(vec![run, marina_scripted_model::Step::text("Done.")]);
        project.reply("code do Touch a file");
        assert_has(&model.heard(), "Commands run in the sandbox");
        project.ok("code run ls by-coder");
        assert!(!project.has("by-coder"));
    });
}

#[test]
fn the_same_verbs_work_on_flywheel_and_its_token_is_stored_nowhere() {
    with_podman(|project, podman| {
        let flywheel = Flywheel::start(project);
        let daemon = Daemon::folder(project, &[]);
        let mut owner = daemon.owner();
        assert_eq!(owner.details("code sandbox start")["sandbox"]["provider"], "flywheel");
        assert_eq!(
            flywheel.state.lock().methods,
            ["CreateSession", "MintCapability", "CreateSandbox", "Exec"]
        );
        owner.ok("code sandbox use");
        assert_has(&owner.ok("code sandbox network status"), "provider-owned");
        assert_has(&owner.not_ok(&shell("echo said; exit 7")), "exit 7");

        owner.ok("code project init first");
        owner.ok(&shell("head -c 100000 /dev/urandom >data"));
        owner.ok("code project export archive");
        owner.ok("code project import last second");
        owner.ok("code run cmp data ../first/data");

        let service =
            owner.details("code service start web --port 8080 -- httpd -f -p 8080")["service"].take();
        services::approve(&mut owner, &service);
        assert_eq!(
            owner.details("code service publish web")["services"][0]["url"],
            "https://web.flywheel.invalid"
        );
        assert_eq!(flywheel.state.lock().published, Some(json!(8080)));
        owner.ok("code sandbox hibernate");
        assert_eq!(flywheel.state.lock().published, None);
        owner.ok("code sandbox resume");

        flywheel.state.lock().breaks_streams = true;
        assert_has(&owner.not_ok("code run touch made"), "the outcome is unknown");
        drop(daemon);
        project.set("FLYWHEEL_TOKEN", "another");
        assert_has(&project.not_ok("code run touch made"), "unauthenticated: bad token");
        project.set("FLYWHEEL_TOKEN", "");
        assert_has(&project.not_ok("code run touch made"), "FLYWHEEL_TOKEN is not set");
        project.set("FLYWHEEL_TOKEN", TOKEN);
        project.ok("code sandbox stop confirm");
        assert_eq!((project.has("made"), podman.containers(project)), (false, 0));
        let history = project.marina(&["journal", "export"]).stdout;
        assert!(
            history.contains("session-1") && !history.contains(TOKEN) && !history.contains("capability-1")
        );
    });
}

#[test]
fn a_crash_before_a_lease_is_recorded_leaves_nothing_published() {
    with_podman(|project, _| {
        let flywheel = Flywheel::start(project);
        let daemon = Daemon::folder(project, &[]);
        let mut owner = daemon.owner();
        owner.ok("code sandbox start");
        let service =
            owner.details("code service start web --port 8080 -- httpd -f -p 8080")["service"].take();
        services::approve(&mut owner, &service);
        flywheel.state.lock().withholds_address = true;
        owner.start("code service publish web", json!({}));
        wait_until("it is published", || flywheel.state.lock().published.is_some());
        drop(daemon);

        flywheel.state.lock().withholds_address = false;
        let _daemon = Daemon::folder(project, &[]);
        wait_until("it is withdrawn", || flywheel.state.lock().published.is_none());
    });
}
