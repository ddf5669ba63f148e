//! What a session is doing, in the word or two that fit a prompt.

use super::Status;
use crate::base::ids::ApprovalId;
use crate::session::{Ending, Intent, Pending, Review, Session, Standing};

/// It is as recorded: the source is not read again for it, as it is for a status.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Activity {
    Ready,
    Working,
    ChecksRunning,
    PausedForApproval,
    WaitingForTheProvider,
    BudgetSpent,
    NeedsAttention,
    ReadyForReview,
    Approved,
    Rejected,
    AcceptedUnverified,
}

/// Why a worker does nothing for now. Its task is not over.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Pause {
    Approval(ApprovalId),
    /// With what the provider said.
    Provider(String),
}

impl Activity {
    pub fn of(session: &Session, is_busy: bool, pause: Option<&Pause>) -> Self {
        match pause {
            Some(Pause::Approval(_)) => return Self::PausedForApproval,
            Some(Pause::Provider(_)) => return Self::WaitingForTheProvider,
            None if session.pending().values().any(is_check) => return Self::ChecksRunning,
            None if is_busy => return Self::Working,
            None => {}
        }
        let Some(attempt) = session.attempts().last().filter(|attempt| !attempt.is_undone) else {
            return Self::Ready;
        };
        match (attempt.review.as_ref().map(|(_, review)| review), attempt.ending()) {
            (Some(Review::Approved(_)), _) => Self::Approved,
            (Some(Review::Rejected), _) => Self::Rejected,
            (Some(Review::AcceptedUnverified { .. }), _) => Self::AcceptedUnverified,
            _ if attempt.forced.is_some() => Self::BudgetSpent,
            (_, Some(Ending::Cancelled { .. })) => Self::Ready,
            _ if !attempt.met_contract() => Self::NeedsAttention,
            _ if attempt.assignment.contract.verification.is_some() => Self::ReadyForReview,
            _ => Self::Ready,
        }
    }
}

impl Status {
    /// Where an attempt that must be verified stands, until it is reviewed.
    pub fn readiness(&self) -> Option<&'static str> {
        let attempt = self.attempt.as_ref().filter(|attempt| attempt.review.is_none())?;
        attempt.assignment.contract.verification?;
        Some(match (attempt.ending(), self.evidence.standing) {
            (None, _) if self.running.iter().any(is_check) => "checks_running",
            (None, Standing::Missing | Standing::Stale) => "verification_required",
            (None, Standing::Passed) => "ready_to_submit",
            (Some(Ending::Submitted { .. }), _) if self.evidence.is_verified() => "ready_for_review",
            _ => "needs_attention",
        })
    }
}

fn is_check(pending: &Pending) -> bool {
    matches!(pending.intent, Intent::Verify { .. } | Intent::Prove)
}
