//! The owner's decision on an attempt. It records a judgement and changes no file.

use super::message::Decision;
use super::{Attempt, Body, Ending, Event, EvidenceState, NoteKind, Observed, Review, Session, Withheld};
use crate::base::ids::{AttemptId, Name};
use crate::base::refusal::{AttemptFault, Refusal, ReviewFault};
use crate::base::text::in_words;

/// Why the source is re-read: it may have changed since the submission, or since the owner looked.
/// A task that required no checks and ran none claims nothing, so it can be approved as it is.
pub(super) fn approve(session: &Session, id: &AttemptId, observed: &Observed, by: &Name) -> Decision {
    let attempt = submitted(undecided(session, id, by)?)?;
    let mut evidence = session.evidence(Some(attempt), observed);
    // This is the review that it was waiting for.
    evidence.withheld.take_if(|withheld| *withheld == Withheld::ForReview);
    let claims_nothing = attempt.assignment.contract.verification.is_none()
        && matches!(
            evidence.state,
            EvidenceState::Missing | EvidenceState::NotRun | EvidenceState::NotApplicable
        );
    match evidence.doubt().filter(|_| !claims_nothing) {
        Some(why) => {
            Err(ReviewFault::NotVerified { id: id.clone(), why: why.trim_end_matches('.').to_owned() }.into())
        }
        None => Ok(vec![Event::AttemptReviewed {
            attempt: id.clone(),
            review: Review::Approved(evidence.into()),
        }]),
    }
}

pub(super) fn reject(session: &Session, id: &AttemptId, by: &Name) -> Decision {
    if undecided(session, id, by)?.ended.is_none() {
        return Err(AttemptFault::Active(id.clone()).into());
    }
    Ok(vec![Event::AttemptReviewed { attempt: id.clone(), review: Review::Rejected }])
}

/// Takes the assignee's last summary as it stands, ending the attempt if it is still active. The evidence stays what it is.
pub(super) fn accept_unverified(
    session: &Session,
    id: &AttemptId,
    reason: String,
    observed: &Observed,
    by: &Name,
) -> Decision {
    let attempt = undecided(session, id, by)?;
    let own = session.artifacts.iter().rev().filter(|artifact| {
        artifact.attempt.as_ref() == Some(id) && artifact.stamp.by == attempt.assignment.assignee
    });
    let mut summaries = own.filter_map(|artifact| match &artifact.body {
        Body::Note { kind: NoteKind::Summary, text } => Some(text.clone()),
        _ => None,
    });
    let summary = summaries.next().ok_or_else(|| ReviewFault::NoSummary(id.clone()))?;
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
    let attempt = session.attempt(id).ok_or_else(|| AttemptFault::Unknown(id.to_string()))?;
    match &attempt.review {
        Some((_, review)) => {
            Err(ReviewFault::AlreadyReviewed { id: id.clone(), review: in_words(&review.to_string()) }.into())
        }
        None => Ok(attempt),
    }
}

fn submitted(attempt: &Attempt) -> Result<&Attempt, Refusal> {
    match attempt.ending() {
        Some(Ending::Submitted { .. }) => Ok(attempt),
        _ => Err(ReviewFault::NotSubmitted { id: attempt.id().clone(), status: attempt.status() }.into()),
    }
}
