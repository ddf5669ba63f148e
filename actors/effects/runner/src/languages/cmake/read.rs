//! CTest, which prints a line for each test and then how many there were.

use std::mem::take;

use marina_engine::project::check::{CaseOutcome, TestCounts};

use crate::output::{Format, Names, Reported, Roll, Runs, failed, number, passed, skipped};

#[derive(Default)]
pub(super) struct Ctest {
    /// Of the run that has no summary yet.
    current: Option<TestCounts>,
    total: Option<TestCounts>,
}

impl Format for Ctest {
    fn read(&mut self, line: &str) {
        if let Some((_, outcome)) = result(line) {
            let counts = match outcome {
                CaseOutcome::Passed => passed(1),
                CaseOutcome::Skipped => skipped(1),
                _ => failed(1),
            };
            Runs::Many.record(&mut self.current, counts);
        } else if let Some(found) =
            pattern!("^[0-9]+% tests passed(?:, ([0-9]+) tests? failed)? out of [0-9]+$").captures(line)
        {
            let counts = take(&mut self.current).unwrap_or_default();
            let failures = found.get(1).map_or(0, |it| number(it.as_str())).max(counts.failed);
            Runs::Many.record(&mut self.total, TestCounts { failed: failures, ..counts });
        } else if line == "No tests were found!!!" {
            Runs::Many.record(&mut self.total, take(&mut self.current).unwrap_or_default());
        }
    }

    fn finish(&mut self) -> Reported {
        if self.current.is_some() { Reported::Unfinished } else { self.total.into() }
    }
}

pub(super) struct Results;

impl Names for Results {
    fn read(&mut self, line: &str, roll: &mut Roll) {
        if let Some((name, outcome)) = result(line) {
            roll.number(name, outcome);
        }
    }
}

fn result(line: &str) -> Option<(&str, CaseOutcome)> {
    let found =
        pattern!(r"^ *[0-9]+/[0-9]+ Test +#[0-9]+: (.*?) \.*(?: +(Passed)|\*\*\*(.*?)) +[0-9.]+ sec$")
            .captures(line)?;
    let outcome = match found.get(3).map(|word| word.as_str()) {
        None => CaseOutcome::Passed,
        Some("Skipped" | "Not Run (Disabled)") => CaseOutcome::Skipped,
        Some(_) => CaseOutcome::Failed,
    };
    Some((found.get(1)?.as_str(), outcome))
}
