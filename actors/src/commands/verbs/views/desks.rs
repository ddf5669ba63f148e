//! Desks, personal and published. Opening one selects, starts and records nothing.

use std::sync::Arc;

use marina_engine::base::gate::Gate;
use marina_engine::base::ids::TaskId;
use marina_engine::base::refusal::Refusal;
use marina_engine::session::Session;
use marina_engine::verb::{Action, Desk, DeskReply, DeskVerb, FieldKind, SessionRow, TaskReply, TaskVerb};
use marina_engine::world::board::Posting;
use marina_engine::world::canvas::{Canvases, Command, Event, Publication};
use serde_json::json;

use super::streams;
use super::watching::{Present, find, own_sessions};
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
    Ok(DeskReply::Canvases {
        canvases: canvases.read(|all| all.all().clone()),
        actions: actions(caller, &canvases),
    })
}

fn actions(caller: &Caller, canvases: &Handle<Canvases>) -> Vec<Action> {
    if caller.require_access().is_err() {
        return Vec::new();
    }
    let effect = "Makes an empty canvas that everyone in this world can see.";
    let create = Action::new("+", "Create canvas", effect, "canvas create", json!({}));
    let mut actions = vec![create.with(FieldKind::Text, "name", "Name", "name")];
    for (canvas, own) in canvases.read(|all| all.all().clone()) {
        for node in own.nodes.iter().map(|node| Some(node.id)).chain([None]) {
            let removal =
                Command::Remove { canvas: canvas.clone(), node, is_operator: caller.holds(Gate::Operate) };
            if canvases.check(&caller.name, removal).is_ok() {
                let name = node.map_or(canvas.to_string(), |id| format!("{canvas} {id}"));
                let effect = "Takes it off the canvases. No session is stopped or changed.";
                actions.push(Action::new(
                    &name,
                    "Remove",
                    effect,
                    "canvas remove",
                    json!({"name": canvas, "id": node}),
                ));
            }
        }
    }
    actions
}

async fn list(caller: &Caller) -> Result<DeskReply, Refusal> {
    let (mut sessions, mut present) = (Vec::new(), Present::default());
    for session in own_sessions(caller).await? {
        let activity = present.activity(caller, &session).await?;
        let row = session.read(|own| SessionRow::of(own, &caller.shared.config.placed(own), activity));
        sessions.push(row);
    }
    Ok(DeskReply::Desks { sessions })
}

async fn desk(caller: &Caller, session: &Handle<Session>) -> Result<Box<Desk>, Refusal> {
    let activity = Present::default().activity(caller, session).await?;
    let mut desk =
        session.read(|own| Desk::of(own, &caller.shared.config.placed(own), activity, &caller.name));
    for action in &mut desk.actions {
        if let Some(gate) = action.gate().filter(|gate| !caller.passes(*gate)) {
            action.effect += &format!(" You lack {gate}, so it waits until someone approves it.");
        }
    }
    caller.watch(&desk.session.header.id);
    Ok(Box::new(desk))
}

async fn task(caller: &Arc<Caller>, id: TaskId) -> Result<Posting, Refusal> {
    match tasks::handle(caller, TaskVerb::Info { id }).await? {
        TaskReply::Task { task } => Ok(task),
        _ => Err(Refusal::Internal("a task was answered with something else")),
    }
}
