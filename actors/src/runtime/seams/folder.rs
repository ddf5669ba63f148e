//! The seam to one project folder, in parts.

use std::sync::Arc;

use marina_engine::agents::transcript::Image;
use marina_engine::base::aggregate::Timestamp;
use marina_engine::base::refusal::Refusal;
use marina_engine::evidence::borrowing::Lending;
use marina_engine::evidence::proof::Variants;
use marina_engine::evidence::uncleared::{Content, Uncleared};
use marina_engine::isolation::container::{Container, Engine, Placement};
use marina_engine::project::check::{Check, Confined, Installation, NotReady, Plan, Project, Ran, Step};
use marina_engine::project::coverage::Watched;
use marina_engine::project::customs::{Hooks, Templates};
use marina_engine::project::diff::Diff;
use marina_engine::project::instructions::Instruction;
use marina_engine::project::options::{Dependencies, Options};
use marina_engine::project::ownership::{Act, Rewrite, Share};
use marina_engine::project::shell::{Shell, Surroundings, Survey};
use marina_engine::project::shot::{Batch, Taken};
use marina_engine::project::source::{
    Candidate, Capture, Change, Committed, ContentHash, Excerpt, FileDigest, FileWrite, GitState, LineRange,
    Listing, Matches, Retention, Search, Snapshot, TreeId, Worktree,
};
use marina_process::Cancel;

/// One project folder. Every call may block.
pub trait Folder: Send + Sync {
    fn files(&self) -> &dyn Files;
    fn trees(&self) -> &dyn Trees;
    fn sites(&self) -> &dyn Sites;
    /// This folder as an agent may see it.
    fn for_agents(self: Arc<Self>) -> Arc<dyn Folder>;
    /// This folder as anyone but the operator and their agents may see it.
    fn for_visitors(self: Arc<Self>) -> Arc<dyn Folder>;
    /// This folder, with its commands run at `placement`, and with `hosts` let through its fence.
    fn placed(self: Arc<Self>, placement: &Placement, hosts: Vec<String>) -> Arc<dyn Folder>;
    /// This folder as if it held `tree`, for checks alone. They run in a copy.
    fn holding(self: Arc<Self>, _tree: &TreeId) -> Result<Arc<dyn Folder>, Refusal> {
        Err(Refusal::Declined("No commit can be checked here.".to_owned()))
    }
    /// To be held while a command runs, so that [`Trees::share`] knows when a crash ended it.
    fn heartbeat(&self) -> Box<dyn Send> {
        Box::new(())
    }
    /// Takes pictures of pages, which needs a durable intent first.
    fn shoot(&self, _batch: &Batch, _cancel: &Cancel) -> Result<Vec<Taken>, Refusal> {
        Err(Refusal::Declined("There is no browser here.".to_owned()))
    }
    /// Runs a command that checks nothing, which needs a durable intent first.
    fn shell(&self, order: &ShellOrder, cancel: &Cancel, _on_output: &mut dyn FnMut(&[u8])) -> Ran {
        self.sites().live().run(&order.shell.check, cancel)
    }
    /// Needs a durable intent first. `verified` is the tree that the checks passed on.
    fn commit(&self, _: &Share, _message: &str, _verified: Option<&TreeId>) -> Result<Committed, Refusal> {
        Err(Refusal::Declined("Nothing can be committed here.".to_owned()))
    }
    /// Validates a change and writes nothing.
    fn prepare(&self, change: &Change) -> Result<Prepared, Refusal>;
}

/// Reading a folder's files. Nothing here writes or starts anything.
pub trait Files: Send + Sync {
    fn confinement(&self) -> Confined;
    /// Whether Git, run at its root, could obey the settings of a repository inside it.
    fn has_nested_repository(&self) -> Result<bool, Refusal> {
        Ok(false)
    }
    /// Whether the fence lets a host through, as a rule names it.
    fn reaches(&self, _host: &str) -> bool {
        false
    }
    /// For a command that nothing will take back.
    fn surroundings(&self) -> Surroundings {
        Surroundings::default()
    }
    /// The files of installed packages that an attempt's command has changed, other than through a package manager.
    fn edited_packages(&self) -> Vec<String> {
        Vec::new()
    }
    /// Whether a file was last changed by an attempt's command that ran a package manager or a build tool.
    fn is_made_by_tool(&self, _path: &str) -> bool {
        false
    }
    fn exists(&self, path: &str) -> bool;
    fn list(&self, dir: Option<&str>, glob: Option<&str>) -> Result<Listing, Refusal>;
    fn read(&self, path: &str, range: Option<LineRange>) -> Result<Excerpt, Refusal>;
    /// A text and the digest of the same bytes.
    fn read_whole(&self, path: &str, limit_bytes: u64) -> Result<(String, FileDigest), Refusal>;
    fn read_bytes(&self, path: &str, limit_bytes: u64) -> Result<(Vec<u8>, FileDigest), Refusal>;
    fn image(&self, path: &str) -> Result<(Image, FileDigest), Refusal>;
    /// An image by its absolute path or one from `~`, if there is such a file.
    fn users_image(&self, _path: &str) -> Result<Option<Image>, Refusal> {
        Ok(None)
    }
    /// The instructions that apply to a file or folder: the user's own, and the project's from the root down.
    fn instructions(&self, path: &str) -> Vec<Instruction>;
    fn templates(&self) -> Templates {
        Templates::default()
    }
    fn hooks(&self) -> Hooks {
        Hooks::default()
    }
    /// Like a listing of the whole folder, with far more of its paths.
    fn paths(&self) -> Result<Vec<String>, Refusal> {
        self.list(None, None).map(|listing| listing.paths)
    }
    fn search(&self, search: &Search) -> Result<Matches, Refusal>;
    fn hash(&self, path: &str) -> Result<Option<ContentHash>, Refusal>;
    /// The temporary files that an interrupted change left near `paths`.
    fn leftovers(&self, paths: &[String]) -> Vec<String>;
    /// In the whole repository, without caches and installed packages.
    fn ignored_files(&self) -> Result<Vec<String>, Refusal>;
    fn git_state(&self) -> Result<GitState, Refusal>;
    /// Against HEAD. Without Git it is [`marina_engine::base::refusal::ChangeFault::NoBaseline`].
    fn diff(&self, path: Option<&str>) -> Result<Diff, Refusal>;
    fn detect(&self, changed: &[String]) -> Option<Project>;
    /// Why the steps could not run, as far as files show it.
    fn obstacle(&self, _steps: &[Step], _changed: &[String]) -> Option<NotReady> {
        None
    }
    /// The secrets in its credential files.
    fn secrets(&self) -> Vec<String> {
        Vec::new()
    }
}

/// A folder's states as stored trees: snapshots, checkpoints and candidates. Retaining or retiring one needs a
/// durable intent first.
pub trait Trees: Send + Sync {
    fn digests(&self, paths: &[String]) -> Result<Vec<FileDigest>, Refusal>;
    fn snapshot(&self) -> Result<Snapshot, Refusal>;
    fn survey(&self) -> Result<Survey, Refusal> {
        self.snapshot().map(|snapshot| Survey { tree: snapshot.tree, surroundings: Surroundings::default() })
    }
    /// Makes durable the files that differ between two surveys.
    fn sync_changes(&self, _before: &TreeId, _after: &TreeId) -> Result<(), Refusal> {
        Ok(())
    }
    /// Takes the installed packages as they are, whoever has edited them.
    fn accept_packages(&self) {}
    fn capture(&self) -> Result<Capture, Refusal>;
    fn is_retained(&self, candidate: &Candidate) -> Result<bool, Refusal>;
    fn compare(&self, from: &TreeId, to: &TreeId, path: Option<&str>) -> Result<Diff, Refusal>;
    /// With far more of its text, for a reader who turns pages.
    fn compare_at_length(&self, from: &TreeId, to: &TreeId) -> Result<Diff, Refusal> {
        self.compare(from, to, None)
    }
    /// The `paths` that `tree` holds no file for.
    fn absent_from(&self, tree: &TreeId, paths: Vec<String>) -> Result<Vec<String>, Refusal>;
    /// The bytes that `tree` has at each path.
    fn files_at(&self, tree: &TreeId, paths: &[String]) -> Result<Vec<Content>, Refusal>;
    /// `tree` with these files in place of its own.
    fn with_files(&self, tree: &TreeId, files: Vec<(String, Content)>) -> Result<TreeId, Refusal>;
    /// Which of the differences between two snapshots come of `acts`.
    fn share(&self, start: &TreeId, end: &TreeId, acts: &[Act]) -> Result<Share, Refusal>;
    /// Moves what an earlier format kept in the project to Marina's home.
    fn migrate(&self) {}
    /// The workspace's part of the commit at HEAD.
    fn head_tree(&self) -> Result<Option<TreeId>, Refusal>;
    /// The commit at which `tip` left `base`.
    fn merge_base(&self, base: &str, _tip: &str) -> Result<String, Refusal> {
        Ok(base.to_owned())
    }
    /// The snapshot `now`, without what has changed since a commit.
    fn as_of(&self, _now: &TreeId, _revision: &str) -> Result<TreeId, Refusal> {
        self.head_tree()?.ok_or(Refusal::Declined("There is no commit to compare with.".to_owned()))
    }
    fn uncleared(&self) -> Result<Uncleared, Refusal>;
    /// Changes Marina's own record, and no file of the project.
    fn update_uncleared(
        &self,
        change: &mut dyn FnMut(&mut Uncleared) -> Result<(), Refusal>,
    ) -> Result<(), Refusal>;
    /// `written` may name ignored files, which neither tree holds.
    fn variants(
        &self,
        start: &TreeId,
        now: &TreeId,
        steps: &[Step],
        written: &[String],
    ) -> Result<Variants, Refusal>;
    fn retain(&self, tree: &TreeId, name: &str, retention: Retention) -> Result<(), Refusal>;
    fn retain_candidate(&self, capture: &Capture, name: &str) -> Result<Candidate, Refusal>;
    fn retire(&self, candidate: &Candidate) -> Result<(), Refusal>;
}

/// The places where a folder's checks and workers run. Making or removing one needs a durable intent first.
pub trait Sites: Send + Sync {
    /// The ignored files that a copy of `capture` could be lent.
    fn lendable(&self, _capture: &Capture) -> Result<Vec<String>, Refusal> {
        Ok(Vec::new())
    }
    fn live(&self) -> Arc<dyn Site>;
    fn copy_candidate(
        &self,
        capture: &Capture,
        lending: &Lending,
        cancel: &Cancel,
    ) -> Result<Arc<dyn Site>, Refusal>;
    /// With the digests of the bytes that were copied.
    fn copy_files(&self, paths: &[String]) -> Result<(Arc<dyn Site>, Vec<FileDigest>), Refusal>;
    /// A snapshot among the live folder's ignored files, less those `withheld`.
    fn copy_tree(
        &self,
        tree: &TreeId,
        withheld: &[String],
        cancel: &Cancel,
    ) -> Result<Arc<dyn Site>, Refusal>;
    /// The files of a dropped copy stay for the next one to start from. This removes them.
    fn remove_copy(&self) {}
    fn add_worktree(&self, path: &str) -> Result<Worktree, Refusal>;
    fn remove_worktree(&self, worktree: &Worktree) -> Result<(), Refusal>;
    /// What would run containers of `image`.
    fn container_engine(&self, container: &Container) -> Result<Engine, String>;
    fn fetch_image(
        &self,
        image: &str,
        progress: &mut dyn FnMut(&str),
        cancel: &Cancel,
    ) -> Result<(), Refusal>;
    /// Removes the copies and containers that a crash left.
    fn sweep(&self) -> Result<(), Refusal>;
}

/// Where checks run: the live folder, or a copy. Every call may block.
pub trait Site: Send + Sync {
    fn directory(&self) -> String;
    /// The installed dependencies that a candidate's copy was lent.
    fn dependencies(&self) -> Vec<String> {
        Vec::new()
    }
    fn install(&self, dependencies: Dependencies, cancel: &Cancel) -> Result<Option<Installation>, NotReady>;
    fn plan(
        &self,
        steps: &[Step],
        changed: &[String],
        options: Options,
        cancel: &Cancel,
    ) -> Result<Plan, NotReady>;
    fn run(&self, check: &Check, cancel: &Cancel) -> Ran;
    /// Like [`Self::run`], and its result says which of the `watched` places it executed.
    fn run_watching(
        &self,
        check: &Check,
        _watched: Watched,
        cancel: &Cancel,
        _on_output: &mut dyn FnMut(&[u8]),
    ) -> Ran {
        self.run(check, cancel)
    }
    /// Replaces a file. Only a copy allows that.
    fn overwrite(&self, _path: &str, _text: &str) -> Result<(), Refusal> {
        Ok(())
    }
    /// For a candidate whose files the checks changed: what it has become, and which files those are.
    fn successor(&self) -> Result<Option<(Capture, Vec<String>)>, Refusal>;
    /// The `files` that no longer have their digest here.
    fn altered(&self, files: &[FileDigest]) -> Vec<String>;
}

pub struct Prepared {
    pub writes: Vec<FileWrite>,
    pub diff: Diff,
    /// The secrets that the change puts into credential files.
    pub secrets: Vec<String>,
    /// Stores the files as they are and as they will be, with the checkpoints.
    pub keep: Box<dyn FnOnce() -> Result<Vec<Rewrite>, Refusal> + Send>,
    /// Writes every file or none.
    pub commit: Box<dyn FnOnce() -> Result<(), Refusal> + Send>,
}

pub struct ShellOrder {
    pub shell: Shell,
    pub surroundings: Surroundings,
    /// When the attempt began that answers for what it changes, if one does.
    pub attempt_start: Option<Timestamp>,
}
