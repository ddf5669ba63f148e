//! A job's intent and outcome, whoever has the journal and whatever dies.

use serde_json::json;

use super::*;
use crate::support::wire::Daemon;

#[test]
fn the_intent_is_there_while_the_job_runs_and_the_outcome_after() {
    let Some(bench) = Bench::new() else { return };
    let job = bench.started("echo; cat; exit 4");
    let image = bench.podman(&["image", "inspect", "--format={{.Id}}", IMAGE]);
    let intent = json!({
        "kit": "box", "image": image, "arguments": "sh -c 'echo; cat; exit 4'", "parent": null, "is_split": false,
        "hosts": [], "services": [], "skipped": [],
    });
    assert_eq!(bench.records("JobIntended")[0]["data"], intent);
    // The folder is free meanwhile, and its recovery leaves a live job open.
    bench.project.ok("code list");
    assert_has(
        &bench.ok(&["journal", "uncertain"]),
        "running the Kit `box sh -c 'echo; cat; exit 4'`: still under way",
    );
    assert_eq!(Exited::of(job).code, 4);
    let outcome =
        json!({"ending": {"Exited": 4}, "output_bytes": 1, "blocked": [], "is_removed": true, "patch": null});
    assert_eq!(bench.records("JobEnded")[0]["data"], outcome);
    bench.ok(&["journal", "verify"]);
}

#[test]
fn jobs_are_recorded_while_a_daemon_has_the_journal_and_when_it_dies() {
    let Some(bench) = Bench::new() else { return };
    let earlier = bench.started("echo; cat; exit 1");
    let mut daemon = Daemon::folder(&bench.project, &["--listen", "127.0.0.1:0"]);
    assert_eq!(Exited::of(earlier).parts(), (1, "", ""));
    assert_eq!(bench.sh("box", "exit 2").parts(), (2, "", ""));
    let later = bench.started("echo; cat; exit 3");
    daemon.child.kill().unwrap();
    daemon.child.wait().unwrap();
    assert_eq!(Exited::of(later).parts(), (3, "", ""));
    assert_eq!(bench.endings(), json!([{"Exited": 1}, {"Exited": 2}, {"Exited": 3}]));
}

#[test]
fn a_job_that_cannot_be_recorded_does_not_start() {
    let Some(bench) = Bench::new() else { return };
    assert_eq!(bench.sh("box", "true").code, 0);
    let state = fs::read_dir(marina_home(&bench.project).join("projects")).unwrap().next().unwrap().unwrap();
    fs::write(state.path().join("journal/format"), "999\n").unwrap();
    assert_refused(bench.sh("box", "touch ran"), 125, "cannot be recorded, so it was not started");
    assert!(!bench.project.has("ran"));
}

#[test]
fn a_killed_marina_takes_its_container_along_and_the_job_is_closed_as_interrupted() {
    let Some(bench) = Bench::new() else { return };
    let kill = || {
        let job = bench.started("trap '' HUP TERM; echo; sleep 600");
        signal(&job, Signal::KILL);
        assert_eq!(Exited::of(job).code, -1);
        wait_until("the container has stopped", || bench.podman(&["ps", "--quiet"]).is_empty());
    };
    kill();
    assert_has(&bench.ok(&["journal", "uncertain"]), "has not been started since");
    bench.project.ok("code list");
    assert_eq!(bench.endings(), json!(["Interrupted"]));
    assert_has(&bench.ok(&["kit", "reset", "shell"]), "No job has left a container");
    assert_has(&bench.ok(&["kit", "reset", "box"]), "of `box`, which did not end cleanly");

    kill();
    assert_has(&bench.sh("box", "true").stderr, "Cleared up after job_");
    assert_eq!(
        (bench.endings(), bench.containers()),
        (json!(["Interrupted", "Interrupted", {"Exited": 0}]), 0)
    );
    assert_eq!(bench.ok(&["journal", "uncertain"]).matches("interrupted by a crash").count(), 2);
}
