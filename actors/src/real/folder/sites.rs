//! The copies, worktrees and containers of a project folder on this machine.

use std::sync::{Arc, Weak};

use marina_engine::base::refusal::Refusal;
use marina_engine::evidence::borrowing::Lending;
use marina_engine::isolation::container::{Container, Engine};
use marina_engine::project::source::{Capture, FileDigest, TreeId, Worktree};
use marina_process::Scratch;
use marina_runner::Purpose;

use super::HostFolder;
use crate::real::refused;
use crate::real::site::HostSite;
use crate::runtime::seams::{Cancel, Site, Sites};

impl Sites for HostFolder {
    fn live(&self) -> Arc<dyn Site> {
        if let Some((_, copy)) = &self.held {
            return copy.clone();
        }
        let (runner, files) = (self.runner.clone(), self.workspace.clone());
        Arc::new(HostSite {
            directory: ".".into(),
            runner,
            files,
            copy: None,
            scratch: None,
            spare: Weak::new(),
        })
    }

    fn lendable(&self, capture: &Capture) -> Result<Vec<String>, Refusal> {
        self.workspace.lendable(capture).map_err(refused)
    }

    fn copy_candidate(
        &self,
        capture: &Capture,
        lending: &Lending,
        cancel: &Cancel,
    ) -> Result<Arc<dyn Site>, Refusal> {
        self.lay_out_candidate(capture, lending, cancel, |error| error)
    }

    fn copy_files(&self, paths: &[String]) -> Result<(Arc<dyn Site>, Vec<FileDigest>), Refusal> {
        let (scratch, digests) = self.lay_out(|dir| self.workspace.lay_out_files(paths, dir))?;
        Ok((self.site(scratch.path().to_owned(), Purpose::Delivery, None, scratch), digests))
    }

    fn copy_tree(
        &self,
        tree: &TreeId,
        withheld: &[String],
        cancel: &Cancel,
    ) -> Result<Arc<dyn Site>, Refusal> {
        let workspace = self.workspace.cancelled_by(cancel);
        let (scratch, copy) = self.lay_out(|dir| workspace.lay_out_tree(tree, withheld, dir))?;
        Ok(self.site(copy.project_dir().to_owned(), Purpose::Proof, None, scratch))
    }

    fn remove_copy(&self) {
        drop(self.spare.lock().take());
    }

    fn add_worktree(&self, path: &str) -> Result<Worktree, Refusal> {
        self.workspace.add_worktree(path.as_ref()).map_err(refused)
    }

    fn remove_worktree(&self, worktree: &Worktree) -> Result<(), Refusal> {
        self.workspace.remove_worktree(worktree).map_err(refused)
    }

    fn container_engine(&self, container: &Container) -> Result<Engine, String> {
        self.runner.containers().describe(container)
    }

    fn fetch_image(
        &self,
        image: &str,
        progress: &mut dyn FnMut(&str),
        cancel: &Cancel,
    ) -> Result<(), Refusal> {
        self.runner.containers().fetch(image, progress, cancel).map_err(Refusal::Broken)
    }

    fn sweep(&self) -> Result<(), Refusal> {
        let containers = self.runner.sweep().map_err(Refusal::Broken);
        self.remove_copy();
        Scratch::remove_leftover(&self.scratch).map_err(|cause| self.no_scratch("remove", &cause))?;
        containers
    }
}
