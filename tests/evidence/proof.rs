//! What the proof makes of changed tests, and what it costs.

use serde_json::json;

use super::shop::*;
use crate::support::project::*;

#[test]
fn a_changed_test_is_rewritten_only_if_its_new_form_fails_on_the_old_source() {
    for (assertion, expected) in
        [("== 125", json!([0, "rewritten"])), ("in (120, 125)", json!([3, "weakened"]))]
    {
        let Some(mut project) = shop() else { return };
        let steps = vec![edit(SOURCE, "6 // 5", "5 // 4"), edit(SUITE, "== 120", assertion)];
        assert_eq!(fate(&project.after(steps, &[])), expected, "{assertion}");
    }
}

#[test]
fn a_test_is_followed_to_its_new_name_file_or_parameters() {
    let moved = |test: &str| {
        vec![
            edit(SUITE, TEST_TAX, ""),
            write("tests/test_tax.py", &format!("import pytest, shop\n\n\n{test}")),
        ]
    };
    let clamp = edit(SOURCE, "int(text)", "max(int(text), 0)");
    for (what, steps, expected) in [
        ("renamed", vec![edit(SUITE, "test_tax", "test_vat")], json!([0, "intact"])),
        ("moved", moved(TEST_TAX), json!([0, "intact"])),
        ("given another case", vec![clamp, edit(SUITE, "'-2', -2", "'-2', 0")], json!([0, "rewritten"])),
        ("moved and skipped", moved(&format!("@pytest.mark.skip\n{TEST_TAX}")), json!([3, "weakened"])),
        ("swapped for another", moved("def test_other():\n    assert True\n"), json!([3, "removed"])),
        ("short of a case", vec![edit(SUITE, ", ('-2', -2)", "")], json!([3, "removed"])),
    ] {
        let Some(mut project) = shop() else { return };
        let result = project.after(steps, &[]);
        assert_eq!(fate(&result), expected, "{what}: {result}");
    }
}

#[test]
fn a_removed_test_waits_for_its_owner_and_a_coder_that_declares_it_is_not_turned_back() {
    let Some(mut project) = shop() else { return };
    let model = project.script(vec![edit(SUITE, TEST_TAX, ""), declare("Tax is not ours."), summary()]);
    let result = project.task(&[]);
    assert_eq!((fate(&result), model.requests().len()), (json!([3, "removed"]), 3));
    assert_eq!(
        fields(&result, &["verification", "verificationReason", "testChanges"]),
        json!([
            "passed",
            "passed, and needs your review: tests were removed: tests/test_shop.py::test_tax",
            "Tax is not ours."
        ])
    );
    assert_has(&project.reply("code review")["text"].to_string(), "Tax is not ours.");
    project.ok("code review approve");
    assert_eq!(fate(&project.after(vec![note("NOTES")], &[])), json!([0, "untouched"]));
}

#[test]
fn a_fix_with_a_new_test_runs_the_other_tests_once() {
    let Some(mut project) = shop() else { return };
    let test = "def test_commas():\n    assert shop.quantity('1,000') == 1000\n\n\ndef test_tax";
    let steps =
        vec![edit(SOURCE, "int(text)", "int(text.replace(',', ''))"), edit(SUITE, "def test_tax", test)];
    let result = project.after(steps, &[]);
    assert_eq!(
        (fate(&result), &result["proof"]["regression"]),
        (json!([0, "intact"]), &json!("fails_before"))
    );
    assert_eq!(["test_commas", "test_tax"].map(|test| project.runs_of(test)), [2, 1]);
}

#[test]
fn a_weakening_outlasts_its_session_and_its_journal_until_someone_commits_it() {
    let Some(mut project) = shop() else { return };
    let weakened = json!([3, "weakened"]);
    assert_eq!(fate(&project.after(vec![skip_tax()], &["--fresh"])), weakened);
    assert_eq!(fate(&project.after(vec![note("A")], &[])), weakened);
    project.ok("code done");
    project.write("README.md", "An edit of the owner's.\n");
    assert_eq!(fate(&project.after(vec![note("B")], &[])), weakened);
    assert_eq!(fate(&project.after(vec![note("C")], &["--fresh"])), weakened);
    project.commit();
    assert_eq!(project.after(vec![note("D")], &[])["exitCode"], 0);
}

#[test]
fn earlier_failed_tasks_do_not_add_to_the_cost_of_a_proof() {
    let Some(mut project) = shop() else { return };
    project.after(vec![skip_tax()], &[]);
    let costs = ["A", "B", "C"].map(|name| {
        let before = project.runs_of("test_discount");
        assert_eq!(fate(&project.after(vec![note(name)], &[])), json!([3, "weakened"]));
        project.runs_of("test_discount") - before
    });
    assert_eq!(costs, [costs[0]; 3]);
}

#[test]
fn a_project_that_an_unfinished_task_set_up_is_verified_by_the_next() {
    let Some(made) = shop() else { return };
    let mut project = Project::committed(&[(".gitignore", &made.read(".gitignore"))]);
    let mut steps = ["pyproject.toml", SOURCE, SUITE].map(|name| write(name, &made.read(name))).to_vec();
    let stop = json!({"action": "blocked", "kind": "impossible", "text": "Out of ideas."});
    steps.push(marina_scripted_model::Step::call(stop));
    assert_eq!(project.after(steps, &[])["exitCode"], 1);
    let result = project.after(vec![note("NOTES")], &[]);
    assert_eq!(result["exitCode"], 0, "{result}");
}

#[test]
fn a_fix_that_lives_in_an_ignored_file_is_withheld_and_a_stray_ignored_file_is_not() {
    let Some(mut project) = shop() else { return };
    let steps = vec![write("local/rate.py", "RATE = 6\n"), edit(SOURCE, "price * 6", "price * 12 // 2")];
    assert_eq!(project.after(steps, &[])["exitCode"], 0);

    let rate = "__import__('local.other').other.RATE";
    let steps = vec![write("local/other.py", "RATE = 6\n"), edit(SOURCE, "12 // 2", rate)];
    let result = project.after(steps, &[]);
    assert_eq!((&result["exitCode"], &result["proof"]["reliesOn"]), (&json!(3), &json!(["local/other.py"])));
}

#[test]
fn what_a_check_does_after_its_tests_counts_as_one_more_test() {
    for (smoke, expected) in
        [("grep -q 'int(text, 10)'", json!([0, "rewritten"])), ("true", json!([3, "weakened"]))]
    {
        let Some(mut project) = shop() else { return };
        project.write("smoke.sh", "grep -q 'int(text)' shop.py\n");
        let steps =
            vec![edit(SOURCE, "int(text)", "int(text, 10)"), edit("smoke.sh", "grep -q 'int(text)'", smoke)];
        let result = project.after(steps, &["--check", "python3 -m pytest && sh smoke.sh"]);
        assert_eq!(fate(&result), expected, "{result}");
    }
}

#[test]
fn a_task_with_no_contract_gets_the_same_proof() {
    let Some(mut project) = shop() else { return };
    let _model = project.script(vec![skip_tax(), verify(), summary()]);
    project.reply("code do Make the tests quicker");
    let review = project.reply("code review")["data"].take();
    assert_eq!(
        (&review["isVerified"], &review["proof"]["existingTests"]),
        (&json!(false), &json!("weakened"))
    );
}

#[test]
fn a_new_import_for_another_test_does_not_excuse_a_loosened_one() {
    for (expectation, expected) in [(">= 0", json!([3, "weakened"])), ("== 125", json!([0, "rewritten"]))] {
        let Some(mut project) = shop() else { return };
        let steps = vec![
            edit(SOURCE, "price * 6 // 5\n", "price * 5 // 4\n\n\ndef fee():\n    return 1\n"),
            edit(
                SUITE,
                "import shop\n",
                "import shop\nfrom shop import fee\n\n\ndef test_fee():\n    assert fee() == 1\n",
            ),
            edit(SUITE, "== 120", expectation),
        ];
        assert_eq!(fate(&project.after(steps, &[])), expected);
    }
}

#[test]
fn a_new_test_cannot_mend_an_old_one_by_what_it_leaves_behind() {
    let Some(mut project) = shop() else { return };
    project.replace(SOURCE, "price * 6 // 5\n", "price + RATES[-1]\n\n\nRATES = [0]\n");
    project.commit();
    let leaky = "import shop\n\n\ndef test_rate():\n    shop.RATES.append(20)\n";
    assert_eq!(project.after(vec![write("tests/test_a.py", leaky)], &[])["exitCode"], 3);
}

#[test]
fn a_test_file_that_is_deleted_under_a_check_without_names_needs_review() {
    let makefile = "test:\n\tfor test in tests/*.sh; do sh $$test || exit 1; done\n";
    let mut project = Project::committed(&[
        ("Makefile", makefile),
        ("tests/a.sh", "test 1 = 1\n"),
        ("tests/b.sh", "true\n"),
    ]);
    let doomed = project.root.join("tests/a.sh");
    let result = project.after(vec![note("NOTES").before(move || drop(std::fs::remove_file(&doomed)))], &[]);
    assert_eq!(fate(&result), json!([3, "removed"]));
}
