//! Which projects a repository holds, and which of them a change is checked in.

use marina_engine::project::options::{Dependencies, Scope};

use super::*;
use crate::languages::python::{CALC, CASE, VENV, bare};

const NPM: &str = r#"{"scripts": {"test": "node --test"}}"#;
const GO: &str = "go test -v '-count=1' ./...";

/// The checks of a submission.
fn checks(folder: &Folder, changed: &str) -> String {
    let changed: Vec<String> = changed.split_whitespace().map(str::to_owned).collect();
    let options = Options { scope: Scope::Full, dependencies: Dependencies::None, ..Options::default() };
    let plan = folder.runner().plan(&[Step::Detected], &changed, options, &Cancel::default()).unwrap();
    plan.checks.iter().map(Check::to_string).collect::<Vec<_>>().join("; ")
}

#[test]
fn each_toolchain_is_known_by_its_files() {
    let table: &[(Files<'_>, &str)] = &[
        (&[("Makefile", "all: a\ncheck: a\n\t./a --self-test\n")], "make check"),
        (
            &[("CMakeLists.txt", "include(CTest)"), ("Makefile", "test:\n\tctest\n")],
            "ctest --output-on-failure",
        ),
        (
            &[("Rakefile", "Rake::TestTask.new(:test)"), ("Gemfile", ""), ("Gemfile.lock", "")],
            "bundle exec rake test",
        ),
        (&[("Gemfile", ""), ("spec/a_spec.rb", "")], "rspec"),
        (&[("composer.json", "{}"), ("phpunit.xml.dist", "")], "phpunit"),
        (&[("tests/a.bats", ""), ("tests/test_helper/bats-support/test/b.bats", "")], "bats tests"),
        (&[("pom.xml", ""), ("mvnw", "")], "./mvnw -B -q test"),
        (&[("settings.gradle.kts", ""), ("gradlew", "")], "./gradlew test -q"),
        (&[("runtests.py", ""), ("setup.py", "")], "python runtests.py"),
        (&[("manage.py", "import django")], "python manage.py test"),
        (&[("manage.py", "import django"), ("pytest.ini", "[pytest]")], "python -m pytest"),
    ];
    for (files, expected) in table {
        assert_eq!(checks(&Folder::with(files), ""), *expected);
    }
}

#[test]
fn a_vendored_script_does_not_make_a_c_project_python() {
    for script in ["tests/generate.py", "test/unity/auto/test_summary.py", "third_party/x/test_x.py"] {
        let files = [("Makefile", "test: run\n\t./run\n"), ("a.c", ""), (script, "def test_a(): pass")];
        assert_eq!(checks(&Folder::with(&files), &format!("a.c {script}")), "make test", "{script}");
    }
}

#[test]
fn a_make_target_is_left_out_only_if_it_does_no_more_than_start_a_known_runner() {
    let folder = Folder::with(&[("go.mod", ""), ("a_test.go", ""), ("Makefile", "test:\n\tgo test ./...\n")]);
    assert_eq!(checks(&folder, "a.go"), GO);
    folder.write("Makefile", "test:\n\tgo test ./...\n\t./smoke.sh\n");
    assert_eq!(checks(&folder, "a.go"), "make test");

    for (script, expected) in
        [("runtests.py", "python runtests.py"), ("manage.py test", "python manage.py test")]
    {
        let makefile = format!("test:\n\t./{script}\n");
        let files = [(script.trim_end_matches(" test"), "import django"), ("Makefile", &makefile)];
        assert_eq!(checks(&Folder::with(&files), ""), expected);
    }
}

#[test]
fn a_runtests_py_may_be_silent_only_if_it_stands_on_no_known_runner() {
    if lacks(VENV) {
        return;
    }
    for (script, is_exit_only) in [("assert True", true), ("import unittest", false)] {
        let ran = Folder::with(&[("runtests.py", script)]).run(Step::Detected);
        assert_eq!((ran.exit, ran.is_exit_only), (Exit::Code(0), is_exit_only));
    }
}

#[test]
fn a_script_that_the_test_script_runs_is_no_check_of_its_own() {
    for (test, expected) in [
        ("pnpm lint && npm run -s typecheck && vitest", "npm run test"),
        ("biome lint && npm run typecheck:tests", "npm run typecheck; npm run lint; npm run test"),
    ] {
        let scripts = serde_json::json!({"test": test, "pretest": "yarn build", "lint": "l", "typecheck": "t", "build": "b"});
        let folder = Folder::with(&[("package.json", &serde_json::json!({"scripts": scripts}).to_string())]);
        assert_eq!(checks(&folder, ""), expected);
    }
}

#[test]
fn a_lint_script_that_rewrites_files_runs_only_when_it_is_asked_for() {
    let folder =
        Folder::with(&[("package.json", r#"{"scripts": {"test": "t", "lint": "biome lint --write"}}"#)]);
    assert_eq!(
        [Step::Detected, Step::Lint].map(|step| folder.planned(step)),
        ["npm run test", "npm run lint"]
    );
    assert_eq!(
        folder.plan(Step::Detected).unwrap().notes,
        ["the `lint` script did not run, since it rewrites files"]
    );
}

#[test]
fn a_package_is_built_before_tests_that_run_what_was_built() {
    let manifest =
        r#"{"name": "@x/a", "exports": {".": "./dist/a.js"}, "scripts": {"test": "mocha", "build": "b"}}"#;
    let [before, after] = ["npm run build; npm run test", "npm run test; npm run build"];
    for (specifier, expected) in
        [("../dist/a", before), ("..", before), ("@x/a/b", before), ("../src/a", after)]
    {
        let folder =
            Folder::with(&[("package.json", manifest), ("test/a.js", &format!("require('{specifier}')"))]);
        assert_eq!(checks(&folder, ""), expected, "{specifier}");
    }
}

#[test]
fn every_language_at_the_root_is_checked_and_the_nearest_project_of_each_changed_file() {
    let folder = Folder::with(&[
        ("go.mod", ""),
        ("a_test.go", ""),
        ("test_a.py", ""),
        ("tools/go.mod", ""),
        ("tools/deep/b_test.go", ""),
        ("web/package.json", NPM),
        ("tests/fixtures/app/package.json", NPM),
        ("untested/go.mod", ""),
        ("untested/c.go", ""),
    ]);
    let root = format!("{GO}; python -m pytest");
    for (changed, more) in [
        ("README.md web/README.md tests/fixtures/app/a.js", String::new()),
        ("tools/deep/b.go", format!("; cd tools && {GO}")),
        ("web/src/a.css", "; cd web && npm run test".to_owned()),
        ("untested/c.go", format!("; cd untested && {GO}")),
    ] {
        assert_eq!(checks(&folder, changed), format!("{root}{more}"), "{changed}");
    }
}

#[test]
fn a_changed_project_without_tests_must_still_compile() {
    if lacks("go version") {
        return;
    }
    let folder = Folder::with(&[("package.json", NPM), ("tool/go.mod", "module t\ngo 1.18\n")]);
    let changed = ["tool/a.go".to_owned()];
    for (source, passes) in [("package main\nfunc main() {}", true), ("package main\nprose", false)] {
        folder.write(&changed[0], source);
        let plan = folder.runner().plan(&[Step::Detected], &changed, Options::default(), &Cancel::default());
        let build = plan.unwrap().checks.pop().unwrap();
        let ran = folder.runner().run(&build, &Cancel::default());
        assert_eq!((build.kind.to_string(), ran.exit == Exit::Code(0)), ("build".to_owned(), passes));
    }
}

#[test]
fn without_a_project_at_the_root_a_change_outside_every_project_checks_them_all() {
    let folder = Folder::with(&[
        ("backend/pyproject.toml", ""),
        ("backend/tests/test_a.py", ""),
        ("frontend/package.json", NPM),
        ("docs/package.json", "{}"),
    ]);
    let [backend, frontend] = ["cd backend && python -m pytest", "cd frontend && npm run test"];
    assert_eq!(checks(&folder, "backend/app.py"), backend);
    assert_eq!(checks(&folder, "schema.json"), format!("{backend}; {frontend}"));
}

#[test]
fn a_member_that_the_roots_tests_take_in_is_not_checked_again() {
    let recursive = r#"{"workspaces": ["a"], "scripts": {"test": "npm test --workspaces"}}"#;
    let table: &[(Files<'_>, &str)] = &[
        (&[("package.json", recursive), ("a/package.json", NPM)], "npm run test"),
        (
            &[("Cargo.toml", "[workspace]"), ("a/Cargo.toml", ""), ("a/tests/a.rs", "#[test]")],
            "cargo test --workspace --no-fail-fast",
        ),
        (
            &[("pom.xml", "<module>a</module>"), ("a/pom.xml", ""), ("a/src/test/A.java", "")],
            "mvn -B -q test",
        ),
    ];
    for (files, expected) in table {
        assert_eq!(checks(&Folder::with(files), "a/file"), *expected);
    }
}

#[test]
fn the_tests_of_a_project_further_down_are_named_from_the_root() {
    if lacks(VENV) || lacks("npm --version") {
        return;
    }
    let python = bare(&[("api/setup.cfg", ""), ("api/calc.py", CALC), ("api/test_a.py", CASE)]);
    let node =
        Folder::with(&[("web/package.json", NPM), ("web/a.test.js", "require('node:test')('a', () => {})")]);
    for (folder, id) in [(python, "api/test_a.py::Case::test_value"), (node, "web/a.test.js > a")] {
        assert_eq!(folder.ids(Step::Detected), [format!("+ {id}")]);
        assert_eq!(ids(folder.run_only(Step::Detected, only(&[id], &[]))), [format!("+ {id}")]);
    }
}

#[test]
fn the_environment_that_poetry_keeps_elsewhere_is_used() {
    let cache = TempDir::new().unwrap();
    if lacks("poetry --version") || ran_again_with(&[("POETRY_CACHE_DIR", cache.path().to_str().unwrap())]) {
        return;
    }
    let tests = CASE.replace("calc.VALUE", "__import__('sys').prefix.count('/virtualenvs/')");
    let settings = "[tool.poetry]\nname = 'My.Calc'\npackage-mode = false";
    let folder = Folder::with(&[("pyproject.toml", settings), ("calc.py", ""), ("test_a.py", &tests)]);
    assert!(folder.by_hand("env -u VIRTUAL_ENV -u CONDA_PREFIX poetry env use python3"));
    assert_eq!(folder.outcome(Step::Detected), counted(0, 1, 0, 0));
}

#[test]
fn the_environment_that_uv_is_told_to_keep_elsewhere_is_used() {
    let place = TempDir::new().unwrap();
    if lacks("uv --version") || ran_again_with(&[("UV_PROJECT_ENVIRONMENT", place.path().to_str().unwrap())])
    {
        return;
    }
    let tests = CASE.replace("calc.VALUE", "calc.sys.prefix == calc.os.environ['UV_PROJECT_ENVIRONMENT']");
    let settings = "[project]\nname = 'calc'\nversion = '1'";
    let folder =
        Folder::with(&[("pyproject.toml", settings), ("calc.py", "import os, sys"), ("test_a.py", &tests)]);
    assert!(folder.by_hand("uv sync --offline"));
    assert_eq!(folder.outcome(Step::Detected), counted(0, 1, 0, 0));
}

#[test]
fn django_is_tested_by_pytest_where_the_project_has_taken_it_up() {
    let manage = "import os, sys, django.core.management as management
os.environ['DJANGO_SETTINGS_MODULE'] = 'settings'
management.execute_from_command_line(sys.argv)";
    let case = "import django.test\nclass A(django.test.SimpleTestCase):\n    def test_a(self): pass";
    let files = [("manage.py", manage), ("settings.py", ""), ("test_a.py", case)];
    let Some(folder) = with_tools(".venv", &files) else { return };
    assert_eq!(folder.ids(Step::Detected), ["+ test_a.py::A::test_a"]);
    folder.write("test_b.py", "def test_b(settings): assert not settings.DEBUG");
    folder.write("tox.ini", "[pytest]\nDJANGO_SETTINGS_MODULE = settings");
    assert_eq!(folder.ids(Step::Detected), ["+ test_a.py::A::test_a", "+ test_b.py::test_b"]);
}

#[test]
fn no_runner_stands_in_for_one_that_would_find_more_tests() {
    if lacks(VENV) {
        return;
    }
    let folder = bare(&[("calc.py", CALC), ("test_a.py", CASE), ("test_b.py", "def test_b(): assert False")]);
    let expected = "pytest is not installed. Run `python -m pip install pytest` in the project's environment. \
        unittest would pass over tests in test_b.py.";
    assert_eq!(folder.plan(Step::Detected), Err(expected.to_owned()));

    let folder = Folder::with(&[("setup.cfg", ""), ("tests/test_a.py", CASE), ("tests/testb.py", CASE)]);
    assert_eq!(checks(&folder, ""), "python -m unittest discover -s tests");
}

#[test]
fn a_bare_runner_stands_in_only_for_a_command_that_gives_the_same_verdict() {
    let (bare, make) = ("python -m pytest", "make test");
    for (makefile, expected) in [
        ("test:\n\tpytest --cov", bare),
        ("test:\n\t@echo Testing\n\tpoetry run pytest -vv --cov shop --cov-report=xml tests/", bare),
        ("test:\n\tPYTHONPATH=. coverage run -m pytest\n\tcoverage report", bare),
        ("test:\n\tpip install -e .\n\tpytest --doctest-modules", bare),
        ("test:\n\tdocker compose run app pytest", bare),
        ("test:\n\tblack .\n\tpytest", bare),
        ("test:\n\ttox", bare),
        ("test:\n\tpytest --doctest-modules", make),
        ("test:\n\tpytest -m 'not slow'", make),
        ("test:\n\tpytest\n\tpython -m doctest README.md", make),
        ("test:\n\tAPP_ENV=test python -m pytest", make),
        ("test:\n\texport APP_ENV=test; pytest", make),
        ("export APP_ENV := test\ntest:\n\tpytest", make),
        ("test:\n\tpython -m doctest README.md", "python -m pytest; make test"),
    ] {
        let folder = Folder::with(&[("setup.cfg", ""), ("tests/test_a.py", ""), ("Makefile", makefile)]);
        assert_eq!(checks(&folder, "a.py"), expected, "{makefile}");
    }
    for (script, expected) in [("pytest -q", bare), ("python -m pytest tests checks/api.py", "npm run test")]
    {
        let manifest = NPM.replace("node --test", script);
        assert_eq!(
            checks(&Folder::with(&[("test_a.py", ""), ("package.json", &manifest)]), "a.py"),
            expected
        );
    }
    let manifest = NPM.replace("node --test", "A=1 jest --ci src");
    let folder = Folder::with(&[("package.json", &manifest), ("Makefile", "test:\n\tnpm test")]);
    assert_eq!(checks(&folder, "a.js"), "npm run test");
}

#[test]
fn a_make_target_that_adds_to_its_runner_still_names_the_tests() {
    let tests = "import os\ndef test_a(): assert os.environ['APP_ENV']";
    let files = [("test_a.py", tests), ("Makefile", "test:\n\tAPP_ENV=test pytest\n")];
    let Some(folder) = with_tools(".venv", &files).filter(|_| !lacks("go version")) else { return };
    assert_eq!(folder.ids(Step::Detected), ["+ test_a.py::test_a"]);
    let folder = Folder::with(&[
        ("go.mod", "module a\ngo 1.18\n"),
        ("a_test.go", "//go:build more\npackage a\nimport \"testing\"\nfunc TestA(t *testing.T) {}"),
        ("Makefile", "test:\n\tgo test -v -tags more ./...\n"),
    ]);
    assert_eq!(folder.ids(Step::Detected), ["+ a_test.go::TestA"]);
    folder.write("Makefile", "test:\n\tCGO_ENABLED=0 go test -race ./...\n");
    assert_eq!(
        folder.excuse(Step::Detected),
        "These tests need cgo, and so a C compiler. Run `apt install gcc`."
    );
}

#[test]
fn a_nested_makefile_runs_unless_the_project_around_it_answers_for_the_change() {
    for recipe in ["./run", "cc -c a.c"] {
        let makefile = format!("test:\n\t{recipe}\n");
        let folder = Folder::with(&[("test_a.py", ""), ("native/Makefile", &makefile)]);
        assert_eq!(checks(&folder, "native/a.c"), "python -m pytest; cd native && make test");
        assert_eq!(checks(&folder, "native/a.py"), "python -m pytest");
        folder.write("Makefile", "test:\n\tpytest\n\t./smoke\n\t$(MAKE) -C native test\n");
        assert_eq!(checks(&folder, "native/a.c"), "make test");
    }
    let files = [("api/setup.cfg", ""), ("api/test_a.py", ""), ("api/docs/Makefile", "check:\n\t./links\n")];
    assert_eq!(checks(&Folder::with(&files), "api/docs/conf.py"), "cd api && python -m pytest");
}

#[test]
fn a_nested_package_is_checked_unless_the_roots_script_tests_it() {
    for (members, script, is_covered) in [
        ("packages/*", "npm test --workspaces", false),
        ("./*", "npm test --workspaces", true),
        ("a", "node gen.js web && node --test a.js", false),
        ("a", "npm run build --prefix web && node --test a.js", false),
        ("a", "cd web && npm test", true),
        ("a", "npm --prefix=web test", true),
        ("a", "node --test web", true),
    ] {
        let manifest = serde_json::json!({"workspaces": [members], "scripts": {"test": script}}).to_string();
        let folder = Folder::with(&[("package.json", &manifest), ("web/package.json", NPM)]);
        let more = if is_covered { "" } else { "; cd web && npm run test" };
        assert_eq!(checks(&folder, "web/a.js"), format!("npm run test{more}"), "{members}: {script}");
    }
    let folder = Folder::with(&[
        ("package.json", &NPM.replace("node --test", "pnpm -r test")),
        ("pnpm-workspace.yaml", "packages:\n  # Why.\n  - 'apps/**'\n  - '!apps/b'\nother:\n  - c\n"),
        ("apps/a/package.json", NPM),
        ("apps/b/package.json", NPM),
        ("c/package.json", NPM),
    ]);
    let expected = "npm run test; cd apps/b && npm run test; cd c && npm run test";
    assert_eq!(checks(&folder, "apps/a/x.js apps/b/x.js c/x.js"), expected);
}

#[test]
fn a_changed_package_without_tests_runs_its_other_checks() {
    for (root, tests) in [(("test_a.py", ""), "python -m pytest"), (("package.json", NPM), "npm run test")] {
        let folder =
            Folder::with(&[root, ("web/package.json", r#"{"scripts": {"build": "b", "lint": "l"}}"#)]);
        assert_eq!(
            checks(&folder, "web/a.vue"),
            format!("{tests}; cd web && npm run lint; cd web && npm run build")
        );
        assert_eq!(checks(&folder, "web/README.md"), tests);
    }
}
