//! The same task in each language, through its real test runner.

use serde_json::json;

use crate::support::project::*;

/// `source` must compute `a - b` where its two tests expect a sum.
fn is_fixed_and_counted(files: &[(&str, &str)], source: &str, prepare: impl FnOnce(&Project)) -> String {
    let mut project = Project::committed(files);
    prepare(&project);
    let before = project.reply("code verify");
    assert_eq!(
        fields(&before["data"], &["status", "tests"]),
        json!(["failed", {"passed": 1, "failed": 1, "skipped": 0}]),
        "{before}"
    );
    let _model = project.script(vec![edit(source, "a - b", "a + b"), summary()]);
    assert_eq!(
        fields(&project.task(&[]), &["exitCode", "verificationReason", "files"]),
        json!([0, "tests: 2 passed, 0 failed", [{"path": source, "added": 1, "removed": 1}]])
    );
    // The same size, within the same second: a cache keyed on those would still hold the fix.
    let (path, fixed) = (project.root.join(source), project.read(source));
    let modified = path.metadata().unwrap().modified().unwrap();
    project.write(source, fixed.replace("a + b", "a - b"));
    std::fs::File::options().write(true).open(path).unwrap().set_modified(modified).unwrap();
    project.not_ok("code verify")
}

const PYTHON: &[(&str, &str)] = &[
    ("pyproject.toml", "[project]\nname = \"calc\"\nversion = \"0\"\n"),
    ("calc.py", "def add(a, b):\n    return a - b\n"),
    (
        "tests/test_calc.py",
        "import unittest\nfrom calc import add\n\nclass Add(unittest.TestCase):\n\
        \x20   def test_sum(self):\n        self.assertEqual(add(2, 1), 3)\n\
        \x20   def test_zero(self):\n        self.assertEqual(add(2, 0), 2)\n",
    ),
];

#[test]
fn rust() {
    let source = "pub fn add(a: i32, b: i32) -> i32 { a - b }\n\
        #[test] fn sum() { assert_eq!(add(2, 1), 3); }\n#[test] fn zero() { assert_eq!(add(2, 0), 2); }\n";
    let manifest = "[package]\nname = \"calc\"\nedition = \"2021\"\n";
    let files = [("Cargo.toml", manifest), ("src/lib.rs", source)];
    assert_has(&is_fixed_and_counted(&files, "src/lib.rs", |_| {}), "$ cargo test");
}

#[test]
fn python_with_pytest() {
    if available(&["python3", "-m", "pytest", "--version"]) {
        assert_has(&is_fixed_and_counted(PYTHON, "calc.py", |_| {}), "$ python -m pytest");
    }
}

#[test]
fn python_without_pytest() {
    if available(&["python3", "-c", "import venv"]) {
        let bare_environment = |project: &Project| {
            assert!(
                project
                    .program("python3")
                    .args(["-m", "venv", "--without-pip", ".venv"])
                    .status()
                    .unwrap()
                    .success()
            );
        };
        assert_has(
            &is_fixed_and_counted(PYTHON, "calc.py", bare_environment),
            "runner: unittest (pytest unavailable)",
        );
    }
}

#[test]
fn go() {
    let tests = "package calc\n\nimport \"testing\"\n\n\
        func TestSum(t *testing.T) { if Add(2, 1) != 3 { t.Fail() } }\nfunc TestZero(t *testing.T) { if Add(2, 0) != 2 { t.Fail() } }\n";
    let source = "package calc\n\nfunc Add(a, b int) int { return a - b }\n";
    if available(&["go", "version"]) {
        let files = [("go.mod", "module calc\n\ngo 1.19\n"), ("calc.go", source), ("calc_test.go", tests)];
        assert_has(&is_fixed_and_counted(&files, "calc.go", |_| {}), "$ go test");
    }
}

#[test]
fn javascript() {
    let tests = "const test = require('node:test'), assert = require('node:assert'), add = require('./calc.js');\n\
        test('sum', () => assert.equal(add(2, 1), 3));\ntest('zero', () => assert.equal(add(2, 0), 2));\n";
    let package = r#"{"scripts": {"lint": "node --check calc.js", "test": "node --test"}}"#;
    if available(&["npm", "--version"]) {
        let files = [
            ("package.json", package),
            ("calc.js", "module.exports = (a, b) => a - b;\n"),
            ("calc.test.js", tests),
        ];
        assert_has(&is_fixed_and_counted(&files, "calc.js", |_| {}), "$ npm run lint");
    }
}
