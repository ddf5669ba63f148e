//! A project folder that is really read, and in which nothing is written or run.
//!
//! Storing a tree would add objects to Git, so every snapshot is one made-up tree. No recorded verdict is about that.

use std::sync::Arc;

use marina_engine::base::refusal::Refusal;
use marina_engine::base::text::some_of;
use marina_engine::evidence::borrowing::Lending;
use marina_engine::evidence::proof::Variants;
use marina_engine::evidence::uncleared::{Content, Uncleared};
use marina_engine::isolation::container::{Container, Engine, Placement};
use marina_engine::project::allowlist;
use marina_engine::project::check::{Check, CheckKind, Exit, Installation, NotReady, Plan, Ran, Step};
use marina_engine::project::diff::Diff;
use marina_engine::project::options::{Dependencies, Options};
use marina_engine::project::ownership::{Act, Share};
use marina_engine::project::shot::{Batch, Taken};
use marina_engine::project::source::{
    Candidate, Capture, Change, FileDigest, Retention, Snapshot, TreeId, Worktree,
};

use super::DryState;
use crate::runtime::seams::{Cancel, Files, Folder, Prepared, Site, Sites, Trees};

const UNSTORED: &str = "dry-run";

#[derive(Clone)]
pub(super) struct DryFolder {
    pub(super) real: Arc<dyn Folder>,
    pub(super) root: String,
    pub(super) state: Arc<DryState>,
}

fn unstored() -> TreeId {
    TreeId(UNSTORED.to_owned())
}

fn left_out(what: &str) -> Refusal {
    Refusal::Declined(format!("a dry run {what}"))
}

impl Folder for DryFolder {
    fn files(&self) -> &dyn Files {
        self.real.files()
    }

    fn trees(&self) -> &dyn Trees {
        self
    }

    fn sites(&self) -> &dyn Sites {
        self
    }

    fn for_agents(self: Arc<Self>) -> Arc<dyn Folder> {
        Arc::new(Self { real: self.real.clone().for_agents(), ..(*self).clone() })
    }

    fn for_visitors(self: Arc<Self>) -> Arc<dyn Folder> {
        Arc::new(Self { real: self.real.clone().for_visitors(), ..(*self).clone() })
    }

    fn placed(self: Arc<Self>, placement: &Placement, hosts: Vec<String>) -> Arc<dyn Folder> {
        Arc::new(Self { real: self.real.clone().placed(placement, hosts), ..(*self).clone() })
    }

    fn prepare(&self, change: &Change) -> Result<Prepared, Refusal> {
        let (writes, diff, action) = match change {
            Change::Edit { .. } | Change::Write { .. } | Change::Patch { .. } => {
                let Prepared { writes, diff, .. } = self.real.prepare(change)?;
                let action =
                    format!("write {}", some_of(&writes.iter().map(|file| &file.path).collect::<Vec<_>>()));
                (writes, diff, action)
            }
            Change::Restore { .. } => {
                (Vec::new(), Diff::default(), "restore a checkpoint's files".to_owned())
            }
            Change::Undo { .. } => (Vec::new(), Diff::default(), "take an attempt's changes back".to_owned()),
            Change::Merge { .. } => (Vec::new(), Diff::default(), "merge a worktree's changes".to_owned()),
        };
        let state = self.state.clone();
        let commit = Box::new(move || {
            state.would(action);
            Ok(())
        });
        Ok(Prepared { writes, diff, secrets: Vec::new(), keep: Box::new(|| Ok(Vec::new())), commit })
    }

    fn shoot(&self, _: &Batch, _: &Cancel) -> Result<Vec<Taken>, Refusal> {
        Err(Refusal::Declined("A dry run starts no browser.".to_owned()))
    }
}

impl Trees for DryFolder {
    fn digests(&self, _: &[String]) -> Result<Vec<FileDigest>, Refusal> {
        Err(left_out("vouches for no delivery"))
    }

    fn snapshot(&self) -> Result<Snapshot, Refusal> {
        Ok(Snapshot { tree: unstored(), nested: Vec::new(), left_out: Vec::new() })
    }

    fn capture(&self) -> Result<Capture, Refusal> {
        Ok(Capture { tree: unstored(), base: None, repository: self.root.clone(), subfolder: String::new() })
    }

    fn is_retained(&self, _: &Candidate) -> Result<bool, Refusal> {
        Ok(true)
    }

    fn compare(&self, from: &TreeId, to: &TreeId, path: Option<&str>) -> Result<Diff, Refusal> {
        if from == to {
            Ok(Diff::default())
        } else if [from, to].contains(&&unstored()) {
            Err(left_out("stores no tree to compare with"))
        } else {
            self.real.trees().compare(from, to, path)
        }
    }

    fn absent_from(&self, _: &TreeId, _: Vec<String>) -> Result<Vec<String>, Refusal> {
        Ok(Vec::new())
    }

    fn files_at(&self, _: &TreeId, paths: &[String]) -> Result<Vec<Content>, Refusal> {
        Ok(vec![None; paths.len()])
    }

    fn with_files(&self, tree: &TreeId, _: Vec<(String, Content)>) -> Result<TreeId, Refusal> {
        Ok(tree.clone())
    }

    fn share(&self, _: &TreeId, end: &TreeId, _: &[Act]) -> Result<Share, Refusal> {
        Ok(Share::all_between(end.clone(), end.clone()))
    }

    fn head_tree(&self) -> Result<Option<TreeId>, Refusal> {
        Ok(None)
    }

    fn uncleared(&self) -> Result<Uncleared, Refusal> {
        Ok(Uncleared::default())
    }

    fn update_uncleared(
        &self,
        change: &mut dyn FnMut(&mut Uncleared) -> Result<(), Refusal>,
    ) -> Result<(), Refusal> {
        change(&mut Uncleared::default())
    }

    fn variants(&self, _: &TreeId, _: &TreeId, _: &[Step], _: &[String]) -> Result<Variants, Refusal> {
        Err(left_out("proves nothing"))
    }

    fn retain(&self, _: &TreeId, name: &str, _: Retention) -> Result<(), Refusal> {
        self.state.would(format!("keep the files as {name}"));
        Ok(())
    }

    fn retain_candidate(&self, capture: &Capture, name: &str) -> Result<Candidate, Refusal> {
        self.retain(&capture.tree, name, Retention::Expiring)?;
        let TreeId(commit) = unstored();
        Ok(Candidate { capture: capture.clone(), reference: commit.clone(), commit })
    }

    fn retire(&self, candidate: &Candidate) -> Result<(), Refusal> {
        self.state.would(format!("remove {}", candidate.reference));
        Ok(())
    }
}

impl Sites for DryFolder {
    fn live(&self) -> Arc<dyn Site> {
        Arc::new(self.clone())
    }

    fn copy_candidate(&self, _: &Capture, _: &Lending, _: &Cancel) -> Result<Arc<dyn Site>, Refusal> {
        Ok(self.live())
    }

    fn copy_files(&self, paths: &[String]) -> Result<(Arc<dyn Site>, Vec<FileDigest>), Refusal> {
        Ok((self.live(), self.real.trees().digests(paths)?))
    }

    fn copy_tree(&self, _: &TreeId, _: &[String], _: &Cancel) -> Result<Arc<dyn Site>, Refusal> {
        Ok(self.live())
    }

    fn add_worktree(&self, path: &str) -> Result<Worktree, Refusal> {
        self.state.would(format!("make the worktree {path}"));
        self.state.worktrees.lock().insert(path.to_owned(), self.root.clone());
        Ok(Worktree { path: path.to_owned(), root: path.to_owned(), commit: UNSTORED.to_owned() })
    }

    fn remove_worktree(&self, worktree: &Worktree) -> Result<(), Refusal> {
        self.state.would(format!("remove the worktree {}", worktree.path));
        Ok(())
    }

    fn container_engine(&self, _: &Container) -> Result<Engine, String> {
        Err("a dry run asks no container engine".to_owned())
    }

    fn fetch_image(&self, image: &str, _: &mut dyn FnMut(&str), _: &Cancel) -> Result<(), Refusal> {
        self.state.would(format!("fetch the image {image}"));
        Ok(())
    }

    fn sweep(&self) -> Result<(), Refusal> {
        Ok(())
    }
}

impl Site for DryFolder {
    fn directory(&self) -> String {
        self.root.clone()
    }

    fn install(&self, _: Dependencies, _: &Cancel) -> Result<Option<Installation>, NotReady> {
        self.state.would("install the locked dependencies");
        Ok(None)
    }

    /// From the project's files alone, since a real plan asks its tools.
    fn plan(&self, steps: &[Step], changed: &[String], _: Options, _: &Cancel) -> Result<Plan, NotReady> {
        let detected = self.real.files().detect(changed).map(|project| project.checks).unwrap_or_default();
        let of_kind = |kind| detected.iter().filter(|check| check.kind == kind).cloned().collect::<Vec<_>>();
        let checks = |step: &Step| match step {
            Step::Detected => detected.clone(),
            Step::Test { arguments } => {
                let mut tests = of_kind(CheckKind::Test);
                tests.iter_mut().for_each(|test| test.argv.0.extend_from_slice(arguments));
                tests
            }
            Step::Typecheck => of_kind(CheckKind::Typecheck),
            Step::Lint => of_kind(CheckKind::Lint),
            Step::Build | Step::DashboardBuild => of_kind(CheckKind::Build),
            Step::Command(argv) => {
                vec![Check::new(allowlist::classify(argv).unwrap_or(CheckKind::Other), argv.clone())]
            }
            Step::Declared(declared) => vec![Check::declared(declared.clone())],
        };
        match steps.iter().flat_map(checks).collect::<Vec<_>>() {
            checks if checks.is_empty() => Err(NotReady("the project's files name no such check".to_owned())),
            checks => Ok(Plan { checks, ..Plan::default() }),
        }
    }

    /// A check must not pass. Any other command is taken to succeed, so that what follows it is shown too.
    fn run(&self, check: &Check, _: &Cancel) -> Ran {
        self.state.would(format!("run {check}"));
        let exit = match check.kind {
            CheckKind::Other => Exit::Code(0),
            _ => Exit::Missing { reason: "a dry run runs no check".to_owned() },
        };
        Ran::silent(exit)
    }

    fn successor(&self) -> Result<Option<(Capture, Vec<String>)>, Refusal> {
        Ok(None)
    }

    fn altered(&self, _: &[FileDigest]) -> Vec<String> {
        Vec::new()
    }
}
