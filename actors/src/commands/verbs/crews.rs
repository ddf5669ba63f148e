//! The world's `crew` commands, which also serve a session's crew.

use marina_engine::base::ids::Label;
use marina_engine::base::refusal::Refusal;
use marina_engine::reply::WorldReply;
use marina_engine::verb::Crews;
use marina_engine::world::List;
use marina_engine::world::crew::{Action, Crew, Fault};

use crate::context::Caller;
use crate::runtime::registry::Handle;
use crate::world::crews::{self, Home};
use crate::world::{hiring, mail};

const ROLE: &str = "member";

pub(super) async fn handle(caller: &Caller, request: Crews) -> Result<WorldReply, Refusal> {
    let (shared, by) = (&caller.shared, &caller.name);
    let label = match &request {
        Crews::List => return list(caller).await,
        Crews::Form { name: label, .. }
        | Crews::Dispatch(label, _)
        | Crews::Invite(label, _)
        | Crews::Join(label)
        | Crews::Leave(label, _)
        | Crews::Complete(label, _)
        | Crews::Dissolve(label)
        | Crews::Info(label) => &label.clone(),
    };
    let crew = &shared.actors.get::<Crew>(&label.0).await?;
    if !matches!(request, Crews::Form { .. }) && !crew.read(|crew| is_visible(caller, crew)) {
        return Err(Fault::Unknown(label.clone()).into());
    }
    match request {
        Crews::Form { name, members, goal } => {
            let recruits = hiring::all_named(caller, &members, None).await?;
            crews::form(caller, Home::World(name), goal.clone(), recruits).await?;
            crews::dispatch(caller, label, goal).await?;
        }
        Crews::Dispatch(_, text) => {
            return Ok(WorldReply::Dispatched {
                members: crews::dispatch(caller, label, text).await?,
                crew: label.clone(),
            });
        }
        Crews::Invite(_, given) => invite(caller, crew, label, &given).await?,
        Crews::Join(_) => crews::join(shared, by, crew, label, by.clone(), ROLE.to_owned()).await?,
        Crews::Leave(_, given) => {
            let name = shared.world().await?.read(|world| world.resolve(given.as_ref().unwrap_or(&by.0)))?;
            crews::leave(shared, by, crew, label, name).await?;
        }
        Crews::Complete(_, summary) => {
            crews::end(shared, by, crew, label, Action::Complete(summary.clone())).await?;
            let owner = crew.read(|crew| crew.owner.clone());
            if owner != *by {
                mail::notify(shared, by, &owner, format!("The crew {label} is done: {summary}")).await;
            }
        }
        Crews::Dissolve(_) => crews::end(shared, by, crew, label, Action::Dissolve).await?,
        Crews::Info(_) | Crews::List => {}
    }
    Ok(WorldReply::Crew { crew: Box::new(crew.read(Crew::clone)) })
}

/// An agent goes on to serve others, so it keeps no view of a crew that has ended.
fn is_visible(caller: &Caller, crew: &Crew) -> bool {
    crew.is_visible_to(&caller.name)
        && (crew.is_active() || !caller.is_hosted())
        && (crew.session.is_none() || caller.require_access().is_ok())
}

async fn list(caller: &Caller) -> Result<WorldReply, Refusal> {
    let mut crews = Vec::new();
    for label in
        caller.shared.world().await?.read(|world| world.listed(List::Crews).cloned().collect::<Vec<_>>())
    {
        let crew = caller.shared.actors.get::<Crew>(&label.0).await?;
        crews.extend(crew.read(|crew| (crew.is_active() && is_visible(caller, crew)).then(|| crew.clone())));
    }
    Ok(WorldReply::Crews { crews })
}

async fn invite(caller: &Caller, crew: &Handle<Crew>, label: &Label, given: &str) -> Result<(), Refusal> {
    let (shared, by, session) = (&caller.shared, &caller.name, crew.read(|crew| crew.session.clone()));
    let recruit = hiring::named(caller, given, ROLE, session.as_ref()).await?;
    let role = recruit.role.clone();
    let (name, engagement) = recruit.take_on(caller, session.as_ref()).await?;
    let text = if shared.is_hosted(&name).await? {
        crews::join(shared, by, crew, label, name.clone(), role).await?;
        format!("To the crew {label}: {}", crew.read(|crew| crew.goal.clone()))
    } else {
        crew.execute(by, (label.clone(), Action::Invite(name.clone()))).await?;
        format!("You are invited to a crew. See `crew info {label}`, and accept with `crew join {label}`.")
    };
    drop(engagement);
    mail::notify(shared, by, &name, text).await;
    Ok(())
}
