//! The sessions that a resident can watch, for desks and streams.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use marina_engine::agents::worker::Worker;
use marina_engine::base::ids::SessionId;
use marina_engine::base::limits;
use marina_engine::base::refusal::{Refusal, SessionFault};
use marina_engine::project::source::TreeId;
use marina_engine::session::{EvidenceState, Mode, Session};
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

/// The folders' present files, each read at most once.
#[derive(Default)]
pub(crate) struct Present(BTreeMap<String, Option<TreeId>>);

impl Present {
    /// A session's activity. Work that waits for review is stale if the files have changed since.
    pub(crate) async fn activity(
        &mut self,
        caller: &Caller,
        session: &Handle<Session>,
    ) -> Result<Activity, Refusal> {
        let recorded = recorded_activity(caller, session).await?;
        let waiting = session.read(|session| session.attempts().last().cloned());
        let Some(attempt) = waiting.filter(|_| recorded == Activity::ReadyForReview) else {
            return Ok(recorded);
        };
        let Ok(scope) = caller.scope_in(session.clone()).await else { return Ok(recorded) };
        let is_stale = if attempt.assignment.contract.verification == Some(Mode::Delivery) {
            scope.assess(attempt.id()).await?.1.state == EvidenceState::Stale
        } else {
            let now = match self.0.entry(scope.root()) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(unknown) => unknown.insert(scope.snapshot().await.ok()),
            };
            attempt.end.is_some() && attempt.end != *now
        };
        Ok(if is_stale { Activity::Stale } else { recorded })
    }
}

pub(crate) async fn recorded_activity(
    caller: &Caller,
    session: &Handle<Session>,
) -> Result<Activity, Refusal> {
    let (shared, id) = (&caller.shared, session.read(|session| session.header().id.clone()));
    let pause = approvals::pause(shared, &shared.approvals().await?, &id);
    Ok(session.read(|session| Activity::of(session, shared.workforce.is_busy(session), pause.as_ref())))
}
