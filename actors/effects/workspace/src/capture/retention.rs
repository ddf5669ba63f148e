//! The refs that keep candidates across `git gc`.

use marina_engine::project::source::{Candidate, Capture, TreeId};

use crate::git::{Id, Repository};
use crate::{Error, Workspace};

const NAMESPACE: &str = "refs/marina/candidates/";
const IDENTITY: [(&str, &str); 4] = [
    ("GIT_AUTHOR_NAME", "Marina"),
    ("GIT_AUTHOR_EMAIL", "marina@localhost"),
    ("GIT_COMMITTER_NAME", "Marina"),
    ("GIT_COMMITTER_EMAIL", "marina@localhost"),
];

pub(super) fn commit(
    repository: &Repository,
    tree: &TreeId,
    parent: Option<&str>,
    name: &str,
) -> Result<String, Error> {
    let git = IDENTITY
        .into_iter()
        .fold(repository.git("commit-tree"), |git, (variable, value)| git.env(variable, value))
        .args(["--no-gpg-sign", "-m", &format!("Marina candidate {name}")])
        .args(parent.iter().flat_map(|parent| ["-p", parent]))
        .args([&tree.0]);
    Ok(Id::parse(git.output()?.trim_ascii_end()).ok_or_else(|| git.unreadable())?.to_string())
}

impl Workspace {
    /// Commits the tree on top of its base, at `refs/marina/candidates/<name>`.
    pub fn retain_candidate(&self, capture: &Capture, name: &str) -> Result<Candidate, Error> {
        let repository = &self.candidate_repository()?;
        let commit = commit(repository, &capture.tree, capture.base.as_deref(), name)?;
        let reference = format!("{NAMESPACE}{name}");
        repository.git("update-ref").args(["--no-deref", &reference, &commit]).output()?;
        Ok(Candidate { capture: capture.clone(), reference, commit })
    }

    /// Whether the ref still points at the recorded commit.
    pub fn is_retained(&self, candidate: &Candidate) -> Result<bool, Error> {
        let Some(repository) = self.repository()? else { return Ok(false) };
        let Candidate { reference, commit, .. } = candidate;
        Ok(reference.starts_with(NAMESPACE)
            && repository.resolve(reference)?.is_some_and(|id| id.to_string() == *commit))
    }

    /// Deletes the ref, unless it is gone or someone has moved it.
    pub fn retire(&self, candidate: &Candidate) -> Result<(), Error> {
        if !self.is_retained(candidate)? {
            return Ok(());
        }
        // Git compares again under its lock. Losing that race is as good as having come later.
        let git = self.candidate_repository()?.git("update-ref");
        let git = git.args(["--no-deref", "-d", &candidate.reference, &candidate.commit]);
        match git.output() {
            Err(error) if self.is_retained(candidate)? => Err(error),
            _ => Ok(()),
        }
    }
}
