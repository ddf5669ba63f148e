//! Which failures of a verification are new, which were there at the start, and which are flaky.

use std::collections::BTreeSet;

use super::edits::Edits;
use super::named::Named;
use super::run::{Run, is_whole_check};
use super::verdict::{CheckResult, Failures, State};
use crate::base::limits;
use crate::project::check::{CaseOutcome, CheckKind, Exit, Origin};

impl Failures {
    /// Each check comes with what it showed.
    pub fn sort(checks: &[(&CheckResult, Run)], start: &Run) -> Self {
        let (mut sorted, mut new, mut is_sound) = (Self::default(), Vec::new(), true);
        for (place, (result, run)) in checks.iter().enumerate() {
            let (old, fresh): (Vec<String>, Vec<String>) =
                run.failures().into_iter().partition(|id| is_old(id, result, run, start));
            let state = result.verdict().state;
            is_sound &= matches!(state, State::Passed | State::Failed);
            if result.check.origin != Origin::Added {
                sorted.old.extend(old);
            } else if state == State::Failed && fresh.is_empty() {
                sorted.excused.push(place);
            }
            new.extend(fresh);
        }
        if sorted.old.len() > limits::KNOWN_FAILURES {
            is_sound = false;
            sorted.old.truncate(limits::KNOWN_FAILURES);
        }
        let has_pass = |(result, run): &(&CheckResult, Run)| {
            result.check.kind == CheckKind::Test
                && run.with(CaseOutcome::Passed).chain(run.blind_passes()).next().is_some()
        };
        sorted.are_all_old =
            new.is_empty() && !sorted.old.is_empty() && is_sound && checks.iter().any(has_pass);
        Self { new: Named::new(new), ..sorted }
    }
}

/// A check that names no tests is the same failure only if no more of them fail, and a hang never is.
fn is_old(id: &str, result: &CheckResult, run: &Run, start: &Run) -> bool {
    if !is_whole_check(id) {
        return start.outcome(id).is_some_and(CaseOutcome::is_failure);
    }
    let is_no_worse = run.checks.get(id).zip(start.checks.get(id)).is_some_and(|(now, before)| {
        now.counts.failed <= before.counts.failed && now.counts.passed >= before.counts.passed
    });
    is_no_worse && start.cases.get(id) == run.cases.get(id) && matches!(result.exit, Exit::Code(_))
}

impl Run {
    /// Checks whose counts show a pass, though they name no test.
    fn blind_passes(&self) -> impl Iterator<Item = &String> {
        self.checks.iter().filter(|(_, whole)| whole.counts.passed > 0).map(|(id, _)| id)
    }
}

/// The failing tests of one check that get a second run by themselves. A test that the change wrote has no such excuse.
pub fn worth_retrying(run: &Run, edits: &Edits) -> BTreeSet<String> {
    let failed = run.with(CaseOutcome::Failed).filter(|id| !is_whole_check(id));
    let failed: BTreeSet<String> = failed.filter(|id| !edits.wrote(id)).cloned().collect();
    if failed.len() > limits::RETRIED_TESTS { BTreeSet::new() } else { failed }
}

/// Whether a second run of a whole check takes the place of the first: the tests that passed alone pass in
/// it too, and nothing fails that did not before.
pub fn shows_flakiness(passed_alone: &BTreeSet<String>, first: &Run, again: &Run) -> bool {
    passed_alone.iter().all(|id| again.outcome(id) == Some(CaseOutcome::Passed))
        && again.failures().is_subset(&first.failures())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::text::Stored;
    use crate::evidence::edits::Edit;
    use crate::project::check::{Argv, Check};

    fn failed(origin: Origin, exit: Exit) -> CheckResult {
        let kind = if origin == Origin::Added { CheckKind::Typecheck } else { CheckKind::Test };
        let check = Check { origin, ..Check::new(kind, Argv::of(&["check"])) };
        let output = Stored::Inline(String::new());
        CheckResult {
            check,
            exit,
            duration_ms: 1,
            tests: None,
            output,
            cases: None,
            is_exit_only: false,
            coverage: None,
            failing: Vec::new(),
        }
    }

    #[test]
    fn a_failure_is_old_only_if_the_start_has_it_too() {
        for (start, now, exit, words, are_all_old) in [
            ("a- b+", "a- b+", Exit::Code(1), "failing before this task too: a", true),
            ("a- b+", "a- b-", Exit::Code(1), "new failures: b; failing before this task too: a", false),
            ("a? b+", "a- b+", Exit::Code(1), "new failures: a", false),
            ("f::a- b+", "f! b+", Exit::Code(1), "new failures: f", false),
            ("build!", "build!", Exit::Code(1), "failing before this task too: build", false),
            ("`check`-", "`check`-", Exit::Code(1), "failing before this task too: `check`", false),
            ("a+ `check`!", "a+ `check`!", Exit::TimedOut, "new failures: `check`", false),
        ] {
            let sorted = Failures::sort(&[(&failed(Origin::Listed, exit), Run::of(now))], &Run::of(start));
            assert_eq!(
                (sorted.to_string().as_str(), sorted.are_all_old),
                (words, are_all_old),
                "{start} | {now}"
            );
        }
    }

    #[test]
    fn an_added_type_checker_counts_only_for_new_errors() {
        let (checker, start) = (failed(Origin::Added, Exit::Code(1)), Run::of("old.py:wrong-"));
        let sort = |now| Failures::sort(&[(&checker, Run::of(now))], &start);
        assert_eq!(sort("old.py:wrong-"), Failures { excused: vec![0], ..Failures::default() });
        let new = Named::new(["new.py:wrong".to_owned()]);
        assert_eq!(sort("old.py:wrong- new.py:wrong-"), Failures { new, ..Failures::default() });
    }

    #[test]
    fn only_a_test_that_the_change_left_alone_can_be_flaky() {
        let edits = Edits::new(&[Edit::of("t", "def a(): 1\ndef b(): 1\n", "def a(): 1\ndef b(): 2\n")], &[]);
        let first = Run::of("t::a- t::b- t::c! `lint`-");
        let retried = worth_retrying(&first, &edits);
        assert_eq!(retried, ["t::a".to_owned()].into());
        for (again, expected) in
            [("t::a+ t::b-", true), ("t::a- t::b+", false), ("t::a+ t::d-", false), ("t::a?", false)]
        {
            assert_eq!(shows_flakiness(&retried, &first, &Run::of(again)), expected, "{again}");
        }
    }
}
