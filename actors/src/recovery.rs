//! After a crash: closes what was open, and runs nothing again. Each step can itself be cut short and repeated.

use std::sync::Arc;
use std::time::Duration;

use marina_engine::agents::agent::{self, Agent};
use marina_engine::agents::worker::{self, Worker};
use marina_engine::automation::Automations;
use marina_engine::base::aggregate::{Aggregate, split_stream};
use marina_engine::base::ids::Name;
use marina_engine::base::refusal::Refusal;
use marina_engine::comment::Threads;
use marina_engine::evidence::verification::{self, Verification};
use marina_engine::isolation::kit::job::{self, Job};
use marina_engine::isolation::sandbox::Sandboxes;
use marina_engine::project::workspace::{self, Workspace};
use marina_engine::session::{self, Body, Draft, EffectOutcome, Intent, Session};
use marina_engine::world::approval::{self, Approvals};
use marina_engine::world::{self, World, crew};

use crate::background::mentions;
use crate::context::{Permit, Scope, Shared};
use crate::evidence::{checking, ownership};
use crate::runtime::jobs;
use crate::runtime::registry::unless_unreadable;
use crate::sandboxes;
use crate::world::crews;

/// How long a start waits for a remote checker's receipt, so that the first command sees one that is ready.
const COLLECT_TIME: Duration = Duration::from_secs(1);

pub(crate) async fn recover(shared: &Arc<Shared>) -> Result<(), Refusal> {
    let store = shared.store.clone();
    for stream in shared.services.blocking(move || store.unsettled_streams()).await?? {
        tracing::info!(stream, "recovering");
        match recover_stream(shared, &stream).await {
            // An actor that cannot be rebuilt is no reason to keep the others shut.
            Err(Refusal::Internal(fault)) => tracing::error!(stream, fault, "not recovered"),
            other => drop(unless_unreadable(other)?),
        }
    }
    match crews::recover(shared).await {
        Err(Refusal::Internal(fault)) => tracing::error!(fault, "crews not recovered"),
        other => drop(unless_unreadable(other)?),
    }
    Ok(())
}

async fn recover_stream(shared: &Arc<Shared>, stream: &str) -> Result<(), Refusal> {
    let (actors, marina) = (&shared.actors, &Name::system());
    match split_stream(stream) {
        (Session::KIND, key) => recover_session(shared, key).await,
        (Verification::KIND, key) => match actors.get::<Verification>(key).await? {
            // Its session decides.
            request if request.read(Verification::is_delegated) => Ok(()),
            request => request.record(marina, verification::Command::Recover).await,
        },
        (Automations::KIND, _) => crate::background::automations::recover(shared).await,
        (Sandboxes::KIND, _) => sandboxes::recover(shared).await,
        (Threads::KIND, _) => mentions::recover(shared).await,
        (Job::KIND, id) => recover_job(shared, id).await,
        (World::KIND, _) => shared.world().await?.record(marina, world::Command::Recover).await,
        (Workspace::KIND, key) => {
            actors.get::<Workspace>(key).await?.record(marina, workspace::Command::Release).await
        }
        (Agent::KIND, key) => actors.get::<Agent>(key).await?.record(marina, agent::Command::Recover).await,
        (Worker::KIND, key) => {
            actors.get::<Worker>(key).await?.record(marina, worker::Command::Recover).await
        }
        (Approvals::KIND, _) => shared.approvals().await?.record(marina, approval::Command::Recover).await,
        _ => Err(Refusal::Journal(format!("stream {stream} is of no known kind"))),
    }
}

/// A verification that reached its verdict before the crash is not uncertain, so the session gets it.
async fn recover_session(shared: &Arc<Shared>, key: &str) -> Result<(), Refusal> {
    let (session, marina) = (shared.actors.get::<Session>(key).await?, Name::system());
    let (header, team) = session.read(|session| (shared.config.placed(session), session.team().cloned()));
    let folder = shared.effects.folder(&header.root);
    if let Err(why) = shared.services.blocking(move || folder.sites().sweep()).await? {
        tracing::warn!(%why, "a leftover copy stays");
    }
    if let Some(team) = team.filter(|team| team.is_for_attempt) {
        crews::release(shared, &team, crew::Action::Dissolve).await?;
    }
    let mut resumed = Vec::new();
    for (intent_id, pending) in session.read(|session| session.pending().clone()) {
        let Intent::Verify { id, order } = pending.intent else { continue };
        let request = shared.actors.get::<Verification>(&id.0).await?;
        if let Some(report) = request.read(Verification::report) {
            let outcome = EffectOutcome::Produced(Draft { id, body: Body::Verification(Box::new(report)) });
            session.execute(&marina, session::Command::Conclude(intent_id, outcome)).await?;
        } else if request.read(Verification::is_delegated) {
            match Scope::of_creator(shared, session.clone()).await {
                Ok(scope) => resumed.push((intent_id, scope, id, order)),
                Err(_) => drop(request.execute(&marina, verification::Command::Recover).await?),
            }
        }
    }
    let spared = resumed.iter().map(|(intent, ..)| *intent).collect();
    let interrupted = session.read(|session| session.active().map(|attempt| attempt.id().clone()));
    session.execute(&marina, session::Command::Recover { spared }).await?;
    // Now, since all that changes from here on is someone else's. If it fails, an undo tries again.
    if let Some(attempt) = interrupted
        && let Ok(scope) = Scope::of_creator(shared, session.clone()).await
    {
        drop(ownership::settle(&scope, &attempt).await);
    }
    for (intent, scope, id, order) in resumed {
        scope.detach(checking::resume(Permit::resumed(scope.clone(), intent), id, order));
        tokio::select! {
            () = session.until(|session| !session.pending().contains_key(&intent)) => {}
            () = shared.clock.sleep(COLLECT_TIME) => {}
        }
    }
    Ok(())
}

/// An open job may have outlived the last process that held the journal.
async fn recover_job(shared: &Arc<Shared>, id: &str) -> Result<(), Refusal> {
    let (effects, asked) = (shared.effects.clone(), id.to_owned());
    if shared.services.blocking(move || effects.is_job_running(&asked)).await? {
        return Ok(());
    }
    jobs::record(&shared.actors, id, job::Command::End(job::JobOutcome::of(job::Ending::Interrupted))).await
}
