//! What a runner reported apart from its output, where a test's `print` cannot speak for it.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use marina_engine::project::check::{CaseOutcome, TestCounts};

use super::ids::TestIds;
use super::{failed, skipped};

const MAX_REPORT_BYTES: u64 = 1 << 30;
const MAX_REPORT_LINE_BYTES: u64 = 1 << 20;

pub(super) struct Account {
    pub(super) ids: TestIds,
    pub(super) extent: Extent,
    pub(super) is_finished: bool,
    /// What the runner's summary counts and should not: tests that Marina left out, and tries before a retry.
    pub(super) overcounted: TestCounts,
    /// Records of suites that passed, which show nothing about a test.
    suites: u64,
}

/// How an account bears on the counts that were printed.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Extent {
    /// The account covers the command's one runner, so no more can have passed than it says.
    Ceiling,
    /// A script may start other runners too.
    Partial,
    /// The account has exactly one record for each test.
    Exact,
}

impl Account {
    pub(super) fn new(ids: TestIds, extent: Extent) -> Self {
        Self { ids, extent, is_finished: true, overcounted: TestCounts::default(), suites: 0 }
    }

    /// Reads the file of our injected reporters, if one was loaded. Each line is an outcome and a
    /// test, or one word: `begin` and `end` enclose a run, `expect` promises one, `release` takes
    /// that back, and `excluded` stands for a test that was not wanted. Python reports a test once for
    /// each phase; elsewhere tests may share a name.
    pub(super) fn read(path: &Path, ids: TestIds, extent: Extent, numbers_duplicates: bool) -> Option<Self> {
        // The command could have left a link there, or a pipe that would block.
        path.symlink_metadata().ok().filter(|found| found.is_file())?;
        let mut file = BufReader::new(File::open(path).ok()?.take(MAX_REPORT_BYTES));
        let mut account = Self::new(ids.unprefixed(), extent);
        let (mut is_expected, mut begun, mut ended) = (false, 0_u64, 0_u64);
        let mut bytes = Vec::new();
        let record = if numbers_duplicates { TestIds::number } else { TestIds::merge };
        while file.by_ref().take(MAX_REPORT_LINE_BYTES).read_until(b'\n', &mut bytes).ok()? > 0 {
            let line = String::from_utf8_lossy(&bytes);
            let (word, id) = line.trim_end_matches('\n').split_once(' ').unwrap_or_default();
            match word {
                "expect" | "release" => is_expected = word == "expect",
                "begin" => (is_expected, begun) = (false, begun + 1),
                "end" => ended += 1,
                "passed" | "suite" => record(&mut account.ids, id, CaseOutcome::Passed),
                "failed" => record(&mut account.ids, id, CaseOutcome::Failed),
                "skipped" => record(&mut account.ids, id, CaseOutcome::Skipped),
                "unloadable" => account.ids.merge(id, CaseOutcome::Unloadable),
                "excluded" => account.overcounted = account.overcounted + skipped(1),
                _ => {}
            }
            account.suites += u64::from(word == "suite");
            bytes.clear();
        }
        account.is_finished = begun == ended && !is_expected;
        (is_expected || begun > 0).then_some(account)
    }

    /// A failure stands, whichever of the two tells of it. A pass needs a run that reached its end.
    pub(super) fn correct(&self, printed: Option<TestCounts>) -> Option<TestCounts> {
        let own = TestCounts { passed: self.ids.records.passed - self.suites, ..self.ids.records };
        let printed = printed.map(|printed| TestCounts {
            passed: printed.passed.saturating_sub(self.overcounted.passed),
            failed: printed.failed.saturating_sub(self.overcounted.failed),
            skipped: printed.skipped.saturating_sub(self.overcounted.skipped),
        });
        let printed = match (self.extent, printed) {
            (Extent::Exact, printed) => {
                return Some(own + failed(printed.unwrap_or_default().failed.saturating_sub(own.failed)));
            }
            // A script may send the summary to a file.
            (Extent::Partial, None) => return self.is_finished.then_some(own),
            (Extent::Ceiling, None) => return (own.failed > 0 && self.is_finished).then_some(own),
            (_, Some(printed)) => printed,
        };
        let counts = TestCounts {
            passed: match self.extent {
                Extent::Ceiling => printed.passed.min(own.passed),
                // AVA leaves out the passes when a test failed.
                _ if printed.passed == 0 && printed.failed > 0 => own.passed,
                _ => printed.passed,
            },
            failed: if printed.failed > 0 { printed.failed } else { own.failed },
            ..printed
        };
        (self.is_finished || counts.failed > 0).then_some(counts)
    }
}
