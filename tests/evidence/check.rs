//! `marina check`, on changes that no task made.

use serde_json::{Value, json};

use super::reach::{REFUND, found};
use super::shop::*;
use crate::support::project::*;

fn check(project: &Project, flags: &[&str]) -> Value {
    let exited = project.marina(&[&["check", "--json"], flags].concat());
    assert_eq!(exited.json()["exitCode"], exited.code, "{exited:?}");
    exited.json()
}

/// A branch with a fix and its test, from which `main` has moved on.
fn branch() -> Option<Project> {
    let project = shop()?;
    project.git(&["branch", "commas"]);
    project.write("later.py", "def later():\n    return 1\n");
    project.commit();
    project.git(&["checkout", "-q", "commas"]);
    project.replace(SOURCE, "int(text)", "int(text.replace(',', ''))");
    project.replace(SUITE, "('-2', -2)", "('-2', -2), ('1,000', 1000)");
    project.commit();
    Some(project)
}

#[test]
fn it_judges_a_branch_from_its_merge_base_and_leaves_nothing_for_an_undo() {
    let Some(project) = branch() else { return };
    assert_eq!(fields(&check(&project, &[]), &["exitCode", "verification"]), json!([3, "not_applicable"]));
    let result = check(&project, &["--base", "main"]);
    assert_eq!((found(&result), &result["proof"]["regression"]), ("0".to_owned(), &json!("fails_before")));
    assert_eq!((result["files"].as_array().unwrap().len(), &result["reach"]["linesRun"]), (2, &json!(1)));
    assert_has(&project.not_ok("code undo"), "undo");
    assert_eq!(project.git(&["status", "--porcelain"]), "");

    project.replace(SOURCE, "def with_tax", REFUND);
    project.write("a|*b*.md", "");
    assert_eq!(found(&check(&project, &["--base", "main", "--commit", "HEAD"])), "0");
    let summary = project.marina(&["check", "--format", "markdown"]);
    assert_eq!(summary.code, 3);
    for part in ["### Marina: not verified", "| shop.py | 5 | 0 | 6, 7 |", r"| a\|\*b\*.md |"] {
        assert_has(&summary.stdout, part);
    }
}

#[test]
fn line_endings_that_git_converts_are_no_change() {
    let Some(project) = shop() else { return };
    project.git(&["config", "core.autocrlf", "true"]);
    project.git(&["rm", "-rq", "."]);
    project.git(&["reset", "-q", "--hard"]);
    project.replace(SOURCE, "def discount", "# Why.\r\ndef discount");
    let result = check(&project, &[]);
    assert_eq!(
        (fate(&result), &result["reach"]["text"]),
        (json!([0, "untouched"]), &json!("only comments and docs changed"))
    );
    assert_eq!(result["files"], json!([{"path": SOURCE, "added": 1, "removed": 0}]));
}

#[test]
fn a_shallow_clone_is_told_what_to_fetch_and_then_signs_its_verdict() {
    let Some(mut project) = branch() else { return };
    project.git(&["clone", "-q", "--depth=1", &format!("file://{}", project.root.display()), "../clone"]);
    project.root.set_file_name("clone");
    let refused = check(&project, &["--base", "origin/main"]);
    let advice =
        refused["reason"].as_str().unwrap().split('`').find(|part| part.starts_with("git fetch")).unwrap();
    assert_eq!(refused["exitCode"], 1);
    project.git(&advice.split(' ').skip(1).collect::<Vec<_>>());

    assert_eq!(found(&check(&project, &["--base", "origin/main", "--attest", "../signed.json"])), "0");
    project.write("../key.pem", project.marina(&["attest", "key"]).stdout);
    let verified =
        project.marina(&["attest", "verify", "../signed.json", "--key", "../key.pem", "--commit", "HEAD"]);
    assert_eq!(verified.code, 0, "{verified:?}");
    let payload = serde_json::from_str::<Value>(&project.read("../signed.json")).unwrap()["payload"].clone();
    let statement =
        base64::Engine::decode(&base64::engine::general_purpose::STANDARD, payload.as_str().unwrap())
            .unwrap();
    assert_eq!(
        serde_json::from_slice::<Value>(&statement).unwrap()["predicate"]["marina"]["reach"]["linesRun"],
        1
    );
}

#[test]
fn the_manuals_workflow_passes_actionlint() {
    if available(&["actionlint", "-version"]) {
        let workflow = include_str!("../../docs/guides/check.md")
            .split("```yaml\n")
            .nth(1)
            .unwrap()
            .split("```")
            .next()
            .unwrap();
        let project = Project::committed(&[(".github/workflows/marina.yml", workflow)]);
        let linted = project.program("actionlint").output().unwrap();
        assert!(linted.status.success(), "{linted:?}");
    }
}

#[test]
fn a_test_that_changes_with_a_dependencys_version_is_not_called_weakened() {
    let Some(project) = shop() else { return };
    project.replace("pyproject.toml", "[project]\n", "[project]\ndependencies = [\"pytest>=6.0\"]\n");
    project.replace(SUITE, "== 120", "== 121");
    project.commit();
    project.replace(SUITE, "== 121", "== 120");
    assert_eq!(fate(&check(&project, &[])), json!([3, "weakened"]));
    project.replace("pyproject.toml", "6.0", "7.0");
    assert_eq!(fate(&check(&project, &[])), json!([3, "unavailable"]));
}

#[test]
fn a_phpunit_class_without_tests_is_no_passing_test() {
    if !available(&["phpunit", "--version"]) {
        return;
    }
    let class = "<?php\nclass ATest extends \\PHPUnit\\Framework\\TestCase { function adds() {} }\n";
    let project =
        Project::committed(&[("composer.json", "{}"), ("tests/ATest.php", class), ("a.php", "<?php\n")]);
    project.write("a.php", "<?php\n$a = 1;\n");
    assert_eq!(fields(&check(&project, &[]), &["status", "verification"]), json!(["unverified", "not_run"]));
}

#[test]
fn a_failing_test_may_be_rewritten_only_for_an_installed_major_version_that_the_changed_source_used() {
    if !available(&["npm", "--version"]) {
        return;
    }
    let test = |expected| {
        format!(
            "require('node:test')('label', () => require('node:assert').equal(require('./shop')(), '{expected}'));\n"
        )
    };
    for (section, wanted, installed, import, expected) in [
        ("dependencies", "^2.0.0", "2.0.0", "labels", "0 upgraded_dependency"),
        ("dependencies", "^2.0.0", "1.0.0", "labels", "3"),
        ("dependencies", "^1.5.0", "1.5.0", "labels", "3"),
        ("dependencies", "^2.0.0", "2.0.0", "./own", "3"),
        ("engines", "^2.0.0", "2.0.0", "labels", "3"),
    ] {
        let manifest = |version| json!({"scripts": {"test": "node --test"}, section: {"labels": version}});
        let source = |call| format!("module.exports = () => require('{import}'){call};\n");
        let label = "module.exports = ' new';\n";
        let project = Project::committed(&[
            (".gitignore", "node_modules/\n"),
            ("package.json", &manifest("^1.0.0").to_string()),
            ("node_modules/labels/package.json", &json!({"version": installed}).to_string()),
            ("node_modules/labels/index.js", label),
            ("own.js", label),
            ("shop.js", &source("")),
            ("shop.test.js", &test("old")),
        ]);
        project.write("package.json", manifest(wanted).to_string());
        project.write("shop.js", source(".trim()"));
        project.write("shop.test.js", test("new"));
        assert_eq!(found(&check(&project, &[])).trim(), expected, "{section} {wanted} {installed} {import}");
        if expected != "3" {
            let stop = json!({"session_id": "s", "stop_hook_active": false}).to_string();
            let told = project.piped(&["check", "--hook", "claude"], &stop).json();
            assert_has(told["systemMessage"].as_str().unwrap(), "another major version of `labels`");
            assert_eq!(check(&project, &["--proof", "strict"])["exitCode"], 3);
            // On the old source this does not load, which is not the same as failing.
            project.write("new.js", "");
            project.write("shop.test.js", "require('./new'); require('node:test')('label', () => {});\n");
            assert_eq!(check(&project, &[])["exitCode"], 3);
        }
    }
}

#[test]
fn a_conventional_method_and_a_skip_that_older_tests_share_are_only_notices() {
    let Some(project) = shop() else { return };
    let test = |name: &str, condition: &str| {
        format!("\n\ndef test_{name}():\n{condition}        pytest.skip('No tool')\n")
    };
    let conditional = |name| test(name, "    if not hasattr(shop, 'tool'):\n");
    project.write(SUITE, project.read(SUITE) + &conditional("old"));
    project.commit();
    project.write(
        SOURCE,
        project.read(SOURCE) + "\n\nclass Cart:\n    def __repr__(self):\n        return 'Cart'\n",
    );
    project.write(SUITE, project.read(SUITE) + &conditional("new"));
    assert_eq!(found(&check(&project, &[])), "0 skipped_here untested_protocol");
    assert_has(&found(&check(&project, &["--proof", "strict"])), "3 skipped_here untested_protocol unshown");
    project.write(SUITE, project.read(SUITE) + &test("always", ""));
    assert_eq!(found(&check(&project, &[])), "3 skipped_test skipped_here untested_protocol");
}

#[test]
fn declarations_that_the_checks_write_neither_make_them_stale_nor_need_to_parse() {
    let Some(project) = shop() else { return };
    project.replace(SOURCE, "def discount", "# Why.\ndef discount");
    let emit = r#"echo 'export declare const a: import("./b").C<{ d: 1 }, never>;' > made.d.ts"#;
    assert_eq!(found(&check(&project, &["--check", emit])), "0");
}

#[test]
fn a_linter_that_was_exchanged_is_a_notice_and_one_that_was_dropped_is_not() {
    if !available(&["npm", "--version"]) {
        return;
    }
    let manifest = |lint: &str| format!(r#"{{"scripts": {{{lint}"test": "node --test"}}}}"#);
    let project = Project::committed(&[
        ("package.json", &manifest(r#""lint": "old-linter", "#)),
        ("a.test.js", "require('node:test')('runs', () => {});\n"),
    ]);
    project.write("package.json", manifest(r#""lint": "node --check a.test.js", "#));
    let result = check(&project, &[]);
    assert_eq!(
        (fate(&result), &result["proof"]["findings"][0]["kind"]),
        (json!([0, "intact"]), &json!("replaced_linter"))
    );
    project.write("package.json", manifest(""));
    assert_eq!(fate(&check(&project, &[])), json!([3, "unavailable"]));
}
