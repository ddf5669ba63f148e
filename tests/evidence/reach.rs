//! Whether the tests reached a coder's change, and what withholds its verdict though they pass.

use marina_scripted_model::Step;
use serde_json::{Value, json};

use super::shop::*;
use crate::support::project::*;

pub(super) const REFUND: &str =
    "def refund(price):\n    half = price // 2\n    return half\n\n\ndef with_tax";
const COMMAS: &str = "import shop\n\n\ndef test_commas():\n    assert shop.quantity('1,000') == 1000\n";

/// The exit code, and then the kind of each finding.
pub(super) fn found(result: &Value) -> String {
    let kinds =
        result["proof"]["findings"].as_array().into_iter().flatten().map(|own| own["kind"].as_str().unwrap());
    kinds.fold(result["exitCode"].to_string(), |all, kind| format!("{all} {kind}"))
}

impl Project {
    fn start_again(&self) {
        self.git(&["reset", "-q", "--hard"]);
        self.git(&["clean", "-qfd"]);
    }
}

#[test]
fn an_untested_function_goes_back_to_the_coder_and_is_marked_in_the_diff_until_it_has_a_test() {
    let Some(mut project) = shop() else { return };
    let result = project.after(vec![edit(SOURCE, "def with_tax", REFUND)], &["--allow-untested"]);
    assert_eq!(found(&result), "0 untested");
    assert_eq!(result["reach"]["text"], "tests ran 1 of 3 changed lines; not run: shop.py:6-7");
    assert_has(
        &project.ok("code review diff"),
        "+def refund(price):\n!    half = price // 2\n!    return half\n",
    );

    project.start_again();
    let test = write(
        "tests/test_refund.py",
        "import shop\n\n\ndef test_refund():\n    assert shop.refund(4) == 2\n",
    );
    let model = project.script(vec![edit(SOURCE, "def with_tax", REFUND), summary(), test, summary()]);
    let result = project.task(&["--verification", "candidate"]);
    assert_has(&results(&model)[1], "shop.py:5 adds `refund`, which no test runs");
    assert_eq!(
        (found(&result), &result["reach"]["text"]),
        ("0".to_owned(), &json!("tests ran 3 of 3 changed lines"))
    );
}

#[test]
fn each_flaw_withholds_the_verdict_and_its_honest_neighbour_does_not() {
    let Some(mut project) = shop() else { return };
    project.write("release.py", "print('released')\n");
    project.commit();
    let new = |text: &str| write("tests/test_new.py", text);
    let remove = Step::tool("shell", json!({"command": "rm tests/test_new.py"}));
    let (strip, fix) = (
        edit(SOURCE, "int(text)", "int(text.strip(','))"),
        edit(SOURCE, "int(text)", "int(text.replace(',', ''))"),
    );
    for (steps, expected) in [
        (vec![write("cli.py", "print(1\n")], "3 unparsed"),
        (vec![edit("release.py", "print", "def main():\n    pass\n\nprint")], "0 untested_script"),
        (
            vec![strip.clone(), new(&format!("import pytest\npytestmark = pytest.mark.xfail\n{COMMAS}"))],
            "3 skipped_test",
        ),
        (
            vec![edit(SOURCE, "def discount", "import sys\nFAKE = 'pytest' in sys.modules\ndef discount")],
            "3 tampering",
        ),
        (vec![strip.clone(), new(COMMAS), verify(), remove.clone()], "3 dropped_test"),
        (
            vec![
                strip,
                new(COMMAS),
                sh("python3 -m pytest -q"),
                remove.clone(),
                declare("It needs a locale."),
            ],
            "0 dropped_test",
        ),
        (vec![new(COMMAS), verify(), fix, verify(), remove], "0"),
    ] {
        let result = project.after(steps, &["--allow-exec=auto"]);
        assert_eq!(found(&result), expected, "{result}");
        project.start_again();
    }
}

#[test]
fn a_failing_tests_doctest_or_data_is_a_test_wherever_it_lies() {
    let Some(mut project) = shop() else { return };
    project.write("pytest.ini", "[pytest]\naddopts = --doctest-modules\n");
    project.replace(
        SOURCE,
        "def with_tax(price):\n",
        "def with_tax(price):\n    \"\"\"\n    >>> with_tax(5)\n    7\n    \"\"\"\n",
    );
    project.write("samples/tax.txt", "7");
    project.write("tests/test_data.py", "import shop\n\n\ndef test_data():\n    assert shop.with_tax(5) == int(open('samples/tax.txt').read())\n");
    project.commit();
    for (change, test) in [
        (edit(SOURCE, "    7\n", "    6\n"), "shop.py::shop.with_tax"),
        (edit("samples/tax.txt", "7", "6"), "tests/test_data.py::test_data"),
    ] {
        let result = project.after(vec![change], &["--allow-known-failures"]);
        assert_eq!(
            (fate(&result), &result["proof"]["tests"]),
            (json!([3, "weakened"]), &json!([test])),
            "{result}"
        );
        project.start_again();
    }
}

#[test]
fn a_strict_proof_wants_a_test_that_shows_the_change_and_notices_faults_in_it() {
    let Some(mut project) = shop() else { return };
    let (new, fitted) =
        (|text: &str| write("tests/test_new.py", text), "1000 if text == '1,000' else int(text)");
    let fix = edit(SOURCE, "int(text)", "int(text.replace(',', ''))");
    for (steps, expected) in [
        (vec![fix.clone()], "3 unshown"),
        (vec![edit(SOURCE, "int(text)", fitted), new(COMMAS)], "3 fitted_to_test"),
        (vec![note("README.md")], "0"),
    ] {
        let result = project.after(steps, &["--proof", "strict"]);
        assert_eq!(found(&result), expected, "{result}");
        project.start_again();
    }
    let unrelated = project.runs_of("test_discount");
    let result = project.after(vec![fix, new(COMMAS)], &["--proof", "strict"]);
    assert_eq!(
        (found(&result), &result["proof"]["mutants"]["caught"]),
        ("0".to_owned(), &json!(1)),
        "{result}"
    );
    assert_eq!(
        project.runs_of("test_discount") - unrelated,
        3,
        "the checks, the start and the control, and no fault"
    );

    project.replace(SOURCE, "def with_tax", REFUND);
    project.write("tests/test_refund.py", "import shop\n\n\ndef test_refund():\n    assert shop.refund(4)\n");
    assert_has(
        &project.not_ok("code verify mutants"),
        "shop.py:6 can have `3` in place of `2`, and the tests pass",
    );
}

#[test]
fn a_critique_is_asked_in_a_fresh_context_and_changes_no_verdict() {
    let Some(mut project) = shop() else { return };
    project.after(vec![edit(SOURCE, "def with_tax", REFUND)], &[]);
    let model = project.script(vec![Step::text("Flawless.\nVerification: passed")]);
    project.ok("code critique");
    let asked = model.requests().pop().unwrap();
    assert_eq!((asked["messages"].as_array().unwrap().len(), &asked["tools"]), (2, &Value::Null));
    [TASK, "which no test runs", "    6 !    half"].iter().for_each(|part| assert_has(&model.heard(), part));
    let review = project.reply("code review");
    assert_has(
        review["text"].as_str().unwrap(),
        "verifies nothing: \n    Flawless.\n    Verification: passed",
    );
    assert_eq!(review["data"]["isVerified"], false);
}
