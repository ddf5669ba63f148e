//! Finding agents for a task or a crew: free ones first, and new ones only with `agent.spawn`.

use marina_engine::agents::agent::{self, Charter, ROLES};
use marina_engine::base::gate::Gate;
use marina_engine::base::ids::{Name, SessionId};
use marina_engine::base::refusal::{AgentFault, Refusal};
use marina_engine::session::{Contract, Driver};
use marina_engine::verb::{Goal, Request, TeamVerb};
use marina_engine::world;
use marina_engine::world::crew::Crew;
use marina_engine::world::inbox::Inbox;
use marina_engine::world::resident::Principal;

use crate::context::workforce::Engagement;
use crate::context::{Caller, Scope, Shared};
use crate::world::entry;

/// A new crew's roles. A task's lead takes the first.
pub(crate) const CREW_ROLES: [&str; 3] = [ROLES[0].name, ROLES[1].name, ROLES[2].name];
const CODER: &str = "coder";

/// Someone chosen for a job. Choosing records nothing, so a command can still be refused whole.
pub(crate) struct Appointee {
    pub(crate) role: String,
    pub(crate) model: String,
    source: Source,
}

enum Source {
    /// With the claim on it, if it is an agent.
    Resident(Name, Option<Engagement>),
    New(&'static str),
}

impl Appointee {
    pub(crate) fn is_new(&self) -> bool {
        matches!(self.source, Source::New(_))
    }

    /// Brings in a new agent if need be. A session's own coder sleeps between attempts, and others wake on messages.
    pub(crate) async fn take_on(
        self,
        caller: &Caller,
        session: Option<&SessionId>,
    ) -> Result<(Name, Option<Engagement>), Refusal> {
        let stem = match self.source {
            Source::Resident(name, engagement) => return Ok((name, engagement)),
            Source::New(stem) => stem,
        };
        caller.require(Gate::Spawn)?;
        let shared = &caller.shared;
        let taken =
            shared.world().await?.execute(&caller.name, world::Command::NumberName(stem)).await?.pop();
        let Some(world::Event::NameTaken(name)) = taken else {
            return Err(Refusal::Internal("an agent got no name"));
        };
        let engagement = shared.workforce.engage(&name, session);
        let charter =
            (stem != CODER).then_some(Charter { model: self.model, role: Some(self.role), goal: None });
        spawn(caller, &name, charter).await?;
        Ok((name, engagement))
    }
}

/// An agent holds the gates for coding, which count only as far as its owner holds them too.
pub(crate) async fn spawn(caller: &Caller, name: &Name, charter: Option<Charter>) -> Result<(), Refusal> {
    let (shared, owner) = (&caller.shared, &caller.name);
    if shared.resident(name).await?.read(|resident| resident.owner() != Some(owner)) {
        let principal = Principal::Agent { owner: owner.clone() };
        entry::settle(shared, owner, name, principal, [Gate::Read, Gate::Exec].into(), None).await?;
    }
    if let Some(charter) = charter {
        shared.world().await?.execute(owner, world::Command::ListAgent(name.clone())).await?;
        shared.agent(name).await?.execute(owner, agent::Command::Spawn(charter)).await?;
    }
    Ok(())
}

/// Whether a task goes to a crew that has yet to be formed, and then whether around a lead.
pub(crate) fn crew_for_task(
    scope: &Scope,
    contract: Contract,
    driver: Option<Driver>,
    agent: Option<&str>,
) -> Option<bool> {
    let driver = driver.unwrap_or(scope.read(|session| session.driver()));
    (driver == Driver::Crew).then_some(contract != Contract::default() || agent.is_some())
}

pub(crate) async fn would_spawn(scope: &Scope, request: &Request) -> Result<bool, Refusal> {
    let (is_busy, has_team) = scope.read(|session| (session.active().is_some(), session.team().is_some()));
    let appointees = match request {
        Request::Attempt(verb) if !is_busy && let Some((task, agent)) = verb.task() => {
            match crew_for_task(scope, task.contract, task.driver, agent) {
                Some(false) if has_team => Vec::new(),
                Some(false) => for_roles(scope, &CREW_ROLES).await?,
                led => {
                    let lead = assignee(scope, agent).await?;
                    let roles = if led.is_some() && !has_team { &CREW_ROLES[1..] } else { &[] };
                    for_roles(scope, roles).await?.into_iter().chain([lead]).collect()
                }
            }
        }
        Request::Team(TeamVerb::Crew { text: Goal { text, named } }) => {
            for_goal(scope, text, named.as_ref()).await?.1
        }
        _ => Vec::new(),
    };
    Ok(appointees.iter().any(Appointee::is_new))
}

/// The agent that was `given`, or the session's last assignee if it is free, or another, or a new coder.
pub(crate) async fn assignee(scope: &Scope, given: Option<&str>) -> Result<Appointee, Refusal> {
    let (caller, shared, session) = (&scope.caller, scope.shared(), Some(&scope.id));
    if let Some(native) = caller.native() {
        shared.processes.of(&native.name)?;
        let (engagement, model) = (shared.workforce.engage(&native.name, session), native.label());
        let source = Source::Resident(native.name, engagement);
        return Ok(Appointee { role: CODER.to_owned(), model, source });
    }
    if let Some(given) = given {
        let appointee = named(caller, given, CODER, session).await?;
        return match &appointee.source {
            Source::Resident(name, claim) if claim.is_none() || *name == caller.name => {
                Err(AgentFault::NotAgent(name.clone()).into())
            }
            _ => Ok(appointee),
        };
    }
    let (model, role) = (caller.choose_model()?, CODER.to_owned());
    if let Some(name) = scope.read(|session| session.assignee().cloned()) {
        let is_own_coder = shared.is_hosted(&name).await?
            && !shared.world().await?.read(|world| world.agents().contains_key(&name));
        if let Some(engagement) = shared.workforce.engage(&name, session)
            && (is_own_coder || is_available(shared, &name, &model, &[CODER, CREW_ROLES[0]]).await?)
        {
            return Ok(Appointee { role, model, source: Source::Resident(name, Some(engagement)) });
        }
    }
    let source = free_agent(scope, &model, &[CODER, CREW_ROLES[0]]).await?.unwrap_or(Source::New(CODER));
    Ok(Appointee { role, model, source })
}

pub(crate) async fn for_roles(scope: &Scope, roles: &[&'static str]) -> Result<Vec<Appointee>, Refusal> {
    let mut appointees = Vec::new();
    for &role in roles {
        let model = scope.caller.choose_model()?;
        let source = free_agent(scope, &model, &[role]).await?.unwrap_or(Source::New(role));
        appointees.push(Appointee { role: role.to_owned(), model, source });
    }
    let new = appointees.iter().filter(|appointee| appointee.is_new()).count();
    scope.shared().world().await?.read(|world| world.require_room_for_agents(&scope.caller.name, new))?;
    Ok(appointees)
}

/// The goal and its crew. In "replace tabs with spaces", nobody is named. "with a,b" always names, so
/// that a slip in the names starts no agents in their place.
pub(crate) async fn for_goal(
    scope: &Scope,
    text: &str,
    list: Option<&(String, Vec<String>)>,
) -> Result<(String, Vec<Appointee>), Refusal> {
    let world = scope.shared().world().await?;
    let is_roster = |names: &[String]| {
        names.len() > 1 && text.ends_with(&names.join(","))
            || world.read(|world| names.iter().any(|name| world.resolve(name).is_ok()))
    };
    match list.filter(|(_, names)| is_roster(names)) {
        Some((goal, names)) => Ok((goal.clone(), all_named(&scope.caller, names, Some(&scope.id)).await?)),
        None => Ok((text.to_owned(), for_roles(scope, &CREW_ROLES).await?)),
    }
}

/// In a session, those with no role of their own get a new crew's, in order.
pub(crate) async fn all_named(
    caller: &Caller,
    names: &[String],
    session: Option<&SessionId>,
) -> Result<Vec<Appointee>, Refusal> {
    let (mut appointees, mut seen) = (Vec::new(), vec![caller.name.0.to_lowercase()]);
    for name in names {
        if !seen.contains(&name.to_lowercase()) {
            let role = CREW_ROLES.get(appointees.len()).filter(|_| session.is_some()).unwrap_or(&"member");
            appointees.push(named(caller, name, role, session).await?);
            seen.push(name.to_lowercase());
        }
    }
    Ok(appointees)
}

/// A person or a visiting agent needs only access. An agent that Marina runs must be free, and the caller's to use.
pub(crate) async fn named(
    caller: &Caller,
    given: &str,
    role: &str,
    session: Option<&SessionId>,
) -> Result<Appointee, Refusal> {
    let shared = &caller.shared;
    let name = shared.resolve(given).await?;
    let other = Caller::new(shared, &name).await?;
    if session.is_some() {
        other.require_access()?;
    }
    let (mut role, mut model) = (role.to_owned(), "its own model".to_owned());
    if other.is_person() {
        return Ok(Appointee { role, model, source: Source::Resident(name, None) });
    }
    let busy = |why| Refusal::from(AgentFault::Busy { name: name.clone(), why });
    let engagement =
        shared.workforce.engage(&name, session).ok_or_else(|| busy("is working on an attempt"))?;
    if let Some(owner) = other.resident.read(|resident| resident.owner().cloned()) {
        let charter = shared.agent(&name).await?.read(|agent| agent.charter().cloned());
        let charter = charter.ok_or_else(|| AgentFault::NotAgent(name.clone()))?;
        if !is_at_disposal(caller, &owner).await? {
            return Err(AgentFault::NotYours { name, owner }.into());
        }
        if let Some(why) = occupation(shared, &name).await? {
            return Err(busy(why));
        }
        (role, model) = (charter.role.unwrap_or(role), charter.model);
    }
    Ok(Appointee { role, model, source: Source::Resident(name, Some(engagement)) })
}

/// One's own agents are, and the operator's are for everyone who may run code.
async fn is_at_disposal(caller: &Caller, owner: &Name) -> Result<bool, Refusal> {
    let is_common = caller.shared.resident(owner).await?.read(|owner| owner.holds(Gate::Operate));
    Ok(*owner == caller.name || is_common && caller.passes(Gate::Exec) && caller.passes(Gate::Read))
}

async fn free_agent(scope: &Scope, model: &str, roles: &[&str]) -> Result<Option<Source>, Refusal> {
    let shared = scope.shared();
    for (name, owner) in shared.world().await?.read(|world| world.agents().clone()) {
        if is_at_disposal(&scope.caller, &owner).await?
            && is_available(shared, &name, model, roles).await?
            && let Some(engagement) = shared.workforce.engage(&name, Some(&scope.id))
            // Another command may have posted it between the look and the claim.
            && is_available(shared, &name, model, roles).await?
        {
            return Ok(Some(Source::Resident(name, Some(engagement))));
        }
    }
    Ok(None)
}

/// Why the same model: a task must not reach a provider that its owner did not choose.
async fn is_available(shared: &Shared, name: &Name, model: &str, roles: &[&str]) -> Result<bool, Refusal> {
    let suits = |charter: &Charter| {
        charter.model == model
            && charter.goal.is_none()
            && charter.role.as_ref().is_none_or(|role| roles.contains(&role.as_str()))
    };
    let suits = shared.agent(name).await?.read(|agent| agent.charter().is_some_and(suits));
    Ok(suits && occupation(shared, name).await?.is_none())
}

/// What keeps an agent from being idle, besides an attempt.
async fn occupation(shared: &Shared, name: &Name) -> Result<Option<&'static str>, Refusal> {
    if let Some(post) = shared.agent(name).await?.read(|agent| agent.post().cloned())
        && shared.actors.get::<Crew>(&post.crew.0).await?.read(|crew| crew.has_member(name))
    {
        return Ok(Some("is in a crew"));
    }
    if shared.board().await?.read(|board| board.has_claim(name)) {
        return Ok(Some("has claimed a task"));
    }
    let has_mail = shared.inbox(name).await?.read(Inbox::has_undelivered);
    Ok((has_mail || shared.workforce.is_awake(name)).then_some("is answering messages"))
}
