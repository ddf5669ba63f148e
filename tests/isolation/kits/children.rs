//! Jobs that start jobs.

use serde_json::json;

use super::*;

#[test]
fn a_registered_name_starts_a_child_in_another_container() {
    let Some(bench) = Bench::new() else { return };
    let script = r#"mkdir sub; cd sub; touch /tmp/mine
        echo piped | box sh -c 'cat; basename "$PWD"; [ -e /tmp/mine ] || echo apart >&2; exit 6'; echo "$?"
        marina kit run box -- echo again; marina kit list | xargs; grep -c box /run/marina/context.md"#;
    let expected = "piped\nsub\n6\nagain\nbox claude codex pi shell\n1\n";
    assert_eq!(bench.sh("box", script).parts(), (0, expected, "apart\n"));
    let intents = bench.records("JobIntended");
    let first = intents[0]["stream"].as_str().unwrap().strip_prefix("job/").unwrap();
    assert_eq!(
        Value::from_iter(intents.iter().map(|one| one["data"]["parent"].clone())),
        json!([null, first, first])
    );
    assert_refused(bench.sh("box", "pi"), 125, "kit load pi");
    assert_refused(bench.sh("box", "marina secret list"), 125, "Inside a job there is only");
}

#[test]
fn nesting_stops_at_four() {
    let Some(bench) = Bench::new() else { return };
    bench.project.write("again", "echo down; box sh again");
    let exited = bench.sh("box", "sh again");
    assert_eq!(
        exited.parts(),
        (125, &*"down\n".repeat(4), "marina: Jobs are nested 4 deep, which is the limit.\n")
    );
    assert_eq!(bench.containers(), 0);
}

#[test]
fn a_child_gets_signals_and_ends_with_its_parent() {
    let Some(bench) = Bench::new() else { return };
    let script = r#"start() { box sh -c "touch $1; exec sleep 600" & until [ -e "$1" ]; do sleep 0.1; done; }
        start first; kill $!; wait $!; echo "$?"; start second"#;
    assert_eq!(bench.sh("box", script).parts(), (0, "143\n", ""));
    assert_eq!(
        (bench.endings(), bench.containers()),
        (json!([{"Exited": 143}, "Abandoned", {"Exited": 0}]), 0)
    );
}
