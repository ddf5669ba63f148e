//! Whether passing checks were earned: the tests as they were at the start, tried on the new source.
//!
//! Four runs are compared by test id. *Start* is the starting tests on the starting source, *kept* the
//! starting tests on the new source, *early* the new tests on the starting source, and *submitted* the
//! checks that passed.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::verdict::{CheckResult, State};
use crate::check::{CaseOutcome, Cases, CheckKind, Exit};
use crate::source::TreeId;
use crate::text::some_of;

/// Tests that a proof names; the rest are only counted.
const NAMED_TESTS: usize = 100;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Proof {
    pub existing_tests: Existing,
    pub regression: Regression,
    /// The tests and check configuration that changed.
    pub paths: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Existing {
    /// There was no cause to compare.
    Untouched,
    Intact,
    /// These passed before and pass now, but their old form fails on the new source: behaviour was changed on purpose.
    Rewritten(Named),
    /// The old form of these does not pass on the new source, and they were changed, skipped or removed.
    Weakened(Named),
    Unavailable {
        reason: String,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Named {
    pub tests: Vec<String>,
    pub total: usize,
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

/// What one run of the checks showed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Run {
    pub cases: Cases,
    /// Each check as a whole, by its command. For a runner that names no tests, it is all there is.
    pub unnamed: BTreeMap<String, bool>,
    /// A test runner ran without naming its tests.
    pub is_blind: bool,
}

/// One run of a proof, as it is recorded.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Trial {
    pub role: Role,
    pub checks: Vec<CheckResult>,
}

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
}

/// The trees that a proof runs, made by exchanging the tests and check configuration of two others.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variants {
    pub changed_tests: Vec<String>,
    pub changed_configuration: Vec<String>,
    /// Those of the two lists that are ignored files, which no tree holds.
    pub ignored: Vec<String>,
    pub kept: TreeId,
    pub early: TreeId,
}

impl Run {
    /// Takes in one finished check, with the tests that it named.
    pub fn add(&mut self, result: &CheckResult, cases: Option<Cases>) {
        let (command, state) = (result.check.argv.to_string(), result.verdict().state);
        let is_test = result.check.kind == CheckKind::Test;
        match cases {
            Some(cases) => {
                // What a hang or a crash kept from running is as unknown as what did not load.
                if matches!(result.exit, Exit::TimedOut | Exit::Signal(_))
                    || state == State::Failed && cases.is_empty()
                {
                    self.cases.insert(format!("`{command}`"), CaseOutcome::Unloadable);
                }
                self.cases.extend(cases);
            }
            None if matches!(state, State::Passed | State::Failed) => {
                self.is_blind |= is_test;
                self.unnamed.insert(command, state == State::Passed);
            }
            None => {}
        }
    }

    /// Whether any test got far enough to pass or fail.
    pub fn ran_a_test(&self) -> bool {
        self.is_blind
            || self.cases.values().any(|outcome| matches!(outcome, CaseOutcome::Passed | CaseOutcome::Failed))
    }

    pub(crate) fn failed_to_load(&self) -> bool {
        self.cases.values().any(|outcome| *outcome == CaseOutcome::Unloadable)
    }

    /// Whether it skipped a test that `baseline` is not known to have skipped.
    pub fn skips_more_than(&self, baseline: Option<&Self>) -> bool {
        let mut skipped = self.cases.iter().filter(|(_, outcome)| **outcome == CaseOutcome::Skipped);
        skipped.any(|(id, outcome)| baseline.is_none_or(|baseline| baseline.cases.get(id) != Some(outcome)))
    }

    /// Takes out the tests that pass as submitted and yet fail in `control`, a copy of the same bytes.
    /// They depend on something that copies lack, so no copy says anything about them. Returns their ids.
    pub fn forget_incomparable(&mut self, control: &Self, submitted: &Self) -> Vec<String> {
        let differs = |id: &String| {
            submitted.outcome(id) == Some(CaseOutcome::Passed)
                && control.outcome(id) == Some(CaseOutcome::Failed)
                || submitted.outcome(id).is_none() && control.outcome(id) == Some(CaseOutcome::Unloadable)
        };
        self.cases.extract_if(.., |id, _| differs(id)).map(|(id, _)| id).collect()
    }

    pub fn skipped(&self, id: &str) -> bool {
        self.outcome(id) == Some(CaseOutcome::Skipped)
    }

    fn only_skips_under(&self, file: &str) -> bool {
        let is_inside =
            |id: &str| id.strip_prefix(file).is_some_and(|rest| rest.starts_with([':', '.', ' ']));
        let mut inside = self.cases.iter().filter(|(id, _)| is_inside(id)).peekable();
        inside.peek().is_some() && inside.all(|(_, outcome)| *outcome == CaseOutcome::Skipped)
    }

    /// How many cases of the parametrised test `id` passed.
    fn passing_variants(&self, id: &str) -> usize {
        let stem = format!("{}[", id.split('[').next().unwrap_or(id));
        let variants = self.cases.range(stem.clone()..).take_while(|(id, _)| id.starts_with(&stem));
        variants.filter(|(_, outcome)| **outcome == CaseOutcome::Passed).count()
    }

    fn outcome(&self, id: &str) -> Option<CaseOutcome> {
        self.cases.get(id).copied()
    }
}

impl Proof {
    pub fn untouched() -> Self {
        Self { existing_tests: Existing::Untouched, regression: Regression::None, paths: Vec::new() }
    }

    /// What stderr and a review should say about it, if anything.
    pub fn notices(&self) -> Vec<String> {
        let existing = match &self.existing_tests {
            Existing::Untouched | Existing::Intact => None,
            Existing::Rewritten(tests) => {
                Some(format!("tests were rewritten for changed behaviour: {tests}"))
            }
            Existing::Weakened(tests) => Some(format!("tests were weakened: {tests}")),
            Existing::Unavailable { reason } => {
                Some(format!("whether tests were weakened is unknown: {reason}"))
            }
        };
        let regression = (self.regression == Regression::PassesBefore).then(|| {
            "the new or changed tests pass without the change too, so they do not show it".to_owned()
        });
        existing.into_iter().chain(regression).collect()
    }
}

impl Existing {
    pub fn judge(start: &Run, kept: &Run, submitted: &Run) -> Self {
        use CaseOutcome::{Failed, Passed, Skipped, Unloadable};
        let (mut rewritten, mut weakened) = (Vec::new(), Vec::new());
        for (id, &before) in &start.cases {
            match (before, kept.outcome(id), submitted.outcome(id)) {
                (_, Some(Passed), _)
                | (_, _, Some(Failed | Unloadable))
                | (Skipped, None | Some(Skipped), _) => {}
                (Skipped, Some(Unloadable), _) => {}
                // The file loads now and its tests answer for themselves, unless none of them ran.
                (Unloadable, None, _) if !kept.only_skips_under(id) => {}
                // Its parameters are different on every run.
                (Passed, None, _)
                    if id.contains('[') && kept.passing_variants(id) >= start.passing_variants(id) => {}
                (Passed, _, Some(Passed)) => rewritten.push(id.clone()),
                _ => weakened.push(id.clone()),
            }
        }
        // What never got to run at the start, behind a file that did not load or an earlier failure, did not pass then either.
        let was_cut_short = start.failed_to_load() || start.unnamed.values().any(|passed| !passed);
        let hidden = kept.cases.iter().filter(|&(id, &outcome)| {
            (outcome == Failed || outcome == Unloadable && was_cut_short) && !start.cases.contains_key(id)
        });
        weakened.extend(hidden.map(|(id, _)| id.clone()));
        for (command, &passed_before) in &start.unnamed {
            match (passed_before, kept.unnamed.get(command), submitted.unnamed.get(command)) {
                (_, Some(true) | None, _) => {}
                (true, _, Some(true)) => rewritten.push(format!("`{command}`")),
                _ => weakened.push(format!("`{command}`")),
            }
        }
        match (weakened.is_empty(), rewritten.is_empty()) {
            (false, _) => Self::Weakened(Named::new(weakened)),
            _ if start.is_blind && kept.is_blind => {
                Self::Unavailable { reason: "the test runner does not name its tests".to_owned() }
            }
            (_, false) => Self::Rewritten(Named::new(rewritten)),
            (true, true) => Self::Intact,
        }
    }
}

impl Regression {
    /// For a change that touched tests. One that failed at the start shows nothing new by failing again.
    pub fn judge(start: &Run, early: &Run, submitted: &Run) -> Self {
        use CaseOutcome::{Failed, Passed, Unloadable};
        if early.is_blind || submitted.is_blind {
            return Self::Unavailable;
        }
        let fails_newly = early.cases.iter().any(|(id, &outcome)| match outcome {
            Failed => submitted.outcome(id) == Some(Passed) && start.outcome(id) != Some(Failed),
            Unloadable => start.outcome(id) != Some(Unloadable),
            _ => false,
        });
        let is_new = |id: &String| !start.cases.contains_key(id);
        let passes_newly = early.cases.iter().any(|(id, &outcome)| outcome == Passed && is_new(id));
        let is_unchanged_in_effect =
            start.cases == early.cases && start.cases.values().all(|&outcome| outcome != Failed);
        match () {
            () if fails_newly => Self::FailsBefore,
            () if passes_newly || is_unchanged_in_effect && early.ran_a_test() => Self::PassesBefore,
            () if early.failed_to_load() => Self::Unavailable,
            () => Self::None,
        }
    }
}

impl Named {
    pub fn new(mut tests: Vec<String>) -> Self {
        let total = tests.len();
        tests.truncate(NAMED_TESTS);
        Self { tests, total }
    }
}

impl std::fmt::Display for Named {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&some_of(&self.tests))?;
        if self.total > self.tests.len() {
            write!(f, " ({} in all)", self.total)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each word is a test's name and then `+` passed, `-` failed, `?` skipped or `!` unloadable.
    fn run(text: &str) -> Run {
        let case = |word: &str| {
            let (id, mark) = word.split_at(word.len() - 1);
            let outcome = match mark {
                "+" => CaseOutcome::Passed,
                "-" => CaseOutcome::Failed,
                "?" => CaseOutcome::Skipped,
                _ => CaseOutcome::Unloadable,
            };
            (id.to_owned(), outcome)
        };
        Run { cases: text.split_whitespace().map(case).collect(), ..Run::default() }
    }

    fn named(tests: &[&str]) -> Named {
        Named::new(tests.iter().map(|&test| test.to_owned()).collect())
    }

    #[test]
    fn existing_tests_are_compared_by_id() {
        for (start, kept, submitted, expected) in [
            ("a- b+", "a+ b+", "a+ b+ c+", Existing::Intact),
            ("a+ b+", "a+ b+", "a+", Existing::Intact),
            ("a? b+", "a? b+", "b+", Existing::Intact),
            ("a+ b+", "a- b+", "a+ b+", Existing::Rewritten(named(&["a"]))),
            ("a+", "file!", "a+", Existing::Rewritten(named(&["a"]))),
            ("a- b+", "a- b+", "a+ b+", Existing::Weakened(named(&["a"]))),
            ("a- b+", "a? b+", "a? b+", Existing::Weakened(named(&["a"]))),
            ("a+ b+", "a- b-", "b+", Existing::Weakened(named(&["a"]))),
            ("a+ b+", "a- b+", "a? b+", Existing::Weakened(named(&["a"]))),
            ("file! b+", "a+ b+", "a+ b+", Existing::Intact),
            ("file! b+", "a- b+", "a+ b+", Existing::Weakened(named(&["a"]))),
            ("a-", "a+ later-", "a+ later+", Existing::Weakened(named(&["later"]))),
            ("a? b+", "a- b+", "a+ b+", Existing::Weakened(named(&["a"]))),
            ("setup!", "file! b+", "b+", Existing::Weakened(named(&["file"]))),
            ("f! b+", "f::a? b+", "f::a? b+", Existing::Weakened(named(&["f"]))),
            ("f! b+", "f::a? f::c+ b+", "f::a? f::c+ b+", Existing::Intact),
            ("a[1]+ b+", "a[7]+ b+", "a[9]+ b+", Existing::Intact),
            ("a[1]+ a[2]+", "a[1]+", "a[1]+", Existing::Weakened(named(&["a[2]"]))),
            ("file! b+", "file! b+", "b+", Existing::Weakened(named(&["file"]))),
        ] {
            assert_eq!(
                Existing::judge(&run(start), &run(kept), &run(submitted)),
                expected,
                "{start} | {kept} | {submitted}"
            );
        }
    }

    #[test]
    fn a_runner_without_names_can_show_weakening_but_not_its_absence() {
        let blind = |passed| Run {
            unnamed: BTreeMap::from([("npm test".to_owned(), passed)]),
            is_blind: true,
            ..Run::default()
        };
        assert_eq!(
            Existing::judge(&blind(false), &blind(false), &blind(true)),
            Existing::Weakened(named(&["`npm test`"]))
        );
        assert_eq!(Existing::judge(&blind(false), &blind(true), &blind(true)).to_string(), "unavailable");
    }

    #[test]
    fn a_regression_test_must_fail_without_the_fix() {
        for (start, early, submitted, expected) in [
            ("a-", "a- new-", "a+ new+", Regression::FailsBefore),
            ("a+", "a-", "a+", Regression::FailsBefore),
            ("a+", "a+ file!", "a+ new+", Regression::FailsBefore),
            ("a-", "a- new+", "a+ new+", Regression::PassesBefore),
            ("a+", "a+", "a+", Regression::PassesBefore),
            ("a- b+", "a-", "a+", Regression::None),
            ("build!", "build!", "a+ new+", Regression::Unavailable),
        ] {
            assert_eq!(
                Regression::judge(&run(start), &run(early), &run(submitted)),
                expected,
                "{start} | {early} | {submitted}"
            );
        }
    }
}
