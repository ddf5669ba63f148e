//! What a terminal or a program holds: lines go in, and replies and notices come out.

use std::sync::Arc;

use marina_engine::agents::transcript::Effort;
use marina_engine::agents::worker::Occupant;
use marina_engine::base::gate::Gate;
use marina_engine::base::ids::{AttemptId, Name, SessionId};
use marina_engine::base::refusal::{AttemptFault, CommandFault, Refusal, ResidentFault, SessionFault};
use marina_engine::base::text::headline;
use marina_engine::project::mcp::Brought;
use marina_engine::project::templates::invocation;
use marina_engine::session::{Header, Intent, Session, Stage};
use marina_engine::verb::{Activity, Call, Heard, Line, Mention, RawCall, Reach, Reply, Surface};
use marina_engine::world::approval::{Approval, Approvals};
use marina_engine::world::dialect::Profile;
use marina_engine::world::resident::{self, TokenHash};
use serde_json::json;

use crate::agents::workers;
use crate::approvals;
use crate::background::{automations, mentions};
use crate::commands::{dispatch, verbs};
use crate::context::audience::Listener;
use crate::context::{Background, Caller, Shared};
use crate::runtime::registry::{Handle, unless_unreadable};
use crate::world::{entry, mail};

/// Commands of one resident that may wait behind a long one.
const QUEUED_COMMANDS: usize = 200;

#[derive(Clone)]
pub struct Preferences {
    pub surface: Surface,
    /// Overrides the default model for this connection's tasks.
    pub model: Option<String>,
    pub effort: Option<Effort>,
    /// Overrides the resident's profile for this connection.
    pub profile: Option<Profile>,
    /// The connection takes messages and chat. Otherwise it gets only its sessions' progress.
    pub listens: bool,
}

/// A session to act in without selecting it.
#[derive(Clone, Debug)]
pub struct Target {
    pub session: SessionId,
    /// An attempt that must be the session's active attempt when the command starts.
    pub attempt: Option<AttemptId>,
}

/// Dropping it ends the connection and none of its work.
pub struct Client {
    caller: Arc<Caller>,
    surface: Surface,
    listener: Arc<Listener>,
    /// For one that listens.
    approvals: Option<Handle<Approvals>>,
    /// The token that it was given for next time.
    next_token: Option<TokenHash>,
    /// Keeps the MCP servers that it has brought.
    brought: Box<dyn Send + Sync>,
}

impl Client {
    pub(crate) async fn connect(
        shared: Arc<Shared>,
        name: Name,
        token: Option<&str>,
        preferences: Preferences,
    ) -> Result<Self, Refusal> {
        let (pass, next_token) = (token.and_then(entry::pass_of), token.map(entry::hash));
        let Preferences { surface, model, effort, profile, listens } = preferences;
        let caller = Arc::new(Caller::new(&shared, &name).await?.with_model(model));
        unless_unreadable(caller.pick_up().await)?;
        caller.view.lock().profile = profile;
        caller.view.lock().effort = effort;
        caller.view.lock().pass.clone_from(&pass);
        let is_attended = surface == Surface::Terminal;
        caller.view.lock().is_terminal = is_attended;
        let listener = shared.audience.join(&name, caller.resident.clone(), pass, listens, is_attended);
        let approvals = if listens { unless_unreadable(shared.approvals().await)? } else { None };
        let client = Self { caller, surface, listener, approvals, next_token, brought: Box::new(()) };
        if listens {
            unless_unreadable(mail::deliver(&shared, &name).await)?;
            for approval in client.requests() {
                client.listener.give(Arc::new(approvals::wanted(&approval)));
            }
        }
        if is_attended {
            let questions = unless_unreadable(automations::questions(&shared, &name).await)?;
            questions.into_iter().flatten().for_each(|heard| client.listener.give(Arc::new(heard)));
        }
        Ok(client)
    }

    /// Adds MCP servers to the world while this connection lasts. Only the owner's own editor may.
    pub fn bring(&mut self, servers: Vec<Brought>) {
        let shared = &self.caller.shared;
        self.brought = shared.effects.bring_mcp_servers(servers);
        shared.services.codec.learn_keys(shared.effects.secrets());
    }

    /// Lines run in the order of these calls, except that immediate verbs and steering go first.
    pub fn send(&self, text: &str) -> Background {
        let line = Line::parse(text, self.in_code_mode(), self.surface, &self.caller.dialect());
        let (caller, text) = (self.caller.clone(), text.to_owned());
        self.spawn(async move {
            match line {
                Err(Refusal::Command(CommandFault::UnknownCommand { .. }))
                    if is_custom(&caller, &text).await =>
                {
                    run(&caller, Line::Call(RawCall::new("code do", json!({"text": text})).read()?)).await
                }
                line => run(&caller, line?).await,
            }
        })
    }

    /// Like [`Self::send`], for a program. With a `target`, the selected session and the mode stay as they are.
    pub fn call(&self, call: &RawCall, target: Option<Target>) -> Background {
        self.start(call.read(), target)
    }

    /// Like [`Self::call`], for a line that must be a verb.
    pub fn send_to(&self, text: &str, target: Target) -> Background {
        self.start(Line::call(text, &self.caller.dialect()), Some(target))
    }

    fn start(&self, call: Result<Call, Refusal>, target: Option<Target>) -> Background {
        let caller = self.caller.clone();
        match target {
            Some(target) => self.spawn(async move { run_targeted(&caller, call?, target).await }),
            None => self.spawn(async move { run(&caller, Line::Call(call?)).await }),
        }
    }

    /// The work that this client's commands have started since the last call, such as attempts.
    pub fn take_background(&self) -> Vec<Background> {
        std::mem::take(&mut self.caller.view.lock().background)
    }

    /// The next notice from the world or a session that it follows. It is safe to drop this future.
    pub async fn notice(&self) -> Heard {
        loop {
            let heard = self.listener.take().await;
            if heard.session.as_ref().is_none_or(|session| self.follows(session)) {
                return Arc::unwrap_or_clone(heard);
            }
        }
    }

    /// Records that the client has every letter up to `number`. Until then each new connection gets them again.
    pub fn confirm_letters(&self, number: u64) {
        let caller = self.caller.clone();
        self.caller.shared.tasks.spawn(async move {
            if let Err(why) = mail::confirm(&caller.shared, &caller.name, number).await {
                tracing::warn!(%why, "a delivery was not recorded");
            }
        });
    }

    /// Records that the client has the token which it was given. Until then the one that it came with works too.
    pub async fn confirm_token(&self) -> Result<(), Refusal> {
        let Caller { resident, name, .. } = &*self.caller;
        match self.next_token.clone().filter(|token| resident.read(|own| own.was_offered(token))) {
            Some(token) => resident.record(name, resident::Command::ConfirmToken(token)).await,
            None => Ok(()),
        }
    }

    /// Lets it read the shared world's projects, unless that was revoked. Whoever calls this vouches that it
    /// runs under the operator's own account, and so could read them anyway.
    pub async fn admit_as_operators_own(&self) -> Result<(), Refusal> {
        let Caller { resident, shared, .. } = &*self.caller;
        if shared.config.is_shared
            && !resident.read(|own| own.holds(Gate::Read) || own.is_revoked(Gate::Read))
        {
            resident.execute(&Name::system(), resident::Command::Grant(Gate::Read)).await?;
        }
        Ok(())
    }

    pub fn name(&self) -> &Name {
        &self.caller.name
    }

    pub fn selected(&self) -> Option<Header> {
        self.caller.selected()
    }

    pub fn in_code_mode(&self) -> bool {
        self.caller.view.lock().code_mode
    }

    /// Whether an agent or a command is at work in the selected session.
    pub fn is_busy(&self) -> bool {
        let is_busy = |session: &Session| self.caller.shared.workforce.is_busy(session);
        let race = self.caller.view.lock().race.clone();
        self.caller.session().into_iter().chain(race).any(|session| session.read(is_busy))
    }

    pub fn activity(&self) -> Activity {
        let Some(session) = self.caller.session() else { return Activity::Ready };
        let id = session.read(|session| session.header().id.clone());
        let pause = self.approvals.as_ref().and_then(|all| approvals::pause(&self.caller.shared, all, &id));
        let is_busy = self.is_busy();
        session.read(|session| Activity::of(session, is_busy, pause.as_ref()))
    }

    /// The worker whose session is selected.
    pub fn occupant(&self) -> Option<Occupant> {
        self.caller.session()?.read(|session| session.occupant().cloned())
    }

    pub fn profile(&self) -> Profile {
        self.caller.dialect().profile
    }

    /// The latest effect that is under way in the selected session.
    pub fn doing(&self) -> Option<Intent> {
        self.caller.session()?.read(|session| Some(session.awaited().last()?.intent.clone()))
    }

    pub fn stage(&self) -> Option<Stage> {
        self.caller
            .session()?
            .read(|session| Some(session.active().filter(|_| session.native().is_none())?.stage))
    }

    /// How many hundredths of its model's window the selected session's conversation fills, once it has begun.
    pub fn context_percent(&self) -> Option<u64> {
        let tokens = self
            .caller
            .session()?
            .read(|own| Some(own.conversation().tokens()).filter(|_| own.native().is_none()));
        let tokens = tokens.filter(|tokens| *tokens > 0)?;
        Some(
            (tokens * 100)
                .div_ceil(self.caller.shared.effects.model_facts(&self.model().ok()?).window_tokens.max(1)),
        )
    }

    /// The requests of others that this client could decide, oldest first. Only a connection that listens has any.
    pub fn requests(&self) -> Vec<Approval> {
        self.approvals.iter().flat_map(|approvals| approvals::awaiting(&self.caller, approvals)).collect()
    }

    /// Resolves when any request is made or decided.
    pub async fn requests_changed(&self) {
        let Some(approvals) = &self.approvals else { return std::future::pending().await };
        approvals.changed().await;
    }

    /// Who answers a tag, in words.
    pub async fn mentions(&self) -> String {
        mentions::availability(&self.caller).await.text
    }

    /// The model that a task would use.
    pub fn model(&self) -> Result<String, Refusal> {
        self.caller.choose_model()
    }

    fn spawn(&self, command: impl Future<Output = Result<Reply, Refusal>> + Send + 'static) -> Background {
        let is_evicted = self.listener.is_evicted();
        Background(self.caller.shared.tasks.spawn(async move {
            if is_evicted { Err(ResidentFault::BadToken.into()) } else { command.await }
        }))
    }

    fn follows(&self, session: &SessionId) -> bool {
        let is_targeted = self.caller.view.lock().targeted.contains(session);
        (is_targeted || self.selected().is_some_and(|selected| selected.id == *session))
            && self.caller.passes(Gate::Read)
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.caller.shared.audience.leave(&self.caller.name, &self.listener);
    }
}

impl Caller {
    fn has_active_attempt(&self) -> bool {
        self.session().is_some_and(|session| session.read(|session| session.active().is_some()))
    }

    /// A page must not stand still while its person's terminal runs something long.
    fn passes_queue(&self, call: &Call) -> bool {
        call.verb.immediate || call.verb.reach == Reach::Reads && self.view.lock().pass.is_some()
    }

    /// Waits for the caller's place in its resident's queue, which an immediate command does without.
    async fn queue(&self, is_immediate: bool) -> Result<Option<tokio::sync::OwnedMutexGuard<()>>, Refusal> {
        match is_immediate {
            true => Ok(None),
            false if self.resident.queue_length() > QUEUED_COMMANDS => {
                Err(CommandFault::Overloaded(self.name.clone()).into())
            }
            false => Ok(Some(self.resident.turn().await)),
        }
    }
}

async fn run_targeted(
    caller: &Caller,
    call: Call,
    Target { session: id, attempt }: Target,
) -> Result<Reply, Refusal> {
    if !call.verb.targetable {
        return Err(CommandFault::NotTargetable(call.verb.command()).into());
    }
    let _turn = caller.queue(caller.passes_queue(&call)).await?;
    let session = verbs::session_by_id(&caller.shared, &id.0).await?;
    let session = session.filter(|session| session.read(|session| session.may_be_targeted_by(&caller.name)));
    let session = session.ok_or_else(|| SessionFault::Unknown(headline(&id.0, 60)))?;
    if let Some(attempt) = attempt {
        session.read(|session| session.require_active(&attempt).map(drop))?;
    }
    caller.follow(id);
    dispatch::execute(&Arc::new(caller.aimed_at(session)), call).await
}

/// Nothing before the wait for a turn may suspend, or a later line could overtake this one.
async fn run(caller: &Arc<Caller>, line: Line) -> Result<Reply, Refusal> {
    let is_immediate = match &line {
        Line::Call(call) | Line::Bare { verb: Ok(call), .. } => caller.passes_queue(call),
        Line::Bare { .. } => caller.has_active_attempt(),
    };
    let _turn = caller.queue(is_immediate).await?;
    let call = match line {
        Line::Call(call) => call,
        Line::Bare { verb: Ok(call), .. } if resolves(caller, &call).await? => call,
        Line::Bare {
            verb: Err(Refusal::Command(CommandFault::UnknownVerb { nearest: None, .. })),
            sentence,
        } => sentence?,
        Line::Bare { verb: Ok(call), sentence } if call.verb.reach == Reach::Acts => sentence?,
        // With no coder to take a sentence, the line was meant as a verb, and its own fault helps most.
        Line::Bare { verb, .. } if caller.choose_model().is_err() && !caller.has_active_attempt() => verb?,
        Line::Bare { sentence, .. } => sentence?,
    };
    dispatch::execute(caller, call).await
}

/// Whether a line starts with the name of a custom command or a skill.
async fn is_custom(caller: &Arc<Caller>, line: &str) -> bool {
    let Some((name, _)) = invocation(line).filter(|_| caller.session().is_some()) else { return false };
    let templates = async { caller.scope().await?.in_folder(|folder| Ok(folder.files().templates())).await };
    templates.await.is_ok_and(|all| all.find(name).is_some())
}

async fn resolves(caller: &Arc<Caller>, call: &Call) -> Result<bool, Refusal> {
    for mention in call.request.mentions() {
        let exists = match mention {
            Mention::Path(path) => {
                let path = path.to_owned();
                caller.scope().await?.in_folder(move |folder| Ok(folder.files().exists(&path))).await?
            }
            Mention::Artifact(reference, kind) => {
                let found = caller.scope().await?.find_artifact(reference, kind);
                !matches!(found, Err(Refusal::Session(SessionFault::UnknownArtifact { .. })))
            }
            Mention::Attempt(given) => {
                let found = caller.scope().await?.read(|session| session.find_attempt(Some(given)).map(drop));
                !matches!(found, Err(Refusal::Attempt(AttemptFault::Unknown(_))))
            }
            Mention::Worker(given) => workers::find(&caller.shared, given).await.is_ok(),
            Mention::Session(given) => {
                let found = verbs::find_session(caller, given).await;
                !matches!(found, Err(Refusal::Session(SessionFault::Unknown(_))))
            }
        };
        if !exists {
            return Ok(false);
        }
    }
    Ok(true)
}
