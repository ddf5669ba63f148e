//! Any shell line as a check, `marina.toml`, and reports.

use super::*;
use crate::languages::python::PYTEST;

const JUNIT: &str = r#"<testsuites><testsuite name="s">
<testcase classname="Cart" name="adds"/>
<testcase classname="Cart" name="rounds"><failure/></testcase>
<testcase classname="Cart" name="later"><skipped/></testcase>
</testsuite></testsuites>"#;
const JUNIT_IDS: [&str; 3] = ["+ Cart::adds", "? Cart::later", "- Cart::rounds"];
const TAP: &str = "1..3\nok 1 - adds\nok 2 - later # SKIP no time\nnot ok 3 - rounds\n";
const TAP_IDS: [&str; 3] = ["+ adds", "? later", "- rounds"];

fn reporting(line: &str, report: &str) -> Step {
    Step::Declared(Declared { line: line.to_owned(), folder: String::new(), report: Some(report.to_owned()) })
}

fn as_windows_saves(text: &str) -> String {
    format!("\u{feff}{}", text.replace('\n', "\r\n"))
}

#[test]
fn a_line_that_names_no_tests_is_judged_by_its_exit_code() {
    let folder = Folder::with(&[("answer", "42\n")]);
    for (text, code) in [("test \"$(cat answer)\" = 42 && echo ok, it is", 0), ("grep 41 answer", 1)] {
        let Ran { exit, tests, cases, is_exit_only, .. } = folder.run(line(text));
        assert_eq!((exit, tests, cases, is_exit_only), (Exit::Code(code), None, None, true));
    }
}

#[test]
fn a_known_runner_is_read_under_any_line_and_its_silence_is_no_pass() {
    if lacks(PYTEST) {
        return;
    }
    let folder = Folder::with(&[("test_a.py", "def test_a(): pass\ndef test_b(): 1/0")]);
    folder.write_program("try", "python3 -m pytest | tail -1");
    assert_eq!(folder.ids(line("./try")), ["+ test_a.py::test_a", "- test_a.py::test_b"]);
    assert_eq!(folder.outcome(line("./try")), counted(0, 1, 1, 0));
    folder.write("test_a.py", "import os\nos._exit(0)");
    for text in ["./try", "true && python3 -m pytest"] {
        let ran = folder.run(line(text));
        assert_eq!((ran.exit, ran.tests, ran.is_exit_only), (Exit::Code(0), None, false), "{text}");
    }
}

#[test]
fn tox_is_read_though_it_keeps_variables_from_its_commands() {
    let settings = "[tox]\nskipsdist = true\n[testenv]\nskip_install = true\ncommands = python -m unittest";
    let tests = "import unittest\nclass A(unittest.TestCase):\n    def test_a(self): pass";
    let Some(folder) = with_tools(".venv", &[("tox.ini", settings), ("test_a.py", tests)]) else { return };
    assert_eq!(folder.ids(line("tox")), ["+ test_a.py::A::test_a"]);
}

#[test]
fn tap_and_a_programs_own_summary_are_read_from_the_output() {
    let folder = Folder::with(&[("tap", TAP)]);
    assert_eq!(folder.ids(line("cat tap")), TAP_IDS);
    assert_eq!(folder.outcome(line("cat tap")), counted(0, 1, 1, 1));
    assert_eq!(folder.outcome(line("echo 3 passed, 1 failed")), counted(0, 3, 1, 0));
    let cut_short = folder.run(line("head -2 tap"));
    assert_eq!((cut_short.tests, cut_short.is_exit_only), (None, false));
}

#[test]
fn several_programs_may_each_print_tap_with_the_plan_first_or_last() {
    if lacks("prove --version") {
        return;
    }
    let folder = Folder::with(&[
        ("t/a.t", "use Test::More; pass('a'); pass('b'); done_testing;"),
        ("t/b.t", "use Test::More; pass('c'); done_testing;"),
        ("t/c.t", "use Test::More tests => 1; pass('d');"),
    ]);
    assert_eq!(folder.outcome(line("prove -v")), counted(0, 4, 0, 0));
    assert_eq!(folder.ids(line("prove -v")), ["+ a", "+ b", "+ c", "+ d"]);
}

#[test]
fn names_that_do_not_add_up_to_the_runners_counts_are_no_names() {
    let folder = Folder::with(&[("output", "ok 1 - a\n1..1\n  3 passing (1ms)\n")]);
    let ran = folder.run(line("cat output"));
    assert_eq!((ran.tests.map(|tests| tests.passed), ran.cases), (Some(4), None));
}

#[test]
fn a_report_is_read_if_this_run_wrote_it() {
    for (report, expected) in [(JUNIT, JUNIT_IDS), (TAP, TAP_IDS)] {
        for text in [report.to_owned(), as_windows_saves(report)] {
            let folder = Folder::with(&[("given", &text), (".out/old.txt", &text.replace("adds", "gone"))]);
            assert_eq!(folder.ids(reporting("cp given .out/new.txt", ".out/*.txt")), expected);
            assert_eq!(
                folder.excuse(reporting("true", ".out/*.txt")),
                "It wrote no report at .out/*.txt. Correct the check's `report`, or its command."
            );
        }
    }
}

#[test]
fn a_report_with_a_usual_name_needs_no_declaring() {
    let folder = Folder::with(&[("given", JUNIT)]);
    assert_eq!(folder.ids(line("mkdir -p build && cp given build/junit.xml")), JUNIT_IDS);
}

#[test]
fn a_report_may_lie_beside_the_checks_folder() {
    let settings = "[[check]]\ncommand = 'cp given ../out/a.xml'\nfolder = 'api'\nreport = '../out/*.xml'";
    let folder = Folder::with(&[("marina.toml", settings), ("api/given", JUNIT), ("out/.keep", "")]);
    assert_eq!(folder.outcome(Step::Detected), counted(0, 1, 1, 1));
}

#[test]
fn a_malformed_report_is_named_with_its_line() {
    for (text, expected) in [
        (JUNIT.replace("<failure/>", "<failure>"), "expected 'failure' tag, not 'testcase' at line 3"),
        (
            JUNIT.replace("</testsuite></testsuites>", ""),
            "the root node was opened but never closed at line 4",
        ),
        (TAP.replace("1..3", "1..4").replace("not ", ""), "when it ends at line 4"),
        ("All good\n".to_owned(), "neither JUnit's XML nor TAP with a plan, and ends at line 1"),
    ] {
        let reason = Folder::with(&[("given", &text)]).excuse(reporting("cp given out", "out"));
        assert!(reason.starts_with("out is malformed: ") && reason.contains(expected), "{reason}");
    }
}

#[test]
fn the_checks_of_marina_toml_replace_detection_and_run_in_their_folders() {
    let settings = "# Ours\n[[check]]\ncommand = \"\"\"\ntest -f here\ntest ! -f Cargo.toml\n\"\"\"\nfolder = \"./api/\"\n\n\
        [[check]]\ncommand = \"test -f Cargo.toml\"\n";
    for text in [settings.to_owned(), as_windows_saves(settings)] {
        let folder = Folder::with(&[("marina.toml", &text), ("Cargo.toml", ""), ("api/here", "")]);
        let run = |check: &Check| (check.folder.clone(), folder.runner().run(check, &Cancel::default()).exit);
        let ran: Vec<_> = folder.plan(Step::Detected).unwrap().checks.iter().map(run).collect();
        assert_eq!(ran, [("api".to_owned(), Exit::Code(0)), (String::new(), Exit::Code(0))]);
    }
}

#[test]
fn a_malformed_marina_toml_is_named_with_its_line() {
    for (text, problem) in [
        ("[[check]]\ncommand = make test", "string values must be quoted, expected literal string at line 2"),
        ("\n[[checks]]\ncommand = 'a'", "it holds only `[[check]]` tables, and has `checks` at line 2"),
        (
            "[[check]]\ncommand = 'a'\ndir = 'b'",
            "a check has `command`, `folder` and `report`, and no `dir` at line 3",
        ),
        ("[[check]]\ncommand = ['a']", "`command` must be a string at line 2"),
        (
            "[[check]]\ncommand = 'a'\n[[check]]\nfolder = 'b'",
            "a `[[check]]` table needs a `command`, which is missing at line 3",
        ),
        ("[[check]]\ncommand = 'a'\nfolder = '../b'", "`folder` leads outside the workspace at line 3"),
    ] {
        let folder = Folder::with(&[("marina.toml", text), ("test_a.py", "")]);
        let expected = format!("marina.toml is malformed: {problem}. Fix it, then check again.");
        assert_eq!(folder.plan(Step::Detected), Err(expected.clone()));
        assert_eq!(folder.runner().detect(&[]).unwrap().problem.unwrap().0, expected);
    }
}

#[test]
fn a_tool_that_is_absent_is_named_with_the_command_that_installs_it() {
    if lacks("make --version") {
        return;
    }
    let folder = Folder::with(&[("Makefile", "test:\n\tPATH=/none tox\n")]);
    let expected = "`tox` was not found. Install it, as with `pipx install tox`.";
    assert_eq!(folder.excuse(line("PATH=/none tox -e py")), expected);
    assert_eq!(folder.excuse(Step::Detected), expected);
    // A program of the project's own is no tool, and its absence is the project's failure.
    assert_eq!(folder.run(line("./absent")).exit, Exit::Code(127));
}
