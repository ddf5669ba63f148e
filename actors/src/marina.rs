//! A world from start to shutdown.

use std::sync::Arc;
use std::time::Duration;

use marina_engine::base::aggregate::Aggregate;
use marina_engine::base::refusal::Refusal;
use marina_engine::comment::Threads;
use marina_engine::isolation::kit::job;
use marina_engine::world::inbox::Inbox;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::agents::coder;
use crate::background::{automations, mentions};
use crate::commands::client::{Client, Preferences};
use crate::commands::dispatch;
use crate::context::Shared;
use crate::context::audience::Audience;
use crate::context::processes::Processes;
use crate::context::triggers::Triggers;
use crate::recovery;
use crate::runtime::config::Config;
use crate::runtime::host::HostServices;
use crate::runtime::jobs;
use crate::runtime::registry::Registry;
use crate::runtime::seams::{Outage, Seams};
use crate::world::entry::{self, Entry};

/// How long background verifications may go on after shutdown begins, and then how long they have to stop.
const DRAIN_TIME: Duration = Duration::from_secs(25);
const STOP_TIME: Duration = Duration::from_secs(4);

/// A running world.
#[derive(Clone)]
pub struct Marina(pub(crate) Arc<Shared>);

impl Marina {
    /// Closes whatever a crash left open. Call it inside an actix system.
    pub async fn start(seams: Seams, config: Config) -> Result<Self, Refusal> {
        let services = HostServices::new(seams.store.clone(), seams.clock.clone(), seams.effects.secrets());
        let shared = Arc::new(Shared {
            actors: Registry::new(services.clone()),
            audience: Audience::default(),
            workforce: Arc::default(),
            processes: Processes::default(),
            jobs: Default::default(),
            mentions: Mutex::default(),
            triggers: Triggers::default(),
            sandbox_turns: Mutex::default(),
            exec_policies: Mutex::default(),
            quota: Mutex::default(),
            last_inspection: Default::default(),
            timeline: Arc::default(),
            tasks: TaskTracker::new(),
            remote_waits: TaskTracker::new(),
            closing: CancellationToken::new(),
            aborting: CancellationToken::new(),
            reentry: dispatch::REENTRY,
            store: seams.store,
            effects: seams.effects,
            clock: seams.clock,
            ids: seams.ids,
            services,
            config,
        });
        let folders: Vec<_> = shared.config.roots.iter().map(|root| shared.effects.folder(root)).collect();
        let all = folders.clone();
        let (migrated, secrets) = tokio::join!(
            biased;
            shared.services.blocking(move || all.iter().for_each(|folder| folder.trees().migrate())),
            shared.services.blocking(move || folders.iter().flat_map(|folder| folder.files().secrets()).collect())
        );
        shared.services.codec.learn(migrated.and(secrets)?);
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
        Ok((Client::connect(self.0.clone(), name, Some(&token), preferences).await?, token))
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
            let inbox = self.0.inbox(name).await;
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

    /// Set once the journal refuses every write, which lasts until the world is opened again.
    pub fn outage(&self) -> Option<Outage> {
        self.0.store.outage()
    }

    /// The jobs from tags that shutdown would end.
    pub async fn running_mentions(&self) -> usize {
        let running = |threads: &Threads| threads.jobs().values().filter(|job| job.is_started).count();
        self.0.threads().await.map_or(0, |threads| threads.read(running))
    }

    /// Whether checks would go on at a remote checker after shutdown.
    pub fn has_remote_checks(&self) -> bool {
        !self.0.remote_waits.is_empty()
    }

    /// Whether shutdown would have to wait for background verifications.
    pub async fn has_background_work(&self) -> bool {
        self.0.world().await.is_ok_and(|world| world.read(Aggregate::open_work) > 0)
    }

    /// Stops attempts and commands, lets background verifications finish unless `impatience` resolves
    /// first, records how everything ended, and closes the journal.
    pub async fn shutdown(self, impatience: impl Future<Output = ()>) -> Result<(), Refusal> {
        let Shared { closing, aborting, tasks, clock, .. } = &*self.0;
        closing.cancel();
        tasks.close();
        tokio::select! {
            biased;
            () = tasks.wait() => {}
            () = impatience => {}
            () = clock.sleep(DRAIN_TIME) => {}
        }
        aborting.cancel();
        tokio::select! {
            biased;
            () = tasks.wait() => {}
            () = clock.sleep(STOP_TIME) => tracing::warn!("work was still running at shutdown"),
        }
        let store = self.0.store.clone();
        self.0.services.blocking(move || store.close()).await?
    }
}
