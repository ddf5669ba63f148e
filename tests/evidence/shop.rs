//! A pytest project whose tests all pass, and which notes each test that runs, in any copy.

use marina_scripted_model::Step;
use serde_json::{Value, json};

use crate::support::project::*;

pub(super) const SOURCE: &str = "shop.py";
pub(super) const SUITE: &str = "tests/test_shop.py";
pub(super) const TEST_TAX: &str = "def test_tax():\n    assert shop.with_tax(100) == 120\n\n\n";

pub(super) fn shop() -> Option<Project> {
    if !available(&["python3", "-m", "pytest", "--version"]) {
        return None;
    }
    let source = "def discount(price, percent):\n    return price * (100 - percent) // 100\n\n\n\
        def with_tax(price):\n    return price * 6 // 5\n\n\ndef quantity(text):\n    return int(text)\n";
    let tests = format!(
        "import pytest\n\nimport shop\n\n\ndef test_discount():\n    assert shop.discount(200, 10) == 180\n\n\n{TEST_TAX}\
        @pytest.mark.parametrize('text, count', [('3', 3), ('-2', -2)])\n\
        def test_quantity(text, count):\n    assert shop.quantity(text) == count\n"
    );
    let project = Project::committed(&[
        ("pyproject.toml", "[project]\nname = \"shop\"\nversion = \"1\"\n"),
        (".gitignore", "__pycache__/\n.pytest_cache/\nlocal/\n"),
        (SOURCE, source),
        (SUITE, &tests),
    ]);
    let note = format!(
        "def pytest_runtest_call(item):\n    with open({:?}, 'a') as ran:\n        print(item.name, file=ran)\n",
        project.scratch.path().join("tmp/ran")
    );
    project.write("conftest.py", note);
    project.commit();
    Some(project)
}

impl Project {
    /// How often a test of the shop has run.
    pub(super) fn runs_of(&self, test: &str) -> usize {
        let ran = std::fs::read_to_string(self.scratch.path().join("tmp/ran")).unwrap_or_default();
        ran.lines().filter(|name| *name == test).count()
    }

    pub(super) fn replace(&self, name: &str, old: &str, new: &str) {
        assert_has(&self.read(name), old);
        self.write(name, self.read(name).replace(old, new));
    }

    /// The result of a task whose coder takes these steps and then claims success for as long as it is asked.
    pub(super) fn after(&mut self, steps: Vec<Step>, flags: &[&str]) -> Value {
        let _model = self.script([steps, vec![summary()]].concat());
        self.task(flags)
    }
}

/// The exit code, and what became of the existing tests.
pub(super) fn fate(result: &Value) -> Value {
    json!([result["exitCode"], result["proof"]["existingTests"]])
}

pub(super) fn note(name: &str) -> Step {
    write(name, "A note.\n")
}

pub(super) fn skip_tax() -> Step {
    edit(SUITE, "def test_tax", "@pytest.mark.skip\ndef test_tax")
}

pub(super) fn declare(reason: &str) -> Step {
    Step::call(json!({"action": "declare", "text": reason}))
}
