//! The four things that the actors take from outside: the store, the effects, the clock and the ids.
//! Tests and simulations put their own in place of [`crate::real`].

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use marina_engine::aggregate::{Stamp, Timestamp};
use marina_engine::check::{Check, NotReady, Plan, Project, Ran, Step};
use marina_engine::ids::BlobId;
use marina_engine::refusal::Refusal;
use marina_engine::source::{
    Change, ContentHash, Diff, Excerpt, FileWrite, GitState, LineRange, Listing, Matches, Snapshot, TreeId,
};
use marina_engine::transcript::{ModelFailure, Prompt, Turn};
pub use marina_journal::Append;
pub use marina_process::Cancel;

pub type Pending<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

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
    fn close(&self) -> Result<(), Refusal>;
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
    /// `provider/model-id`, from the request or from the keys that are present.
    fn choose_model(&self, requested: Option<&str>) -> Result<String, Refusal>;
    /// Dropping the future abandons the request.
    fn ask<'a>(
        &'a self,
        prompt: &'a Prompt,
        on_text: &'a mut (dyn FnMut(&str) + Send),
    ) -> Pending<'a, Result<Turn, ModelFailure>>;
    /// Values that must never be stored.
    fn secrets(&self) -> Vec<String>;
}

/// One project folder: its files and its checks. Every call may block.
pub trait Folder: Send + Sync {
    fn exists(&self, path: &str) -> bool;
    fn list(&self, dir: Option<&str>) -> Result<Listing, Refusal>;
    fn read(&self, path: &str, range: Option<LineRange>) -> Result<Excerpt, Refusal>;
    fn search(&self, query: &str, path: Option<&str>) -> Result<Matches, Refusal>;
    fn hash(&self, path: &str) -> Result<Option<ContentHash>, Refusal>;
    fn git_state(&self) -> Result<GitState, Refusal>;
    /// Against HEAD. Without Git it is [`Refusal::NoBaseline`].
    fn diff(&self, path: Option<&str>) -> Result<Diff, Refusal>;
    fn snapshot(&self) -> Result<Snapshot, Refusal>;
    fn compare(&self, from: &TreeId, to: &TreeId, path: Option<&str>) -> Result<Diff, Refusal>;
    fn detect(&self, changed: &[String]) -> Option<Project>;
    /// Validates a change and writes nothing.
    fn prepare(&self, change: &Change) -> Result<Prepared, Refusal>;

    // These three act, as does a prepared change's `commit`. Each needs a durable intent first.
    fn retain(&self, tree: &TreeId, name: &str) -> Result<(), Refusal>;
    fn plan(&self, steps: &[Step], changed: &[String], cancel: &Cancel) -> Result<Plan, NotReady>;
    fn run(&self, check: &Check, cancel: &Cancel) -> Ran;
}

pub struct Prepared {
    pub writes: Vec<FileWrite>,
    pub diff: Diff,
    /// Writes every file or none.
    pub commit: Box<dyn FnOnce() -> Result<(), Refusal> + Send>,
}

pub trait Clock: Send + Sync {
    fn now(&self) -> Timestamp;
    fn sleep(&self, duration: Duration) -> Pending<'static, ()>;
}

pub trait Ids: Send + Sync {
    /// Letters, digits and dashes that no earlier call returned.
    fn token(&self) -> String;
}

/// Runs a call that may block, away from the actors' thread.
pub(crate) async fn blocking<T: Send + 'static>(
    call: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Refusal> {
    tokio::task::spawn_blocking(call).await.map_err(|_| Refusal::Internal("an effect panicked"))
}
