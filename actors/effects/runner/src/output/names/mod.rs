//! Test ids: how they are collected, and how they are read from runners that only print them.

mod bun;
mod cargo;
mod go;
mod tap;

use std::collections::HashMap;

use marina_engine::check::{CaseOutcome, Cases};
use sha2::{Digest, Sha256};

pub(super) use self::bun::Bun;
pub(super) use self::cargo::Cargo;
pub(super) use self::go::Go;
pub(super) use self::tap::Tap;
use crate::Runner;

/// Past this a run has no ids at all, since some of them would mislead.
const MAX_CASES: usize = 200_000;
/// A longer id ends in a hash of the whole.
const MAX_ID_CHARS: usize = 300;
/// The id of a build that failed.
pub(super) const BUILD: &str = "(build)";

/// One runner's way of printing its tests.
pub(super) trait Names {
    fn read(&mut self, line: &str, roll: &mut Roll);

    fn finish(&mut self, _: &mut Roll) {}
}

/// The tests of one run.
#[derive(Clone)]
pub(crate) struct Roll {
    /// The project's own path, which may be part of a parameter and differs in each copy.
    roots: [String; 2],
    cases: Cases,
    repeats: HashMap<String, u32>,
    overflowed: bool,
}

impl Roll {
    pub(crate) fn new(runner: &Runner) -> Self {
        let roots = [&runner.root, runner.live_root()].map(|root| root.to_string_lossy().into_owned());
        Self { roots, cases: Cases::new(), repeats: HashMap::new(), overflowed: false }
    }

    /// Of several outcomes under one id, the worst stands.
    pub(super) fn merge(&mut self, id: &str, outcome: CaseOutcome) {
        self.insert(self.stable(id), outcome);
    }

    /// For a runner whose tests may share a name.
    pub(super) fn number(&mut self, id: &str, outcome: CaseOutcome) {
        let mut id = self.stable(id);
        if self.cases.contains_key(&id) {
            let repeats = self.repeats.entry(id.clone()).or_insert(1);
            *repeats = repeats.saturating_add(1);
            id = format!("{id} #{repeats}");
        }
        self.insert(id, outcome);
    }

    /// Says whether a reader that holds this many tests back may take another.
    fn has_room(&mut self, held: usize) -> bool {
        self.overflowed |= held >= MAX_CASES;
        !self.overflowed
    }

    pub(super) fn is_empty(&self) -> bool {
        self.cases.is_empty()
    }

    pub(super) fn absorb(&mut self, other: Self) {
        self.overflowed |= other.overflowed;
        other.cases.into_iter().for_each(|(id, outcome)| self.insert(id, outcome));
    }

    pub(super) fn into_cases(self) -> Option<Cases> {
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
        let id = self.roots.iter().fold(id.to_owned(), |id, root| id.replace(root, "."));
        let mut short: String = id.chars().take(MAX_ID_CHARS).collect();
        if short.len() < id.len() {
            short = format!("{short}… {:.12}", hex::encode(Sha256::digest(&id)));
        }
        short.replace(|c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}'), " ")
    }
}
