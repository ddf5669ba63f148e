use marina_engine::project::check::CheckKind;
use marina_engine::project::options::{Dependencies, Scope, Typecheck};

use super::*;

const PYTHON: Files<'_> = &[
    ("pyproject.toml", ""),
    ("app/parser.py", ""),
    ("app/lonely.py", ""),
    ("tests/test_parser.py", ""),
    ("tests/test_user.py", "from app import (\n    other,\n    parser,\n)"),
    ("tests/test_other.py", "# parser\nimport app.other"),
];

fn options(scope: Scope) -> Options {
    Options { scope, dependencies: Dependencies::None, ..Options::default() }
}

fn plan(folder: &Folder, changed: &str, options: Options) -> Result<Plan, String> {
    let changed: Vec<String> = changed.split_whitespace().map(str::to_owned).collect();
    folder.runner().plan(&[Step::Detected], &changed, options, &Cancel::default()).map_err(|reason| reason.0)
}

fn planned(folder: &Folder, changed: &str, options: Options) -> String {
    let checks = plan(folder, changed, options).unwrap().checks;
    checks.iter().map(|check| check.argv.0.join(" ")).collect::<Vec<_>>().join("; ")
}

#[test]
fn relevant_tests_run_alone_only_when_they_answer_for_the_whole_change() {
    let script = |script| format!(r#"{{"scripts": {{"test": "{script}"}}}}"#);
    let (jest, fixed) = (script("jest --ci"), script("mocha test"));
    let javascript = |manifest| {
        [
            ("package.json", manifest),
            ("test/b.test.js", "require('../src/a')"),
            ("test/c.test.js", "import '../a'"),
        ]
    };
    let go: Files<'_> = &[("go.mod", ""), ("a/a_test.go", ""), ("b/b.go", "")];
    let java =
        |marker| [(marker, ""), ("src/test/java/ATest.java", ""), ("src/test/java/BTest.java", "new A()")];
    for (files, changed, expected) in [
        (PYTHON, "app/parser.py README.md", "python -m pytest tests/test_parser.py tests/test_user.py"),
        (PYTHON, "tests/test_other.py tests/test_gone.py", "python -m pytest tests/test_other.py"),
        (PYTHON, "app/parser.py app/lonely.py", "python -m pytest"),
        (PYTHON, "app/parser.py pyproject.toml", "python -m pytest"),
        (PYTHON, "", "python -m pytest"),
        (&javascript(&*jest), "src/a/index.ts", "npm run test -- test/b.test.js"),
        (&javascript(&*fixed), "src/a.js", "npm run test"),
        (go, "a/a.go", "go test -v -count=1 ./a"),
        (go, "a/a.go b/b.go", "go test -v -count=1 ./..."),
        (&java("pom.xml"), "src/main/java/A.java", "mvn -B -q test -Dtest=ATest,BTest"),
        (&java("build.gradle.kts"), "src/main/java/B.java", "gradle test -q --tests BTest"),
        (&[("Cargo.toml", ""), ("tests/a.rs", "")], "tests/a.rs", "cargo test --no-fail-fast"),
    ] {
        assert_eq!(planned(&Folder::with(files), changed, options(Scope::Auto)), expected, "{changed}");
    }
}

#[test]
fn each_scope_has_its_checks_and_only_the_whole_suite_has_the_budget() {
    let folder = Folder::with(PYTHON);
    let shape = |scope| {
        let plan =
            plan(&folder, "tests/test_user.py", Options { budget_ms: Some(7), ..options(scope) }).unwrap();
        (
            plan.checks.iter().map(|check| (check.argv.0.len(), check.budget_ms)).collect::<Vec<_>>(),
            plan.notes,
        )
    };
    let note = "scope: only 1 test target relevant to the change; `scope:full` runs every test".to_owned();
    assert_eq!(shape(Scope::Changed), (vec![(4, None)], vec![note]));
    assert_eq!(shape(Scope::Full), (vec![(3, Some(7))], vec![]));
    assert_eq!(shape(Scope::ChangedThenFull), (vec![(4, None), (3, Some(7))], vec![]));
    let refusal = plan(&folder, "app/lonely.py", options(Scope::Changed)).unwrap_err();
    assert_eq!(refusal, "No tests are relevant to the change. Use `scope:full`.");
}

#[test]
fn past_twenty_five_targets_auto_runs_everything_and_changed_says_what_it_left_out() {
    let folder = Folder::with(&[]);
    (0..26).for_each(|n| folder.write(&format!("test_{n}.py"), "import calc"));
    assert_eq!(planned(&folder, "calc.py", options(Scope::Auto)), "python -m pytest");
    let plan = plan(&folder, "calc.py", options(Scope::Changed)).unwrap();
    assert_eq!(plan.checks[0].argv.0.len(), 3 + 25);
    assert!(plan.notes[0].contains("25 test targets of 26"), "{:?}", plan.notes);
}

#[test]
fn a_proof_has_the_live_scope_with_deleted_tests_and_without_new_ones() {
    let mut folder = Folder::with(&[("test_new.py", ""), ("test_other.py", "")]);
    folder.copy(Purpose::Proof, &[("test_gone.py", ""), ("test_other.py", "")]);
    assert_eq!(
        planned(&folder, "test_new.py test_gone.py", options(Scope::Auto)),
        "python -m pytest test_gone.py"
    );
    assert_eq!(planned(&folder, "test_gone.py", options(Scope::Auto)), "python -m pytest");
}

#[test]
fn a_configured_type_checker_runs_first_unless_it_is_off_or_in_the_chain() {
    let scripts = |more| format!(r#"{{"scripts": {{"test": "t"{more}}}}}"#);
    let [plain, typed, built] = ["", r#", "typecheck": "c""#, r#", "build": "tsc -b""#].map(scripts);
    let typescript = |manifest| [("package.json", manifest), ("tsconfig.json", "")];
    let python = |settings| [("pyproject.toml", settings), ("a.py", "")];
    for (files, on, off) in [
        (typescript(&*plain), "tsc --noEmit; ", "npm run test"),
        (typescript(&typed), "npm run typecheck; ", "npm run test"),
        (typescript(&built), "", "npm run test; npm run build"),
        (python("[tool.mypy]"), "mypy a.py; ", "python -m pytest"),
        (python("[tool.mypy]\nfiles = 'src'"), "mypy; ", "python -m pytest"),
        (python("[tool.pyright]"), "pyright a.py; ", "python -m pytest"),
    ] {
        let (folder, full) = (Folder::with(&files), options(Scope::Full));
        assert_eq!(planned(&folder, "a.py gone.py", full), format!("{on}{off}"));
        assert_eq!(planned(&folder, "a.py", Options { typecheck: Typecheck::Off, ..full }), off);
    }
}

#[test]
fn a_type_checker_that_marina_adds_is_not_pointed_at_tests() {
    let folder = Folder::with(&[("pyproject.toml", "[tool.mypy]"), ("a.py", ""), ("tests/helper.py", "")]);
    assert_eq!(planned(&folder, "a.py tests/helper.py", options(Scope::Full)), "mypy a.py; python -m pytest");
}

#[test]
fn each_language_with_tests_and_changes_is_checked() {
    let folder = Folder::with(&[
        ("Cargo.toml", ""),
        ("tests/a.rs", ""),
        ("go.mod", ""),
        ("a_test.go", ""),
        ("package.json", "{}"),
    ]);
    let expected = "go test -v -count=1 ./...; cargo test --no-fail-fast";
    assert_eq!(planned(&folder, "a.go b.go c.rs d.js", options(Scope::Auto)), expected);
}

#[test]
fn a_repository_with_no_project_gets_a_labelled_whitespace_check() {
    let mut folder = Folder::with(&[("notes.txt", "tidy\n")]);
    assert!(folder.by_hand("git init") && folder.by_hand("git add ."));
    let plan = folder.plan(Step::Detected).unwrap();
    assert_eq!(plan.checks[0].kind, CheckKind::Whitespace);
    assert_eq!(plan.notes, ["whitespace-only: no project was found, so no tests ran"]);
    assert_eq!(folder.outcome(Step::Detected), (Exit::Code(0), None));
    assert!(
        folder.by_hand("git -c user.name=a -c user.email=a@example.com -c commit.gpgSign=false commit -m a")
    );
    folder.write("notes.txt", "untidy \n");
    let untidy = folder.run(Step::Detected);
    assert_eq!((untidy.exit, untidy.output.contains("trailing whitespace")), (Exit::NoTests(2), true));
    folder.copy(Purpose::Candidate, &[]);
    assert_eq!(folder.planned(Step::Detected), "git diff --cached --check");
    folder.copy(Purpose::Delivery, &[]);
    assert!(folder.plan(Step::Detected).unwrap_err().starts_with("No tests were found"));
}

#[test]
fn a_budget_replaces_the_time_limit() {
    let folder = Folder::with(&[("pom.xml", "")]);
    folder.write_program("mvnw", "sleep 600");
    let plan = plan(&folder, "", Options { budget_ms: Some(50), ..Options::default() }).unwrap();
    assert_eq!(folder.runner().run(&plan.checks[0], &Cancel::default()).exit, Exit::TimedOut);
}

#[test]
fn a_language_with_tests_needs_no_manifest_to_be_checked() {
    let unprobed =
        Options { dependencies: marina_engine::project::options::Dependencies::None, ..options(Scope::Full) };
    for (path, text, changed, expected) in [
        ("test_calc.py", "", "a.go b.go calc.py", "; python -m pytest"),
        ("ui.test.js", "require('node:test')", "a.go b.go ui.js", "; node --test"),
        ("test_calc.py", "", "a.go", "; python -m pytest"),
        ("tests/generate.py", "", "a.go b.go calc.py", ""),
        ("tests/fixtures/test_a.py", "", "a.go b.go calc.py", ""),
    ] {
        let folder = Folder::with(&[("go.mod", ""), ("a_test.go", ""), (path, text)]);
        assert_eq!(planned(&folder, changed, unprobed), format!("go test -v -count=1 ./...{expected}"));
    }
}
