//! What a candidate borrows from the live folder.

use serde_json::{Value, json};

use crate::support::project::*;

const DEPENDS: &str = "which Git ignores and its base does not need";

/// A Python project with one test of `body`, and ignored files of which no test needs any yet.
fn shop(source: &str, body: &str) -> Option<Project> {
    if !available(&["python3", "--version"]) {
        return None;
    }
    let project = Project::committed(&[
        ("setup.cfg", ""),
        (".gitignore", "__pycache__/\n_version.py\nlocal.py\ndata/\n*.log\n"),
        ("shop.py", source),
        ("test_shop.py", &test_file(body)),
    ]);
    for name in ["_version.py", "local.py", "data/rate", "debug.log"] {
        project.write(name, "2\n");
    }
    Some(project)
}

fn test_file(body: &str) -> String {
    format!(
        "import os, unittest, shop\nclass Shop(unittest.TestCase):\n    def test_plain(self): pass\n    def test_rate(self):\n        {body}\n"
    )
}

/// The status, the borrowed files and the refused ones; the reason; and how many checks were started.
fn verify_candidate(project: &Project) -> (Value, String, usize) {
    let started = || {
        let log = project.marina(&["journal", "log", "--json"]).stdout;
        log.lines().filter(|event| event.contains("CheckStarted") || event.contains("TrialStarted")).count()
    };
    let (before, data) = (started(), project.reply("code verify candidate")["data"].take());
    let outcome = json!([data["status"], data["borrowed"]["files"], data["notBorrowed"]]);
    (outcome, data["reason"].as_str().unwrap().to_owned(), started() - before)
}

#[test]
fn a_candidate_that_passes_alone_borrows_nothing_and_runs_once() {
    let Some(project) = shop("RATE = 2\n", "assert shop.RATE == 2") else { return };
    let (outcome, _, runs) = verify_candidate(&project);
    assert_eq!((outcome, runs), (json!(["passed", [], []]), 1));
}

#[test]
fn a_file_that_the_base_needs_is_lent_named_and_remembered_and_no_other_comes_with_it() {
    let Some(project) = shop("import _version\nRATE = 1\n", "assert shop.RATE == 2") else { return };
    project.write("shop.py", "import _version\nRATE = 2\n");
    assert_has(&project.ok("code verify candidate"), "Borrowed: _version.py\n");

    project.write("shop.py", "import _version\nRATE = 1 + 1\n");
    let (outcome, _, runs) = verify_candidate(&project);
    assert_eq!((outcome, runs), (json!(["passed", ["_version.py"], []]), 1));

    project.write("shop.py", "import _version, local\nRATE = 2\n");
    for _ in ["with the loan remembered", "and afresh"] {
        let (outcome, reason, _) = verify_candidate(&project);
        assert_eq!(outcome, json!(["failed", ["_version.py"], ["local.py"]]));
        assert_has(&reason, &format!("the change depends on local.py, {DEPENDS}"));
        project.ok("code start another");
    }
}

#[test]
fn a_file_that_only_the_failing_test_reads_is_lent() {
    let body = "assert shop.RATE == int(open('data/rate').read())";
    let Some(project) = shop("RATE = 1\n", body) else { return };
    project.write("shop.py", "RATE = 2\n");
    assert_eq!(verify_candidate(&project).0, json!(["passed", ["data/rate"], []]));
}

#[test]
fn an_ordinary_failure_costs_one_more_run_and_blames_no_file() {
    let Some(project) = shop("RATE = 1\n", "assert shop.RATE == 2") else { return };
    let (outcome, reason, runs) = verify_candidate(&project);
    // The check, the failing test by itself in case it is flaky, and that test among the ignored files.
    assert_eq!((outcome, reason.contains(DEPENDS), runs), (json!(["failed", [], []]), false, 3));
}

#[test]
fn a_skip_for_want_of_a_file_is_cured_if_the_base_has_it_too_and_fails_the_candidate_if_not() {
    let Some(project) = shop("", "pass") else { return };
    project.write("test_shop.py", test_file("os.path.exists('data/rate') or self.skipTest('no data')"));
    let (outcome, reason, _) = verify_candidate(&project);
    assert_eq!(outcome, json!(["failed", [], ["data/rate"]]));
    assert_has(&reason, "the candidate skips tests that run in the live folder: ");
    assert_has(&reason, "test_rate");

    project.commit();
    let (outcome, reason, _) = verify_candidate(&project);
    assert_eq!((outcome, &*reason), (json!(["passed", ["data/rate"], []]), "tests: 2 passed, 0 failed"));

    project.write("test_shop.py", test_file("self.skipTest('everywhere')"));
    assert_eq!(verify_candidate(&project).0[0], "passed");
}

#[test]
fn a_file_that_the_attempt_wrote_is_not_lent_even_if_the_base_needs_it() {
    let Some(mut project) = shop("import _version\nRATE = 1\n", "assert shop.RATE == 2") else { return };
    std::fs::remove_file(project.root.join("_version.py")).unwrap();
    let model = project.script(vec![
        read("shop.py"),
        edit("shop.py", "1", "2"),
        write("_version.py", ""),
        summary(),
        summary(),
        summary(),
        summary(),
    ]);
    assert_eq!(project.task(&["--verification", "candidate"])["exitCode"], 3);
    assert_has(&model.heard(), "the change depends on _version.py");
}

#[test]
fn installed_packages_are_borrowed_and_a_workspaces_own_package_is_the_candidates() {
    if !available(&["node", "--version"]) {
        return;
    }
    let test = "const fs = require('fs'), same = require('same');
require('node:test')('rate', () => {
  fs.mkdirSync('node_modules/.cache/tool', { recursive: true });
  same(require.resolve('rates'), fs.realpathSync('rates/index.js'));
});";
    let project = Project::committed(&[
        ("package.json", r#"{"scripts": {"test": "node --test"}, "devDependencies": {"same": "1"}}"#),
        (".gitignore", "node_modules/\n"),
        ("rates/index.js", ""),
        ("rate.test.js", test),
    ]);
    project.write("node_modules/same/index.js", "module.exports = require('assert').equal;");
    project.write("node_modules/.cache/earlier", "");
    std::os::unix::fs::symlink("../rates", project.root.join("node_modules/rates")).unwrap();
    let data = project.reply("code verify candidate")["data"].take();
    assert_eq!(
        fields(&data, &["status", "borrowed"]),
        json!(["passed", {"dependencies": ["node_modules"], "files": []}])
    );
    assert!(!project.has("node_modules/.cache/tool"));
}
