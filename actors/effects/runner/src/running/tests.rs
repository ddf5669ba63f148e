//! The samples are output of Jest, Vitest, Mocha, Bun, AVA, tape and uvu, without stack traces. Each
//! ran two passing tests, a failing one and two skipped or to-do ones, and then an empty folder.

use std::fs;

use super::*;

/// Feeds the output a few bytes at a time, so that lines and characters are split.
fn read(command: &str, script: &str, output: &str, code: i32) -> (Exit, Option<(u64, u64, u64)>) {
    let root = tempfile::tempdir().unwrap();
    let manifest = serde_json::json!({"scripts": {"test": "npm run unit", "unit": script}});
    fs::write(root.path().join("package.json"), manifest.to_string()).unwrap();
    let check = Check::new(CheckKind::Test, Argv(shell_words::split(command).unwrap()));
    let runner = Runner::new(root.path().into(), "unused".into(), Duration::ZERO);
    let Ok(invocation) = invoke(&runner, &check) else { panic!("{command} cannot start") };
    let mut reader = reader(&runner, &check, &invocation, &Participants::of(&invocation));
    output.as_bytes().chunks(7).for_each(|chunk| reader.push(chunk));
    let Reading { exit, tests: counts, .. } = reader.finish(Ending::Code(code), root.path());
    (exit, counts.map(|counts| (counts.passed, counts.failed, counts.skipped)))
}

fn counts(command: &str, output: &str) -> Option<(u64, u64, u64)> {
    read(command, "", output, 0).1
}

fn sample(name: &str) -> String {
    fs::read_to_string(format!("{}/tests/samples/{name}.txt", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

#[test]
fn each_javascript_runner_is_counted_whether_or_not_the_script_names_it() {
    for (name, script, expected) in [
        ("jest", "jest --ci", (2, 1, 2)),
        ("vitest", "vitest run", (2, 1, 2)),
        ("mocha", "nyc node_modules/.bin/mocha", (2, 1, 2)),
        ("bun", "bun test", (2, 1, 2)),
        // AVA leaves out the passes when a test failed.
        ("ava", "xo && ava", (0, 1, 2)),
        ("tape", "tape test/*.js", (2, 1, 2)),
        ("uvu", "uvu", (2, 1, 2)),
    ] {
        for script in [script, "./run-tests"] {
            let read = read("npm test", script, &sample(name), 1);
            assert_eq!(read, (Exit::Code(1), Some(expected)), "{name} by {script}");
        }
    }
}

#[test]
fn a_javascript_runner_that_found_nothing_has_not_failed() {
    for name in ["jest", "vitest", "mocha", "bun", "ava"] {
        assert_eq!(read("npm test", name, &sample(&format!("{name}-empty")), 1), (Exit::NoTests(1), None));
    }
    for name in ["tape", "uvu"] {
        let read = read("npm test", name, &sample(&format!("{name}-empty")), 0);
        assert_eq!(read, (Exit::Code(0), Some((0, 0, 0))), "{name}");
    }
}

#[test]
fn only_the_formats_that_fit_the_command_are_read() {
    assert_eq!(read("npm test", "jest", &sample("mocha"), 0).1, None);
    assert_eq!(counts("cargo test", "=== 3 passed in 0.1s ===\n"), None);
    assert_eq!(counts("python -m pytest", "Ran 3 tests in 0.1s\n\nOK\n"), None);
}

#[test]
fn a_later_line_never_takes_back_a_failure() {
    for (command, output) in [
        ("pytest", "=== 1 failed in 0.1s ===\n=== 9 passed in 0.1s ===\n"),
        ("pytest", "F.     [100%]\n9 passed in 0.1s\n"),
        ("python -m unittest", "Ran 1 test in 0.1s\nFAILED (errors=1)\nRan 9 tests in 0.1s\nOK\n"),
        ("python tests/run.py", "Ran 1 test in 0.1s\nFAILED (failures=1)\n9 passed\n"),
        (
            "cargo test",
            "running 1 test\ntest result: ok. 1 passed\ntest result: FAILED. 0 passed; 1 failed\n",
        ),
        ("go test", "--- FAIL: TestA (0.00s)\n--- PASS: TestA/b (0.00s)\nPASS\nok  \ta\n"),
        ("npm test", "Tests:       1 failed, 1 total\nTests:       9 passed, 9 total\n"),
        ("npm test", "Test Suites: 1 failed, 1 passed, 2 total\nTests:       9 passed, 9 total\n"),
    ] {
        assert_eq!(counts(command, output).map(|(_, failed, _)| failed), Some(1), "{output}");
    }
}

#[test]
fn an_excuse_that_a_failing_test_prints_is_not_believed() {
    let output = format!("No tests found\nsh: 1: tool: not found\n{}", sample("jest"));
    assert_eq!(read("npm test", "jest", &output, 127).0, Exit::Code(127));
}

#[test]
fn a_stream_that_stops_short_of_its_plan_has_no_counts() {
    assert_eq!(counts("npm test", "TAP version 13\n1..3\nok 1 a\n"), None);
    assert_eq!(counts("npm test", "TAP version 13\nok 1 a\n"), None);
}

#[test]
fn colour_line_endings_long_lines_and_package_prefixes_hide_no_summary() {
    let noise = "x".repeat(100_000);
    let output =
        format!("{noise}\n\x1b[32m\x1b[1m2 passed\x1b[0m, 1 xfailed, 3 warnings in 61.2s (0:01:01)\r\n");
    assert_eq!(counts("pytest", &output), Some((2, 0, 1)));
    let output = "packages/a test: Tests:       2 passed, 2 total\n@x/b:test:   3 passing (1ms)";
    assert_eq!(counts("pnpm run test", output), Some((5, 0, 0)));
}

#[test]
fn unittest_exits_five_when_it_finds_nothing_from_python_3_12() {
    let read = read("python -m unittest", "", "Ran 0 tests in 0.000s\n\nNO TESTS RAN\n", 5);
    assert_eq!(read, (Exit::NoTests(5), Some((0, 0, 0))));
}
