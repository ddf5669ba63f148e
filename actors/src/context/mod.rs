//! What every command runs in: the world that all share, its caller, and that caller's session.

pub(crate) mod audience;
pub(crate) mod authority;
mod caller;
pub(crate) mod jobs;
pub(crate) mod processes;
mod scope;
pub(crate) mod triggers;
pub(crate) mod workforce;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use marina_engine::agents::agent::Agent;
use marina_engine::agents::ledger::Ledger;
use marina_engine::agents::worker::Worker;
use marina_engine::automation::{Automations, Home};
use marina_engine::base::ids::{ArtifactId, JobId, Name, SessionId, TaskId};
use marina_engine::base::limits;
use marina_engine::base::refusal::Refusal;
use marina_engine::base::text::Stored;
use marina_engine::comment::Threads;
use marina_engine::evidence::inspection::Inspection;
use marina_engine::evidence::proof::Variants;
use marina_engine::project::check::Argv;
use marina_engine::project::source::TreeId;
use marina_engine::project::workspace::Workspace;
use marina_engine::session::{Kind, Session};
use marina_engine::verb::{Call, Delivery, Reply};
use marina_engine::world::approval::{Approvals, ExecMode};
use marina_engine::world::board::Board;
use marina_engine::world::inbox::Inbox;
use marina_engine::world::quota::Quota;
use marina_engine::world::resident::Resident;
use marina_engine::world::{self, World};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use self::audience::Audience;
pub use self::caller::Background;
pub(crate) use self::caller::Caller;
use self::jobs::Jobs;
use self::processes::Processes;
pub(crate) use self::scope::{Attendance, Permit, Scope, produced};
use self::triggers::Triggers;
use self::workforce::Workforce;
use crate::audit::Timeline;
use crate::runtime::config::Config;
use crate::runtime::host::HostServices;
use crate::runtime::registry::{Handle, Registry, workspace_key};
use crate::runtime::seams::{Clock, Effects, Ids, Pending, Store};

pub(crate) struct Shared {
    pub(crate) store: Arc<dyn Store>,
    pub(crate) clock: Arc<dyn Clock>,
    pub(crate) effects: Arc<dyn Effects>,
    pub(crate) ids: Arc<dyn Ids>,
    pub(crate) reentry: Reentry,
    pub(crate) services: Arc<HostServices>,
    pub(crate) config: Config,
    pub(crate) actors: Registry,
    pub(crate) audience: Audience,
    pub(crate) workforce: Arc<Workforce>,
    pub(crate) processes: Processes,
    pub(crate) jobs: Jobs,
    /// The jobs from tags that a task of this process sees to.
    pub(crate) mentions: Mutex<BTreeSet<JobId>>,
    pub(crate) triggers: Triggers,
    /// One lock for each owner who has used a sandbox since Marina started.
    pub(crate) sandbox_turns: Mutex<BTreeMap<Name, Arc<tokio::sync::Mutex<()>>>>,
    /// What sessions have chosen about commands outside the allowlist. It ends with the process.
    pub(crate) exec_policies: Mutex<BTreeMap<SessionId, ExecPolicy>>,
    pub(crate) quota: Mutex<Quota>,
    /// The checks of a change and then its proof both need it parsed.
    pub(crate) last_inspection: Mutex<Option<(Change, Arc<Inspection>)>>,
    /// Made when it is first asked for.
    pub(crate) timeline: Arc<Mutex<Option<Timeline>>>,
    /// Every command and attempt, so that shutdown can wait for them.
    pub(crate) tasks: TaskTracker,
    /// The waits for a remote checker's receipt. Shutdown ends them, and the checks go on.
    pub(crate) remote_waits: TaskTracker,
    /// Shutdown has begun: nothing new starts, and all but background verifications stop.
    pub(crate) closing: CancellationToken,
    /// Shutdown has run out of patience: background verifications stop too.
    pub(crate) aborting: CancellationToken,
}

/// The only two ways from work that a command started back to the top: agents give commands, and messages wake agents.
pub(crate) struct Reentry {
    pub(crate) execute: Execute,
    pub(crate) wake: fn(&Arc<Shared>, Sleeper) -> Delivery,
}

type Execute = fn(&Arc<Caller>, Call) -> Pending<'_, Result<Reply, Refusal>>;

/// An agent for whom a message waits.
pub(crate) enum Sleeper {
    Hosted(Name),
    Native { worker: Handle<Worker>, is_from_person: bool },
}

impl Shared {
    pub(crate) async fn world(&self) -> Result<Handle<World>, Refusal> {
        self.actors.get("main").await
    }

    pub(crate) async fn workspace(&self, root: &str) -> Result<Handle<Workspace>, Refusal> {
        self.actors.get(&workspace_key(&self.config.filed(root))).await
    }

    /// The workspace that has the rules for `root`. A worker's worktree goes by its project's.
    pub(crate) async fn rulebook(&self, root: &str) -> Result<Handle<Workspace>, Refusal> {
        let is_worktree =
            self.config.worktrees.as_ref().is_some_and(|top| std::path::Path::new(root).starts_with(top));
        self.workspace(if is_worktree { &self.config.default_root } else { root }).await
    }

    pub(crate) async fn session(&self, id: &SessionId) -> Result<Handle<Session>, Refusal> {
        self.actors.get(&id.0).await
    }

    pub(crate) async fn resident(&self, name: &Name) -> Result<Handle<Resident>, Refusal> {
        self.actors.get(&name.0).await
    }

    pub(crate) async fn agent(&self, name: &Name) -> Result<Handle<Agent>, Refusal> {
        self.actors.get(&name.0).await
    }

    pub(crate) async fn inbox(&self, name: &Name) -> Result<Handle<Inbox>, Refusal> {
        self.actors.get(&name.0).await
    }

    pub(crate) async fn board(&self) -> Result<Handle<Board>, Refusal> {
        self.actors.get("main").await
    }

    pub(crate) async fn threads(&self) -> Result<Handle<Threads>, Refusal> {
        self.actors.get("main").await
    }

    pub(crate) async fn ledger(&self) -> Result<Handle<Ledger>, Refusal> {
        self.actors.get("main").await
    }

    pub(crate) async fn approvals(&self) -> Result<Handle<Approvals>, Refusal> {
        self.actors.get("main").await
    }

    pub(crate) async fn automations(&self) -> Result<Handle<Automations>, Refusal> {
        self.actors.get("main").await
    }

    /// A journal that was brought here from another machine or folder must start nothing.
    pub(crate) fn is_home(&self, home: &Home) -> bool {
        home.machine == self.ids.machine() && self.config.require_within_roots(&home.root).is_ok()
    }

    /// Whether Marina runs that resident.
    pub(crate) async fn is_hosted(&self, name: &Name) -> Result<bool, Refusal> {
        Ok(self.resident(name).await?.read(|resident| resident.owner().is_some()))
    }

    /// The native agent that a resident is, if it is one.
    pub(crate) async fn native_worker(&self, name: &Name) -> Result<Option<Handle<Worker>>, Refusal> {
        if !self.world().await?.read(|world| world.workers().contains(name)) {
            return Ok(None);
        }
        let worker = self.actors.get::<Worker>(&name.0).await?;
        Ok(worker.read(|worker| worker.post().occupant.is_native()).then_some(worker))
    }

    /// Waits for the attempts that are under way in a folder.
    pub(crate) async fn until_attempts_end(&self, root: &str) -> Result<(), Refusal> {
        for id in self.workforce.sessions() {
            let session = self.session(&id).await?;
            if session.read(|session| self.config.placed(session).root) == root {
                drop(session.turn().await);
            }
        }
        Ok(())
    }

    /// The resident whose name was typed, in whatever letter case.
    pub(crate) async fn resolve(&self, given: &str) -> Result<Name, Refusal> {
        self.world().await?.read(|world| world.resolve(given))
    }

    /// Gives the next number to a task of `session`, or with `None` of the board.
    pub(crate) async fn number_task(&self, by: &Name, session: Option<SessionId>) -> Result<TaskId, Refusal> {
        match self.world().await?.execute(by, world::Command::NumberTask(session)).await?.pop() {
            Some(world::Event::TaskNumbered { id, .. }) => Ok(id),
            _ => Err(Refusal::Internal("a task got no number")),
        }
    }

    pub(crate) fn new_id(&self, prefix: impl std::fmt::Display) -> String {
        format!("{prefix}_{}", self.ids.token())
    }

    pub(crate) fn new_artifact_id(&self, kind: Kind) -> ArtifactId {
        ArtifactId(self.new_id(kind))
    }

    /// Makes a text fit for an event. A blob is durable before this returns.
    pub(crate) async fn store_text(&self, text: String) -> Result<Stored, Refusal> {
        if text.len() <= limits::INLINE_TEXT_BYTES {
            return Ok(Stored::Inline(text));
        }
        let (services, mut bytes) = (self.services.clone(), text.into_bytes());
        services.codec.mask(&mut bytes);
        self.services.blocking(move || services.store.put_blob(&bytes).map(Stored::Blob)).await?
    }

    pub(crate) async fn load_text(&self, stored: &Stored) -> Result<String, Refusal> {
        let (store, id) = match stored {
            Stored::Inline(text) => return Ok(text.clone()),
            Stored::Blob(id) => (self.store.clone(), id.clone()),
        };
        self.services.blocking(move || Ok(String::from_utf8_lossy(&store.blob(&id)?).into_owned())).await?
    }
}

#[derive(Default)]
pub(crate) struct ExecPolicy {
    pub(crate) mode: Option<ExecMode>,
    /// Approved for the whole session.
    pub(crate) allowed: Vec<Argv>,
}

/// How a tree differs from a start, and that tree.
type Change = (Variants, TreeId);
