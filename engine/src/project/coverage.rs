//! Asking a run of the checks which places in the source it executed.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::syntax::Point;

/// The places to ask about, by path from the workspace's root.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Watched {
    pub files: BTreeMap<String, Vec<Point>>,
    /// It also asks which tests ran each place, which takes longer.
    pub by_test: bool,
    /// The files among them that the change has made.
    pub new: BTreeSet<String>,
}

/// The answers. A file that nothing could measure is absent.
pub type Coverage = BTreeMap<String, FileCoverage>;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileCoverage {
    /// With the tests or test files that ran each. An empty name stands for any test.
    pub ran: Vec<(Point, BTreeSet<String>)>,
    /// A place in neither list holds nothing that runs.
    pub missed: BTreeSet<Point>,
    pub is_loaded: bool,
    /// Some process may have run more of it unseen.
    pub is_partial: bool,
}

impl FileCoverage {
    pub fn tests_at(&self, point: Point) -> Option<&BTreeSet<String>> {
        self.ran.binary_search_by_key(&point, |(own, _)| *own).ok().map(|at| &self.ran[at].1)
    }

    pub fn record(&mut self, point: Point, test: &str) {
        let at = self.ran.binary_search_by_key(&point, |(own, _)| *own).unwrap_or_else(|at| {
            self.ran.insert(at, (point, BTreeSet::new()));
            at
        });
        self.ran[at].1.insert(test.to_owned());
        self.missed.remove(&point);
    }

    pub fn miss(&mut self, point: Point) {
        if self.tests_at(point).is_none() {
            self.missed.insert(point);
        }
    }
}

/// What any of several runs executed was executed.
pub fn merge(all: &mut Coverage, more: Coverage) {
    for (path, FileCoverage { ran, missed, is_loaded, is_partial }) in more {
        let file = all.entry(path).or_default();
        for (point, tests) in ran {
            tests.iter().for_each(|test| file.record(point, test));
        }
        // A run that never loaded it has only guessed which places can run.
        if is_loaded && !file.is_loaded {
            file.missed.clear();
        }
        if is_loaded || !file.is_loaded {
            missed.into_iter().for_each(|point| file.miss(point));
        }
        (file.is_loaded, file.is_partial) = (file.is_loaded || is_loaded, file.is_partial || is_partial);
    }
}
