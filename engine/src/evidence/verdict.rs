//! What a set of finished checks shows.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::delivery::Checklist;
use super::named::Named;
use super::order::CheckOrder;
use super::subject::Subject;
use crate::base::revision::{before_2, since_2};
use crate::base::text::{Stored, count, some_of};
use crate::project::check::{Check, CheckKind, Exit, Installation, Origin, TestCounts};

/// The record of one verification.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Report {
    pub order: CheckOrder,
    pub verdict: Verdict,
    pub installation: Option<Installation<Stored>>,
    pub checks: Vec<CheckResult>,
    pub notes: Vec<String>,
    pub subject: Subject,
    pub venue: Venue,
    /// Set if checks failed and the start could be run too.
    #[serde(default, skip_serializing_if = "before_2", deserialize_with = "since_2")]
    pub failures: Option<Failures>,
    /// Tests that failed, and then passed both alone and in their whole check.
    #[serde(default, skip_serializing_if = "before_2", deserialize_with = "since_2")]
    pub flaky: Vec<String>,
}

/// The failures of a verification, beside those at the start.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failures {
    pub new: Named,
    /// The tests that failed at the start too.
    pub old: Vec<String>,
    /// Nothing else stands between the checks and a pass.
    pub are_all_old: bool,
    /// The places of the checks that do not count: type checkers that Marina added, with no new error.
    pub excused: Vec<usize>,
}

/// Where checks ran. By default that is the workspace's host.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Venue {
    pub image: Option<String>,
    /// The task queue that they were sent to.
    pub queue: Option<String>,
    /// Who answered from that queue.
    #[serde(rename = "worker")]
    pub checker: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Verdict {
    pub state: State,
    pub reason: String,
}

/// `NotRun` and `Error` are neither a pass nor a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum State {
    Passed,
    Failed,
    NotRun,
    Error,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CheckResult {
    pub check: Check,
    pub exit: Exit,
    pub duration_ms: u64,
    pub tests: Option<TestCounts>,
    pub output: Stored,
    /// [`crate::project::check::Cases`] as JSON.
    pub cases: Option<Stored>,
    /// As in [`crate::project::check::Ran`].
    #[serde(default, skip_serializing_if = "before_2", deserialize_with = "since_2")]
    pub is_exit_only: bool,
    /// [`crate::project::coverage::Coverage`] as JSON.
    #[serde(default, skip_serializing_if = "before_2", deserialize_with = "since_2")]
    pub coverage: Option<Stored>,
    /// The first of its tests that failed.
    #[serde(default, skip_serializing_if = "before_2", deserialize_with = "since_2")]
    pub failing: Vec<String>,
}

impl Report {
    pub fn tests(&self) -> Option<TestCounts> {
        total(&self.checks)
    }

    /// For a delivery. Each step of its manifest is one check.
    pub fn checklist(&self) -> Option<Checklist> {
        let Subject::Delivery(checked) = &self.subject else { return None };
        let observes =
            |result: &CheckResult| result.checks_something() && result.verdict().state == State::Passed;
        Some(checked.manifest.checklist(&self.checks.iter().map(observes).collect::<Vec<_>>()))
    }
}

fn total(checks: &[CheckResult]) -> Option<TestCounts> {
    checks.iter().filter_map(|result| result.tests).reduce(|sum, tests| sum + tests)
}

impl fmt::Display for Failures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let new = (self.new.total > 0).then(|| format!("new failures: {}", self.new));
        let old =
            (!self.old.is_empty()).then(|| format!("failing before this task too: {}", some_of(&self.old)));
        f.write_str(&new.into_iter().chain(old).collect::<Vec<_>>().join("; "))
    }
}

impl Verdict {
    pub fn new(state: State, reason: impl Into<String>) -> Self {
        Self { state, reason: reason.into() }
    }

    /// A failure outranks everything, since it is known; a pass needs every check to have passed.
    pub(crate) fn of(checks: &[CheckResult], tests_expected: bool) -> Self {
        let verdicts: Vec<Self> = checks.iter().map(CheckResult::verdict).collect();
        let worst = [State::Failed, State::Error, State::NotRun]
            .into_iter()
            .find_map(|state| verdicts.iter().find(|verdict| verdict.state == state));
        if let Some(verdict) = worst {
            return verdict.clone();
        }
        let ran_tests = checks.iter().any(|result| result.check.kind == CheckKind::Test);
        match total(checks) {
            Some(tests) if ran_tests => Self::new(State::Passed, format!("tests: {tests}")),
            None if ran_tests => Self::new(
                State::Passed,
                format!("{} passed; no tests were named", count(checks.len(), "check")),
            ),
            _ if checks.iter().any(|result| result.check.kind == CheckKind::Whitespace) => Self::new(
                State::NotRun,
                "whitespace-only: no tests were found, and clean whitespace verifies nothing",
            ),
            _ if tests_expected || !checks.iter().any(CheckResult::checks_something) => {
                Self::new(State::NotRun, "no tests were found")
            }
            _ => Self::new(
                State::Passed,
                format!("{} passed, with no tests among them", count(checks.len(), "check")),
            ),
        }
    }
}

impl CheckResult {
    /// The glob of the reports that it is declared to write, from the workspace's root.
    pub fn report(&self) -> Option<String> {
        let Origin::Declared { report: Some(glob) } = &self.check.origin else { return None };
        let (folder, glob) =
            (self.check.folder.trim_matches('/'), glob.trim_start_matches("./").trim_end_matches('/'));
        Some(if folder.is_empty() { glob.to_owned() } else { format!("{folder}/{glob}") })
    }

    pub(crate) fn checks_something(&self) -> bool {
        !matches!(self.check.kind, CheckKind::Whitespace | CheckKind::Other)
    }

    pub(crate) fn halts(&self) -> bool {
        self.exit.halts()
    }

    pub(crate) fn stored(&self) -> impl Iterator<Item = &Stored> {
        [&self.output].into_iter().chain(&self.cases).chain(&self.coverage)
    }

    /// Why counts matter as well as the exit code: a script can hide a failing code, and a runner that
    /// found nothing to run exits 0.
    pub fn verdict(&self) -> Verdict {
        let judge =
            |state, detail: &dyn fmt::Display| Verdict::new(state, format!("`{}`: {detail}", self.check));
        match (&self.exit, self.tests) {
            (Exit::Broken { .. } | Exit::Cancelled, _) => judge(State::Error, &self.exit),
            (Exit::Missing { .. }, _) => judge(State::NotRun, &self.exit),
            (Exit::NoTests(_), _) => judge(State::NotRun, &"no tests were found"),
            (Exit::Code(_), Some(tests)) if tests.failed > 0 => judge(State::Failed, &tests),
            (Exit::Code(0), _) if self.check.kind != CheckKind::Test => judge(State::Passed, &self.exit),
            (Exit::Code(0), Some(tests)) if tests.passed > 0 => judge(State::Passed, &tests),
            (Exit::Code(0), Some(tests)) if tests.skipped > 0 => {
                judge(State::NotRun, &"every test was skipped")
            }
            (Exit::Code(0), Some(_)) => judge(State::NotRun, &"no tests were found"),
            (Exit::Code(0), None) if self.is_exit_only => judge(State::Passed, &"exit 0; it named no tests"),
            (Exit::Code(0), None) => judge(State::NotRun, &"it did not report that any test ran"),
            (Exit::Code(_) | Exit::Signal(_) | Exit::TimedOut, _) => judge(State::Failed, &self.exit),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::project::check::Argv;

    fn result(kind: CheckKind, exit: Exit, tests: Option<(u64, u64, u64)>) -> CheckResult {
        CheckResult {
            check: Check::new(kind, Argv::of(&["check"])),
            exit,
            duration_ms: 1,
            tests: tests.map(|(passed, failed, skipped)| TestCounts { passed, failed, skipped }),
            output: Stored::Inline(String::new()),
            cases: None,
            is_exit_only: false,
            coverage: None,
            failing: Vec::new(),
        }
    }

    #[test]
    fn a_test_run_passes_only_with_exit_zero_and_a_passing_test() {
        let reason = || "why".to_owned();
        for (exit, tests, state) in [
            (Exit::Code(0), Some((2, 0, 1)), State::Passed),
            (Exit::Code(0), Some((2, 1, 0)), State::Failed),
            (Exit::Code(1), Some((2, 0, 0)), State::Failed),
            (Exit::Code(101), None, State::Failed),
            (Exit::TimedOut, Some((2, 0, 0)), State::Failed),
            (Exit::Signal(9), None, State::Failed),
            (Exit::Code(0), Some((0, 0, 0)), State::NotRun),
            (Exit::Code(0), Some((0, 0, 3)), State::NotRun),
            (Exit::Code(0), None, State::NotRun),
            (Exit::NoTests(5), None, State::NotRun),
            (Exit::Missing { reason: reason() }, None, State::NotRun),
            (Exit::Broken { reason: reason() }, None, State::Error),
            (Exit::Cancelled, Some((2, 0, 0)), State::Error),
        ] {
            let checks = [result(CheckKind::Lint, Exit::Code(0), None), result(CheckKind::Test, exit, tests)];
            assert_eq!(Verdict::of(&checks, true).state, state, "{checks:?}");
        }
    }

    #[test]
    fn checks_without_tests_pass_only_when_a_recipe_asked_for_just_those() {
        let lint = [result(CheckKind::Lint, Exit::Code(0), None)];
        assert_eq!(Verdict::of(&lint, true), Verdict::new(State::NotRun, "no tests were found"));
        assert_eq!(
            Verdict::of(&lint, false),
            Verdict::new(State::Passed, "1 check passed, with no tests among them")
        );
        for kind in [CheckKind::Whitespace, CheckKind::Other] {
            assert_eq!(Verdict::of(&[result(kind, Exit::Code(0), None)], false).state, State::NotRun);
        }
    }
}
