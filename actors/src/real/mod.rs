//! The seams as they are in production: sled, the file system, processes, providers and the wall clock.

mod folder;
mod site;
mod variants;

use std::collections::HashMap;
use std::fmt::Display;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use marina_engine::aggregate::{Stamp, Timestamp};
use marina_engine::ids::{BlobId, Name};
use marina_engine::refusal::Refusal;
use marina_engine::transcript::{ModelFailure, Prompt, Turn};
pub use marina_journal::Error as JournalError;
use marina_journal::Journal;
use marina_model::Models;
pub use marina_workspace::Limits;
use parking_lot::Mutex;

use self::folder::HostFolder;
use crate::seams::{Append, Clock, Effects, Entry, Folder, Ids, Pending, Seams, Store};

pub struct Settings {
    /// Holds the journal, and whatever else this world keeps.
    pub state_dir: PathBuf,
    /// Never treated as part of a project, even one that contains it.
    pub marina_home: PathBuf,
    pub check_time_limit: Duration,
    pub limits: Limits,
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
        let open = || -> Arc<dyn Folder> { Arc::new(HostFolder::new(root, &self.settings)) };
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
