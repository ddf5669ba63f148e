//! The bytes that a verdict describes, and how to tell that they are still the same.

use std::collections::BTreeSet;
use std::path::Path;

use globset::Glob;
use serde::{Deserialize, Serialize};

use super::delivery::Manifest;
use crate::base::revision::{before_2, since_2};
use crate::base::text::some_of;
use crate::project::ownership::is_by_product;
use crate::project::source::{Candidate, ChangeKind, FileChange, FileDigest, TreeId};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Subject {
    /// The source could not be hashed.
    Unknown {
        reason: String,
    },
    /// The live folder, which held this tree when the checks ended and differed from their start only
    /// by files that they made.
    Live(TreeId),
    /// The listed files changed while the checks ran, so the verdict describes no one state.
    Moving {
        paths: Vec<String>,
    },
    Candidate(Box<CheckedCandidate>),
    Delivery(Box<CheckedDelivery>),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CheckedCandidate {
    pub candidate: Candidate,
    /// Where it was checked. The directory is gone once the request has ended.
    pub directory: String,
    /// What the checks made of it, if they changed its files, and which files those were.
    pub successor: Option<(Candidate, Vec<String>)>,
    #[serde(default, skip_serializing_if = "before_2", deserialize_with = "since_2")]
    pub loan: Loan,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CheckedDelivery {
    pub manifest: Manifest,
    /// The manifest itself, then each listed file.
    pub digests: Vec<FileDigest>,
    /// Listed files that the checks changed.
    pub changed: Vec<String>,
}

/// What is compared to decide whether a verdict still holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fingerprint {
    Tree(TreeId),
    Files(Vec<FileDigest>),
}

/// What a checked candidate borrowed, and what it had to do without. A path that ends in a slash stands for the
/// ignored files in that directory.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Loan {
    /// The attempt's start, or HEAD outside an attempt.
    pub base: Option<TreeId>,
    /// Such as `node_modules`.
    pub dependencies: Vec<String>,
    /// Ignored files without which the base cannot be tested either.
    pub files: Vec<String>,
    /// Ignored files that the candidate needs and the base does not.
    pub refused: Vec<String>,
    /// Tests that it skipped, and that run among the live folder's ignored files.
    pub skipped: Vec<String>,
}

impl Subject {
    /// Judges what changed between the start and the end of live checks. `made_by_checks` are the files that
    /// first appeared while earlier checks ran, and `reports` those that these checks are declared to write.
    pub fn live(
        after: TreeId,
        changes: &[FileChange],
        made_by_checks: &BTreeSet<String>,
        reports: &[String],
    ) -> Self {
        let reports: Vec<_> =
            reports.iter().filter_map(|glob| Some(Glob::new(glob).ok()?.compile_matcher())).collect();
        let moved = changes.iter().filter(|FileChange { path, kind, .. }| {
            // TypeScript's compiler writes declarations beside their sources, and they hold nothing that runs.
            let is_known = is_by_product(path)
                || path.ends_with(".d.ts")
                || reports.iter().any(|it| Path::new(path).ancestors().any(|at| it.is_match(at)));
            !(is_known && (*kind == ChangeKind::Added || made_by_checks.contains(path)))
        });
        let paths: Vec<String> = moved.map(|file| file.path.clone()).collect();
        if paths.is_empty() { Self::Live(after) } else { Self::Moving { paths } }
    }

    pub fn candidate(&self) -> Option<&Candidate> {
        if let Self::Candidate(checked) = self { Some(&checked.candidate) } else { None }
    }

    pub fn loan(&self) -> Option<&Loan> {
        if let Self::Candidate(checked) = self { Some(&checked.loan) } else { None }
    }

    pub fn fingerprint(&self) -> Option<Fingerprint> {
        match self {
            Self::Unknown { .. } | Self::Moving { .. } => None,
            Self::Live(tree) => Some(Fingerprint::Tree(tree.clone())),
            Self::Candidate(checked) => Some(Fingerprint::Tree(checked.candidate.capture.tree.clone())),
            Self::Delivery(checked) => Some(Fingerprint::Files(checked.digests.clone())),
        }
    }

    /// How the bytes moved under the checks, which voids their verdict as evidence.
    pub fn movement(&self) -> Option<String> {
        match self {
            Self::Unknown { .. } | Self::Live(_) => None,
            Self::Moving { paths } => Some(format!(
                "{} changed while the checks ran (files that checks rewrite belong in .gitignore)",
                some_of(paths)
            )),
            Self::Candidate(checked) => checked.successor.as_ref().map(|(successor, paths)| {
                format!(
                    "the checks changed {}; the result is kept as {}, unverified",
                    some_of(paths),
                    successor.reference
                )
            }),
            Self::Delivery(checked) if checked.changed.is_empty() => None,
            Self::Delivery(checked) => Some(format!("the checks changed {}", some_of(&checked.changed))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_known_by_product_may_appear_during_live_checks() {
        use ChangeKind::{Added, Modified};
        let made_by_checks = ["old.log", "Old.vue"].map(str::to_owned).into();
        for (path, kind, is_stale) in [
            ("run.log", Added, false),
            ("tests/__pycache__/a.pyc", Added, false),
            ("out/results/a.xml", Added, false),
            ("old.log", Modified, false),
            ("expected.log", Modified, true),
            ("New.vue", Added, true),
            ("Old.vue", Modified, true),
            ("src/build/mod.rs", Added, true),
            ("notes", Added, true),
        ] {
            let change =
                FileChange { path: path.to_owned(), kind, added: 1, removed: 0, binary: false, rename: None };
            let subject =
                Subject::live(TreeId(String::new()), &[change], &made_by_checks, &["out/results".to_owned()]);
            assert_eq!(subject.movement().is_some(), is_stale, "{path}");
        }
    }
}
