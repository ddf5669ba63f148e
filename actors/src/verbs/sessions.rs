//! Starting, choosing and closing sessions.

use std::path::Path;
use std::sync::Arc;

use marina_engine::ids::SessionId;
use marina_engine::limits;
use marina_engine::refusal::Refusal;
use marina_engine::reply::Reply;
use marina_engine::session::{Body, Command, Draft, Header, Kind, NoteKind, Session};
use marina_engine::world;

use crate::caller::Caller;

pub(super) async fn enter(caller: &Arc<Caller>) -> Result<Reply, Refusal> {
    let reply = match caller.selected() {
        Some(session) => Reply::Resumed { session, now: caller.shared.seams.clock.now() },
        None => Reply::Started(caller.scope().await?.session.read(|session| session.header().clone())),
    };
    caller.view.lock().code_mode = true;
    Ok(reply)
}

pub(super) fn exit(caller: &Caller) -> Reply {
    caller.view.lock().code_mode = false;
    Reply::LeftCodeMode
}

/// A crash between the steps leaves an empty session that was never acknowledged.
pub(crate) async fn start(caller: &Caller, mut title: String) -> Result<Header, Refusal> {
    require_idle(caller)?;
    let (shared, by) = (&caller.shared, &caller.name);
    let (id, root) = (SessionId(shared.new_id("code")), shared.root.clone());
    if title.is_empty() {
        title = Path::new(&root).file_name().map_or(root.clone(), |name| name.to_string_lossy().into_owned());
    }
    let session = shared.actors.get::<Session>(&id.0).await?;
    session.execute(by, Command::Start { id: id.clone(), title, root }).await?;
    shared.world().await?.execute(by, world::Command::ListSession(id.clone())).await?;
    caller.select(Some(id)).await?;
    Ok(session.read(|session| session.header().clone()))
}

pub(super) async fn resume(caller: &Caller, given: &str) -> Result<Reply, Refusal> {
    let shared = &caller.shared;
    let id = shared.world().await?.read(|world| world.find_session(&caller.name, given))?;
    if caller.selected().is_some_and(|selected| selected.id != id) {
        require_idle(caller)?;
    }
    let session = shared.actors.get::<Session>(&id.0).await?;
    session.execute(&caller.name, Command::Reopen).await?;
    caller.select(Some(id)).await?;
    Ok(Reply::Resumed {
        session: session.read(|session| session.header().clone()),
        now: shared.seams.clock.now(),
    })
}

/// A coder must not go on changing files where nobody sees it.
fn require_idle(caller: &Caller) -> Result<(), Refusal> {
    caller.view.lock().session.as_ref().map_or(Ok(()), |session| session.read(Session::require_idle))
}

pub(super) async fn list(caller: &Caller) -> Result<Reply, Refusal> {
    let shared = &caller.shared;
    let world = shared.world().await?;
    let ids: Vec<SessionId> =
        world.read(|world| world.sessions_of(&caller.name).take(limits::LISTED_ROWS).cloned().collect());
    let mut sessions = Vec::new();
    for id in ids {
        sessions.push(shared.actors.get::<Session>(&id.0).await?.read(|session| session.header().clone()));
    }
    Ok(Reply::Sessions {
        sessions,
        selected: caller.selected().map(|session| session.id),
        now: shared.seams.clock.now(),
    })
}

pub(super) async fn done(caller: &Arc<Caller>, text: String) -> Result<Reply, Refusal> {
    caller.selected().ok_or(Refusal::NoSession)?;
    let scope = caller.scope().await?;
    let summary = (!text.is_empty()).then(|| Draft {
        id: caller.shared.new_artifact_id(Kind::Summary),
        body: Body::Note { kind: NoteKind::Summary, text },
    });
    scope.execute(Command::Close { summary }).await?;
    caller.select(None).await?;
    Ok(Reply::Closed(scope.id))
}
