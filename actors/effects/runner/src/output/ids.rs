//! The ids of one run's tests.

use std::collections::HashMap;
use std::path::Path;

use marina_engine::project::check::{CaseOutcome, Cases, TestCounts};
use sha2::{Digest, Sha256};

use super::one;
use crate::Runner;
use crate::project::files;

/// Past this many tests a run has no ids at all, since some of them would mislead.
const MAX_CASES: usize = 200_000;
/// A longer id ends in a hash of the whole.
const MAX_ID_CHARS: usize = 300;
/// The id of a build that failed.
pub(crate) const BUILD: &str = "(build)";

/// The tests of one run.
#[derive(Clone)]
pub(crate) struct TestIds {
    /// The project's own path, which may be part of a parameter and differs in each copy.
    roots: [String; 2],
    /// The first of them as a container names it.
    seen_root: String,
    /// The check's folder, which goes before names that are relative to it.
    prefix: String,
    cases: Cases,
    /// The counts of records, which include suites, subtests and repeats of an id.
    pub(super) records: TestCounts,
    repeats: HashMap<String, u32>,
    overflowed: bool,
}

impl TestIds {
    pub(crate) fn new(runner: &Runner) -> Self {
        Self {
            roots: [&runner.root, &runner.live_root].map(|root| root.to_string_lossy().into_owned()),
            seen_root: runner.seen(&runner.root).to_string_lossy().into_owned(),
            prefix: runner.in_workspace(""),
            cases: Cases::new(),
            records: TestCounts::default(),
            repeats: HashMap::new(),
            overflowed: false,
        }
    }

    /// Drops the prefix, for names that are relative to the workspace's root already.
    pub(super) fn unprefixed(self) -> Self {
        Self { prefix: String::new(), ..self }
    }

    /// Of several outcomes under one id, the worst stands.
    pub(crate) fn merge(&mut self, id: &str, outcome: CaseOutcome) {
        self.records = self.records + one(outcome);
        self.insert(self.stable(id), outcome);
    }

    /// Adds a test of a runner whose tests may share a name, and numbers each repeat.
    pub(crate) fn number(&mut self, id: &str, outcome: CaseOutcome) {
        self.records = self.records + one(outcome);
        let mut id = self.stable(id);
        if self.cases.contains_key(&id) {
            let repeats = self.repeats.entry(id.clone()).or_insert(1);
            *repeats = repeats.saturating_add(1);
            id = format!("{id} #{repeats}");
        }
        self.insert(id, outcome);
    }

    /// Says whether a reader that holds this many tests back may take another.
    pub(crate) fn has_room(&mut self, held: usize) -> bool {
        self.overflowed |= held >= MAX_CASES;
        !self.overflowed
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.cases.is_empty()
    }

    pub(super) fn has_only_unloadable(&self) -> bool {
        self.cases.values().all(|outcome| *outcome == CaseOutcome::Unloadable)
    }

    /// The check's folder.
    pub(super) fn root(&self) -> &Path {
        Path::new(&self.roots[0])
    }

    /// A path that a runner gave, relative to the check's folder if it lies there.
    pub(super) fn relative<'a>(&self, path: &'a str) -> &'a str {
        [&self.roots[0], &self.seen_root].iter().find_map(|root| files::within(root, path)).unwrap_or(path)
    }

    pub(crate) fn absorb(&mut self, other: Self) {
        self.overflowed |= other.overflowed;
        other.cases.into_iter().for_each(|(id, outcome)| self.insert(id, outcome));
    }

    pub(crate) fn into_cases(self) -> Option<Cases> {
        (!self.overflowed).then_some(self.cases)
    }

    fn insert(&mut self, id: String, outcome: CaseOutcome) {
        use CaseOutcome::{Failed, Passed, Skipped, Unloadable};
        let badness = |outcome| [Passed, Skipped, Unloadable, Failed].iter().position(|it| *it == outcome);
        if let Some(known) = self.cases.get_mut(&id) {
            *known = std::cmp::max_by_key(*known, outcome, |outcome| badness(*outcome));
        } else if self.has_room(self.cases.len()) {
            self.cases.insert(id, outcome);
        }
    }

    fn stable(&self, id: &str) -> String {
        let id = self.roots.iter().fold(format!("{}{id}", self.prefix), |id, root| id.replace(root, "."));
        let mut short: String = id.chars().take(MAX_ID_CHARS).collect();
        if short.len() < id.len() {
            short = format!("{short}… {:.12}", hex::encode(Sha256::digest(&id)));
        }
        short.replace(|c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}'), " ")
    }
}
