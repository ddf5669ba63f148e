//! Compares runs of the same source that differ only in the ignored files around it.

use std::collections::{BTreeMap, BTreeSet};

use crate::evidence::run::Extent;
use crate::evidence::verdict::{CheckResult, State};
use crate::project::check::CaseOutcome::{Failed, Passed, Skipped, Unloadable};
use crate::project::check::{Cases, Check, CheckKind, TestCounts, Wanted};

/// What the checks showed in one copy. It is empty if none could be planned there.
#[derive(Clone, Debug, Default)]
pub struct Results {
    /// By their command lines.
    checks: BTreeMap<String, Shown>,
    /// The output of the checks that failed or skipped something.
    output: String,
}

#[derive(Clone, Debug, Default)]
struct Shown {
    has_passed: bool,
    is_narrowed: bool,
    counts: TestCounts,
    cases: Cases,
}

/// What went better in one run than in another: each a check's command line, and how.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Gains(BTreeSet<(String, Gain)>);

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Gain {
    CheckPasses,
    TestPasses(String),
    /// A test or a file that was skipped, or did not load.
    Runs(String),
    /// Of a check that names no tests.
    MoreTestsRun,
}

impl Results {
    pub fn add(&mut self, result: &CheckResult, cases: Option<Cases>, output: &str) {
        let shown = Shown {
            // The whitespace check is what is left when the file that names the real ones is missing.
            has_passed: result.verdict().state == State::Passed && result.check.kind != CheckKind::Whitespace,
            is_narrowed: result.check.only.is_some(),
            counts: result.tests.unwrap_or_default(),
            cases: cases.unwrap_or_default(),
        };
        if !shown.is_flawless() {
            self.output += output;
        }
        self.checks.insert(result.check.to_string(), shown);
    }

    /// Whether everything ran and passed, so that no file could improve on it.
    pub fn is_flawless(&self) -> bool {
        !self.checks.is_empty() && self.checks.values().all(Shown::is_flawless)
    }

    pub fn is_narrowed(&self) -> bool {
        self.checks.values().any(|shown| shown.is_narrowed)
    }

    /// The checks in `planned` that could go better than they did here, after the builds that they may rely on.
    pub fn flawed_among(&self, planned: Vec<Check>) -> Vec<Check> {
        let is_flawed = |check: &Check| !self.checks.get(&check.to_string()).is_some_and(Shown::is_flawless);
        let last = planned.iter().rposition(is_flawed).map_or(0, |place| place + 1);
        let is_wanted = |check: &Check| check.kind == CheckKind::Build || is_flawed(check);
        planned.into_iter().take(last).filter(is_wanted).collect()
    }

    /// `check`, for only its failed and skipped tests if those are all that is wrong with it.
    pub fn narrow(&self, check: Check) -> Check {
        Check { only: self.checks.get(&check.to_string()).and_then(Shown::flawed_tests), ..check }
    }

    /// What goes better in `other` than here.
    pub fn gains_in(&self, other: &Self) -> Gains {
        let never_ran = Shown::default();
        let of_check = |(line, theirs): (&String, &Shown)| {
            let gains = self.checks.get(line).unwrap_or(&never_ran).gains_in(theirs);
            gains.into_iter().map(|gain| (line.clone(), gain)).collect::<Vec<_>>()
        };
        Gains(other.checks.iter().flat_map(of_check).collect())
    }

    /// The tests that are skipped here and run in `other`.
    pub fn skipped_unlike(&self, other: &Self) -> Vec<String> {
        let skipped = |(line, gain): (String, Gain)| {
            let own = self.checks.get(&line)?;
            match gain {
                Gain::Runs(id) => (own.cases.get(&id) == Some(&Skipped)).then_some(id),
                Gain::MoreTestsRun => (own.counts.skipped > 0).then(|| format!("some of `{line}`")),
                Gain::CheckPasses | Gain::TestPasses(_) => None,
            }
        };
        self.gains_in(other).0.into_iter().filter_map(skipped).collect()
    }

    /// Whether this run, which had no `files`, was the worse for it than the run `with` them.
    ///
    /// The test that a task is about may fail either way. It then shows by complaining of a file only without it.
    pub fn misses(&self, files: &[String], with: &Self) -> bool {
        let is_complained_of = |file: &String| !self.lines_about(file).is_subset(&with.lines_about(file));
        !self.gains_in(with).is_empty() || files.iter().any(is_complained_of)
    }

    pub fn mentions(&self, file: &str) -> bool {
        !self.lines_about(file).is_empty()
    }

    /// The words of each line of output that names `file`, perhaps without its ending, as an import does. Words with
    /// a digit are left out, since times and addresses differ from run to run.
    fn lines_about(&self, file: &str) -> BTreeSet<Vec<&str>> {
        let name = file.rsplit('/').next().unwrap_or(file);
        let stem = name.split('.').next().filter(|stem| !stem.is_empty()).unwrap_or(name);
        let is_in_word = |letter: char| letter.is_alphanumeric() || letter == '_';
        let names_it = |line: &&str| {
            line.match_indices(stem).any(|(at, _)| {
                line.get(..at).is_some_and(|before| !before.ends_with(is_in_word))
                    && line.get(at + stem.len()..).is_some_and(|after| !after.starts_with(is_in_word))
            })
        };
        let lines = self.output.lines().filter(names_it);
        lines
            .map(|line| line.split_whitespace().filter(|word| !word.contains(char::is_numeric)).collect())
            .collect()
    }
}

impl Shown {
    fn is_flawless(&self) -> bool {
        self.has_passed && self.counts.skipped == 0 && self.cases.values().all(|outcome| *outcome == Passed)
    }

    /// `None` if the tests that it names do not account for what went wrong.
    fn flawed_tests(&self) -> Option<Wanted> {
        let has = |wanted| self.cases.values().any(|outcome| *outcome == wanted);
        let flawed = self.cases.iter().filter(|(_, outcome)| **outcome != Passed);
        let Extent::Only(wanted) = Extent::of(flawed.map(|(id, _)| id.clone()), []) else { return None };
        (!wanted.tests.is_empty() && !has(Unloadable) && (self.has_passed || has(Failed))).then_some(wanted)
    }

    fn gains_in(&self, other: &Self) -> Vec<Gain> {
        let has_run = |outcome| matches!(outcome, Passed | Failed);
        let unseen =
            || other.cases.iter().filter(|(id, outcome)| has_run(**outcome) && !self.cases.contains_key(*id));
        // The id of a file that is skipped or does not load gives way to those of its tests, once they run.
        let runs_unseen = unseen().next().is_some();
        let mut gains: Vec<_> = (self.cases.iter())
            .filter_map(|(id, own)| match (own, other.cases.get(id)) {
                (Failed, Some(Passed)) => Some(Gain::TestPasses(id.clone())),
                (Skipped | Unloadable, theirs) if theirs.map_or(runs_unseen, |&outcome| has_run(outcome)) => {
                    Some(Gain::Runs(id.clone()))
                }
                _ => None,
            })
            .collect();
        if !self.has_passed
            && (self.cases.is_empty() || gains.iter().any(|gain| matches!(gain, Gain::Runs(_))))
        {
            let passing = unseen().filter(|(_, outcome)| **outcome == Passed);
            gains.extend(passing.map(|(id, _)| Gain::TestPasses(id.clone())));
        }
        let ran = |counts: TestCounts| counts.passed + counts.failed;
        if self.cases.is_empty() && ran(other.counts) > ran(self.counts) {
            gains.push(Gain::MoreTestsRun);
        }
        if other.has_passed && !other.is_narrowed && !self.has_passed {
            gains.push(Gain::CheckPasses);
        }
        gains
    }
}

impl Gains {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn includes(&self, other: &Self) -> bool {
        self.0.is_superset(&other.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::project::check::Argv;

    /// Words such as `a:P b:S`, for tests that passed, failed, were skipped or were unloadable. An id of `?` is a test
    /// that is counted and not named, and `!` fails the check whatever its tests did.
    fn run(words: &str) -> Results {
        let mut shown = Shown { has_passed: !words.contains(['F', 'U', '!']), ..Shown::default() };
        for (id, letter) in words.split(' ').filter_map(|word| word.split_once(':')) {
            let (outcome, count) = match letter {
                "P" => (Passed, &mut shown.counts.passed),
                "S" => (Skipped, &mut shown.counts.skipped),
                "F" => (Failed, &mut shown.counts.failed),
                _ => (Unloadable, &mut shown.counts.failed),
            };
            *count += 1;
            shown.cases.extend((id != "?").then(|| (id.to_owned(), outcome)));
        }
        Results { checks: [("test".to_owned(), shown)].into(), output: String::new() }
    }

    #[test]
    fn files_are_missed_when_more_runs_or_passes_with_them() {
        for (without, with, is_missed, skipped) in [
            ("a:P b:F", "a:P b:F", false, ""),
            ("a:P b:F", "a:P b:P", true, ""),
            ("a:P b:P", "a:P b:F", false, ""),
            ("a:P b:S", "a:P b:S", false, ""),
            ("a:P b:S", "a:P b:F", true, "b"),
            ("a:P file:S", "a:P b:P", true, "file"),
            ("a:P b:S", "a:P", false, ""),
            ("a1:P b:S", "a2:P b:S", false, ""),
            ("file:U", "a:F", true, ""),
            ("file:U", "file:U", false, ""),
            ("a:P !", "a:P", true, ""),
            ("!", "a:F", true, ""),
            ("!", "!", false, ""),
            ("?:P ?:S", "?:P ?:P", true, "some of `test`"),
            ("?:P ?:S", "?:P ?:S", false, ""),
        ] {
            let found =
                (run(without).misses(&[], &run(with)), run(without).skipped_unlike(&run(with)).concat());
            assert_eq!(found, (is_missed, skipped.to_owned()), "{without} against {with}");
        }
        assert!(Results::default().misses(&[], &run("a:P")));
    }

    #[test]
    fn a_test_that_fails_either_way_misses_the_file_that_it_complains_of() {
        let saying = |output: &str| Results { output: output.to_owned(), ..run("a:F") };
        let (without, with) = (
            saying("open(rates) took 1s\nno data/rates.csv\npirates"),
            saying("open(rates) took 2s\nrates differ\nrates"),
        );
        let is_missed = |file: &str| without.misses(&[file.to_owned()], &with);
        assert_eq!(
            ["data/rates.csv", "open.py", "pi.txt", ".env"].map(is_missed),
            [true, false, false, false]
        );
    }

    #[test]
    fn loading_is_not_enough_when_the_tests_pass_with_every_file() {
        let bare = run("file:U");
        let wanted = bare.gains_in(&run("a:P b:P c:F"));
        assert!(!bare.gains_in(&run("a:P b:F c:F")).includes(&wanted));
        assert!(bare.gains_in(&run("a:P b:P c:F")).includes(&wanted));
    }

    #[test]
    fn a_check_is_narrowed_only_when_its_named_tests_explain_its_result() {
        let check = Check::new(CheckKind::Test, Argv::of(&["test"]));
        for (words, only) in [
            ("a:P b:S c:F", Some("bc")),
            ("a:P b:S", Some("b")),
            ("a:P b:S !", None),
            ("a:F file:U", None),
            ("?:P ?:S", None),
        ] {
            let narrowed = run(words).narrow(check.clone()).only;
            assert_eq!(narrowed.map(|only| String::from_iter(only.tests)).as_deref(), only, "{words}");
        }
    }

    #[test]
    fn only_flawed_checks_and_the_builds_before_them_run_again() {
        let check = |kind, line| Check::new(kind, Argv::of(&[line]));
        let mut results = run("a:S");
        let flawless = Shown { has_passed: true, ..Shown::default() };
        results.checks.extend(["lint", "make", "pack"].map(|line| (line.to_owned(), flawless.clone())));
        let (make, test) = (check(CheckKind::Build, "make"), check(CheckKind::Test, "test"));
        let planned =
            vec![check(CheckKind::Lint, "lint"), make.clone(), test.clone(), check(CheckKind::Build, "pack")];
        assert_eq!(results.flawed_among(planned), [make, test]);
    }
}
