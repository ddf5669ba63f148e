//! Starting, choosing and closing sessions.

use std::sync::Arc;

use marina_engine::base::ids::SessionId;
use marina_engine::base::limits;
use marina_engine::base::refusal::{Refusal, SessionFault};
use marina_engine::session::{Body, Command, Draft, Header, Kind, NoteKind, Phase, Session};
use marina_engine::verb::{SessionReply, SessionVerb, SessionView, recent_talk};

use crate::context::{Caller, Shared};
use crate::runtime::registry::Handle;
use crate::world::memory;

pub(crate) async fn handle(caller: &Arc<Caller>, verb: SessionVerb) -> Result<SessionReply, Refusal> {
    let now = || caller.shared.clock.now();
    let talk = || caller.session().map(|session| session.read(recent_talk)).unwrap_or_default();
    Ok(match verb {
        SessionVerb::Enter => {
            let is_new = caller.session().is_none();
            let header = caller.scope().await?.read(|session| caller.shared.config.placed(session));
            caller.view.lock().code_mode = true;
            SessionReply::Entered { session: SessionView::of(&header), is_new, now: now(), talk: talk() }
        }
        SessionVerb::Start { title } => {
            let header = caller.start_session(title.map(|title| title.0).unwrap_or_default()).await?;
            SessionReply::Started { session: SessionView::of(&header) }
        }
        SessionVerb::Resume { session } => SessionReply::Resumed {
            session: SessionView::of(&resume(caller, &session).await?),
            now: now(),
            talk: talk(),
        },
        SessionVerb::List => {
            let sessions = headers(caller).await?.iter().map(SessionView::of).collect();
            SessionReply::Sessions { sessions, selected: caller.selected().map(|own| own.id), now: now() }
        }
        SessionVerb::Done { text } => {
            SessionReply::Closed { closed: close(caller, text.unwrap_or_default()).await? }
        }
        SessionVerb::Exit => {
            caller.view.lock().code_mode = false;
            SessionReply::LeftCodeMode {}
        }
        SessionVerb::Help { verb } => SessionReply::CodeHelp { verb: verb.map(|verb| verb.0) },
    })
}

async fn resume(caller: &Caller, given: &str) -> Result<Header, Refusal> {
    let shared = &caller.shared;
    let id = find(caller, given).await?;
    if caller.selected().is_some_and(|selected| selected.id != id) {
        caller.require_idle()?;
    }
    let session = shared.session(&id).await?;
    let header = session.read(|session| caller.shared.config.placed(session));
    shared.config.require_within_roots(&header.root)?;
    if header.phase == Phase::Closed {
        session.execute(&caller.name, Command::Reopen).await?;
    }
    caller.select(Some(id)).await?;
    Ok(session.read(|session| shared.config.placed(session)))
}

/// One of the caller's own by its number in the list or the start of its id, or by its whole id one that they work in.
pub(crate) async fn find(caller: &Caller, given: &str) -> Result<SessionId, Refusal> {
    if given.eq_ignore_ascii_case("last") {
        let root = caller.root();
        let newest = headers(caller).await?.into_iter().find(|session| session.root == root);
        return Ok(newest.ok_or_else(|| SessionFault::Unknown(given.to_owned()))?.id);
    }
    if let Ok(number) = given.parse::<usize>() {
        let listed = headers(caller).await?.into_iter().nth(number.wrapping_sub(1));
        return Ok(listed.ok_or_else(|| SessionFault::Unknown(given.to_owned()))?.id);
    }
    let own = caller.shared.world().await?.read(|world| world.find_session(&caller.name, given));
    let joined = if own.is_err() { by_id(&caller.shared, given).await? } else { None };
    match joined.filter(|session| session.read(|session| session.admits(&caller.name))) {
        Some(_) => Ok(SessionId(given.to_owned())),
        None => own,
    }
}

/// `None` for text that cannot be an id. A session that does not exist admits nobody.
pub(crate) async fn by_id(shared: &Shared, given: &str) -> Result<Option<Handle<Session>>, Refusal> {
    let is_id = given.len() <= 128
        && given.starts_with("code_")
        && given.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    if is_id { shared.actors.get(given).await.map(Some) } else { Ok(None) }
}

/// The caller's newest sessions, newest first.
async fn headers(caller: &Caller) -> Result<Vec<Header>, Refusal> {
    let shared = &caller.shared;
    let world = shared.world().await?;
    let ids: Vec<SessionId> =
        world.read(|world| world.sessions_of(&caller.name).take(limits::LISTED_ROWS).cloned().collect());
    let mut sessions = Vec::new();
    for id in ids {
        let session = crate::runtime::registry::unless_unreadable(shared.session(&id).await)?;
        sessions.extend(session.map(|session| session.read(|session| shared.config.placed(session))));
    }
    Ok(sessions)
}

async fn close(caller: &Arc<Caller>, text: String) -> Result<SessionId, Refusal> {
    caller.selected().ok_or(SessionFault::NoneSelected)?;
    let scope = caller.scope().await?;
    let summary = (!text.is_empty()).then(|| Draft {
        id: caller.shared.new_artifact_id(Kind::Summary),
        body: Body::Note { kind: NoteKind::Summary, text: text.clone() },
    });
    scope.execute(Command::Close { summary }).await?;
    memory::deposit(&scope, &text).await?;
    caller.select(None).await?;
    Ok(scope.id)
}
