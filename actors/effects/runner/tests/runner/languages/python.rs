use std::path::Path;

use walkdir::WalkDir;

use crate::*;

pub(crate) const PYTEST: &str = "python3 -m pytest --version";
pub(crate) const VENV: &str = "python3 -m venv --help";
pub(crate) const CALC: &str = "VALUE = 1\n";
pub(crate) const CASE: &str = "import unittest, calc
class Case(unittest.TestCase):
    def test_value(self): self.assertEqual(calc.VALUE, 1)
";

/// A project whose virtual environment has no pytest.
pub(crate) fn bare(files: &[(&str, &str)]) -> Folder {
    let folder = Folder::with(files);
    assert!(folder.by_hand("python3 -m venv --without-pip .venv"));
    folder
}

fn paths(folder: &Path) -> Vec<PathBuf> {
    WalkDir::new(folder).sort_by_file_name().into_iter().map(|entry| entry.unwrap().into_path()).collect()
}

#[test]
fn pytest_is_counted_at_every_verbosity_and_leaves_nothing_behind() {
    if lacks(PYTEST) {
        return;
    }
    let tests = "import pytest
def test_a(): pass
def test_b(): print('x\\n' * 100000); assert False
@pytest.mark.skip
def test_c(): pass
@pytest.mark.xfail
def test_d(): assert False
";
    let folder = Folder::with(&[("test_a.py", tests)]);
    let before = paths(&folder.root);
    assert_eq!(folder.planned(Step::Detected), "python -m pytest");
    for flags in ["", "-q", "-q -q", "-v"] {
        assert_eq!(folder.outcome(test(flags)), counted(1, 1, 1, 2), "{flags}");
    }
    assert_eq!(folder.outcome(test("-k nothing")), (Exit::NoTests(5), Some((0, 0, 0))));
    assert_eq!(folder.run(test("test_mistyped.py")).exit, Exit::NoTests(4));
    assert_eq!(paths(&folder.root), before);
}

#[test]
fn pytest_that_is_ended_early_has_no_counts() {
    if lacks(PYTEST) {
        return;
    }
    for exit in ["os._exit(0)", "pytest.exit('enough', 0)"] {
        let tests =
            format!("import os, pytest\ndef test_a(): pass\ndef test_b(): {exit}\ndef test_c(): 1/0\n");
        assert_eq!(Folder::with(&[("test_a.py", &tests)]).outcome(Step::Detected), (Exit::Code(0), None));
    }
}

#[test]
fn stale_bytecode_passes_neither_broken_source_nor_a_changed_test() {
    if lacks(PYTEST) {
        return;
    }
    let folder = Folder::with(&[
        ("calc.py", CALC),
        ("test_a.py", "import calc\ndef test_a(): assert calc.VALUE == 1\n"),
    ]);
    assert!(folder.by_hand("python3 -m pytest"));
    assert_eq!(folder.outcome(Step::Detected), counted(0, 1, 0, 0));
    folder.replace_unseen("calc.py", "1", "2");
    assert!(folder.by_hand("python3 -m pytest"), "Python itself misses the change");
    assert_eq!(folder.outcome(Step::Detected), counted(1, 0, 1, 0));
    folder.replace_unseen("test_a.py", "1", "2");
    assert_eq!(folder.outcome(Step::Detected), counted(0, 1, 0, 0));
}

#[test]
fn last_failed_in_the_settings_still_runs_every_test() {
    if lacks(PYTEST) {
        return;
    }
    let tests = "import calc\ndef test_a(): assert calc.VALUE == 1\ndef test_b(): assert calc.VALUE == 22\n";
    let settings = "[pytest]\naddopts = --lf\ncache_dir = kept\n";
    let folder = Folder::with(&[("calc.py", CALC), ("test_a.py", tests), ("pytest.ini", settings)]);
    assert_eq!(folder.outcome(Step::Detected), counted(1, 1, 1, 0));
    folder.write("calc.py", "VALUE = 22\n");
    assert_eq!(folder.outcome(Step::Detected), counted(1, 1, 1, 0));
    folder.write("pytest.ini", "[pytest]\naddopts = -p no:cacheprovider --strict-config\n");
    assert_eq!(folder.outcome(Step::Detected), counted(1, 1, 1, 0));
}

#[test]
fn without_pytest_unittest_finds_every_layout() {
    if lacks(VENV) {
        return;
    }
    for (tests, selection, count) in [
        (&["test_a.py"][..], "discover", 1),
        (&["tests/test_a.py", "tests/__init__.py"], "discover", 1),
        (&["tests/test_a.py"], "discover -s tests", 1),
        (&["a_test.py"], "discover -p *_test.py", 1),
        (&["test/test_a.py", "tests/deep/test_b.py", "c_test.py"], "c_test test_a tests.deep.test_b", 3),
    ] {
        let folder = bare(&[("calc.py", CALC)]);
        tests.iter().for_each(|path| folder.write(path, if path.contains("__") { "" } else { CASE }));
        assert_eq!(folder.planned(Step::Detected), format!("python -m unittest {selection}"));
        assert_eq!(folder.outcome(Step::Detected), counted(0, count, 0, 0));
    }
}

#[test]
fn the_fallback_is_noted_and_takes_selectors_written_for_pytest() {
    if lacks(VENV) {
        return;
    }
    let folder = bare(&[("calc.py", CALC), ("tests/test_a.py", CASE), ("tests/test_b.py", "import pytest")]);
    assert_eq!(folder.plan(Step::Detected).unwrap().notes, ["runner: unittest (pytest unavailable)"]);
    assert_eq!(folder.outcome(test("-x tests/test_a.py::Case::test_value")), counted(0, 1, 0, 0));
    let reason = "pytest is not installed. Run `python -m pip install pytest` in the project's environment.";
    assert_eq!(folder.plan(command("python -m pytest")), Err(reason.to_owned()));
    for step in [test("tests/"), command("python3 -m pytest")] {
        assert_eq!(folder.outcome(step), (Exit::Missing { reason: reason.to_owned() }, None));
    }
}

#[test]
fn a_test_script_stands_in_unless_it_imports_pytest() {
    if lacks(VENV) {
        return;
    }
    let folder =
        bare(&[("calc.py", CALC), ("tests/run_tests.py", "import calc\nprint('3 passed, 0 failed')")]);
    assert_eq!(folder.outcome(Step::Detected), counted(0, 3, 0, 0));
    folder.write("tests/run_tests.py", "import sys, pytest");
    assert_eq!(folder.planned(Step::Detected), "python -m unittest discover");
    assert_eq!(folder.outcome(Step::Detected).1, Some((0, 0, 0)));
}

#[test]
fn a_skipped_class_does_not_hide_the_tests_that_passed() {
    if lacks(VENV) {
        return;
    }
    let tests = format!(
        "{CASE}class Other(Case):\n    @classmethod\n    def setUpClass(cls): raise unittest.SkipTest('later')\n"
    );
    let folder = bare(&[("calc.py", CALC), ("test_a.py", &tests)]);
    assert_eq!(folder.outcome(Step::Detected), counted(0, 1, 0, 1));
}

#[test]
fn a_src_layout_is_imported_before_an_installed_copy_and_only_libraries_stay_compiled() {
    if lacks(VENV) {
        return;
    }
    let tests = format!("import library\n{CASE}");
    let folder =
        bare(&[("pyproject.toml", ""), ("src/calc/__init__.py", "VALUE = 2"), ("tests/test_a.py", &tests)]);
    let named = |top: &Path, start: &str| {
        paths(top).into_iter().find(|path| path.file_name().unwrap().to_string_lossy().starts_with(start))
    };
    let installed = named(&folder.root, "site-packages").unwrap();
    fs::write(installed.join("calc.py"), CALC).unwrap();
    fs::write(installed.join("library.py"), "").unwrap();
    assert_eq!(folder.outcome(Step::Detected), counted(1, 0, 1, 0));

    let cache = folder.outer.path().join("a cache");
    assert!(named(&cache, "test_a.").is_some());
    assert_eq!(folder.outcome(command("python -m unittest")).1, Some((0, 0, 0)));
    assert_eq!((named(&cache, "library.").is_some(), named(&cache, "test_a.")), (true, None));
}

#[test]
fn a_namesake_at_the_root_does_not_stand_in_for_the_source() {
    if lacks(PYTEST) {
        return;
    }
    for (source, namesake) in [("src/calc/__init__.py", "calc.py"), ("src/calc.py", "calc/__init__.py")] {
        let files = [
            ("pyproject.toml", "[build-system]"),
            ("conftest.py", ""),
            ("tests/test_a.py", CASE),
            (source, "VALUE = 2"),
            (namesake, CALC),
        ];
        let mut folder = Folder::with(&files);
        for step in [Step::Detected, command("python -m unittest discover -s tests")] {
            assert_eq!(folder.outcome(step), counted(1, 0, 1, 0), "{source}");
        }
        folder.write(source, CALC);
        assert_eq!(folder.outcome(Step::Detected), counted(0, 1, 0, 0), "{source}");
        folder.copy(Purpose::Candidate, &files);
        assert_eq!(folder.outcome(Step::Detected), counted(1, 0, 1, 0), "{source}");
    }
}

#[test]
fn the_nearest_virtual_environment_within_the_repository_is_used() {
    let folder = Folder::with(&[("a/b/test_a.py", "")]);
    let pretend = |folder: &Folder, place: &str, name: &str| {
        folder.write_program(&format!("{place}/bin/python"), &format!("echo from {name}"));
    };
    pretend(&folder, ".venv", "top");
    let folder = folder.inside("a/b");
    let used = || {
        let output = folder.run(command("python -m unittest")).output;
        output.trim().strip_prefix("from ").map(str::to_owned)
    };
    assert_eq!(used(), None, "there is no repository");
    assert!(folder.by_hand("git init ../.."));
    assert_eq!(used().as_deref(), Some("top"));
    assert!(folder.by_hand("git init .."));
    assert_eq!(used(), None, "it lies above the repository");
    pretend(&folder, "../venv", "middle");
    assert_eq!(used().as_deref(), Some("middle"));
}
