//! The tests that failed before a task, and the owner's word that they may go on failing.

use marina_engine::base::refusal::{CheckFault, Refusal};
use marina_engine::evidence::baseline;
use marina_engine::session::Command;
use marina_engine::verb::{CheckReply, Reply};

use crate::context::Scope;

pub(crate) async fn show(scope: &Scope) -> Result<Reply, Refusal> {
    let accepted = scope.baselines().await?.read(|all| all.accepted().iter().cloned().collect());
    Ok(CheckReply::Baseline { known_failures: known_failures(scope), accepted }.into())
}

pub(crate) async fn accept(scope: &Scope) -> Result<Reply, Refusal> {
    require_owner(scope)?;
    let tests = known_failures(scope);
    if tests.is_empty() {
        return Err(CheckFault::NoKnownFailures.into());
    }
    scope.baselines().await?.execute(&scope.caller.name, baseline::Command::Accept(tests.clone())).await?;
    scope.execute(Command::AcceptFailures(tests)).await?;
    show(scope).await
}

pub(crate) async fn clear(scope: &Scope) -> Result<Reply, Refusal> {
    require_owner(scope)?;
    scope.baselines().await?.execute(&scope.caller.name, baseline::Command::Clear).await?;
    show(scope).await
}

/// An agent may own a session, but cannot excuse failures for the whole folder.
fn require_owner(scope: &Scope) -> Result<(), Refusal> {
    scope.require_owner()?;
    if !scope.caller.is_person() {
        return Err(Refusal::Declined("Only a person can accept failing tests.".to_owned()));
    }
    Ok(())
}

/// The failures that the latest attempt's checks found to be old.
fn known_failures(scope: &Scope) -> Vec<String> {
    let known = scope.read(|session| {
        let (_, report) = session.receipt(Some(session.attempts().last()?))?;
        Some(report.failures.as_ref()?.old.clone())
    });
    known.unwrap_or_default()
}
