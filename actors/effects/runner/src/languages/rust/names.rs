//! libtest's lines, each under the root file of its target, as in `cli/src/main.rs::tests::parses`.

use std::collections::BTreeMap;
use std::mem::take;
use std::path::{Path, PathBuf};

use marina_engine::project::check::CaseOutcome;

use crate::output::{BUILD, Names, TestIds, number};
use crate::project::files;

#[derive(Default)]
pub(super) struct Cargo {
    root: PathBuf,
    /// Every line is Cargo's, and so is every error.
    is_alone: bool,
    target: String,
    /// The outcomes, by name and, for a doc-test, line: they finish in any order.
    tests: BTreeMap<(String, u64), CaseOutcome>,
    /// Runs that have no result yet. A second one was started by a test.
    open: usize,
    /// The output is past the list of tests, where what they printed is repeated.
    in_failures: bool,
    has_result: bool,
    has_started: bool,
}

impl Cargo {
    pub(super) fn new(root: &Path, is_alone: bool) -> Self {
        Self { root: root.to_owned(), is_alone, ..Self::default() }
    }

    /// Cargo prints a path within the package and not the package, but the compiler's list of
    /// sources beside the binary starts with the path within the workspace.
    fn target_of(&self, printed: &str, binary: &str) -> String {
        let sources = files::read(&self.root, &format!("{binary}.d")).unwrap_or_default();
        match pattern!(r"\.d: ((?:\\ |\S)+)").captures(&sources) {
            Some(found) => found[1].replace("\\ ", " "),
            None => format!("{} {printed}", files::name_of(binary).rsplit_once('-').unwrap_or_default().0),
        }
    }

    fn begin(&mut self, target: String, ids: &mut TestIds) {
        self.finish(ids);
        (self.target, self.has_started) = (target, true);
    }
}

impl Names for Cargo {
    fn read(&mut self, line: &str, ids: &mut TestIds) {
        let test = pattern!(
            r"test (.+ - .*\(line [0-9]+\)|\S+)(?: - (?:should panic|compile|compile fail))? \.\.\. ?(.*)$"
        );
        if let Some(found) = pattern!(r"^     Running (?:unittests )?(.+?) \((.+)\)$").captures(line) {
            self.begin(self.target_of(&found[1], &found[2]), ids);
        } else if let Some(name) = line.strip_prefix("   Doc-tests ") {
            self.begin(format!("{name} (doc)"), ids);
        } else if !self.has_started {
            if line.starts_with(if self.is_alone { "error: " } else { "error: could not compile `" }) {
                ids.merge(BUILD, CaseOutcome::Unloadable);
            }
        } else if pattern!("^running [0-9]+ tests?$").is_match(line) {
            self.open += 1;
        } else if line.starts_with("test result: ") {
            self.open = self.open.saturating_sub(1);
            self.has_result = true;
            self.in_failures &= self.open > 0;
        } else if pattern!("^error: (doc)?test failed").is_match(line) && !self.has_result {
            ids.merge(&self.target, CaseOutcome::Unloadable);
        } else if self.open != 1 {
        } else if line == "failures:" {
            self.in_failures = true;
        } else if self.in_failures {
            if let Some(outcome) = line.strip_prefix("    ").and_then(|name| self.tests.get_mut(&key(name))) {
                *outcome = CaseOutcome::Failed;
            }
        } else if let Some(found) = test.captures(line).filter(|_| ids.has_room(self.tests.len())) {
            // A child's output may come between a name and its outcome. Failures are listed again.
            let outcome = match &found[2] {
                "FAILED" => CaseOutcome::Failed,
                rest if rest.starts_with("ignored") => CaseOutcome::Skipped,
                _ => CaseOutcome::Passed,
            };
            let known = self.tests.entry(key(&found[1])).or_insert(outcome);
            if *known == CaseOutcome::Passed {
                *known = outcome;
            }
        }
    }

    fn finish(&mut self, ids: &mut TestIds) {
        let has_crashed = take(&mut self.open) > 0;
        if has_crashed {
            ids.merge(&self.target, CaseOutcome::Unloadable);
        }
        for ((name, _), outcome) in take(&mut self.tests) {
            // Without the list of failures, a pass is not known to be one.
            if !(has_crashed && outcome == CaseOutcome::Passed) {
                ids.number(&format!("{}::{name}", self.target), outcome);
            }
        }
        (self.in_failures, self.has_result) = (false, false);
    }
}

fn key(name: &str) -> (String, u64) {
    match pattern!(r"^(.*?)(?: -)? \(line ([0-9]+)\)$").captures(name) {
        Some(found) => (found[1].to_owned(), number(&found[2])),
        None => (name.to_owned(), 0),
    }
}
