//! The single path that every command takes, whoever gives it.

use std::sync::Arc;

use marina_engine::base::gate::Gate;
use marina_engine::base::ids::Name;
use marina_engine::base::refusal::Refusal;
use marina_engine::project::shell::Access;
use marina_engine::session::Session;
use marina_engine::verb::{Call, CheckVerb, Delivery, RawCall, Reach, Reply, Request, ShellVerb, TalkVerb};
use serde_json::json;

use crate::agents::{coder, workers};
use crate::approvals;
use crate::commands::verbs;
use crate::context::{Caller, Reentry, Shared, Sleeper};
use crate::world::mail;

pub(crate) const REENTRY: Reentry = Reentry { execute: |caller, call| Box::pin(execute(caller, call)), wake };

/// A person's lines and an agent's tool calls both arrive here.
pub(crate) async fn execute(caller: &Arc<Caller>, mut call: Call) -> Result<Reply, Refusal> {
    if caller.shared.closing.is_cancelled() {
        return Err(Refusal::Closing);
    }
    workers::permit(caller, &call).await?;
    if call.verb.is_in_project {
        caller.require_access()?;
    }
    if let Some(session) = caller.session() {
        let now = caller.shared.clock.now();
        session.read(|session| {
            session.attempt_of(&caller.name).map_or(Ok(()), |attempt| call.require_fit_for(attempt, now))
        })?;
    }
    let is_stored =
        call.verb.reach != Reach::Reads && !matches!(call.request, Request::Talk(TalkVerb::Say { .. }));
    if is_stored && !caller.is_hosted() && !caller.holds(Gate::Exec) {
        caller.shared.quota.lock().spend(&caller.name, &call.line(), caller.shared.clock.now())?;
    }
    // Settled before the gates, so that a command which passed them for the sandbox can run nowhere else.
    if caller.session().is_some_and(|session| session.read(Session::is_sandboxed)) {
        match &mut call.request {
            Request::Check(CheckVerb::Run { command }) => command.move_to_sandbox(),
            Request::Shell(ShellVerb::Shell { shell }) if shell.access == Access::Fenced && !shell.is_job => {
                let argv = ["sh".to_owned(), "-c".to_owned(), shell.check.to_string()];
                call =
                    RawCall::new("code run", json!({"command": format!("--argv {}", json!(argv))})).read()?;
                return caller.execute(call).await;
            }
            Request::Shell(ShellVerb::Shell { .. } | ShellVerb::Own { .. }) => {
                return Err(Refusal::Declined("Commands run in the sandbox, and none leaves it. `code service start` runs one in the background there.".to_owned()));
            }
            _ => {}
        }
    }
    let shut = approvals::shut_gates(caller, &call).await?;
    if !shut.is_empty() {
        return approvals::hold(caller, call, shut).await;
    }
    let place = coder::instructions::place_of(&call.request);
    let reply = verbs::handle(caller, call.request).await?;
    if place.is_some() && !caller.is_hosted() {
        instruct_visitor(caller, place).await?;
    }
    let (verb, kind) = (call.verb, reply.kind());
    debug_assert!(verb.replies.contains(&kind), "the row of `{}` lacks {kind}", verb.name);
    Ok(reply)
}

/// An assignee that runs elsewhere gets the instructions for a place as a message, when it first comes there.
async fn instruct_visitor(caller: &Arc<Caller>, place: Option<String>) -> Result<(), Refusal> {
    if caller.session().is_none_or(|session| session.read(|own| own.require_assignee(&caller.name).is_err()))
    {
        return Ok(());
    }
    let scope = caller.scope().await?;
    for instruction in
        coder::instructions::give(&scope, coder::instructions::find(&scope, place).await).await?
    {
        mail::notify(&caller.shared, &Name::system(), &caller.name, instruction.to_string()).await;
    }
    Ok(())
}

fn wake(shared: &Arc<Shared>, sleeper: Sleeper) -> Delivery {
    match sleeper {
        Sleeper::Hosted(name) => {
            coder::wake(shared, &name);
            Delivery::Delivered
        }
        Sleeper::Native { worker, is_from_person } => workers::wake(shared, worker, is_from_person),
    }
}
