use std::os::unix::fs::symlink;

use marina_engine::project::check::Confined;

use super::*;
use crate::languages::python::{CALC, CASE, PYTEST, VENV, bare};
use crate::languages::rust::manifest;

const PASSED: &str = "+ test_a.py::Case::test_value";
const FAILED: &str = "- test_a.py::Case::test_value";
const UNLOADABLE: &str = "! test_a.py";

/// Says to Python what the import hook of an editable install does.
const FINDER: &str = "import sys, importlib.util
class Finder:
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        if name == 'calc': return importlib.util.spec_from_file_location(name, 'LIVE/code/calc.py')
sys.meta_path.append(Finder)
";

fn install(folder: &Folder, files: &[(&str, &str)]) {
    let library = fs::read_dir(folder.root.join(".venv/lib")).unwrap().next().unwrap().unwrap().path();
    for (name, text) in files {
        let path = library.join("site-packages").join(name);
        folder.write(path.to_str().unwrap(), &text.replace("LIVE", folder.root.to_str().unwrap()));
    }
}

/// The live module is right. The copy's is wrong and then absent, and the tests must see both.
fn assert_confined(mut folder: Folder, module: &str) {
    let unittest = || command("python -m unittest test_a");
    assert_eq!(folder.ids(unittest()), [PASSED]);
    folder.copy(Purpose::Candidate, &[("test_a.py", CASE), (module, "VALUE = 2")]);
    assert_eq!(folder.ids(unittest()), [FAILED]);
    folder.copy(Purpose::Delivery, &[("test_a.py", CASE)]);
    assert_eq!(folder.ids(unittest()), [UNLOADABLE]);
}

#[test]
fn no_kind_of_install_leads_from_a_copy_to_the_projects_other_source() {
    if lacks(VENV) {
        return;
    }
    let layout = "[tool.setuptools]\npackage-dir = {\"\" = \"code\"}";
    for (pyproject, installed) in [
        ("", &[("calc.pth", "LIVE/code")][..]),
        ("", &[("calc.pth", "import hook"), ("hook.py", FINDER)]),
        (layout, &[("calc.py", CALC)]),
    ] {
        let folder = bare(&[("code/calc.py", CALC), ("test_a.py", CASE), ("pyproject.toml", pyproject)]);
        install(&folder, installed);
        assert_confined(folder, "code/calc.py");
    }
}

#[test]
fn an_inherited_import_path_leads_to_the_copy() {
    if lacks(VENV) {
        return;
    }
    let link = TempDir::new().unwrap();
    if ran_again_with(&[("PYTHONPATH", link.path().join("code").to_str().unwrap())]) {
        return;
    }
    let folder = bare(&[("code/calc.py", CALC), ("test_a.py", CASE)]);
    symlink(folder.root.join("code"), std::env::var("PYTHONPATH").unwrap()).unwrap();
    assert_confined(folder, "code/calc.py");
}

#[test]
fn a_deleted_module_is_not_found_in_an_installed_release_but_a_library_is() {
    if lacks(VENV) {
        return;
    }
    let files = [("pyproject.toml", "[project]\nname = \"My-Calc\""), ("test_a.py", CASE)];
    for (distribution, expected) in [("my_calc", UNLOADABLE), ("library", PASSED)] {
        let mut folder = bare(&files);
        install(
            &folder,
            &[("calc.py", CALC), (&format!("{distribution}-1.0.dist-info/RECORD"), "calc.py,,")],
        );
        folder.copy(Purpose::Candidate, &files);
        assert_eq!(folder.ids(Step::Detected), [expected]);
    }
}

/// Only a dotted name crashes an import hook that gets its arguments wrong. With a plain one, pytest
/// silently does without rewriting, and the failure no longer shows its values.
#[test]
fn pytest_imports_and_rewrites_the_tests_of_a_copy_in_a_package_or_not() {
    if lacks(PYTEST) {
        return;
    }
    let tests = "import calc\ndef test_value(): assert calc.VALUE == 1";
    for neighbour in ["tests/__init__.py", "tests/conftest.py"] {
        let files = |calc| {
            [("pyproject.toml", ""), ("calc.py", calc), (neighbour, ""), ("tests/test_paging.py", tests)]
        };
        let mut folder = Folder::with(&files(CALC));
        folder.copy(Purpose::Candidate, &files(CALC));
        assert_eq!(folder.ids(Step::Detected), ["+ tests/test_paging.py::test_value"], "{neighbour}");
        folder.copy(Purpose::Candidate, &files("VALUE = 2"));
        assert!(folder.run(Step::Detected).output.contains("assert 2 == 1"), "{neighbour}");
    }
}

#[test]
fn cargo_rebuilds_what_differs_from_the_last_copy_and_no_more() {
    let shared = TempDir::new().unwrap();
    if ran_again_with(&[("CARGO_TARGET_DIR", shared.path().to_str().unwrap())]) {
        return assert_eq!(fs::read_dir(shared.path()).unwrap().count(), 0);
    }
    let mut folder = Folder::with(&[]);
    let top = manifest("a", "[lib]\ndoctest = false\n[dependencies]\nb = { path = \"b\" }\n[workspace]");
    let member = manifest("b", "[lib]\ndoctest = false\ntest = false");
    let mut run = |purpose, value: u8| {
        let source = format!("#[test] fn right() {{ assert_eq!(b::ONE, {value}) }}");
        let library = ("b/src/lib.rs", "pub const ONE: u8 = 1;");
        let files = [("Cargo.toml", &*top), ("src/lib.rs", &source), ("b/Cargo.toml", &member), library];
        let copy = folder.copy(purpose, &files);
        let ran = folder.run(Step::Detected);
        assert!(!copy.join("target").exists() && !copy.join("Cargo.lock").exists());
        let compiled = |name: &&str| ran.output.contains(&format!("Compiling {name} "));
        (ran.exit == Exit::Code(0), ["a", "b"].into_iter().filter(compiled).collect::<String>())
    };
    for (purpose, value, passes, compiled) in [
        (Purpose::Candidate, 1, true, "ab"),
        (Purpose::Candidate, 1, true, ""),
        (Purpose::Candidate, 2, false, "a"),
        (Purpose::Candidate, 1, true, "a"),
        (Purpose::Proof, 2, false, "ab"),
        (Purpose::Candidate, 1, true, "ab"),
    ] {
        assert_eq!(run(purpose, value), (passes, compiled.to_owned()), "{purpose:?} with {value}");
    }
}

#[test]
fn cargo_notices_a_file_that_a_build_script_reads_unannounced() {
    let script = r#"fn main() {
        println!("cargo:rerun-if-changed=build.rs");
        println!("cargo:rustc-env=THERE={}", std::path::Path::new("data").exists());
    }"#;
    let top = manifest("a", "[lib]\ndoctest = false\n[workspace]");
    let source = r#"#[test] fn there() { assert_eq!(env!("THERE"), "true") }"#;
    let files = [("Cargo.toml", &*top), ("build.rs", script), ("src/lib.rs", source), ("data", "")];
    let mut folder = Folder::with(&[]);
    folder.copy(Purpose::Candidate, &files);
    assert_eq!(folder.outcome(Step::Detected), counted(0, 1, 0, 0));
    folder.copy(Purpose::Candidate, &files[..3]);
    assert_eq!(folder.outcome(Step::Detected), counted(101, 0, 1, 0));
}

#[test]
fn modules_above_a_copy_do_not_count_unless_the_probe_is_off() {
    let files = [("package.json", r#"{"scripts": {"test": "t"}, "dependencies": {"a": "1"}}"#)];
    let mut folder = Folder::with(&files);
    folder.write("../node_modules/a/index.js", "");
    assert_eq!(folder.planned(Step::Detected), "npm run test");
    for (purpose, step) in [(Purpose::Candidate, Step::Detected), (Purpose::Delivery, command("npm test"))] {
        folder.copy(purpose, &files);
        assert!(folder.plan(step.clone()).unwrap_err().contains("`dependencies:auto`"));
        let options = Options {
            dependencies: marina_engine::project::options::Dependencies::None,
            ..Options::default()
        };
        assert_eq!(folder.runner().plan(&[step], &[], options, &Cancel::default()).unwrap().checks.len(), 1);
    }
}

#[test]
fn a_confined_copy_cannot_write_to_the_live_folder_even_in_temporary_space() {
    let mut folder = Folder::with(&[("data", "live")]).confined();
    if matches!(folder.runner().confinement(), Confined::Partly { has_landlock: false, .. }) {
        return;
    }
    let copy = folder.copy(Purpose::Candidate, &[]);
    symlink(&folder.root, copy.join("borrowed")).unwrap();
    assert_eq!(folder.run(line("cat borrowed/data > own && mktemp")).exit, Exit::Code(0));
    for write in ["echo copy > borrowed/data", "rm borrowed/data", "mkdir borrowed/new"] {
        let output = folder.run(line(write)).output;
        assert!(output.contains("Read-only file system") || output.contains("Permission denied"), "{write}");
    }
    let excuse = folder.excuse(line(&format!("echo copy > '{}/data'", folder.root.display())));
    assert!(excuse.starts_with("It tried to write to the live folder, which is read-only for a copy: "));
    assert_eq!(fs::read_to_string(folder.root.join("data")).unwrap(), "live");
}

#[test]
fn vitest_checks_types_without_writing_into_its_borrowed_package() {
    let settings =
        r#"{"compilerOptions": {"types": [], "lib": ["es5"], "skipLibCheck": true, "module": "preserve"}}"#;
    let tests = "import {it, expectTypeOf} from 'vitest'\nit('a', () => { expectTypeOf(1).toBeNumber() })";
    let files = [("package.json", "{}"), ("tsconfig.json", settings), ("a.test-d.ts", tests)];
    let Some(folder) = with_tools("node_modules", &files).filter(|_| !lacks("tsc --version")) else { return };
    let package = walkdir::WalkDir::new(project_tools().join("node_modules/vitest"));
    assert_eq!(folder.ids(line("vitest --typecheck")), ["+ a.test-d.ts > a"]);
    assert!(
        !package.into_iter().any(|entry| entry.unwrap().path().to_string_lossy().ends_with(".tsbuildinfo"))
    );
}

/// Unconfined, so that only the guard against pnpm stands in its way.
#[test]
fn pnpm_does_not_install_again_for_a_copy() {
    if lacks("pnpm --version") {
        return;
    }
    let manifest = r#"{"scripts": {"test": "node --test"}, "dependencies": {"own": "link:./own"}}"#;
    let tests = "require('node:test')('a', () => require('own'))";
    let files = [("package.json", manifest), ("own/index.js", ""), ("a.test.js", tests)];
    let mut folder = Folder::with(&files);
    assert!(folder.by_hand("pnpm install --offline"));
    let installed = |root: &PathBuf| {
        let entries = walkdir::WalkDir::new(root.join("node_modules")).sort_by_file_name().into_iter();
        let stamp =
            |entry: walkdir::DirEntry| (entry.metadata().unwrap().modified().unwrap(), entry.into_path());
        entries.map(|entry| stamp(entry.unwrap())).collect::<Vec<_>>()
    };
    let before = installed(&folder.root);
    let copy = folder.copy(Purpose::Proof, &files);
    fs::copy(folder.root.join("pnpm-lock.yaml"), copy.join("pnpm-lock.yaml")).unwrap();
    symlink(folder.root.join("node_modules"), copy.join("node_modules")).unwrap();
    assert_eq!(folder.planned(Step::Detected), "pnpm run test");
    assert_eq!(folder.ids(Step::Detected), ["+ a.test.js > a"]);
    assert_eq!(installed(&folder.root), before);
}

#[test]
fn uv_runs_a_copy_in_the_live_environment_and_installs_nothing_there() {
    if lacks("uv --version") || lacks(VENV) {
        return;
    }
    let project = "[project]\nname = 'calc'\nversion = '1'\ndependencies = ['never-installed']";
    let files = |calc| [("pyproject.toml", project), ("calc.py", calc), ("test_a.py", CASE)];
    let mut folder = bare(&files(CALC)).confined();
    let copy = folder.copy(Purpose::Candidate, &files("VALUE = 2"));
    assert_eq!(folder.ids(line("uv run --offline python -m unittest")), [FAILED]);
    assert!(!copy.join(".venv").exists());
}

#[test]
fn a_line_that_names_the_virtual_environment_finds_it_in_a_copy_and_one_that_makes_it_gets_its_own() {
    if lacks(VENV) {
        return;
    }
    let mut folder = Folder::with(&[("api/calc.py", CALC)]);
    assert!(folder.by_hand("python3 -m venv --without-pip api/.venv"));
    let copy = folder.copy(Purpose::Candidate, &[("api/calc.py", "VALUE = 2"), ("api/test_a.py", CASE)]);
    for start in [".venv/bin/python", ". .venv/bin/activate && python"] {
        assert_eq!(folder.outcome(line(&format!("cd api && {start} -m unittest"))), counted(1, 0, 1, 0));
        assert!(!copy.join("api/.venv").is_symlink());
    }
    let making = line("cd api && python3 -m venv --without-pip .venv && touch .venv/new");
    assert_eq!(folder.run(making).exit, Exit::Code(0));
    assert!(!folder.root.join("api/.venv/new").exists());
}

#[test]
fn what_a_crash_left_in_the_cache_goes_with_the_next_check() {
    let folder = Folder::with(&[("../a cache/scratch/left/report", "")]);
    assert!(folder.by_hand("git init"));
    assert_eq!(folder.run(command("git status")).exit, Exit::Code(0));
    assert_eq!(fs::read_dir(folder.outer.path().join("a cache/scratch")).unwrap().count(), 0);
}
