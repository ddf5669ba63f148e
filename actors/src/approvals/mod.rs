//! Requests for approval: the gates that cause them, the commands that wait on them, and who is told.

mod fence;
mod gates;
mod held;

use std::sync::Arc;

use marina_engine::base::ids::{ApprovalId, Name, SessionId};
use marina_engine::base::refusal::{ApprovalFault, Refusal};
use marina_engine::project::rules::Rule;
use marina_engine::verb::{Heard, Notice, Pause, RequestView, request_row};
use marina_engine::world::approval::{Approval, Approvals, Ask, Command, Judge, Place, State};

pub(crate) use self::fence::{admit, admit_hook, ask_for_host, confinement, exec_mode};
pub(crate) use self::gates::shut_gates;
pub(crate) use self::held::{hold, replay};
use crate::context::audience::from_the_world;
use crate::context::{Caller, Scope, Shared};
use crate::runtime::registry::Handle;
use crate::world::mail;

pub(crate) fn place(scope: &Scope) -> Place {
    let attempt = scope.read(|session| session.active().map(|attempt| attempt.id().clone()));
    Place { session: scope.id.clone(), root: scope.root(), attempt }
}

/// Records a request, and shows it to those present who can decide it.
pub(crate) async fn request(caller: &Caller, ask: Ask) -> Result<Approval, Refusal> {
    request_offering(caller, ask, Vec::new()).await
}

async fn request_offering(caller: &Caller, ask: Ask, rules: Vec<Rule>) -> Result<Approval, Refusal> {
    let (shared, id) = (&caller.shared, ApprovalId(caller.shared.new_id("approval")));
    let approvals = shared.approvals().await?;
    approvals.execute(&caller.name, Command::Request(id.clone(), Box::new(ask), rules)).await?;
    let approval = approvals.read(|approvals| approvals.get(&id).cloned())?;
    let judges = shared.audience.present(|resident| {
        approval.require_approver(&Judge::of(resident, shared.config.gate_policy())).is_ok()
    });
    shared.audience.send(judges.iter().filter(|judge| **judge != caller.name), wanted(&approval));
    Ok(approval)
}

/// The requests of others that a resident could decide.
pub(crate) fn awaiting(caller: &Caller, approvals: &Handle<Approvals>) -> Vec<Approval> {
    let judge = caller.judge();
    let is_awaiting = |approval: &&Approval| {
        approval.state == State::Pending
            && approval.asked.by != caller.name
            && approval.require_approver(&judge).is_ok()
    };
    approvals.read(|approvals| approvals.all().iter().filter(is_awaiting).cloned().collect())
}

/// What an agent in the session is waiting for.
pub(crate) fn pause(shared: &Shared, approvals: &Handle<Approvals>, session: &SessionId) -> Option<Pause> {
    let is_awaited = |approval: &&Approval| {
        approval.state == State::Pending
            && approval.ask.after.is_awaited()
            && approval.ask.place.as_ref().is_some_and(|place| place.session == *session)
    };
    let awaited = approvals.read(|approvals| Some(approvals.all().iter().find(is_awaited)?.id.clone()));
    awaited.map(Pause::Approval).or_else(|| shared.workforce.setback(session).map(Pause::Provider))
}

pub(crate) fn wanted(approval: &Approval) -> Heard {
    from_the_world(approval.asked.by.clone(), Notice::ApprovalWanted(Box::new(approval.clone())))
}

/// The request is withdrawn when `given_up` resolves. If it was approved, [`conclude`] must follow.
pub(crate) async fn until_approved(
    caller: &Caller,
    id: &ApprovalId,
    given_up: impl Future,
) -> Result<(), Refusal> {
    let approvals = caller.shared.approvals().await?;
    tokio::select! {
        biased;
        () = approvals.until(|approvals| !approvals.get(id).is_ok_and(|approval| approval.state == State::Pending)) => {}
        _ = given_up => {}
    }
    approvals.execute(&caller.name, Command::Withdraw(id.clone())).await?;
    match approvals.read(|approvals| approvals.get(id).map(|approval| approval.state.clone()))? {
        State::Running => Ok(()),
        State::Denied { reason } if !reason.is_empty() => {
            Err(ApprovalFault::Refused(format!("denied ({reason})")).into())
        }
        State::Withdrawn => {
            Err(ApprovalFault::Refused("withdrawn before anyone answered it".to_owned()).into())
        }
        other => Err(ApprovalFault::Refused(other.to_string()).into()),
    }
}

pub(crate) async fn conclude(caller: &Caller, id: ApprovalId, is_ok: bool) -> Result<(), Refusal> {
    caller.shared.approvals().await?.record(&caller.name, Command::Conclude { id, is_ok }).await
}

/// Tells a requester, who may be away, what became of their request.
pub(crate) async fn report(shared: &Arc<Shared>, request: &RequestView) {
    mail::notify(shared, &Name::system(), &request.by, request_row(request)).await;
}
