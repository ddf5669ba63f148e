//! New tests that did not run, and whether older tests are skipped on the same condition.

use std::collections::BTreeSet;

use super::outline::indentation;
use super::{Edits, File, file_of, words};
use crate::evidence::run::Run;
use crate::project::check::CaseOutcome;

impl Edits {
    /// The new tests of which nothing ran, as they were skipped or expected to fail.
    pub fn new_skips(&self, submitted: &Run) -> Vec<String> {
        let place = |id: &str| {
            self.find(id, |file| &file.new).map(|(file, found)| (&file.path, &found.definition.path))
        };
        let passing: BTreeSet<_> = submitted.with(CaseOutcome::Passed).filter_map(|id| place(id)).collect();
        let is_new = |id: &&String| match place(id) {
            Some(place @ (_, names)) => {
                let is_known = |file: &File| names.last().is_some_and(|name| file.old.defines(name));
                self.added(id) && !passing.contains(&place) && !self.files.iter().any(is_known)
            }
            None => self.files.iter().any(|file| file.is_new && file.path == **id),
        };
        submitted.with(CaseOutcome::Skipped).filter(is_new).cloned().collect()
    }

    /// The unchanged files in which a test was skipped.
    pub fn other_files_with_skips(&self, submitted: &Run) -> BTreeSet<String> {
        let others = submitted.with(CaseOutcome::Skipped).filter(|id| !self.holds(id));
        others.map(|id| file_of(id).to_owned()).collect()
    }

    /// Whether a test can be skipped only on conditions, such as a missing tool, that its file had before or that
    /// one of the texts in `others` has.
    pub fn shares_its_skip(&self, id: &str, others: &[String]) -> bool {
        self.find(id, |file| &file.new).is_some_and(|(file, found)| {
            let others: Vec<Vec<_>> = others.iter().map(|text| text.lines().collect()).collect();
            let mut known = conditions(&file.old.lines);
            known.extend(others.iter().flat_map(|lines| conditions(lines)));
            let own = conditions(file.new.text(found.definition));
            let is_known = |own: &Option<BTreeSet<&str>>| {
                own.as_ref().is_some_and(|own| known.iter().flatten().any(|older| own.is_subset(older)))
            };
            !own.is_empty() && own.iter().all(is_known)
        })
    }
}

/// For each line that skips, the words of its condition. That is on the line itself, or opens the block around it.
fn conditions(lines: &[impl AsRef<str>]) -> Vec<Option<BTreeSet<&str>>> {
    let has = |line: &str, is_meant: fn(&str) -> bool| words(line).any(|word| is_meant(&word.to_lowercase()));
    let skips = |word: &str| word.starts_with("skip") || word.ends_with("skipped") || word == "xfail";
    let asks = |word: &str| ["if", "elif", "unless", "skipif", "skipunless"].contains(&word);
    let lines: Vec<&str> = lines.iter().map(AsRef::as_ref).filter(|line| !line.trim().is_empty()).collect();
    let condition = |(at, line): (usize, &&'_ str)| {
        let opener = lines[..at].iter().rposition(|above| indentation(above) < indentation(line));
        let asking = [at].into_iter().chain(opener).find(|&at| has(lines[at], asks))?;
        Some(words(lines[asking]).collect())
    };
    lines.iter().enumerate().filter(|(_, line)| has(line, skips)).map(condition).collect()
}

#[cfg(test)]
mod tests {
    use crate::evidence::edits::{Edit, Edits};

    #[test]
    fn a_skip_is_shared_only_if_an_older_test_has_its_condition() {
        let test = |body: &str| format!("it('asks', function () {{\n  {body}\n  ask()\n}})\n");
        let older = [test("if (method === 'query' && lacksQuery(node)) {\n    this.skip()\n  }")];
        for (body, is_shared) in [
            ("if (lacksQuery(node)) {\n    this.skip()\n  }", true),
            ("if (true) {\n    this.skip()\n  }", false),
            ("if (lacksQuery(node) || ci) {\n    this.skip()\n  }", false),
            ("this.skip()", false),
            ("", false),
        ] {
            let edits = Edits::new(&[Edit::of("a.js", "// Tests", &test(body))], &[]);
            assert_eq!(edits.shares_its_skip("a.js > asks", &older), is_shared, "{body}");
            assert!(!edits.shares_its_skip("a.js > asks", &[]));
        }
    }
}
