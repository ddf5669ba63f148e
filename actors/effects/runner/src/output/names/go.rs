//! `go test -v`, which names a package after its tests.

use std::mem::take;

use marina_engine::check::CaseOutcome;

use super::{Names, Roll};

#[derive(Default)]
pub(in crate::output) struct Go {
    tests: Vec<(String, CaseOutcome)>,
    /// The test binary printed its own last word, which it does not after a panic.
    reached_end: bool,
}

impl Names for Go {
    fn read(&mut self, line: &str, roll: &mut Roll) {
        if let Some(found) = pattern!(r"--- (PASS|FAIL|SKIP): (\S+) \([0-9.]+s\)$").captures(line) {
            let outcome = match &found[1] {
                "PASS" => CaseOutcome::Passed,
                "FAIL" => CaseOutcome::Failed,
                _ => CaseOutcome::Skipped,
            };
            if roll.has_room(self.tests.len()) {
                self.tests.push((found[2].to_owned(), outcome));
            }
        } else if line == "PASS" || line == "FAIL" {
            self.reached_end = true;
        } else if line.starts_with("=== RUN") {
            self.reached_end = false;
        } else if let Some(found) = pattern!(r"^(ok  |FAIL)\t(\S+)( \[[a-z]+ failed\])?").captures(line) {
            let package = &found[2];
            if !take(&mut self.reached_end) || found.get(3).is_some() {
                // A `TestMain` that returns early passes without having run anything.
                let outcome =
                    if &found[1] == "FAIL" { CaseOutcome::Unloadable } else { CaseOutcome::Skipped };
                roll.merge(package, outcome);
            }
            for (name, outcome) in take(&mut self.tests) {
                roll.merge(&format!("{package}::{name}"), outcome);
            }
        }
    }
}
