//! What one run of the checks showed, test by test.

use std::collections::{BTreeMap, BTreeSet};

use super::verdict::{CheckResult, State};
use crate::base::limits;
use crate::project::check::{CaseOutcome, Cases, Check, CheckKind, Exit, Origin, TestCounts, Wanted};

/// A check that names no tests counts as one test, whose id is its command in backticks.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Run {
    pub(super) cases: Cases,
    /// Each check that passed or failed, by the id that it has as a whole.
    pub(super) checks: BTreeMap<String, Whole>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Whole {
    pub(super) outcome: CaseOutcome,
    pub(super) counts: TestCounts,
    /// The check runs tests and does not name them.
    pub(super) is_blind: bool,
}

/// How much of the checks a run needs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Extent {
    Everything,
    /// Among its tests may be the ids of whole checks.
    Only(Wanted),
}

pub(super) fn id_of(check: &Check) -> String {
    format!("`{check}`")
}

pub(super) fn is_whole_check(id: &str) -> bool {
    id.starts_with('`')
}

/// Whether `id` lies in the file, suite or parametrised test `parent`.
pub(super) fn is_under(id: &str, parent: &str) -> bool {
    id.strip_prefix(parent)
        .is_some_and(|rest| ["::", " > ", "/", " (", " ["].iter().any(|it| rest.starts_with(it)))
}

impl Run {
    /// Takes in one finished check, with the tests that it named.
    pub fn add(&mut self, result: &CheckResult, cases: Option<Cases>) {
        let (id, is_named) = (id_of(&result.check), cases.is_some());
        let cases = cases.unwrap_or_default();
        let outcome = match result.verdict().state {
            State::Passed => CaseOutcome::Passed,
            State::Failed => CaseOutcome::Failed,
            State::NotRun | State::Error => return self.cases.extend(cases),
        };
        let is_explained = cases.values().any(|outcome| outcome.is_failure())
            && !matches!(result.exit, Exit::TimedOut | Exit::Signal(_));
        if !is_named {
            self.cases.insert(id.clone(), outcome);
        } else if outcome == CaseOutcome::Failed && !is_explained {
            // What a hang, a crash or an earlier step kept from running is as unknown as what did not load.
            self.cases.insert(id.clone(), CaseOutcome::Unloadable);
        }
        self.cases.extend(cases);
        let is_blind = !is_named && result.check.kind == CheckKind::Test;
        self.checks.insert(id, Whole { outcome, counts: result.tests.unwrap_or_default(), is_blind });
    }

    pub fn outcome(&self, id: &str) -> Option<CaseOutcome> {
        self.cases.get(id).copied().or_else(|| Some(self.checks.get(id)?.outcome))
    }

    pub fn with(&self, outcome: CaseOutcome) -> impl Iterator<Item = &String> {
        self.cases.iter().filter(move |(_, own)| **own == outcome).map(|(id, _)| id)
    }

    /// The tests that failed, and whatever did not load.
    pub fn failures(&self) -> BTreeSet<String> {
        self.with(CaseOutcome::Failed).chain(self.with(CaseOutcome::Unloadable)).cloned().collect()
    }

    /// The tests that pass here, and that failed or did not load in `earlier`.
    pub fn mended_since(&self, earlier: &Self) -> Vec<String> {
        let failures = earlier.failures();
        let failed = |id: &&String| {
            failures.contains(*id) || earlier.with(CaseOutcome::Unloadable).any(|file| is_under(id, file))
        };
        let checks =
            self.checks.iter().filter(|(_, whole)| whole.outcome == CaseOutcome::Passed).map(|(id, _)| id);
        self.with(CaseOutcome::Passed).chain(checks).filter(failed).cloned().collect()
    }

    /// Whether a test that passed has this id, or lies in this file.
    pub fn has_passed_in(&self, id: &str) -> bool {
        self.outcome(id) == Some(CaseOutcome::Passed)
            || self.under(id).any(|(_, own)| own == CaseOutcome::Passed)
    }

    pub(super) fn blind_checks(&self) -> impl Iterator<Item = &String> {
        self.checks.iter().filter(|(_, whole)| whole.is_blind).map(|(id, _)| id)
    }

    pub(super) fn failed_to_load(&self) -> bool {
        self.with(CaseOutcome::Unloadable).next().is_some()
    }

    pub(super) fn under<'a>(&'a self, parent: &'a str) -> impl Iterator<Item = (&'a String, CaseOutcome)> {
        let near = self.cases.range(parent.to_owned()..).take_while(move |(id, _)| id.starts_with(parent));
        near.filter(move |(id, _)| is_under(id, parent)).map(|(id, outcome)| (id, *outcome))
    }
}

impl Extent {
    /// The id of a file that was skipped or did not load stands for the tests in it.
    pub fn of(tests: impl IntoIterator<Item = String>, files: impl IntoIterator<Item = String>) -> Self {
        let tests: BTreeSet<String> = tests.into_iter().collect();
        let may_be_file = |id: &&String| !is_whole_check(id) && !id.contains("::") && !id.contains(" > ");
        let files = tests.iter().filter(may_be_file).cloned().chain(files).collect();
        if tests.len() > limits::TESTS_PER_NARROWED_RUN {
            Self::Everything
        } else {
            Self::Only(Wanted { tests, files })
        }
    }

    pub(super) fn is_nothing(&self) -> bool {
        *self == Self::Only(Wanted::default())
    }

    /// The checks of `plan` that it takes. Linters and type checkers run only `with_tools`, or where they are
    /// wanted by name. `submitted` says which checks cannot tell their tests apart.
    pub fn select(&self, plan: Vec<Check>, with_tools: bool, submitted: &Run) -> Vec<Check> {
        let narrowed = |check: &Check| {
            let id = id_of(check);
            let Self::Only(Wanted { tests, files }) = self else {
                let is_tool = !matches!(check.kind, CheckKind::Whitespace | CheckKind::Other)
                    && check.origin != Origin::Added;
                return (check.kind == CheckKind::Test || with_tools && is_tool).then(|| check.clone());
            };
            if tests.contains(&id) {
                return Some(check.clone());
            }
            let tests = tests.iter().filter(|id| !is_whole_check(id)).cloned().collect();
            let only = Wanted { tests, files: files.clone() };
            let is_wanted = check.kind == CheckKind::Test
                && only != Wanted::default()
                && submitted.blind_checks().all(|blind| *blind != id);
            is_wanted.then(|| Check { only: Some(only), ..check.clone() })
        };
        let chosen: Vec<Option<Check>> = plan.iter().map(narrowed).collect();
        let last_test =
            chosen.iter().rposition(|it| it.as_ref().is_some_and(|it| it.kind == CheckKind::Test));
        let places = plan.into_iter().zip(chosen).enumerate();
        // Tests may need what an earlier step builds.
        places
            .filter_map(|(place, (check, chosen))| {
                chosen.or((check.kind == CheckKind::Build && Some(place) < last_test).then_some(check))
            })
            .collect()
    }
}

#[cfg(test)]
impl Run {
    /// Each word is a test's id and then `+` passed, `-` failed, `?` skipped or `!` unloadable.
    pub(crate) fn of(text: &str) -> Self {
        let mut run = Self::default();
        for word in text.split_whitespace() {
            let (id, mark) = word.split_at(word.len() - 1);
            let outcome = match mark {
                "+" => CaseOutcome::Passed,
                "-" => CaseOutcome::Failed,
                "?" => CaseOutcome::Skipped,
                _ => CaseOutcome::Unloadable,
            };
            run.cases.insert(id.to_owned(), outcome);
            if is_whole_check(id) {
                run.checks
                    .insert(id.to_owned(), Whole { outcome, counts: TestCounts::default(), is_blind: true });
            }
        }
        run
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::project::check::Argv;

    #[test]
    fn a_run_takes_only_the_checks_that_its_tests_need() {
        use CheckKind::{Build, Lint, Test};
        let plan = [(Lint, "lint"), (Build, "compile"), (Test, "named"), (Test, "blind"), (Build, "bundle")];
        let plan = plan.map(|(kind, program)| Check::new(kind, Argv::of(&[program]))).to_vec();
        let only = |id: &str| Extent::of([id.to_owned()], []);
        for (extent, with_tools, expected) in [
            (Extent::Everything, false, "compile named blind"),
            (Extent::Everything, true, "lint compile named blind bundle"),
            (only("f::a"), false, "compile named*"),
            (only("`blind`"), false, "compile blind"),
            (only("`lint`"), false, "lint"),
        ] {
            let chosen = extent.select(plan.clone(), with_tools, &Run::of("f::a+ `blind`+"));
            let words = chosen.iter().map(|it| format!("{it}{}", if it.only.is_some() { "*" } else { "" }));
            assert_eq!(words.collect::<Vec<_>>().join(" "), expected, "{extent:?}");
        }
    }
}
