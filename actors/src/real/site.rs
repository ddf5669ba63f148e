//! A directory on this machine whose checks run, here or in a container.

use std::path::PathBuf;
use std::sync::Weak;

use marina_engine::base::refusal::Refusal;
use marina_engine::project::check::{Check, Exit, Installation, NotReady, Plan, Ran, Step};
use marina_engine::project::coverage::Watched;
use marina_engine::project::options::{Dependencies, Options};
use marina_engine::project::source::{Capture, Change, FileDigest, GitState, Replace};
use marina_process::Scratch;
use marina_runner::Runner;
use marina_workspace::{Copy, Workspace};
use parking_lot::Mutex;

use super::refused;
use crate::runtime::seams::{Cancel, Site};

/// The last copy, once its checks have ended.
pub(super) type Spare = Mutex<Option<Scratch>>;

pub(super) struct HostSite {
    pub(super) directory: PathBuf,
    pub(super) runner: Runner,
    pub(super) files: Workspace,
    /// For a candidate.
    pub(super) copy: Option<Copy>,
    pub(super) scratch: Option<Scratch>,
    /// Where the scratch folder goes afterwards. If that is gone, the folder is removed.
    pub(super) spare: Weak<Spare>,
}

impl Drop for HostSite {
    fn drop(&mut self) {
        if let Some(spare) = self.spare.upgrade() {
            *spare.lock() = self.scratch.take();
        }
    }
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
        self.run_watching(check, Watched::default(), cancel, &mut |_| {})
    }

    fn run_watching(
        &self,
        check: &Check,
        watched: Watched,
        cancel: &Cancel,
        on_output: &mut dyn FnMut(&[u8]),
    ) -> Ran {
        match with_changes(&self.runner, &self.files) {
            Ok(runner) => runner.watching(watched).run_aloud(check, cancel, on_output),
            Err(reason) => Ran::silent(Exit::Broken { reason }),
        }
    }

    fn overwrite(&self, path: &str, text: &str) -> Result<(), Refusal> {
        self.scratch.as_ref().ok_or(Refusal::Internal("the live folder is no copy"))?;
        let change =
            Change::Write { path: path.to_owned(), content: text.to_owned(), replace: Replace::Anything };
        self.files.prepare(&change).and_then(|prepared| prepared.commit()).map_err(refused)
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

/// The runner, with the files that an image of the project lacks if its commands run in one.
pub(super) fn with_changes(runner: &Runner, files: &Workspace) -> Result<Runner, String> {
    if !runner.needs_changes() {
        return Ok(runner.clone());
    }
    match files.git_state().map_err(|error| error.to_string())? {
        GitState::Repository { changed, .. } => Ok(runner.with_changes(changed)),
        GitState::NoRepository => {
            Err("sync:patch needs a Git repository, to tell what has changed".to_owned())
        }
        GitState::Unavailable { reason } => Err(reason),
    }
}
