//! A run for some tests runs those, under the ids that they have in a whole run.

use super::*;
use crate::languages::python::{PYTEST, VENV, bare};
use crate::languages::rust::manifest;

/// `all` is what a whole run names, and its first test passes.
pub(super) fn assert_narrows(folder: &Folder, step: Step, all: &[&str]) {
    assert_eq!(folder.ids(step.clone()), all);
    let first = all[0].strip_prefix("+ ").unwrap();
    let alone = folder.run_only(step.clone(), only(&[first], &[]));
    assert_eq!((&alone.exit, alone.tests.map(|tests| tests.passed)), (&Exit::Code(0), Some(1)));
    assert_eq!(ids(alone), all[..1]);

    let file = first.split([':', ' ']).next().unwrap();
    let in_file: Vec<&str> = all.iter().copied().filter(|id| id.contains(file)).collect();
    assert_eq!(ids(folder.run_only(step, only(&[], &[file]))), in_file);
}

const CASES: &str = "import unittest
class A(unittest.TestCase):
    def test_a(self): pass
    def test_ab(self): self.fail()
    @unittest.skip('later')
    def test_c(self): pass
";
const PYTHON: Files<'_> = &[
    ("tests/__init__.py", ""),
    ("tests/test_a.py", CASES),
    ("tests/test_b.py", "import unittest\nclass A(unittest.TestCase):\n    def test_a(self): pass"),
];
const PYTHON_IDS: &[&str] = &[
    "+ tests/test_a.py::A::test_a",
    "- tests/test_a.py::A::test_ab",
    "? tests/test_a.py::A::test_c",
    "+ tests/test_b.py::A::test_a",
];

#[test]
fn pytest_and_unittest_whatever_starts_them() {
    if lacks(PYTEST) || lacks(VENV) || lacks("make --version") {
        return;
    }
    let folder = Folder::with(PYTHON);
    assert_narrows(&folder, Step::Detected, PYTHON_IDS);
    folder.write("Makefile", "check:\n\tcd tests && python3 -m pytest -q\n");
    assert_narrows(&folder, line("make check"), PYTHON_IDS);

    let folder = bare(PYTHON);
    assert_narrows(&folder, Step::Detected, PYTHON_IDS);
    folder.write("runtests.py", "import unittest\nunittest.main(None, argv=['', 'discover'])");
    assert_eq!(folder.planned(Step::Detected), "python runtests.py");
    assert_narrows(&folder, Step::Detected, PYTHON_IDS);
}

#[test]
fn a_test_that_the_settings_leave_out_is_not_run_for_being_wanted() {
    if lacks(PYTEST) {
        return;
    }
    let folder = Folder::with(PYTHON);
    folder.write("pytest.ini", "[pytest]\naddopts = --ignore tests/test_a.py");
    let ran = folder.run_only(Step::Detected, only(&[], &["tests/test_a.py"]));
    assert_eq!((ran.exit.clone(), ids(ran)), (Exit::NoTests(0), Vec::new()));
}

#[test]
fn a_check_of_another_language_is_not_started() {
    let folder = Folder::with(&[("Cargo.toml", "malformed"), ("test_a.py", "")]);
    let ran = folder.run_only(command("cargo test"), only(&["test_a.py::test_a"], &[]));
    assert_eq!((ran.exit, ran.output), (Exit::NoTests(0), String::new()));
}

#[test]
fn cargo() {
    let folder = Folder::with(&[
        ("Cargo.toml", &manifest("a", "[workspace]")),
        ("tests/a.rs", "#[test] fn first() {} #[test] fn second() { panic!() }"),
        ("tests/b.rs", "#[test] fn third() {}"),
    ]);
    assert_narrows(
        &folder,
        Step::Detected,
        &["+ tests/a.rs::first", "- tests/a.rs::second", "+ tests/b.rs::third"],
    );
}

#[test]
fn go_in_a_workspace_and_under_make() {
    if lacks("go version") || lacks("make --version") {
        return;
    }
    let tests = |rest| format!("package p\nimport \"testing\"\nfunc TestA(t *testing.T) {{}}\n{rest}");
    let folder = Folder::with(&[
        ("go.work", "go 1.18\nuse (\n\t./a // first\n\t./b\n)\n"),
        ("a/go.mod", "module x/a\ngo 1.18\n"),
        ("a/a_test.go", &tests("func TestAB(t *testing.T) { t.Fail() }")),
        ("b/go.mod", "module x/b\ngo 1.18\n"),
        ("b/b_test.go", &tests("")),
        ("Makefile", "test:\n\tgo test ./a/...\n"),
    ]);
    let all = ["+ a/a_test.go::TestA", "- a/a_test.go::TestAB", "+ b/b_test.go::TestA"];
    assert_eq!(folder.planned(Step::Detected), "go test -v -count=1 ./a/... ./b/...");
    assert_narrows(&folder, Step::Detected, &all);
    assert_narrows(&folder, line("make test"), &all[..2]);
}

const JAVASCRIPT_IDS: &[&str] =
    &["+ a.test.js > s > a (1)", "- a.test.js > s > b", "? a.test.js > s > c", "+ b.test.js > a (1)"];

/// Two files of tests, each of which starts with `imports`.
fn javascript(script: &str, imports: &str) -> Option<Folder> {
    let suite = "describe('s', () => {
        it('a (1)', () => {}); it('b', () => { throw new Error('no') }); it.skip('c', () => {}) })";
    with_tools(
        "node_modules",
        &[
            ("package.json", &serde_json::json!({"scripts": {"test": script}}).to_string()),
            ("a.test.js", &format!("{imports}\n{suite}")),
            ("b.test.js", &format!("{imports}\nit('a (1)', () => {{}})")),
        ],
    )
}

#[test]
fn jest_though_it_is_told_to_watch_and_to_want_coverage() {
    let Some(folder) = javascript("jest --watchAll --coverage", "require('./lib')") else { return };
    folder.write("lib.js", "exports.f = () => 1");
    folder.write("jest.config.js", "module.exports = {coverageThreshold: {global: {functions: 100}}}");
    assert_narrows(&folder, Step::Detected, JAVASCRIPT_IDS);
}

#[test]
fn vitest_though_it_is_told_to_watch() {
    let Some(folder) = javascript("vitest --watch", "import {describe, it} from 'vitest'") else { return };
    assert_narrows(&folder, Step::Detected, JAVASCRIPT_IDS);
}

#[test]
fn mocha_though_it_is_told_to_watch_and_c8_wants_coverage() {
    let Some(folder) = javascript("c8 --100 mocha --watch '*.test.js'", "require('./lib')") else { return };
    folder.write("lib.js", "exports.f = () => 1");
    assert_narrows(&folder, Step::Detected, JAVASCRIPT_IDS);
}

#[test]
fn a_task_runner_that_remembers_passes_runs_every_test_and_is_told_to_forget() {
    let Some(folder) = javascript("./turbo run test", "") else { return };
    folder.write_program("turbo", "test $TURBO_FORCE = true && mocha '*.test.js'");
    assert_eq!(ids(folder.run_only(Step::Detected, only(&[], &["b.test.js"]))), JAVASCRIPT_IDS);
}

#[test]
fn a_run_goes_on_after_a_failure_whatever_the_command_says() {
    if lacks("rspec --version") {
        return;
    }
    let two = |test| format!("{test}('a', () => {{ throw new Error('no') }}); {test}('b', t => t?.pass?.())");
    let (global, imported) =
        (two("it").replace("t => t?.pass?.()", "() => {}"), two("require('ava').serial"));
    let specs = "describe('A') { it('a') { raise }; it('b') {} }";
    for (text, name, tests) in [
        ("mocha --bail a.test.js", "a.test.js", &*global),
        ("jest --bail 1", "a.test.js", &global),
        ("vitest --globals --bail=1", "a.test.js", &global),
        ("ava --fail-fast", "a.test.js", &imported),
        ("rspec --fail-fast", "spec/a_spec.rb", specs),
        ("python -m pytest -x", "test_a.py", "def test_a(): assert False\ndef test_b(): pass"),
    ] {
        let Some(mut folder) = with_tools("node_modules", &[]) else { return };
        let files = [("package.json", "{}"), (name, tests)];
        files.iter().for_each(|(path, text)| folder.write(path, text));
        assert_eq!(folder.outcome(line(text)), counted(1, 1, 1, 0), "{text}");
        let copy = folder.copy(Purpose::Proof, &files);
        std::os::unix::fs::symlink(folder.root.join("node_modules"), copy.join("node_modules")).unwrap();
        assert_eq!(folder.outcome(line(text)), counted(1, 1, 1, 0), "{text}");
    }
}

/// These select by file, and the wanted test's neighbours run too.
#[test]
fn node_and_bun_run_the_files_of_the_wanted_tests_though_they_are_told_to_watch() {
    if lacks("bun --version") {
        return;
    }
    for (script, imports) in [
        ("node --test --watch", "const {describe, it} = require('node:test')"),
        ("bun test --watch", "import {describe, it} from 'bun:test'"),
    ] {
        let Some(folder) = javascript(script, imports) else { return };
        let wanted = only(&["b.test.js > a (1)"], &[]);
        assert_eq!(ids(folder.run_only(Step::Detected, wanted)), JAVASCRIPT_IDS[3..], "{script}");
        assert_eq!(folder.outcome(Step::Detected), counted(1, 2, 1, 1), "{script}");
    }
}

#[test]
fn ava_names_its_tests_by_file_whether_there_is_one_or_more() {
    let tests = "const test = require('ava');
        test('a # 1', t => t.pass()); test('b', t => t.fail()); test.skip('c', t => t.fail()); test.failing('d', t => t.fail())";
    let files = [("package.json", r#"{"scripts": {"test": "ava --watch"}}"#), ("test/a.js", tests)];
    let Some(folder) = with_tools("node_modules", &files) else { return };
    let own = ["+ test/a.js > a # 1", "- test/a.js > b", "? test/a.js > c", "? test/a.js > d"];
    assert_eq!(folder.ids(Step::Detected), own);
    folder.write("test/b.js", "require('ava')('a', t => t.pass())");
    folder.write("test/c.js", "require('./absent')");
    assert_eq!(folder.ids(Step::Detected), [&own[..], &["+ test/b.js > a", "! test/c.js"]].concat());
    let ran = folder.run_only(Step::Detected, only(&["test/b.js > a"], &[]));
    assert_eq!((ran.exit.clone(), ids(ran)), (Exit::Code(0), vec!["+ test/b.js > a".to_owned()]));
}

#[test]
fn minitest_and_test_unit_with_rake_or_without() {
    if lacks("rake --version") {
        return;
    }
    let all = [
        "+ test/a_test.rb::ATest::test_a",
        "- test/a_test.rb::ATest::test_ab",
        "? test/a_test.rb::ATest::test_c",
        "+ test/b_test.rb::BTest::test_a",
    ];
    for (library, base, skip) in
        [("minitest/autorun", "Minitest::Test", "skip"), ("test/unit", "Test::Unit::TestCase", "omit")]
    {
        let class =
            |name, rest| format!("require '{library}'\nclass {name} < {base}\ndef test_a; end\n{rest}\nend");
        let folder = Folder::with(&[
            ("test/a_test.rb", &class("ATest", format!("def test_ab; flunk; end\ndef test_c; {skip}; end"))),
            ("test/b_test.rb", &class("BTest", String::new())),
        ]);
        assert_eq!(folder.ids(Step::Detected), all);
        folder
            .write("Rakefile", "require 'rake/testtask'\nRake::TestTask.new { |t| t.pattern = 'test/*.rb' }");
        assert_eq!(folder.planned(Step::Detected), "rake test");
        assert_narrows(&folder, Step::Detected, &all);
    }
}

#[test]
fn rspec() {
    if lacks("rspec --version") {
        return;
    }
    let folder = Folder::with(&[
        ("spec/a_spec.rb", "describe('A') { it('a') {}; it('b') { raise }; xit('c') {} }"),
        ("spec/b_spec.rb", "describe('B') { it('a') {} }"),
    ]);
    let all = [
        "+ spec/a_spec.rb > A > a",
        "- spec/a_spec.rb > A > b",
        "? spec/a_spec.rb > A > c",
        "+ spec/b_spec.rb > B > a",
    ];
    assert_narrows(&folder, Step::Detected, &all);
    folder.write("spec/b_spec.rb", "require 'absent'");
    assert_eq!(folder.ids(Step::Detected), ["! spec/b_spec.rb"]);
}

#[test]
fn phpunit() {
    if lacks("phpunit --version") {
        return;
    }
    let class = |name, rest| {
        format!(
            "<?php\nnamespace Shop;\nclass {name} extends \\PHPUnit\\Framework\\TestCase {{
            function testA() {{ $this->assertTrue(true); }} {rest} }}"
        )
    };
    let more = "/** @dataProvider numbers */ function testAB($n) { $this->fail(); }
        static function numbers() { return [[1]]; } function testC() { $this->markTestSkipped(); }";
    let folder =
        Folder::with(&[("tests/ATest.php", &class("ATest", more)), ("tests/BTest.php", &class("BTest", ""))]);
    let all = [
        "+ tests/ATest.php::ATest::testA",
        "- tests/ATest.php::ATest::testAB[#0]",
        "? tests/ATest.php::ATest::testC",
        "+ tests/BTest.php::BTest::testA",
    ];
    assert_eq!(folder.planned(Step::Detected), "phpunit tests");
    assert_narrows(&folder, Step::Detected, &all);
}

#[test]
fn phpunit_runs_the_wanted_tests_however_many_they_are() {
    if lacks("phpunit --version") {
        return;
    }
    let names: Vec<String> = (0..1500).map(|number| format!("testOneOfVeryManyThings{number}")).collect();
    let methods: String =
        names.iter().map(|name| format!("function {name}() {{ $this->assertTrue(true); }}\n")).collect();
    let class = format!(
        "<?php\nclass ATest extends \\PHPUnit\\Framework\\TestCase {{ {methods}
        /** @dataProvider numbers */ function testEachOfTheNumbers($n) {{ $this->assertTrue(true); }}
        static function numbers() {{ return array_chunk(range(1, 2000), 1); }} }}"
    );
    let folder = Folder::with(&[("tests/ATest.php", &class)]);
    let passed = |names: Vec<String>| {
        let tests = names.iter().map(|name| format!("tests/ATest.php::ATest::{name}")).collect();
        let wanted = Wanted { tests, files: Default::default() };
        folder.run_only(Step::Detected, Some(wanted)).tests.map(|tests| tests.passed)
    };
    assert_eq!(passed((0..2000).map(|set| format!("testEachOfTheNumbers[#{set}]")).collect()), Some(2000));
    assert_eq!(passed(names), Some(3500));
}

#[test]
fn bats() {
    if lacks("bats --version") {
        return;
    }
    let test = |title, body| format!("@test \"{title}\" {{\n  {body}\n}}\n");
    let first = [test("a (1)", "true"), test("b", "false"), test("c", "skip")].concat();
    let folder = Folder::with(&[("test/a.bats", &first), ("test/b.bats", &test("a (1)", "true"))]);
    let all = ["+ test/a.bats > a (1)", "- test/a.bats > b", "? test/a.bats > c", "+ test/b.bats > a (1)"];
    assert_eq!(folder.planned(Step::Detected), "bats test");
    assert_narrows(&folder, Step::Detected, &all);
}
