//! Reads the runs of a comparison together, test by test.

use std::collections::{BTreeMap, BTreeSet};

use super::Comparison;
use super::fate::{Fate, History};
use crate::evidence::edits::file_of;
use crate::evidence::findings::{Finding, Flaw};
use crate::evidence::named::Named;
use crate::evidence::proof::Regression;
use crate::evidence::run::{Run, is_under, is_whole_check};
use crate::project::check::CaseOutcome::{Failed, Passed, Skipped, Unloadable};

impl Comparison {
    /// The tests of the starting tree that any run has shown so far.
    fn old_tests(&self) -> BTreeSet<&String> {
        let runs = [&self.start, &self.kept].into_iter().flatten();
        let cases = runs.flat_map(|run| &run.cases);
        cases.filter(|(_, outcome)| **outcome != Unloadable).map(|(id, _)| id).collect()
    }

    /// Each old test, with its id in the submitted checks if it has one.
    pub(super) fn lineage(&self) -> BTreeMap<String, Option<String>> {
        let old = self.old_tests();
        let is_there = |id: &str| self.submitted.outcome(id).is_some();
        let gone: Vec<&String> = old.iter().copied().filter(|id| !is_there(id)).collect();
        let fresh: Vec<&String> = self.submitted.cases.keys().filter(|id| !old.contains(id)).collect();
        let passes_now = |id: &str| self.kept.as_ref().is_some_and(|kept| kept.outcome(id) == Some(Passed));
        let mut successors = self.edits.successors(&gone, &fresh, |id| !passes_now(id));
        let successor =
            |id: &String| (id.clone(), if is_there(id) { Some(id.clone()) } else { successors.remove(id) });
        old.into_iter().map(successor).collect()
    }

    pub(super) fn is_edited(&self, id: &str) -> bool {
        self.written.contains(id)
            || self.has_changed_configuration && self.submitted.blind_checks().any(|it| it == id)
    }

    /// Whether a test fails at the start for want of the old version of a package, as far as can be told: its old form
    /// fails on both sources, and its new form runs and fails on the old source only.
    fn fails_by_upgrade(&self, id: &str, successor: &Option<String>) -> bool {
        let (Some(upgrade), Some(new)) = (&self.upgraded, successor) else { return false };
        let fails =
            |run: &Option<Run>, id: &str| run.as_ref().is_some_and(|run| run.outcome(id) == Some(Failed));
        upgrade.may_affect(file_of(id))
            && fails(&self.start, id)
            && fails(&self.kept, id)
            && fails(&self.early, new)
            && self.submitted.outcome(new) == Some(Passed)
    }

    /// Names the tests that are taken to have passed at the start.
    pub(super) fn notice_of_upgrade(&self) -> Option<Finding> {
        let package = &self.upgraded.as_ref()?.package;
        let tests = self.lineage().into_iter().filter(|(id, new)| self.fails_by_upgrade(id, new));
        let tests = Named::new(tests.map(|(id, _)| id));
        let text = format!(
            "changed along with another major version of `{package}`, and only that one is installed"
        );
        (tests.total > 0).then(|| Finding { flaw: Flaw::UpgradedDependency, place: tests.to_string(), text })
    }

    /// The old tests that are not intact.
    pub(super) fn fates(&self) -> BTreeMap<String, Fate> {
        let none = Run::default();
        let [start, kept] = [&self.start, &self.kept].map(|run| run.as_ref().unwrap_or(&none));
        let mut fates = BTreeMap::new();
        for (id, successor) in self.lineage() {
            let is_redrawn = successor.is_none()
                && match kept.outcome(&id) {
                    None => is_redrawn(&id, start, kept),
                    Some(Passed) => {
                        let is_alike = |other: &String| shape(other) == shape(&id);
                        !self.edits.holds(&id)
                            && !self.written.iter().any(is_alike)
                            && is_redrawn(&id, kept, &self.submitted)
                    }
                    Some(_) => false,
                };
            // A check that is given other files to run, as a delivery is, does not remove the rest.
            let is_left_out = self.is_partial && successor.is_none() && !self.edits.holds(&id);
            let was_a_copy = successor.is_none()
                && kept.outcome(&id) == Some(Passed)
                && self.edits.was_a_copy(&id, self.submitted.with(Passed));
            if is_redrawn || is_left_out || was_a_copy {
                continue;
            }
            let behind_skip = kept.with(Skipped).any(|file| is_under(&id, file)).then_some(Skipped);
            let history = History {
                start: if self.fails_by_upgrade(&id, &successor) { Some(Passed) } else { start.outcome(&id) },
                kept: kept.outcome(&id).or(behind_skip),
                early: successor.as_ref().zip(self.early.as_ref()).and_then(|(id, early)| {
                    early.outcome(id).or(early.failed_to_load().then_some(Unloadable))
                }),
                now: successor.as_ref().and_then(|id| self.submitted.outcome(id)),
                is_edited: successor.as_ref().is_some_and(|new| *new != id || self.is_edited(new)),
                lost_its_subject: successor.is_none() && self.edits.lost_its_subject(&id),
            };
            fates.insert(id, history.fate());
        }
        fates.extend(self.broken_rests().into_iter().map(|id| (id.clone(), self.fate_of_rest(id, start))));
        fates.extend(self.hidden_files(start, kept).map(|id| (id.clone(), Fate::Weakened)));
        // A check that names no tests does not show which it has lost, but the files do.
        let is_blind = self.submitted.blind_checks().next().is_some();
        let deleted = self.edits.deleted_files().filter(|path| is_blind && kept.under(path).next().is_none());
        fates.extend(deleted.map(|path| (path.clone(), Fate::Removed)));
        fates.retain(|_, fate| *fate != Fate::Intact);
        // A suite fails with the tests in it, and they answer for it.
        let named: Vec<String> = fates.keys().cloned().collect();
        fates.retain(|id, _| !kept.under(id).any(|(inner, _)| named.binary_search(inner).is_ok()));
        fates
    }

    /// Checks whose old form fails on the new source after all of its tests have run, as `pytest && sh smoke.sh`
    /// may, and that pass as submitted. The rest of such a check counts as one test.
    fn broken_rests(&self) -> Vec<&String> {
        let (Some(start), Some(kept)) = (&self.start, &self.kept) else { return Vec::new() };
        let ran_every_test = start.cases.keys().all(|id| kept.outcome(id).is_some() || id.contains('['));
        let passes_now = |id: &&String| is_whole_check(id) && self.submitted.outcome(id) == Some(Passed);
        kept.with(Unloadable).filter(|_| ran_every_test).filter(passes_now).collect()
    }

    fn fate_of_rest(&self, id: &str, start: &Run) -> Fate {
        // A new test that fails on the old source keeps the rest from running, so a changed script stays untried.
        let early = self.early.as_ref().and_then(|early| early.outcome(id));
        let early = early.filter(|outcome| *outcome != Failed || !self.has_changed_configuration);
        let (start, kept, now) = (start.outcome(id), Some(Failed), Some(Passed));
        History { start, kept, early, now, is_edited: true, lost_its_subject: false }.fate()
    }

    /// What has not run in its old form on either source, and yet no longer fails.
    fn hidden_files<'a>(&'a self, start: &'a Run, kept: &'a Run) -> impl Iterator<Item = &'a String> {
        let is_quiet = |id: &&String| !self.submitted.outcome(id).is_some_and(|now| now.is_failure());
        let still_hidden = start.with(Unloadable).filter(|id| {
            let mut inside = kept.under(id).peekable();
            let only_skips = inside.peek().is_some() && inside.all(|(_, outcome)| outcome == Skipped);
            only_skips || matches!(kept.cases.get(*id), Some(Unloadable | Skipped))
        });
        let was_cut_short = start.with(Unloadable).any(|id| is_quiet(&id));
        let never_reached =
            kept.with(Unloadable).filter(move |id| was_cut_short && start.under(id).next().is_none());
        still_hidden.chain(never_reached).filter(is_quiet)
    }

    /// A test that failed at the start too shows nothing new by failing without the fix.
    pub(super) fn regression(&self) -> Regression {
        let tried = self.new_forms();
        if !self.has_changed_tests {
            return Regression::None;
        } else if tried.is_empty() {
            let is_blind = self.submitted.blind_checks().next().is_some();
            return if is_blind { Regression::Unavailable } else { Regression::None };
        }
        let Some(early) = &self.early else { return Regression::Unavailable };
        let at_start = |id: &str| self.start.as_ref().and_then(|start| start.outcome(id));
        let fails = tried.iter().any(|id| {
            early.outcome(id) == Some(Failed)
                && self.submitted.outcome(id) == Some(Passed)
                && at_start(id) != Some(Failed)
        });
        let does_not_load = early
            .with(Unloadable)
            .any(|id| at_start(id) != Some(Unloadable) && self.submitted.outcome(id) != Some(Unloadable));
        if fails || does_not_load {
            Regression::FailsBefore
        } else if tried.iter().any(|id| early.outcome(id) == Some(Passed)) {
            Regression::PassesBefore
        } else if early.failed_to_load() {
            Regression::Unavailable
        } else {
            Regression::None
        }
    }

    /// The submitted tests that are new, changed, or succeed one that no longer passes.
    pub(super) fn new_forms(&self) -> BTreeSet<String> {
        let (lineage, kept) = (self.lineage(), self.kept.as_ref());
        let fails_now = |id: &str| kept.is_none_or(|kept| kept.outcome(id) != Some(Passed));
        let successors = lineage.iter().filter(|(id, _)| fails_now(id)).filter_map(|(_, new)| new.clone());
        let is_complete = kept.is_some_and(|kept| !kept.failed_to_load());
        let unseen = self.submitted.cases.keys().filter(|id| is_complete && !lineage.contains_key(*id));
        // A new case shifts the numbers of those after it, so the new id need not be the new case.
        let grown: BTreeSet<&str> = unseen.map(|id| stem(id)).collect();
        let unseen = self.submitted.cases.keys().filter(|id| grown.contains(stem(id)));
        let blind = self.submitted.blind_checks().filter(|id| self.is_edited(id));
        let all = self.written.iter().chain(unseen).chain(blind).chain(self.broken_rests());
        let all = all.cloned().chain(successors);
        all.filter(|id| self.submitted.outcome(id) == Some(Passed)).collect()
    }
}

/// A parametrised test's id without its parameters.
fn stem(id: &str) -> &str {
    id.split('[').next().unwrap_or(id)
}

/// An id without what may differ from run to run: its parameters, and words with digits, such as times and ports.
fn shape(id: &str) -> Vec<&str> {
    let words = stem(id).split_inclusive(|c: char| !c.is_alphanumeric());
    words
        .map(|word| if word.contains(|c: char| c.is_ascii_digit()) { "" } else { word })
        .chain(id.matches('[').take(1))
        .collect()
}

/// Whether a test of the `earlier` run has only another id in the `later` one: as many of its shape pass there.
pub(super) fn is_redrawn(id: &str, earlier: &Run, later: &Run) -> bool {
    let own = shape(id);
    let alike = |run: &Run| run.with(Passed).filter(|other| shape(other) == own).count();
    alike(later) >= alike(earlier).max(1)
}
