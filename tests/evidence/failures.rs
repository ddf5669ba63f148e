//! Failures that are new, old or flaky.

use serde_json::json;

use super::shop::*;
use crate::support::project::*;

const OLD: &str = "tests/test_old.py::test_old";

fn shop_with_an_old_failure() -> Option<Project> {
    let project = shop()?;
    project.write("tests/test_old.py", "def test_old():\n    assert False\n");
    project.commit();
    Some(project)
}

/// A test that fails the first time that it runs anywhere, and never again.
fn fails_once(project: &Project) -> String {
    let mark = project.scratch.path().join("tmp/failed");
    format!(
        "import os\n\n\ndef test_flaky():\n    if not os.path.exists({mark:?}):\n        open({mark:?}, 'w')\n        assert False\n"
    )
}

#[test]
fn an_old_failure_goes_back_once_and_withholds_the_verdict_until_it_is_accepted() {
    let Some(mut project) = shop_with_an_old_failure() else { return };
    let model = project.script(vec![note("A"), summary()]);
    let result = project.task(&[]);
    assert_eq!(fields(&result, &["exitCode", "verification", "knownFailures"]), json!([3, "failed", [OLD]]));
    assert_eq!(model.requests().len(), 3);
    assert_has(&model.heard(), &format!("failing before this task too: {OLD}"));

    assert_eq!(project.after(vec![note("B")], &["--allow-known-failures"])["exitCode"], 0);
    assert_eq!(project.after(vec![note("C")], &[])["exitCode"], 3);
    assert_has(&project.ok("code baseline accept"), OLD);
    assert_eq!(
        fields(&project.after(vec![note("D")], &[]), &["exitCode", "knownFailures"]),
        json!([0, [OLD]])
    );
    project.ok("code baseline clear");
    assert_eq!(project.after(vec![note("E")], &[])["exitCode"], 3);
}

#[test]
fn a_new_failure_is_told_from_the_old_and_no_flag_excuses_it() {
    let Some(mut project) = shop_with_an_old_failure() else { return };
    let result = project.after(vec![edit(SOURCE, "6 // 5", "5 // 4")], &["--allow-known-failures"]);
    assert_eq!(fields(&result, &["exitCode", "knownFailures"]), json!([3, [OLD]]));
    assert_has(result["verificationReason"].as_str().unwrap(), "new failures: tests/test_shop.py::test_tax");
}

#[test]
fn the_start_is_run_once_however_often_the_checks_fail() {
    let Some(mut project) = shop_with_an_old_failure() else { return };
    let _model = project.script(vec![note("A"), verify(), note("B"), verify(), note("C"), summary()]);
    project.task(&[]);
    assert_eq!(project.runs_of("test_tax"), 3 + 1);
}

#[test]
fn a_flaky_test_counts_neither_way_unless_the_task_wrote_it() {
    let Some(mut project) = shop() else { return };
    project.write("tests/test_flaky.py", fails_once(&project));
    let result = project.after(vec![note("A")], &[]);
    assert_eq!(fields(&result, &["exitCode", "flaky"]), json!([0, ["tests/test_flaky.py::test_flaky"]]));

    let Some(mut project) = shop() else { return };
    let result = project.after(vec![write("tests/test_flaky.py", &fails_once(&project))], &[]);
    assert_eq!(fields(&result, &["exitCode", "flaky"]), json!([3, []]));
}

#[test]
fn a_test_that_passes_only_by_itself_is_not_flaky() {
    let Some(mut project) = shop() else { return };
    project.replace(SOURCE, "def discount", "seen = []\n\n\ndef discount");
    project.write("tests/test_then.py", "import shop\n\n\ndef test_then():\n    assert not shop.seen\n");
    let result =
        project.after(vec![edit(SOURCE, "    return int(", "    seen.append(text)\n    return int(")], &[]);
    assert_eq!(fields(&result, &["exitCode", "flaky", "knownFailures"]), json!([3, [], []]));
}
