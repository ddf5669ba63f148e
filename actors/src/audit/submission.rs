//! What the journal can vouch for about one attempt: a candidate, its checks and how they stood.

use std::fmt;

use marina_engine::base::ids::AttemptId;
use marina_engine::base::text::{Stored, some_of};
use marina_engine::evidence::verdict::Report;
use marina_engine::project::check::Cases;
use marina_engine::project::source::Capture;
use marina_engine::session::{Attempt, Ending, Event, Evidence, Session};
use marina_journal::{Audit, RecordHash};

use super::{Error, events};

pub struct Submission {
    pub attempt: Attempt,
    /// As it stood when the attempt was submitted.
    pub evidence: Evidence,
    pub report: Report,
    pub capture: Capture,
    /// The tests that the checks named.
    pub cases: Cases,
    /// The journal's last record.
    pub head: (u64, RecordHash),
}

#[derive(Debug, thiserror::Error)]
pub enum Unattestable {
    #[error(transparent)]
    Audit(#[from] Error),
    #[error("several attempts start that way: {}", some_of(&.0.iter().map(|id| &id.0).collect::<Vec<_>>()))]
    Ambiguous(Vec<AttemptId>),
    #[error("{id} was not submitted; it is {status}")]
    NotSubmitted { id: AttemptId, status: &'static str },
    #[error(
        "{0} was submitted without a checked candidate, so there is no tree to attest; \
         run the task with --verification candidate"
    )]
    NoCandidate(AttemptId),
    #[error("the recorded names of its tests cannot be read: {0}")]
    Cases(String),
}

/// The attempt whose id starts with `given`.
pub fn submission(audit: &Audit, given: &str) -> Result<Submission, Unattestable> {
    let (stream, id) = find(audit, given)?;
    let (session, head) = replay(audit, &stream)?;
    let attempt = session.attempt(&id).ok_or_else(|| Error::NoAttempt(given.to_owned()))?;
    let Some(Ending::Submitted { evidence, .. }) = attempt.ending() else {
        return Err(Unattestable::NotSubmitted { id, status: attempt.status() });
    };
    let cited = session.reports().find(|(receipt, _)| Some(*receipt) == evidence.receipt.as_ref());
    let checked = cited.and_then(|(_, report)| Some((report, report.subject.candidate()?)));
    let (report, candidate) = checked.ok_or(Unattestable::NoCandidate(id))?;
    let mut cases = Cases::new();
    for stored in report.checks.iter().filter_map(|result| result.cases.as_ref()) {
        cases.extend(read_cases(audit, stored)?);
    }
    let (attempt, evidence, report) = (attempt.clone(), *evidence.clone(), report.clone());
    Ok(Submission { attempt, evidence, report, capture: candidate.capture.clone(), cases, head })
}

fn find(audit: &Audit, given: &str) -> Result<(String, AttemptId), Unattestable> {
    let mut found = Vec::new();
    for record in audit.records() {
        let record = record.map_err(Error::from)?;
        if let Some(Event::AttemptStarted(assignment)) = events::session_event(&record)?
            && assignment.id.0.starts_with(given)
        {
            found.push((record.stream, assignment.id));
        }
    }
    if found.len() > 1 {
        return Err(Unattestable::Ambiguous(found.into_iter().map(|(_, id)| id).collect()));
    }
    Ok(found.pop().ok_or_else(|| Error::NoAttempt(given.to_owned()))?)
}

/// In one pass, so that the head covers all that the session is seen to hold.
fn replay(audit: &Audit, stream: &str) -> Result<(Session, (u64, RecordHash)), Error> {
    let (mut session, mut head) = (Session::default(), None);
    for record in audit.records() {
        let record = record?;
        head = Some((record.seq, record.hash));
        if record.stream == stream {
            events::evolve(&mut session, &record)?;
        }
    }
    Ok((session, head.ok_or_else(|| Error::NoStream { stream: stream.to_owned(), at: None })?))
}

fn read_cases(audit: &Audit, stored: &Stored) -> Result<Cases, Unattestable> {
    let json = match stored {
        Stored::Inline(text) => text.clone().into_bytes(),
        Stored::Blob(id) => audit.blob(&id.0.parse().map_err(unreadable)?).map_err(Error::from)?,
    };
    serde_json::from_slice(&json).map_err(unreadable)
}

fn unreadable(cause: impl fmt::Display) -> Unattestable {
    Unattestable::Cases(cause.to_string())
}
