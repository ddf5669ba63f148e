//! Seeing an attempt to its end, and measuring what it changed.

use std::time::Duration;

use marina_engine::base::ids::{AttemptId, Name};
use marina_engine::base::refusal::model::{FailureKind, ModelFailure};
use marina_engine::base::refusal::{AttemptFault, Refusal};
use marina_engine::base::text::some_of;
use marina_engine::session::{Assignment, Blocker, Command, Ending, Forced};
use marina_engine::verb::{AttemptReply, Finished, Reply};
use marina_engine::world::crew;
use tokio::sync::OwnedMutexGuard;

use crate::agents::{coder, native};
use crate::context::Scope;
use crate::context::workforce::Engagement;
use crate::evidence::ownership::{self, Measured};
use crate::evidence::{submission, uncleared};
use crate::world::{crews, mail, spending};

/// What an attempt holds until it has been measured, so that nothing else starts in its session or for its assignee.
pub(super) struct AttemptLocks {
    pub(super) _engagement: Option<Engagement>,
    pub(super) _session: OwnedMutexGuard<()>,
}

/// Sees an attempt to its end, whoever ends it, then measures what changed.
pub(super) async fn see_through(
    scope: Scope,
    assignment: Assignment,
    locks: AttemptLocks,
) -> Result<Reply, Refusal> {
    let Assignment { id, model, contract, .. } = assignment;
    let (shared, assignee) = (scope.shared(), &scope.caller);
    let is_native = assignee.native().is_some();
    // A native agent's own world commands would wait behind the turn.
    let turn = if assignee.is_hosted() && !is_native { Some(assignee.resident.turn().await) } else { None };
    // In a task of its own, a panic ends the attempt as failed and does not leave it active for ever.
    let mut work = match is_native {
        true => tokio::spawn(native::work(scope.clone(), id.clone())),
        false => tokio::spawn(coder::work(scope.clone(), id.clone(), model)),
    };
    let out_of_time = async {
        match contract.budget_ms {
            Some(ms) => shared.clock.sleep(Duration::from_millis(ms)).await,
            None => std::future::pending().await,
        }
    };
    let worked = tokio::select! {
        biased;
        worked = &mut work => worked,
        () = out_of_time => {
            let cap_ms = contract.budget_ms.unwrap_or_default();
            let ending = Ending::Cancelled { reason: "Its time budget ran out.".to_owned() };
            scope.execute(Command::GiveOut { forced: Forced::Deadline { used_ms: cap_ms, cap_ms }, ending }).await?;
            work.await
        }
    };
    let worked = match worked.unwrap_or(Err(Refusal::Internal("the coder panicked"))) {
        Err(Refusal::Model(ModelFailure { kind: FailureKind::Quota, message })) => {
            end_for_money(&scope, &id, &message).await
        }
        other => other,
    };
    if let Err(why) = worked
        && !shared.closing.is_cancelled()
    {
        turn_to_the_crew(&scope, &why).await;
        scope.execute(Command::Fail { attempt: id.clone(), reason: why.to_string() }).await?;
    }
    if shared.closing.is_cancelled() {
        stop(&scope, "Marina was closed.").await?;
    }
    if let Err(why) = wind_up(&scope, &id).await {
        tracing::warn!(%id, %why, "an attempt's crew was not released");
    }
    shared.jobs.end(&scope.id, &id).await;
    let ended = scope.attempt(&id)?;
    let (measured, git) =
        tokio::join!(biased; ownership::settle(&scope, &id), uncleared::git_state_for(&scope, &ended));
    let unrevertable = measured.as_ref().map(Measured::beyond_checkpoints).unwrap_or_default();
    let diff = measured.map(|measured| measured.diff);
    let attempt = scope.attempt(&id)?;
    // If that fails, the attempt stays open in the record, and the next one answers for it.
    if let Some(end) = attempt.end.clone()
        && let Err(why) = uncleared::close(&scope, &attempt, end, git).await
    {
        tracing::warn!(%id, %why, "an attempt's changes were not added to the uncleared ones");
    }
    let evidence = match attempt.ending() {
        Some(Ending::Submitted { evidence, .. }) => *evidence.clone(),
        _ => scope.assess(&id).await?.1,
    };
    let spend = shared.ledger().await?.read(|ledger| ledger.of_attempt(&id));
    drop((turn, locks));
    Ok(AttemptReply::Finished(Box::new(Finished { attempt, evidence, diff, unrevertable, spend })).into())
}

async fn stop(scope: &Scope, reason: &str) -> Result<(), Refusal> {
    match scope.session.execute(&Name::system(), Command::Stop { reason: reason.to_owned() }).await {
        Ok(_) | Err(Refusal::Attempt(AttemptFault::NothingToStop)) => Ok(()),
        Err(why) => Err(why),
    }
}

/// A lead that cannot go on leaves its crew the chance to submit what is there.
async fn turn_to_the_crew(scope: &Scope, why: &Refusal) {
    let (shared, lead) = (scope.shared(), &scope.caller.name);
    let roster = scope.read(|session| {
        let roster = session.active().into_iter().flat_map(|attempt| &attempt.assignment.roster);
        roster.filter(|name| session.has_member(name)).cloned().collect::<Vec<_>>()
    });
    for member in &roster {
        let text =
            format!("I cannot go on ({why}). If the task is done, submit it: summary with submit crew.");
        mail::notify(shared, lead, member, text).await;
    }
    tokio::select! {
        biased;
        () = shared.workforce.until_asleep(&roster) => {}
        () = scope.caller.dismissed() => {}
    }
}

/// Ends the crew that was formed around the attempt.
async fn wind_up(scope: &Scope, id: &AttemptId) -> Result<(), Refusal> {
    if let Some(team) = scope.read(|session| session.team().filter(|team| team.is_for_attempt).cloned()) {
        let ending = match scope.attempt(id)?.ending() {
            Some(Ending::Submitted { summary, .. }) => crew::Action::Complete(summary.clone()),
            _ => crew::Action::Dissolve,
        };
        crews::release(scope.shared(), &team, ending).await?;
    }
    if scope.caller.is_hosted() && scope.caller.native().is_none() {
        mail::set_aside(scope.shared(), &scope.caller.name).await?;
    }
    Ok(())
}

/// No model can be asked to finish, so what has changed is submitted as it stands.
async fn end_for_money(scope: &Scope, id: &AttemptId, why: &str) -> Result<(), Refusal> {
    let Ok(attempt) = scope.read(|session| session.require_active(id).cloned()) else { return Ok(()) };
    let forced = match spending::exhausted(&scope.caller).await? {
        Some(cap) => Forced::Spend { used: Some(cap.used), cap: Some(cap.cap) },
        None => Forced::Spend {
            used: scope.shared().ledger().await?.read(|ledger| ledger.of_attempt(id).cost()),
            cap: None,
        },
    };
    let diff = ownership::measure(scope, id).await?.diff;
    if diff.files.is_empty() {
        let ending = Ending::Blocked { kind: Blocker::Impossible, reason: why.to_owned() };
        return scope.execute(Command::GiveOut { forced, ending }).await.map(drop);
    }
    let paths: Vec<&String> = diff.files.iter().map(|file| &file.path).collect();
    let summary =
        format!("{why} The work may be unfinished. Marina submitted the changes to {}.", some_of(&paths));
    Box::pin(submission::submit(scope, &attempt, summary, false, Some(forced))).await.map(drop)
}
