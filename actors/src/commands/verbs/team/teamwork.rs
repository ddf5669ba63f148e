//! A session's crew, its driver and its write lock.

use std::sync::Arc;

use marina_engine::agents::agent::ROLES;
use marina_engine::base::refusal::Refusal;
use marina_engine::session::{Command, Event, Kind, Session};
use marina_engine::verb::{Goal, Reply, TeamReply, TeamVerb};

use crate::agents::attempts::assemble;
use crate::context::{Caller, Scope};
use crate::world::{crews, mail};

pub(crate) async fn handle(caller: &Arc<Caller>, verb: TeamVerb) -> Result<Reply, Refusal> {
    if verb == TeamVerb::Roles {
        return Ok(TeamReply::Roles { roles: &ROLES }.into());
    }
    let scope = &caller.scope().await?;
    let writer = || scope.read(|session| session.writer().cloned());
    match verb {
        TeamVerb::Crew { text: Goal { text, named } } => {
            assemble(scope, &text, named.as_ref()).await.map(Reply::from)
        }
        TeamVerb::Driver { driver } => {
            if let Some(driver) = driver {
                scope.execute(Command::ChooseDriver(driver)).await?;
            }
            Ok(TeamReply::Driver { driver: scope.read(Session::driver) }.into())
        }
        TeamVerb::Writer { name: Some(to) } => {
            pass(scope, Command::PassLock { to }, "").await?;
            Ok(TeamReply::Writer { writer: writer() }.into())
        }
        TeamVerb::Handoff { text, to } => {
            let id = scope.shared().new_artifact_id(Kind::Handoff);
            let is_passed = pass(scope, Command::HandOff { id, text: text.clone(), to }, &text).await?;
            Ok(TeamReply::HandedOff { writer: writer(), is_passed }.into())
        }
        TeamVerb::Wait => Ok(TeamReply::Waited { is_crew_idle: crews::wait(scope).await? }.into()),
        TeamVerb::Writer { name: None } | TeamVerb::Roles => {
            Ok(TeamReply::Writer { writer: writer() }.into())
        }
    }
}

/// Says whether the lock moved, and then tells its new holder.
async fn pass(scope: &Scope, command: Command, notes: &str) -> Result<bool, Refusal> {
    let Some(Event::WriterChanged(holder)) = scope.execute(command).await?.pop() else { return Ok(false) };
    let is_listening = scope.read(|session| session.require_contributor(&holder).is_ok());
    if holder != scope.caller.name && is_listening {
        let text = format!("You hold the write lock of {}. {notes}", scope.id);
        mail::notify(scope.shared(), &scope.caller.name, &holder, text.trim().to_owned()).await;
    }
    Ok(true)
}
