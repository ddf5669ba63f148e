//! The stored trees of a project folder on this machine.

use marina_engine::base::refusal::Refusal;
use marina_engine::evidence::proof::Variants;
use marina_engine::evidence::uncleared::{Content, Uncleared};
use marina_engine::project::check::Step;
use marina_engine::project::diff::Diff;
use marina_engine::project::ownership::{Act, Share};
use marina_engine::project::shell::Survey;
use marina_engine::project::source::{
    Candidate, Capture, DataRoots, FileDigest, Retention, Snapshot, TreeId,
};
use marina_workspace::Amendment;

use super::HostFolder;
use crate::real::{refused, variants};
use crate::runtime::seams::Trees;

impl Trees for HostFolder {
    fn digests(&self, paths: &[String]) -> Result<Vec<FileDigest>, Refusal> {
        self.workspace.digests(paths).map_err(refused)
    }

    fn snapshot(&self) -> Result<Snapshot, Refusal> {
        match &self.held {
            Some((tree, _)) => Ok(Snapshot { tree: tree.clone(), nested: Vec::new(), left_out: Vec::new() }),
            None => self.workspace.snapshot().map_err(refused),
        }
    }

    fn survey(&self) -> Result<Survey, Refusal> {
        let Survey { tree, surroundings } = self.workspace.survey().map_err(refused)?;
        Ok(Survey { tree, surroundings: self.screened(surroundings) })
    }

    fn sync_changes(&self, before: &TreeId, after: &TreeId) -> Result<(), Refusal> {
        self.workspace.sync_changes(before, after).map_err(refused)
    }

    fn accept_packages(&self) {
        self.spans.forget();
    }

    fn capture(&self) -> Result<Capture, Refusal> {
        self.workspace.capture().map_err(refused)
    }

    fn is_retained(&self, candidate: &Candidate) -> Result<bool, Refusal> {
        self.workspace.is_retained(candidate).map_err(refused)
    }

    fn compare(&self, from: &TreeId, to: &TreeId, path: Option<&str>) -> Result<Diff, Refusal> {
        self.workspace.compare(from, to, path).map_err(refused)
    }

    fn compare_at_length(&self, from: &TreeId, to: &TreeId) -> Result<Diff, Refusal> {
        self.workspace.compare_at_length(from, to).map_err(refused)
    }

    fn absent_from(&self, tree: &TreeId, paths: Vec<String>) -> Result<Vec<String>, Refusal> {
        let (outputs, own): (Vec<_>, Vec<_>) = paths.into_iter().partition(|path| DataRoots::is_output(path));
        let held = self.workspace.file_at(tree, &own).map_err(refused)?;
        let absent = own.into_iter().zip(held).filter(|(_, bytes)| bytes.is_none());
        Ok(absent.map(|(path, _)| path).chain(outputs).collect())
    }

    fn files_at(&self, tree: &TreeId, paths: &[String]) -> Result<Vec<Content>, Refusal> {
        self.workspace.file_at(tree, paths).map_err(refused)
    }

    fn with_files(&self, tree: &TreeId, files: Vec<(String, Content)>) -> Result<TreeId, Refusal> {
        let amendment =
            |(path, content): (String, Content)| (path, content.map_or(Amendment::Remove, Amendment::Bytes));
        let amendments: Vec<_> = files.into_iter().map(amendment).collect();
        self.workspace.amend(tree, tree, &amendments).map_err(refused)
    }

    fn share(&self, start: &TreeId, end: &TreeId, acts: &[Act]) -> Result<Share, Refusal> {
        self.workspace.share(start, end, acts).map_err(refused)
    }

    /// Checkpoints that cannot be moved are still found where they are.
    fn migrate(&self) {
        let move_them = || {
            if let Err(why) = self.workspace.move_checkpoints_home() {
                tracing::warn!(%why, "checkpoints were not moved to Marina's home");
            }
        };
        self.migration.iter().for_each(|once| once.call_once(move_them));
    }

    fn head_tree(&self) -> Result<Option<TreeId>, Refusal> {
        self.workspace.head_tree().map_err(refused)
    }

    fn merge_base(&self, base: &str, tip: &str) -> Result<String, Refusal> {
        self.workspace.merge_base(base, tip).map_err(refused)
    }

    fn as_of(&self, now: &TreeId, revision: &str) -> Result<TreeId, Refusal> {
        self.workspace.as_of(now, revision).map_err(refused)
    }

    fn uncleared(&self) -> Result<Uncleared, Refusal> {
        self.uncleared.read()
    }

    fn update_uncleared(
        &self,
        change: &mut dyn FnMut(&mut Uncleared) -> Result<(), Refusal>,
    ) -> Result<(), Refusal> {
        self.uncleared.update(change)
    }

    fn variants(
        &self,
        start: &TreeId,
        now: &TreeId,
        steps: &[Step],
        written: &[String],
    ) -> Result<Variants, Refusal> {
        variants::variants(&self.workspace, &self.root, start, now, steps, written).map_err(refused)
    }

    fn retain(&self, tree: &TreeId, name: &str, retention: Retention) -> Result<(), Refusal> {
        self.migrate();
        self.workspace.retain(tree, name, retention).map_err(refused)
    }

    fn retain_candidate(&self, capture: &Capture, name: &str) -> Result<Candidate, Refusal> {
        self.workspace.retain_candidate(capture, name).map_err(refused)
    }

    fn retire(&self, candidate: &Candidate) -> Result<(), Refusal> {
        self.workspace.retire(candidate).map_err(refused)
    }
}
