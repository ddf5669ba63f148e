//! A world from start to shutdown.

use std::sync::Arc;
use std::time::Duration;

use marina_engine::aggregate::Aggregate;
use marina_engine::approval::Approvals;
use marina_engine::board::Board;
use marina_engine::comment::Threads;
use marina_engine::ids::ArtifactId;
use marina_engine::inbox::Inbox;
use marina_engine::kit::job;
use marina_engine::ledger::Ledger;
use marina_engine::limits;
use marina_engine::refusal::Refusal;
use marina_engine::session::{Kind, Session};
use marina_engine::text::Stored;
use marina_engine::workspace::Workspace;
use marina_engine::world::World;
use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::audience::Audience;
use crate::audit::Timeline;
use crate::automations::{self, Triggers};
use crate::client::{Client, Preferences};
use crate::codec::Codec;
use crate::config::Config;
use crate::entry::{self, Entry};
use crate::hold::ExecPolicies;
use crate::host::Ground;
use crate::registry::{Handle, Registry};
use crate::seams::Seams;
use crate::workers::Processes;
use crate::workforce::Workforce;
use crate::{coder, jobs, mentions, recovery, sandboxes};

/// How long background verifications may go on after shutdown begins, and then how long they have to stop.
const DRAIN_TIME: Duration = Duration::from_secs(25);
const STOP_TIME: Duration = Duration::from_secs(4);

/// A running world.
#[derive(Clone)]
pub struct Marina(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub(crate) seams: Seams,
    pub(crate) ground: Arc<Ground>,
    pub(crate) config: Config,
    pub(crate) actors: Registry,
    pub(crate) audience: Audience,
    pub(crate) workforce: Arc<Workforce>,
    pub(crate) processes: Processes,
    pub(crate) mentions: mentions::Attended,
    pub(crate) triggers: Triggers,
    pub(crate) sandbox_turns: sandboxes::Turns,
    pub(crate) exec_policies: Mutex<ExecPolicies>,
    /// Made when it is first asked for.
    pub(crate) timeline: Arc<Mutex<Option<Timeline>>>,
    /// Every command and attempt, so that shutdown can wait for them.
    pub(crate) tasks: TaskTracker,
    /// Shutdown has begun: nothing new starts, and all but background verifications stop.
    pub(crate) closing: CancellationToken,
    /// Those stop too.
    pub(crate) aborting: CancellationToken,
}

impl Marina {
    /// Closes whatever a crash left open. Call it inside an actix system.
    pub async fn start(seams: Seams, config: Config) -> Result<Self, Refusal> {
        let ground = Arc::new(Ground {
            store: seams.store.clone(),
            clock: seams.clock.clone(),
            codec: Codec::new(seams.effects.secrets()),
            arbiter: actix::Arbiter::current(),
        });
        let shared = Arc::new(Shared {
            actors: Registry::new(ground.clone()),
            audience: Audience::default(),
            workforce: Arc::default(),
            processes: Processes::default(),
            mentions: Mutex::default(),
            triggers: Triggers::default(),
            sandbox_turns: sandboxes::Turns::default(),
            exec_policies: Mutex::default(),
            timeline: Arc::default(),
            tasks: TaskTracker::new(),
            closing: CancellationToken::new(),
            aborting: CancellationToken::new(),
            seams,
            ground,
            config,
        });
        recovery::recover(&shared).await?;
        Ok(Self(shared))
    }

    /// Connects as the owner, who holds every gate. No token changes.
    pub async fn connect_owner(&self, preferences: Preferences) -> Result<Client, Refusal> {
        Client::connect(self.0.clone(), entry::owner(&self.0).await?, None, preferences).await
    }

    /// Connects as an agent that the owner runs on this machine. Whoever calls this vouches for that.
    pub async fn connect_guest(&self, name: &str, preferences: Preferences) -> Result<Client, Refusal> {
        Client::connect(self.0.clone(), entry::guest(&self.0, name).await?, None, preferences).await
    }

    /// Connects, and gives the token for the next time.
    pub async fn enter(&self, entry: Entry, preferences: Preferences) -> Result<(Client, String), Refusal> {
        if self.0.closing.is_cancelled() {
            return Err(Refusal::Closing);
        }
        let (name, token) = entry::enter(&self.0, entry).await?;
        Ok((Client::connect(self.0.clone(), name, entry::pass_of(&token), preferences).await?, token))
    }

    /// Watches the automations' triggers until shutdown. It is for a process that stays, and `model` is for
    /// their tasks in place of the default.
    pub async fn arm_automations(&self, model: Option<String>) {
        if let Err(why) = automations::arm(&self.0, model).await {
            tracing::error!(%why, "automations are not armed");
        }
    }

    /// Wakes the agents that have messages which they had not been given when Marina last ended.
    pub async fn wake_agents(&self) {
        let agents = self.0.world().await.map(|world| world.read(|world| world.agents().clone()));
        for name in agents.unwrap_or_default().keys() {
            let inbox = self.0.actors.get::<Inbox>(&name.0).await;
            if inbox.is_ok_and(|inbox| inbox.read(Inbox::has_undelivered)) {
                coder::wake(&self.0, name);
            }
        }
    }

    /// Goes on with the tags that were waiting when Marina last ended.
    pub async fn resume_mentions(&self) {
        for job in mentions::unattended(&self.0).await.unwrap_or_default() {
            self.0.tasks.spawn(job);
        }
    }

    /// Records a step of a Kit's job that the owner runs in another process. Whoever calls this vouches for that.
    pub async fn record_job(&self, id: &str, command: job::Command) -> Result<(), Refusal> {
        jobs::record(&self.0.actors, id, command).await
    }

    /// The state of a stream whose actor is in memory, with its version.
    pub fn live_state<A: Aggregate + Clone>(&self, stream: &str) -> Option<(A, u64)> {
        self.0.actors.loaded::<A>(stream).map(|actor| (actor.read(A::clone), actor.version()))
    }

    /// The jobs from tags that shutdown would end.
    pub async fn running_mentions(&self) -> usize {
        let running = |threads: &Threads| threads.jobs().values().filter(|job| job.is_started).count();
        self.0.threads().await.map_or(0, |threads| threads.read(running))
    }

    /// Whether shutdown would have to wait for background verifications.
    pub async fn has_background_work(&self) -> bool {
        self.0.world().await.is_ok_and(|world| world.read(Aggregate::open_work) > 0)
    }

    /// Stops attempts and commands, lets background verifications finish unless `impatience` resolves
    /// first, records how everything ended, and closes the journal.
    pub async fn shutdown(self, impatience: impl Future<Output = ()>) -> Result<(), Refusal> {
        let Shared { closing, aborting, tasks, seams, .. } = &*self.0;
        closing.cancel();
        tasks.close();
        tokio::select! {
            biased;
            () = tasks.wait() => {}
            () = impatience => {}
            () = seams.clock.sleep(DRAIN_TIME) => {}
        }
        aborting.cancel();
        tokio::select! {
            biased;
            () = tasks.wait() => {}
            () = seams.clock.sleep(STOP_TIME) => tracing::warn!("work was still running at shutdown"),
        }
        let store = self.0.seams.store.clone();
        self.0.ground.blocking(move || store.close()).await?
    }
}

impl Shared {
    pub(crate) async fn world(&self) -> Result<Handle<World>, Refusal> {
        self.actors.get("main").await
    }

    pub(crate) async fn workspace(&self, root: &str) -> Result<Handle<Workspace>, Refusal> {
        self.actors.get(&workspace_key(root)).await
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

    /// Waits for the attempts that are under way in a folder. Each is measured by all that changes there meanwhile.
    pub(crate) async fn until_attempts_end(&self, root: &str) -> Result<(), Refusal> {
        for id in self.workforce.sessions() {
            let session = self.actors.get::<Session>(&id.0).await?;
            if session.read(|session| self.config.placed(session).root) == root {
                drop(session.turn().await);
            }
        }
        Ok(())
    }

    pub(crate) fn new_id(&self, prefix: impl std::fmt::Display) -> String {
        format!("{prefix}_{}", self.seams.ids.token())
    }

    pub(crate) fn new_artifact_id(&self, kind: Kind) -> ArtifactId {
        ArtifactId(self.new_id(kind))
    }

    /// Makes a text fit for an event. A blob is durable before this returns.
    pub(crate) async fn store_text(&self, text: String) -> Result<Stored, Refusal> {
        if text.len() <= limits::INLINE_TEXT_BYTES {
            return Ok(Stored::Inline(text));
        }
        let (ground, mut bytes) = (self.ground.clone(), text.into_bytes());
        ground.codec.mask(&mut bytes);
        self.ground.blocking(move || ground.store.put_blob(&bytes).map(Stored::Blob)).await?
    }

    pub(crate) async fn load_text(&self, stored: &Stored) -> Result<String, Refusal> {
        let (store, id) = match stored {
            Stored::Inline(text) => return Ok(text.clone()),
            Stored::Blob(id) => (self.seams.store.clone(), id.clone()),
        };
        self.ground.blocking(move || Ok(String::from_utf8_lossy(&store.blob(&id)?).into_owned())).await?
    }
}

pub(crate) fn workspace_key(root: &str) -> String {
    hex::encode(&Sha256::digest(root)[..8])
}
