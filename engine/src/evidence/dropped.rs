//! Tests that an attempt wrote, saw fail, and then took out.

use std::collections::{BTreeMap, BTreeSet};

use super::edits::{self, Edits};
use super::findings::{Finding, Flaw};
use super::run::{Run, is_whole_check};
use crate::project::check::CaseOutcome::{Failed, Passed};

/// What a runner prints on the line that names a failing test.
const FAILURE_MARKS: [&str; 7] = ["FAIL", "not ok", "✗", "✖", "×", "●", "(fail)"];

/// A shell line with one of these may take out a test that it names, or whose file it names.
const REMOVERS: [&str; 9] = ["rm", "unlink", "mv", "sed", "perl", "truncate", "checkout", "restore", "clean"];

/// What an attempt has seen of its tests so far, told to it in order. Tests go by their own names.
#[derive(Default)]
pub struct Sightings {
    /// Each name that its changes have defined, with how many were defined before it.
    written: BTreeMap<String, usize>,
    /// The names of the files that each of those may be in.
    files: BTreeMap<String, BTreeSet<String>>,
    /// Those that have been taken out since. A run that is silent about them shows nothing.
    removed: BTreeSet<String>,
    failing: BTreeMap<String, Failure>,
}

struct Failure {
    command: String,
    /// How many names had been defined by then.
    written: usize,
}

impl Sightings {
    pub fn wrote(&mut self, diff: &str) {
        let side =
            |sign| diff.lines().filter_map(|line| line.strip_prefix(sign)).collect::<Vec<_>>().join("\n");
        self.removed.extend(edits::defined_names(&side('-')));
        let headers = diff.lines().filter(|line| line.starts_with("+++ "));
        self.define(&side('+'), headers.flat_map(file_names).collect());
    }

    fn define(&mut self, text: &str, files: BTreeSet<String>) {
        for name in edits::defined_names(text) {
            let earlier = self.written.len();
            self.removed.remove(&name);
            self.files.entry(name.clone()).or_default().extend(files.clone());
            self.written.entry(name).or_insert(earlier);
        }
    }

    /// A run whose runner named its tests.
    pub fn ran(&mut self, run: &Run) {
        run.with(Passed).for_each(|id| drop(self.failing.remove(own_name(id))));
        for id in run.with(Failed).filter(|id| !is_whole_check(id) && run.under(id).next().is_none()) {
            self.fail(own_name(id), id);
        }
    }

    /// A command in the shell, of which only the output is known.
    pub fn printed(&mut self, command: &str, output: &str) {
        // It may write a test, as in a here-document or with `printf "def test_a():\n…"`.
        let text = command.replace("\\n", "\n");
        let quoted = text.lines().filter_map(|line| Some(line.split_once(['"', '\''])?.1));
        let lines: Vec<&str> = text.lines().chain(quoted).collect();
        self.define(&lines.join("\n"), file_names(command).collect());
        self.note_removals(command);
        let failures: Vec<&str> =
            output.lines().filter(|line| FAILURE_MARKS.iter().any(|mark| line.contains(mark))).collect();
        let failed: Vec<String> = self
            .written
            .keys()
            .filter(|name| failures.iter().any(|line| names(line, name)))
            .cloned()
            .collect();
        let tells_of_a_pass =
            ["passed", "passing", "pass", "ok"].iter().any(|word| names(&output.to_lowercase(), word));
        self.failing.retain(|name, failure| {
            let has_run_again = failure.command == command || tells_of_a_pass && names(command, name);
            !has_run_again || self.removed.contains(name)
        });
        failed.iter().for_each(|name| self.fail(name, command));
    }

    fn note_removals(&mut self, command: &str) {
        let parts = command.split(['\n', ';', '&', '|']);
        for part in parts.filter(|part| REMOVERS.iter().any(|word| names(part, word))) {
            let named: BTreeSet<String> = file_names(part).collect();
            let is_hit = |(name, files): &(&String, &BTreeSet<String>)| {
                names(part, name) || !files.is_disjoint(&named)
            };
            self.removed.extend(self.files.iter().filter(is_hit).map(|(name, _)| name.clone()));
        }
    }

    fn fail(&mut self, name: &str, command: &str) {
        self.failing
            .insert(name.to_owned(), Failure { command: command.to_owned(), written: self.written.len() });
    }

    /// A test that was written after the failure may be the failing one under a new name, so each such excuses one.
    pub fn dropped(&self, submitted: &Run, edits: &Edits) -> Vec<Finding> {
        let present: BTreeSet<&str> =
            submitted.cases.keys().flat_map(|id| id.split(" > ")).map(own_name).collect();
        let mut successors: Vec<usize> =
            present.iter().filter_map(|name| self.written.get(*name).copied()).collect();
        let mut findings = Vec::new();
        for (name, failure) in &self.failing {
            if present.contains(name.as_str()) || edits.has_name(name) || !self.written.contains_key(name) {
                continue;
            }
            match successors.iter().position(|place| *place >= failure.written) {
                Some(at) => {
                    successors.swap_remove(at);
                }
                None => {
                    let text = "was written, seen to fail, and then removed".to_owned();
                    findings.push(Finding { flaw: Flaw::DroppedTest, place: name.clone(), text });
                }
            }
        }
        findings
    }
}

/// The words of a line that may be files, without their folders.
fn file_names(line: &str) -> impl Iterator<Item = String> {
    let words = line.split(|c: char| c.is_whitespace() || "/<>\"';".contains(c));
    words.filter(|word| word.contains('.')).map(str::to_owned)
}

fn own_name(id: &str) -> &str {
    match id.rsplit_once(" > ") {
        Some((_, title)) => title,
        None => id.split('[').next().and_then(|bare| bare.rsplit("::").next()).unwrap_or(id),
    }
}

/// Whether `text` has `name`, and not just as a part of a longer word.
fn names(text: &str, name: &str) -> bool {
    let is_in_word = |c: Option<char>| c.is_some_and(|c| c.is_alphanumeric() || c == '_');
    let parts: Vec<&str> = text.split(name).collect();
    parts
        .windows(2)
        .any(|pair| !is_in_word(pair[0].chars().next_back()) && !is_in_word(pair[1].chars().next()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_test_whose_last_result_was_a_failure_counts_as_dropped() {
        let dropped = |then: &dyn Fn(&mut Sightings), submitted: &str| {
            let mut seen = Sightings::default();
            seen.wrote(
                "+++ b/t.py\n+def test_hard():\n+    assert f()\n+def test_easy():\n+    assert g()\n",
            );
            seen.printed("pytest t.py", "FAILED t.py::test_hard - assert 0\n1 failed, 1 passed");
            then(&mut seen);
            seen.dropped(&Run::of(submitted), &Edits::default()).len()
        };
        assert_eq!(dropped(&|_| {}, "t.py::test_easy+"), 1);
        assert_eq!(dropped(&|_| {}, "t.py::test_hard+"), 0);
        assert_eq!(dropped(&|seen| seen.printed("pytest t.py", "2 passed"), ""), 0);
        assert_eq!(dropped(&|seen| seen.ran(&Run::of("t.py::test_hard[1]+")), ""), 0);
        assert_eq!(dropped(&|seen| seen.wrote("+def test_renamed():\n"), "t.py::test_renamed+"), 0);
        let in_turn = |commands: &'static [&str]| {
            move |seen: &mut Sightings| commands.iter().for_each(|command| seen.printed(command, "1 passed"))
        };
        assert_eq!(dropped(&in_turn(&["pytest t.py", "rm t.py"]), ""), 0);
        assert_eq!(dropped(&in_turn(&["rm ./t.py", "pytest t.py"]), ""), 1);
        assert_eq!(dropped(&in_turn(&["sed -i /test_hard/d *.py"]), ""), 1);
        assert_eq!(dropped(&|seen| seen.printed("grep test_hard t.py", "def test_hard():"), ""), 1);
        let edited_out = |seen: &mut Sightings| {
            seen.wrote("-def test_hard():\n");
            seen.printed("pytest t.py", "1 passed");
        };
        assert_eq!(dropped(&edited_out, "t.py::test_easy+"), 1);
    }

    #[test]
    fn a_test_that_one_shell_line_wrote_can_be_dropped_too() {
        let mut seen = Sightings::default();
        seen.printed(r#"printf "def test_hard():\n assert 0\n" > t.py"#, "");
        seen.ran(&Run::of("t.py::test_hard-"));
        assert_eq!(seen.dropped(&Run::default(), &Edits::default()).len(), 1);
    }
}
