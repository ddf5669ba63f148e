//! pytest, and unittest, which Django uses too.

use marina_engine::project::check::TestCounts;

use crate::output::{Format, Reported, Runs, Sign, failed, number, passed, size, skipped, tally};

/// pytest's code, which unittest took up in Python 3.12.
const NO_TESTS_CODE: i32 = 5;

pub(super) struct Pytest {
    runs: Runs,
    summary: Option<TestCounts>,
    /// The counts from the lines of dots, which are all that `-qq` prints.
    progress: TestCounts,
    reached_end: bool,
    exited_early: bool,
}

impl Pytest {
    pub(super) fn new(runs: Runs) -> Self {
        Self { runs, summary: None, progress: TestCounts::default(), reached_end: false, exited_early: false }
    }
}

impl Format for Pytest {
    fn read(&mut self, line: &str) {
        let summary = pattern!(
            r"^(?:=+ )?((?:[0-9]+ [a-z ]+,? )+|no tests ran )in [0-9.]+(?:s| seconds)(?: \(.+\))?(?: =+)?$"
        );
        if let Some(found) = summary.captures(line) {
            self.runs.record(&mut self.summary, tally(&found[1]));
        } else if let Some(found) =
            pattern!(r"^([.FEsxXRuy,-]+) *\[ *([0-9]+)(?:%|/([0-9]+))\]$").captures(line)
        {
            self.progress = self.progress + marks(&found[1]);
            self.reached_end = &found[2] == found.get(3).map_or("100", |total| total.as_str());
        } else if line.starts_with('!') && line.contains("outcomes.Exit") {
            self.exited_early = true;
        }
    }

    fn finish(&mut self) -> Reported {
        match self.summary {
            Some(summary) if summary.failed > 0 => Reported::Counts(summary),
            _ if self.exited_early => Reported::Unfinished,
            _ if self.reached_end && self.progress.failed > 0 => Reported::Counts(self.progress),
            summary => summary.or(self.reached_end.then_some(self.progress)).into(),
        }
    }
}

pub(super) struct Unittest {
    runs: Runs,
    /// The latest line of dots.
    progress: TestCounts,
    /// The count from "Ran N tests", until the line with the outcome.
    ran: Option<u64>,
    total: Option<TestCounts>,
}

impl Unittest {
    pub(super) fn new(runs: Runs) -> Self {
        Self { runs, progress: TestCounts::default(), ran: None, total: None }
    }
}

impl Format for Unittest {
    fn read(&mut self, line: &str) {
        if let Some(found) = pattern!("^Ran ([0-9]+) tests? in [0-9.]+s$").captures(line) {
            self.ran = Some(number(&found[1]));
        } else if line.bytes().all(|mark| b".FEsxu".contains(&mark)) {
            self.progress = marks(line);
        } else if pattern!(r"^(OK|FAILED|NO TESTS RAN)( \(.*\))?$").is_match(line)
            && let Some(ran) = self.ran.take()
        {
            let mut counts = TestCounts::default();
            for found in pattern!("([a-z][a-z ]*)=([0-9]+)").captures_iter(line) {
                let kind =
                    if matches!(&found[1], "skipped" | "expected failures") { skipped } else { failed };
                counts = counts + kind(number(&found[2]));
            }
            counts.failed = counts.failed.max(line.starts_with("FAILED").into());
            // Subtests and class fixtures add outcomes that "Ran N" leaves out, but each pass is a dot.
            let progress = std::mem::take(&mut self.progress);
            let agrees = (progress.failed, progress.skipped) == (counts.failed, counts.skipped);
            counts.passed =
                ran.saturating_sub(size(counts)).max(if agrees { progress.passed.min(ran) } else { 0 });
            self.runs.record(&mut self.total, counts);
        }
    }

    fn finish(&mut self) -> Reported {
        if self.ran.is_some() { Reported::Unfinished } else { self.total.into() }
    }
}

pub(super) fn sign(line: &str) -> Option<Sign> {
    let starts = |starts: &[&str]| starts.iter().any(|start| line.trim_start().starts_with(start));
    if let Some(found) = pattern!(r": No module named (pytest|mypy|pyright|ruff)$").captures(line) {
        Some(Sign::Missing(not_installed(&found[1])))
    } else if starts(&[
        "ImportError: Couldn't import Django",
        "ModuleNotFoundError: No module named 'django'",
    ]) {
        Some(Sign::Missing(not_installed("django")))
    } else if line == "ModuleNotFoundError: No module named 'pytest'" {
        Some(Sign::MissingForTest(not_installed("pytest")))
    } else if let Some(reason) = line.strip_prefix("marina: cannot rebuild: ") {
        Some(Sign::Missing(format!("The compiled extension cannot be rebuilt: {reason}")))
    } else if starts(&["ERROR: file or directory not found: ", "ERROR: not found: "]) {
        Some(Sign::NoTests)
    } else {
        Some(Sign::NoTestsIf(NO_TESTS_CODE))
    }
}

pub(super) fn not_installed(module: &str) -> String {
    format!("{module} is not installed. Run `python -m pip install {module}` in the project's environment.")
}

fn marks(line: &str) -> TestCounts {
    line.chars().fold(TestCounts::default(), |counts, mark| match mark {
        '.' => counts + passed(1),
        'F' | 'E' => counts + failed(1),
        's' | 'x' | 'X' => counts + skipped(1),
        _ => counts,
    })
}
