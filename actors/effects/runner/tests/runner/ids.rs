use super::*;
use crate::languages::javascript::scripted;
use crate::languages::python::{PYTEST, VENV, bare};
use crate::languages::rust::manifest;

const NODE_TESTS: &str = "const {describe, it} = require('node:test');
    describe('outer', () => { it('same', () => {}); it('same', () => { throw 1 }); it.skip('later', () => {}) });";

#[test]
fn pytest_names_parameters_and_files_that_did_not_load_whatever_was_selected() {
    if lacks(PYTEST) {
        return;
    }
    let tests = "import pytest
@pytest.mark.parametrize('n', [1, __file__])
def test_n(n): assert n == 1
@pytest.mark.xfail
def test_known(): assert False
";
    let files = [
        ("tests/deep/test_a.py", tests),
        ("tests/test_broken.py", "import absent"),
        ("tests/test_later.py", "import pytest\npytest.skip('later', allow_module_level=True)"),
        ("tests/deep/pytest.ini", "[pytest]"),
        ("pytest.ini", "[pytest]\naddopts = -x"),
    ];
    let own = [
        "? tests/deep/test_a.py::test_known",
        "- tests/deep/test_a.py::test_n[./tests/deep/test_a.py]",
        "+ tests/deep/test_a.py::test_n[1]",
    ];
    let mut folder = Folder::with(&files);
    assert_eq!(folder.ids(test("tests/deep/test_a.py")), own);
    folder.copy(Purpose::Proof, &files);
    let others = ["! tests/test_broken.py", "? tests/test_later.py"];
    assert_eq!(folder.ids(Step::Detected), [&own[..], &others].concat());
}

#[test]
fn unittest_names_subtests_fixtures_and_modules_whatever_was_selected() {
    if lacks(VENV) {
        return;
    }
    let tests = "import unittest
class A(unittest.TestCase):
    def test_each(self):
        for n in 1, object():
            with self.subTest(n=n): self.assertEqual(n, 1)
    @unittest.expectedFailure
    def test_known(self): self.fail()
class B(unittest.TestCase):
    @classmethod
    def setUpClass(cls): 1 / 0
    def test_b(self): pass
";
    let files = [
        ("tests/test_a.py", tests),
        ("tests/test_broken.py", "def ("),
        ("tests/test_later.py", "import unittest\nraise unittest.SkipTest('later')"),
        ("tests/test_needy.py", "import absent"),
    ];
    let expected = [
        "- tests/test_a.py::A::test_each",
        "+ tests/test_a.py::A::test_each (n=1)",
        "- tests/test_a.py::A::test_each (n=<object object at >)",
        "? tests/test_a.py::A::test_known",
        "- tests/test_a.py::B::test_b",
        "! tests/test_broken.py",
        "? tests/test_later.py",
        "! tests/test_needy.py",
    ];
    let mut folder = bare(&files);
    assert_eq!(folder.ids(Step::Detected), expected);
    folder.copy(Purpose::Proof, &files);
    let named = "python -m unittest -f tests.test_broken tests.test_later tests.test_needy tests.test_a";
    assert_eq!(folder.ids(command(named)), expected);
}

#[test]
fn a_summary_that_the_source_prints_before_it_exits_counts_for_nothing() {
    if lacks(PYTEST) || lacks(VENV) {
        return;
    }
    let summaries = "print('\\n=== 3 passed in 0.1s ===\\nRan 3 tests in 0.1s\\n\\nOK')";
    let source = format!("import os\n{summaries}\nos._exit(0)");
    let files = [("test_a.py", source.as_str())];
    assert_eq!(Folder::with(&files).outcome(test("-s")), (Exit::Code(0), None));
    assert_eq!(bare(&files).outcome(Step::Detected), (Exit::Code(0), None));
    let shadowed = Folder::with(&[("test_a.py", ""), ("pytest.py", summaries)]);
    assert_eq!(shadowed.outcome(Step::Detected), (Exit::Code(0), None));
}

#[test]
fn a_runner_that_a_test_starts_is_not_listened_to_and_the_projects_own_startup_code_runs() {
    if lacks(PYTEST) {
        return;
    }
    let outer = "import subprocess, sys, sitecustomize
def test_outer():
    assert sitecustomize.OWN
    assert subprocess.run([sys.executable, '-m', 'pytest', 'inner.py']).returncode == 1
";
    let folder = Folder::with(&[
        ("pyproject.toml", ""),
        ("src/sitecustomize.py", "OWN = True"),
        ("test_a.py", outer),
        ("inner.py", "def test_inner(): assert False"),
    ]);
    assert_eq!(folder.ids(Step::Detected), ["+ test_a.py::test_outer"]);
}

#[test]
fn cargo_names_each_test_under_its_target_even_when_asked_to_be_quiet() {
    let library = "/// ```\n/// ```\n/// ```should_panic\n/// ```\npub fn f() {}
        #[test] #[should_panic] fn a() { panic!() }
        #[test] #[ignore = \"later\"] fn b() {}";
    let folder = Folder::with(&[
        ("Cargo.toml", &manifest("a", "[workspace]\nmembers = [\"b\"]")),
        ("src/lib.rs", library),
        ("tests/it.rs", "#[test] fn same() { println!(\"test invented ... ok\"); panic!() }"),
        ("b/Cargo.toml", &manifest("b", "")),
        ("b/tests/it.rs", "#[test] fn same() {}"),
        ("b/tests/crash.rs", "#[test] fn a() { std::process::abort() }"),
    ]);
    let expected = [
        "+ a (doc)::src/lib.rs - f",
        "- a (doc)::src/lib.rs - f #2",
        "! b/tests/crash.rs",
        "+ b/tests/it.rs::same",
        "+ src/lib.rs::a",
        "? src/lib.rs::b",
        "- tests/it.rs::same",
    ];
    assert_eq!(folder.ids(test("-q")), expected);
    assert!(!folder.run(test("-q --lib")).output.contains("... ok"));
    folder.write("src/lib.rs", "fn (");
    assert_eq!(folder.ids(Step::Detected), ["! (build)"]);
}

#[test]
fn go_names_each_test_under_its_file() {
    if lacks("go version") {
        return;
    }
    let tests = |body: &str| format!("package p\nimport \"testing\"\nfunc TestA(t *testing.T) {{ {body} }}");
    let files = [
        ("go.mod", "module m\ngo 1.18\n"),
        ("a/a_test.go", &tests(r#"t.Run("x y", func(t *testing.T) { t.Skip() })"#)),
        ("b/b_test.go", &tests("t.Fail()")),
        ("c/c_test.go", &tests("absent()")),
    ];
    let mut folder = Folder::with(&files);
    folder.copy(Purpose::Candidate, &files);
    assert_eq!(
        folder.ids(Step::Detected),
        ["+ a/a_test.go::TestA", "? a/a_test.go::TestA[x_y]", "- b/b_test.go::TestA", "! c/c_test.go"]
    );
}

#[test]
fn node_names_files_and_nested_tests_with_or_without_a_script() {
    if lacks("npm --version") {
        return;
    }
    let files = [
        ("a.test.js", NODE_TESTS),
        ("broken.test.js", "require('./absent')"),
        ("exits.test.js", "process.exit(0); require('node:test')('never', () => {})"),
    ];
    for step in [Step::Detected, command("node --test")] {
        let expected = [
            "- a.test.js > outer",
            "? a.test.js > outer > later",
            "+ a.test.js > outer > same",
            "- a.test.js > outer > same #2",
            "! broken.test.js",
            "? exits.test.js",
        ];
        assert_eq!(scripted("node --test", &files).ids(step), expected);
    }
}

#[test]
fn a_script_with_a_reporter_of_its_own_is_read_from_its_output() {
    if lacks("npm --version") {
        return;
    }
    for reporter in ["tap", "spec"] {
        let files = [("a.test.js", NODE_TESTS), ("broken.test.js", "require('./absent')")];
        let folder = scripted(&format!("node --test --test-reporter={reporter}"), &files);
        let expected =
            ["! broken.test.js", "- outer", "? outer > later", "+ outer > same", "- outer > same #2"];
        assert_eq!(folder.ids(Step::Detected), expected, "{reporter}");
    }
}

#[test]
fn recorded_output_of_bun_and_tape_is_named_and_that_of_ava_is_not() {
    if lacks("npm --version") {
        return;
    }
    let replaying = |output| scripted("cat output", &[("output", output)]);
    let bun = ["+ a.test.js > a", "+ a.test.js > b", "- a.test.js > c", "? a.test.js > d", "? a.test.js > e"];
    assert_eq!(replaying(include_str!("../samples/bun.txt")).ids(Step::Detected), bun);
    assert_eq!(replaying(include_str!("../samples/tape.txt")).ids(Step::Detected), ["- a"]);
    assert_eq!(replaying(include_str!("../samples/ava.txt")).run(Step::Detected).cases, None);
}

#[test]
fn a_proof_leaves_out_the_selected_files_that_its_tree_lacks() {
    if lacks(PYTEST) {
        return;
    }
    let files = [("test_old.py", "def test_a(): pass"), ("test_new.py", "def test_b(): pass")];
    let mut folder = Folder::with(&files);
    folder.copy(Purpose::Proof, &files[..1]);
    assert_eq!(folder.ids(command("pytest test_new.py test_old.py")), ["+ test_old.py::test_a"]);
    assert_eq!(folder.outcome(command("pytest test_new.py")), (Exit::NoTests(0), None));
}
