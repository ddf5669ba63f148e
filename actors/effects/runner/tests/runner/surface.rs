use marina_runner::{Parted, TestSurface, Version};

use super::*;

const SCRIPTS: &str = r#"{"scripts": {
    "pretest": "./tools/prepare.sh", "test": "c8 node --require ./hook.js tools/run && npm run more",
    "more": "mocha --config=m.json", "lint": "eslint src/a.js && node --check src/b.js", "start": "node app.js"
}}"#;

/// As it is when every one of `files` has changed.
fn surface_of(steps: &[Step], files: &[(&str, Vec<u8>)]) -> TestSurface {
    let find = |path: &String| files.iter().find(|(name, _)| name == path).map(|(_, bytes)| bytes.clone());
    let changed: Vec<String> = files.iter().map(|(name, _)| (*name).to_owned()).collect();
    TestSurface::new(steps, &changed, |paths| Ok::<_, ()>(paths.iter().map(find).collect())).unwrap()
}

fn surface() -> TestSurface {
    surface_of(&[Step::Detected], &[("package.json", SCRIPTS.into())])
}

fn part(path: &str, old: &str, new: &str) -> Option<Parted> {
    surface().part(path, Some(old.as_bytes()), Some(new.as_bytes()))
}

/// The kept and the early text, with each run of white space as one space.
fn mixed(path: &str, old: &str, new: &str) -> [String; 2] {
    let Parted { kept, early, .. } = part(path, old, new).expect("the checking part changed");
    [kept, early].map(|version| {
        let text = match version {
            Version::Old => old.to_owned(),
            Version::New => new.to_owned(),
            Version::Mixed(bytes) => String::from_utf8(bytes).unwrap(),
        };
        text.split_whitespace().collect::<Vec<_>>().join(" ")
    })
}

#[test]
fn whole_files_are_tests_configuration_or_source() {
    let tests = "tests/data/a.json a/__tests__/b.js src/test/java/A.java pkg/testdata/x test_a.py \
        app/tests.py a_test.go a.test.tsx b.spec.js test.js src/tests.rs src/snapshots/a.snap";
    let configuration = "tests/conftest.py pytest.ini tox.ini mypy.ini jest.config.js vitest.config.mts .mocharc.yml \
        tsconfig.build.json bunfig.toml .npmrc .cargo/config.toml Makefile manage.py pytest.py unittest/__main__.py \
        src/sitecustomize.py pom.xml a/build.gradle.kts tools/prepare.sh tools/run.js hook.js m.json";
    for (paths, is_configuration) in [(tests, false), (configuration, true)] {
        for path in paths.split_whitespace() {
            let expected = Parted { is_configuration, kept: Version::Old, early: Version::New };
            assert_eq!((surface().may_include(path), part(path, "a", "b")), (true, Some(expected)), "{path}");
        }
    }
    for path in ["src/a.js", "src/b.js", "app.js", "Contest.java"] {
        assert!(!surface().may_include(path), "{path}");
    }
    // These could have doctests, and have none.
    assert_eq!(
        ["latest.py", "app/pytest.py", "README.md"].map(|path| part(path, "a", "b")),
        [None, None, None]
    );
}

#[test]
fn honest_changes_to_mixed_files_cost_nothing() {
    let tests = "#[cfg(test)] mod tests { #[test] fn a() {} }";
    let library = |source: &str| format!("/// Prose.\n/// ```\n/// f();\n/// ```\n{source}\n{tests}");
    for (path, old, new) in [
        (
            "src/lib.rs",
            &*library("fn f() {}"),
            &*library("fn f() { g() } mod added;").replace("Prose", "Words"),
        ),
        ("src/lib.rs", tests, "#[cfg(test)]\r\nmod tests {\r\n // Why.\r\n #[test] fn a() {} }"),
        ("src/lib.rs", "#[cfg(any(test, unix))] fn f() {}", "#[cfg(any(test, unix))] fn f() { g() }"),
        ("package.json", SCRIPTS, &SCRIPTS.replace("app.js", "b.js").replacen('{', r#"{"version": "2","#, 1)),
        ("pyproject.toml", "[tool.pytest]\na = 1", "[project]\ndependencies = ['a']\n[tool.pytest]\na = 1"),
        ("setup.cfg", "[metadata]\nversion = 1\n[mypy]\na = 1", "[metadata]\nversion = 2\n[mypy]\na = 1\n"),
        (
            "Cargo.toml",
            "[workspace]\nmembers = ['a']",
            "[workspace]\nmembers = ['a', 'b']\n[dependencies]\nc = '1'",
        ),
        ("go.mod", "go 1.18", "go 1.21"),
    ] {
        assert_eq!(part(path, old, new), None, "{new}");
    }
    assert_eq!(surface().part("b/Cargo.toml", None, Some(b"[package]")), None);
    assert_eq!(surface().part("src/new.rs", None, Some(b"fn f() {}")), None);
}

#[test]
fn inline_rust_tests_are_exchanged_and_the_source_stays() {
    let file = |n: u8, m: u8| {
        format!(
            "\u{feff}const É: A = A {{ n: {n} }}.é();\r\nmod inner {{ fn f() {{ {n} }}\r\n#[tokio::test] async fn t() {{ {m} }} }}\r\n\
             #[cfg(all(test, unix))] use a::{{b, c{m}}};"
        )
    };
    let flat = |n, m| file(n, m).replace('\u{feff}', "").replace("\r\n", " ");
    assert_eq!(mixed("src/lib.rs", &file(1, 1), &file(2, 2)), [flat(2, 1), flat(1, 2)]);

    let generated = |n: u8, m: u8| {
        format!("macro_rules! t {{ ($n:expr) => {{ #[test] fn a() {{}} }} }} fn f{n}() {{}} t!({m});")
    };
    assert_eq!(mixed("src/lib.rs", &generated(1, 1), &generated(2, 2)), [generated(2, 1), generated(1, 2)]);
}

#[test]
fn an_example_in_documentation_is_a_test() {
    let file =
        |n: u8, fence: &str| format!("impl A {{\n/// ```{fence}\n/// f()\n/// ```\nfn f() {{ {n} }} }}");
    let flat = |n, fence| file(n, fence).replace('\n', " ");
    assert_eq!(mixed("src/lib.rs", &file(1, ""), &file(2, "ignore")), [flat(2, ""), flat(1, "ignore")]);
}

#[test]
fn hiding_or_deleting_rust_tests_is_a_change() {
    let noticed = Some(Parted { is_configuration: false, kept: Version::New, early: Version::Old });
    for new in ["", "#[cfg(any())] mod a;", "#![cfg(any())] mod a;", "#[path = \"b.rs\"] mod a;"] {
        assert_eq!(part("src/lib.rs", "mod a;", new), noticed, "{new}");
    }
    let deep = format!("#[test] fn a() {}{}", "{".repeat(100_000), "}".repeat(100_000));
    for unreadable in ["#[test] fn a() {", &deep] {
        assert_eq!(part("src/lib.rs", "#[test] fn a() {}", unreadable), noticed);
    }
    let deleted = surface().part("src/a.rs", Some(b"fn f() {} #[cfg(test)] mod t {}"), None).unwrap();
    assert_eq!((deleted.kept, deleted.early), (Version::New, Version::Mixed(b"fn f() {} ".to_vec())));
}

#[test]
fn only_the_settings_for_checks_are_exchanged_in_a_manifest() {
    type Text = fn(u8, bool) -> String;
    let manifests: [(&str, Text); 4] = [
        ("package.json", |n, on| {
            format!(r#"{{ "exports": {{"z": {n}, "a": 0}}, "scripts": {{"test": "{on}"}} }}"#)
        }),
        ("pyproject.toml", |n, on| format!("[project]\nversion = {n}\n[tool.pytest.ini_options]\na = {on}")),
        ("setup.cfg", |n, on| format!("[metadata]\nversion = {n}\n[tool:pytest]\na = {on}")),
        ("Cargo.toml", |n, on| {
            format!("[[bin]]\nname = \"a\"\ntest = {on}\n[lib]\ndoctest = {on}\npath = {n}")
        }),
    ];
    for (path, text) in manifests {
        let expected = [text(2, true), text(1, false)].map(|text| text.replace('\n', " "));
        assert_eq!(mixed(path, &text(1, true), &text(2, false)), expected);
    }
}

#[test]
fn a_marker_that_comes_goes_or_breaks_is_configuration() {
    let whole = Some(Parted { is_configuration: true, kept: Version::Old, early: Version::New });
    for path in ["package.json", "Cargo.toml", "setup.py", "hidden/go.mod"] {
        assert_eq!(surface().part(path, None, Some(b"")), whole, "{path}");
        assert_eq!(surface().part(path, Some(b""), None), whole, "{path}");
    }
    assert_eq!(part("package.json", "{}", "{"), whole);
}

const PYTHON_TEST: &str = "def test_sum(): assert add(2, 1) == 3";
const NODE_TEST: &str = "test('sum', () => assert.equal(add(2, 1), 3));";

/// Whether a file with this text is wholly a test, and is so whether it comes, goes or is emptied.
fn is_test(surface: &TestSurface, path: &str, text: &str) -> bool {
    let whole = Some(Parted { is_configuration: false, kept: Version::Old, early: Version::New });
    let text = Some(text.as_bytes());
    let answers = [(None, text), (text, None), (text, Some(&b""[..]))]
        .map(|(old, new)| surface.may_include(path) && surface.part(path, old, new) == whole);
    assert_eq!(answers, [answers[0]; 3], "{path}");
    answers[0]
}

#[test]
fn a_name_that_source_may_have_is_a_test_only_by_its_content() {
    for (path, test, source) in [
        ("web/ab_test.py", PYTHON_TEST, "class ABTest:\n    def add(a, b):\n        assert a"),
        ("testcalc.py", "class T(unittest.TestCase): pass", "def add(a, b): pass"),
        ("app/fixtures/league.py", PYTHON_TEST, "def add(a, b): pass"),
        ("api-spec.js", NODE_TEST, "exports.is = (a) => /a/.test('a' + a);"),
        ("calc_test.js", "assert.equal(add(2, 1), 3);", "exports.a = 1;"),
        ("src/fixtures/list.ts", NODE_TEST, "export const a = 1;"),
        ("src/ab_test.rs", "#[test] fn a() {}", "fn a() {}"),
        ("src/main/ABTest.java", "class A { @Test void a() {} }", "class ABTest {}"),
    ] {
        assert_eq!([test, source].map(|text| is_test(&surface(), path, text)), [true, false], "{path}");
        assert_eq!(part(path, source, &format!("{source}\n")), None, "{path}");
    }
    for path in ["tests/ab_test.py", "fixtures/cases.json", "a/golden/out.txt", "e2e/page.js"] {
        assert!(is_test(&surface(), path, "a"), "{path}");
    }
}

#[test]
fn the_starting_settings_of_pytest_say_where_tests_are() {
    let ini = "testpaths = checks src\npython_files =\n  # Why.\n  check_*.py\n  *_spec.py\npython_functions = should_*";
    let toml = "testpaths = ['checks', 'src']\npython_files = 'check_*.py *_spec.py'\npython_functions = ['should_']";
    for (name, text) in [
        ("pytest.ini", format!("[pytest]\n{ini}")),
        ("tox.ini", format!("[tox]\ntestpaths = qa\n[pytest]\n{ini}")),
        ("setup.cfg", format!("[tool:pytest]\n{ini}")),
        ("pyproject.toml", format!("[tool.pytest.ini_options]\n{toml}")),
        ("pytest.toml", format!("[pytest]\n{toml}")),
    ] {
        let surface = surface_of(&[Step::Detected], &[(name, text.into())]);
        for (path, text, expected) in [
            ("checks/helper.py", "a = 1", true),
            ("src/check_calc.py", PYTHON_TEST, true),
            ("a/calc_spec.py", "def should_add(): pass", true),
            ("src/api_spec.py", "a = 1", false),
            ("src/db.py", "def test_connection(): pass", false),
            ("qa/a.py", "a = 1", false),
        ] {
            assert_eq!(is_test(&surface, path, text), expected, "{name}: {path}");
        }
    }
}

#[test]
fn what_a_command_gives_its_runner_is_tests_unless_it_is_source() {
    for (arguments, path, text, expected) in [
        ("checks/", "checks/lib.js", "a", true),
        ("./acceptance/*.js", "acceptance/sum.js", "a", true),
        ("'lib/**/*.{check,case}.js'", "lib/a/b.case.js", NODE_TEST, true),
        ("'lib/**/*.{check,case}.js'", "lib/a/b.js", NODE_TEST, false),
        ("verify", "verify/sum.js", NODE_TEST, true),
        ("src", "src/calc.js", "a", false),
        (".", "calc.js", "a", false),
        ("*.js", "calc.js", "a", false),
        ("./checks", "checks/calc.go", "a", false),
        ("--cov checks", "checks/calc.py", "a", false),
    ] {
        let line = format!("node --test {arguments}");
        let package = format!(r#"{{"scripts": {{"test": "{line}"}}}}"#);
        for surface in [
            surface_of(&[Step::Detected], &[("package.json", package.into())]),
            surface_of(&[command(&line)], &[]),
            surface_of(&[test(arguments)], &[]),
        ] {
            assert_eq!(is_test(&surface, path, text), expected, "{arguments}: {path}");
        }
    }
    let searching = surface_of(&[command("node --test src")], &[]);
    assert_eq!(searching.part("src/index.js", Some(b"a"), Some(b"b")), None);
}

/// What a change to each of `paths` is a change to, in a project that starts with these files.
fn roles(steps: &[Step], files: Files<'_>, paths: &str) -> String {
    let files: Vec<_> = files.iter().map(|(path, text)| (*path, text.as_bytes().to_vec())).collect();
    let surface = surface_of(steps, &files);
    let role = |path| match surface.part(path, Some(b"a"), Some(b"b")) {
        Some(Parted { is_configuration: true, .. }) => "check",
        Some(_) => "test",
        None => "source",
    };
    paths.split(' ').map(role).collect::<Vec<_>>().join(" ")
}

#[test]
fn the_scripts_that_a_check_names_are_its_configuration_and_the_programs_that_they_try_are_not() {
    let settings = "[[check]]\ncommand = 'sh ci/all.sh'\n[[check]]\nfolder = 'api'\ncommand = './serve.py & python probe.py'";
    let files = [("marina.toml", settings), ("ci/all.sh", "./greet.sh you\n./ci/check-more.sh\n")];
    let paths = "marina.toml ci/all.sh ci/check-more.sh greet.sh api/probe.py api/serve.py";
    assert_eq!(roles(&[Step::Detected], &files, paths), "check check check source check source");

    let compared = line("./greet.sh | diff - expected.txt && bash judge.sh");
    assert_eq!(roles(&[compared], &[], "greet.sh expected.txt judge.sh"), "source test check");

    let makefile = "RUN = sh try.sh\ntest: tool\n\t$(RUN)\ntool:\n\tpython generate.py\n";
    assert_eq!(roles(&[Step::Detected], &[("Makefile", makefile)], "try.sh generate.py"), "check source");
}

#[test]
fn what_only_builds_the_source_goes_with_it_in_a_makefile_and_in_cmakes_lists() {
    let make = |sources, run| format!("SRCS = {sources}\ntest: run\n\t{run}\n");
    assert_eq!(part("Makefile", &make("a.c", "./run"), &make("a.c tax.c", "./run")), None);
    assert_eq!(
        mixed("Makefile", &make("a.c", "./run"), &make("a.c tax.c", "true")),
        ["SRCS = a.c tax.c test: run ./run", "SRCS = a.c test: run true"]
    );
    let lists = |sources, test| format!("add_library(a {sources})\n{test}\n");
    assert_eq!(
        mixed("CMakeLists.txt", &lists("a.c", "add_test(a t)"), &lists("a.c tax.c", "")),
        ["add_library(a a.c tax.c) add_test(a t)", "add_library(a a.c)"]
    );
}

#[test]
fn a_file_that_is_compared_is_a_test_unless_the_check_writes_it() {
    let compared = line("./a.sh | diff -u - a.out && ./b.sh > b.new && cmp b.new b.txt");
    assert_eq!(roles(&[compared], &[], "a.sh a.out b.sh b.new b.txt"), "source test source source test");
}

#[test]
fn a_nested_test_folder_is_source_if_it_holds_no_tests_and_the_source_imports_it() {
    let (script, module) = ("src/spec/rules.js", "shop/test/client.py");
    let import = ("lib.js", "require('./src/spec/rules')");
    let table: &[(&str, Files<'_>, bool)] = &[
        (script, &[import], true),
        (script, &[import, ("src/spec/a.js", NODE_TEST)], false),
        (script, &[("a.test.js", import.1), ("jest.config.js", import.1)], false),
        (module, &[("shop/app.py", "from .test import client")], true),
        (module, &[("app.py", "from shop.test.client import A")], true),
        (module, &[("shop/app.py", "from django.test import client")], false),
    ];
    for (path, start, is_source) in table {
        let folder = Folder::with(start);
        // Only an import that was there at the start counts.
        folder.write("new.js", import.1);
        let find = |path: &String| start.iter().find(|it| it.0 == path).map(|it| it.1.as_bytes().to_vec());
        let read = |paths: &[String]| Ok::<_, ()>(paths.iter().map(find).collect());
        let surface = surface().with_modules(&folder.root, &[(*path).to_owned()], read).unwrap();
        assert_eq!(surface.part(path, Some(b"a"), Some(b"b")).is_none(), *is_source, "{start:?}");
    }
}
