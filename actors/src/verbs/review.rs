//! Submitting an attempt, and the owner's decision on it. Each re-reads the source from disk.

use marina_engine::ids::{ArtifactId, AttemptId};
use marina_engine::refusal::Refusal;
use marina_engine::reply::Reply;
use marina_engine::session::{Command, Ending, Event, Kind, NoteKind};
use marina_engine::verdict::Report;
use marina_engine::workspace;

use super::{checks, records};
use crate::checking;
use crate::scope::{Attendance, Scope};

/// From the worker it is a submission. Marina first runs whatever checks the contract still lacks, and
/// then the proof that they were not weakened.
pub(super) async fn summary(scope: &Scope, summary: String) -> Result<Reply, Refusal> {
    let Some(attempt) = checks::own_attempt(scope) else {
        return records::note(scope, NoteKind::Summary, summary).await;
    };
    let id = attempt.id();
    if let Some(order) = attempt.missing_order()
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
            Some((receipt.clone(), checking::prove(scope, &attempt, &receipt, &report).await?))
        }
        None => None,
    };
    let (observed, kept) = (scope.observe(Some(id)).await, scope.shared().new_artifact_id(Kind::Summary));
    match scope.execute(Command::Submit { id: kept, summary, observed, proof }).await?.pop() {
        Some(Event::AttemptEnded { ending: Ending::Submitted { evidence, .. }, .. }) => {
            cite(scope, id).await.map(|()| Reply::Submitted(evidence))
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
    })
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
    scope.execute(decision).await?;
    cite(scope, attempt).await?;
    review(scope, Some(&attempt.0)).await
}

fn find(scope: &Scope, given: Option<&str>) -> Result<AttemptId, Refusal> {
    scope.session.read(|session| session.find_attempt(given).map(|attempt| attempt.id().clone()))
}
