//! libtest: each binary announces its number of tests, and must account for as many.

use marina_engine::project::check::TestCounts;

use crate::output::{Format, Reported, Runs, failed, number, size, tally};

const MAX_OPEN_RUNS: usize = 64;

#[derive(Default)]
pub(super) struct Cargo {
    /// More than one when a test starts a test binary, or a binary ended without a result.
    announced: Vec<u64>,
    overflowed: bool,
    total: Option<TestCounts>,
}

impl Format for Cargo {
    fn read(&mut self, line: &str) {
        if let Some(found) = pattern!("^running ([0-9]+) tests?$").captures(line) {
            self.announced.push(number(&found[1]));
            self.overflowed |= self.announced.len() > MAX_OPEN_RUNS;
            self.announced.truncate(MAX_OPEN_RUNS);
        } else if let Some(result) = line.strip_prefix("test result: ") {
            let counts = tally(result);
            let answers = self.announced.pop_if(|announced| *announced == size(counts)).is_some();
            if answers || counts.failed > 0 {
                Runs::Many.record(&mut self.total, if answers { counts } else { failed(counts.failed) });
            }
        }
    }

    fn finish(&mut self) -> Reported {
        if self.overflowed || !self.announced.is_empty() { Reported::Unfinished } else { self.total.into() }
    }
}
