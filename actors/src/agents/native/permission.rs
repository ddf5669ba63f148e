//! Whether a native agent may use one of its tools.

use marina_engine::agents::native::{Edit, Permission};
use marina_engine::agents::worker::{Command, Entry};
use marina_engine::base::gate::Gate;
use marina_engine::base::limits;
use marina_engine::base::refusal::Refusal;
use marina_engine::base::text::headline;
use marina_engine::verb::Notice;
use marina_engine::world::approval::{AfterApproval, Ask};
use tokio_util::sync::CancellationToken;

use crate::approvals;
use crate::context::Scope;
use crate::context::processes::Process;

/// Whatever goes wrong denies, and an allowance is durable before the agent has it.
pub(super) async fn decide(
    process: &Process,
    scope: &Scope,
    permission: Permission,
    withdrawn: CancellationToken,
) -> Result<(), String> {
    let title = headline(&permission.title, limits::TITLE_CHARS);
    let (owner, contract) = scope.read(|session| {
        (session.header().creator.clone(), session.active().map(|attempt| attempt.assignment.contract))
    });
    let decision = match contract {
        None => Err("Its task is over.".to_owned()),
        Some(_) if process.allows_edits && permission.edit.as_ref().is_some_and(Edit::is_plain) => Ok(()),
        Some(contract) if contract.unattended || !scope.shared().audience.is_attended_by(&owner) => {
            let needs_flag = permission.edit.is_some() && !process.allows_edits;
            let hint = if needs_flag { " --allow-edits allows edits." } else { "" };
            scope.announce(Notice::Trouble(format!("denied, with nobody there to ask: {title}.{hint}")));
            Err("Nobody is there to allow that. Go on without it.".to_owned())
        }
        Some(_) => ask(scope, title.clone(), permission, withdrawn).await.map_err(|why| why.to_string()),
    };
    let entry = Entry::Decided { title, denial: decision.clone().err() };
    process.worker.execute(&scope.caller.name, Command::Log(entry)).await.map_err(|why| why.to_string())?;
    decision
}

async fn ask(
    scope: &Scope,
    title: String,
    permission: Permission,
    withdrawn: CancellationToken,
) -> Result<(), Refusal> {
    let (caller, shared) = (&scope.caller, scope.shared());
    let (text, patch) = match permission.edit {
        Some(Edit { diff, caveat, .. }) => {
            (caveat.unwrap_or(title.clone()), Some(shared.store_text(diff).await?))
        }
        None => (permission.input, None),
    };
    let ask = Ask {
        gates: [Gate::Unrestricted].into(),
        headline: title,
        text: shared.store_text(text).await?,
        patch,
        argv: None,
        place: Some(approvals::place(scope)),
        after: AfterApproval::Permit,
    };
    let id = approvals::request(caller, ask).await?.id;
    approvals::until_approved(caller, &id, withdrawn.run_until_cancelled(caller.dismissed())).await?;
    approvals::conclude(caller, id, true).await
}
