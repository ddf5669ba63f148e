//! A project folder on this machine: the workspace crate and the runner crate behind one seam.

use std::path::PathBuf;
use std::sync::{Arc, Once};

use marina_container::Containers;
use marina_engine::agents::transcript::Image;
use marina_engine::base::limits::IMAGE_BYTES;
use marina_engine::base::refusal::{ChangeFault, Refusal};
use marina_engine::evidence::borrowing::Lending;
use marina_engine::evidence::proof::Variants;
use marina_engine::evidence::uncleared::{Content, Uncleared};
use marina_engine::isolation::container::{Engine, Placement};
use marina_engine::project::check::{Confined, NotReady, Project, Step};
use marina_engine::project::diff::Diff;
use marina_engine::project::instructions::Instruction;
use marina_engine::project::ownership::{Act, Share};
use marina_engine::project::shot::{Batch, Taken};
use marina_engine::project::source::{
    Candidate, Capture, Change, ContentHash, DataRoots, Excerpt, FileDigest, GitState, LineRange, Listing,
    Matches, Retention, Snapshot, TreeId, Worktree,
};
use marina_process::Scratch;
use marina_runner::{Fence, Purpose, Runner};
use marina_workspace::{Amendment, Copy, Error, Workspace};

use super::data_roots::DataFolder;
use super::shots::Camera;
use super::site::HostSite;
use super::{Settings, instructions, refused, variants};
use crate::real::kept::places;
use crate::real::kept::uncleared::UnclearedFile;
use crate::runtime::seams::{Cancel, Files, Folder, Prepared, Site, Sites, Trees};

#[derive(Clone)]
pub(super) struct HostFolder {
    shares_credentials: bool,
    is_sandboxed: bool,
    root: PathBuf,
    pub(super) workspace: Workspace,
    runner: Runner,
    /// Where copies go, one at a time. The path is always the same, since build caches are keyed on it.
    scratch: PathBuf,
    data: Vec<DataFolder>,
    camera: Camera,
    uncleared: UnclearedFile,
    /// `None` in a throwaway world, which must take nothing with it.
    migration: Option<Arc<Once>>,
}

impl HostFolder {
    pub(super) fn new(root: &str, settings: &Settings) -> Self {
        let Settings { state_dir, marina_home, check_time_limit, limits, data_roots, guards, .. } = settings;
        let identity = places::identity(state_dir, root);
        let temporary = std::env::temp_dir();
        let scratch = temporary.canonicalize().unwrap_or(temporary).join(format!("marina-{identity}"));
        let outputs = data_roots.outputs.iter().map(PathBuf::from);
        let also_writable = guards.writable_paths.iter().cloned().chain(outputs).collect();
        let fence = (!guards.is_unconfined).then(|| Fence { hidden: marina_home.clone(), also_writable });
        let is_kept = state_dir.canonicalize().is_ok_and(|real| real.starts_with(marina_home));
        // A throwaway world takes its caches and its checkpoints with it.
        let cache_dir =
            places::caches().filter(|_| is_kept).unwrap_or(state_dir.join("checks")).join(identity);
        let vaults = places::vaults(if is_kept { marina_home } else { state_dir });
        let state_dir = places::folder_state(state_dir, root);
        let workspace = |root: PathBuf| {
            Workspace::new(root, state_dir.join("workspace"), marina_home.clone())
                .with_limits(*limits)
                .keeping_checkpoints_in(vaults.clone())
        };
        let containers = Containers { data_roots: data_roots.clone(), ..settings.containers.clone() };
        Self {
            root: root.into(),
            is_sandboxed: false,
            shares_credentials: guards.shares_credentials,
            runner: Runner::new(root.into(), cache_dir, *check_time_limit)
                .within(fence)
                .passing(guards.passed_variables.clone())
                .with_containers(containers),
            workspace: workspace(root.into()),
            data: DataFolder::all(data_roots, workspace),
            scratch,
            migration: is_kept.then(|| Arc::new(Once::new())),
            uncleared: UnclearedFile::new(marina_home, root),
            camera: Camera { chrome: settings.chrome.clone(), copies: settings.state_dir.join("shots") },
        }
    }

    pub(super) fn placed_at(&self, placement: &Placement) -> Self {
        let (runner, is_sandboxed) =
            (self.runner.placed(placement.clone()), *placement == Placement::Sandbox);
        Self { runner, is_sandboxed, ..self.clone() }
    }

    pub(super) fn lay_out_candidate(
        &self,
        capture: &Capture,
        lending: &Lending,
        explain: fn(Error) -> Error,
    ) -> Result<Arc<dyn Site>, Refusal> {
        let scratch = self.scratch()?;
        let copy = self.workspace.lay_out_candidate(capture, lending, scratch.path());
        let copy = copy.map_err(explain).map_err(refused)?;
        Ok(self.site(copy.project_dir().to_owned(), Purpose::Candidate, Some(copy), scratch))
    }

    /// The data root that a path is in, if any.
    fn data_at(&self, path: Option<&str>) -> Option<&DataFolder> {
        self.data.iter().find(|data| path.is_some_and(|path| data.holds(path)))
    }

    fn scratch(&self) -> Result<Scratch, Refusal> {
        Scratch::create(self.scratch.clone()).map_err(|cause| self.no_scratch("make", &cause))
    }

    fn no_scratch(&self, action: &str, cause: &std::io::Error) -> Refusal {
        let scratch = self.scratch.display();
        Refusal::Broken(format!("Cannot {action} {scratch}: {cause}. TMPDIR sets the place."))
    }

    fn site(
        &self,
        directory: PathBuf,
        purpose: Purpose,
        copy: Option<Copy>,
        scratch: Scratch,
    ) -> Arc<dyn Site> {
        let runner = self.runner.in_copy(directory.clone(), purpose);
        let files = self.workspace.at(directory.clone());
        Arc::new(HostSite { directory, runner, files, copy, _scratch: Some(scratch) })
    }
}

impl Folder for HostFolder {
    fn files(&self) -> &dyn Files {
        self
    }

    fn trees(&self) -> &dyn Trees {
        self
    }

    fn sites(&self) -> &dyn Sites {
        self
    }

    fn for_agents(self: Arc<Self>) -> Arc<dyn Folder> {
        if self.shares_credentials {
            return self;
        }
        let data = self.data.iter().map(DataFolder::withholding_credentials).collect();
        Arc::new(Self { workspace: self.workspace.withholding_credentials(), data, ..(*self).clone() })
    }

    fn for_visitors(self: Arc<Self>) -> Arc<dyn Folder> {
        let data = self.data.iter().map(DataFolder::withholding_credentials).collect();
        Arc::new(Self { workspace: self.workspace.for_visitors(), data, ..(*self).clone() })
    }

    fn placed(self: Arc<Self>, placement: &Placement) -> Arc<dyn Folder> {
        if *placement == Placement::Host { self } else { Arc::new(self.placed_at(placement)) }
    }

    fn heartbeat(&self) -> Box<dyn Send> {
        Box::new(self.workspace.heartbeat())
    }

    fn prepare(&self, change: &Change) -> Result<Prepared, Refusal> {
        if let Change::Edit { path, .. } | Change::Write { path, .. } = change
            && let Some(data) = self.data_at(Some(path))
        {
            return data.prepare(change);
        }
        let prepared = Arc::new(self.workspace.prepare(change).map_err(refused)?);
        let (workspace, kept) = (self.workspace.clone(), prepared.clone());
        Ok(Prepared {
            writes: prepared.writes().to_vec(),
            diff: prepared.diff().clone(),
            secrets: prepared.secrets(),
            keep: Box::new(move || workspace.keep(&kept).map_err(refused)),
            commit: Box::new(move || prepared.commit().map_err(refused)),
        })
    }

    fn shoot(&self, batch: &Batch, cancel: &Cancel) -> Result<Vec<Taken>, Refusal> {
        self.camera.shoot(self, batch, cancel)
    }
}

impl Files for HostFolder {
    fn confinement(&self) -> Confined {
        self.runner.confinement()
    }

    fn exists(&self, path: &str) -> bool {
        self.data_at(Some(path)).map_or_else(|| self.workspace.exists(path), |data| data.exists(path))
    }

    fn list(&self, dir: Option<&str>) -> Result<Listing, Refusal> {
        match self.data_at(dir) {
            Some(data) => data.list(dir),
            None => self.workspace.list(dir).map_err(refused),
        }
    }

    fn read(&self, path: &str, range: Option<LineRange>) -> Result<Excerpt, Refusal> {
        match self.data_at(Some(path)) {
            Some(data) => data.read(path, range),
            None => self.workspace.read(path, range).map_err(refused),
        }
    }

    fn read_whole(&self, path: &str, limit_bytes: u64) -> Result<(String, FileDigest), Refusal> {
        self.workspace.read_whole(path, limit_bytes).map_err(refused)
    }

    fn read_bytes(&self, path: &str, limit_bytes: u64) -> Result<(Vec<u8>, FileDigest), Refusal> {
        match self.data_at(Some(path)) {
            Some(data) => data.read_bytes(path, limit_bytes),
            None => self.workspace.read_bytes(path, limit_bytes).map_err(refused),
        }
    }

    fn image(&self, path: &str) -> Result<(Image, FileDigest), Refusal> {
        let (bytes, digest) = self.read_bytes(path, IMAGE_BYTES)?;
        let media_type = infer::get(&bytes).map(|kind| kind.mime_type());
        let media_type =
            media_type.filter(|found| ["image/png", "image/jpeg", "image/gif", "image/webp"].contains(found));
        let media_type = media_type
            .ok_or_else(|| Refusal::Declined(format!("`{path}` is not a PNG, JPEG, GIF or WebP image.")))?;
        Ok((Image { media_type, bytes }, digest))
    }

    fn instructions(&self, path: &str) -> Vec<Instruction> {
        if self.is_sandboxed { Vec::new() } else { instructions::along(&self.root, path) }
    }

    fn search(&self, query: &str, path: Option<&str>) -> Result<Matches, Refusal> {
        match self.data_at(path) {
            Some(data) => data.search(query, path),
            None => self.workspace.search(query, path).map_err(refused),
        }
    }

    fn hash(&self, path: &str) -> Result<Option<ContentHash>, Refusal> {
        match self.data_at(Some(path)) {
            Some(data) => data.hash(path),
            None => self.workspace.hash(path).map_err(refused),
        }
    }

    fn leftovers(&self, paths: &[String]) -> Vec<String> {
        let in_data = self.data.iter().flat_map(|data| data.leftovers(paths));
        let own: Vec<_> = paths.iter().filter(|path| !DataRoots::is_output(path)).cloned().collect();
        self.workspace.leftovers(&own).into_iter().chain(in_data).collect()
    }

    fn ignored_files(&self) -> Result<Vec<String>, Refusal> {
        self.workspace.ignored_files().map_err(refused)
    }

    fn git_state(&self) -> Result<GitState, Refusal> {
        self.workspace.git_state().map_err(refused)
    }

    fn diff(&self, path: Option<&str>) -> Result<Diff, Refusal> {
        self.workspace.diff(path).map_err(|error| match error {
            Error::NoRepository => ChangeFault::NoBaseline.into(),
            other => refused(other),
        })
    }

    fn detect(&self, changed: &[String]) -> Option<Project> {
        self.runner.detect(changed)
    }

    fn obstacle(&self, steps: &[Step], changed: &[String]) -> Option<NotReady> {
        self.runner.obstacle(steps, changed)
    }

    fn secrets(&self) -> Vec<String> {
        if self.shares_credentials { Vec::new() } else { self.workspace.secrets() }
    }
}

impl Trees for HostFolder {
    fn digests(&self, paths: &[String]) -> Result<Vec<FileDigest>, Refusal> {
        self.workspace.digests(paths).map_err(refused)
    }

    fn snapshot(&self) -> Result<Snapshot, Refusal> {
        self.workspace.snapshot().map_err(refused)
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

impl Sites for HostFolder {
    fn live(&self) -> Arc<dyn Site> {
        let (runner, files) = (self.runner.clone(), self.workspace.clone());
        Arc::new(HostSite { directory: ".".into(), runner, files, copy: None, _scratch: None })
    }

    fn lendable(&self, capture: &Capture) -> Result<Vec<String>, Refusal> {
        self.workspace.lendable(capture).map_err(refused)
    }

    fn copy_candidate(&self, capture: &Capture, lending: &Lending) -> Result<Arc<dyn Site>, Refusal> {
        self.lay_out_candidate(capture, lending, |error| error)
    }

    fn copy_files(&self, paths: &[String]) -> Result<(Arc<dyn Site>, Vec<FileDigest>), Refusal> {
        let scratch = self.scratch()?;
        let digests = self.workspace.lay_out_files(paths, scratch.path()).map_err(refused)?;
        Ok((self.site(scratch.path().to_owned(), Purpose::Delivery, None, scratch), digests))
    }

    fn copy_tree(&self, tree: &TreeId, withheld: &[String]) -> Result<Arc<dyn Site>, Refusal> {
        let scratch = self.scratch()?;
        let copy = self.workspace.lay_out_tree(tree, withheld, scratch.path()).map_err(refused)?;
        Ok(self.site(copy.project_dir().to_owned(), Purpose::Proof, None, scratch))
    }

    fn add_worktree(&self, path: &str) -> Result<Worktree, Refusal> {
        self.workspace.add_worktree(path.as_ref()).map_err(refused)
    }

    fn remove_worktree(&self, worktree: &Worktree) -> Result<(), Refusal> {
        self.workspace.remove_worktree(worktree).map_err(refused)
    }

    fn container_engine(&self, image: &str) -> Result<Engine, String> {
        self.runner.containers().describe(image)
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
        Scratch::remove_leftover(&self.scratch).map_err(|cause| self.no_scratch("remove", &cause))?;
        containers
    }
}
