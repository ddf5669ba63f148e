//! A copy of the project, and how its paths answer to the live folder's.

use std::path::{Path, PathBuf};

use marina_engine::project::source::Worktree;

use crate::Runner;
use crate::project::files;

/// What a copy was laid out for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// The whole repository less what it ignores, with a `.git` of its own.
    Candidate,
    /// Only the files that a manifest lists.
    Delivery,
    /// Like a candidate, but it runs as many tests as it can.
    Proof,
}

#[derive(Clone, Debug)]
pub(crate) struct Replica {
    pub(crate) purpose: Purpose,
    /// The outermost folder that was copied, which lies above a project in a subfolder.
    pub(crate) live_top: PathBuf,
    pub(crate) top: PathBuf,
}

impl Replica {
    pub(crate) fn new(live_root: &Path, root: &Path, purpose: Purpose) -> Self {
        let is_same_subfolder =
            |top: &Path| root.strip_prefix(top).is_ok_and(|subfolder| live_root.ends_with(subfolder));
        let mut pairs = root.ancestors().zip(live_root.ancestors());
        let (top, live_top) = pairs
            .find(|(top, _)| top.join(".git").exists())
            .filter(|(top, _)| purpose != Purpose::Delivery && is_same_subfolder(top))
            .unwrap_or((root, live_root));
        Self { purpose, live_top: live_top.to_owned(), top: top.to_owned() }
    }

    /// Where a path in the live folder lies in the copy.
    pub(crate) fn in_copy(&self, live: &Path) -> Option<PathBuf> {
        Some(self.top.join(files::real(live).strip_prefix(&self.live_top).ok()?))
    }

    pub(crate) fn in_live(&self, copied: &Path) -> Option<PathBuf> {
        Some(self.live_top.join(copied.strip_prefix(&self.top).ok()?))
    }
}

impl Runner {
    pub(crate) fn purpose(&self) -> Option<Purpose> {
        self.replica.as_ref().map(|replica| replica.purpose)
    }

    /// If the live folder is a worktree that Marina made: it as a copy of the folder whose dependencies it borrows.
    pub(crate) fn as_borrower(&self) -> Option<Replica> {
        let top = self.live_root.ancestors().find(|folder| folder.join(".git").exists())?;
        let pointer = files::read(top, ".git").ok()?;
        let lender =
            files::read(&top.join(pointer.strip_prefix("gitdir:")?.trim()), Worktree::LENDER_NOTE).ok()?;
        Some(Replica { purpose: Purpose::Candidate, live_top: lender.into(), top: top.to_owned() })
    }

    pub(crate) fn is_proof(&self) -> bool {
        self.purpose() == Some(Purpose::Proof)
    }

    /// The root and the folders above it. What lies above a copy is there by accident.
    pub(crate) fn folders_upward(&self) -> impl Iterator<Item = &Path> {
        let is_inside = |folder: &&Path| self.replica.as_ref().is_none_or(|it| folder.starts_with(&it.top));
        self.root.ancestors().take_while(is_inside)
    }
}
