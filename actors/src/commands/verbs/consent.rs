//! Asking for approval, deciding on it, and choosing what needs it.

use std::sync::Arc;

use marina_engine::base::gate::Gate;
use marina_engine::base::limits;
use marina_engine::base::refusal::Refusal;
use marina_engine::base::text::headline;
use marina_engine::reply::{RequestView, WorldReply};
use marina_engine::verb::Consent;
use marina_engine::world::approval::{Approval, Ask, Command, ExecMode, Fault, Sequel, State, Topic};
use marina_engine::world::resident;

use crate::approvals;
use crate::context::{Caller, Scope, authority};

pub(super) async fn handle(caller: &Arc<Caller>, request: Consent) -> Result<WorldReply, Refusal> {
    let (shared, name) = (&caller.shared, &caller.name);
    let approvals = shared.approvals().await?;
    let judge = caller.resident.read(|resident| authority::judge(resident, &shared.config));
    let find = |given: &str| approvals.read(|approvals| approvals.find(given, name, &judge).cloned());
    let decided = match request {
        Consent::List => {
            let is_listed = |approval: &&Approval| {
                approval.state == State::Pending && approval.is_visible_to(name, &judge)
            };
            let requests = approvals
                .read(|approvals| approvals.all().iter().filter(is_listed).map(RequestView::from).collect());
            return Ok(WorldReply::Requests { requests });
        }
        Consent::Show(given) => return show(caller, &find(&given)?).await,
        Consent::Request { topic, text } => return ask(&caller.scope().await?, topic, text).await,
        Consent::ExecMode(mode) => return exec_mode(&caller.scope().await?, mode).await,
        Consent::Deny { id, reason } => {
            let approval = find(&id)?;
            approvals.execute(name, Command::Deny(approval.id.clone(), judge.clone(), reason)).await?;
            approval
        }
        Consent::Approve { id, for_session } => {
            let approval = find(&id)?;
            let standing_leave = approval.ask.argv.clone().zip(approval.ask.place.clone());
            let standing_leave =
                if for_session { Some(standing_leave.ok_or(Fault::NotShell)?) } else { None };
            // Under `auto` the request may lack only `code.exec`, and the leave would outlast that mode.
            if for_session {
                caller.require(Gate::Unrestricted)?;
            }
            approvals.execute(name, Command::Approve(approval.id.clone(), judge.clone())).await?;
            if let Some((argv, place)) = standing_leave {
                shared.exec_policies.lock().entry(place.session).or_default().allowed.push(argv);
            }
            let request = RequestView::from(&find(&approval.id.0)?);
            let is_run = !matches!(approval.ask.sequel, Sequel::Answer(_));
            let vouched = if is_run && approval.ask.gates.contains(&Gate::Exec) {
                authority::reward(
                    shared,
                    &approval.asked.by,
                    name,
                    resident::Command::Vouch(approval.id.clone()),
                )
                .await
            } else {
                Ok(())
            };
            if let Sequel::Replay { model } = approval.ask.sequel.clone() {
                caller.detach(approvals::replay(shared.clone(), approval, model));
                return vouched.map(|()| WorldReply::Decided { request });
            }
            vouched.map(|()| approval)?
        }
    };
    let request = RequestView::from(&find(&decided.id.0)?);
    // An agent that waits learns it from its call.
    if !decided.ask.sequel.is_awaited() && request.by != *name {
        approvals::report(shared, &request).await;
    }
    Ok(WorldReply::Decided { request })
}

async fn show(caller: &Caller, approval: &Approval) -> Result<WorldReply, Refusal> {
    let patch = match &approval.ask.patch {
        Some(diff) => Some(caller.shared.load_text(diff).await?),
        None => None,
    };
    Ok(WorldReply::Request {
        request: approval.into(),
        text: caller.shared.load_text(&approval.ask.text).await?,
        patch,
    })
}

async fn ask(scope: &Scope, topic: Topic, text: String) -> Result<WorldReply, Refusal> {
    let gate = match topic {
        Topic::Shell => Gate::Unrestricted,
        Topic::Spawn => Gate::Spawn,
        Topic::Network | Topic::Secret | Topic::Commit | Topic::Other => Gate::Exec,
    };
    let ask = Ask {
        gates: [gate].into(),
        headline: headline(&format!("{topic}: {text}"), limits::TITLE_CHARS),
        text: scope.shared().store_text(text).await?,
        patch: None,
        argv: None,
        place: Some(approvals::place(scope)),
        sequel: Sequel::Answer(topic),
    };
    Ok(WorldReply::Decided { request: (&approvals::request(&scope.caller, ask).await?).into() })
}

/// Turning it off also takes back every such command that waits, and every leave that was given.
async fn exec_mode(scope: &Scope, mode: Option<ExecMode>) -> Result<WorldReply, Refusal> {
    let (caller, shared) = (&scope.caller, scope.shared());
    let Some(mode) = mode else { return Ok(WorldReply::ExecMode { mode: approvals::exec_mode(scope) }) };
    scope.session.read(|session| session.require_owner(&caller.name))?;
    match mode {
        ExecMode::Off => drop(shared.exec_policies.lock().remove(&scope.id)),
        ExecMode::Ask => caller.require(Gate::Exec)?,
        ExecMode::Auto => caller.require(Gate::Unrestricted)?,
    }
    shared.exec_policies.lock().entry(scope.id.clone()).or_default().mode = Some(mode);
    if mode == ExecMode::Off {
        let approvals = shared.approvals().await?;
        let is_here = |approval: &&Approval| {
            approval.ask.argv.is_some()
                && approval.ask.place.as_ref().is_some_and(|place| place.session == scope.id)
        };
        for id in approvals.read(|approvals| {
            approvals.all().iter().filter(is_here).map(|approval| approval.id.clone()).collect::<Vec<_>>()
        }) {
            approvals.execute(&caller.name, Command::Withdraw(id)).await?;
        }
    }
    Ok(WorldReply::ExecMode { mode })
}
