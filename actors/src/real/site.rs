//! A directory on this machine in which checks run.

use std::path::PathBuf;

use marina_engine::check::{Check, Installation, NotReady, Plan, Ran, Step};
use marina_engine::options::{Dependencies, Options};
use marina_engine::refusal::Refusal;
use marina_engine::source::{Capture, FileDigest};
use marina_process::Scratch;
use marina_runner::Runner;
use marina_workspace::{Copy, Workspace};

use super::folder::refused;
use crate::seams::{Cancel, Site};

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
        self.runner.run(check, cancel)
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
