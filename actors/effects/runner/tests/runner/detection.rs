use std::os::unix::fs::symlink;

use marina_engine::project::check::{CheckKind, Project};

use super::*;

const SCRIPTS: &str = r#"{"scripts": {"build": "b", "test": "t", "lint": "l", "typecheck": "c"}}"#;

fn marker(files: &[(&str, &str)], changed: &[&str]) -> Option<String> {
    let changed: Vec<String> = changed.iter().map(|&path| path.to_owned()).collect();
    Folder::with(files).runner().detect(&changed).map(|it| format!("{} by {}", it.language, it.marker))
}

#[test]
fn a_project_is_described_from_its_files() {
    let expected = Project {
        language: "Rust".to_owned(),
        marker: "Cargo.toml".to_owned(),
        package_manager: Some("cargo".to_owned()),
        checks: vec![Check::new(CheckKind::Test, Argv::of(&["cargo", "test", "--no-fail-fast"]))],
        missing: Vec::new(),
        problem: None,
    };
    assert_eq!(Folder::with(&[("Cargo.toml", "[package]")]).runner().detect(&[]), Some(expected));
}

#[test]
fn the_changed_files_choose_between_languages_and_then_the_tests_do() {
    let both = [("pyproject.toml", ""), ("tests/test_a.py", ""), ("package.json", SCRIPTS)];
    assert_eq!(marker(&both, &["a.go"]).unwrap(), "Python by pyproject.toml");
    assert_eq!(marker(&both, &["a.ts", "b.js", "c.py"]).unwrap(), "JavaScript by package.json");
    assert_eq!(marker(&[("setup.cfg", ""), ("go.mod", "")], &[]).unwrap(), "Go by go.mod");
    assert_eq!(marker(&[("package.json", "{}"), ("a_test.py", "")], &[]).unwrap(), "Python by a_test.py");
    assert_eq!(marker(&[("tests/check.py", "")], &[]).unwrap(), "Python by tests/check.py");
    assert_eq!(marker(&[("notes.py", "")], &["notes.py"]), None);
}

#[test]
fn steps_become_the_commands_that_a_person_would_type() {
    let workspace: &[_] = &[("Cargo.toml", "[workspace]")];
    let go: &[_] = &[("go.mod", ""), ("a/a.go", "")];
    let npm: &[_] = &[("package.json", SCRIPTS)];
    let tools: &[_] = &[("pyproject.toml", "\u{feff}[tool.mypy]\r\n[tool.ruff.lint]\r\n")];
    let marked = format!("\u{feff}{SCRIPTS}\r\n");
    for (files, step, expected) in [
        (workspace, Step::Detected, "cargo test --workspace --no-fail-fast"),
        (workspace, test("-p a tests/b.rs"), "cargo test --no-fail-fast -p a --test=b"),
        (workspace, Step::Typecheck, "cargo check --workspace --all-targets"),
        (workspace, Step::Lint, "cargo clippy --workspace --all-targets"),
        (workspace, Step::Build, "cargo build --workspace"),
        (go, test("-run a"), "go test -v -count=1 -run a ./..."),
        (go, test("a/a_test.go"), "go test -v -count=1 ./a"),
        (go, Step::Lint, "go vet ./..."),
        (npm, Step::Detected, "npm run typecheck; npm run lint; npm run test; npm run build"),
        (npm, test("a.js"), "npm run test -- a.js"),
        (&[("package.json", &marked), ("pnpm-lock.yaml", "")], test("a.js"), "pnpm run test a.js"),
        (&[("package.json", "{}"), ("tsconfig.json", "")], Step::Typecheck, "tsc --noEmit"),
        (tools, Step::Typecheck, "mypy ."),
        (tools, Step::Lint, "ruff check ."),
        (&[("setup.cfg", "[mypy]\nfiles = src\n")], Step::Typecheck, "mypy"),
        (&[("setup.py", ""), ("pyrightconfig.json", "")], Step::Typecheck, "pyright"),
        (&[("manage.py", "")], test("shop/tests.py::Cart"), "python manage.py test shop.tests.Cart"),
        (&[("tests/runtests.py", "")], test("tests/basic/ -v 2"), "python tests/runtests.py basic -v 2"),
    ] {
        assert_eq!(Folder::with(files).planned(step), expected);
    }
}

#[test]
fn a_step_that_cannot_run_says_why() {
    let placeholder = r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#;
    let uninstalled =
        r#"{"packageManager": "yarn@4", "scripts": {"test": "t"}, "dependencies": {"absent": "1"}}"#;
    for (file, step, expected) in [
        (("notes.txt", ""), Step::Detected, "No tests were found: this folder has no"),
        (("setup.py", ""), Step::Build, "This Python project has no build command."),
        (
            ("pyproject.toml", "\n[tool"),
            Step::Detected,
            "pyproject.toml is malformed: unclosed table, expected `]` at line 2",
        ),
        (("Cargo.toml", "= 1"), Step::Detected, "Cargo.toml is malformed: "),
        (
            ("package.json", "{,}"),
            Step::Detected,
            "package.json is malformed: key must be a string at line 1",
        ),
        (("package.json", placeholder), Step::Detected, "package.json has no test script"),
        (("package.json", uninstalled), Step::Detected, "Run `yarn install`."),
        (("package.json", SCRIPTS), Step::DashboardBuild, "no `dashboard:build` script"),
        (("go.mod", ""), test("-exec x"), "the flag `-exec` is not among the inert ones"),
        (("go.mod", ""), command("touch a"), "only a project's checks and read-only Git can run"),
    ] {
        let reason = Folder::with(&[file]).plan(step).unwrap_err();
        assert!(reason.contains(expected), "{reason}");
    }
}

#[test]
fn a_package_in_a_monorepo_uses_the_lockfile_and_modules_above_it() {
    let manifest = r#"{"scripts": {"test": "jest"}, "devDependencies": {"jest": "1"}}"#;
    let files = [("bun.lock", ""), ("node_modules/jest/index.js", ""), ("apps/a/package.json", manifest)];
    assert_eq!(Folder::with(&files).inside("apps/a").planned(Step::Detected), "bun run test");
}

#[test]
fn a_selector_cannot_leave_through_a_link() {
    let folder = Folder::with(&[("package.json", SCRIPTS)]);
    symlink(folder.outer.path(), folder.root.join("build")).unwrap();
    for step in [
        test("build/a.test.js"),
        command("pytest build::test_a"),
        command("python -m unittest build.test_a"),
        command("python -m unittest discover -s=build"),
        command("go test ./build/..."),
    ] {
        let reason = folder.plan(step).unwrap_err();
        assert!(reason.contains("leads outside the workspace"), "{reason}");
    }
    assert_eq!(folder.planned(Step::Build), "npm run build");
}

#[test]
fn a_program_that_is_absent_is_missing_and_a_cancelled_check_is_not_started() {
    let runner = Folder::with(&[]).runner();
    let check = |program| Check::new(CheckKind::Test, Argv::of(&[program, "test"]));
    let cancel = Cancel::default();
    let reason = "`no-such-runner` was not found. Install it or add its folder to PATH.".to_owned();
    assert_eq!(runner.run(&check("no-such-runner"), &cancel).exit, Exit::Missing { reason });
    cancel.cancel();
    assert_eq!(runner.run(&check("cargo"), &cancel).exit, Exit::Cancelled);
}
