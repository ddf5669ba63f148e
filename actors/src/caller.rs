//! One resident on one connection, and the single path that all its commands take.

use std::collections::BTreeSet;
use std::sync::Arc;

use marina_engine::ids::{Name, SessionId};
use marina_engine::refusal::Refusal;
use marina_engine::reply::Reply;
use marina_engine::resident::{self, Resident};
use marina_engine::session::{Header, Phase, Session};
use marina_engine::source::ContentHash;
use marina_engine::verb::Call;
use parking_lot::Mutex;

use crate::client::Background;
use crate::marina::Shared;
use crate::registry::Handle;
use crate::scope::Scope;
use crate::verbs;

pub(crate) struct Caller {
    pub(crate) shared: Arc<Shared>,
    pub(crate) name: Name,
    pub(crate) resident: Handle<Resident>,
    /// The model that its tasks ask for.
    pub(crate) model: Option<String>,
    pub(crate) view: Mutex<View>,
    /// Held while a session is started for it, so that two commands do not start one each.
    starting: tokio::sync::Mutex<()>,
}

/// What lasts only as long as the connection.
#[derive(Default)]
pub(crate) struct View {
    pub(crate) session: Option<Handle<Session>>,
    pub(crate) code_mode: bool,
    /// For an agent, the file contents that it has read or written, and so may replace.
    pub(crate) seen: BTreeSet<ContentHash>,
    pub(crate) background: Vec<Background>,
}

impl Caller {
    pub(crate) async fn new(
        shared: Arc<Shared>,
        name: Name,
        model: Option<String>,
    ) -> Result<Arc<Self>, Refusal> {
        let resident = shared.actors.get::<Resident>(&name.0).await?;
        if resident.read(|resident| resident.principal().is_none()) {
            return Err(Refusal::UnknownResident(name));
        }
        let session = match resident.read(|resident| resident.session().cloned()) {
            Some(id) => Some(shared.actors.get::<Session>(&id.0).await?),
            None => None,
        };
        let session = session.filter(|session| session.read(|session| session.header().phase == Phase::Open));
        let view = Mutex::new(View { session, ..View::default() });
        Ok(Arc::new(Self { shared, name, resident, model, view, starting: tokio::sync::Mutex::default() }))
    }

    /// A person's lines and the coder's tool calls both arrive here.
    pub(crate) async fn execute(self: &Arc<Self>, Call { verb, request }: Call) -> Result<Reply, Refusal> {
        if self.shared.closing.is_cancelled() {
            return Err(Refusal::Closing);
        }
        if let Some(gate) = verb.gate.filter(|&gate| !self.resident.read(|resident| resident.holds(gate))) {
            return Err(Refusal::Gated { name: self.name.clone(), verb: verb.name, gate });
        }
        verbs::handle(self, request).await
    }

    pub(crate) fn selected(&self) -> Option<Header> {
        self.view.lock().session.as_ref().map(|session| session.read(|session| session.header().clone()))
    }

    /// Also makes it the session that the resident's next connection starts in.
    pub(crate) async fn select(&self, id: Option<SessionId>) -> Result<(), Refusal> {
        let session = match &id {
            Some(id) => Some(self.shared.actors.get::<Session>(&id.0).await?),
            None => None,
        };
        self.resident.execute(&self.name, resident::Command::Select(id)).await?;
        self.view.lock().session = session;
        Ok(())
    }

    /// The selected session, started if there is none.
    pub(crate) async fn scope(self: &Arc<Self>) -> Result<Scope, Refusal> {
        let starting = self.starting.lock().await;
        let header = match self.selected() {
            Some(header) => header,
            None => verbs::start_session(self, String::new()).await?,
        };
        drop(starting);
        Scope::open(self.clone(), header).await
    }
}
