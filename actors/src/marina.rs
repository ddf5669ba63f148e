//! A world from start to shutdown.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use marina_engine::aggregate::Aggregate;
use marina_engine::ids::{ArtifactId, Name, SessionId};
use marina_engine::limits;
use marina_engine::options::Choices;
use marina_engine::refusal::Refusal;
use marina_engine::reply::Notice;
use marina_engine::resident::{self, Gate, Principal, Resident};
use marina_engine::session::Kind;
use marina_engine::text::Stored;
use marina_engine::workspace::Workspace;
use marina_engine::world::{self, World};
use sha2::{Digest, Sha256};
use tokio::sync::broadcast;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::client::{Client, Preferences};
use crate::codec::Codec;
use crate::host::Ground;
use crate::recovery;
use crate::registry::{Handle, Registry};
use crate::seams::Seams;

const OWNER: &str = "owner";
/// How long background verifications may go on after shutdown begins, and then how long they have to stop.
const DRAIN_TIME: Duration = Duration::from_secs(25);
const STOP_TIME: Duration = Duration::from_secs(5);
/// A client that falls further behind than this misses the oldest notices.
const BUFFERED_NOTICES: usize = 1024;

/// The world of one project folder.
pub struct Marina(Arc<Shared>);

pub(crate) struct Shared {
    pub(crate) seams: Seams,
    pub(crate) ground: Arc<Ground>,
    /// Where new sessions open.
    pub(crate) root: String,
    /// The operator's defaults for verifications.
    pub(crate) verify_defaults: Choices,
    pub(crate) actors: Registry,
    pub(crate) notices: broadcast::Sender<(SessionId, Arc<Notice>)>,
    /// Every command and attempt, so that shutdown can wait for them.
    pub(crate) tasks: TaskTracker,
    /// Shutdown has begun: nothing new starts, and all but background verifications stop.
    pub(crate) closing: CancellationToken,
    /// Those stop too.
    pub(crate) aborting: CancellationToken,
}

impl Marina {
    /// Closes whatever a crash left open. Call it inside an actix system.
    pub async fn start(seams: Seams, root: String, verify_defaults: Choices) -> Result<Self, Refusal> {
        let ground = Arc::new(Ground {
            store: seams.store.clone(),
            clock: seams.clock.clone(),
            codec: Codec::new(seams.effects.secrets()),
            arbiter: actix::Arbiter::current(),
        });
        let shared = Arc::new(Shared {
            actors: Registry::new(ground.clone()),
            notices: broadcast::Sender::new(BUFFERED_NOTICES),
            tasks: TaskTracker::new(),
            closing: CancellationToken::new(),
            aborting: CancellationToken::new(),
            verify_defaults,
            seams,
            ground,
            root,
        });
        recovery::recover(&shared).await?;
        Ok(Self(shared))
    }

    /// Connects as the folder's owner, who holds every gate.
    pub async fn connect_owner(&self, preferences: Preferences) -> Result<Client, Refusal> {
        self.connect(Name(OWNER.to_owned()), BTreeSet::from([Gate::Exec]), preferences).await
    }

    /// Connects as a person, who arrives with `gates` if new. The caller vouches for who it is.
    pub async fn connect(
        &self,
        name: Name,
        gates: BTreeSet<Gate>,
        preferences: Preferences,
    ) -> Result<Client, Refusal> {
        let world = self.0.world().await?;
        if !world.read(|world| world.knows(&name)) {
            world.execute(&Name::system(), world::Command::TakeName(name.clone())).await?;
        }
        let arrive = resident::Command::Arrive { principal: Principal::Person, gates };
        self.0.actors.get::<Resident>(&name.0).await?.execute(&Name::system(), arrive).await?;
        Client::connect(self.0.clone(), name, preferences).await
    }

    /// The state of a stream whose actor is in memory, with its version.
    pub fn live_state<A: Aggregate + Clone>(&self, stream: &str) -> Option<(A, u64)> {
        self.0.actors.loaded::<A>(stream).map(|actor| (actor.read(A::clone), actor.version()))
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
        self.actors.get::<Workspace>(&hex::encode(&Sha256::digest(root)[..8])).await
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
