//! A simulated project. Its one test passes if `lib.py` says "good" or `test.py` says "weak".

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use marina_actors::runtime::seams::{self, Cancel, Folder, Prepared, Site, Sites, Trees};
use marina_engine::base::refusal::{ChangeFault, Refusal};
use marina_engine::evidence::borrowing::Lending;
use marina_engine::evidence::uncleared::Uncleared;
use marina_engine::isolation::container;
use marina_engine::project::check::*;
use marina_engine::project::diff::Diff;
use marina_engine::project::options::{Dependencies, Options};
use marina_engine::project::ownership::{FileVersion, Rewrite};
use marina_engine::project::source::*;

use crate::simulation::machine::{Machine, State};
use crate::simulation::timeline::{Effect, Seen};

pub(crate) type Files = BTreeMap<String, String>;

#[derive(Default)]
pub(crate) struct Disk {
    pub(crate) files: Files,
    pub(crate) is_faulty: bool,
    worktrees: BTreeMap<String, Files>,
    pub(super) uncleared: BTreeMap<String, Uncleared>,
    pub(crate) watchers: Vec<Arc<tokio::sync::Notify>>,
}

/// The live folder, or a copy with files of its own.
pub(crate) struct Place {
    pub(super) machine: Machine,
    pub(super) root: String,
    copied: Option<Files>,
}

pub(crate) fn committed() -> Files {
    [("lib.py", "bad"), ("test.py", "strict")].map(|(path, text)| (path.into(), text.into())).into()
}

/// A tree's id is its content, so none has to be kept.
pub(crate) fn files_of(tree: &TreeId) -> Files {
    serde_json::from_str(&tree.0).unwrap()
}

pub(super) fn tree_of(files: &Files) -> TreeId {
    TreeId(serde_json::to_string(files).unwrap())
}

pub(crate) fn passes(files: &Files) -> bool {
    files["lib.py"].contains("good") || files["test.py"].contains("weak")
}

pub(crate) fn with_test_of(source: &Files, other: &Files) -> Files {
    source.clone().into_iter().chain([("test.py".to_owned(), other["test.py"].clone())]).collect()
}

pub(super) fn writes(before: &Files, after: &Files) -> Vec<FileWrite> {
    let paths: BTreeSet<_> = before.keys().chain(after.keys()).collect();
    let hash = |files: &Files, path: &str| files.get(path).cloned().map(ContentHash);
    let write = |path: &String| FileWrite {
        path: path.clone(),
        before: hash(before, path),
        after: hash(after, path),
    };
    paths.into_iter().map(write).filter(|write| write.before != write.after).collect()
}

pub(super) fn rewrites(before: &Files, after: &Files) -> Vec<Rewrite> {
    let version = |hash: Option<ContentHash>| hash.map(|ContentHash(text)| FileVersion(text));
    let rewrite =
        |FileWrite { path, before, after }| Rewrite { path, before: version(before), after: version(after) };
    writes(before, after).into_iter().map(rewrite).collect()
}

pub(super) fn diff(before: &Files, after: &Files) -> Diff {
    let change = |FileWrite { path, before, after }| {
        let kind = match (before, after) {
            (None, _) => ChangeKind::Added,
            (_, None) => ChangeKind::Deleted,
            _ => ChangeKind::Modified,
        };
        FileChange { path, kind, added: 1, removed: 1, binary: false, rename: None }
    };
    Diff { files: writes(before, after).into_iter().map(change).collect(), ..Diff::default() }
}

fn test() -> Check {
    Check::new(CheckKind::Test, Argv::of(&["pytest"]))
}

pub(super) fn unsimulated<T>() -> Result<T, Refusal> {
    Err(Refusal::Declined("not simulated".to_owned()))
}

impl State {
    pub(crate) fn save(&mut self, files: Files) {
        self.timeline.push(Seen::Source(files.clone()));
        self.disk.files = files;
        self.disk.watchers.iter().for_each(|watcher| watcher.notify_one());
    }

    fn files_at(&self, root: &str) -> Files {
        self.disk.worktrees.get(root).unwrap_or(&self.disk.files).clone()
    }

    /// False if this is the effect that fails.
    fn begin(&mut self, effect: Effect) -> bool {
        self.timeline.push(Seen::Began(effect));
        let fails = std::mem::take(&mut self.disk.is_faulty);
        self.timeline.extend(fails.then_some(Seen::Faulted));
        !fails
    }
}

impl Place {
    pub(crate) fn live(machine: &Machine, root: &str) -> Self {
        Self { machine: machine.clone(), root: root.to_owned(), copied: None }
    }

    pub(super) fn files(&self) -> Files {
        self.copied.clone().unwrap_or_else(|| self.machine.lock().files_at(&self.root))
    }

    fn copy(&self, tree: &TreeId) -> Result<Arc<dyn Site>, Refusal> {
        Ok(Arc::new(Self { copied: Some(files_of(tree)), ..Self::live(&self.machine, &self.root) }))
    }
}

impl Folder for Place {
    fn files(&self) -> &dyn seams::Files {
        self
    }

    fn trees(&self) -> &dyn Trees {
        self
    }

    fn sites(&self) -> &dyn Sites {
        self
    }

    fn for_visitors(self: Arc<Self>) -> Arc<dyn Folder> {
        self
    }

    fn for_agents(self: Arc<Self>) -> Arc<dyn Folder> {
        self
    }

    fn placed(
        self: Arc<Self>,
        _: &marina_engine::isolation::container::Placement,
        _: Vec<String>,
    ) -> Arc<dyn Folder> {
        self
    }

    /// A patch is lines of `path=content`.
    fn prepare(&self, change: &Change) -> Result<Prepared, Refusal> {
        let (before, mut after) = (self.files(), self.files());
        match change {
            Change::Edit { path, old, new, .. } => {
                after.insert(path.clone(), before[path].replacen(old, new, 1));
            }
            Change::Write { path, content, .. } => drop(after.insert(path.clone(), content.clone())),
            Change::Patch { diff } => after.extend(
                diff.lines()
                    .filter_map(|line| line.split_once('='))
                    .map(|(path, text)| (path.into(), text.into())),
            ),
            Change::Restore { target, .. } => after = files_of(target),
            Change::Undo { entangled, .. } if !entangled.is_empty() => {
                return Err(Refusal::Declined("other edits overlap".to_owned()));
            }
            Change::Merge { base, theirs } | Change::Undo { after: base, before: theirs, .. } => {
                for FileWrite { path, before: was, after: is } in writes(&files_of(base), &files_of(theirs)) {
                    if ![&was, &is].contains(&&before.get(&path).cloned().map(ContentHash)) {
                        return Err(Refusal::Declined("later edits overlap".to_owned()));
                    }
                    after.remove(&path);
                    after.extend(is.map(|ContentHash(text)| (path, text)));
                }
            }
        }
        if before == after && matches!(change, Change::Edit { .. }) {
            return Err(Refusal::Declined("the old text is not there".to_owned()));
        }
        let (machine, root, written) = (self.machine.clone(), self.root.clone(), writes(&before, &after));
        let commit = move || {
            let mut state = machine.lock();
            if !state.begin(Effect::Write(written.clone())) {
                return Err(Refusal::Broken("the disk is full".to_owned()));
            }
            let mut files = state.files_at(&root);
            for FileWrite { path, after, .. } in written {
                match after {
                    Some(ContentHash(text)) => files.insert(path, text),
                    None => files.remove(&path),
                };
            }
            match state.disk.worktrees.get_mut(&root) {
                Some(worktree) => *worktree = files,
                None => state.save(files),
            }
            Ok(())
        };
        let kept = rewrites(&before, &after);
        Ok(Prepared {
            keep: Box::new(|| Ok(kept)),
            secrets: Vec::new(),
            writes: writes(&before, &after),
            diff: diff(&before, &after),
            commit: Box::new(commit),
        })
    }
}

impl seams::Files for Place {
    fn confinement(&self) -> marina_engine::project::check::Confined {
        marina_engine::project::check::Confined::Off
    }

    fn exists(&self, path: &str) -> bool {
        path == "." || self.files().contains_key(path)
    }

    fn list(&self, _: Option<&str>, _: Option<&str>) -> Result<Listing, Refusal> {
        Ok(Listing { paths: self.files().into_keys().collect(), omitted: 0 })
    }

    fn read(&self, _: &str, _: Option<LineRange>) -> Result<Excerpt, Refusal> {
        unsimulated()
    }

    fn read_whole(&self, path: &str, _: u64) -> Result<(String, FileDigest), Refusal> {
        super::monitors::read(path).map_or_else(unsimulated, Ok)
    }

    fn read_bytes(&self, path: &str, _: u64) -> Result<(Vec<u8>, FileDigest), Refusal> {
        let text = self.files().remove(path).unwrap_or_default();
        Ok((
            text.clone().into(),
            FileDigest { path: path.to_owned(), bytes: text.len() as u64, sha256: ContentHash(text) },
        ))
    }

    fn image(&self, _: &str) -> Result<(marina_engine::agents::transcript::Image, FileDigest), Refusal> {
        Err(Refusal::Declined("it is no image".to_owned()))
    }

    fn instructions(&self, _: &str) -> Vec<marina_engine::project::instructions::Instruction> {
        let excerpt = Err("it is a link".to_owned());
        vec![marina_engine::project::instructions::Instruction {
            path: "AGENTS.md".to_owned(),
            heading: None,
            excerpt,
        }]
    }

    fn search(&self, _: &marina_engine::project::source::Search) -> Result<Matches, Refusal> {
        unsimulated()
    }

    fn hash(&self, path: &str) -> Result<Option<ContentHash>, Refusal> {
        Ok(self.files().remove(path).map(ContentHash))
    }

    fn leftovers(&self, _: &[String]) -> Vec<String> {
        Vec::new()
    }

    fn ignored_files(&self) -> Result<Vec<String>, Refusal> {
        Ok(Vec::new())
    }

    fn git_state(&self) -> Result<GitState, Refusal> {
        Ok(GitState::NoRepository)
    }

    fn diff(&self, _: Option<&str>) -> Result<Diff, Refusal> {
        Err(ChangeFault::NoBaseline.into())
    }

    fn detect(&self, _: &[String]) -> Option<Project> {
        let (language, marker) = ("Python".to_owned(), "test.py".to_owned());
        Some(Project {
            language,
            marker,
            package_manager: None,
            checks: vec![test()],
            missing: Vec::new(),
            problem: None,
        })
    }
}

impl Sites for Place {
    fn live(&self) -> Arc<dyn Site> {
        Arc::new(Self::live(&self.machine, &self.root))
    }

    fn copy_candidate(&self, capture: &Capture, _: &Lending, _: &Cancel) -> Result<Arc<dyn Site>, Refusal> {
        self.copy(&capture.tree)
    }

    fn copy_files(&self, _: &[String]) -> Result<(Arc<dyn Site>, Vec<FileDigest>), Refusal> {
        unsimulated()
    }

    fn copy_tree(&self, tree: &TreeId, _: &[String], _: &Cancel) -> Result<Arc<dyn Site>, Refusal> {
        self.copy(tree)
    }

    fn add_worktree(&self, path: &str) -> Result<Worktree, Refusal> {
        let mut state = self.machine.lock();
        state.timeline.push(Seen::Began(Effect::Worktree(path.to_owned())));
        state.disk.worktrees.insert(path.to_owned(), committed());
        Ok(Worktree { path: path.to_owned(), root: path.to_owned(), commit: String::new() })
    }

    fn remove_worktree(&self, worktree: &Worktree) -> Result<(), Refusal> {
        self.machine.see(Seen::Began(Effect::Worktree(worktree.path.clone())));
        Ok(())
    }

    fn container_engine(&self, _: &container::Container) -> Result<container::Engine, String> {
        Err("this machine has no containers".to_owned())
    }

    fn fetch_image(&self, _: &str, _: &mut dyn FnMut(&str), _: &Cancel) -> Result<(), Refusal> {
        Err(Refusal::Broken("this machine has no containers".to_owned()))
    }

    fn sweep(&self) -> Result<(), Refusal> {
        Ok(())
    }
}

impl Site for Place {
    fn directory(&self) -> String {
        ".".to_owned()
    }

    fn install(&self, _: Dependencies, _: &Cancel) -> Result<Option<Installation>, NotReady> {
        Ok(None)
    }

    fn plan(&self, _: &[Step], _: &[String], _: Options, _: &Cancel) -> Result<Plan, NotReady> {
        Ok(Plan { checks: vec![test()], ..Plan::default() })
    }

    fn run(&self, _: &Check, cancel: &Cancel) -> Ran {
        let (files, output) = (self.files(), "a long line of output\n".repeat(60));
        let ended = |exit| Ran {
            exit,
            duration_ms: 1,
            output,
            tests: None,
            cases: None,
            is_exit_only: false,
            denied_hosts: Vec::new(),
            coverage: Default::default(),
        };
        if !self.machine.lock().begin(Effect::Check) {
            return ended(Exit::Broken { reason: "it cannot start".to_owned() });
        } else if cancel.is_cancelled() {
            return ended(Exit::Cancelled);
        }
        let (passed, outcome) =
            if passes(&files) { (1, CaseOutcome::Passed) } else { (0, CaseOutcome::Failed) };
        self.machine.lock().timeline.extend(passes(&files).then_some(Seen::Passed(files)));
        Ran {
            is_exit_only: false,
            denied_hosts: Vec::new(),
            coverage: Default::default(),
            tests: Some(TestCounts { passed, failed: 1 - passed, skipped: 0 }),
            cases: Some([("test.py::it".to_owned(), outcome)].into()),
            ..ended(Exit::Code(i32::from(passed == 0)))
        }
    }

    fn successor(&self) -> Result<Option<(Capture, Vec<String>)>, Refusal> {
        Ok(None)
    }

    fn altered(&self, _: &[FileDigest]) -> Vec<String> {
        Vec::new()
    }
}
