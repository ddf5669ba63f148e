//! The gates that a call needs: those in its verb's row, where their conditions hold.

use super::fence::{self, exec_mode};
use crate::context::{Caller, Scope};
use crate::evidence::submission;
use crate::world::hiring;
use marina_engine::base::gate::Gate;
use marina_engine::base::refusal::Refusal;
use marina_engine::isolation::container::Runner;
use marina_engine::project::check::Argv;
use marina_engine::project::shell::Access;
use marina_engine::verb::{
    AttemptVerb, Call, CheckVerb, JudgeVerb, Namespace, Request, Runnable, ToolVerb, When,
};
use marina_engine::world::approval::ExecMode;
use std::collections::BTreeSet;
use std::sync::Arc;

/// The gates that `call` needs and its caller does not pass.
pub(crate) async fn shut_gates(caller: &Arc<Caller>, call: &Call) -> Result<BTreeSet<Gate>, Refusal> {
    let Call { verb, request, .. } = call;
    let needs_no_session = verb.namespace == Namespace::World || matches!(request, Request::Worker(_));
    if needs_no_session || verb.gate.is_none() && verb.extra_gates.is_empty() {
        return Ok(verb.gate.into_iter().filter(|&gate| !caller.passes(gate)).collect());
    }
    if let Request::Attempt(AttemptVerb::Do { .. }) = request {
        caller.choose_model()?;
    }
    let scope = caller.scope().await?;
    if let Request::Tool(tool) = request
        && let Some(exchange) = tool.exchange()
    {
        exchange.require_known(&scope.shared().effects.mcp_servers())?;
    }
    let mut shut: BTreeSet<Gate> = verb.gate.into_iter().filter(|&gate| !scope.passes(gate)).collect();
    for &(gate, when) in verb.extra_gates.iter().filter(|(gate, _)| !caller.lent.contains(gate)) {
        if is_shut(&scope, gate, when, request).await? {
            shut.insert(gate);
        }
    }
    Ok(shut)
}

async fn is_shut(scope: &Scope, gate: Gate, when: When, request: &Request) -> Result<bool, Refusal> {
    let (caller, lacks_gate) = (&scope.caller, !scope.passes(gate));
    Ok(match (when, request) {
        (When::AgentsAreMissing, _) => lacks_gate && hiring::would_spawn(scope, request).await?,
        (When::ChecksAreMissing, Request::Attempt(AttemptVerb::Summary { submit, .. })) => {
            let submitted = submission::submitted_attempt(scope, submit.is_some())?;
            lacks_gate && submitted.is_some_and(|attempt| attempt.missing_order().is_some())
        }
        (When::ChecksAreNamed, Request::Attempt(AttemptVerb::Do { task })) => {
            lacks_gate && task.checks.is_some()
        }
        (When::ChecksAreNamed, Request::Judge(JudgeVerb::Check { standard, .. })) => {
            lacks_gate && standard.checks.is_some()
        }
        (When::ContainerIsUnrestricted, Request::Tool(ToolVerb::Runner { choice })) => {
            lacks_gate && matches!(choice, Some(Runner::Container(choices)) if choices.is_unrestricted())
        }
        (When::RecipeNeedsTrust, Request::Check(CheckVerb::SaveRecipe { command, .. })) => {
            // Whatever a coder proposes decides its own verdict, so it counts only once it is approved.
            let is_proposal = scope.read(|session| session.header().creator != caller.name);
            if is_proposal {
                scope.read(|session| session.require_no_recipe(&caller.name).map(drop))?;
            }
            is_proposal || lacks_gate && command.0.has_shell_lines()
        }
        (When::ExecModeAsks, _) => is_asked_about(scope, request).await?,
        _ => return Err(Refusal::Internal("a verb's row has a condition that is not about its arguments")),
    })
}

/// The user chose their MCP servers, so under `off` a call is asked about where a command is refused.
async fn is_asked_about(scope: &Scope, request: &Request) -> Result<bool, Refusal> {
    let (mode, key) = (exec_mode(scope), approval_key(request));
    let is_let_through = match (request, fence::shell_of(request)) {
        (Request::Check(CheckVerb::Run { command: Runnable::Unlisted(_, why) }), _)
            if mode == ExecMode::Off =>
        {
            return Err(why.clone());
        }
        (_, Some(shell)) => fence::lets_through(scope, shell).await?,
        _ => key.is_none() || mode.lets_through(&scope.caller.judge(), &scope.creator.authority()),
    };
    let policies = scope.shared().exec_policies.lock();
    Ok(!is_let_through
        && !key.zip(policies.get(&scope.id)).is_some_and(|(key, policy)| policy.allowed.contains(&key)))
}

/// For a request that the exec mode governs, what an approval for the whole session covers.
pub(super) fn approval_key(request: &Request) -> Option<Argv> {
    match request {
        Request::Tool(tool) => tool.exchange()?.approval_key(),
        _ => fence::shell_of(request)
            .filter(|shell| shell.access != Access::Outside)
            .map(|shell| shell.check.argv),
    }
}
