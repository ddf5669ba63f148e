//! Starting, steering and ending an attempt.

use std::collections::BTreeSet;
use std::sync::Arc;

use marina_engine::check::CheckKind;
use marina_engine::ids::{AttemptId, Name};
use marina_engine::options::{self, Options};
use marina_engine::proof::Existing;
use marina_engine::recipe::{self, Recipe};
use marina_engine::refusal::Refusal;
use marina_engine::reply::Reply;
use marina_engine::resident::{self, Gate, Principal, Resident};
use marina_engine::session::{Assignment, Blocker, Command, Contract, Event, Kind, Review};
use marina_engine::source::TreeId;
use marina_engine::world;

use super::{changes, records};
use crate::caller::Caller;
use crate::coder;
use crate::scope::Scope;

/// While an attempt is active, a follow-up steers it. It cannot change the contract.
pub(super) async fn dispatch(
    caller: &Arc<Caller>,
    request: String,
    contract: Contract,
) -> Result<Reply, Refusal> {
    let model = caller.choose_model()?;
    let scope = &caller.scope().await?;
    if let Some((id, agreed)) = scope
        .session
        .read(|session| session.active().map(|active| (active.id().clone(), active.assignment.contract)))
    {
        if contract != Contract::default() && contract != agreed {
            return Err(Refusal::AttemptActive(id));
        }
        match steer(scope, request.clone()).await {
            Err(Refusal::NoAttempt) => {}
            steered => return steered,
        }
    }
    let worker = bound_worker(scope).await?;
    // Its last attempt may still be winding down.
    let turn = worker.resident.turn().await;
    let task = records::number_task(scope).await?;
    let (checkpoint, start) = {
        let _turn = scope.workspace.turn().await;
        changes::take_checkpoint(scope, format!("Before task {task}")).await?
    };
    let id = AttemptId(scope.shared().new_id("run"));
    let project = scope.in_folder(|folder| Ok(folder.detect(&[]))).await?;
    let has_tests =
        project.iter().flat_map(|project| &project.checks).any(|check| check.kind == CheckKind::Test);
    let saved = scope.workspace.read(|workspace| workspace.recipes().get(recipe::DEFAULT).cloned());
    let recipe = saved.or(has_tests.then(Recipe::detected));
    // Why the whole suite: tests that merely look relevant can pass while the one that the task is about still fails.
    let options =
        Options { scope: options::Scope::Full, ..Options::default() }.with(scope.shared().verify_defaults);
    let tests_from = unaccepted_weakening(scope).await?.unwrap_or(start.tree.clone());
    let assignment = Assignment {
        id: id.clone(),
        task,
        request,
        worker: worker.name.clone(),
        model,
        contract,
        checkpoint,
        base: start.tree,
        tests_from,
        recipe,
        options,
    };
    let brief =
        scope.session.read(|session| coder::brief(&assignment, project.as_ref(), session.attempts().last()));
    let worker = worker.scope().await?;
    scope.execute(Command::StartAttempt { assignment, brief }).await?;
    let attempt = scope
        .session
        .read(|session| session.attempt(&id).cloned())
        .ok_or(Refusal::Internal("an attempt is missing"))?;

    scope.detach(coder::see_through(worker, attempt.assignment.clone(), turn));
    Ok(Reply::Dispatched { session: scope.id.clone(), attempt: Box::new(attempt) })
}

/// If the source still is as the last attempt left it with weakened tests, where that attempt's tests came from.
async fn unaccepted_weakening(scope: &Scope) -> Result<Option<TreeId>, Refusal> {
    let last = scope.session.read(|session| {
        let last = session.attempts().last()?;
        let is_accepted = matches!(last.review, Some((_, Review::AcceptedUnverified { .. })));
        let proof = session.proof_of(session.receipt(Some(last))?.0)?;
        (!is_accepted && matches!(proof.existing_tests, Existing::Weakened(_))).then(|| last.id().clone())
    });
    let Some(last) = last else { return Ok(None) };
    let (attempt, evidence) = scope.assess(&last).await?;
    Ok(evidence.is_weakened().then_some(attempt.assignment.tests_from))
}

/// The session's coder, which is a resident that holds only `code.exec`. The first task brings it in.
async fn bound_worker(scope: &Scope) -> Result<Arc<Caller>, Refusal> {
    let (shared, owner) = (scope.shared(), &scope.caller.name);
    if scope.session.read(|session| session.worker().is_none()) {
        let Some(world::Event::NameTaken(name)) =
            shared.world().await?.execute(owner, world::Command::NameCoder).await?.pop()
        else {
            return Err(Refusal::Internal("the coder got no name"));
        };
        let arrive = resident::Command::Arrive {
            principal: Principal::Agent { owner: owner.clone() },
            gates: BTreeSet::from([Gate::Exec]),
        };
        shared.actors.get::<Resident>(&name.0).await?.execute(owner, arrive).await?;
        scope.execute(Command::BindWorker(name)).await?;
    }
    let name: Name = scope
        .session
        .read(|session| session.worker().cloned())
        .ok_or(Refusal::Internal("no coder is bound"))?;
    let worker = Caller::new(shared.clone(), name, None).await?;
    worker.view.lock().session = Some(scope.session.clone());
    Ok(worker)
}

pub(super) async fn steer(scope: &Scope, text: String) -> Result<Reply, Refusal> {
    scope.execute(Command::Steer { id: scope.shared().new_artifact_id(Kind::Steering), text }).await?;
    Ok(Reply::Steered)
}

pub(super) async fn stop(scope: &Scope) -> Result<Reply, Refusal> {
    let events =
        scope.execute(Command::Stop { reason: format!("Stopped by {}.", scope.caller.name) }).await?;
    let attempt = events
        .into_iter()
        .find_map(|event| if let Event::AttemptEnded { attempt, .. } = event { Some(attempt) } else { None });
    Ok(Reply::Stopped { attempt })
}

pub(super) async fn blocked(scope: &Scope, kind: Blocker, reason: String) -> Result<Reply, Refusal> {
    scope.execute(Command::Block { id: scope.shared().new_artifact_id(Kind::Handoff), kind, reason }).await?;
    Ok(Reply::Blocked)
}
