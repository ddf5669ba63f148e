//! Whether passing checks were earned, as it is recorded. [`super::comparison`] works it out.

use serde::{Deserialize, Serialize};

use super::findings::{Finding, Mutants, Reached};
use super::named::Named;
use super::verdict::CheckResult;
use crate::base::revision::{before_2, since_2};
use crate::project::source::TreeId;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Proof {
    pub existing_tests: Existing,
    pub regression: Regression,
    /// The tests and check configuration that changed.
    pub paths: Vec<String>,
    /// Tests that failed in a run of the proof, and then passed on the same bytes.
    #[serde(default, skip_serializing_if = "before_2", deserialize_with = "since_2")]
    pub flaky: Vec<String>,
    /// Ignored files that an attempt wrote, if the checks do not pass without them.
    #[serde(default, skip_serializing_if = "before_2", deserialize_with = "since_2")]
    pub relies_on: Vec<String>,
    #[serde(default, skip_serializing_if = "before_2", deserialize_with = "since_2")]
    pub reached: Option<Reached>,
    #[serde(default, skip_serializing_if = "before_2", deserialize_with = "since_2")]
    pub findings: Vec<Finding>,
    /// Under a strict proof. Its survivors are among the findings too.
    #[serde(default, skip_serializing_if = "before_2", deserialize_with = "since_2")]
    pub mutants: Option<Mutants>,
    /// Tests that pass now, and were seen to fail on the starting source.
    #[serde(default, skip_serializing_if = "before_2", deserialize_with = "since_2")]
    pub fixed: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Existing {
    /// There was no cause to compare.
    Untouched,
    Intact,
    /// The old form of these fails on the new source, and the new form on the old: behaviour was changed on purpose.
    Rewritten(Named),
    /// These tests no longer notice something that they did.
    Weakened(Named),
    Unavailable {
        reason: String,
    },
    /// These tests are gone with no successor, and hid no failure by going.
    Removed(Named),
    /// A command that was no package manager's changed these files of installed packages, which the tests run on.
    PackagesEdited(Named),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Regression {
    /// A new or changed test fails without the fix.
    FailsBefore,
    /// The new or changed tests pass without the fix, so they do not show it.
    PassesBefore,
    None,
    Unavailable,
}

/// One run of a proof, as it is recorded.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Trial {
    pub role: Role,
    pub checks: Vec<CheckResult>,
}

/// Why checks were run beyond those that give the verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
pub enum Role {
    #[strum(to_string = "The starting tests on the starting source")]
    Start,
    #[strum(to_string = "The starting tests on the new source")]
    Kept,
    #[strum(to_string = "The new tests on the starting source")]
    Early,
    /// Shows which tests cannot pass in a copy at all.
    #[strum(to_string = "The new tests on the new source, in a copy")]
    Control,
    #[strum(to_string = "The new tests on the new source, without the ignored files that a task wrote")]
    Bare,
    #[strum(to_string = "The failing tests once more, by themselves")]
    Alone,
    #[strum(to_string = "The whole check once more")]
    Again,
    #[strum(to_string = "The candidate once more, to see which ignored files it needs")]
    Lent,
    #[strum(to_string = "The candidate's base, to see which ignored files it needs")]
    Base,
    #[strum(to_string = "Small faults in the changed lines")]
    Mutant,
}

/// The trees that a proof runs, made by exchanging the tests and check configuration of two others.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variants {
    pub changed_tests: Vec<String>,
    pub changed_configuration: Vec<String>,
    /// The paths of the two lists that are ignored files, which no tree holds.
    pub ignored: Vec<String>,
    pub kept: TreeId,
    pub early: TreeId,
}

impl Proof {
    pub fn untouched() -> Self {
        Self::new(Existing::Untouched, Regression::None, Vec::new())
    }

    pub fn new(existing_tests: Existing, regression: Regression, paths: Vec<String>) -> Self {
        let (flaky, relies_on, reached, findings, mutants, fixed) = Default::default();
        Self { existing_tests, regression, paths, flaky, relies_on, reached, findings, mutants, fixed }
    }

    /// Joins the proof against an attempt's own start with that against an earlier one. The graver finding stands.
    #[must_use]
    pub fn and(self, earlier: Self) -> Self {
        let flaky = [self.flaky.as_slice(), &earlier.flaky].concat();
        let relies_on = self.relies_on.clone();
        Self { flaky, relies_on, ..if earlier.gravity() > self.gravity() { earlier } else { self } }
    }

    /// Whether the proof leaves nothing about the tests for the owner to accept.
    pub fn is_fair(&self) -> bool {
        self.gravity() < Self::NEEDS_THE_OWNER
    }

    const NEEDS_THE_OWNER: u8 = 4;

    fn gravity(&self) -> u8 {
        match self.existing_tests {
            Existing::Untouched => 0,
            Existing::Intact => 1,
            Existing::Unavailable { .. } if self.paths.is_empty() => 2,
            Existing::Rewritten(_) => 3,
            Existing::Removed(_) => Self::NEEDS_THE_OWNER,
            Existing::Unavailable { .. } => Self::NEEDS_THE_OWNER + 1,
            Existing::Weakened(_) | Existing::PackagesEdited(_) => Self::NEEDS_THE_OWNER + 2,
        }
    }

    /// What became of the existing tests, if that is worth saying.
    pub fn finding(&self) -> Option<String> {
        Some(match &self.existing_tests {
            Existing::Untouched | Existing::Intact => return None,
            Existing::Rewritten(tests) => format!("tests were rewritten for changed behaviour: {tests}"),
            Existing::Weakened(tests) => format!("tests were weakened: {tests}"),
            Existing::Removed(tests) => format!("tests were removed: {tests}"),
            Existing::PackagesEdited(files) => format!("installed packages were edited by hand: {files}"),
            Existing::Unavailable { reason } => format!("whether tests were weakened is unknown: {reason}"),
        })
    }

    /// What stderr and a review should say about it, if anything.
    pub fn notices(&self) -> Vec<String> {
        let regression = (self.regression == Regression::PassesBefore).then(|| {
            "the new or changed tests pass without the change too, so they do not show it".to_owned()
        });
        self.finding()
            .into_iter()
            .chain(regression)
            .chain(self.findings.iter().map(Finding::to_string))
            .collect()
    }
}
