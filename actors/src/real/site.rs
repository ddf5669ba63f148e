//! A directory on this machine whose checks run, here or in a container.

use std::path::PathBuf;

use marina_engine::base::refusal::Refusal;
use marina_engine::project::check::{Check, Exit, Installation, NotReady, Plan, Ran, Step};
use marina_engine::project::options::{Dependencies, Options};
use marina_engine::project::source::{Capture, FileDigest, GitState};
use marina_process::Scratch;
use marina_runner::Runner;
use marina_workspace::{Copy, Workspace};

use super::refused;
use crate::runtime::seams::{Cancel, Site};

pub(super) struct HostSite {
    pub(super) directory: PathBuf,
    pub(super) runner: Runner,
    pub(super) files: Workspace,
    /// For a candidate.
    pub(super) copy: Option<Copy>,
    pub(super) _scratch: Option<Scratch>,
}

impl Site for HostSite {
    fn directory(&self) -> String {
        self.directory.display().to_string()
    }

    fn dependencies(&self) -> Vec<String> {
        self.copy.iter().flat_map(Copy::dependencies).cloned().collect()
    }

    fn install(&self, dependencies: Dependencies, cancel: &Cancel) -> Result<Option<Installation>, NotReady> {
        self.runner.install(dependencies, cancel)
    }

    fn plan(
        &self,
        steps: &[Step],
        changed: &[String],
        options: Options,
        cancel: &Cancel,
    ) -> Result<Plan, NotReady> {
        self.runner.plan(steps, changed, options, cancel)
    }

    fn run(&self, check: &Check, cancel: &Cancel) -> Ran {
        if !self.runner.needs_changes() {
            return self.runner.run(check, cancel);
        }
        let reason = match self.files.git_state() {
            Ok(GitState::Repository { changed, .. }) => {
                return self.runner.with_changes(changed).run(check, cancel);
            }
            Ok(GitState::NoRepository) => {
                "sync:patch needs a Git repository, to tell what has changed".to_owned()
            }
            Ok(GitState::Unavailable { reason }) => reason,
            Err(error) => error.to_string(),
        };
        Ran::silent(Exit::Broken { reason })
    }

    fn successor(&self) -> Result<Option<(Capture, Vec<String>)>, Refusal> {
        self.copy.as_ref().map_or(Ok(None), |copy| copy.successor().map_err(refused))
    }

    fn altered(&self, files: &[FileDigest]) -> Vec<String> {
        let is_same = |file: &FileDigest| {
            self.files.digests(std::slice::from_ref(&file.path)).is_ok_and(|now| now.first() == Some(file))
        };
        files.iter().filter(|file| !is_same(file)).map(|file| file.path.clone()).collect()
    }
}
