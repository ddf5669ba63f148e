//! Asking for approval, deciding on it, and choosing what needs it.

use std::sync::Arc;

use marina_engine::base::gate::Gate;
use marina_engine::base::limits;
use marina_engine::base::refusal::{ApprovalFault, Refusal};
use marina_engine::base::text::{headline, names};
use marina_engine::project::rules::Rule;
use marina_engine::project::workspace;
use marina_engine::verb::{Action, ApprovalReply, ApprovalVerb, RequestView};
use marina_engine::world::approval::{AfterApproval, Approval, Ask, Command, ExecMode, State, Topic};
use marina_engine::world::resident;
use serde_json::json;

use crate::approvals;
use crate::context::{Caller, Scope, authority};

pub(crate) async fn handle(caller: &Arc<Caller>, verb: ApprovalVerb) -> Result<ApprovalReply, Refusal> {
    let (shared, name) = (&caller.shared, &caller.name);
    let approvals = shared.approvals().await?;
    let judge = caller.judge();
    let find = |given: &str| approvals.read(|approvals| approvals.find(given, name, &judge).cloned());
    let decided = match verb {
        ApprovalVerb::List => {
            let is_listed = |approval: &&Approval| {
                approval.state == State::Pending && approval.is_visible_to(name, &judge)
            };
            let requests = approvals
                .read(|approvals| approvals.all().iter().filter(is_listed).map(RequestView::of).collect());
            return Ok(ApprovalReply::Requests { requests });
        }
        ApprovalVerb::Show { id: given } => return show(caller, &find(&given)?).await,
        ApprovalVerb::Request { topic, text } => return ask(&caller.scope().await?, topic, text).await,
        ApprovalVerb::ExecMode { mode } => return exec_mode(&caller.scope().await?, mode).await,
        ApprovalVerb::Deny { id, text } => {
            let approval = find(&id)?;
            let reason = text.unwrap_or_default();
            approvals.execute(name, Command::Deny(approval.id.clone(), judge.clone(), reason)).await?;
            if approval.asked.by != *name {
                let refusal = |rule: &Rule| {
                    if let Rule::Host(host) = rule { Some(Rule::RefusedHost(host.clone())) } else { None }
                };
                remember(caller, &approval, approval.offered.iter().filter_map(refusal).collect()).await?;
            }
            approval
        }
        ApprovalVerb::Approve { id, scope: for_session, always } => {
            let approval = find(&id)?;
            let lasting_approval = approval.ask.argv.clone().zip(approval.ask.place.clone());
            let lasting_approval =
                if for_session { Some(lasting_approval.ok_or(ApprovalFault::NotShell)?) } else { None };
            // Under `auto` the request may lack only `code.exec`, and the approval would outlast that mode.
            if for_session || always {
                caller.require(Gate::Unrestricted)?;
            }
            // The rules come first, or the agent's next command could be asked about too.
            if always {
                approvals.check(name, Command::Approve(approval.id.clone(), judge.clone()))?;
                let rules = Some(approval.offered.clone()).filter(|rules| !rules.is_empty());
                remember(caller, &approval, rules.ok_or(ApprovalFault::NoRule)?).await?;
            }
            approvals.execute(name, Command::Approve(approval.id.clone(), judge.clone())).await?;
            if let Some((argv, place)) = lasting_approval {
                shared.exec_policies.lock().entry(place.session).or_default().allowed.push(argv);
            }
            let request = RequestView::of(&find(&approval.id.0)?);
            let is_run = !matches!(approval.ask.after, AfterApproval::Answer(_));
            let vouched = if is_run && approval.ask.gates.contains(&Gate::Exec) {
                let vouch = resident::Command::Vouch(approval.id.clone());
                authority::reward(shared, &approval.asked.by, name, vouch).await
            } else {
                Ok(())
            };
            if let AfterApproval::Replay { model, .. } = approval.ask.after.clone() {
                caller.detach(approvals::replay(shared.clone(), approval, model));
                return vouched.map(|()| ApprovalReply::Decided { request });
            }
            vouched.map(|()| approval)?
        }
    };
    let request = RequestView::of(&find(&decided.id.0)?);
    // An agent that waits learns it from its call.
    if !decided.ask.after.is_awaited() && request.by != *name {
        approvals::report(shared, &request).await;
    }
    Ok(ApprovalReply::Decided { request })
}

async fn remember(caller: &Caller, approval: &Approval, rules: Vec<Rule>) -> Result<(), Refusal> {
    let Some(place) = &approval.ask.place else { return Ok(()) };
    for rule in rules {
        caller
            .shared
            .rulebook(&place.root)
            .await?
            .record(&caller.name, workspace::Command::AddRule(rule))
            .await?;
    }
    Ok(())
}

async fn show(caller: &Caller, approval: &Approval) -> Result<ApprovalReply, Refusal> {
    let patch = match &approval.ask.patch {
        Some(diff) => Some(caller.shared.load_text(diff).await?),
        None => None,
    };
    Ok(ApprovalReply::Request {
        request: RequestView::of(approval),
        text: caller.shared.load_text(&approval.ask.text).await?,
        patch,
        actions: if approval.state == State::Pending { actions(caller, approval) } else { Vec::new() },
    })
}

/// Whoever sees a request can deny it, since they either made it or can decide it.
fn actions(caller: &Caller, approval @ Approval { id, asked, ask, offered, .. }: &Approval) -> Vec<Action> {
    let may_approve = approval.require_approver(&caller.judge()).is_ok();
    let (label, told) = if may_approve {
        ("Deny", format!(", and {} is told", asked.by))
    } else {
        ("Withdraw", String::new())
    };
    let deny = Action::new("deny", label, &format!("Nothing runs{told}."), "code deny", json!({"id": id}));
    let always = format!("From now on, in this project: {}", names(offered));
    let once = format!("{} may do this once: {}", asked.by, ask.headline);
    caller.offer([
        Some(deny.with_optional("Reason, if you give one", "text")),
        (may_approve && !offered.is_empty() && caller.holds(Gate::Unrestricted)).then(|| {
            Action::new("always", "Always", &always, "code approve", json!({"id": id, "always": true}))
        }),
        may_approve
            .then(|| Action::new("approve", "Approve", &once, "code approve", json!({"id": id})).main()),
    ])
}

async fn ask(scope: &Scope, topic: Topic, text: String) -> Result<ApprovalReply, Refusal> {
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
        after: AfterApproval::Answer(topic),
    };
    Ok(ApprovalReply::Decided { request: RequestView::of(&approvals::request(&scope.caller, ask).await?) })
}

/// Turning it off also takes back every such command that waits, and every approval for the whole session.
async fn exec_mode(scope: &Scope, mode: Option<ExecMode>) -> Result<ApprovalReply, Refusal> {
    let (caller, shared) = (&scope.caller, scope.shared());
    let Some(mode) = mode else { return Ok(ApprovalReply::ExecMode { mode: approvals::exec_mode(scope) }) };
    scope.require_owner()?;
    match mode {
        ExecMode::Off => drop(shared.exec_policies.lock().remove(&scope.id)),
        ExecMode::Ask => caller.require(Gate::Exec)?,
        ExecMode::Fenced if !shared.config.is_shared => caller.require(Gate::Exec)?,
        ExecMode::Fenced | ExecMode::Auto => caller.require(Gate::Unrestricted)?,
    }
    shared.exec_policies.lock().entry(scope.id.clone()).or_default().mode = Some(mode);
    if mode == ExecMode::Off {
        let approvals = shared.approvals().await?;
        let is_here = |approval: &&Approval| {
            approval.ask.argv.is_some()
                && approval.ask.place.as_ref().is_some_and(|place| place.session == scope.id)
        };
        let here: Vec<_> = approvals.read(|all| all.all().iter().filter(is_here).cloned().collect());
        for Approval { id, .. } in here {
            approvals.execute(&caller.name, Command::Withdraw(id)).await?;
        }
    }
    Ok(ApprovalReply::ExecMode { mode })
}
