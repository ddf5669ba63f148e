//! The four things that the actors take from outside: the store, the effects, the clock and the ids.
//! Tests and simulations put their own in place of [`crate::real`].

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use marina_engine::agents::native::{Harness, Launch, Order, Runtime, Signal};
use marina_engine::agents::transcript::{Image, ModelFacts, Prompt, Turn};
use marina_engine::automation::{FileGlob, Schedule};
use marina_engine::base::aggregate::{Stamp, Timestamp};
use marina_engine::base::ids::{ArtifactId, BlobId};
use marina_engine::base::refusal::Refusal;
use marina_engine::base::refusal::model::ModelFailure;
use marina_engine::evidence::borrowing::Lending;
use marina_engine::evidence::proof::Variants;
use marina_engine::evidence::remote::{Job, Receipt};
use marina_engine::evidence::uncleared::{Content, Uncleared};
use marina_engine::isolation::container::{Engine, Placement};
use marina_engine::isolation::sandbox;
use marina_engine::project::check::{Check, Confined, Installation, NotReady, Plan, Project, Ran, Step};
use marina_engine::project::instructions::Instruction;
use marina_engine::project::mcp::{Answer, Exchange};
use marina_engine::project::options::{Dependencies, Options};
use marina_engine::project::ownership::{Act, Rewrite, Share};
use marina_engine::project::shot::{Batch, Taken};
use marina_engine::project::source::{
    Candidate, Capture, Change, ContentHash, DataRoots, Diff, Excerpt, FileDigest, FileWrite, GitState,
    LineRange, Listing, Matches, Retention, Snapshot, TreeId, Worktree,
};
pub use marina_journal::{Append, Records};
pub use marina_process::Cancel;
pub use marina_sandbox::Provider as Sandboxes;
use tokio::sync::mpsc;

pub type Pending<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

pub type NativeLine = (mpsc::UnboundedSender<Order>, mpsc::Receiver<Signal>);

#[derive(Clone)]
pub struct Seams {
    pub store: Arc<dyn Store>,
    pub effects: Arc<dyn Effects>,
    pub clock: Arc<dyn Clock>,
    pub ids: Arc<dyn Ids>,
}

/// All but `append` may block.
pub trait Store: Send + Sync {
    /// Resolves once the events are durable, with the stream's new version.
    fn append(&self, append: Append) -> Pending<'static, Result<u64, Refusal>>;
    fn read(&self, stream: &str, after_version: u64) -> Box<dyn Iterator<Item = Result<Entry, Refusal>>>;
    fn unsettled_streams(&self) -> Result<Vec<String>, Refusal>;
    fn put_blob(&self, bytes: &[u8]) -> Result<BlobId, Refusal>;
    fn blob(&self, id: &BlobId) -> Result<Vec<u8>, Refusal>;
    /// The fewest events of a stream between two of its snapshots.
    fn snapshot_interval(&self) -> u64;
    fn load_snapshot(&self, stream: &str) -> Option<Vec<u8>>;
    /// It may be lost or torn.
    fn save_snapshot(&self, stream: &str, bytes: &[u8]);
    /// Every stream in the journal's own order, with its hash chain.
    fn records(&self) -> Result<Records, Refusal> {
        Err(Refusal::Outside("This world's journal is not on disk, so it has no timeline.".to_owned()))
    }
    /// Set once the store refuses every write. It does not block.
    fn outage(&self) -> Option<Outage> {
        None
    }
    fn close(&self) -> Result<(), Refusal>;
}

pub struct Outage {
    pub cause: String,
    /// Opening the store again will not help.
    pub needs_repair: bool,
}

/// One stored event of a stream.
#[derive(Clone, Debug)]
pub struct Entry {
    pub version: u64,
    pub stamp: Stamp,
    pub payload: Vec<u8>,
}

pub trait Effects: Send + Sync {
    fn folder(&self, root: &str) -> Arc<dyn Folder>;
    /// The real path of a folder that can be a workspace. It may block, as may the next.
    fn locate(&self, path: &str) -> Result<String, Refusal>;
    /// The folders in and under `root` that look like projects.
    fn discover(&self, root: &str) -> Vec<String>;
    /// What every [`Folder`] also reaches, by absolute path.
    fn data_roots(&self) -> DataRoots;
    /// `provider/model-id`, from the request or from the keys that are present.
    fn choose_model(&self, requested: Option<&str>) -> Result<String, Refusal>;
    fn model_facts(&self, model: &str) -> ModelFacts;
    /// The known models of each provider that has a key.
    fn reachable_models(&self) -> Vec<ModelFacts>;
    /// Dropping the future abandons the request.
    fn ask<'a>(
        &'a self,
        prompt: &'a Prompt,
        on_text: &'a mut (dyn FnMut(&str) + Send),
    ) -> Pending<'a, Result<Turn, ModelFailure>>;
    /// The names of those that the user has configured. They do not change.
    fn mcp_servers(&self) -> Vec<String>;
    /// It needs a durable intent first, and gives up when `stop` resolves.
    fn ask_mcp<'a>(
        &'a self,
        exchange: &'a Exchange,
        stop: Pending<'a, ()>,
    ) -> Pending<'a, Result<Answer, Refusal>>;
    /// Refuses a runtime that is not installed.
    fn find_native(&self, runtime: &Runtime) -> Result<(), Refusal>;
    /// Whether these effects are only printed.
    fn is_dry(&self) -> bool {
        false
    }
    /// An installed agent that can run headless.
    fn detect_harness(&self) -> Option<Harness> {
        None
    }
    /// It needs a durable intent first. The process ends when the sender is dropped.
    /// It may block.
    fn start_native(&self, launch: &Launch) -> Result<NativeLine, Refusal>;
    /// Refuses unless remote verification is built and set up.
    fn queues(&self) -> Result<Arc<dyn Queues>, Refusal>;
    /// Refuses unless that provider is set up. With `None` it is the one for new sandboxes.
    fn sandboxes(&self, provider: Option<sandbox::Provider>) -> Result<Arc<dyn Sandboxes>, Refusal>;
    fn monitors(&self) -> Arc<dyn Monitors>;
    /// Whether the process of a Kit's job is still there. It may block.
    fn is_job_running(&self, _id: &str) -> bool {
        false
    }
    /// Values that must never be stored.
    fn secrets(&self) -> Vec<String>;
}

/// What triggers are watched with. They only read, so they need no intent.
pub trait Monitors: Send + Sync {
    /// Every change after this returns is seen. It may block.
    fn watch(&self, root: &str, glob: FileGlob) -> Result<Arc<dyn Watch>, Refusal>;
    /// The status of a GET, and a digest of its body. Dropping the future abandons the request.
    fn look<'a>(&'a self, url: &'a str) -> Pending<'a, Result<(u16, String), Refusal>>;
}

/// The files in a folder that match a glob.
pub trait Watch: Send + Sync {
    /// Resolves if one has changed since it last resolved. It is safe to drop this future.
    fn stirred(&self) -> Pending<'_, ()>;
    /// Those that have changed since the last call.
    fn take(&self) -> Vec<String>;
    /// Blocks until every change so far can be taken, from any watch on this folder.
    fn catch_up(&self);
    /// Why changes may be missed.
    fn trouble(&self) -> Option<String>;
}

/// Task queues, which workers on other machines serve.
pub trait Queues: Send + Sync {
    fn workers<'a>(&'a self, queue: &'a str) -> Pending<'a, Result<Vec<String>, Refusal>>;
    /// Puts a tree of the folder `root` where workers can fetch it. It may block, as may the next.
    fn offer(&self, root: &str, job: &Job, cancel: &Cancel) -> Result<(), Refusal>;
    fn withdraw(&self, root: &str, request: &ArtifactId) -> Result<(), Refusal>;
    fn send<'a>(&'a self, queue: &'a str, job: Job) -> Pending<'a, Result<(), Refusal>>;
    /// It runs nothing, so it may be dropped and begun again, even after a restart.
    fn collect<'a>(&'a self, request: &'a ArtifactId) -> Pending<'a, Result<Receipt, Refusal>>;
    fn call_off<'a>(&'a self, request: &'a ArtifactId) -> Pending<'a, Result<(), Refusal>>;
}

/// One project folder. Every call may block.
pub trait Folder: Send + Sync {
    /// The same folder as an agent may see it.
    fn for_agents(self: Arc<Self>) -> Arc<dyn Folder>;
    /// The same folder as anyone but the operator and their agents may see it.
    fn for_visitors(self: Arc<Self>) -> Arc<dyn Folder>;
    /// The same folder, with its commands run there.
    fn placed(self: Arc<Self>, placement: &Placement) -> Arc<dyn Folder>;
    /// What would run containers of `image`.
    fn container_engine(&self, image: &str) -> Result<Engine, String>;
    fn confinement(&self) -> Confined;
    fn exists(&self, path: &str) -> bool;
    fn list(&self, dir: Option<&str>) -> Result<Listing, Refusal>;
    fn read(&self, path: &str, range: Option<LineRange>) -> Result<Excerpt, Refusal>;
    /// A text and the digest of the same bytes.
    fn read_whole(&self, path: &str, limit_bytes: u64) -> Result<(String, FileDigest), Refusal>;
    fn read_bytes(&self, path: &str, limit_bytes: u64) -> Result<(Vec<u8>, FileDigest), Refusal>;
    fn image(&self, path: &str) -> Result<(Image, FileDigest), Refusal>;
    /// Those that apply to a file or folder, from the root down.
    fn instructions(&self, path: &str) -> Vec<Instruction>;
    fn search(&self, query: &str, path: Option<&str>) -> Result<Matches, Refusal>;
    fn hash(&self, path: &str) -> Result<Option<ContentHash>, Refusal>;
    fn digests(&self, paths: &[String]) -> Result<Vec<FileDigest>, Refusal>;
    /// The temporary files that an interrupted change left near `paths`.
    fn leftovers(&self, paths: &[String]) -> Vec<String>;
    /// In the whole repository, without caches and installed packages.
    fn ignored_files(&self) -> Result<Vec<String>, Refusal>;
    fn git_state(&self) -> Result<GitState, Refusal>;
    /// Against HEAD. Without Git it is [`Refusal::NoBaseline`].
    fn diff(&self, path: Option<&str>) -> Result<Diff, Refusal>;
    fn snapshot(&self) -> Result<Snapshot, Refusal>;
    fn capture(&self) -> Result<Capture, Refusal>;
    fn is_retained(&self, candidate: &Candidate) -> Result<bool, Refusal>;
    fn compare(&self, from: &TreeId, to: &TreeId, path: Option<&str>) -> Result<Diff, Refusal>;
    /// With far more of its text, for a reader who turns pages.
    fn compare_at_length(&self, from: &TreeId, to: &TreeId) -> Result<Diff, Refusal> {
        self.compare(from, to, None)
    }
    /// Those of `paths` that `tree` holds no file for.
    fn absent_from(&self, tree: &TreeId, paths: Vec<String>) -> Result<Vec<String>, Refusal>;
    /// The bytes that `tree` has at each path.
    fn files_at(&self, tree: &TreeId, paths: &[String]) -> Result<Vec<Content>, Refusal>;
    /// `tree` with these files in place of its own.
    fn with_files(&self, tree: &TreeId, files: Vec<(String, Content)>) -> Result<TreeId, Refusal>;
    /// Which of the differences between two snapshots come of `acts`.
    fn share(&self, start: &TreeId, end: &TreeId, acts: &[Act]) -> Result<Share, Refusal>;
    /// To be held while a command runs, so that [`Self::share`] knows when a crash ended it.
    fn heartbeat(&self) -> Box<dyn Send> {
        Box::new(())
    }
    /// The secrets in its credential files.
    fn secrets(&self) -> Vec<String> {
        Vec::new()
    }
    /// Moves what an earlier format kept in the project to Marina's home.
    fn migrate(&self) {}
    /// The workspace's part of the commit at HEAD.
    fn head_tree(&self) -> Result<Option<TreeId>, Refusal>;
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
    fn detect(&self, changed: &[String]) -> Option<Project>;
    /// Why the steps could not run, as far as files show it.
    fn obstacle(&self, _steps: &[Step], _changed: &[String]) -> Option<NotReady> {
        None
    }
    /// The ignored files that a copy of `capture` could be lent.
    fn lendable(&self, _capture: &Capture) -> Result<Vec<String>, Refusal> {
        Ok(Vec::new())
    }
    /// Validates a change and writes nothing.
    fn prepare(&self, change: &Change) -> Result<Prepared, Refusal>;
    fn live(&self) -> Arc<dyn Site>;

    // The rest act, as do a site and a prepared change's `commit`. Each needs a durable intent first.
    fn retain(&self, tree: &TreeId, name: &str, retention: Retention) -> Result<(), Refusal>;
    fn retain_candidate(&self, capture: &Capture, name: &str) -> Result<Candidate, Refusal>;
    fn retire(&self, candidate: &Candidate) -> Result<(), Refusal>;
    fn copy_candidate(&self, capture: &Capture, lending: &Lending) -> Result<Arc<dyn Site>, Refusal>;
    /// With the digests of the bytes that were copied.
    fn copy_files(&self, paths: &[String]) -> Result<(Arc<dyn Site>, Vec<FileDigest>), Refusal>;
    /// A snapshot among the live folder's ignored files, less those `withheld`.
    fn copy_tree(&self, tree: &TreeId, withheld: &[String]) -> Result<Arc<dyn Site>, Refusal>;
    fn add_worktree(&self, path: &str) -> Result<Worktree, Refusal>;
    fn remove_worktree(&self, worktree: &Worktree) -> Result<(), Refusal>;
    fn fetch_image(
        &self,
        image: &str,
        progress: &mut dyn FnMut(&str),
        cancel: &Cancel,
    ) -> Result<(), Refusal>;
    fn shoot(&self, _batch: &Batch, _cancel: &Cancel) -> Result<Vec<Taken>, Refusal> {
        Err(Refusal::Outside("There is no browser here.".to_owned()))
    }
    /// Removes the copies and containers that a crash left.
    fn sweep(&self) -> Result<(), Refusal>;
}

/// Where checks run: the live folder, or a copy that is removed on drop. Every call may block.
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
    /// For a candidate whose files the checks changed: what it has become, and which files those are.
    fn successor(&self) -> Result<Option<(Capture, Vec<String>)>, Refusal>;
    /// Those of `files` that no longer have their digest here.
    fn altered(&self, files: &[FileDigest]) -> Vec<String>;
}

pub struct Prepared {
    pub writes: Vec<FileWrite>,
    pub diff: Diff,
    /// Those that it puts into credential files.
    pub secrets: Vec<String>,
    /// Stores the files as they are and as they will be, with the checkpoints.
    pub keep: Box<dyn FnOnce() -> Result<Vec<Rewrite>, Refusal> + Send>,
    /// Writes every file or none.
    pub commit: Box<dyn FnOnce() -> Result<(), Refusal> + Send>,
}

/// Time, and whatever takes time.
pub trait Clock: Send + Sync {
    fn now(&self) -> Timestamp;
    fn sleep(&self, duration: Duration) -> Pending<'static, ()>;
    /// The first after now, in this clock's time zone.
    fn next_tick(&self, schedule: &Schedule) -> Option<Timestamp> {
        schedule.next_after(self.now(), &chrono::Utc)
    }
    /// Runs a job that may block, away from the actors' thread.
    fn offload(&self, job: Box<dyn FnOnce() + Send>);
}

pub trait Ids: Send + Sync {
    /// Letters, digits and dashes that no earlier call returned.
    fn token(&self) -> String;
    /// Letters and digits that nobody can guess.
    fn secret(&self) -> String;
    /// Stands for this journal on this machine. A copy of it, even here, has another.
    fn machine(&self) -> String;
}
