//! The sessions that a resident can watch, for desks and streams.

use marina_engine::agents::worker::Worker;
use marina_engine::base::ids::SessionId;
use marina_engine::base::limits;
use marina_engine::base::refusal::{Refusal, SessionFault};
use marina_engine::session::Session;
use marina_engine::verb::Activity;

use crate::approvals;
use crate::commands::verbs::code::sessions;
use crate::context::Caller;
use crate::runtime::registry::Handle;

/// A session that the caller may read. With `None`, the selected one.
pub(crate) async fn find(caller: &Caller, given: Option<&str>) -> Result<Handle<Session>, Refusal> {
    caller.require_access()?;
    match given {
        Some(given) => caller.shared.actors.get(&sessions::find(caller, given).await?.0).await,
        None => caller.session().ok_or(SessionFault::NoneSelected.into()),
    }
}

/// The caller's newest, and those of their newest workers.
pub(crate) async fn own_sessions(caller: &Caller) -> Result<Vec<Handle<Session>>, Refusal> {
    caller.require_access()?;
    let (actors, world) = (&caller.shared.actors, caller.shared.world().await?);
    let mut ids: Vec<SessionId> =
        world.read(|world| world.sessions_of(&caller.name).take(limits::LISTED_ROWS).cloned().collect());
    let workers = world.read(|world| world.workers().to_vec());
    for name in workers.iter().rev().take(limits::LISTED_ROWS) {
        let post = actors.get::<Worker>(&name.0).await?.read(|worker| worker.post().clone());
        // With its worktree gone there is nothing to review or to work in.
        ids.extend((post.owner == caller.name && !post.is_removed).then_some(post.session));
    }
    let mut sessions = Vec::new();
    for id in ids {
        sessions.push(actors.get::<Session>(&id.0).await?);
    }
    sessions.sort_by_key(|session| std::cmp::Reverse(session.read(|session| session.header().started)));
    Ok(sessions)
}

pub(crate) async fn activity(caller: &Caller, session: &Handle<Session>) -> Result<Activity, Refusal> {
    let (shared, id) = (&caller.shared, session.read(|session| session.header().id.clone()));
    let pause = approvals::pause(shared, &shared.approvals().await?, &id);
    Ok(session.read(|session| Activity::of(session, shared.workforce.is_busy(session), pause.as_ref())))
}
