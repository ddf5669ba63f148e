//! CTest, which prints a line for each test and then how many there were.

use std::mem::take;

use marina_engine::project::check::{CaseOutcome, TestCounts};

use crate::output::{Names, Tally, TestIds, number, one};

pub(super) fn counts(tally: &mut Tally, line: &str) {
    let summary =
        pattern!("^[0-9]+% tests passed(?:, ([0-9]+) tests? failed)? out of [0-9]+$").captures(line);
    if let Some((_, outcome)) = result(line) {
        (tally.pending, tally.is_open) = (tally.pending + one(outcome), true);
    } else if summary.is_some() || line == "No tests were found!!!" {
        let failures = summary.and_then(|found| found.get(1)).map_or(0, |it| number(it.as_str()));
        let counts = take(&mut tally.pending);
        tally.is_open = false;
        tally.add(TestCounts { failed: failures.max(counts.failed), ..counts });
    }
}

pub(super) struct Results;

impl Names for Results {
    fn read(&mut self, line: &str, ids: &mut TestIds) {
        if let Some((name, outcome)) = result(line) {
            ids.number(name, outcome);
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
