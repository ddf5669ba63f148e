//! The seams as they are in production: sled, the file system, processes, providers and the wall clock.

use std::collections::HashMap;
use std::fmt::Display;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use marina_engine::aggregate::{Stamp, Timestamp};
use marina_engine::check::{Check, NotReady, Plan, Project, Ran, Step};
use marina_engine::ids::{BlobId, Name};
use marina_engine::refusal::Refusal;
use marina_engine::source::{
    Change, ContentHash, Diff, Excerpt, GitState, LineRange, Listing, Matches, Snapshot, TreeId,
};
use marina_engine::transcript::{ModelFailure, Prompt, Turn};
pub use marina_journal::Error as JournalError;
use marina_journal::Journal;
use marina_model::Models;
use marina_runner::Runner;
use marina_workspace::Workspace;
use parking_lot::Mutex;

use crate::seams::{Append, Cancel, Clock, Effects, Entry, Folder, Ids, Pending, Prepared, Seams, Store};

pub struct Settings {
    /// Holds the journal, and whatever else this world keeps.
    pub state_dir: PathBuf,
    /// Never treated as part of a project, even one that contains it.
    pub marina_home: PathBuf,
    pub check_time_limit: Duration,
}

pub fn seams(settings: Settings) -> Result<Seams, JournalError> {
    let store = Arc::new(Journal::open(&settings.state_dir.join("journal"))?);
    let models = Models::new(|name| std::env::var(name).ok());
    let effects = Arc::new(Machine { settings, models, folders: Mutex::default() });
    Ok(Seams { store, effects, clock: Arc::new(WallClock), ids: Arc::new(RandomIds) })
}

fn journal(error: impl Display) -> Refusal {
    Refusal::Journal(error.to_string())
}

fn outside(error: impl Display) -> Refusal {
    Refusal::Outside(error.to_string())
}

impl Store for Journal {
    fn append(&self, append: Append) -> Pending<'static, Result<u64, Refusal>> {
        let durable = Self::append(self, append);
        Box::pin(async { durable.await.map_err(journal) })
    }

    fn read(&self, stream: &str, after_version: u64) -> Box<dyn Iterator<Item = Result<Entry, Refusal>>> {
        Box::new(self.read_stream(stream, after_version).map(|record| {
            let record = record.map_err(journal)?;
            let stamp = Stamp { by: Name(record.actor), at: Timestamp(record.at_ms) };
            Ok(Entry { version: record.version, stamp, payload: record.payload })
        }))
    }

    fn unsettled_streams(&self) -> Result<Vec<String>, Refusal> {
        Self::unsettled_streams(self).map_err(journal)
    }

    fn put_blob(&self, bytes: &[u8]) -> Result<BlobId, Refusal> {
        Self::put_blob(self, bytes).map(|hash| BlobId(hash.to_string())).map_err(journal)
    }

    fn blob(&self, id: &BlobId) -> Result<Vec<u8>, Refusal> {
        Self::blob(self, &id.0.parse().map_err(journal)?).map_err(journal)
    }

    fn close(&self) -> Result<(), Refusal> {
        Self::close(self).map_err(journal)
    }
}

struct Machine {
    settings: Settings,
    models: Models,
    folders: Mutex<HashMap<String, Arc<dyn Folder>>>,
}

impl Effects for Machine {
    fn folder(&self, root: &str) -> Arc<dyn Folder> {
        let Settings { state_dir, marina_home, check_time_limit } = &self.settings;
        let open = || -> Arc<dyn Folder> {
            let workspace = Workspace::new(root.into(), state_dir.join("workspace"), marina_home.clone());
            let runner = Runner::new(root.into(), state_dir.join("checks"), *check_time_limit);
            Arc::new(HostFolder { workspace, runner })
        };
        self.folders.lock().entry(root.to_owned()).or_insert_with(open).clone()
    }

    fn choose_model(&self, requested: Option<&str>) -> Result<String, Refusal> {
        self.models.choose(requested).map_err(outside)
    }

    fn ask<'a>(
        &'a self,
        prompt: &'a Prompt,
        on_text: &'a mut (dyn FnMut(&str) + Send),
    ) -> Pending<'a, Result<Turn, ModelFailure>> {
        Box::pin(self.models.complete(prompt, on_text))
    }

    fn secrets(&self) -> Vec<String> {
        self.models.secrets()
    }
}

struct HostFolder {
    workspace: Workspace,
    runner: Runner,
}

impl Folder for HostFolder {
    fn exists(&self, path: &str) -> bool {
        self.workspace.exists(path)
    }

    fn list(&self, dir: Option<&str>) -> Result<Listing, Refusal> {
        self.workspace.list(dir).map_err(outside)
    }

    fn read(&self, path: &str, range: Option<LineRange>) -> Result<Excerpt, Refusal> {
        self.workspace.read(path, range).map_err(outside)
    }

    fn search(&self, query: &str, path: Option<&str>) -> Result<Matches, Refusal> {
        self.workspace.search(query, path).map_err(outside)
    }

    fn hash(&self, path: &str) -> Result<Option<ContentHash>, Refusal> {
        self.workspace.hash(path).map_err(outside)
    }

    fn git_state(&self) -> Result<GitState, Refusal> {
        self.workspace.git_state().map_err(outside)
    }

    fn diff(&self, path: Option<&str>) -> Result<Diff, Refusal> {
        self.workspace.diff(path).map_err(|error| match error {
            marina_workspace::Error::NoRepository => Refusal::NoBaseline,
            other => outside(other),
        })
    }

    fn snapshot(&self) -> Result<Snapshot, Refusal> {
        self.workspace.snapshot().map_err(outside)
    }

    fn compare(&self, from: &TreeId, to: &TreeId, path: Option<&str>) -> Result<Diff, Refusal> {
        self.workspace.compare(from, to, path).map_err(outside)
    }

    fn detect(&self, changed: &[String]) -> Option<Project> {
        self.runner.detect(changed)
    }

    fn prepare(&self, change: &Change) -> Result<Prepared, Refusal> {
        let prepared = self.workspace.prepare(change).map_err(outside)?;
        let (writes, diff) = (prepared.writes().to_vec(), prepared.diff().clone());
        Ok(Prepared { writes, diff, commit: Box::new(|| prepared.commit().map_err(outside)) })
    }

    fn retain(&self, tree: &TreeId, name: &str) -> Result<(), Refusal> {
        self.workspace.retain(tree, name).map_err(outside)
    }

    fn plan(&self, steps: &[Step], changed: &[String], cancel: &Cancel) -> Result<Plan, NotReady> {
        self.runner.plan(steps, changed, cancel)
    }

    fn run(&self, check: &Check, cancel: &Cancel) -> Ran {
        self.runner.run(check, cancel)
    }
}

struct WallClock;

impl Clock for WallClock {
    fn now(&self) -> Timestamp {
        Timestamp(chrono::Utc::now().timestamp_millis())
    }

    fn sleep(&self, duration: Duration) -> Pending<'static, ()> {
        Box::pin(tokio::time::sleep(duration))
    }
}

struct RandomIds;

impl Ids for RandomIds {
    fn token(&self) -> String {
        uuid::Uuid::new_v4().to_string().chars().take(12).collect()
    }
}
