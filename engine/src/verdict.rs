//! What a set of finished checks shows, and about which bytes.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::check::{Check, CheckKind, Exit, TestCounts};
use crate::source::{ChangeKind, FileChange, TreeId};
use crate::text::{Stored, count, some_of};

/// The record of one verification.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Report {
    pub verdict: Verdict,
    pub checks: Vec<CheckResult>,
    pub notes: Vec<String>,
    pub subject: Subject,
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
}

/// The bytes that a verdict describes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Subject {
    /// The source could not be hashed.
    Unknown { reason: String },
    /// The live folder, which held this tree when the checks ended and differed from their start only
    /// by files that they made.
    Live(TreeId),
    /// These files changed while the checks ran, so the verdict describes no one state.
    Moving { paths: Vec<String> },
}

impl Subject {
    /// Judges what changed between the start and the end of live checks.
    pub fn live(after: TreeId, changes: &[FileChange], by_products: &BTreeSet<String>) -> Self {
        let moved =
            changes.iter().filter(|file| file.kind != ChangeKind::Added && !by_products.contains(&file.path));
        let paths: Vec<String> = moved.map(|file| file.path.clone()).collect();
        if paths.is_empty() { Self::Live(after) } else { Self::Moving { paths } }
    }

    /// Why a verdict on it cannot vouch for any bytes.
    pub(crate) fn doubt(&self) -> Option<String> {
        match self {
            Self::Unknown { reason } => Some(format!("the source could not be hashed: {reason}")),
            Self::Moving { paths } => Some(format!(
                "{} changed while the checks ran (files that checks rewrite belong in .gitignore)",
                some_of(paths)
            )),
            Self::Live(_) => None,
        }
    }
}

impl Report {
    pub fn tests(&self) -> Option<TestCounts> {
        total(&self.checks)
    }
}

fn total(checks: &[CheckResult]) -> Option<TestCounts> {
    checks.iter().filter_map(|result| result.tests).reduce(|sum, tests| sum + tests)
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
            _ if tests_expected || checks.is_empty() => Self::new(State::NotRun, "no tests were found"),
            _ => Self::new(
                State::Passed,
                format!("{} passed, with no tests among them", count(checks.len(), "check")),
            ),
        }
    }
}

impl CheckResult {
    /// Why counts matter as well as the exit code: a script can hide a failing code, and a runner that
    /// found nothing to run exits 0.
    pub fn verdict(&self) -> Verdict {
        let judge = |state, detail: &dyn std::fmt::Display| {
            Verdict::new(state, format!("`{}`: {detail}", self.check.argv))
        };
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
            (Exit::Code(0), None) => judge(State::NotRun, &"it did not report that any test ran"),
            (Exit::Code(_) | Exit::Signal(_) | Exit::TimedOut, _) => judge(State::Failed, &self.exit),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::check::Argv;

    fn result(kind: CheckKind, exit: Exit, tests: Option<(u64, u64, u64)>) -> CheckResult {
        CheckResult {
            check: Check { kind, argv: Argv::of(&["check"]), budget_ms: None },
            exit,
            duration_ms: 1,
            tests: tests.map(|(passed, failed, skipped)| TestCounts { passed, failed, skipped }),
            output: Stored::Inline(String::new()),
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
        assert_eq!(Verdict::of(&[], false).state, State::NotRun);
    }
}
