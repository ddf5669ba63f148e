//! Submitting an attempt, and the owner's decision on it. Each re-reads the source from disk.

use marina_engine::base::ids::AttemptId;
use marina_engine::base::refusal::Refusal;
use marina_engine::project::ownership::Share;
use marina_engine::reply::{DiffPage, Reply, ViewReply};
use marina_engine::session::{Command, Event, NoteKind, Review, Session};
use marina_engine::world::resident;

use super::{records, teamwork};
use crate::context::{Scope, authority};
use crate::evidence::submission::{cite, receipt, submit, submitted_attempt};
use crate::evidence::{ownership, uncleared};
use crate::world::{mail, memory};

/// From the worker it is a submission. Marina first runs whatever checks the contract still lacks, and
/// then the proof that they were not weakened.
pub(super) async fn summary(scope: &Scope, summary: String, for_crew: bool) -> Result<Reply, Refusal> {
    let Some(attempt) = submitted_attempt(scope, for_crew)? else {
        let recorded = records::note(scope, NoteKind::Summary, summary.clone()).await?;
        // While an attempt is active, it is only progress.
        if scope.session.read(|session| session.active().is_none()) {
            memory::deposit(scope, &summary).await?;
        }
        return Ok(recorded);
    };
    let overdue = || attempt.overdue(scope.shared().seams.clock.now());
    if !for_crew && !attempt.assignment.roster.is_empty() && scope.caller.is_hosted() && overdue().is_none() {
        hear_the_crew_out(scope).await?;
    }
    submit(scope, &attempt, summary, for_crew, overdue()).await
}

/// A review that is under way is worth its cost only if the lead reads it.
async fn hear_the_crew_out(scope: &Scope) -> Result<(), Refusal> {
    teamwork::wait(scope).await?;
    mail::read_out(scope).await?;
    if scope.session.read(Session::has_unread) { Err(Refusal::UnreadSteering) } else { Ok(()) }
}

pub(super) async fn review(scope: &Scope, given: Option<&str>) -> Result<Reply, Refusal> {
    let id = find(scope, given)?;
    let (attempt, evidence) = scope.assess(&id).await?;
    Ok(Reply::Review {
        attempt: Box::new(attempt),
        evidence,
        report: receipt(scope, &id).map(|(_, report)| Box::new(report)),
        spend: scope.shared().ledger().await?.read(|ledger| ledger.of_attempt(&id)),
        observed: scope.shared().seams.clock.now(),
    })
}

/// Its own changes, whatever has happened to the files since.
pub(super) async fn diff(scope: &Scope, given: Option<&str>, page: usize) -> Result<Reply, Refusal> {
    let id = find(scope, given)?;
    let Share { before: base, after: end, .. } =
        match scope.session.read(|session| session.attempt(&id)?.share()) {
            Some(share) => share,
            None => ownership::measure(scope, &id).await?.share,
        };
    let mut diff = scope.in_folder(move |folder| folder.compare_at_length(&base, &end)).await?;
    scope.screen([&mut diff.text]);
    Ok(ViewReply::Diff { diff: DiffPage::of(&diff, page)? }.into())
}

pub(super) async fn approve(scope: &Scope, given: Option<&str>) -> Result<Reply, Refusal> {
    let attempt = find(scope, given)?;
    let observed = scope.observe(Some(&attempt)).await;
    decide(scope, &attempt, Command::Approve { attempt: attempt.clone(), observed }).await
}

pub(super) async fn reject(scope: &Scope, given: Option<&str>) -> Result<Reply, Refusal> {
    let attempt = find(scope, given)?;
    decide(scope, &attempt, Command::Reject { attempt: attempt.clone() }).await
}

pub(super) async fn accept_unverified(scope: &Scope, given: &str, reason: String) -> Result<Reply, Refusal> {
    let attempt = find(scope, Some(given))?;
    let observed = scope.observe(Some(&attempt)).await;
    decide(scope, &attempt, Command::AcceptUnverified { attempt: attempt.clone(), reason, observed }).await
}

async fn decide(scope: &Scope, attempt: &AttemptId, decision: Command) -> Result<Reply, Refusal> {
    let is_accepted =
        |event: &Event| matches!(event, Event::AttemptReviewed { review, .. } if *review != Review::Rejected);
    if scope.execute(decision).await?.iter().any(is_accepted)
        && let Some(accepted) = scope.session.read(|session| session.attempt(attempt).cloned())
    {
        if accepted.clears_its_changes() {
            uncleared::clear(scope, attempt.clone(), accepted.started).await?;
        }
        let given = accepted.assignment;
        authority::reward(
            scope.shared(),
            &given.worker,
            &scope.caller.name,
            resident::Command::Credit(given.task),
        )
        .await?;
    }
    cite(scope, attempt).await?;
    review(scope, Some(&attempt.0)).await
}

fn find(scope: &Scope, given: Option<&str>) -> Result<AttemptId, Refusal> {
    scope.session.read(|session| session.find_attempt(given).map(|attempt| attempt.id().clone()))
}
