//! Which old tests a change to test files can affect. It only saves runs, so any doubt means all of them.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::outline::{Outline, indentation};
use super::{Edits, File, words};
use crate::evidence::run::Run;

/// Code that can outlast its own test: patches, hooks, process-wide state, and ways to leave tests out.
static LASTING: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x) \b(?: sys\.(?:modules|path) | builtins | __dict__ | globals | autouse | pytestmark | pytest_\w+
        | load_tests | setUpModule | TestMain | func\x20init | prototype | require\.cache | _?exit | chdir | set_var
        | define_method | class_eval | stopall )\b
        | (?:^|[^.\w]) (?: setattr | delattr | exec | eval | fit | fdescribe ) \( | \.only\b | \.start\(\) | \bfocus\b
        | ^\s* (?: global | del | delete ) \x20 | \b(?: os\.Setenv | Object\.(?:assign|defineProperty) )\(";
    Regex::new(pattern).expect("the pattern is a constant")
});
/// An assignment to something inside an object, with the name that it starts from.
static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?:^|[;:{]|=>)\s*(\w+)(?:\([^)]*\))?(?:\.\w+|\[[^\]]*\])+\s*=[^=]")
        .expect("the pattern is a constant")
});
const SHARED_OBJECTS: [&str; 6] = ["process", "global", "globalThis", "window", "require", "ENV"];
const IMPORT_WORDS: [&str; 8] = ["import", "from", "use", "require", "const", "as", "let", "var"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::evidence) enum Reach {
    /// The change only added tests, so the old ones ran as they were in the submitted checks.
    Nothing,
    /// The tests in the changed files, and those that inherit from them.
    OwnFiles,
    Everything,
}

impl Edits {
    pub(in crate::evidence) fn reach(&self, submitted: &Run) -> Reach {
        self.files.iter().map(|file| file.reach(submitted)).max().unwrap_or(Reach::Nothing)
    }
}

impl File {
    fn reach(&self, submitted: &Run) -> Reach {
        let found = submitted.cases.keys().filter_map(|id| self.new.find(id));
        let tests: BTreeSet<&[String]> = found.map(|found| found.definition.path.as_slice()).collect();
        if tests.is_empty() || self.adds_lasting_code() {
            return Reach::Everything;
        }
        let is_added = |path: &[String]| {
            self.old.texts_at(path).is_empty() && tests.iter().any(|test| test.starts_with(path))
        };
        let mut added = self.new.definitions.iter().filter(|definition| is_added(&definition.path));
        if !added.all(|definition| is_balanced(&self.new.text(definition).join("\n"))) {
            return Reach::Everything;
        }
        let (old, rest) = (outside(&self.old, |_| false), outside(&self.new, is_added));
        if self.is_new || without_imports(&old) == without_imports(&rest) && only_imports_more(&old, &rest) {
            return Reach::Nothing;
        }
        // Helpers and fixtures may serve other files too. New ones at the top level cannot yet.
        let old = without_imports(&outside(&self.old, |path| tests.contains(path)));
        let new = without_imports(&outside(&self.new, |path| tests.contains(path) || is_added(path)));
        if only_adds_at_top_level(&old, &new) { Reach::OwnFiles } else { Reach::Everything }
    }

    fn adds_lasting_code(&self) -> bool {
        let imports = self.new.lines.iter().filter(|line| is_import(line));
        let shared: BTreeSet<&str> = imports.flat_map(|line| words(line)).chain(SHARED_OBJECTS).collect();
        let is_lasting = |line: &&String| {
            LASTING.is_match(line) || ASSIGNMENT.captures_iter(line).any(|found| shared.contains(&found[1]))
        };
        let [old, new] =
            [&self.old, &self.new].map(|it| it.lines.iter().filter(is_lasting).collect::<Vec<_>>());
        old != new
    }
}

/// The lines of code that lie in none of the chosen definitions.
fn outside(outline: &Outline, is_chosen: impl Fn(&[String]) -> bool) -> Vec<&str> {
    let chosen = outline.definitions.iter().filter(|definition| is_chosen(&definition.path));
    let inside: BTreeSet<usize> = chosen.flat_map(|definition| definition.lines.clone()).collect();
    let is_comment = |line: &str| ["# ", "// "].iter().any(|mark| line.trim_start().starts_with(mark));
    let lines = outline.lines.iter().enumerate().filter(|(place, _)| !inside.contains(place));
    lines.map(|(_, line)| line.as_str()).filter(|line| !line.is_empty() && !is_comment(line)).collect()
}

fn is_import(line: &str) -> bool {
    let is_declared =
        matches!(line.split(' ').next(), Some("const" | "let" | "var")) && line.contains("require(");
    is_declared || matches!(line.split(' ').next(), Some("import" | "from" | "use" | "require"))
}

fn without_imports<'a>(lines: &[&'a str]) -> Vec<&'a str> {
    lines.iter().copied().filter(|line| !is_import(line)).collect()
}

/// An import that brings only names which the file never had cannot hide one that its tests use.
fn only_imports_more(old: &[&str], new: &[&str]) -> bool {
    let known: BTreeSet<&str> = old.iter().flat_map(|line| words(line)).collect();
    let familiar = |lines: &[&str]| -> Vec<String> {
        let imported = lines.iter().filter(|line| is_import(line));
        let names = imported.flat_map(|line| words(line).chain(line.matches('*')));
        let names =
            names.filter(|name| (known.contains(name) || *name == "*") && !IMPORT_WORDS.contains(name));
        names.map(str::to_owned).collect()
    };
    familiar(old) == familiar(new)
}

fn only_adds_at_top_level(old: &[&str], new: &[&str]) -> bool {
    let (mut old, mut is_adding) = (old.iter().peekable(), false);
    for line in new {
        let starts_statement = indentation(line) == 0;
        if old.next_if(|kept| *kept == line).is_some() {
            is_adding = false;
        } else if is_adding || starts_statement {
            is_adding = true;
        } else {
            return false;
        }
    }
    old.next().is_none()
}

/// A bracket, a comment or a string that a new test leaves open would swallow the tests after it.
fn is_balanced(text: &str) -> bool {
    let times = |mark: &str| text.matches(mark).count();
    [("{", "}"), ("(", ")"), ("/*", "*/")].iter().all(|(open, close)| times(open) == times(close))
        && ["\"\"\"", "'''", "`"].iter().all(|quote| times(quote) % 2 == 0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::evidence::edits::Edit;

    const OLD: &str =
        "from shop import tax\n\ndef price():\n    return 1\n\ndef test_a():\n    assert tax(price())\n";
    const NEW_TEST: &str = "\n# Why.\ndef test_b():\n    assert tax(2)\n";

    #[test]
    fn only_a_change_that_stays_inside_its_tests_spares_the_others_a_run() {
        use Reach::{Everything, Nothing, OwnFiles};
        let grown = |more: &str| format!("{OLD}{NEW_TEST}{more}");
        for (what, old, new, expected) in [
            ("a new test", OLD, grown(""), Nothing),
            ("a new file", "", grown(""), Nothing),
            ("a new name is imported", OLD, grown("").replace("import tax", "import tax, vat"), Nothing),
            ("an import hides a name", OLD, grown("from fake import tax\n"), OwnFiles),
            ("an import hides any name", OLD, grown("from fake import *\n"), OwnFiles),
            ("a test returns early", OLD, OLD.replace("    assert", "    return\n    assert"), OwnFiles),
            ("a test is defined again", OLD, grown("\ndef test_a():\n    pass\n"), OwnFiles),
            ("a test is decorated", OLD, OLD.replace("def test_a", "@skip\ndef test_a"), OwnFiles),
            ("a new helper", OLD, grown("\ndef other():\n    return 2\n"), OwnFiles),
            ("a helper changes", OLD, OLD.replace("return 1", "return 0"), Everything),
            (
                "a helper returns early",
                OLD,
                OLD.replace("    return 1", "    return 0\n    return 1"),
                Everything,
            ),
            ("a test is renamed", OLD, OLD.replace("test_a", "test_b"), Everything),
            ("a new test patches the source", OLD, grown("    shop.tax = abs\n"), Everything),
            (
                "a new file patches the source",
                "",
                format!("import shop\nshop.tax = abs\n{NEW_TEST}"),
                Everything,
            ),
            ("a new test opens a string", OLD, grown("    '''\n"), Everything),
            ("data changes", "1\n", "2\n".to_owned(), Everything),
        ] {
            let edits = Edits::new(&[Edit::of("t.py", old, &new)], &[]);
            assert_eq!(edits.reach(&Run::of("t.py::test_a+ t.py::test_b+")), expected, "{what}");
        }
    }
}
