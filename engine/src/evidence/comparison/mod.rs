//! Compares the submitted tests with those of one start, and asks for no run that it can do without.
//!
//! *Kept* is the old tests on the new source, *early* the new tests on the old source, and *start* the old
//! tests on the old source. [`Comparison::next_step`] names a run, [`Comparison::take`] is given what it showed,
//! and so on until there is a [`Proof`].

mod fate;
mod judging;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use self::fate::Fate;
use super::edits::{Edits, Graft, Reach};
use super::named::Named;
use super::proof::{Existing, Proof, Regression, Role, Variants};
use super::run::{Extent, Run, is_whole_check};
use super::upgrades::Upgrade;
use crate::base::limits;
use crate::project::check::CaseOutcome::{Failed, Passed, Skipped, Unloadable};
use crate::project::check::NotReady;
use crate::project::source::TreeId;

/// What is known before any run.
pub struct Given {
    pub start: TreeId,
    pub now: TreeId,
    pub variants: Variants,
    pub edits: Edits,
    pub submitted: Run,
    /// A whole run of the start, if there has been one.
    pub baseline: Option<Run>,
    /// The start had no checks, so it is no fault if none can run there.
    pub had_no_checks: bool,
    /// The submitted checks saw only some of the project's files.
    pub is_partial: bool,
    /// A package that the changed source used, and whose major version at the start is no longer installed.
    pub upgraded: Option<Upgrade>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Next {
    /// In `tree` with `grafts` applied to it.
    Run {
        role: Role,
        tree: TreeId,
        grafts: Vec<Graft>,
        extent: Extent,
    },
    Done(Proof),
}

pub struct Comparison {
    trees: Trees,
    edits: Edits,
    paths: Vec<String>,
    has_changed_tests: bool,
    has_changed_configuration: bool,
    had_no_checks: bool,
    is_partial: bool,
    upgraded: Option<Upgrade>,
    reach: Reach,
    submitted: Run,
    /// The submitted tests that the change wrote or altered.
    written: BTreeSet<String>,
    stage: Stage,
    start: Option<Run>,
    kept: Option<Run>,
    early: Option<Run>,
    /// Accused tests that passed by themselves. They are flaky once their whole run has passed too.
    passed_alone: BTreeSet<String>,
    flaky: Vec<String>,
    /// Accused tests that fail in any copy.
    incomparable: BTreeSet<String>,
    obstacle: Option<String>,
}

struct Trees {
    start: TreeId,
    kept: TreeId,
    early: TreeId,
    now: TreeId,
}

/// In order. One that has nothing to find out is passed over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Stage {
    Kept,
    Alone,
    Again,
    /// Comes first where the old tests did not load on the new source, since only it can name them.
    HiddenStart,
    Early,
    /// New forms in their old files, where the new files did not load on the old source.
    Grafted,
    Start,
    Control,
    Done,
}

impl Comparison {
    pub fn new(given: Given) -> Self {
        let Given { start, now, variants, edits, submitted, baseline, had_no_checks, is_partial, upgraded } =
            given;
        let Variants { changed_tests, changed_configuration, kept, early, .. } = variants;
        let has_changed_configuration = !changed_configuration.is_empty();
        // With the source as it was, whatever has been mended was mended by a test, perhaps by what a new one leaves behind.
        let changed_only_tests = kept == start && !changed_tests.is_empty();
        let reach = if has_changed_configuration || changed_only_tests {
            Reach::Everything
        } else {
            edits.reach(&submitted)
        };
        let is_test = |id: &&String| !is_whole_check(id) && submitted.under(id).next().is_none();
        let written = submitted.cases.keys().filter(is_test).filter(|id| edits.wrote(id)).cloned().collect();
        let as_they_were = (reach == Reach::Nothing).then(|| {
            let mut old = submitted.clone();
            old.cases.retain(|id, _| {
                !edits.added(id) || baseline.as_ref().is_some_and(|it| it.cases.contains_key(id))
            });
            old
        });
        Self {
            kept: as_they_were.or(baseline.clone().filter(|_| kept == start && !has_changed_configuration)),
            early: (early == now).then(|| submitted.clone()),
            start: baseline,
            trees: Trees { start, kept, early, now },
            has_changed_tests: !changed_tests.is_empty(),
            paths: [changed_tests, changed_configuration].concat(),
            stage: Stage::Kept,
            passed_alone: BTreeSet::new(),
            flaky: Vec::new(),
            incomparable: BTreeSet::new(),
            obstacle: None,
            edits,
            has_changed_configuration,
            had_no_checks,
            is_partial,
            upgraded,
            reach,
            submitted,
            written,
        }
    }

    /// Linters and type checkers run only when their configuration may have changed. Otherwise an old test
    /// file that they dislike would look like a weakened check.
    pub fn runs_tools(&self) -> bool {
        self.has_changed_configuration
    }

    pub fn next_step(&mut self) -> Next {
        while self.stage != Stage::Done {
            if let Some((role, tree, extent)) = self.wanted().filter(|(.., extent)| !extent.is_nothing()) {
                let grafts = if self.stage == Stage::Grafted {
                    self.edits.grafts(&self.untried())
                } else {
                    Vec::new()
                };
                return Next::Run { role, tree: tree.clone(), grafts, extent };
            }
            self.advance();
        }
        Next::Done(self.proof())
    }

    /// What the run that [`Self::next_step`] named has shown, or why it could not be made.
    pub fn take(&mut self, shown: Result<Run, NotReady>) {
        match (self.stage, shown) {
            (Stage::Kept, Ok(mut run)) => {
                // What the run left out is beyond the reach of the change, so it ran as it was in the submitted checks.
                for (id, outcome) in self.submitted.cases.iter().filter(|(id, _)| self.is_out_of_reach(id)) {
                    run.cases.entry(id.clone()).or_insert(*outcome);
                }
                // With no change to the source, that was a run of the start too.
                if self.trees.kept == self.trees.start && self.start.is_none() {
                    self.start = Some(run.clone());
                }
                self.kept = Some(run);
            }
            (Stage::Alone, Ok(run)) => {
                self.passed_alone =
                    self.suspects().into_iter().filter(|id| run.outcome(id) == Some(Passed)).collect();
            }
            (Stage::Again, Ok(run)) if self.passed_alone.iter().all(|id| run.outcome(id) == Some(Passed)) => {
                self.flaky = self.passed_alone.iter().cloned().collect();
                self.kept
                    .iter_mut()
                    .for_each(|kept| kept.cases.extend(self.flaky.iter().map(|id| (id.clone(), Passed))));
            }
            (Stage::HiddenStart | Stage::Start, Ok(run)) => self.start = Some(run),
            (Stage::Early, Ok(run)) => self.early = Some(run),
            (Stage::Grafted, Ok(run)) => {
                let untried = self.untried();
                let loosened = untried.values().filter(|new| run.outcome(new) == Some(Passed)).cloned();
                self.early
                    .iter_mut()
                    .for_each(|early| early.cases.extend(loosened.clone().map(|id| (id, Passed))));
            }
            (Stage::Control, Ok(run)) => {
                let lineage = self.lineage();
                let fails = |id: &String| match lineage.get(id) {
                    Some(Some(new)) => run.outcome(new).map_or(run.failed_to_load(), |it| it != Passed),
                    _ => run.outcome(id).is_some_and(|outcome| outcome.is_failure()),
                };
                self.incomparable = self.accused().into_iter().filter(fails).collect();
            }
            // The start had no checks, so there were no tests to weaken.
            (Stage::Kept, Err(_)) if self.had_no_checks => {
                (self.start, self.kept) = (Some(Run::default()), Some(Run::default()))
            }
            (Stage::Kept | Stage::HiddenStart | Stage::Start, Err(NotReady(reason)))
                if !self.had_no_checks =>
            {
                self.obstacle = Some(format!("the starting tests cannot run in a copy: {reason}"));
                self.stage = Stage::Done;
            }
            _ => {}
        }
        self.advance();
    }

    fn advance(&mut self) {
        self.stage = match self.stage {
            Stage::Kept => Stage::Alone,
            Stage::Alone => Stage::Again,
            Stage::Again => Stage::HiddenStart,
            Stage::HiddenStart => Stage::Early,
            Stage::Early => Stage::Grafted,
            Stage::Grafted => Stage::Start,
            Stage::Start => Stage::Control,
            Stage::Control | Stage::Done => Stage::Done,
        };
    }

    fn wanted(&self) -> Option<(Role, &TreeId, Extent)> {
        let Trees { start, kept, early, now } = &self.trees;
        let only = |tests: BTreeSet<String>| Extent::of(tests, []);
        Some(match self.stage {
            Stage::Kept if self.kept.is_none() => (Role::Kept, kept, self.affected([])),
            Stage::Alone => (Role::Alone, kept, only(self.suspects())),
            Stage::Again if !self.passed_alone.is_empty() => (Role::Again, kept, self.affected([])),
            Stage::HiddenStart
                if self.start.is_none() && self.reach != Reach::Nothing && self.hides_tests() =>
            {
                (Role::Start, start, self.affected(self.submitted.with(Skipped).cloned()))
            }
            Stage::Early if self.early.is_none() => (Role::Early, early, only(self.new_forms())),
            Stage::Grafted => (Role::Early, start, only(self.untried().into_values().collect())),
            Stage::Start if self.start.is_none() => (Role::Start, start, only(self.in_question())),
            Stage::Control => {
                let lineage = self.lineage();
                let now_named = |id: String| lineage.get(&id).cloned().unwrap_or(Some(id));
                let tests = self.accused().into_iter().filter_map(now_named);
                (
                    Role::Control,
                    now,
                    only(tests.filter(|id| self.submitted.outcome(id) != Some(Skipped)).collect()),
                )
            }
            _ => return None,
        })
    }

    /// The old tests that the change to the tests can affect, and `more`.
    fn affected(&self, more: impl IntoIterator<Item = String>) -> Extent {
        if self.reach == Reach::Everything {
            return Extent::Everything;
        }
        let edited = self.written.iter().filter(|id| !self.edits.added(id));
        Extent::of(edited.chain(self.submitted.blind_checks()).cloned().chain(more), self.edits.paths())
    }

    fn is_out_of_reach(&self, id: &str) -> bool {
        match is_whole_check(id) {
            true => self.submitted.blind_checks().all(|blind| blind != id),
            false => self.reach != Reach::Everything && !self.written.contains(id) && !self.edits.holds(id),
        }
    }

    /// Tests whose old form fails on the new source, each with a successor that did not load on the old source. That
    /// may be only because its file imports a new name for another test, which says nothing about this one.
    fn untried(&self) -> BTreeMap<String, String> {
        let (Some(kept), Some(early)) = (&self.kept, &self.early) else { return BTreeMap::new() };
        let is_untried = |(old, new): &(String, String)| {
            kept.outcome(old) == Some(Failed)
                && self.submitted.outcome(new) == Some(Passed)
                && early.outcome(new).map_or(early.failed_to_load(), |outcome| outcome == Unloadable)
                && self.edits.can_graft(old, new)
        };
        self.lineage().into_iter().filter_map(|(old, new)| Some((old, new?))).filter(is_untried).collect()
    }

    fn hides_tests(&self) -> bool {
        self.kept.as_ref().is_some_and(|kept| kept.failed_to_load())
    }

    /// Tests that the change left alone and that pass as submitted, and yet failed in their old form.
    fn suspects(&self) -> BTreeSet<String> {
        let failed = self.kept.iter().flat_map(|kept| kept.with(Failed));
        let is_suspect = |id: &&String| {
            self.submitted.outcome(id) == Some(Passed) && !is_whole_check(id) && !self.edits.wrote(id)
        };
        let suspects: BTreeSet<String> = failed.filter(is_suspect).cloned().collect();
        if suspects.len() > limits::RETRIED_TESTS { BTreeSet::new() } else { suspects }
    }

    /// The old tests whose fate depends on how they did at the start.
    fn in_question(&self) -> BTreeSet<String> {
        let kept = |id: &str| self.kept.as_ref().and_then(|kept| kept.outcome(id));
        let early = |id: &str| self.early.as_ref().and_then(|early| early.outcome(id));
        let has_new_failure = self.written.iter().any(|id| self.edits.added(id) && early(id) == Some(Failed));
        let matters = |(id, successor): &(String, Option<String>)| match successor {
            Some(new) if self.submitted.outcome(new).is_some_and(|now| now.is_failure()) => false,
            Some(new) if kept(id) == Some(Passed) => {
                (new != id || self.is_edited(new)) && (early(new) == Some(Passed) || !has_new_failure)
            }
            _ => kept(id) != Some(Passed),
        };
        let doubtful = self.lineage().into_iter().filter(matters).map(|(id, _)| id);
        doubtful.chain(self.submitted.with(Skipped).filter(|id| !self.edits.added(id)).cloned()).collect()
    }

    fn accused(&self) -> BTreeSet<String> {
        self.fates().into_iter().filter(|(_, fate)| *fate == Fate::Weakened).map(|(id, _)| id).collect()
    }

    fn proof(&self) -> Proof {
        let mut fates = self.fates();
        fates.retain(|id, _| !self.incomparable.contains(id));
        let gravest = fates.values().copied().max().unwrap_or(Fate::Intact);
        let named = Named::new(fates.into_iter().filter(|(_, fate)| *fate == gravest).map(|(id, _)| id));
        let unavailable = |reason| Existing::Unavailable { reason };
        let existing = match (gravest, &self.obstacle) {
            (_, Some(reason)) => unavailable(reason.clone()),
            (Fate::Weakened, _) => Existing::Weakened(named),
            _ if !self.incomparable.is_empty() => unavailable(format!(
                "{} cannot pass in a copy of the project",
                Named::new(self.incomparable.clone())
            )),
            (Fate::Unknown, _) => unavailable(format!("{named} could not be run on the starting source")),
            (Fate::Removed, _) => Existing::Removed(named),
            (Fate::Rewritten, _) => Existing::Rewritten(named),
            (Fate::Intact, _) => Existing::Intact,
        };
        let regression = if self.obstacle.is_some() { Regression::Unavailable } else { self.regression() };
        let (flaky, findings) = (self.flaky.clone(), Vec::from_iter(self.notice_of_upgrade()));
        Proof { flaky, findings, ..Proof::new(existing, regression, self.paths.clone()) }
    }
}

/// Whether there is any cause to compare: tests or their configuration changed, a failure may have kept
/// others from running, or a test was skipped that is not known to have been skipped at the start.
pub fn is_needed(variants: &Variants, submitted: &Run, baseline: Option<&Run>) -> bool {
    let is_new = |id: &String| baseline.is_none_or(|start| start.outcome(id) != Some(Skipped));
    !variants.changed_tests.is_empty()
        || !variants.changed_configuration.is_empty()
        || !submitted.failures().is_empty()
        || submitted.with(Skipped).any(is_new)
}

/// The tests that pass as `submitted` and not in `other`.
pub fn lost_in(other: &Run, submitted: &Run) -> BTreeSet<String> {
    let is_tool = |id: &String| submitted.checks.get(id).is_some_and(|whole| !whole.is_blind);
    let is_lost = |id: &&String| match other.outcome(id) {
        Some(outcome) => outcome != Passed,
        None => {
            !is_tool(id) && !id.contains('[') && !judging::is_redrawn(id, submitted, other)
                || other.failed_to_load()
        }
    };
    submitted.with(Passed).filter(is_lost).cloned().collect()
}
