//! Starting, stopping and looking at the agents that wake on messages.

use marina_engine::agents::agent::{Charter, Command};
use marina_engine::base::gate::Gate;
use marina_engine::base::ids::Name;
use marina_engine::base::limits;
use marina_engine::base::refusal::{AgentFault, Refusal, ResidentFault};
use marina_engine::base::text::headline;
use marina_engine::session::{self, Assignment};
use marina_engine::verb::{AgentReply, AgentState, AgentVerb, AgentView, NewAgent};
use marina_engine::world::crew::Crew;

use crate::context::Caller;
use crate::runtime::config::OWNER;
use crate::world::{crews, entry, hiring, mail};

pub(crate) async fn handle(caller: &Caller, verb: AgentVerb) -> Result<AgentReply, Refusal> {
    let name = match verb {
        AgentVerb::Spawn { name, text } => {
            let NewAgent { model, role, goal } = text.unwrap_or_default();
            let model = caller.shared.effects.choose_model(model.or(caller.model()).as_deref())?;
            spawn(caller, name, Charter { model, role, goal }).await?
        }
        AgentVerb::Stop { name: given } => stop(caller, &given).await?,
        AgentVerb::Status { name: given } => {
            let name = caller.shared.resolve(&given).await?;
            let owner = caller.shared.resident(&name).await?.read(|resident| resident.owner().cloned());
            if let Some(owner) = owner
                && let Some(agent) =
                    coders(caller, &owner).await?.into_iter().find(|coder| coder.name == name)
            {
                return Ok(AgentReply::Agent { agent });
            }
            name
        }
        AgentVerb::List => {
            let mut all: Vec<(Name, Name)> =
                caller.shared.world().await?.read(|world| world.agents().clone().into_iter().collect());
            all.sort_by_key(|(_, owner)| *owner == caller.name);
            let (omitted, mut agents) = (all.len().saturating_sub(2 * limits::AGENTS_PER_OWNER), Vec::new());
            for (name, _) in all.split_off(omitted) {
                agents.push(view(caller, name).await?);
            }
            agents.extend(coders(caller, &caller.name).await?);
            return Ok(AgentReply::Agents { agents, omitted });
        }
    };
    Ok(AgentReply::Agent { agent: view(caller, name).await? })
}

/// The coders of a resident's newest sessions. They wake for a task, and not on a message.
async fn coders(caller: &Caller, owner: &Name) -> Result<Vec<AgentView>, Refusal> {
    let (shared, world, mut coders) = (&caller.shared, caller.shared.world().await?, Vec::<AgentView>::new());
    let is_insider = *owner == caller.name || caller.holds(Gate::Operate);
    for id in
        world.read(|world| world.sessions_of(owner).take(limits::LISTED_ROWS).cloned().collect::<Vec<_>>())
    {
        let last = shared.session(&id).await?.read(|own| Some(own.attempts().last()?.assignment.clone()));
        let Some(Assignment { assignee: name, model, request, .. }) = last else { continue };
        let is_listed = world.read(|world| world.agents().contains_key(&name))
            || coders.iter().any(|own| own.name == name);
        if !is_listed && shared.is_hosted(&name).await? {
            coders.push(AgentView {
                state: if shared.workforce.is_working(&name) {
                    AgentState::Working
                } else {
                    AgentState::Idle
                },
                owner: owner.clone(),
                model: Some(model),
                role: Some("coder".to_owned()),
                goal: is_insider.then(|| headline(&request, limits::TITLE_CHARS)),
                crew: None,
                requests: 0,
                name,
            });
        }
    }
    Ok(coders)
}

/// An agent's name, and its owner's.
async fn find(caller: &Caller, given: &str) -> Result<(Name, Name), Refusal> {
    caller.shared.world().await?.read(|world| {
        let name = world.resolve(given)?;
        let owner = world.agents().get(&name).cloned().ok_or_else(|| AgentFault::NotAgent(name.clone()))?;
        Ok((name, owner))
    })
}

/// Starts an agent. An owner may start a stopped agent again under the same name.
async fn spawn(caller: &Caller, given: String, charter: Charter) -> Result<Name, Refusal> {
    let (shared, world) = (&caller.shared, caller.shared.world().await?);
    caller.require_access()?;
    let name = entry::claimable(shared, given).await;
    let name = name.map_err(|_| ResidentFault::NameTaken(Name(OWNER.to_owned())))?;
    if world.read(|world| world.resolve(&name.0).is_err()) {
        world.read(|world| world.require_room_for_agents(&caller.name, 1))?;
    } else if world.read(|world| world.agents().get(&name) != Some(&caller.name))
        || shared.agent(&name).await?.read(|agent| agent.charter().is_some())
    {
        return Err(ResidentFault::NameTaken(name).into());
    }
    let has_goal = charter.goal.is_some();
    hiring::spawn(caller, &name, Some(charter)).await?;
    if has_goal {
        mail::notify(shared, &caller.name, &name, "Start on your goal.".to_owned()).await;
    }
    Ok(name)
}

/// Stops an agent, which leaves its crew and ends its attempt.
async fn stop(caller: &Caller, given: &str) -> Result<Name, Refusal> {
    let (shared, marina) = (&caller.shared, Name::system());
    let (name, owner) = find(caller, given).await?;
    if owner != caller.name && !caller.holds(Gate::Operate) {
        return Err(AgentFault::NotYours { name, owner }.into());
    }
    let agent = shared.agent(&name).await?;
    agent.execute(&caller.name, Command::Stop).await?;
    mail::set_aside(shared, &name).await?;
    if let Some(post) = agent.read(|agent| agent.post().cloned()) {
        let crew = shared.actors.get::<Crew>(&post.crew.0).await?;
        match crews::leave(shared, &marina, &crew, &post.crew, name.clone()).await {
            Ok(()) | Err(Refusal::Crew(_)) => {}
            Err(why) => return Err(why),
        }
    }
    if let Some(id) = shared.workforce.session_of(&name) {
        let session = shared.session(&id).await?;
        if session.read(|session| session.require_assignee(&name).is_ok()) {
            let stop = session::Command::Stop { reason: format!("{} stopped {name}.", caller.name) };
            // The stop is refused only if the attempt has just ended by itself.
            drop(session.execute(&marina, stop).await);
        }
    }
    Ok(name)
}

pub(crate) async fn view(caller: &Caller, name: Name) -> Result<AgentView, Refusal> {
    let (name, owner) = find(caller, &name.0).await?;
    let is_insider = owner == caller.name || caller.holds(Gate::Operate);
    let is_working = caller.shared.workforce.is_working(&name);
    Ok(caller.shared.agent(&name).await?.read(|agent| {
        let charter = agent.charter();
        AgentView {
            state: match charter {
                None => AgentState::Stopped,
                Some(_) if is_working => AgentState::Working,
                Some(_) => AgentState::Idle,
            },
            model: charter.map(|charter| charter.model.clone()),
            role: charter.and_then(|charter| charter.role.clone()),
            goal: charter.and_then(|charter| charter.goal.clone()).filter(|_| is_insider),
            crew: agent.post().map(|post| post.crew.clone()).filter(|_| is_insider),
            requests: agent.requests(),
            name,
            owner,
        }
    }))
}
