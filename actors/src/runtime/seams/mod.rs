//! The four things that the actors take from outside: the store, the effects, the clock and the ids.
//! Tests and simulations put their own in place of [`crate::real`].

mod folder;

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use marina_engine::agents::native::{AgentInput, Harness, Launch, Runtime, Signal};
use marina_engine::agents::transcript::{ModelFacts, Prompt, Turn};
use marina_engine::automation::{FileGlob, Schedule};
use marina_engine::base::aggregate::{Stamp, Timestamp};
use marina_engine::base::ids::{ArtifactId, BlobId};
use marina_engine::base::refusal::Refusal;
use marina_engine::base::refusal::model::ModelFailure;
use marina_engine::evidence::remote::{Job, Receipt};
use marina_engine::isolation::sandbox;
use marina_engine::project::mcp::{Answer, Exchange};
use marina_engine::project::source::DataRoots;
use tokio::sync::mpsc;

pub use self::folder::{Files, Folder, Prepared, ShellOrder, Site, Sites, Trees};
use marina_engine::agents::ledger::Money;
use marina_engine::agents::transcript::Piece;
use marina_engine::project::mcp::Brought;
pub use marina_http::page::Page;
pub use marina_journal::{Append, Records};
pub use marina_process::Cancel;
pub use marina_sandbox::Provider as Sandboxes;
use url::Url;

pub type Pending<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

pub type NativeLine = (mpsc::UnboundedSender<AgentInput>, mpsc::Receiver<Signal>);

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
    /// A snapshot may be lost or torn.
    fn save_snapshot(&self, stream: &str, bytes: &[u8]);
    /// Every stream in the journal's own order, with its hash chain.
    fn records(&self) -> Result<Records, Refusal> {
        Err(Refusal::Declined("This world's journal is not on disk, so it has no timeline.".to_owned()))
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
    /// Asks a local server about `model`, or each about all of its own, for the calls above and below. It only reads.
    fn discover_models<'a>(&'a self, _model: Option<&'a str>) -> Pending<'a, ()> {
        Box::pin(std::future::ready(()))
    }
    /// What all the worlds under Marina's home have spent on that day.
    fn spent_on(&self, _day: i64) -> Result<Money, Refusal> {
        Ok(Money(0))
    }
    fn add_spend(&self, _day: i64, _cost: Money) -> Result<(), Refusal> {
        Ok(())
    }
    /// The known models of each provider that has a key.
    fn reachable_models(&self) -> Vec<ModelFacts>;
    /// Dropping the future abandons the request.
    fn ask<'a>(
        &'a self,
        prompt: &'a Prompt,
        show: &'a mut (dyn FnMut(Piece) + Send),
    ) -> Pending<'a, Result<Turn, ModelFailure>>;
    fn mcp_servers(&self) -> Vec<String>;
    /// Adds MCP servers until the result is dropped.
    fn bring_mcp_servers(&self, _servers: Vec<Brought>) -> Box<dyn Send + Sync> {
        Box::new(())
    }
    /// Asking a server needs a durable intent first, and gives up when `stop` resolves.
    fn ask_mcp<'a>(
        &'a self,
        exchange: &'a Exchange,
        stop: Pending<'a, ()>,
    ) -> Pending<'a, Result<Answer, Refusal>>;
    /// One request, which needs a durable intent first. Dropping the future abandons it.
    fn fetch<'a>(&'a self, url: &'a Url) -> Pending<'a, Result<Page, Refusal>> {
        Box::pin(std::future::ready(Err(Refusal::Declined(format!(
            "Nothing is fetched here, so {url} is not."
        )))))
    }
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
    /// Starting an agent needs a durable intent first. The process ends when the sender is dropped.
    /// The call may block.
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
    fn changed(&self) -> Pending<'_, ()>;
    /// The files that have changed since the last call.
    fn take(&self) -> Vec<String>;
    /// Blocks until every change so far can be taken, from any watch on this folder.
    fn catch_up(&self);
    /// Why changes may be missed.
    fn trouble(&self) -> Option<String>;
}

/// Task queues, which remote checkers serve.
pub trait Queues: Send + Sync {
    fn checkers<'a>(&'a self, queue: &'a str) -> Pending<'a, Result<Vec<String>, Refusal>>;
    /// Puts a tree of the folder `root` where remote checkers can fetch it. It may block, as may the next.
    fn offer(&self, root: &str, job: &Job, cancel: &Cancel) -> Result<(), Refusal>;
    fn withdraw(&self, root: &str, request: &ArtifactId) -> Result<(), Refusal>;
    fn send<'a>(&'a self, queue: &'a str, job: Job) -> Pending<'a, Result<(), Refusal>>;
    /// Waits for a job's receipt. That runs nothing, so it may be dropped and begun again, even after a restart.
    fn collect<'a>(&'a self, request: &'a ArtifactId) -> Pending<'a, Result<Receipt, Refusal>>;
    fn call_off<'a>(&'a self, request: &'a ArtifactId) -> Pending<'a, Result<(), Refusal>>;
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
