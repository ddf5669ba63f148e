//! What one language's runners showed in a run: their counts, and their names if those agree with the counts.

use std::path::Path;

use marina_engine::project::check::{Cases, TestCounts};

use super::account::{Account, Extent};
use super::ids::TestIds;
use super::reports::{self, Reports};
use super::{Format, Names, Reported};

#[derive(Default)]
pub(crate) struct Listener {
    pub(crate) formats: Vec<Box<dyn Format>>,
    pub(crate) names: Vec<Box<dyn Names>>,
    pub(crate) source: Option<Source>,
}

/// Where a runner reports, apart from its output.
pub(crate) enum Source {
    /// A file of this name in the folder that Marina shares with the command.
    Injected {
        name: &'static str,
        extent: Extent,
        numbers_duplicates: bool,
    },
    /// A file of JUnit's XML in the folder that Marina shares with the command.
    Junit(&'static str),
    Reports(Reports),
}

pub(super) struct Findings {
    /// `None` from a runner that was seen means that its run did not reach its end.
    pub(super) tests: Option<TestCounts>,
    pub(super) cases: Option<Cases>,
    pub(super) was_seen: bool,
    /// What is wrong with a report.
    pub(super) faults: Vec<String>,
}

impl Listener {
    pub(super) fn read(&mut self, line: &str, ids: &mut TestIds) {
        self.formats.iter_mut().for_each(|format| format.read(line));
        self.names.iter_mut().for_each(|names| names.read(line, ids));
    }

    /// `named` has what [`Self::read`] found, and `blank` is empty.
    pub(super) fn conclude(
        mut self,
        mut named: TestIds,
        blank: &TestIds,
        shared: &Path,
        succeeded: bool,
    ) -> Findings {
        self.names.iter_mut().for_each(|names| names.finish(&mut named));
        let total = self.formats.iter_mut().try_fold(None, |total, format| match format.finish() {
            Reported::Nothing => Some(total),
            Reported::Counts(counts) => Some(Some(total.unwrap_or_default() + counts)),
            Reported::Unfinished => None,
        });
        let (printed, mut faults) = (total.flatten(), Vec::new());
        let account = match self.source {
            None => None,
            Some(Source::Injected { name, extent, numbers_duplicates }) => {
                Account::read(&shared.join(name), blank.clone(), extent, numbers_duplicates)
            }
            Some(Source::Junit(name)) => reports::read_shared(&shared.join(name), blank),
            Some(Source::Reports(reports)) => reports.read(blank, succeeded, &mut faults),
        };
        let tests = account.as_ref().map_or(printed, |account| account.correct(printed));
        let was_seen = total != Some(None) || account.is_some();
        // A runner's own account is preferred to the names that it printed.
        let ids = match account {
            Some(account) if account.extent == Extent::Exact => {
                let mut ids = account.ids;
                ids.absorb(named);
                Some(ids).filter(|ids| printed.is_none_or(|printed| printed.passed <= ids.records.passed))
            }
            Some(account) => Some(account.ids).filter(|ids| agrees(ids, tests)),
            // Without a count, lines that look like names may be anything. A failed build has no count.
            None if !was_seen => Some(named).filter(|ids| !ids.is_empty() && ids.has_only_unloadable()),
            None => Some(named).filter(|ids| agrees(ids, tests) && (tests.is_some() || !ids.is_empty())),
        };
        Findings { tests, cases: ids.and_then(TestIds::into_cases), was_seen, faults }
    }
}

/// Whether every test that was counted has a name. There may be more names, since suites have them too, and one
/// test may be counted for several failures.
fn agrees(ids: &TestIds, counted: Option<TestCounts>) -> bool {
    let (named, counted) = (ids.records, counted.unwrap_or_default());
    named.passed >= counted.passed
        && named.skipped >= counted.skipped
        && (named.failed > 0 || counted.failed == 0)
}
