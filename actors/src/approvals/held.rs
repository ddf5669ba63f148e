//! A command meets a shut gate: it is held, and runs once if someone approves it.

use super::gates::approval_key;
use super::{conclude, fence, place, report, request, request_offering, until_approved};
use crate::context::{Caller, Scope, Shared};
use marina_engine::base::gate::Gate;
use marina_engine::base::limits;
use marina_engine::base::refusal::{ApprovalFault, FenceFault, Refusal};
use marina_engine::base::revision::unreadable;
use marina_engine::base::text::headline;
use marina_engine::session::{Body, Kind, Reference, Session};
use marina_engine::verb::{
    ApprovalReply, AttemptVerb, Call, ChangeVerb, CheckVerb, Line, Namespace, Notice, RawCall, Reply,
    Request, RequestView, Runnable,
};
use marina_engine::world::approval::{AfterApproval, Approval, Ask, Command, ExecMode, Place};
use marina_engine::world::dialect::Dialect;
use serde_json::json;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

/// How long an unattended run waits for the program that owns it.
const PROGRAMS_ANSWER_TIME: Duration = Duration::from_secs(60);

pub(crate) async fn hold(caller: &Arc<Caller>, call: Call, gates: BTreeSet<Gate>) -> Result<Reply, Refusal> {
    let shared = &caller.shared;
    let first = *gates.first().ok_or(Refusal::Internal("a command was held for no gate"))?;
    // What an approval did not cover is refused, or approving would only lead to another request.
    if caller.view.lock().is_unattended || gates.contains(&Gate::Operate) || !caller.lent.is_empty() {
        return Err(caller.gated(first));
    }
    caller.require_access()?;
    let scope = if call.verb.namespace == Namespace::Code { Some(caller.scope().await?) } else { None };
    let policy = shared.config.gate_policy();
    if scope.as_ref().is_some_and(|scope| scope.authority().is_trusted_with(&gates, policy)) {
        let reply = Arc::new(caller.lending(gates.clone())).execute(call.clone()).await?;
        // With its share of requests waiting already, one more would count for nothing.
        if !caller.is_hosted()
            && let Ok(ask) = describe(caller, scope.as_ref(), &call, &gates, AfterApproval::Count).await
        {
            drop(request(caller, ask).await);
        }
        return Ok(reply);
    }
    let is_unattended = |session: &Session| {
        session.header().creator != caller.name
            && session.active().is_some_and(|attempt| attempt.assignment.contract.unattended)
    };
    let is_unattended = caller.session().is_some_and(|session| session.read(is_unattended));
    // Every run of an SDK is unattended, and its program may still have a handler for commands.
    let has_handler = |scope: &Scope| {
        fence::exec_mode(scope) == ExecMode::Ask
            && fence::shell_of(&call.request).is_some()
            && scope.read(|own| shared.audience.has_program(&own.header().creator))
    };
    let asks_program = is_unattended && caller.is_hosted() && scope.as_ref().is_some_and(has_handler);
    let is_unattended = is_unattended && !asks_program;
    if let Some(scope) = &scope
        && let Some(flag) = fence::flag_for(scope, &call.request)
    {
        // Whoever comes back to a daemon finds the request there.
        let is_heard =
            shared.config.is_daemon || scope.read(|own| shared.audience.is_heard_by(&own.header().creator));
        if is_unattended || caller.is_hosted() && !is_heard {
            return Err(FenceFault::NobodyToAsk(flag).into());
        }
    } else if is_unattended {
        return Err(ApprovalFault::Unattended(first).into());
    }
    shared.services.codec.require_no_secret(&call.line())?;
    let (offered, call) = (fence::offered(&call.request), pin(scope.as_ref(), call, &gates)?);
    if caller.is_hosted() {
        let ask = describe(caller, scope.as_ref(), &call, &gates, AfterApproval::Resume).await?;
        let patience = asks_program.then_some(PROGRAMS_ANSWER_TIME);
        return await_decision(caller, call, request_offering(caller, ask, offered).await?, patience).await;
    }
    let stored = shared.store_text(json!(call.raw()).to_string()).await?;
    let after = AfterApproval::Replay { model: caller.model(), call: Some(stored) };
    let ask = describe(caller, scope.as_ref(), &call, &gates, after).await?;
    let approval = request_offering(caller, ask, offered).await?;
    Ok(ApprovalReply::Held { request: RequestView::of(&approval) }.into())
}

/// "last" must mean at approval what it meant when the approver was asked, and a task must start no more agents.
fn pin(scope: Option<&Scope>, call: Call, gates: &BTreeSet<Gate>) -> Result<Call, Refusal> {
    let Some(scope) = scope else { return Ok(call) };
    let (reference, kind) = match &call.request {
        Request::Change(ChangeVerb::Apply { artifact_id }) => {
            (artifact_id.clone().unwrap_or(Reference::Last(None)), Kind::Patch)
        }
        Request::Change(ChangeVerb::Revert { artifact_id }) => (artifact_id.clone(), Kind::Checkpoint),
        Request::Attempt(AttemptVerb::Do { task })
            if task.driver.is_none() && gates.contains(&Gate::Spawn) =>
        {
            return call.with("driver", scope.read(Session::driver));
        }
        _ => return Ok(call),
    };
    call.with("artifactId", scope.find_artifact(&reference, Some(kind))?.id)
}

async fn describe(
    caller: &Caller,
    scope: Option<&Scope>,
    call: &Call,
    gates: &BTreeSet<Gate>,
    after: AfterApproval,
) -> Result<Ask, Refusal> {
    let patch_of = |scope: &Scope| {
        let Request::Change(ChangeVerb::Apply { artifact_id }) = &call.request else { return None };
        let reference = artifact_id.as_ref().unwrap_or(&Reference::Last(None));
        let found = scope.find_artifact(reference, Some(Kind::Patch)).ok()?;
        if let Body::Patch { diff, .. } = found.body { Some(diff) } else { None }
    };
    let text = match &call.request {
        // An agent's text may be spelt in many ways, so the approver reads what Marina made of it.
        Request::Check(CheckVerb::Run { command: Runnable::Unlisted(argv, _) }) if caller.is_hosted() => {
            format!("code run {argv}")
        }
        Request::Check(CheckVerb::SaveRecipe { title, command }) if caller.is_hosted() => {
            format!("code recipe save {} {}", title.0, command.0)
        }
        _ => call.line(),
    };
    Ok(Ask {
        gates: gates.clone(),
        headline: headline(&text, limits::TITLE_CHARS),
        text: caller.shared.store_text(text).await?,
        patch: scope.and_then(patch_of),
        argv: approval_key(&call.request),
        place: scope.map(place),
        after,
    })
}

/// An agent waits inside its tool call, so the result reaches its model as that call's.
async fn await_decision(
    caller: &Caller,
    call: Call,
    Approval { id, ask, .. }: Approval,
    patience: Option<Duration>,
) -> Result<Reply, Refusal> {
    let given_up = async {
        tokio::select! {
            biased;
            _ = caller.dismissed() => {}
            () = caller.shared.clock.sleep(patience.unwrap_or_default()), if patience.is_some() => {}
        }
    };
    until_approved(caller, &id, given_up).await?;
    let result = Arc::new(caller.lending(ask.gates)).execute(call).await;
    conclude(caller, id, result.as_ref().is_ok_and(Reply::is_ok)).await?;
    result
}

/// Runs an approved command for its resident. The output is theirs, and the approver learns only how it ended.
pub(crate) async fn replay(
    shared: Arc<Shared>,
    approval: Approval,
    model: Option<String>,
) -> Result<Reply, Refusal> {
    let (id, requester) = (&approval.id, &approval.asked.by);
    let caller = Caller::new(&shared, requester).await?.with_model(model).lending(approval.ask.gates.clone());
    let result = replay_in_turn(caller.clone(), &approval.ask).await;
    let mut is_ok = result.as_ref().is_ok_and(Reply::is_ok);
    shared.audience.notify(requester, Notice::Finished(result));
    let background = std::mem::take(&mut caller.view.lock().background);
    for work in background {
        is_ok &= work.await.is_ok_and(|reply| reply.is_ok());
    }
    let approvals = shared.approvals().await?;
    approvals.execute(requester, Command::Conclude { id: id.clone(), is_ok }).await?;
    let request = approvals.read(|approvals| approvals.get(id).map(RequestView::of))?;
    report(&shared, &request).await;
    Ok(ApprovalReply::Decided { request }.into())
}

async fn replay_in_turn(mut caller: Caller, ask: &Ask) -> Result<Reply, Refusal> {
    let _turn = caller.resident.turn().await;
    let call = if let AfterApproval::Replay { call: Some(stored), .. } = &ask.after {
        let json = caller.shared.load_text(stored).await?;
        serde_json::from_str::<RawCall>(&json).map_err(unreadable)?.read()?
    } else {
        // Format 1 stored only the line.
        Line::call(&caller.shared.load_text(&ask.text).await?, &Dialect::default())?
    };
    if let Some(Place { session, attempt, .. }) = &ask.place {
        let session = caller.shared.session(session).await?;
        if let Some(attempt) = attempt {
            session.read(|session| session.require_active(attempt).map(drop))?;
        }
        caller = caller.aimed_at(session);
    }
    Arc::new(caller).execute(call).await
}
