//! Forming, changing and ending a crew. Each spans several actors, in steps that can all be repeated.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use marina_engine::agents::agent::{self, Post};
use marina_engine::base::ids::{Label, Name};
use marina_engine::base::limits;
use marina_engine::base::refusal::{CrewFault, Refusal};
use marina_engine::session::{Command, Session, Team};
use marina_engine::world::crew::{Action, Crew};
use marina_engine::world::inbox::Inbox;
use marina_engine::world::{self, List};

use crate::context::{Caller, Scope, Shared};
use crate::runtime::registry::Handle;
use crate::world::hiring::{Appointee, CREW_ROLES};
use crate::world::mail;

/// A crew's name and, if it works in one, its session.
pub(crate) enum Home<'a> {
    World(Label),
    Session { scope: &'a Scope, is_for_attempt: bool },
}

/// The world lists it first, so that recovery finds whatever a crash leaves.
pub(crate) async fn form(
    caller: &Caller,
    home: Home<'_>,
    goal: String,
    appointees: Vec<Appointee>,
) -> Result<Crew, Refusal> {
    let (shared, by) = (&caller.shared, &caller.name);
    let (label, session) = match &home {
        Home::World(label) => (label.clone(), None),
        Home::Session { scope, .. } => {
            (Label(format!("crew-{}", shared.ids.token())), Some(scope.id.clone()))
        }
    };
    let crew = shared.actors.get::<Crew>(&label.0).await?;
    let _turn = crew.turn().await;
    if crew.read(Crew::is_active) {
        return Err(CrewFault::Exists(label).into());
    }
    require_size(appointees.len())?;
    let (mut members, mut engagements, mut writer) = (BTreeMap::new(), Vec::new(), None);
    for appointee in appointees {
        let role = appointee.role.clone();
        let (name, engagement) = appointee.take_on(caller, session.as_ref()).await?;
        writer = writer.or((role == CREW_ROLES[0]).then(|| name.clone()));
        members.insert(name, role);
        engagements.push(engagement);
    }
    let names = members.keys().cloned().collect();
    shared.world().await?.execute(by, world::Command::List(List::Crews, label.clone())).await?;
    let formed = async {
        crew.execute(by, (label.clone(), Action::Form { goal, session, members })).await?;
        let Home::Session { scope, is_for_attempt } = home else { return Ok(()) };
        let team = Team { crew: label.clone(), members: names, is_for_attempt };
        let writer = (!is_for_attempt).then(|| writer.unwrap_or(by.clone()));
        scope.execute(Command::PostCrew { team, writer }).await.map(drop)
    };
    let formed = formed.await;
    reconcile(shared, by, &crew, &label).await.and(formed)?;
    Ok(crew.read(Crew::clone))
}

pub(crate) async fn listed(shared: &Shared) -> Result<Vec<Label>, Refusal> {
    Ok(shared.world().await?.read(|world| world.listed(List::Crews).cloned().collect()))
}

/// Finishes or undoes whatever change to a crew a crash cut short.
pub(crate) async fn recover(shared: &Shared) -> Result<(), Refusal> {
    for label in listed(shared).await? {
        reconcile(shared, &Name::system(), &shared.actors.get(&label.0).await?, &label).await?;
    }
    Ok(())
}

/// A crew keeps only those whom its session admits, and its agents get their posts. One that has
/// ended, or that its session does not know, is cleared away.
async fn reconcile(shared: &Shared, by: &Name, handle: &Handle<Crew>, label: &Label) -> Result<(), Refusal> {
    let crew = handle.read(Crew::clone);
    let admitted = match &crew.session {
        Some(id) => shared.session(id).await?.read(|session| {
            session.team().filter(|team| team.crew == *label).map(|team| team.members.clone())
        }),
        None => Some(crew.members.keys().cloned().collect()),
    };
    let Some(admitted) = admitted.filter(|_| crew.is_active()) else {
        return finish(shared, by, handle, label, Action::Dissolve).await;
    };
    for (name, role) in crew.members {
        if admitted.contains(&name) {
            post(shared, by, &name, Post { crew: label.clone(), role, session: crew.session.clone() })
                .await?;
        } else {
            handle.execute(by, (label.clone(), Action::Leave(name.clone()))).await?;
            unpost(shared, by, &name, label).await?;
        }
    }
    Ok(())
}

pub(crate) fn require_size(members: usize) -> Result<(), Refusal> {
    match members {
        0 => Err(CrewFault::Empty.into()),
        _ if members > limits::CREW_MEMBERS => {
            Err(Refusal::Full { what: "members in a crew", limit: limits::CREW_MEMBERS })
        }
        _ => Ok(()),
    }
}

/// Records `text` and sends it to everyone else in the crew who listens, which wakes its agents.
pub(crate) async fn dispatch(caller: &Caller, label: &Label, text: String) -> Result<Vec<Name>, Refusal> {
    let (shared, by) = (&caller.shared, &caller.name);
    let crew = shared.actors.get::<Crew>(&label.0).await?;
    crew.execute(by, (label.clone(), Action::Dispatch(text.clone()))).await?;
    let Crew { owner, members, session, .. } = crew.read(Crew::clone);
    let mut recipients = Vec::new();
    for name in members.into_keys().chain([owner]).filter(|name| name != by) {
        let way_in = match &session {
            Some(id) if !shared.is_hosted(&name).await? => format!(" (code resume {id})"),
            Some(id) if !mail::is_heeded(shared, &shared.actors.get(&id.0).await?, by).await? => continue,
            _ => String::new(),
        };
        mail::notify(shared, by, &name, format!("To the crew {label}{way_in}: {text}")).await;
        recipients.push(name);
    }
    Ok(recipients)
}

pub(crate) async fn join(
    shared: &Shared,
    by: &Name,
    crew: &Handle<Crew>,
    label: &Label,
    name: Name,
    role: String,
) -> Result<(), Refusal> {
    let _turn = crew.turn().await;
    let join = Action::Join { name: name.clone(), role: role.clone() };
    if crew.execute(by, (label.clone(), join)).await?.is_empty() {
        return Ok(());
    }
    in_session(shared, by, crew, Command::AddMember(label.clone(), name.clone())).await?;
    post(
        shared,
        by,
        &name,
        Post { crew: label.clone(), role, session: crew.read(|crew| crew.session.clone()) },
    )
    .await
}

/// Access to the session goes first.
pub(crate) async fn leave(
    shared: &Shared,
    by: &Name,
    crew: &Handle<Crew>,
    label: &Label,
    name: Name,
) -> Result<(), Refusal> {
    let (_turn, command) = (crew.turn().await, (label.clone(), Action::Leave(name.clone())));
    crew.check(by, command.clone())?;
    in_session(shared, by, crew, Command::DismissMember(name.clone())).await?;
    crew.execute(by, command).await?;
    unpost(shared, by, &name, label).await
}

/// `ending` completes or dissolves it.
pub(crate) async fn end(
    shared: &Shared,
    by: &Name,
    crew: &Handle<Crew>,
    label: &Label,
    ending: Action,
) -> Result<(), Refusal> {
    let _turn = crew.turn().await;
    crew.check(by, (label.clone(), ending.clone()))?;
    finish(shared, by, crew, label, ending).await
}

/// Ends a session's crew, unless that has just happened.
pub(crate) async fn release(shared: &Shared, team: &Team, ending: Action) -> Result<(), Refusal> {
    let crew = shared.actors.get::<Crew>(&team.crew.0).await?;
    let _turn = crew.turn().await;
    finish(shared, &Name::system(), &crew, &team.crew, ending).await
}

/// Access to the session goes first, and the world's listing last. The caller holds the crew's turn.
async fn finish(
    shared: &Shared,
    by: &Name,
    crew: &Handle<Crew>,
    label: &Label,
    ending: Action,
) -> Result<(), Refusal> {
    let members = crew.read(|crew| crew.members.clone());
    in_session(shared, by, crew, Command::ReleaseCrew(label.clone())).await?;
    if crew.read(Crew::is_active) {
        crew.execute(by, (label.clone(), ending)).await?;
    }
    for name in members.keys() {
        unpost(shared, by, name, label).await?;
    }
    shared.world().await?.record(by, world::Command::Unlist(List::Crews, label.clone())).await
}

async fn in_session(
    shared: &Shared,
    by: &Name,
    crew: &Handle<Crew>,
    command: Command,
) -> Result<(), Refusal> {
    let Some(id) = crew.read(|crew| crew.session.clone()) else { return Ok(()) };
    shared.session(&id).await?.record(by, command).await
}

/// Only an agent that Marina runs has a post.
async fn post(shared: &Shared, by: &Name, name: &Name, post: Post) -> Result<(), Refusal> {
    if shared.is_hosted(name).await? {
        let agent = shared.agent(name).await?;
        if agent.read(|agent| agent.post() != Some(&post)) {
            mail::set_aside(shared, name).await?;
            agent.execute(by, agent::Command::Post(post)).await?;
        }
    }
    Ok(())
}

async fn unpost(shared: &Shared, by: &Name, name: &Name, crew: &Label) -> Result<(), Refusal> {
    let agent = shared.agent(name).await?;
    if agent.read(|agent| agent.post().is_some_and(|post| post.crew == *crew)) {
        mail::set_aside(shared, name).await?;
        agent.execute(by, agent::Command::Unpost(crew.clone())).await?;
    }
    Ok(())
}

/// Resolves once none of the session's other members is at work.
pub(crate) async fn until_idle(shared: &Arc<Shared>, session: &Handle<Session>, except: &Name) {
    let members =
        |session: &Session| session.members().filter(|name| *name != except).cloned().collect::<Vec<_>>();
    shared.workforce.until_asleep(&session.read(members)).await;
}

/// Waits until the crew is idle or the caller has a message to read, and says whether the crew is idle.
/// A member waits for nobody, or two could wait for each other.
pub(crate) async fn wait(scope: &Scope) -> Result<bool, Refusal> {
    let (shared, name) = (scope.shared(), &scope.caller.name);
    let inbox = shared.inbox(name).await?;
    let is_hosted = scope.caller.is_hosted();
    let time_left = scope.read(|session| session.attempt_of(name)?.ms_to_reserve(shared.clock.now()));
    Ok(tokio::select! {
        biased;
        () = until_idle(shared, &scope.session, name) => true,
        () = inbox.until(Inbox::has_undelivered), if is_hosted => false,
        () = scope.session.until(|session| session.has_member(name) || session.has_unread()), if is_hosted => false,
        () = scope.caller.dismissed(), if is_hosted => false,
        () = async { shared.clock.sleep(Duration::from_millis(time_left.unwrap_or(0))).await }, if time_left.is_some() => false,
    })
}
