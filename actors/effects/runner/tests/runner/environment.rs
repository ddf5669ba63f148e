//! Trouble with the environment is not a failing test.

use marina_engine::project::check::Origin;

use super::*;
use crate::languages::python::PYTEST;

#[test]
fn a_withheld_variable_is_named_and_its_owner_can_pass_it() {
    if lacks(PYTEST) || ran_again_with(&[("SECRET_KEY", "made-up-for-tests")]) {
        return;
    }
    let mut folder =
        Folder::with(&[("test_a.py", "import os\ndef test_a(): print(os.environ['SECRET_KEY'])")]);
    let reason = folder.excuse(Step::Detected);
    assert!(
        reason.starts_with("SECRET_KEY was withheld") && reason.contains("MARINA_CODE_PASS_ENV=SECRET_KEY")
    );

    folder.copy = Some(folder.live_runner().passing(vec!["SECRET_KEY".to_owned()]));
    let ran = folder.run(test("-s"));
    assert_eq!((ran.exit, ran.output.contains(" $SECRET_KEY\n")), (Exit::Code(0), true));
}

#[test]
fn a_failure_that_has_nothing_to_do_with_a_withheld_variable_stays_one() {
    if ran_again_with(&[("SECRET_KEY", "made-up-for-tests")]) {
        return;
    }
    let folder = Folder::with(&[]);
    assert_eq!(folder.run(line("echo OTHER_SECRET_KEY is not set; false")).exit, Exit::Code(1));
    let ran = folder.run(line("echo signed with SECRET_KEY; false"));
    assert_eq!((ran.exit, ran.output.contains("[marina: SECRET_KEY was withheld")), (Exit::Code(1), true));
}

#[test]
fn a_withheld_variable_that_the_source_reads_is_named_though_the_failure_is_silent() {
    if ran_again_with(&[("JWT_SECRET", "made-up-for-tests")]) {
        return;
    }
    let ran = Folder::with(&[("try.sh", "test -n \"$JWT_SECRET\"")]).run(line("sh try.sh"));
    assert_eq!(
        (ran.exit, ran.output.matches("[marina: JWT_SECRET was withheld").count()),
        (Exit::Code(1), 1)
    );
}

#[test]
fn the_terminal_is_an_ordinary_one_whatever_marinas_is() {
    if ran_again_with(&[("TERM", "dumb")]) {
        return;
    }
    assert_eq!(Folder::with(&[]).run(line("echo $TERM")).output, "xterm\n");
}

#[test]
fn a_coverage_threshold_holds_only_for_the_whole_suite_on_its_own_source() {
    let files = [
        ("pytest.ini", "[pytest]\naddopts = --cov=calc --cov-fail-under=100"),
        ("calc.py", "def untested():\n    return 1"),
        ("test_a.py", "import calc\ndef test_a(): pass"),
    ];
    let Some(mut folder) = with_tools(".venv", &files) else { return };
    assert_eq!(folder.outcome(Step::Detected), counted(1, 1, 0, 0));
    assert_eq!(folder.outcome(test("test_a.py")), counted(0, 1, 0, 0));
    assert_eq!(folder.run_only(Step::Detected, only(&["test_a.py::test_a"], &[])).exit, Exit::Code(0));
    for (purpose, code) in [(Purpose::Candidate, 1), (Purpose::Proof, 0)] {
        folder.copy(purpose, &files);
        assert_eq!(folder.outcome(Step::Detected), counted(code, 1, 0, 0));
    }
}

#[test]
fn each_error_of_a_type_checker_that_marina_adds_has_an_id_that_outlasts_its_line() {
    if lacks("mypy --version") || lacks("tsc --version") {
        return;
    }
    let typescript = r#"{"compilerOptions": {"types": [], "lib": ["es5"], "pretty": true}}"#;
    let table: [(Files<'_>, _, _, _); 2] = [
        (
            &[("mypy.ini", "[mypy]\npretty = True"), ("setup.cfg", "")],
            "a.py",
            "size: int = ''",
            r#"- a.py: Incompatible types in assignment (expression has type "str", variable has type "int")  [assignment]"#,
        ),
        (
            &[("tsconfig.json", typescript), ("package.json", r#"{"scripts": {"test": "t"}}"#)],
            "a.ts",
            "const size: number = ''",
            "- a.ts: TS2322: Type 'string' is not assignable to type 'number'.",
        ),
    ];
    for (files, source, error, expected) in table {
        let folder = Folder::with(files);
        for blank_lines in ["", "\n\n"] {
            folder.write(source, &format!("{blank_lines}{error}"));
            let (runner, cancel) = (folder.runner(), Cancel::default());
            let plan =
                runner.plan(&[Step::Detected], &[source.to_owned()], Options::default(), &cancel).unwrap();
            assert_eq!(plan.checks[0].origin, Origin::Added);
            assert_eq!(ids(runner.run(&plan.checks[0], &cancel)), [expected]);
        }
    }
}
