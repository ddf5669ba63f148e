//! Submitting an attempt, and the owner's decision on it. Each re-reads the source from disk.

use marina_engine::ids::{ArtifactId, AttemptId};
use marina_engine::refusal::Refusal;
use marina_engine::reply::{DiffPage, Reply, ViewReply};
use marina_engine::session::{Attempt, Command, Ending, Event, Forced, Kind, NoteKind, Review, Session};
use marina_engine::verdict::Report;
use marina_engine::{resident, workspace};

use super::{records, teamwork};
use crate::scope::{Attendance, Scope};
use crate::{authority, checking, coder, mail, memory};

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

/// A `forced` submission has no budget left for more checks, so it goes with those that it has.
pub(crate) async fn submit(
    scope: &Scope,
    attempt: &Attempt,
    summary: String,
    for_crew: bool,
    forced: Option<Forced>,
) -> Result<Reply, Refusal> {
    let (id, for_crew) = (attempt.id(), for_crew && attempt.assignment.worker != scope.caller.name);
    let given = &attempt.assignment;
    let is_only_words = given.contract.may_change_nothing && scope.snapshot().await? == given.base;
    if let Some(order) = attempt.missing_order().filter(|_| forced.is_none() && !is_only_words)
        && scope.assess(id).await?.1.wants_checks()
    {
        checking::verify(scope, order, None, Attendance::Awaited).await?;
    }
    // Proved on the recorded bytes. Whether they are still the present ones is judged once, below.
    let unproved = scope
        .session
        .read(|session| session.unproved(id).map(|(receipt, report)| (receipt.clone(), report.clone())));
    let proof = match unproved {
        Some((receipt, report)) => {
            Some((receipt.clone(), checking::prove(scope, attempt, &receipt, &report).await?))
        }
        None => None,
    };
    let (observed, kept) = (scope.observe(Some(id)).await, scope.shared().new_artifact_id(Kind::Summary));
    match scope
        .execute(Command::Submit { id: kept, summary, observed, proof, for_crew, forced, is_only_words })
        .await?
        .pop()
    {
        Some(Event::AttemptEnded { ending: Ending::Submitted { summary, evidence }, .. }) => {
            cite(scope, id).await?;
            // What a summary claims is worth remembering only where the checks bore it out.
            if evidence.doubt().is_none() && !matches!(forced, Some(Forced::Spend { .. })) {
                memory::deposit(scope, &summary).await?;
            }
            if for_crew {
                let text = format!("I submitted {id} for the crew; verification {}.", evidence.standing);
                mail::notify(scope.shared(), &scope.caller.name, &attempt.assignment.worker, text).await;
            }
            Ok(Reply::Submitted(evidence))
        }
        Some(Event::SubmissionRefused { evidence, .. }) => {
            let receipt = match &evidence.receipt {
                Some(id) => Some(scope.open_artifact(id).await?),
                None => None,
            };
            Ok(Reply::NotSubmitted { evidence, receipt })
        }
        _ => Err(Refusal::Internal("a submission had no result")),
    }
}

/// The attempt that the caller's summary would submit, if it is more than a note.
pub(crate) fn submitted_attempt(scope: &Scope, for_crew: bool) -> Result<Option<Attempt>, Refusal> {
    let name = &scope.caller.name;
    scope.session.read(|session| match session.require_worker(name) {
        Err(_) if for_crew => session.require_roster(name).cloned().map(Some),
        own => Ok(own.ok().cloned()),
    })
}

/// A review that is under way is worth its cost only if the lead reads it.
async fn hear_the_crew_out(scope: &Scope) -> Result<(), Refusal> {
    teamwork::wait(scope).await?;
    coder::read_mail(scope).await?;
    if scope.session.read(Session::has_unread) { Err(Refusal::UnreadSteering) } else { Ok(()) }
}

/// Keeps the attempt's candidate from being retired. A review does it again, in case a crash came first.
async fn cite(scope: &Scope, attempt: &AttemptId) -> Result<(), Refusal> {
    let Some(reference) =
        receipt(scope, attempt).and_then(|(_, report)| Some(report.subject.candidate()?.reference.clone()))
    else {
        return Ok(());
    };
    scope.workspace.execute(&scope.caller.name, workspace::Command::CiteCandidate(reference)).await.map(drop)
}

fn receipt(scope: &Scope, attempt: &AttemptId) -> Option<(ArtifactId, Report)> {
    scope.session.read(|session| {
        session.receipt(Some(session.attempt(attempt)?)).map(|(id, report)| (id.clone(), report.clone()))
    })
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

/// From its start to its end, whatever has happened to the files since. Until that is measured, to the present.
pub(super) async fn diff(scope: &Scope, given: Option<&str>, page: usize) -> Result<Reply, Refusal> {
    let trees = |attempt: &Attempt| (attempt.assignment.base.clone(), attempt.end.clone());
    let (base, end) = scope.session.read(|session| session.find_attempt(given).map(trees))?;
    let end = match end {
        Some(end) => end,
        None => scope.snapshot().await?,
    };
    let diff = scope.in_folder(move |folder| DiffPage::of(&folder.compare_at_length(&base, &end)?, page));
    Ok(ViewReply::Diff { diff: diff.await? }.into())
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
        && let Some(given) =
            scope.session.read(|session| session.attempt(attempt).map(|attempt| attempt.assignment.clone()))
    {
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
