//! What a runner reported apart from its output, where a test's `print` cannot speak for it.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use marina_engine::check::{CaseOutcome, TestCounts};

use super::names::Roll;
use super::{failed, passed, size, skipped};

const MAX_REPORT_BYTES: u64 = 1 << 30;
const MAX_REPORT_LINE_BYTES: u64 = 1 << 20;

pub(crate) struct Account {
    pub(super) roll: Roll,
    /// Of records, which include suites and subtests.
    pub(super) counts: TestCounts,
    pub(super) is_finished: bool,
    pub(super) role: Role,
}

/// How an account bears on the counts that were printed.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    /// It covers the command's one runner, so no more can have passed than it says.
    Ceiling,
    /// A script may start other runners too.
    Partial,
    /// It has exactly one record for each test.
    Exact,
}

impl Account {
    pub(super) fn new(roll: Roll, role: Role) -> Self {
        Self { roll, counts: TestCounts::default(), is_finished: true, role }
    }

    /// Reads the file of our injected reporters, if one was loaded. Each line is an outcome and a
    /// test, or one word: `begin` and `end` enclose a run, `expect` promises one, `release` takes
    /// that back. Python reports a test once for each phase; JavaScript tests may share a name.
    pub(crate) fn read(path: &Path, roll: Roll, role: Role, numbers_duplicates: bool) -> Option<Self> {
        // The command could have left a link there, or a pipe that would block.
        path.symlink_metadata().ok().filter(|found| found.is_file())?;
        let mut file = BufReader::new(File::open(path).ok()?.take(MAX_REPORT_BYTES));
        let mut account = Self::new(roll, role);
        let (mut is_expected, mut begun, mut ended) = (false, 0_u64, 0_u64);
        let mut bytes = Vec::new();
        while file.by_ref().take(MAX_REPORT_LINE_BYTES).read_until(b'\n', &mut bytes).ok()? > 0 {
            let line = String::from_utf8_lossy(&bytes);
            let (word, id) = line.trim_end_matches('\n').split_once(' ').unwrap_or_default();
            match word {
                "expect" | "release" => is_expected = word == "expect",
                "begin" => begun += 1,
                "end" => ended += 1,
                "passed" => account.record(id, CaseOutcome::Passed, numbers_duplicates),
                "failed" => account.record(id, CaseOutcome::Failed, numbers_duplicates),
                "skipped" => account.record(id, CaseOutcome::Skipped, numbers_duplicates),
                "unloadable" => account.record(id, CaseOutcome::Unloadable, false),
                _ => {}
            }
            bytes.clear();
        }
        account.is_finished = begun == ended && ended > 0;
        (is_expected || begun > 0).then_some(account)
    }

    pub(super) fn record(&mut self, id: &str, outcome: CaseOutcome, numbers_duplicates: bool) {
        if numbers_duplicates {
            self.roll.number(id, outcome);
        } else {
            self.roll.merge(id, outcome);
        }
        self.counts = self.counts
            + match outcome {
                CaseOutcome::Passed => passed(1),
                CaseOutcome::Skipped => skipped(1),
                CaseOutcome::Failed | CaseOutcome::Unloadable => failed(1),
            };
    }

    /// A failure stands, whichever of the two tells of it. A pass needs a run that reached its end.
    pub(super) fn correct(&self, printed: Option<TestCounts>) -> Option<TestCounts> {
        let printed = match (self.role, printed) {
            (Role::Exact, printed) => {
                let failures = self.counts.failed.max(printed.unwrap_or_default().failed);
                return Some(TestCounts { failed: failures, ..self.counts });
            }
            (_, None) => return (self.counts.failed > 0 && self.is_finished).then_some(self.counts),
            (_, Some(printed)) => printed,
        };
        let counts = TestCounts {
            passed: match self.role {
                Role::Ceiling => printed.passed.min(self.counts.passed),
                _ => printed.passed,
            },
            failed: if printed.failed > 0 { printed.failed } else { self.counts.failed },
            ..printed
        };
        (self.is_finished || counts.failed > 0).then_some(counts)
    }

    /// Whether it names all that ran.
    pub(super) fn covers(&self, printed: Option<TestCounts>) -> bool {
        self.role != Role::Partial || size(printed.unwrap_or_default()) <= size(self.counts)
    }
}
