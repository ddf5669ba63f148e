//! The world's `crew` commands, which also serve a session's crew.

use marina_engine::base::ids::Label;
use marina_engine::base::refusal::{CrewFault, Refusal};
use marina_engine::verb::{CrewReply, CrewVerb, NewCrew};
use marina_engine::world::crew::{Action, Crew};

use crate::context::Caller;
use crate::runtime::registry::Handle;
use crate::world::crews::{self, Home};
use crate::world::{hiring, mail};

const ROLE: &str = "member";

pub(crate) async fn handle(caller: &Caller, verb: CrewVerb) -> Result<CrewReply, Refusal> {
    let (shared, by) = (&caller.shared, &caller.name);
    let label = match &verb {
        CrewVerb::List => return list(caller).await,
        CrewVerb::Form { name: label, .. }
        | CrewVerb::Dispatch { name: label, .. }
        | CrewVerb::Invite { name: label, .. }
        | CrewVerb::Join { name: label }
        | CrewVerb::Leave { name: label, .. }
        | CrewVerb::Complete { name: label, .. }
        | CrewVerb::Dissolve { name: label }
        | CrewVerb::Info { name: label } => &label.clone(),
    };
    let crew = &shared.actors.get::<Crew>(&label.0).await?;
    if !matches!(verb, CrewVerb::Form { .. }) && !crew.read(|crew| is_visible(caller, crew)) {
        return Err(CrewFault::Unknown(label.clone()).into());
    }
    match verb {
        CrewVerb::Form { name, text: NewCrew { members, goal } } => {
            let appointees = hiring::all_named(caller, &members, None).await?;
            crews::form(caller, Home::World(name), goal.clone(), appointees).await?;
            crews::dispatch(caller, label, goal).await?;
        }
        CrewVerb::Dispatch { text, .. } => {
            let members = crews::dispatch(caller, label, text).await?;
            return Ok(CrewReply::SentToCrew { members, crew: label.clone() });
        }
        CrewVerb::Invite { resident: given, .. } => invite(caller, crew, label, &given).await?,
        CrewVerb::Join { .. } => crews::join(shared, by, crew, label, by.clone(), ROLE.to_owned()).await?,
        CrewVerb::Leave { resident: given, .. } => {
            let name = shared.resolve(given.as_ref().unwrap_or(&by.0)).await?;
            crews::leave(shared, by, crew, label, name).await?;
        }
        CrewVerb::Complete { text, .. } => {
            let summary = text.trim_start_matches("--").trim().to_owned();
            crews::end(shared, by, crew, label, Action::Complete(summary.clone())).await?;
            let owner = crew.read(|crew| crew.owner.clone());
            if owner != *by {
                mail::notify(shared, by, &owner, format!("The crew {label} is done: {summary}")).await;
            }
        }
        CrewVerb::Dissolve { .. } => crews::end(shared, by, crew, label, Action::Dissolve).await?,
        CrewVerb::Info { .. } | CrewVerb::List => {}
    }
    Ok(CrewReply::Crew { crew: Box::new(crew.read(Crew::clone)) })
}

/// An agent goes on to serve others, so it keeps no view of a crew that has ended.
fn is_visible(caller: &Caller, crew: &Crew) -> bool {
    crew.is_visible_to(&caller.name)
        && (crew.is_active() || !caller.is_hosted())
        && (crew.session.is_none() || caller.require_access().is_ok())
}

async fn list(caller: &Caller) -> Result<CrewReply, Refusal> {
    let mut crews = Vec::new();
    for label in crews::listed(&caller.shared).await? {
        let crew = caller.shared.actors.get::<Crew>(&label.0).await?;
        crews.extend(crew.read(|crew| (crew.is_active() && is_visible(caller, crew)).then(|| crew.clone())));
    }
    Ok(CrewReply::Crews { crews })
}

async fn invite(caller: &Caller, crew: &Handle<Crew>, label: &Label, given: &str) -> Result<(), Refusal> {
    let (shared, by, session) = (&caller.shared, &caller.name, crew.read(|crew| crew.session.clone()));
    let appointee = hiring::named(caller, given, ROLE, session.as_ref()).await?;
    let role = appointee.role.clone();
    let (name, engagement) = appointee.take_on(caller, session.as_ref()).await?;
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
