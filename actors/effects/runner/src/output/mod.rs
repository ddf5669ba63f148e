//! Reads a check's whole output as it arrives, in bounded memory, and the reports that it left.
//!
//! Tests share the stream with their runner and can print anything. So only the formats that fit
//! the command are read, and no later line takes back a failure that an earlier one reported.

mod absence;
mod account;
mod ids;
mod junit;
mod listener;
mod reader;
mod reports;
mod summary;
mod tap;
mod tap_names;

use std::borrow::Cow;

use marina_engine::project::check::{CaseOutcome, Exit, TestCounts};
use marina_process::Ending;

pub(crate) use self::absence::{Absence, Sign, withheld};
pub(crate) use self::account::Extent;
pub(crate) use self::ids::{BUILD, TestIds};
pub(crate) use self::listener::{Listener, Source};
pub(crate) use self::reader::{Reader, Reading};
pub(crate) use self::reports::Reports;
pub(crate) use self::tap::{Point, Tap};
pub(crate) use self::tap_names::TapNames;

/// What a command prints in place of running, when a build that Marina put before it fails.
pub(crate) const BUILD_FAILED: &str = "[marina: the build failed, so no test ran]";

/// One runner's way of counting its tests.
pub(crate) trait Format {
    fn read(&mut self, line: &str);

    fn finish(&mut self) -> Reported;
}

/// One runner's way of printing their names.
pub(crate) trait Names {
    fn read(&mut self, line: &str, ids: &mut TestIds);

    fn finish(&mut self, _: &mut TestIds) {}
}

pub(crate) enum Reported {
    Nothing,
    Counts(TestCounts),
    /// A run began and did not reach its end, so what was counted vouches for nothing.
    Unfinished,
}

/// A format that is read a line at a time, by one function.
pub(crate) struct Lines {
    read: fn(&mut Tally, &str),
    tally: Tally,
}

#[derive(Default)]
pub(crate) struct Tally {
    /// What the lines so far of a summary said.
    pub(crate) pending: TestCounts,
    /// A run has begun and has not printed its summary.
    pub(crate) is_open: bool,
    total: Option<TestCounts>,
}

impl Lines {
    pub(crate) fn of(read: fn(&mut Tally, &str)) -> Box<dyn Format> {
        Box::new(Self { read, tally: Tally::default() })
    }
}

impl Format for Lines {
    fn read(&mut self, line: &str) {
        (self.read)(&mut self.tally, line);
    }

    fn finish(&mut self) -> Reported {
        if self.tally.is_open { Reported::Unfinished } else { self.tally.total.into() }
    }
}

impl Tally {
    pub(crate) fn add(&mut self, counts: TestCounts) {
        Runs::Many.record(&mut self.total, counts);
    }

    /// Adds the counts of a runner that says how many ran, and not how many passed.
    pub(crate) fn add_of(&mut self, ran: u64, others: TestCounts) {
        self.add(passed(ran.saturating_sub(size(others))) + others);
    }
}

pub(crate) fn exit_of(ending: Ending) -> Exit {
    match ending {
        Ending::Code(code) => Exit::Code(code),
        Ending::Signal(signal) => Exit::Signal(signal),
        Ending::TimedOut => Exit::TimedOut,
        Ending::Cancelled => Exit::Cancelled,
    }
}

pub(crate) fn without_colour(text: &str) -> Cow<'_, str> {
    if !text.contains('\x1b') {
        return text.into();
    }
    pattern!(r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(\x07|\x1b\\)|\(B)").replace_all(text, "")
}

/// How many summaries a command is expected to print.
#[derive(Clone, Copy, Default)]
pub(crate) enum Runs {
    /// The last is the runner's own, and any before it came from a test.
    One,
    /// A script may start a runner several times.
    #[default]
    Many,
}

impl Runs {
    pub(crate) fn record(self, total: &mut Option<TestCounts>, summary: TestCounts) {
        let before = total.unwrap_or_default();
        *total = Some(match self {
            Self::One => TestCounts { failed: summary.failed.max(before.failed), ..summary },
            Self::Many => before + summary,
        });
    }
}

impl From<Option<TestCounts>> for Reported {
    fn from(counts: Option<TestCounts>) -> Self {
        counts.map_or(Self::Nothing, Self::Counts)
    }
}

/// Adds up phrases such as "2 passed, 1 failed", which most runners use in some spelling.
pub(crate) fn tally(text: &str) -> TestCounts {
    let phrases = pattern!("([0-9]+) (?:tests? |(subtests?) )?([a-z]+)").captures_iter(text);
    phrases.fold(TestCounts::default(), |counts, phrase| {
        let n = number(&phrase[1]);
        counts
            + match &phrase[3] {
                "failed" | "fail" | "failing" | "failure" | "failures" | "error" | "errors" | "uncaught"
                | "unhandled" => failed(n),
                _ if phrase.get(2).is_some() => TestCounts::default(),
                "passed" | "pass" | "passing" => passed(n),
                "skipped" | "skip" | "skips" | "ignored" | "pending" | "pendings" | "omissions" | "todo"
                | "xfailed" | "xpassed" | "known" | "expected" => skipped(n),
                _ => TestCounts::default(),
            }
    })
}

/// Digits that a pattern matched. Too many of them are still a great many.
pub(crate) fn number(digits: &str) -> u64 {
    digits.parse().unwrap_or(u64::MAX)
}

/// The counts of one test with this outcome.
pub(crate) fn one(outcome: CaseOutcome) -> TestCounts {
    match outcome {
        CaseOutcome::Passed => passed(1),
        CaseOutcome::Skipped => skipped(1),
        CaseOutcome::Failed | CaseOutcome::Unloadable => failed(1),
    }
}

pub(crate) fn passed(passed: u64) -> TestCounts {
    TestCounts { passed, ..TestCounts::default() }
}

pub(crate) fn failed(failed: u64) -> TestCounts {
    TestCounts { failed, ..TestCounts::default() }
}

pub(crate) fn skipped(skipped: u64) -> TestCounts {
    TestCounts { skipped, ..TestCounts::default() }
}

pub(crate) fn size(counts: TestCounts) -> u64 {
    counts.passed.saturating_add(counts.failed).saturating_add(counts.skipped)
}
