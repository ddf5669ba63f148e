//! The owner's decision on an attempt. It records a judgement and changes no file.

use super::message::Decision;
use super::{Attempt, Body, Ending, Event, NoteKind, Observed, Review, Session, Standing, Withheld};
use crate::base::ids::{AttemptId, Name};
use crate::base::refusal::Refusal;

/// Why the source is re-read: it may have changed since the submission, or since the owner looked.
/// A task that required no checks and ran none claims nothing, so it can be approved as it is.
pub(super) fn approve(session: &Session, id: &AttemptId, observed: &Observed, by: &Name) -> Decision {
    let attempt = submitted(undecided(session, id, by)?)?;
    let mut evidence = session.evidence(Some(attempt), observed);
    // This is the review that it was waiting for.
    evidence.withheld.take_if(|withheld| *withheld == Withheld::ForReview);
    let claims_nothing = attempt.assignment.contract.verification.is_none()
        && matches!(evidence.standing, Standing::Missing | Standing::NotRun | Standing::NotApplicable);
    match evidence.doubt().filter(|_| !claims_nothing) {
        Some(why) => Err(Refusal::NotVerified { id: id.clone(), why }),
        None => Ok(vec![Event::AttemptReviewed {
            attempt: id.clone(),
            review: Review::Approved(evidence.into()),
        }]),
    }
}

pub(super) fn reject(session: &Session, id: &AttemptId, by: &Name) -> Decision {
    if undecided(session, id, by)?.ended.is_none() {
        return Err(Refusal::AttemptActive(id.clone()));
    }
    Ok(vec![Event::AttemptReviewed { attempt: id.clone(), review: Review::Rejected }])
}

/// Takes the worker's last summary as it stands, ending the attempt if it is still active. The evidence stays what it is.
pub(super) fn accept_unverified(
    session: &Session,
    id: &AttemptId,
    reason: String,
    observed: &Observed,
    by: &Name,
) -> Decision {
    let attempt = undecided(session, id, by)?;
    let own = session.artifacts.iter().rev().filter(|artifact| {
        artifact.attempt.as_ref() == Some(id) && artifact.stamp.by == attempt.assignment.worker
    });
    let mut summaries = own.filter_map(|artifact| match &artifact.body {
        Body::Note { kind: NoteKind::Summary, text } => Some(text.clone()),
        _ => None,
    });
    let summary = summaries.next().ok_or_else(|| Refusal::NoSummary(id.clone()))?;
    let accepted =
        Event::AttemptReviewed { attempt: id.clone(), review: Review::AcceptedUnverified { reason } };
    if attempt.ended.is_some() {
        return Ok(vec![accepted]);
    }
    let evidence = session.evidence(Some(attempt), observed).without_proof();
    let ended = Event::AttemptEnded {
        attempt: id.clone(),
        ending: Ending::Submitted { summary, evidence: evidence.into() },
    };
    Ok(vec![ended, Event::EffectsCalledOff, accepted])
}

fn undecided<'a>(session: &'a Session, id: &AttemptId, by: &Name) -> Result<&'a Attempt, Refusal> {
    session.require_owner(by)?;
    session.require_open()?;
    let attempt = session.attempt(id).ok_or_else(|| Refusal::UnknownAttempt(id.to_string()))?;
    match &attempt.review {
        Some((_, review)) => {
            Err(Refusal::AlreadyReviewed { id: id.clone(), review: review.to_string().replace('_', " ") })
        }
        None => Ok(attempt),
    }
}

fn submitted(attempt: &Attempt) -> Result<&Attempt, Refusal> {
    match attempt.ending() {
        Some(Ending::Submitted { .. }) => Ok(attempt),
        _ => Err(Refusal::NotSubmitted { id: attempt.id().clone(), status: attempt.status() }),
    }
}
