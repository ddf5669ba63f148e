//! The bytes that a verdict describes, and how to tell that they are still the same.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::delivery::Manifest;
use crate::source::{Candidate, ChangeKind, FileChange, FileDigest, TreeId};
use crate::text::some_of;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Subject {
    /// The source could not be hashed.
    Unknown {
        reason: String,
    },
    /// The live folder, which held this tree when the checks ended and differed from their start only
    /// by files that they made.
    Live(TreeId),
    /// These files changed while the checks ran, so the verdict describes no one state.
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

impl Subject {
    /// Judges what changed between the start and the end of live checks.
    pub fn live(after: TreeId, changes: &[FileChange], by_products: &BTreeSet<String>) -> Self {
        let moved = changes.iter().filter(|file| {
            is_code(&file.path) || file.kind != ChangeKind::Added && !by_products.contains(&file.path)
        });
        let paths: Vec<String> = moved.map(|file| file.path.clone()).collect();
        if paths.is_empty() { Self::Live(after) } else { Self::Moving { paths } }
    }

    pub fn candidate(&self) -> Option<&Candidate> {
        if let Self::Candidate(checked) = self { Some(&checked.candidate) } else { None }
    }

    pub(crate) fn fingerprint(&self) -> Option<Fingerprint> {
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

/// Why code is never taken for a by-product: nothing shows who wrote a file, and a test or a module that
/// someone saved while the checks ran was not checked.
fn is_code(path: &str) -> bool {
    const ENDINGS: &str = "py pyi rs go js jsx mjs cjs ts tsx mts cts java kt gradle c cc cpp h toml ini cfg";
    let ending = path.rsplit_once('.').map_or("", |(_, ending)| ending);
    ENDINGS.split(' ').any(|known| known.eq_ignore_ascii_case(ending)) || path.ends_with("package.json")
}
