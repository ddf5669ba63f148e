//! Desks, personal and published. Opening one selects, starts and records nothing.

use std::sync::Arc;

use marina_engine::base::gate::Gate;
use marina_engine::base::ids::TaskId;
use marina_engine::base::refusal::Refusal;
use marina_engine::session::Session;
use marina_engine::verb::{Desk, DeskReply, DeskVerb, SessionRow, TaskReply, TaskVerb};
use marina_engine::world::board::Posting;
use marina_engine::world::canvas::{Canvases, Command, Event, Publication};

use super::streams;
use super::watching::{activity, find, own_sessions};
use crate::commands::verbs::world::tasks;
use crate::context::Caller;
use crate::runtime::registry::Handle;

pub(crate) async fn handle(caller: &Arc<Caller>, verb: DeskVerb) -> Result<DeskReply, Refusal> {
    let (shared, name) = (&caller.shared, &caller.name);
    let canvases = shared.actors.get::<Canvases>("main").await?;
    let change = match verb {
        DeskVerb::List => return list(caller).await,
        DeskVerb::Open { session: given } => {
            return Ok(DeskReply::Desk { desk: desk(caller, &find(caller, given.as_deref()).await?).await? });
        }
        DeskVerb::OpenPublished { name: canvas, id } => {
            let node = canvases.read(|canvases| canvases.node(&canvas, id).cloned())?;
            let (mut own, mut attached, mut participant) = (None, None, None);
            if let Ok(session) = find(caller, Some(&node.desk.session.0)).await {
                own = Some(desk(caller, &session).await?);
            }
            if let Some(id) = node.desk.task {
                attached = task(caller, id).await.ok().map(Box::new);
            }
            if let Some(name) = &node.desk.participant {
                participant = streams::participant(caller, &name.0).await.ok().map(Box::new);
            }
            return Ok(DeskReply::Panel { canvas, node, desk: own, task: attached, participant });
        }
        DeskVerb::Canvases => None,
        DeskVerb::CreateCanvas { name: canvas } => Some(Command::Create(canvas)),
        DeskVerb::Remove { name: canvas, id: node } => {
            Some(Command::Remove { canvas, node, is_operator: caller.holds(Gate::Operate) })
        }
        DeskVerb::Publish { name: canvas, session, task: attached, participant } => {
            let session = find(caller, session.as_deref()).await?.read(|session| session.header().id.clone());
            if let Some(id) = attached {
                task(caller, id).await?;
            }
            let world = shared.world().await?;
            let participant =
                world.read(|world| participant.map(|given| world.resolve(&given)).transpose())?;
            Some(Command::Publish(canvas, Publication { session, task: attached, participant }))
        }
    };
    if let Some(change) = change {
        caller.require_access()?;
        if let Some(Event::DeskPublished { canvas, id, .. }) = canvases.execute(name, change).await?.pop() {
            let node = canvases.read(|canvases| canvases.node(&canvas, id).cloned())?;
            return Ok(DeskReply::Published { canvas, node });
        }
    }
    Ok(DeskReply::Canvases { canvases: canvases.read(|canvases| canvases.all().clone()) })
}

async fn list(caller: &Caller) -> Result<DeskReply, Refusal> {
    let mut sessions = Vec::new();
    for session in own_sessions(caller).await? {
        let activity = activity(caller, &session).await?;
        let row = session.read(|own| SessionRow::of(own, &caller.shared.config.placed(own), activity));
        sessions.push(row);
    }
    Ok(DeskReply::Desks { sessions })
}

async fn desk(caller: &Caller, session: &Handle<Session>) -> Result<Box<Desk>, Refusal> {
    let activity = activity(caller, session).await?;
    let desk = session.read(|own| Desk::of(own, &caller.shared.config.placed(own), activity, &caller.name));
    caller.watch(&desk.session.header.id);
    Ok(Box::new(desk))
}

async fn task(caller: &Arc<Caller>, id: TaskId) -> Result<Posting, Refusal> {
    match tasks::handle(caller, TaskVerb::Info { id }).await? {
        TaskReply::Task { task } => Ok(task),
        _ => Err(Refusal::Internal("a task was answered with something else")),
    }
}
