//! The seams as they are in production: sled, the file system, processes, providers and the wall clock.

mod customs;
mod data_roots;
mod folder;
mod job_log;
mod kept;
mod monitors;
mod projects;
#[cfg(feature = "temporal")]
mod queues;
#[cfg(feature = "temporal")]
mod remote_checker;
mod shots;
mod site;
mod snapshots;
mod store;
mod variants;

use std::collections::HashMap;
use std::fmt::Display;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

pub use marina_container::Containers;
use marina_engine::agents::native::{Harness, Launch, Runtime};
use marina_engine::agents::transcript::{ModelFacts, Prompt, Turn};
use marina_engine::automation::Schedule;
use marina_engine::base::aggregate::Timestamp;
use marina_engine::base::refusal::Refusal;
use marina_engine::base::refusal::model::ModelFailure;
use marina_engine::project::mcp::{Answer, Exchange};
use marina_engine::project::source::DataRoots;
pub use marina_journal::Error as JournalError;
use marina_model::Models;
pub use marina_native::{HeadlessOptions, Settings as NativeSettings};
pub use marina_runner::distrust;
pub use marina_workspace::Limits;
use parking_lot::Mutex;
use sha2::{Digest, Sha256};

pub use self::data_roots::data_roots;
use self::folder::HostFolder;
pub use self::job_log::JobLog;
pub use self::kept::garbage::{Freed, collect_garbage};
pub use self::kept::moves::{first_root, follow_move, follow_repository};
use self::monitors::HostMonitors;
#[cfg(feature = "temporal")]
pub use self::remote_checker::RemoteChecker;
pub(crate) use self::snapshots::Snapshots;
use self::store::Disk;
use crate::runtime::seams::{
    Clock, Effects, Folder, Ids, Monitors, NativeLine, Page, Pending, Queues, Sandboxes, Seams, Store,
};
use marina_engine::agents::ledger::Money;
use marina_engine::agents::transcript::Piece;
use marina_engine::base::refusal::{RemoteFault, SandboxFault, WorkerFault};
use marina_engine::isolation::sandbox;
use marina_engine::project::mcp::Brought;
pub use marina_sandbox::{FlywheelSettings as Flywheel, Settings as SandboxSettings};
use url::Url;

pub struct Settings {
    /// Holds the journal, and whatever else this world keeps.
    pub state_dir: PathBuf,
    /// Never treated as part of a project, even one that contains it.
    pub marina_home: PathBuf,
    pub check_time_limit: Duration,
    pub limits: Limits,
    pub guards: Guards,
    pub containers: Containers,
    pub data_roots: DataRoots,
    pub models: Models,
    pub mcp: marina_mcp::Servers,
    pub natives: Option<NativeSettings>,
    /// The browser for pictures of pages, if the user has named one.
    pub chrome: Option<String>,
    pub temporal: Temporal,
    pub sandboxes: SandboxSettings,
}

/// Remote verification.
#[derive(Clone, Default)]
pub struct Temporal {
    pub address: String,
    pub namespace: String,
    pub api_key: Option<String>,
    /// The Git remote that trees travel through. Without one there is no remote verification.
    pub trees: Option<String>,
    /// A remote checker that is silent for this long is lost.
    pub silence: Duration,
}

/// What checks and agents are kept from. The default is the strictest.
#[derive(Clone, Debug, Default)]
pub struct Guards {
    pub is_unconfined: bool,
    pub writable_paths: Vec<PathBuf>,
    /// The names of variables that checks get though they are named like credentials.
    pub passed_variables: Vec<String>,
    /// Agents may read files that are named like credentials.
    pub shares_credentials: bool,
}

pub fn seams(settings: Settings) -> Result<Seams, JournalError> {
    let journal = settings.state_dir.join("journal");
    Ok(around(Arc::new(Disk::open(&journal)?), &journal, settings))
}

/// `store` holds what the folder `journal` does.
pub(crate) fn around(store: Arc<dyn Store>, journal: &Path, settings: Settings) -> Seams {
    #[cfg(feature = "temporal")]
    let queues =
        queues::TemporalQueues::new(&settings).map(|own| Arc::new(own) as _).ok_or(RemoteFault::NoTrees);
    #[cfg(not(feature = "temporal"))]
    let queues = Err(RemoteFault::NotBuilt);
    let sandboxes = settings.sandboxes.providers(&settings.containers);
    let monitors = Arc::new(HostMonitors::new(&settings.marina_home));
    let effects = Arc::new(Machine { settings, folders: Mutex::default(), queues, sandboxes, monitors });
    Seams { store, effects, clock: Arc::new(WallClock), ids: Arc::new(RandomIds { machine: stamp(journal) }) }
}

/// The id of this journal on this machine. It is worked out and not stored, so that it cannot be copied.
/// A folder that is copied or imported is born anew.
fn stamp(journal: &Path) -> String {
    let host = std::fs::read("/etc/machine-id").ok().filter(|id| !id.trim_ascii().is_empty());
    let host = host.unwrap_or_else(|| gethostname::gethostname().into_encoded_bytes());
    let birth = journal.metadata().map(|folder| (folder.ino(), folder.created().ok()));
    hex::encode(&Sha256::new().chain_update(host).chain_update(format!("{:?}", birth.ok())).finalize()[..16])
}

fn refused(error: marina_workspace::Error) -> Refusal {
    match error {
        marina_workspace::Error::Git { .. }
        | marina_workspace::Error::UnknownTree(_)
        | marina_workspace::Error::Process(_)
        | marina_workspace::Error::Io { .. } => Refusal::Broken(error.to_string()),
        other => Refusal::Declined(other.to_string()),
    }
}

fn outside(error: impl Display) -> Refusal {
    Refusal::Declined(error.to_string())
}

struct Machine {
    settings: Settings,
    folders: Mutex<HashMap<String, Arc<dyn Folder>>>,
    queues: Result<Arc<dyn Queues>, RemoteFault>,
    /// The first is the one for new sandboxes.
    sandboxes: Vec<Arc<dyn Sandboxes>>,
    monitors: Arc<dyn Monitors>,
}

impl Effects for Machine {
    fn folder(&self, root: &str) -> Arc<dyn Folder> {
        let open = || -> Arc<dyn Folder> { Arc::new(HostFolder::new(root, &self.settings)) };
        self.folders.lock().entry(root.to_owned()).or_insert_with(open).clone()
    }

    fn locate(&self, path: &str) -> Result<String, Refusal> {
        projects::locate(path, &self.settings.marina_home)
    }

    fn discover(&self, root: &str) -> Vec<String> {
        projects::discover(root)
    }

    fn data_roots(&self) -> DataRoots {
        self.settings.data_roots.clone()
    }

    fn choose_model(&self, requested: Option<&str>) -> Result<String, Refusal> {
        self.settings.models.choose(requested).map_err(outside)
    }

    fn model_facts(&self, model: &str) -> ModelFacts {
        self.settings.models.facts(model)
    }

    fn discover_models<'a>(&'a self, model: Option<&'a str>) -> Pending<'a, ()> {
        Box::pin(self.settings.models.discover(model))
    }

    fn spent_on(&self, day: i64) -> Result<Money, Refusal> {
        kept::spend::total(&self.settings.marina_home, day)
    }

    fn add_spend(&self, day: i64, cost: Money) -> Result<(), Refusal> {
        kept::spend::add(&self.settings.marina_home, day, cost)
    }

    fn reachable_models(&self) -> Vec<ModelFacts> {
        self.settings.models.reachable()
    }

    fn ask<'a>(
        &'a self,
        prompt: &'a Prompt,
        show: &'a mut (dyn FnMut(Piece) + Send),
    ) -> Pending<'a, Result<Turn, ModelFailure>> {
        Box::pin(self.settings.models.complete(prompt, show))
    }

    fn mcp_servers(&self) -> Vec<String> {
        self.settings.mcp.names()
    }

    fn bring_mcp_servers(&self, servers: Vec<Brought>) -> Box<dyn Send + Sync> {
        self.settings.mcp.bring(servers)
    }

    fn ask_mcp<'a>(
        &'a self,
        exchange: &'a Exchange,
        stop: Pending<'a, ()>,
    ) -> Pending<'a, Result<Answer, Refusal>> {
        Box::pin(self.settings.mcp.ask(exchange, stop))
    }

    fn fetch<'a>(&'a self, url: &'a Url) -> Pending<'a, Result<Page, Refusal>> {
        Box::pin(async move {
            marina_http::page::get(url).await.map_err(|why| outside(format!("Cannot fetch {url}: {why}.")))
        })
    }

    fn find_native(&self, runtime: &Runtime) -> Result<(), Refusal> {
        let settings = self.settings.natives.as_ref().ok_or(WorkerFault::OnServer)?;
        marina_native::find(runtime, settings).map(drop).map_err(outside)
    }

    fn detect_harness(&self) -> Option<Harness> {
        marina_native::detect(self.settings.natives.as_ref()?)
    }

    fn start_native(&self, launch: &Launch) -> Result<NativeLine, Refusal> {
        let settings = self.settings.natives.as_ref().ok_or(WorkerFault::OnServer)?;
        marina_native::start(launch, settings).map_err(outside)
    }

    fn queues(&self) -> Result<Arc<dyn Queues>, Refusal> {
        Ok(self.queues.clone()?)
    }

    fn sandboxes(&self, provider: Option<sandbox::Provider>) -> Result<Arc<dyn Sandboxes>, Refusal> {
        let found = self.sandboxes.iter().find(|known| provider.is_none_or(|wanted| known.kind() == wanted));
        Ok(found.cloned().ok_or(SandboxFault::NoToken)?)
    }

    fn monitors(&self) -> Arc<dyn Monitors> {
        self.monitors.clone()
    }

    fn is_job_running(&self, id: &str) -> bool {
        marina_kit::is_running(&self.settings.marina_home, id)
    }

    fn secrets(&self) -> Vec<String> {
        let Settings { models, mcp, temporal, sandboxes, .. } = &self.settings;
        let keys = temporal.api_key.iter().chain(sandboxes.flywheel.iter().map(|flywheel| &flywheel.token));
        [models.secrets(), mcp.secrets(), keys.cloned().collect()].concat()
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

    fn next_tick(&self, schedule: &Schedule) -> Option<Timestamp> {
        schedule.next_after(self.now(), &chrono::Local)
    }

    fn offload(&self, job: Box<dyn FnOnce() + Send>) {
        tokio::task::spawn_blocking(job);
    }
}

struct RandomIds {
    machine: String,
}

impl Ids for RandomIds {
    fn token(&self) -> String {
        uuid::Uuid::new_v4().to_string().chars().take(12).collect()
    }

    fn machine(&self) -> String {
        self.machine.clone()
    }

    fn secret(&self) -> String {
        [(); 2].map(|()| uuid::Uuid::new_v4().simple().to_string()).concat()
    }
}
