//! A manifest's files, checked alone, against its checklist.

use marina_scripted_model::Step;
use serde_json::{Value, json};

use crate::support::project::*;

const FILES: [&str; 3] = ["Cargo.toml", "src/lib.rs", "tests/discount.rs"];

fn manifest(files: &[&str], requirements: &Value) -> String {
    serde_json::to_string_pretty(
        &json!({"files": files, "checks": ["cargo test"], "requirements": requirements}),
    )
    .unwrap()
}

/// Returns the exit, and how many requests the model got.
fn deliver(requirements: &Value) -> (Project, Exited, usize) {
    let mut project = Project::discount();
    let verify = Step::call(json!({"action": "verify", "verificationMode": "delivery", "path": "d.json"}));
    let model = project
        .script(vec![fix().and(write("d.json", &manifest(&FILES, requirements))).and(verify), summary()]);
    let exited = project.marina(&["-p", TASK, "--json", "--verification", "delivery"]);
    (project, exited, model.requests().len())
}

#[test]
fn a_missing_companion_file_is_caught() {
    let project = Project::discount();
    project.write("src/lib.rs", "mod real;\npub use real::*;\n");
    project.write("src/real.rs", BROKEN.replace(BUG, CURE));
    let status = |files: &[&str]| {
        project.write("d.json", format!("\u{feff}{}", manifest(files, &json!([])).replace('\n', "\r\n")));
        project.reply("code verify delivery manifest:d.json")["data"]["status"].take()
    };
    assert_eq!(status(&FILES), "failed");
    assert_eq!(status(&[&FILES[..], &["src/absent.rs"]].concat()), "not_run");
    assert_eq!(status(&[&FILES[..], &["src/real.rs"]].concat()), "passed");
}

#[test]
fn a_malformed_manifest_is_named_by_file_line_and_field() {
    let project = Project::discount();
    project.write("d.json", "{\n  \"files\": [\"src/lib.rs\"],\n  \"checks\": \"cargo test\"\n}\n");
    assert_has(
        &project.not_ok("code verify delivery manifest:d.json"),
        "d.json, line 3, at checks: invalid type",
    );
    assert_has(&project.ok("code artifacts"), "no artifact yet");
}

#[test]
fn observed_requirements_verify_and_only_the_delivered_bytes_matter_afterwards() {
    let (project, exited, requests) = deliver(
        &json!([{"text": "a quarter off", "checks": [0]}, {"text": "it reads well", "notCheckable": "taste"}]),
    );
    let expected = json!({"listed": 2, "verified": ["a quarter off"], "unverified": [], "notCheckable": [{"text": "it reads well", "reason": "taste"}]});
    assert_eq!((exited.code, &exited.json()["requirements"], requests), (0, &expected, 2));
    assert_has(&exited.stderr, "not machine-checkable: it reads well (taste)");

    project.write("unlisted.txt", "x");
    assert_eq!(project.reply("code review")["data"]["verification"], "passed");
    project.write("d.json", project.read("d.json").replace("a quarter off", "everything"));
    assert_eq!(project.reply("code review")["data"]["verification"], "stale");
}

#[test]
fn a_gap_in_the_checklist_is_turned_back_once_and_then_unverified() {
    for (requirements, cause) in [
        (
            json!([{"text": "a quarter off", "checks": ["cargo test"]}, {"text": "it is fast"}]),
            "no passing check observes \"it is fast\"",
        ),
        (json!([]), "no requirements checklist"),
        (
            json!([{"text": "it reads well", "notCheckable": "taste"}]),
            "every requirement is marked not checkable",
        ),
    ] {
        let (project, exited, requests) = deliver(&requirements);
        assert_eq!(
            (fields(&exited.json(), &["status", "exitCode", "verification"]), requests),
            (json!(["unverified", 3, "passed"]), 3)
        );
        assert_has(&exited.stderr, cause);
        assert_has(&project.not_ok("code review approve"), cause);
    }
}

#[test]
fn live_checks_do_not_stand_in_for_a_delivery() {
    let mut project = Project::discount();
    let _model = project.script(vec![fix(), verify(), summary()]);
    let result = project.task(&["--verification", "delivery"]);
    assert_eq!(
        (fields(&result, &["exitCode", "verification"]), &result["requirements"]["listed"]),
        (json!([3, "missing"]), &json!(0))
    );
}
