//! `go test -v`. A test with subtests counts as those, or a parent of skipped ones would be a pass.

use marina_engine::project::check::{CaseOutcome, TestCounts};

use crate::output::{Format, Reported, Runs, failed, one};

#[derive(Default)]
pub(super) struct Go {
    /// The latest result, held until the next one shows whether it is a parent.
    held: Option<(String, TestCounts)>,
    /// A parent failed, and so far none of its subtests has.
    owes_failure: bool,
    /// This package started a test and has not printed its last word.
    running: bool,
    unfinished: bool,
    total: Option<TestCounts>,
}

impl Format for Go {
    fn read(&mut self, line: &str) {
        if let Some((name, outcome)) = result(line) {
            let is_parent = |(parent, _): &mut (String, _)| {
                name.strip_prefix(parent.as_str()).is_some_and(|rest| rest.starts_with('/'))
            };
            match self.held.take_if(is_parent) {
                Some((_, parent)) => self.owes_failure |= parent.failed > 0,
                None => self.release(!name.contains('/')),
            }
            self.held = Some((name.to_owned(), one(outcome)));
        } else if line.starts_with("=== RUN") {
            self.running = true;
        } else if line == "PASS" || line == "FAIL" || line.starts_with("FAIL\t") {
            self.running = false;
        } else if line.starts_with("ok  \t") || line.starts_with("?   \t") {
            self.unfinished |= self.running;
            self.total.get_or_insert_default();
        }
    }

    fn finish(&mut self) -> Reported {
        self.release(true);
        if self.unfinished || self.running { Reported::Unfinished } else { self.total.into() }
    }
}

impl Go {
    fn release(&mut self, ends_family: bool) {
        if let Some((_, outcome)) = self.held.take() {
            self.owes_failure &= outcome.failed == 0;
            Runs::Many.record(&mut self.total, outcome);
        }
        if ends_family && std::mem::take(&mut self.owes_failure) {
            Runs::Many.record(&mut self.total, failed(1));
        }
    }
}

/// The name and the outcome of the test whose result `line` is.
pub(super) fn result(line: &str) -> Option<(&str, CaseOutcome)> {
    let (_, [word, name]) = pattern!(r"--- (PASS|FAIL|SKIP): (\S+) \([0-9.]+s\)$").captures(line)?.extract();
    let outcome = match word {
        "PASS" => CaseOutcome::Passed,
        "FAIL" => CaseOutcome::Failed,
        _ => CaseOutcome::Skipped,
    };
    Some((name, outcome))
}
