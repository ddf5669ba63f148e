//! Which checks a project gets, and how their results are read. The runner's own tests have each toolchain's details.

use marina_scripted_model::Step;
use serde_json::{Value, json};

use super::shop::fate;
use crate::support::project::*;

const MODES: [&str; 2] = ["checks", "candidate"];

fn replace(path: &str, old: &str, new: &str) -> Vec<Step> {
    vec![read(path), edit(path, old, new)]
}

/// The exit code, what became of the existing tests, and whether the new ones fail on the old source.
fn proof(result: &Value) -> Value {
    json!([result["exitCode"], result["proof"]["existingTests"], result["proof"]["regression"]])
}

#[test]
fn a_declared_check_counts_as_one_test_and_its_script_may_not_be_gutted() {
    let files = [
        ("marina.toml", "\u{feff}[[check]]\r\ncommand = \"sh check.sh\"\r\nfolder = \"app\"\r\n"),
        ("app/check.sh", "test \"$(sh answer.sh)\" = 42\n"),
        ("app/answer.sh", "echo 41\n"),
    ];
    for mode in MODES {
        let after = |steps| Project::committed(&files).after(steps, &["--verification", mode]);
        assert_eq!(fate(&after(replace("app/answer.sh", "41", "42"))), json!([0, "untouched"]), "{mode}");
        assert_eq!(fate(&after(replace("app/check.sh", "= 42", "!= 0"))), json!([3, "weakened"]), "{mode}");
    }
    let project = Project::committed(&files);
    project.write("app/answer.sh", "echo 42\n");
    assert_has(&project.ok("code verify"), "no tests were named");
    project.write("marina.toml", "[[check]]\ncomand = \"true\"\n");
    assert_has(&project.not_ok("code verify"), "and no `comand` at line 2");
}

#[test]
fn a_broken_package_further_down_withholds_the_verdict() {
    if !available(&["npm", "--version"]) {
        return;
    }
    let manifest = r#"{"scripts": {"test": "node --test a.test.js"}}"#;
    let mut project = Project::committed(&[
        ("package.json", manifest),
        ("a.test.js", "require('node:test')('root', () => {})"),
        ("web/package.json", manifest),
        ("web/rate.js", "module.exports = 2"),
        (
            "web/a.test.js",
            "require('node:test')('rate', () => require('assert').equal(require('./rate'), 2))",
        ),
    ]);
    let result = project.after(replace("web/rate.js", "2", "3"), &[]);
    assert_eq!(fields(&result, &["exitCode", "verification"]), json!([3, "failed"]));
    assert_has(&result.to_string(), "web/a.test.js > rate");
}

#[test]
fn a_c_function_with_its_own_file_and_test_is_proved_under_cmake() {
    if !available(&["cmake", "--version"]) {
        return;
    }
    let lists =
        "cmake_minimum_required(VERSION 3.10)\nproject(p C)\nenable_testing()\nadd_library(shop one.c)
link_libraries(shop)\nadd_executable(test_one test_one.c)\nadd_test(one test_one)\n";
    let test = |name| format!("int {name}(void);\nint main(void) {{ return !{name}(); }}\n");
    let mut project = Project::committed(&[
        ("CMakeLists.txt", lists),
        ("one.c", "int one(void) { return 1; }\n"),
        ("test_one.c", &test("one")),
    ]);
    let more = lists.replace("shop one.c", "shop one.c two.c")
        + "add_executable(test_two test_two.c)\nadd_test(two test_two)\n";
    let steps = vec![
        read("CMakeLists.txt"),
        write("CMakeLists.txt", &more),
        write("two.c", "int two(void) { return 2; }\n"),
        write("test_two.c", &test("two")),
    ];
    assert_eq!(proof(&project.after(steps, &[])), json!([0, "intact", "fails_before"]));
}

#[test]
fn a_type_checker_that_marina_adds_counts_only_for_new_errors() {
    if !available(&["mypy", "--version"]) || !available(&["pytest", "--version"]) {
        return;
    }
    let files = [
        ("pyproject.toml", "[tool.mypy]\n"),
        ("shop.py", "size: int = ''\nRATE = 1\n"),
        ("test_shop.py", "import shop\ndef test_rate(): assert shop.RATE == 2\n"),
    ];
    for (new, code) in [("more = 1\nRATE = 2", 0), ("more: int = ''\nRATE = 2", 3)] {
        let result = Project::committed(&files).after(replace("shop.py", "RATE = 1", new), &[]);
        assert_eq!(result["exitCode"], code, "{result}");
    }
}

#[test]
fn the_owner_passes_a_withheld_variable_and_never_a_providers_key() {
    let mut project = Project::committed(&[("marina.toml", "[[check]]\ncommand = ': ${SECRET_KEY?}'\n")]);
    project.set("SECRET_KEY", "made-up-for-tests");
    let reply = project.reply("code verify");
    assert_eq!(reply["data"]["status"], "not_run");
    assert_has(reply["text"].as_str().unwrap(), "MARINA_CODE_PASS_ENV=SECRET_KEY");

    project.set("MARINA_CODE_PASS_ENV", "SECRET_KEY");
    project.ok("code verify");

    project.set("OPENAI_API_KEY", "made-up-for-tests");
    assert_has(
        &project.marina(&["-c", "code verify"]).stderr,
        "without SECRET_KEY, since a model provider's key",
    );
}

#[test]
fn a_proof_under_pnpm_leaves_the_live_node_modules_as_they_were() {
    if !available(&["pnpm", "--version"]) {
        return;
    }
    let test = |name, rate| {
        format!("require('node:test')('{name}', () => require('assert').ok(require('rate') > {rate}));\n")
    };
    let manifest = r#"{"scripts": {"test": "node --test"}, "dependencies": {"rate": "link:./rate"}}"#;
    for mode in MODES {
        let mut project = Project::loose(&[
            ("package.json", manifest),
            (".gitignore", "node_modules/\n"),
            ("rate/index.js", "module.exports = 1"),
            ("a.test.js", &test("some", 0)),
        ]);
        assert!(project.program("pnpm").args(["install", "--offline"]).output().unwrap().status.success());
        project.git(&["init", "-q"]);
        project.commit();
        // With confinement, nothing that pnpm tried would show.
        project.set("MARINA_CODE_CONFINE", "0");
        let modules = project.root.join("node_modules");
        let installed = || {
            let entries = std::fs::read_dir(&modules).unwrap().map(Result::unwrap);
            entries.map(|it| (it.path(), it.metadata().unwrap().modified().unwrap())).collect::<Vec<_>>()
        };
        let before = installed();
        let steps = [replace("rate/index.js", "1", "2"), vec![write("b.test.js", &test("more", 1))]].concat();
        let result = project.after(steps, &["--verification", mode]);
        assert_eq!(proof(&result), json!([0, "intact", "fails_before"]), "{mode}");
        assert_eq!(installed(), before, "{mode}");
    }
}
