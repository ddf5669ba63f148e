//! A command meets a shut gate: it is held, and runs once if someone approves it.

use std::collections::BTreeSet;
use std::sync::Arc;

use marina_engine::base::gate::Gate;
use marina_engine::base::ids::{ApprovalId, Name, SessionId};
use marina_engine::base::limits;
use marina_engine::base::refusal::Refusal;
use marina_engine::base::text::{Stored, headline};
use marina_engine::isolation::container::Runner;
use marina_engine::present;
use marina_engine::project::check::Argv;
use marina_engine::reply::{Heard, Notice, Pause, Reply, RequestView, WorldReply};
use marina_engine::session::{Body, Kind, Session};
use marina_engine::verb::{Call, Family, Line, Request};
use marina_engine::world::approval::{
    Approval, Approvals, Ask, Command, ExecMode, Fault, Place, Sequel, State,
};
use marina_engine::world::dialect::Dialect;
use marina_engine::world::resident::Autonomy;

use crate::context::audience::from_the_world;
use crate::context::{Caller, Scope, Shared, authority};
use crate::evidence::submission;
use crate::runtime::registry::Handle;
use crate::world::{hiring, mail};

/// The gates that `call` needs and its caller does not pass: its verb's, and those of what it would set off.
pub(crate) async fn shut_gates(caller: &Arc<Caller>, call: &Call) -> Result<BTreeSet<Gate>, Refusal> {
    let is_submission = matches!(call.request, Request::Summary { .. });
    let needs_no_session = call.verb.family == Family::World || matches!(call.request, Request::Workers(_));
    if needs_no_session || call.verb.gate.is_none() && !is_submission {
        return Ok(call.verb.gate.into_iter().filter(|&gate| !caller.passes(gate)).collect());
    }
    if let Request::Do { agent: None, .. } = call.request {
        caller.choose_model()?;
    }
    let scope = caller.scope().await?;
    let mut needed: BTreeSet<Gate> = call.verb.gate.into_iter().collect();
    match &call.request {
        // Marina runs the checks that a submission lacks.
        Request::Summary { for_crew, .. } => {
            let submitted = submission::submitted_attempt(&scope, *for_crew)?;
            needed.extend(submitted.and_then(|attempt| attempt.missing_order()).map(|_| Gate::Exec));
        }
        Request::Runner(Some(Runner::Container(choices))) if choices.is_unrestricted() => {
            needed.extend([Gate::Unrestricted])
        }
        Request::Do { checks: Some(_), .. } if !scope.holds(Gate::Unrestricted) => {
            return Err(Refusal::Gated { name: caller.name.clone(), gate: Gate::Unrestricted });
        }
        request if !scope.passes(Gate::Spawn) && hiring::would_spawn(&scope, request).await? => {
            needed.extend([Gate::Spawn])
        }
        _ => {}
    }
    needed.retain(|&gate| !scope.passes(gate));
    if let Request::SaveRecipe { recipe, .. } = &call.request {
        // Whatever a worker proposes decides its own verdict, so it counts only once it is approved.
        let is_proposal = scope.session.read(|session| session.header().creator != caller.name);
        if is_proposal {
            scope.session.read(|session| session.require_no_recipe(&caller.name).map(drop))?;
        }
        let is_free = caller.lent.contains(&Gate::Unrestricted)
            || !is_proposal && (!recipe.has_shell_lines() || scope.holds(Gate::Unrestricted));
        needed.extend((!is_free).then_some(Gate::Unrestricted));
    }
    if let Request::Mcp(exchange) = &call.request {
        exchange.require_known(&scope.shared().seams.effects.mcp_servers())?;
    }
    if let Some(argv) = leave(&call.request)
        && !may_run_unlisted(&scope, &argv, &call.request)?
    {
        needed.insert(Gate::Unrestricted);
    }
    Ok(needed)
}

pub(crate) fn exec_mode(scope: &Scope) -> ExecMode {
    let chosen = scope.shared().exec_policies.lock().get(&scope.id).and_then(|policy| policy.mode);
    chosen.unwrap_or(scope.shared().config.exec_mode)
}

/// For a request that the exec mode governs, what an approval for the whole session covers.
fn leave(request: &Request) -> Option<Argv> {
    match request {
        Request::RunUnlisted(argv, _) => Some(argv.clone()),
        Request::Mcp(exchange) => exchange.leave(),
        _ => None,
    }
}

/// The user chose their MCP servers, so under `off` a call is asked about where a command is refused.
fn may_run_unlisted(scope: &Scope, argv: &Argv, request: &Request) -> Result<bool, Refusal> {
    let (caller, gate) = (&scope.caller, Gate::Unrestricted);
    let is_allowed = scope
        .shared()
        .exec_policies
        .lock()
        .get(&scope.id)
        .is_some_and(|policy| policy.allowed.contains(argv));
    match exec_mode(scope) {
        _ if caller.lent.contains(&gate) => Ok(true),
        ExecMode::Off if let Request::RunUnlisted(_, why) = request => Err(why.clone()),
        ExecMode::Auto if scope.creator.holds(gate, &scope.shared().config) => Ok(true),
        ExecMode::Off | ExecMode::Ask | ExecMode::Auto => {
            Ok(is_allowed || caller.resident.read(|resident| resident.is_person() && resident.holds(gate)))
        }
    }
}

pub(crate) async fn hold(caller: &Arc<Caller>, call: Call, gates: BTreeSet<Gate>) -> Result<Reply, Refusal> {
    let shared = &caller.shared;
    let first = *gates.first().ok_or(Refusal::Internal("a command was held for no gate"))?;
    if caller.view.lock().is_unattended {
        return Err(Refusal::Gated { name: caller.name.clone(), gate: first });
    }
    // What an approval did not cover is refused, or approving would only lead to another request.
    if gates.contains(&Gate::Operate) || !caller.lent.is_empty() {
        return Err(Refusal::Gated { name: caller.name.clone(), gate: first });
    }
    caller.require_access()?;
    let scope = if call.verb.family == Family::Code { Some(caller.scope().await?) } else { None };
    let is_on_trust = shared.config.autonomy == Autonomy::Earned
        && gates == BTreeSet::from([Gate::Exec])
        && scope.as_ref().is_some_and(|scope| !scope.is_revoked(Gate::Exec));
    if is_on_trust {
        let reply = Arc::new(caller.lending(gates.clone())).execute(call.clone()).await?;
        // With its share of requests waiting already, one more would count for nothing.
        if !caller.is_hosted()
            && let Ok(ask) = describe(caller, scope.as_ref(), &call, &gates, Sequel::Count).await
        {
            drop(request(caller, ask).await);
        }
        return Ok(reply);
    }
    let is_unattended = |session: &Session| {
        session.header().creator != caller.name
            && session.active().is_some_and(|attempt| attempt.assignment.contract.unattended)
    };
    if caller.session().is_some_and(|session| session.read(is_unattended)) {
        return Err(Fault::Unattended(first).into());
    }
    if shared.ground.codec.holds_secret(&call.source) {
        return Err(Fault::HoldsSecret.into());
    }
    let call = pin(scope.as_ref(), call, &gates)?;
    let sequel = if caller.is_hosted() { Sequel::Resume } else { Sequel::Replay { model: caller.model() } };
    let approval = request(caller, describe(caller, scope.as_ref(), &call, &gates, sequel).await?).await?;
    if caller.is_hosted() {
        await_decision(caller, call, approval).await
    } else {
        Ok(Reply::Held(Box::new(approval)))
    }
}

/// "last" must mean at approval what it meant when the approver was asked, and a task must start no more agents.
fn pin(scope: Option<&Scope>, call: Call, gates: &BTreeSet<Gate>) -> Result<Call, Refusal> {
    let (scope, reference, kind) = match (scope, &call.request) {
        (Some(scope), Request::Apply(reference)) => (scope, reference, Kind::Patch),
        (Some(scope), Request::Revert(reference)) => (scope, reference, Kind::Checkpoint),
        (Some(scope), Request::Do { driver: None, agent: None, .. }) if gates.contains(&Gate::Spawn) => {
            let (command, driver) = (call.verb.command(), scope.session.read(Session::driver));
            let line = call.source.replacen(&command, &format!("{command} driver:{driver}"), 1);
            return Line::call(&line, &Dialect::default());
        }
        _ => return Ok(call),
    };
    let id = scope
        .session
        .read(|session| session.find(reference, Some(kind)).map(|artifact| artifact.id.clone()))?;
    Line::call(&format!("{} {id}", call.verb.command()), &Dialect::default())
}

async fn describe(
    caller: &Caller,
    scope: Option<&Scope>,
    call: &Call,
    gates: &BTreeSet<Gate>,
    sequel: Sequel,
) -> Result<Ask, Refusal> {
    let patch_of = |session: &Session| -> Option<Stored> {
        let Request::Apply(reference) = &call.request else { return None };
        if let Body::Patch { diff, .. } = &session.find(reference, Some(Kind::Patch)).ok()?.body {
            Some(diff.clone())
        } else {
            None
        }
    };
    let text = match &call.request {
        // A tool call's JSON is hard to read, and unlike a person's line it is not parsed again.
        Request::RunUnlisted(argv, _) if caller.is_hosted() => format!("code run {argv}"),
        Request::SaveRecipe { name, recipe } if caller.is_hosted() => {
            format!("code recipe save {name} {recipe}")
        }
        _ => call.source.to_string(),
    };
    Ok(Ask {
        gates: gates.clone(),
        headline: headline(&text, limits::TITLE_CHARS),
        text: caller.shared.store_text(text).await?,
        patch: scope.and_then(|scope| scope.session.read(patch_of)),
        argv: leave(&call.request),
        place: scope.map(place),
        sequel,
    })
}

pub(crate) fn place(scope: &Scope) -> Place {
    let attempt = scope.session.read(|session| session.active().map(|attempt| attempt.id().clone()));
    Place { session: scope.id.clone(), root: scope.root(), attempt }
}

/// Records a request, and shows it to those present who can decide it.
pub(crate) async fn request(caller: &Caller, ask: Ask) -> Result<Approval, Refusal> {
    let (shared, id) = (&caller.shared, ApprovalId(caller.shared.new_id("approval")));
    let approvals = shared.approvals().await?;
    approvals.execute(&caller.name, Command::Request(id.clone(), ask)).await?;
    let approval = approvals.read(|approvals| approvals.get(&id).cloned())?;
    let judges = shared
        .audience
        .present(|resident| approval.require_approver(&authority::judge(resident, &shared.config)).is_ok());
    shared.audience.send(judges.iter().filter(|judge| **judge != caller.name), wanted(&approval));
    Ok(approval)
}

/// The requests of others that a resident could decide.
pub(crate) fn awaiting(caller: &Caller, approvals: &Handle<Approvals>) -> Vec<Approval> {
    let judge = caller.resident.read(|resident| authority::judge(resident, &caller.shared.config));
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
            && approval.ask.sequel.is_awaited()
            && approval.ask.place.as_ref().is_some_and(|place| place.session == *session)
    };
    let awaited = approvals.read(|approvals| Some(approvals.all().iter().find(is_awaited)?.id.clone()));
    awaited.map(Pause::Approval).or_else(|| shared.workforce.setback(session).map(Pause::Provider))
}

pub(crate) fn wanted(approval: &Approval) -> Heard {
    from_the_world(approval.asked.by.clone(), Notice::ApprovalWanted(Box::new(approval.clone())))
}

/// An agent waits inside its tool call, so the result reaches its model as that call's.
async fn await_decision(
    caller: &Caller,
    call: Call,
    Approval { id, ask, .. }: Approval,
) -> Result<Reply, Refusal> {
    until_approved(caller, &id, caller.dismissed()).await?;
    let result = Arc::new(caller.lending(ask.gates)).execute(call).await;
    conclude(caller, id, result.as_ref().is_ok_and(Reply::is_ok)).await?;
    result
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
            Err(Fault::Refused(format!("denied ({reason})")).into())
        }
        other => Err(Fault::Refused(other.to_string()).into()),
    }
}

pub(crate) async fn conclude(caller: &Caller, id: ApprovalId, is_ok: bool) -> Result<(), Refusal> {
    caller.shared.approvals().await?.execute(&caller.name, Command::Conclude { id, is_ok }).await.map(drop)
}

/// Runs an approved command for its resident. The output is theirs, and the approver learns only how it ended.
pub(crate) async fn replay(
    shared: Arc<Shared>,
    approval: Approval,
    model: Option<String>,
) -> Result<Reply, Refusal> {
    let (id, requester) = (&approval.id, &approval.asked.by);
    let caller =
        Caller::new(shared.clone(), requester.clone(), model).await?.lending(approval.ask.gates.clone());
    let result = replay_in_turn(caller.clone(), &approval.ask).await;
    let mut is_ok = result.as_ref().is_ok_and(Reply::is_ok);
    shared.audience.send([requester], from_the_world(requester.clone(), Notice::Finished(result)));
    let background = std::mem::take(&mut caller.view.lock().background);
    for work in background {
        is_ok &= work.await.is_ok_and(|reply| reply.is_ok());
    }
    let approvals = shared.approvals().await?;
    approvals.execute(requester, Command::Conclude { id: id.clone(), is_ok }).await?;
    let request = approvals.read(|approvals| approvals.get(id).map(RequestView::from))?;
    report(&shared, &request).await;
    Ok(Reply::World(WorldReply::Decided { request }))
}

async fn replay_in_turn(mut caller: Caller, ask: &Ask) -> Result<Reply, Refusal> {
    let _turn = caller.resident.turn().await;
    let call = Line::call(&caller.shared.load_text(&ask.text).await?, &Dialect::default())?;
    if let Some(Place { session, attempt, .. }) = &ask.place {
        let session = caller.shared.actors.get::<Session>(&session.0).await?;
        if let Some(attempt) = attempt {
            session.read(|session| session.require_active(attempt).map(drop))?;
        }
        caller = caller.aimed_at(session);
    }
    Arc::new(caller).execute(call).await
}

/// Tells a requester, who may be away, what became of their request.
pub(crate) async fn report(shared: &Arc<Shared>, request: &RequestView) {
    mail::notify(shared, &Name::system(), &request.by, present::request_row(request)).await;
}
