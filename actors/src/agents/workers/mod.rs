//! Workers: native agents, and Marina's coder in a race or a tag's job.
//!
//! Each has a session of its own, and each of its tasks is an attempt there. So checkpoints, verification, proof,
//! review and undo are the same as for Marina's coder, and only the work in between is the agent's.

mod messages;
mod race;
mod roster;
mod worktrees;

use std::sync::Arc;

use marina_engine::agents::native::Runtime;
use marina_engine::agents::worker::{Post, Worker};
use marina_engine::base::refusal::{Refusal, WorkerFault};
use marina_engine::base::text::headline;
use marina_engine::session::{Driver, Mode};
use marina_engine::verb::{Call, ModelVerb, Namespace, Request, TeamVerb};

pub(crate) use self::messages::wake;
pub(crate) use self::race::{begin, race, stop_race};
pub(crate) use self::roster::{Hire, dismiss, hire, resume};
pub(crate) use self::worktrees::{left_behind, merge, merge_into};
use crate::context::{Caller, Scope, Shared};
use crate::runtime::registry::Handle;

/// By its exact name, or by the whole id of its session or of its conversation. A runtime means its newest worker.
pub(crate) async fn find(shared: &Shared, given: &str) -> Result<Handle<Worker>, Refusal> {
    let names = shared.world().await?.read(|world| world.workers().to_vec());
    if let Some(name) = names.iter().find(|name| name.0.eq_ignore_ascii_case(given)) {
        return shared.actors.get(&name.0).await;
    }
    let runtime = given.parse::<Runtime>().ok();
    let is_meant = |worker: &Worker| {
        let Post { session, occupant, .. } = worker.post();
        session.0 == given
            || worker.conversation() == Some(given)
            || runtime.as_ref() == Some(&occupant.runtime)
    };
    // No name holds a mark, and every id does.
    for name in names.iter().rev().filter(|_| runtime.is_some() || given.contains(['-', '_'])) {
        let worker = shared.actors.get::<Worker>(&name.0).await?;
        if worker.read(is_meant) {
            return Ok(worker);
        }
    }
    Err(WorkerFault::Unknown(headline(given, 60)).into())
}

/// `caller` in a worker's session, with background work of its own.
pub(crate) async fn scope(caller: &Caller, worker: &Handle<Worker>) -> Result<Scope, Refusal> {
    let id = worker.read(|worker| worker.post().session.clone());
    let session = caller.shared.session(&id).await?;
    let mut apart = Caller::new(&caller.shared, &caller.name).await?;
    apart.home.clone_from(&caller.home);
    apart.scope_in(session).await
}

/// `caller` in the session that it has when no worker is selected.
pub(crate) async fn home(caller: &Caller) -> Result<Scope, Refusal> {
    let apart = Caller::new(&caller.shared, &caller.name).await?.with_model(caller.model());
    if let Some(session) = caller.home.clone() {
        return Scope::open(Arc::new(apart), session).await;
    }
    apart.pick_up().await?;
    Arc::new(apart).scope().await
}

/// A native agent changes files only with its own tools, which ask first. Its session has no model of Marina's.
pub(crate) async fn permit(caller: &Caller, call: &Call) -> Result<(), Refusal> {
    if call.verb.namespace == Namespace::Code
        && caller.is_hosted()
        && caller.shared.native_worker(&caller.name).await?.is_some()
    {
        return Err(WorkerFault::OnlyWorld.into());
    }
    if caller.shared.processes.of(&caller.name).is_ok_and(|process| process.is_racer) {
        return Err(WorkerFault::Racing.into());
    }
    let Some(native) = caller.native() else { return Ok(()) };
    let what = match &call.request {
        Request::Attempt(verb) if let Some((task, agent)) = verb.task() => match task {
            _ if task.contract.is_plan => "plan mode",
            _ if task.contract.verification == Some(Mode::Delivery) => "a delivery",
            _ if agent.is_some() => "another agent's task",
            _ if task.driver == Some(Driver::Crew) => "a crew",
            _ => return caller.shared.processes.of(&native.name).map(|own| own.hear_from_a_person()),
        },
        Request::Team(TeamVerb::Crew { .. } | TeamVerb::Driver { driver: Some(Driver::Crew) }) => "a crew",
        Request::Model(ModelVerb::Choose { model: Some(_) } | ModelVerb::Fast) => "a change of model",
        Request::Model(ModelVerb::Compact | ModelVerb::See { .. }) => "a request to Marina's model",
        _ => return Ok(()),
    };
    Err(WorkerFault::OwnTools { name: native.name, what }.into())
}
