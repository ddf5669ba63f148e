//! One resident on one connection, with what it has selected there.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::Path;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use marina_engine::agents::conversation::SeenFile;
use marina_engine::agents::transcript::Effort;
use marina_engine::agents::worker::Occupant;
use marina_engine::base::gate::Gate;
use marina_engine::base::ids::{Name, SessionId};
use marina_engine::base::refusal::{Refusal, ResidentFault};
use marina_engine::session::{self, Header, Phase, Session};
use marina_engine::verb::{Action, Call, Reply};
use marina_engine::world;
use marina_engine::world::approval::Judge;
use marina_engine::world::dialect::{Dialect, Profile};
use marina_engine::world::resident::{self, Resident, TokenHash};
use parking_lot::Mutex;
use tokio::task::JoinHandle;

use super::Shared;
use super::authority::Lineage;
use crate::runtime::registry::Handle;
use crate::runtime::seams::Pending;

const FOLLOWED_SESSIONS: usize = 64;

#[derive(Clone)]
pub(crate) struct Caller {
    pub(crate) shared: Arc<Shared>,
    pub(crate) name: Name,
    pub(crate) resident: Handle<Resident>,
    pub(crate) lineage: Lineage,
    pub(crate) view: Arc<Mutex<View>>,
    /// The session that it acts in, whichever is selected.
    target: Option<Handle<Session>>,
    /// The caller's session in the project, where that is not the one that its resident left off in.
    pub(crate) home: Option<Handle<Session>>,
    /// Gates that an approval has opened for one command.
    pub(crate) lent: BTreeSet<Gate>,
    /// Held while a session is started for it, so that two commands do not start one each.
    pub(super) starting: Arc<tokio::sync::Mutex<()>>,
    /// Held while a model's turn is recorded, and then it says whether the turn's calls may have effects.
    pub(super) recording: Arc<tokio::sync::Mutex<Option<Refusal>>>,
}

/// What lasts only as long as the connection.
#[derive(Default)]
pub(crate) struct View {
    pub(crate) session: Option<Handle<Session>>,
    /// The latest sessions that it has addressed, whose progress it also gets.
    pub(crate) targeted: VecDeque<SessionId>,
    pub(crate) code_mode: bool,
    /// A person reads its replies, and no program.
    pub(crate) is_terminal: bool,
    /// For a step of an automation: a shut gate refuses it, since nobody waits for an approval.
    pub(crate) is_unattended: bool,
    /// For a dashboard's view, its credential.
    pub(crate) pass: Option<TokenHash>,
    /// In place of the session's.
    pub(crate) model: Option<String>,
    pub(crate) effort: Option<Effort>,
    /// In place of the resident's.
    pub(crate) profile: Option<Profile>,
    /// For an agent, the files that it has read or written and that no conversation has recorded yet.
    pub(crate) seen: BTreeMap<String, SeenFile>,
    /// For an agent, the hosts that its failed commands were kept from, and that nobody has been asked about yet.
    pub(crate) denied_hosts: BTreeSet<String>,
    /// For an agent's helper, whose commands only read.
    pub(crate) is_helper: bool,
    pub(crate) background: Vec<Background>,
    /// The sessions of its latest race, which `stop` reaches too.
    pub(crate) race: Vec<Handle<Session>>,
}

impl Caller {
    /// With no session selected.
    pub(crate) async fn new(shared: &Arc<Shared>, name: &Name) -> Result<Self, Refusal> {
        let resident = shared.resident(name).await?;
        if resident.read(|resident| resident.principal().is_none()) {
            return Err(ResidentFault::Unknown(name.clone()).into());
        }
        Ok(Self {
            shared: shared.clone(),
            name: name.clone(),
            resident,
            lineage: Lineage::of(shared, name).await?,
            view: Arc::default(),
            target: None,
            home: None,
            lent: BTreeSet::new(),
            starting: Arc::default(),
            recording: Arc::default(),
        })
    }

    /// Sets the model for this connection's tasks, in place of the session's.
    pub(crate) fn with_model(self, model: Option<String>) -> Self {
        self.view.lock().model = model;
        self
    }

    /// Selects the session that the resident left off in, if that is still open to it.
    pub(crate) async fn pick_up(&self) -> Result<(), Refusal> {
        if let Some(id) = self.resident.read(|resident| resident.session().cloned()) {
            let session = self.shared.session(&id).await?;
            let is_open =
                session.read(|session| session.header().phase == Phase::Open && session.admits(&self.name));
            self.view.lock().session = is_open.then_some(session);
        }
        Ok(())
    }

    /// Has the connection get the session's progress from now on, selected or not.
    pub(crate) fn follow(&self, id: SessionId) {
        let targeted = &mut self.view.lock().targeted;
        targeted.retain(|other| *other != id);
        targeted.push_front(id);
        targeted.truncate(FOLLOWED_SESSIONS);
    }

    /// A dashboard shows a session's progress wherever it shows the session. A terminal has no place for it.
    pub(crate) fn watch(&self, id: &SessionId) {
        if self.view.lock().pass.is_some() {
            self.follow(id.clone());
        }
    }

    pub(crate) fn aimed_at(&self, session: Handle<Session>) -> Self {
        Self { target: Some(session), ..self.clone() }
    }

    pub(crate) fn at_home_in(&self, session: Handle<Session>) -> Self {
        Self { home: Some(session), ..self.clone() }
    }

    /// The same agent, with a view of its own: what the helper reads, the agent has not seen.
    pub(crate) fn helper_in(&self, session: Handle<Session>) -> Self {
        Self {
            view: Arc::new(Mutex::new(View { is_helper: true, ..View::default() })),
            ..self.aimed_at(session)
        }
    }

    pub(crate) fn lending(&self, gates: BTreeSet<Gate>) -> Self {
        Self { lent: gates, ..self.clone() }
    }

    /// For work that a command started: its own commands take the same path as a person's.
    pub(crate) fn execute(self: &Arc<Self>, call: Call) -> Pending<'_, Result<Reply, Refusal>> {
        (self.shared.reentry.execute)(self, call)
    }

    pub(crate) fn is_person(&self) -> bool {
        self.resident.read(Resident::is_person)
    }

    /// Whether Marina runs the caller, as an agent.
    pub(crate) fn is_hosted(&self) -> bool {
        self.resident.read(|resident| resident.owner().is_some())
    }

    pub(crate) fn judge(&self) -> Judge {
        self.resident.read(|resident| Judge::of(resident, self.shared.config.gate_policy()))
    }

    pub(crate) fn holds(&self, gate: Gate) -> bool {
        self.lineage.authority().holds(gate)
    }

    pub(crate) fn passes(&self, gate: Gate) -> bool {
        self.lent.contains(&gate) || self.lineage.authority().passes(gate)
    }

    /// Of these actions, those whose gates are open to the caller.
    pub(crate) fn offer(&self, actions: impl IntoIterator<Item = Option<Action>>) -> Vec<Action> {
        let is_open = |action: &Action| action.gate().is_none_or(|gate| self.holds(gate));
        actions.into_iter().flatten().filter(is_open).collect()
    }

    pub(crate) fn require(&self, gate: Gate) -> Result<(), Refusal> {
        if self.passes(gate) { Ok(()) } else { Err(self.gated(gate)) }
    }

    /// The refusal for a gate that the caller does not pass.
    pub(crate) fn gated(&self, gate: Gate) -> Refusal {
        ResidentFault::Gated { name: self.name.clone(), gate }.into()
    }

    pub(crate) fn require_access(&self) -> Result<(), Refusal> {
        self.require(Gate::Read).map_err(|_| ResidentFault::NotAdmitted(self.name.clone()).into())
    }

    /// The connection's, or else its session's, or else the default.
    pub(crate) fn choose_model(&self) -> Result<String, Refusal> {
        if let Some(native) = self.native() {
            return Ok(native.label());
        }
        let of_session = || self.session()?.read(|session| session.model().map(str::to_owned));
        self.shared.effects.choose_model(self.model().or_else(of_session).as_deref())
    }

    pub(crate) fn choose_effort(&self) -> Option<Effort> {
        let own = self.view.lock().effort;
        own.or_else(|| self.session()?.read(Session::effort)).or(self.shared.config.effort)
    }

    /// The native agent that does its session's tasks.
    pub(crate) fn native(&self) -> Option<Occupant> {
        self.session()?.read(|session| session.native().cloned())
    }

    pub(crate) fn model(&self) -> Option<String> {
        self.view.lock().model.clone()
    }

    pub(crate) fn dialect(&self) -> Dialect {
        let own = self.resident.read(|resident| resident.dialect().clone());
        Dialect { profile: self.view.lock().profile.unwrap_or(own.profile), ..own }
    }

    /// Where its new sessions open.
    pub(crate) fn chosen_root(&self) -> String {
        let config = &self.shared.config;
        let chosen = self.resident.read(|resident| resident.root().map(str::to_owned));
        chosen.filter(|root| config.require_within_roots(root).is_ok()).unwrap_or(config.default_root.clone())
    }

    /// A member whose crew has left a session has it selected no longer.
    pub(crate) fn session(&self) -> Option<Handle<Session>> {
        let admits = |session: &Handle<Session>| session.read(|session| session.admits(&self.name));
        self.target.clone().or_else(|| self.view.lock().session.clone().filter(admits))
    }

    /// The folder of the selected session, or where the next one would open.
    pub(crate) fn root(&self) -> String {
        self.selected().map_or_else(|| self.chosen_root(), |session| session.root)
    }

    pub(crate) fn selected(&self) -> Option<Header> {
        self.session().map(|session| session.read(|session| self.shared.config.placed(session)))
    }

    /// Also makes it the session that the resident's next connection starts in, unless it is a worker's.
    pub(crate) async fn select(&self, id: Option<SessionId>) -> Result<(), Refusal> {
        let session = match &id {
            Some(id) => Some(self.shared.session(id).await?),
            None => None,
        };
        match &session {
            Some(session) if session.read(|session| session.occupant().is_some()) => {
                id.into_iter().for_each(|id| self.follow(id))
            }
            _ => drop(self.resident.execute(&self.name, resident::Command::Select(id)).await?),
        }
        self.view.lock().session = session;
        Ok(())
    }

    pub(crate) async fn start_session(&self, title: String) -> Result<Header, Refusal> {
        self.require_idle()?;
        let session = self.open_session(title, self.chosen_root()).await?;
        let header = session.read(|session| self.shared.config.placed(session));
        self.adopt(header.id.clone()).await.map(|()| header)
    }

    /// Lists and selects a session that it has just opened.
    pub(crate) async fn adopt(&self, id: SessionId) -> Result<(), Refusal> {
        self.shared.world().await?.execute(&self.name, world::Command::ListSession(id.clone())).await?;
        self.select(Some(id)).await
    }

    /// Starts a session that is neither listed nor selected. A crash before those steps leaves an empty one that was
    /// never acknowledged.
    pub(crate) async fn open_session(
        &self,
        mut title: String,
        root: String,
    ) -> Result<Handle<Session>, Refusal> {
        if title.is_empty() {
            title =
                Path::new(&root).file_name().map_or(root.clone(), |name| name.to_string_lossy().into_owned());
        }
        let id = SessionId(self.shared.new_id("code"));
        let session = self.shared.session(&id).await?;
        session.execute(&self.name, session::Command::Start { id, title, root }).await.map(|_| session)
    }

    /// Outside a daemon, a coder must not go on changing files where nobody sees it.
    pub(crate) fn require_idle(&self) -> Result<(), Refusal> {
        // A connection that has only just picked its session up is not the one that watches it.
        let is_watching = {
            let view = self.view.lock();
            view.code_mode || !view.background.is_empty()
        };
        let watched = self.session().filter(|session| {
            is_watching
                && !self.shared.config.is_daemon
                && session.read(|session| session.header().creator == self.name)
        });
        watched.map_or(Ok(()), |session| session.read(Session::require_idle))
    }

    /// Lets `work` go on after the reply, where the connection can wait for it.
    pub(crate) fn detach(&self, work: impl Future<Output = Result<Reply, Refusal>> + Send + 'static) {
        let task = Background(self.shared.tasks.spawn(work));
        let mut view = self.view.lock();
        view.background.retain(|earlier| !earlier.0.is_finished());
        view.background.push(task);
    }

    /// For an agent: resolves once it has no more part in what it is doing, or Marina closes.
    pub(crate) async fn dismissed(&self) {
        let dismissed = async {
            if let Some(session) = self.session() {
                session.until(|session| !session.is_at_work(&self.name)).await;
            } else if let Ok(agent) = self.shared.agent(&self.name).await {
                agent.until(|agent| agent.charter().is_none()).await;
            }
        };
        self.shared.closing.run_until_cancelled(dismissed).await;
    }
}

/// Work that goes on whether or not anyone waits for its result.
pub struct Background(pub(crate) JoinHandle<Result<Reply, Refusal>>);

impl Future for Background {
    type Output = Result<Reply, Refusal>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let joined = Pin::new(&mut self.0).poll(context);
        joined.map(|joined| joined.unwrap_or(Err(Refusal::Internal("a command panicked"))))
    }
}
