//! Which lines each toolchain's real runner is seen to execute. In every source file the test takes one branch of two,
//! and never calls the last function.

use marina_engine::evidence::edits::Edit;
use marina_engine::evidence::inspection::Inspection;

use crate::*;

const PYTHON: &str =
    "def sign(n):\n    if n < 0:\n        return -1\n    return 1\n\n\ndef unused(): return 0\n";
const SCRIPT: &str =
    "function sign(n) {\n  if (n < 0) {\n    return -1;\n  }\n  return 1;\n}\nconst unused = () => 0;\n";
const PYTEST: &str = "from lib import sign\n\ndef test_sign():\n    assert sign(2) == 1\n";

/// The lines that did not run, and then the functions.
fn gaps(folder: &Folder, step: Step, path: &str) -> String {
    let new = std::fs::read_to_string(folder.root.join(path)).ok();
    let inspection = Inspection::new(&[Edit { path: path.to_owned(), old: None, new }], &[], false);
    let check = folder.plan(step).unwrap().checks.pop().unwrap();
    let ran = folder.runner().watching(inspection.watched()).run(&check, &Cancel::default());
    assert_eq!(ran.exit, Exit::Code(0), "{}", ran.output);
    let (reached, untested) = (inspection.reached(&ran.coverage), inspection.untested(&ran.coverage));
    let unmeasured = reached.unmeasured.iter().map(|_| "unmeasured".to_owned());
    let functions = untested.iter().map(|finding| finding.text.split('`').nth(1).unwrap().to_owned());
    reached.gaps().into_iter().chain(unmeasured).chain(functions).collect::<Vec<_>>().join(" ")
}

#[test]
fn python_is_measured_when_imported_when_run_as_a_script_and_beside_its_own_coverage_tool() {
    let script = "import subprocess, sys\n\ndef test_it():\n    subprocess.check_call([sys.executable, 'cli.py'], ENV)\n";
    let files = [
        ("pyproject.toml", ""),
        ("lib.py", PYTHON),
        ("test_lib.py", PYTEST),
        ("cli.py", &format!("{PYTHON}sign(2)\n")),
    ];
    let Some(folder) = with_tools(".venv", &files) else { return };
    assert_eq!(gaps(&folder, Step::Detected, "lib.py"), "lib.py:3 lib.py:7 unused");
    assert_eq!(
        gaps(&folder, line("pytest --cov=lib --cov-fail-under=80"), "lib.py"),
        "lib.py:3 lib.py:7 unused"
    );
    assert_eq!(gaps(&folder, Step::Detected, "cli.py"), "cli.py:1-4 cli.py:7-8 sign unused");
    folder.write("test_cli.py", &script.replace(", ENV", ""));
    assert_eq!(gaps(&folder, Step::Detected, "cli.py"), "cli.py:3");
    folder.write("test_cli.py", &script.replace("ENV", "env={}"));
    assert_eq!(gaps(&folder, Step::Detected, "cli.py"), "unmeasured");
}

#[test]
fn each_javascript_runner_is_measured() {
    let test = "require('node:assert').equal(require('./lib.js').sign(2), 1)";
    for (script, suite) in [
        ("node --test", format!("require('node:test')('a', () => {test});")),
        // It lasts until c8's watchdog has started.
        (
            "c8 --check-coverage --lines 50 node --test",
            format!("require('node:test')('a', () => {test}); setTimeout(() => {{}}, 1000);"),
        ),
        ("mocha '*.test.js'", format!("it('a', () => {test});")),
        ("ava", format!("require('ava')('a', (t) => {{ {test}; t.pass(); }});")),
        ("jest", format!("test('a', () => {test});")),
        ("jest --coverage", format!("test('a', () => {test});")),
        ("jest --coverage --coverageProvider=v8", format!("test('a', () => {test});")),
    ] {
        let manifest = serde_json::json!({"scripts": {"test": script}}).to_string();
        let source = format!("{SCRIPT}module.exports = {{ sign }};\n");
        let files = [("package.json", &*manifest), ("lib.js", &source), ("a.test.js", &suite)];
        let Some(folder) = with_tools("node_modules", &files) else { return };
        assert_eq!(gaps(&folder, Step::Detected, "lib.js"), "lib.js:3 lib.js:7 unused", "{script}");
    }
}

#[test]
fn vitest_is_measured_through_its_source_maps_in_both_pools() {
    let source = format!("interface Unused {{\n  a: 1;\n}}\nexport {}", SCRIPT.replace("(n)", "(n: number)"));
    let suite =
        "import { test } from 'vitest';\nimport { sign } from './lib';\ntest('a', () => { sign(2); });\n";
    for script in ["vitest run", "vitest run --pool=threads"] {
        let manifest = serde_json::json!({"scripts": {"test": script}}).to_string();
        let files = [
            ("package.json", &*manifest),
            ("src/lib.ts", &source),
            ("src/a.test.ts", suite),
            ("tools/lib.ts", &source),
        ];
        let Some(folder) = with_tools("node_modules", &files) else { return };
        assert_eq!(
            gaps(&folder, Step::Detected, "src/lib.ts"),
            "src/lib.ts:6 src/lib.ts:10 unused",
            "{script}"
        );
        assert!(gaps(&folder, Step::Detected, "tools/lib.ts").ends_with(" sign unused"));
    }
}

#[test]
fn a_file_is_unmeasured_if_the_tests_may_have_run_a_built_copy() {
    let (source, suite) = (
        format!("{SCRIPT}exports.sign = sign;\n"),
        "require('node:test')('a', () => { require('./dist/lib.js').sign(2); });",
    );
    let files = [
        ("package.json", r#"{"scripts": {"test": "node --test"}}"#),
        ("src/lib.js", &source),
        ("dist/lib.js", &source),
        ("a.test.js", suite),
    ];
    let Some(folder) = with_tools("node_modules", &files) else { return };
    assert_eq!(gaps(&folder, Step::Detected, "src/lib.js"), "unmeasured");
}

#[test]
fn go_is_measured_across_packages_and_through_make() {
    if lacks("go version") || lacks("make --version") {
        return;
    }
    let mut folder = Folder::with(&[
        ("go.mod", "module example.test/m\n\ngo 1.19\n"),
        (
            "lib/lib.go",
            "package lib\n\nfunc Sign(n int) int {\n\tif n < 0 {\n\t\treturn -1\n\t}\n\treturn 1\n}\n\nfunc Unused() {\n\tSign(0)\n}\n",
        ),
        (
            "a_test.go",
            "package m\n\nimport (\n\t\"example.test/m/lib\"\n\t\"testing\"\n)\n\nfunc TestA(t *testing.T) { lib.Sign(2) }\n",
        ),
        ("Makefile", "test:\n\tgo test ./...\n"),
    ]);
    let expected = "lib/lib.go:5 lib/lib.go:11 Unused";
    assert_eq!(gaps(&folder, line("go test ./..."), "lib/lib.go"), expected);
    // Go 1.19 can be told of no path with a space in `GOFLAGS`.
    folder.copy = Some(Runner::new(folder.root.clone(), folder.outer.path().join("cache"), TIME_LIMIT));
    assert_eq!(gaps(&folder, line("make test"), "lib/lib.go"), expected);
}

#[test]
fn rust_is_measured_with_its_doc_tests_where_llvms_tools_are_installed() {
    if !marina_prerequisites::available(&[
        "sh",
        "-c",
        "test -x \"$(rustc --print target-libdir)/../bin/llvm-cov\"",
    ]) {
        return;
    }
    let source = "/// ```\n/// m::sign(2);\n/// ```\npub fn sign(n: i32) -> i32 {\n    if n < 0 {\n        return -1;\n    }\n    1\n}\n\
        pub fn unused() { sign(0); }\n";
    let folder = Folder::with(&[
        ("Cargo.toml", "[package]\nname = \"m\"\nedition = \"2021\"\n"),
        ("src/lib.rs", source),
    ]);
    assert_eq!(gaps(&folder, Step::Detected, "src/lib.rs"), "src/lib.rs:6 src/lib.rs:10 unused");
}

#[test]
fn a_report_counts_in_either_format_and_only_if_this_run_wrote_it() {
    let xml = "\u{feff}<?xml version='1.0'?><!DOCTYPE coverage SYSTEM 'c.dtd'><coverage><sources><source>src</source></sources>\
        <class filename='a.lua'><lines><line number='1' hits='2'/><line number='2' hits='0'/></lines></class></coverage>";
    let folder = Folder::with(&[
        ("src/a.lua", "a()\nb()\n"),
        ("lcov", "SF:src/a.lua\r\nDA:1,0\r\nDA:2,5\r\n"),
        ("xml", xml),
    ]);
    assert_eq!(gaps(&folder, line("cp lcov lcov.info"), "src/a.lua"), "src/a.lua:1");
    let old = std::fs::File::options().write(true).open(folder.root.join("lcov.info")).unwrap();
    old.set_modified(SystemTime::UNIX_EPOCH).unwrap();
    assert_eq!(gaps(&folder, line("true"), "src/a.lua"), "unmeasured");
    assert_eq!(gaps(&folder, line("cp xml coverage.xml"), "src/a.lua"), "src/a.lua:2");
}
