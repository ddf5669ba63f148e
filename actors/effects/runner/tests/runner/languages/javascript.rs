use crate::*;

const MIXED: &str = "const {test} = require('node:test');
    test('a', () => console.log('# pass 9\\nℹ pass 9'));
    test('b', () => { throw 1 });
    test.skip('c', () => {});";
const EMPTY: &str = "require('node:test')";

pub(crate) fn scripted(script: &str, files: &[(&str, &str)]) -> Folder {
    let folder = Folder::with(files);
    folder.write("package.json", &serde_json::json!({"scripts": {"test": script}}).to_string());
    folder
}

#[test]
fn without_a_script_node_runs_the_files_that_import_its_runner() {
    if lacks("node --version") {
        return;
    }
    let folder = Folder::with(&[("package.json", "{}"), ("lib/a.test.js", MIXED)]);
    assert_eq!(folder.planned(Step::Detected), "node --test");
    assert_eq!(folder.outcome(Step::Detected), counted(1, 1, 1, 1));
    folder.write("tests/b.js", MIXED);
    assert_eq!(folder.planned(Step::Detected), "node --test lib/a.test.js tests/b.js");
    assert_eq!(folder.outcome(test("tests")), counted(1, 1, 1, 1));
}

#[test]
fn a_file_without_tests_is_not_a_passing_test() {
    if lacks("npm --version") {
        return;
    }
    for reporter in ["tap", "spec"] {
        let folder = scripted(&format!("node --test --test-reporter={reporter}"), &[("a.test.js", EMPTY)]);
        assert_eq!(folder.outcome(Step::Detected), counted(0, 0, 0, 0), "{reporter}");
        folder.write("b.test.js", "const t = require('node:test'); t.describe('b.test.js', () => t.it('a'))");
        assert_eq!(folder.outcome(Step::Detected), counted(0, 1, 0, 0), "{reporter}");
    }
}

#[test]
fn a_script_that_hides_the_exit_code_still_shows_its_failures() {
    if lacks("npm --version") {
        return;
    }
    let folder = scripted("node --test --test-reporter=spec || true", &[("a.test.js", MIXED)]);
    assert_eq!(folder.outcome(Step::Detected), counted(0, 1, 1, 1));
    assert_eq!(scripted("exit 0", &[]).outcome(Step::Detected), (Exit::Code(0), None));
}

#[test]
fn a_script_whose_runner_is_absent_is_missing() {
    if lacks("npm --version") {
        return;
    }
    let reason = "`no-such-runner` was not found. Install the project's dependencies.".to_owned();
    assert_eq!(scripted("no-such-runner", &[]).outcome(Step::Detected), (Exit::Missing { reason }, None));
}

/// A project inside a monorepo whose `tsc` is this shell script.
fn with_compiler(script: &str) -> Folder {
    let folder = Folder::with(&[("a/package.json", "{}"), ("a/tsconfig.json", "")]);
    folder.write_program("node_modules/.bin/tsc", script);
    folder.inside("a")
}

#[test]
fn a_check_gets_no_input_no_key_and_no_colour() {
    if ran_again_with(&[("EXAMPLE_API_KEY", "made-up-key")]) {
        return;
    }
    let folder = with_compiler(r#"cat; printf '\033[31m%s\033[0m' "key=$EXAMPLE_API_KEY ci=$CI $1""#);
    assert_eq!(folder.run(Step::Typecheck).output, "key= ci=1 --noEmit");
}

#[test]
fn a_check_that_never_ends_times_out() {
    let folder = with_compiler("sleep 600");
    let runner =
        Runner::new(folder.root.clone(), folder.outer.path().join("cache"), Duration::from_millis(50));
    let check = &folder.plan(Step::Typecheck).unwrap().checks[0];
    assert_eq!(runner.run(check, &Cancel::default()).exit, Exit::TimedOut);
}
