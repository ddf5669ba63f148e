//! A project folder on this machine: the workspace crate and the runner crate behind one seam.

mod files;
mod sites;
mod trees;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Once};

use marina_container::Containers;
use marina_engine::base::refusal::{FenceFault, Refusal};
use marina_engine::evidence::borrowing::Lending;
use marina_engine::isolation::container::Placement;
use marina_engine::project::check::{Exit, Ran};
use marina_engine::project::ownership::Share;
use marina_engine::project::shell::Surroundings;
use marina_engine::project::shot::{Batch, Taken};
use marina_engine::project::source::{Capture, Change, Committed, TreeId};
use marina_process::{Guarded, Scratch};
use marina_runner::{FenceSettings, Purpose, Runner};
use marina_workspace::{Copy, Error, Workspace};

use crate::real::customs::Customs;
use crate::real::data_roots::DataFolder;
use crate::real::kept::places;
use crate::real::kept::spans::SpansFile;
use crate::real::kept::uncleared::UnclearedFile;
use crate::real::shots::Camera;
use crate::real::site::{HostSite, Spare, with_changes};
use crate::real::{Settings, refused};
use crate::runtime::seams::{Cancel, Files, Folder, Prepared, ShellOrder, Site, Sites, Trees};

#[derive(Clone)]
pub(super) struct HostFolder {
    shares_credentials: bool,
    /// Its user may not write the files that the fence guards.
    is_guarded: bool,
    is_sandboxed: bool,
    root: PathBuf,
    pub(super) workspace: Workspace,
    runner: Runner,
    /// Where copies go, one at a time. The path is always the same, since build caches are keyed on it.
    scratch: PathBuf,
    spare: Arc<Spare>,
    data: Vec<DataFolder>,
    camera: Camera,
    customs: Customs,
    uncleared: UnclearedFile,
    spans: SpansFile,
    /// `None` in a throwaway world, which must take nothing with it.
    migration: Option<Arc<Once>>,
    /// A tree that stands in for the files on disk, with the copy in which it is checked.
    held: Option<(TreeId, Arc<dyn Site>)>,
}

impl HostFolder {
    pub(super) fn new(root: &str, settings: &Settings) -> Self {
        let Settings { state_dir, marina_home, check_time_limit, limits, data_roots, guards, .. } = settings;
        let identity = places::identity(state_dir, root);
        let temporary = std::env::temp_dir();
        let scratch = temporary.canonicalize().unwrap_or(temporary).join(format!("marina-{identity}"));
        let outputs = data_roots.outputs.iter().map(PathBuf::from);
        let also_writable: Vec<PathBuf> = guards.writable_paths.iter().cloned().chain(outputs).collect();
        marina_runner::distrust(root.as_ref(), &also_writable);
        let fence = (!guards.is_unconfined).then(|| FenceSettings {
            home: marina_home.clone(),
            state_dir: state_dir.clone(),
            also_writable,
        });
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
            is_guarded: false,
            is_sandboxed: false,
            shares_credentials: guards.shares_credentials,
            runner: Runner::new(root.into(), cache_dir, *check_time_limit)
                .within(fence)
                .passing(guards.passed_variables.clone())
                .with_containers(containers),
            workspace: workspace(root.into()),
            data: DataFolder::all(data_roots, workspace),
            scratch,
            spare: Arc::default(),
            held: None,
            customs: Customs::new(root, marina_home),
            migration: is_kept.then(|| Arc::new(Once::new())),
            uncleared: UnclearedFile::new(marina_home, root),
            spans: SpansFile::new(marina_home, root),
            camera: Camera { chrome: settings.chrome.clone(), copies: settings.state_dir.join("shots") },
        }
    }

    pub(super) fn placed_at(&self, placement: &Placement, hosts: Vec<String>) -> Self {
        let (runner, is_sandboxed) =
            (self.runner.placed(placement.clone(), hosts), *placement == Placement::Sandbox);
        Self { runner, is_sandboxed, ..self.clone() }
    }

    pub(super) fn lay_out_candidate(
        &self,
        capture: &Capture,
        lending: &Lending,
        cancel: &Cancel,
        explain: fn(Error) -> Error,
    ) -> Result<Arc<dyn Site>, Refusal> {
        let workspace = self.workspace.cancelled_by(cancel);
        let (scratch, copy) =
            self.lay_out(|dir| workspace.lay_out_candidate(capture, lending, dir).map_err(explain))?;
        Ok(self.site(copy.project_dir().to_owned(), Purpose::Candidate, Some(copy), scratch))
    }

    /// The data root that a path is in, if any.
    fn data_at(&self, path: Option<&str>) -> Option<&DataFolder> {
        self.data.iter().find(|data| path.is_some_and(|path| data.holds(path)))
    }

    fn screened(&self, around: Surroundings) -> Surroundings {
        Surroundings { secrets: if self.shares_credentials { Vec::new() } else { around.secrets }, ..around }
    }

    fn packages(&self) -> Vec<PathBuf> {
        let all = self.workspace.packages().into_iter().flatten().chain(self.runner.packages());
        all.collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// Lets `fill` start from the last copy. If the checks have left that unusable, it starts from nothing.
    fn lay_out<T>(&self, fill: impl Fn(&Path) -> Result<T, Error>) -> Result<(Scratch, T), Refusal> {
        let spare = self.spare.lock().take();
        if let Some(Ok(filled)) = spare.map(|scratch| fill(scratch.path()).map(|copy| (scratch, copy))) {
            return Ok(filled);
        }
        let scratch =
            Scratch::create(self.scratch.clone()).map_err(|cause| self.no_scratch("make", &cause))?;
        fill(scratch.path()).map(|copy| (scratch, copy)).map_err(refused)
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
        Arc::new(HostSite {
            directory,
            runner,
            files,
            copy,
            scratch: Some(scratch),
            spare: Arc::downgrade(&self.spare),
        })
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
            return Arc::new(Self { is_guarded: true, ..(*self).clone() });
        }
        let data = self.data.iter().map(DataFolder::withholding_credentials).collect();
        Arc::new(Self {
            workspace: self.workspace.withholding_credentials(),
            data,
            is_guarded: true,
            ..(*self).clone()
        })
    }

    fn for_visitors(self: Arc<Self>) -> Arc<dyn Folder> {
        let data = self.data.iter().map(DataFolder::withholding_credentials).collect();
        Arc::new(Self {
            workspace: self.workspace.for_visitors(),
            customs: self.customs.for_visitors(),
            data,
            is_guarded: true,
            ..(*self).clone()
        })
    }

    fn placed(self: Arc<Self>, placement: &Placement, hosts: Vec<String>) -> Arc<dyn Folder> {
        Arc::new(self.placed_at(placement, hosts))
    }

    fn holding(self: Arc<Self>, tree: &TreeId) -> Result<Arc<dyn Folder>, Refusal> {
        // The usual place stays free for the proof's copies.
        let beside =
            Self { scratch: self.scratch.with_extension("commit"), spare: Arc::default(), ..(*self).clone() };
        let (scratch, copy) = beside.lay_out(|dir| self.workspace.lay_out_tree(tree, &[], dir))?;
        let site = beside.site(copy.project_dir().to_owned(), Purpose::Candidate, None, scratch);
        Ok(Arc::new(Self { held: Some((tree.clone(), site)), ..(*self).clone() }))
    }

    fn shell(&self, order: &ShellOrder, cancel: &Cancel, on_output: &mut dyn FnMut(&[u8])) -> Ran {
        let (ShellOrder { shell, attempt_start, .. }, mut around) = (order, order.surroundings.clone());
        if !self.is_guarded || self.shares_credentials {
            around.credential_files.clear();
        }
        around.readable.extend(self.customs.readable());
        // What the attempt's own commands have made is nobody's secret, and no loss.
        if let Some(start) = *attempt_start {
            let is_older = |path: &String| !self.spans.is_created_since(start, &self.root.join(path));
            around.credential_files.retain(is_older);
            around.unsaved.retain(is_older);
        }
        let mut run = || match with_changes(&self.runner, &self.workspace) {
            Ok(runner) => runner.shell(shell, &around, cancel, on_output),
            Err(reason) => Ran::silent(Exit::Broken { reason }),
        };
        if attempt_start.is_some() { self.spans.around(shell, || self.packages(), run) } else { run() }
    }

    fn commit(&self, share: &Share, message: &str, verified: Option<&TreeId>) -> Result<Committed, Refusal> {
        self.workspace.commit(share, message, verified, self.runner.filter_fence()).map_err(refused)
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
        if self.is_guarded
            && matches!(change, Change::Edit { .. } | Change::Write { .. } | Change::Patch { .. })
        {
            let guarded = Guarded::of(&self.root);
            if let Some(file) =
                prepared.writes().iter().find(|file| guarded.covers(&self.root.join(&file.path)))
            {
                return Err(FenceFault::Guarded(file.path.clone()).into());
            }
        }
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
