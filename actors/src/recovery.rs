//! After a crash: closes what was open, and runs nothing again. Each step can itself be cut short and repeated.

use marina_engine::aggregate::Aggregate;
use marina_engine::ids::Name;
use marina_engine::refusal::Refusal;
use marina_engine::session::{self, Body, Draft, Intent, Outcome, Session};
use marina_engine::verification::{self, Verification};
use marina_engine::workspace::{self, Workspace};
use marina_engine::world::{self, World};

use crate::marina::Shared;
use crate::seams::blocking;

pub(crate) async fn recover(shared: &Shared) -> Result<(), Refusal> {
    let (store, marina) = (shared.seams.store.clone(), Name::system());
    for stream in blocking(move || store.unsettled_streams()).await?? {
        tracing::info!(stream, "recovering");
        match stream.split_once('/') {
            Some((Session::KIND, key)) => recover_session(shared, key).await?,
            Some((Verification::KIND, key)) => {
                shared.verifications.get(key).await?.execute(&marina, verification::Command::Recover).await?;
            }
            Some((World::KIND, _)) => {
                shared.world().await?.execute(&marina, world::Command::Recover).await?;
            }
            Some((Workspace::KIND, key)) => {
                let folder = shared.seams.effects.folder(&shared.root);
                // A copy that cannot be removed is no reason to keep the world shut.
                if let Err(why) = blocking(move || folder.sweep()).await? {
                    tracing::warn!(%why, "a leftover copy stays");
                }
                shared.workspaces.get(key).await?.execute(&marina, workspace::Command::Release).await?;
            }
            _ => return Err(Refusal::Journal(format!("stream {stream} is of no known kind"))),
        }
    }
    Ok(())
}

/// A verification that reached its verdict before the crash is not uncertain, so the session gets it.
async fn recover_session(shared: &Shared, key: &str) -> Result<(), Refusal> {
    let (session, marina) = (shared.sessions.get(key).await?, Name::system());
    for (intent_id, pending) in session.read(|session| session.pending().clone()) {
        if let Intent::Verify { id, .. } = pending.intent
            && let Some(report) = shared.verifications.get(&id.0).await?.read(Verification::report)
        {
            let outcome = Outcome::Produced(Draft { id, body: Body::Verification(Box::new(report)) });
            session.execute(&marina, session::Command::Conclude(intent_id, outcome)).await?;
        }
    }
    session.execute(&marina, session::Command::Recover).await.map(drop)
}
