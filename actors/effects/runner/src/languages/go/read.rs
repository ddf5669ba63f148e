//! `go test -v`. A test with subtests counts as those, or a parent of skipped ones would be a pass.

use marina_engine::project::check::TestCounts;

use crate::output::{Format, Reported, Runs, failed, passed, skipped};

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
        if let Some(found) = pattern!(r"--- (PASS|FAIL|SKIP): (\S+) \([0-9.]+s\)$").captures(line) {
            let name = &found[2];
            let is_parent = |(parent, _): &mut (String, _)| {
                name.strip_prefix(parent.as_str()).is_some_and(|rest| rest.starts_with('/'))
            };
            match self.held.take_if(is_parent) {
                Some((_, parent)) => self.owes_failure |= parent.failed > 0,
                None => self.release(!name.contains('/')),
            }
            let outcome = match &found[1] {
                "PASS" => passed(1),
                "FAIL" => failed(1),
                _ => skipped(1),
            };
            self.held = Some((name.to_owned(), outcome));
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
